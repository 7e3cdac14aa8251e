/* Catching objects at birth, for a recorder to follow.
 *
 * A newborn has no value yet, and before 3.13 not even a type. So the latest one that could be the
 * quarry is a candidate: it gets a watchpoint at once, and is judged when its count first changes,
 * when it is freed, or when the next candidate is born. By then it has its contents, and nothing
 * has been missed. Each candidate costs about as much as two events, until the hunt is over. */
#pragma once

#include "cpython/tracing/quarry.h"
#include "cpython/tracing/recorder.h"

/* In place of a number: every match, as far as the watchpoints go. */
#define EVERY_MATCH 0

/* Every match until running code takes a reference to one. This finds a constant, whose first
 * object may be the parser's draft, or die once it has been marshalled. While a match is alive,
 * the objects that running code makes are passed over, cheaply. */
#define UNTIL_ONE_RUNS UINT64_MAX

typedef struct Hunt Hunt;

/* Hands the recorder the `nth` match, counting from 1. The
 * hunt lives in the recorder's arena, and this needs arena_protect(). */
Hunt *hunt_start(Recorder *recorder, Quarry *quarry, uint64_t nth, Error *error);

/* Judges the candidate now, for a caller who knows that it has its contents. */
void hunt_settle(Hunt *hunt);

/* How many objects have been found to match, followed or not. */
uint64_t hunt_matches(const Hunt *hunt);

/* For UNTIL_ONE_RUNS: goes on, as if none had run. */
void hunt_resume(Hunt *hunt);

/* Call this before stopping the recorder. It may be repeated. */
void hunt_stop(Hunt *hunt);
