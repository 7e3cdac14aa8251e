/* Lets test_graph_algorithms.py call src/graph through ctypes. */
#include "graph/components.h"
#include "graph/dominators.h"
#include "graph/search.h"

#include <string.h>

/* Each array has room for a number per node. */
typedef struct {
    uint32_t *component_of, *dominators, *parents, *edges;
    uint64_t *weights;
} Answers;

/* Nothing here is large enough to need arena_protect(). */
void
solve(const Graph *graph, const Node *roots, size_t root_count, const Answers *answers)
{
    Arena *arena = arena_new(NULL);
    size_t size = graph->node_count * sizeof(Node);
    memcpy(answers->component_of, graph_components(arena, graph).component_of, size);

    Dominators dominators = graph_dominators(arena, graph, roots, root_count);
    memcpy(answers->dominators, dominators.immediate, size);
    dominators_accumulate(&dominators, answers->weights);

    Search search = search_new(arena, graph);
    memset(search.parents, 0xFF, size);
    for (size_t index = 0; index < root_count; index++) {
        search_start(&search, roots[index]);
    }
    search_run(&search);
    memcpy(answers->parents, search.parents, size);
    memcpy(answers->edges, search.edges, size);
    arena_destroy(arena);
}
