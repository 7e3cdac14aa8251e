/* What keeps a set of objects alive: the ways in of cut.h, merged by shape into holders. */
#pragma once

#include "analysis/path.h"

typedef struct {
    Path path;
    uint64_t count; /* of the targets that it reaches without passing through another */
    Steps steps;    /* of the path, in one example */
} Holder;

typedef struct {
    uint64_t objects;
    uint64_t garbage;      /* how many of them are already unreachable */
    uint64_t bytes;        /* of the objects themselves */
    uint64_t retained;     /* with all that becomes unreachable when they are gone */
    bool shared;           /* some object has more than one holder */
    ARRAY(Holder) holders; /* the most objects first, then the best path */
} Why;

Why analyse_why(Heap *heap, Arena *arena, const Nodes *targets);
