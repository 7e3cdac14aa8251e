/* A directed graph as two flat arrays, and what can be derived from one.
 *
 * The edges of node n are first_edge[n] up to first_edge[n + 1], and edge e leads to targets[e].
 * Self-loops and parallel edges are allowed. Nothing in this folder knows about Python or
 * recurses. Results are allocated in the arena given; scratch memory is returned at once. */
#pragma once

#include "base/array.h"

#include <stdint.h>

typedef uint32_t Node;
typedef uint32_t Edge;
typedef ARRAY(Node) Nodes;

#define NO_NODE UINT32_MAX
#define NO_EDGE UINT32_MAX

typedef struct {
    uint32_t node_count;
    const Edge *first_edge; /* node_count + 1 of them */
    const Node *targets;
} Graph;

#define EACH_EDGE(edge, graph, node)                                                          \
    for (Edge edge = (graph)->first_edge[node], edge##_end = (graph)->first_edge[(node) + 1]; \
         (edge) < edge##_end; (edge)++)

/* The same graph with every edge turned round. A node's edges are in the order of their sources.
 * If `original` is not NULL, it receives the edge of `graph` that each new edge came from. */
Graph graph_reverse(Arena *arena, const Graph *graph, Edge **original);

/* The node that `edge` leaves, by binary search. */
Node graph_source(const Graph *graph, Edge edge);
