/* Dominators: d dominates n if every path from a root to n passes through d. Freeing d frees
 * exactly the nodes that it dominates, so a subtree's weight is the memory that d retains. */
#pragma once

#include "graph/graph.h"

typedef struct {
    Node *immediate; /* per node; NO_NODE if it is a root, unreached, or dominated by no one node */
    Node *order;     /* the reached nodes, each after its immediate dominator */
    uint32_t reached_count;
} Dominators;

/* `roots` may repeat, and may reach each other. */
Dominators graph_dominators(Arena *arena, const Graph *graph, const Node *roots, size_t root_count);

/* Replaces each reached node's weight by the sum over all that it dominates, itself included. */
void dominators_accumulate(const Dominators *dominators, uint64_t *weights);
