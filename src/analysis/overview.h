/* The report: what holds the memory, what is garbage, and what is unaccounted for. */
#pragma once

#include "analysis/audit.h"
#include "analysis/cycles.h"
#include "analysis/why.h"

/* Objects of one type that hold much. Entries may share memory, so their bytes need not add up. */
typedef struct {
    const char *type;
    const char
        *inside; /* the nearest class of the user's on their path, unless they are one; or NULL */
    Nodes objects;
    Why why;
} Entry;

typedef struct {
    Totals totals;
    ARRAY(Entry) entries;  /* the most retained first */
    uint64_t more_entries; /* that are smaller, and were not looked into */
    uint64_t garbage_objects, garbage_bytes;
    Cycles garbage;
    Audit audit;
    uint64_t frozen;
} Overview;

/* Each entry costs a search of the heap. */
Overview analyse_overview(Heap *heap, Arena *arena, size_t most_entries);
