/* Extra references on every live object, so that one which is released too often does not die.
 *
 * A padded object cannot be freed, so pointers to it stay good. Samples show counts without the
 * padding. When it comes off, a count that has fallen below its referrers is put right. */
#pragma once

#include "cpython/leaks/ledger.h"

typedef struct {
    PyObject *object;
    int64_t first_surplus, surplus;
    bool falls; /* steadily, so it is put right even if references from C hide the shortage */
} Padded;

/* Start with `(Padding){arena}`. */
typedef struct {
    Arena *arena;
    ARRAY(Padded) all;
} Padding;

/* Pads the live objects that have no padding yet. The sample must be current. */
void padding_add_all(Padding *padding, const Sample *sample);
void padding_add(Padding *padding, const Sample *sample, Node object, bool falls);

bool is_padded(PyObject *object);

/* For a capture: even an object that only its padding keeps has references to explain. */
void padding_list_objects(Padding *padding, Arena *arena, Objects *objects);

/* Takes the padding out of a sample's counts, before the sample is finished. */
void padding_discount(const Padding *padding, Sample *sample);

/* Notes the surpluses in a finished sample. Do this after the last call. */
void padding_review(Padding *padding, const Sample *sample);

/* Frees what has died meanwhile, and so may run Python code. Allocates nothing. */
void padding_remove(Padding *padding);
