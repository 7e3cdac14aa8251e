#include "cpython/object_graph/queries.h"

#include "graph/components.h"

static void
answer_with(Query *query, const Position *members, size_t count)
{
    uint32_t *first_member = ALLOCATE(query->scratch, uint32_t, 2);
    first_member[1] = (uint32_t)count;
    query->group_count = 1;
    query->first_member = first_member;
    query->members = members;
}

/* The search is kept, so that a question about a few objects of a large graph stays cheap. */
static Search *
fresh_search(Query *query)
{
    Wiring *wiring = selection_wiring(query->selection, query->scratch);
    if (query->backward && wiring->backward.first_edge == NULL) {
        wiring->backward = graph_reverse(wiring->arena, &wiring->forward, NULL);
    }
    if (wiring->search.graph == NULL) {
        wiring->search = search_new(wiring->arena, &wiring->forward);
    }
    search_reset(&wiring->search);
    wiring->search.graph = query->backward ? &wiring->backward : &wiring->forward;
    return &wiring->search;
}

void
query_objects(Query *query)
{
    const Selection *selection = query->selection;
    /* Its pages cost nothing until they are touched, and a bit each keeps those few. */
    uint8_t *taken = ALLOCATE(query->scratch, uint8_t, selection->count / 8 + 1);
    Nodes members = {0};
    for (size_t index = 0; index < query->object_count; index++) {
        PyObject *object = query->objects[index];
        Position position =
            selection_position(selection, topology_find(selection->topology, object));
        if (position == NO_POSITION) {
            query->stranger = object;
            return;
        }
        if (!(taken[position / 8] & 1U << position % 8)) {
            taken[position / 8] |= 1U << position % 8;
            ARRAY_PUSH(query->scratch, &members, position);
        }
    }
    answer_with(query, members.items, members.count);
}

void
query_neighbourhood(Query *query)
{
    Search *search = fresh_search(query);
    search_start(search, query->start);
    for (int64_t left = query->generations; left != 0 && search_step(search);) {
        left -= left > 0;
    }
    answer_with(query, search->order, search->reached_count);
}

static void
answer_with_path_to(Query *query, Search *search, Position end)
{
    while (search->states[end] != SEARCH_REACHED) {
        if (!search_step(search)) {
            return;
        }
    }
    Nodes path = {0};
    for (Position step = end; step != NO_NODE; step = search->parents[step]) {
        ARRAY_PUSH(query->scratch, &path, step);
    }
    answer_with(query, path.items, path.count);
}

void
query_path(Query *query)
{
    Search *search = fresh_search(query);
    search_start(search, query->start);
    answer_with_path_to(query, search, query->end);
}

/* A cycle through a node is a path to it from one of its children. */
void
query_cycle(Query *query)
{
    Search *search = fresh_search(query);
    EACH_EDGE (edge, search->graph, query->start) {
        search_start(search, search->graph->targets[edge]);
    }
    answer_with_path_to(query, search, query->start);
}

void
query_components(Query *query)
{
    const Graph *graph = &selection_wiring(query->selection, query->scratch)->forward;
    Components components = graph_components(query->scratch, graph);
    arena_free(components.component_of);
    query->group_count = components.count;
    query->first_member = components.first_member;
    query->members = components.members;
}

static bool *
find_entered(Arena *arena, const Graph *graph, const Components *components)
{
    bool *entered = ALLOCATE(arena, bool, components->count);
    for (Node node = 0; node < graph->node_count; node++) {
        EACH_EDGE (edge, graph, node) {
            uint32_t target = components->component_of[graph->targets[edge]];
            entered[target] |= target != components->component_of[node];
        }
    }
    return entered;
}

void
query_source_components(Query *query)
{
    const Graph *graph = &selection_wiring(query->selection, query->scratch)->forward;
    Components all = graph_components(query->scratch, graph);
    const bool *entered = find_entered(query->scratch, graph, &all);
    uint32_t *first_member = ALLOCATE(query->scratch, uint32_t, (size_t)all.count + 1);
    uint32_t kept = 0;
    for (uint32_t component = 0; component < all.count; component++) {
        uint32_t first = all.first_member[component];
        uint32_t size = all.first_member[component + 1] - first;
        if (!entered[component]) {
            memmove(all.members + kept, all.members + first, size * sizeof(Node));
            first_member[++query->group_count] = kept += size;
        }
    }
    query->first_member = first_member;
    query->members = all.members;
}
