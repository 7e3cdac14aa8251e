/* What keeps a set of objects alive.
 *
 * Block the targets, and search from the roots. Every reference from a reached object into a
 * target is then a way in, and together they are a minimal cut: without them nothing reaches a
 * target, and each alone still reaches one. Merged by shape, they are the holders.
 *
 * A cut is of use only where the program can make it, and nobody can take `self` out of a bound
 * method. So the small immutable objects that carry a target are blocked with it. One bound method
 * in two lists then has two holders, as its owner would expect.
 *
 *     app.CALLBACKS ──cut──▶ method ──▶ session ──▶ 80 MB
 *     app.RETRIES   ──cut──▶   ┘                              */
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
