/* Watching one object's count while the operation runs, to gather a Testimony.
 *
 * One watchpoint is on the count. Two breakpoints wait at the return addresses of the frames that
 * its hits have opened; activations.h says what becomes of those. */
#pragma once

#include "analysis/leaks/blame.h"
#include "cpython/leaks/padding.h"

typedef struct Witness Witness;

/* Takes three watchpoints, or fails with the reason. It lives in the log's arena, and must be
 * dismissed before that goes. */
Witness *witness_new(TraceLog *log, Locator *locator, Ledger *ledger, const Padding *padding,
                     Error *error);

/* Accepts NULL. */
void witness_dismiss(Witness *witness);

/* Starts on an old object that cannot die. An extension can lend it out without touching its count,
 * so where that is suspected, each allocation opens frames too. */
void witness_watch(Witness *witness, PyObject *object, bool may_be_lent);

/* Starts on the next object to be born at a place, which lies at `offset` in its block. */
void witness_await(Witness *witness, Birthplace birthplace, size_t offset);

/* Whether there is an object, and it has not died. */
bool witness_has_subject(const Witness *witness);

/* Whether it has seen as many changes as it will take. */
bool witness_is_full(const Witness *witness);

/* Stops watching. The caller fills in what leaked. */
Testimony witness_finish(Witness *witness);
