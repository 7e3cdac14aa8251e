/* Breadth-first search: reachability and shortest paths.
 *
 * A search can be run, given more starts, and run again. Each run claims only nodes that are still
 * unseen, so starts that were added earlier win: that is how callers rank their roots. Within one
 * run, `parents` spells a shortest path from that run's starts. */
#pragma once

#include "graph/graph.h"

typedef enum {
    SEARCH_UNSEEN,
    SEARCH_REACHED,
    SEARCH_BLOCKED, /* set by the caller: never entered. It may be set back to unseen */
} SearchState;

typedef struct {
    const Graph *graph;
    uint8_t *states; /* a SearchState per node */
    Node *parents;   /* of a reached node; NO_NODE for a start */
    Edge *edges;     /* the edge from its parent; NO_EDGE for a start */
    Node *order;     /* the reached nodes, each after its parent */
    uint32_t reached_count;
    uint32_t expanded_count; /* how many of `order` have had their edges followed */
} Search;

Search search_new(Arena *arena, const Graph *graph);

/* Reaches `node` by way of `edge` from `parent`, unless it is already reached or is blocked. */
static inline void
search_reach(Search *search, Node node, Node parent, Edge edge)
{
    if (search->states[node] == SEARCH_UNSEEN) {
        search->states[node] = SEARCH_REACHED;
        search->parents[node] = parent;
        search->edges[node] = edge;
        search->order[search->reached_count++] = node;
    }
}

static inline void
search_start(Search *search, Node node)
{
    search_reach(search, node, NO_NODE, NO_EDGE);
}

/* Follows edges until nothing new can be reached. */
void search_run(Search *search);

/* Follows the edges of the nodes that are waiting now, and no further. Returns whether that reached
 * any more. */
bool search_step(Search *search);

/* Makes the reached nodes unseen again, in time proportional to their number. */
void search_reset(Search *search);
