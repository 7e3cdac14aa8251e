/* Invariant: `order` lists exactly the reached nodes, and no edge leads from one of its first
 * `expanded_count` to an unseen node. The rest of it is the queue.
 *
 * A caller that unblocks a node breaks the second half on purpose: edges that were turned away
 * are not tried again, so the node is reached only from what is expanded afterwards. */
#include "graph/search.h"

enum {
    /* The queue says which nodes come next, so their edges can be on their way from memory. */
    LOOKAHEAD = 8,
};

Search
search_new(Arena *arena, const Graph *graph)
{
    return (Search){
        .graph = graph,
        .states = ALLOCATE(arena, uint8_t, graph->node_count),
        .parents = ALLOCATE(arena, Node, graph->node_count),
        .edges = ALLOCATE(arena, Edge, graph->node_count),
        .order = ALLOCATE(arena, Node, graph->node_count),
    };
}

static void
expand(Search *search, uint32_t limit)
{
    /* A store to `states` may alias anything but a local, and would force every field's reload. */
    Search local = *search;
    const Graph graph = *search->graph;
    for (; local.expanded_count < SMALLER(local.reached_count, limit); local.expanded_count++) {
        const Node *queue = local.order + local.expanded_count;
        if (local.reached_count - local.expanded_count > LOOKAHEAD) {
            __builtin_prefetch(&graph.first_edge[queue[LOOKAHEAD]]);
            __builtin_prefetch(&graph.targets[graph.first_edge[queue[LOOKAHEAD / 2]]]);
        }
        Node node = queue[0];
        EACH_EDGE (edge, &graph, node) {
            search_reach(&local, graph.targets[edge], node, edge);
        }
    }
    *search = local;
}

void
search_run(Search *search)
{
    expand(search, UINT32_MAX);
}

bool
search_step(Search *search)
{
    expand(search, search->reached_count);
    return search->expanded_count < search->reached_count;
}

void
search_reset(Search *search)
{
    for (uint32_t index = 0; index < search->reached_count; index++) {
        uint8_t *state = &search->states[search->order[index]];
        if (*state == SEARCH_REACHED) {
            *state = SEARCH_UNSEEN;
        }
    }
    search->reached_count = search->expanded_count = 0;
}
