/* The references to cut, so that a set of objects is freed.
 *
 * Block the targets, and search from the roots. Every reference from a reached object into a
 * target is then a way in, and together they are a minimal cut: without them nothing reaches a
 * target, and each alone still reaches one.
 *
 * But a cut is of use only where the program can make it, and nobody can take `self` out of a bound
 * method. So it moves up past carriers: immutable objects that lead to the targets by one reference
 * and no other. One bound method in two lists then has two ways in, as its owner would expect.
 *
 *     app.CALLBACKS ──cut──▶ method ──▶ session ──▶ 80 MB
 *     app.RETRIES   ──cut──▶   ┘
 */
#pragma once

#include "analysis/heap.h"

typedef struct {
    Node source; /* NO_NODE if `entered` is itself a root */
    Edge edge;
    Node entered; /* a target or a carrier */
} WayIn;

typedef struct {
    Heap *heap;
    Arena *arena;
    const Search *search; /* of all that lives without the targets, which are blocked in it */
    Edge *onward;         /* per carrier, its reference towards a target, plus one; otherwise 0 */
    ARRAY(WayIn) ways_in; /* the best paths first */
} Cut;

Cut find_cut(Heap *heap, Arena *arena, const Nodes *targets);
