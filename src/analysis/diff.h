/* What grew between two snapshots, and under which holder.
 *
 * Addresses play no part, as the allocator reuses them. Objects are compared by the shape of the
 * path that holds them, so the two snapshots may even come from different runs. */
#pragma once

#include "analysis/path.h"

typedef struct {
    const char *type;
    int64_t count; /* more objects; 0 if the same ones became larger */
    int64_t bytes; /* with what they lead to */
    Path path;
    Node example; /* in the newer snapshot */
    bool garbage;
} Growth;

typedef struct {
    const char *type;
    int64_t count, bytes;
} TypeChange;

typedef struct {
    int64_t objects, bytes;  /* the net change */
    ARRAY(Growth) growth;    /* the most bytes first */
    ARRAY(TypeChange) types; /* those that changed, either way; the greatest gain first */
} Diff;

Diff analyse_diff(Heap *older, Heap *newer, Arena *arena);
