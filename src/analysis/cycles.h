/* Reference cycles, grouped by the shape of their shortest loop.
 *
 * A cycle here is a strongly connected component. Every live module and class is in one, with its
 * functions, and that would swallow most of the heap; so loops through those do not count. */
#pragma once

#include "analysis/path.h"

typedef struct {
    Path path;         /* a shortest loop, from the member that says most back to itself */
    Steps loop;        /* the same, in one of the cycles */
    uint64_t count;    /* of cycles */
    uint64_t objects;  /* in them */
    uint64_t retained; /* with what hangs from them. For live cycles, a lower bound */
    bool garbage;
    bool collectable; /* false if the loop passes through objects that the collector cannot see */
    /* The type with the most bytes among what hangs from garbage cycles, or NULL. */
    const char *held_type;
    uint64_t held_count, held_bytes;
} CycleGroup;

typedef struct {
    ARRAY(CycleGroup) groups; /* garbage first, then the most bytes */
    Nodes garbage_starts; /* where each garbage cycle's loop starts; one that holds another is later
                           */
} Cycles;

typedef enum {
    CYCLES_ALL,
    CYCLES_GARBAGE,
} CycleScope;

Cycles analyse_cycles(Heap *heap, Arena *arena, CycleScope scope);
