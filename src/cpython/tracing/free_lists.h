/* Making every birth reach the allocator, on 3.11 and 3.12.
 *
 * Those versions have no reference tracer, and take most floats, tuples, lists and dicts from free
 * lists, which no hook sees. Later versions need none of this, and there it does nothing. */
#pragma once

#include "cpython/python.h"

/* Empties the type's free list, if it is one of the four, and keeps it empty. A full collection
 * undoes this for floats, so repeat the call often: it is cheap. It may be called from a hook. */
void free_list_bypass(PyTypeObject *type);

void free_lists_restore(void);
