/* Choosing, for every live object, the path that its programmer would recognise.
 *
 * The shortest path is often not that one. So roots start in ranks, and each rank claims all that
 * it can before the next begins: the user's modules and frames, then other modules and threads,
 * then the interpreter's tables, immortal objects, and last what is held from C. Within a rank,
 * paths are shortest, with two exceptions. No path passes through a module, as it can start there.
 * And references such as __class__, which lead back to a definition, wait until modules have had
 * the chance to claim that definition by its name. refscope's own objects wait until the very
 * end. */
#pragma once

#include "analysis/heap.h"

typedef struct {
    Node source;
    Edge edge;
} Link;

typedef ARRAY(Link) Links;

typedef struct {
    Heap *heap;
    Arena *arena;
    Graph graph;
    Search search; /* objects that the caller blocks in it are neither entered nor roots */
    Links postponed, into_ours;
    /* If set, says whether the search may take a link. A start is one with no source. */
    bool (*admits)(void *context, Link link, Node target);
    void *context;
} Reach;

Reach *reach_new(Heap *heap, Arena *arena);

/* May be called again after lifting `admits`, to claim what it kept out. */
void reach_from_roots(Reach *reach);

/* Goes on from one more start. */
void reach_from(Reach *reach, Node object);
