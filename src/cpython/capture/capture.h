/* Capture: the live heap as a snapshot.
 *
 * Looking changes nothing. A capture holds the GIL throughout, runs no Python code, collects no
 * garbage, creates no __dict__ or frame object, and leaves every count as it was. */
#pragma once

#include "cpython/python.h"

#include "snapshot/snapshot.h"

typedef struct {
    bool with_values;     /* record keys, strings and numbers, which are the user's data */
    PyObject *exception;  /* one in flight, that the caller owns a reference to; or NULL */
    const char *occasion; /* or NULL */
    /* Distinct objects that no walk may reach, to be read with the rest. They are the first rows.
     */
    PyObject *const *also;
    size_t also_count;
    /* Distinct objects, or NULL for the whole heap. If given, they are the first rows and the only
     * ones read: later rows have just an address. */
    PyObject *const *only;
    size_t only_count;
} CaptureOptions;

/* Call with no exception set. The snapshot lives in `arena`. Running out of memory is an ordinary
 * failure here, as the interpreter has to be restored first. */
Snapshot *capture_heap(Arena *arena, const CaptureOptions *options, Error *error);
