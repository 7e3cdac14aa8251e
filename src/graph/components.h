/* Strongly connected components: the largest sets of nodes that can all reach each other. */
#pragma once

#include "graph/graph.h"

/* Components are numbered so that an edge between two of them leads to the lower number. The
 * members of component c are members[first_member[c]] up to members[first_member[c + 1]]. */
typedef struct {
    uint32_t count;
    uint32_t *component_of; /* per node */
    uint32_t *first_member;
    Node *members;
} Components;

Components graph_components(Arena *arena, const Graph *graph);
