/* Hearing of objects' memory, and of their births, as it happens.
 *
 * While anyone listens, the object allocator is wrapped, and so is the reference tracer for those
 * who ask. Whatever was installed before, such as tracemalloc, goes on working. Callbacks run with
 * the GIL in the main interpreter, and must not allocate from Python. */
#pragma once

#include "cpython/python.h"

#include <stdbool.h>

/* Any callback may be NULL. `caller` is the return address in the interpreter, for an Origin. */
typedef struct AllocationListener {
    /* The block is not initialised yet, and need not be an object. */
    void (*on_allocate)(void *context, void *block, size_t size, const void *caller);
    void (*on_free)(void *context, void *block);
    /* Called before, with `moved` NULL, and after, with where the block now is. */
    void (*on_resize)(void *context, void *block, void *moved, size_t size, const void *caller);
    /* 3.13 and later. These include objects from free lists. A newborn has its type and a count of
     * one, but no contents. */
    void (*on_birth)(void *context, PyObject *object, const void *caller);
    void (*on_death)(void *context, PyObject *object);
    void *context;
    struct AllocationListener *next;
} AllocationListener;

/* The listener must not move until it is removed. Both may be repeated. A callback may remove its
 * own listener. */
void allocations_listen(AllocationListener *listener);
void allocations_stop_listening(AllocationListener *listener);
