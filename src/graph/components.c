/* Tarjan's algorithm, with Pearce's way of keeping one number per node.
 *
 * A node is unseen, open or closed. It opens when the depth-first walk enters it, and closes when
 * its component is complete. Open nodes are numbered from 1 in the order in which they opened.
 *
 * Invariant: the rank of an open node is the number of an open node that it can reach, and no
 * higher than its own. A node that the walk leaves with its rank still at its own number can reach
 * nothing older that is open, so it and all that opened after it are one component.
 *
 * An unseen node has rank 0. A closed one has the complement of its component's number, which is
 * above every open rank: an edge to it lowers nothing, and needs no test of its own. */
#include "graph/components.h"

/* A node on the path from where the walk began. */
typedef struct {
    Node node;
    Edge next_edge;
    uint32_t number;
} Step;

/* Closed nodes fill `members` from the front. Open ones that the walk has left wait in the same
 * array, as a stack that grows down from the back; no node is in both, so the two never meet. */
typedef struct {
    Graph graph;
    Components result;
    uint32_t *ranks;
    Step *path;
    uint32_t open_count, closed_count, first_waiting;
} Walk;

static inline Step
open_node(Walk *walk, Node node)
{
    walk->ranks[node] = ++walk->open_count;
    return (Step){node, walk->graph.first_edge[node], walk->open_count};
}

static inline void
close_node(Walk *walk, Node node)
{
    walk->ranks[node] = ~walk->result.count;
    walk->result.members[walk->closed_count++] = node;
    walk->open_count--;
}

static inline void
leave_node(Walk *walk, Step step)
{
    Node *members = walk->result.members;
    if (walk->ranks[step.node] < step.number) {
        members[--walk->first_waiting] = step.node;
        return;
    }
    close_node(walk, step.node);
    while (walk->open_count >= step.number) {
        close_node(walk, members[walk->first_waiting++]);
    }
    walk->result.first_member[++walk->result.count] = walk->closed_count;
}

/* Lowers the node's rank by its edges, as far as the first that leads to an unseen node, and
 * returns that node or NO_NODE. That edge stays next, to be counted when the walk comes back. */
static inline Node
advance(Walk *walk, Step *step)
{
    uint32_t lowest = walk->ranks[step->node];
    Node unseen = NO_NODE;
    for (Edge end = walk->graph.first_edge[step->node + 1]; step->next_edge < end;
         step->next_edge++) {
        Node target = walk->graph.targets[step->next_edge];
        if (walk->ranks[target] == 0) {
            unseen = target;
            break;
        }
        lowest = SMALLER(lowest, walk->ranks[target]);
    }
    walk->ranks[step->node] = lowest;
    return unseen;
}

static inline void
walk_from(Walk *walk, Node start)
{
    size_t depth = 0;
    Step step = open_node(walk, start);
    for (;;) {
        Node unseen = advance(walk, &step);
        if (unseen != NO_NODE) {
            walk->path[depth++] = step;
            step = open_node(walk, unseen);
            continue;
        }
        leave_node(walk, step);
        if (depth == 0) {
            return;
        }
        step = walk->path[--depth];
    }
}

Components
graph_components(Arena *arena, const Graph *graph)
{
    uint32_t node_count = graph->node_count;
    Walk walk = {.graph = *graph, .first_waiting = node_count};
    walk.ranks = walk.result.component_of = ALLOCATE(arena, uint32_t, node_count);
    walk.result.first_member = ALLOCATE(arena, uint32_t, (size_t)node_count + 1);
    walk.result.members = ALLOCATE(arena, Node, node_count);
    walk.path = ALLOCATE(arena, Step, node_count);

    for (Node node = 0; node < node_count; node++) {
        if (walk.ranks[node] == 0) {
            walk_from(&walk, node);
        }
    }
    for (Node node = 0; node < node_count; node++) {
        walk.result.component_of[node] = ~walk.ranks[node];
    }
    arena_free(walk.path);
    return walk.result;
}
