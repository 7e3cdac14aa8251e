/* Which types there are, and how much they hold. */
#pragma once

#include "analysis/heap.h"

typedef struct {
    const char *type;
    uint64_t count, bytes;
    uint64_t retained; /* a lower bound; 0 in a census */
} TypeTotal;

typedef struct {
    Totals totals;
    bool has_retained;
    ARRAY(TypeTotal) types; /* the most bytes first. Classes of one name are one row */
} Top;

/* One pass over the objects, and no look at the references. */
Top analyse_census(Heap *heap, Arena *arena);

Top analyse_top(Heap *heap, Arena *arena);
