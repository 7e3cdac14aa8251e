/* What networkx cannot check: shapes that overflow a stack or take quadratic time, the parts of
 * the contract that are about order, and running out of memory. */
#include "check.h"

#include "graph/components.h"
#include "graph/dominators.h"
#include "graph/search.h"

enum {
    DEEP = 2000000,
    LAST = DEEP - 1,
};

/* Node 0 starts a chain through all the others. The extra edges come after the chain's. */
typedef enum {
    CHAIN_ALONE = 0,
    HEAD_HOLDS_ALL = 1,
    ALL_HOLD_SECOND = 2,
    DOUBLY_LINKED = 4,
} Extras;

static Graph
chain(Arena *arena, uint32_t length, unsigned extras)
{
    Edge *first_edge = ALLOCATE(arena, Edge, length + 1);
    Node *targets = ALLOCATE(arena, Node, 4 * (size_t)length);
    Edge count = 0;
    for (Node node = 0; node < length; node++) {
        if (node + 1 < length) {
            targets[count++] = node + 1;
        }
        for (Node held = 1; node == 0 && (extras & HEAD_HOLDS_ALL) && held < length; held++) {
            targets[count++] = held;
        }
        if (extras & ALL_HOLD_SECOND) {
            targets[count++] = 1;
        }
        if (node > 0 && (extras & DOUBLY_LINKED)) {
            targets[count++] = node - 1;
        }
        first_edge[node + 1] = count;
    }
    return (Graph){length, first_edge, targets};
}

static void
check_deep(Arena *parent, unsigned extras, uint32_t component_count)
{
    Arena *arena = arena_new(parent);
    Graph graph = chain(arena, DEEP, extras);
    Components components = graph_components(arena, &graph);
    CHECK(components.count == component_count);
    CHECK(components.first_member[components.count] == DEEP);

    Dominators dominators = graph_dominators(arena, &graph, (Node[]){0, 0}, 2);
    CHECK(dominators.reached_count == DEEP && dominators.immediate[0] == NO_NODE);
    for (Node node = 1; node < DEEP; node++) {
        CHECK(dominators.immediate[node] == (extras & HEAD_HOLDS_ALL ? 0 : node - 1));
    }

    Search search = search_new(arena, &graph);
    search_start(&search, 0);
    search_run(&search);
    CHECK(search.reached_count == DEEP);
    CHECK(search.parents[LAST] == (extras & HEAD_HOLDS_ALL ? 0 : LAST - 1));
    arena_destroy(arena);
}

static Graph
random_graph(Arena *arena, uint64_t *seed)
{
    uint32_t node_count = random_below(seed, 40);
    Edge *first_edge = ALLOCATE(arena, Edge, node_count + 1);
    Node *targets = ALLOCATE(arena, Node, 3 * (size_t)node_count);
    for (Node node = 0; node < node_count; node++) {
        first_edge[node + 1] = first_edge[node] + random_below(seed, 4);
        for (Edge edge = first_edge[node]; edge < first_edge[node + 1]; edge++) {
            targets[edge] = random_below(seed, node_count);
        }
    }
    return (Graph){node_count, first_edge, targets};
}

static void
check_reverse(Arena *arena, const Graph *graph)
{
    Edge *original;
    Graph reversed = graph_reverse(arena, graph, &original);
    CHECK(reversed.first_edge[graph->node_count] == graph->first_edge[graph->node_count]);
    for (Node node = 0; node < graph->node_count; node++) {
        EACH_EDGE (edge, &reversed, node) {
            CHECK(graph->targets[original[edge]] == node);
            CHECK(graph_source(graph, original[edge]) == reversed.targets[edge]);
            CHECK(edge == reversed.first_edge[node] || original[edge - 1] < original[edge]);
        }
    }
}

static void
check_members(Arena *arena, const Graph *graph)
{
    Components components = graph_components(arena, graph);
    bool *listed = ALLOCATE(arena, bool, graph->node_count);
    CHECK(components.first_member[components.count] == graph->node_count);
    for (uint32_t index = 0; index < graph->node_count; index++) {
        Node member = components.members[index];
        const uint32_t *bounds = &components.first_member[components.component_of[member]];
        CHECK(!listed[member] && bounds[0] <= index && index < bounds[1]);
        listed[member] = true;
    }
}

static void
check_blocking(Arena *arena)
{
    Graph graph = chain(arena, 6, CHAIN_ALONE);
    Search search = search_new(arena, &graph);
    search.states[2] = SEARCH_BLOCKED;
    search_start(&search, 4);
    search_run(&search);
    search_start(&search, 0);
    search_run(&search);
    CHECK(search.reached_count == 4 && search.states[3] == SEARCH_UNSEEN);

    search_reset(&search);
    CHECK(search.states[2] == SEARCH_BLOCKED);
    search.states[2] = SEARCH_UNSEEN;
    search_start(&search, 1);
    search_run(&search);
    CHECK(search.reached_count == 5 && search.parents[4] == 3);
}

static bool
run_everything(void *arena, Error *error)
{
    (void)error;
    Graph graph = chain(arena, 5000, ALL_HOLD_SECOND | DOUBLY_LINKED);
    check_reverse(arena, &graph);
    check_members(arena, &graph);
    check_blocking(arena);
    return graph_dominators(arena, &graph, (Node[]){0}, 1).reached_count == graph.node_count;
}

/* The sanitizer's build also checks that nothing leaks on the way out. */
static void
check_every_allocation_may_fail(void)
{
    long allowed = 0;
    for (bool finished = false; !finished; allowed++) {
        Arena *arena = arena_new(NULL);
        Error error = {0};
        arena_fail_after(allowed);
        finished = arena_protect(run_everything, arena, &error);
        arena_fail_after(-1);
        CHECK(finished || error.kind == ERROR_MEMORY);
        arena_destroy(arena);
    }
    CHECK(allowed > 20);
}

int
main(void)
{
    Arena *arena = arena_new(NULL);
    check_deep(arena, CHAIN_ALONE, DEEP);
    check_deep(arena, HEAD_HOLDS_ALL, DEEP);
    check_deep(arena, ALL_HOLD_SECOND, 2);
    check_deep(arena, ALL_HOLD_SECOND | DOUBLY_LINKED, 1);
    check_deep(arena, HEAD_HOLDS_ALL | DOUBLY_LINKED, 1);
    for (uint64_t round = 0, seed = 1; round < 500; round++) {
        Graph graph = random_graph(arena, &seed);
        check_reverse(arena, &graph);
        check_members(arena, &graph);
    }
    arena_destroy(arena);
    check_every_allocation_may_fail();
    return 0;
}
