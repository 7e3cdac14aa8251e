/* Each count against the owned references that were found. */
#pragma once

#include "analysis/heap.h"

/* The objects of one type whose counts are too high, or those whose counts are too low. */
typedef struct {
    const char *type;
    uint64_t count;
    int64_t references; /* positive: held from C. Negative: a deficit, which will end in a crash */
    uint64_t address;   /* of the object that is furthest off */
    int64_t furthest;
} Mismatch;

typedef struct {
    uint64_t objects; /* that were checked: immortal ones cannot be */
    uint64_t held_from_c, deficits;
    ARRAY(Mismatch) mismatches; /* deficits first, then the most references */
} Audit;

Audit analyse_audit(Heap *heap, Arena *arena);
