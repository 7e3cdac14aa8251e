/* Reversal is a counting sort of the edges by target.
 *
 * Invariant, while edges are placed: first_edge[n + 1] is where the next edge into n goes. It
 * starts at the beginning of n's edges and stops at their end, which is the beginning of the next
 * node's, so the array that steered the sort is the one that the result needs. */
#include "graph/graph.h"

Graph
graph_reverse(Arena *arena, const Graph *graph, Edge **original)
{
    size_t node_count = graph->node_count;
    Edge edge_count = graph->first_edge[node_count];
    Edge *first_edge = ALLOCATE(arena, Edge, node_count + 2);
    Node *sources = ALLOCATE(arena, Node, edge_count);
    Edge *origins = original ? *original = ALLOCATE(arena, Edge, edge_count) : NULL;

    for (Edge edge = graph->first_edge[0]; edge < edge_count; edge++) {
        first_edge[(size_t)graph->targets[edge] + 2]++;
    }
    for (size_t node = 2; node <= node_count; node++) {
        first_edge[node] += first_edge[node - 1];
    }
    for (Node source = 0; source < node_count; source++) {
        EACH_EDGE (edge, graph, source) {
            Edge place = first_edge[graph->targets[edge] + 1]++;
            sources[place] = source;
            if (origins != NULL) {
                origins[place] = edge;
            }
        }
    }
    return (Graph){graph->node_count, first_edge, sources};
}

Node
graph_source(const Graph *graph, Edge edge)
{
    /* first_edge[low] <= edge < first_edge[high] */
    Node low = 0;
    Node high = graph->node_count;
    while (high - low > 1) {
        Node middle = low + (high - low) / 2;
        if (graph->first_edge[middle] <= edge) {
            low = middle;
        }
        else {
            high = middle;
        }
    }
    return low;
}
