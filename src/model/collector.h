/* The cycle collector, step for step as in CPython's gc.c.
 *
 * It sees counts and the contents of containers, never names. Whatever part of an object's count
 * the examined objects do not explain must come from outside them; so that object survives, with
 * all that it reaches, and the rest is garbage.
 *
 * The order of the lists is CPython's too, because it shows: in what gc.get_objects() returns, in
 * which finalizer runs first, and in how many collections a nested tuple takes to be untracked. */
#pragma once

#include "model/heap.h"

enum {
    OLDEST_GENERATION = GENERATION_COUNT - 1,
};

/* Examines `generation` and the younger ones. Returns what gc.collect() does. */
int64_t collector_collect(ModelHeap *heap, int generation);

/* Comes before a container is admitted. In CPython 3.11 it may collect on the spot. */
void collector_count_allocation(ModelHeap *heap);

/* The eval breaker: runs the collection that an allocation has made due, if one has. */
void collector_run_if_due(ModelHeap *heap);

void collector_freeze(ModelHeap *heap);
void collector_unfreeze(ModelHeap *heap);
