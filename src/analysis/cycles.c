#include "analysis/cycles.h"

#include "analysis/hotspots.h"
#include "graph/components.h"

typedef struct {
    Heap *heap;
    Arena *arena, *scratch;
    Graph graph; /* of the references that may be part of a loop; the others lead to `sink` */
    Node sink;
    Components components;
    Search search;
    Steps loop;
    Map group_by_shape;
    uint32_t *group_of; /* per object */
    Cycles cycles;
} Finder;

/* Marks the objects that no loop may pass through. */
static bool *
find_excluded(const Finder *finder, CycleScope scope)
{
    Heap *heap = finder->heap;
    const Snapshot *snapshot = heap->snapshot;
    bool *excluded = ALLOCATE(finder->scratch, bool, (size_t)finder->sink + 1);
    for (Node object = 0; object < snapshot->object_count; object++) {
        excluded[object] =
            !snapshot_is_counted(snapshot, object) ||
            (heap_is_alive(heap, object) &&
             (scope == CYCLES_GARBAGE || snapshot_role(snapshot, object) == ROLE_CLASS));
    }
    ARRAY_EACH (module, heap_modules(heap)) {
        Edge edge;
        Node globals = heap_globals_of(heap, *module, &edge);
        excluded[*module] = true;
        excluded[globals == NO_NODE ? finder->sink : globals] = true;
    }
    return excluded;
}

/* Leaves only the references inside a component, so that a search for a loop stays in its own. */
static void
find_components(Finder *finder, CycleScope scope)
{
    const Graph *owned = heap_owned_graph(finder->heap);
    const bool *excluded = find_excluded(finder, scope);
    Edge edge_count = owned->first_edge[owned->node_count];
    Node *targets = ALLOCATE(finder->scratch, Node, edge_count);
    for (Edge edge = 0; edge < edge_count; edge++) {
        targets[edge] = excluded[owned->targets[edge]] ? finder->sink : owned->targets[edge];
    }
    finder->graph = (Graph){owned->node_count, owned->first_edge, targets};
    finder->components = graph_components(finder->scratch, &finder->graph);
    const uint32_t *component_of = finder->components.component_of;
    for (Node object = 0; object < finder->sink; object++) {
        EACH_EDGE (edge, &finder->graph, object) {
            if (component_of[targets[edge]] != component_of[object]) {
                targets[edge] = finder->sink;
            }
        }
    }
}

/* Higher for an object that says more about its cycle. Equal shapes must choose alike. */
static uint64_t
telling_rank(const Snapshot *snapshot, Node object)
{
    static const uint8_t ranks[ROLE_COUNT] = {
        [ROLE_EXCEPTION] = 7, [ROLE_CLASS] = 6,    [ROLE_INSTANCE] = 4,
        [ROLE_FRAME] = 3,     [ROLE_FUNCTION] = 2, [ROLE_CONTAINER] = 1,
    };
    uint64_t rank = ranks[snapshot_role(snapshot, object)] + is_user_instance(snapshot, object);
    return rank << 32 | (Name)~snapshot_type(snapshot, object)->name;
}

static Edge
edge_between(const Graph *graph, Node source, Node target)
{
    EACH_EDGE (edge, graph, source) {
        if (graph->targets[edge] == target) {
            return edge;
        }
    }
    return NO_EDGE;
}

/* Leaves a shortest loop through `start`, which must be on one, in `finder->loop`. */
static void
find_loop(Finder *finder, Node start)
{
    Search *search = &finder->search;
    search_start(search, start);
    search_run(search);
    const Node *last = search->order;
    while (edge_between(&finder->graph, *last, start) == NO_EDGE) {
        last++;
    }
    const Label *labels = finder->heap->snapshot->labels;
    Label closing = labels[edge_between(&finder->graph, *last, start)];
    finder->loop.count = 0;
    ARRAY_PUSH(finder->scratch, &finder->loop, (Step){start, closing});
    for (Node object = *last; object != start; object = search->parents[object]) {
        ARRAY_PUSH(finder->scratch, &finder->loop, (Step){object, labels[search->edges[object]]});
    }
    ARRAY_PUSH(finder->scratch, &finder->loop, (Step){start});
    steps_reverse(&finder->loop);
    search_reset(search);
}

static uint64_t
hash_loop(const Finder *finder, bool garbage)
{
    const Snapshot *snapshot = finder->heap->snapshot;
    uint64_t hash = garbage;
    ARRAY_EACH (step, &finder->loop) {
        const Type *type = snapshot_type(snapshot, step->object);
        bool is_code = type->role == ROLE_FRAME || type->role == ROLE_FUNCTION;
        const Note *note = is_code ? snapshot_note(snapshot, step->object) : NULL;
        hash = hash_word(hash, (uint64_t)label_in_general(step->label) << 32 | type->name);
        hash = hash_word(hash, note ? (uint64_t)note->file << 32 | note->name : 0);
    }
    return hash_word(hash, finder->loop.count);
}

static uint32_t
group_of_loop(Finder *finder, bool garbage)
{
    uint32_t *index = map_slot(&finder->group_by_shape, hash_loop(finder, garbage));
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)finder->cycles.groups.count;
        CycleGroup group = {.garbage = garbage, .collectable = true};
        ARRAY_EACH (step, &finder->loop) {
            ARRAY_PUSH(finder->arena, &group.loop, *step);
        }
        ARRAY_PUSH(finder->arena, &finder->cycles.groups, group);
    }
    Steps *first = &finder->cycles.groups.items[*index].loop;
    for (size_t step = 0; step < SMALLER(first->count, finder->loop.count); step++) {
        first->items[step].varies |= first->items[step].label != finder->loop.items[step].label;
    }
    return *index;
}

/* The links of an lru_cache are untracked machinery, which their wrapper reports for them. */
static bool
is_hidden_from_collector(const Snapshot *snapshot, Node object)
{
    Tracking tracking = snapshot_tracking(snapshot, object);
    return tracking == FROZEN ||
           (tracking == UNTRACKED && snapshot_role(snapshot, object) != ROLE_MACHINERY);
}

static void
add_cycle(Finder *finder, const Node *members, uint32_t count)
{
    const Snapshot *snapshot = finder->heap->snapshot;
    Node start = members[0];
    for (uint32_t index = 1; index < count; index++) {
        int order = COMPARE(telling_rank(snapshot, members[index]), telling_rank(snapshot, start));
        if (order > 0 || (order == 0 && members[index] < start)) {
            start = members[index];
        }
    }
    find_loop(finder, start);
    uint32_t group_index = group_of_loop(finder, !heap_is_alive(finder->heap, start));
    CycleGroup *group = &finder->cycles.groups.items[group_index];
    if (group->garbage) {
        ARRAY_PUSH(finder->arena, &finder->cycles.garbage_starts, start);
    }
    group->count++;
    group->objects += count;
    for (uint32_t index = 0; index < count; index++) {
        finder->group_of[members[index]] = group_index;
        group->collectable &= !is_hidden_from_collector(snapshot, members[index]);
    }
}

static void
add_cycles(Finder *finder)
{
    const Components *components = &finder->components;
    finder->search = search_new(finder->scratch, &finder->graph);
    finder->search.states[finder->sink] = SEARCH_BLOCKED;
    for (uint32_t component = 0; component < components->count; component++) {
        const Node *members = &components->members[components->first_member[component]];
        uint32_t count =
            components->first_member[component + 1] - components->first_member[component];
        if (count > 1 || edge_between(&finder->graph, members[0], members[0]) != NO_EDGE) {
            add_cycle(finder, members, count);
        }
    }
}

static void
weigh_live_groups(Finder *finder)
{
    const uint64_t *retained = heap_retained_by_group(
        finder->heap, finder->scratch, finder->group_of, finder->cycles.groups.count);
    for (size_t index = 0; index < finder->cycles.groups.count; index++) {
        finder->cycles.groups.items[index].retained = retained[index];
    }
}

typedef struct {
    uint64_t count, bytes;
} Tally;

typedef struct {
    Map index; /* by group and type */
    ARRAY(Tally) tallies;
} Held;

static void
add_held(Finder *finder, Held *held, uint32_t group_index, Node object)
{
    const Snapshot *snapshot = finder->heap->snapshot;
    uint32_t *index =
        map_slot(&held->index, (uint64_t)group_index << 32 | snapshot_type(snapshot, object)->name);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)held->tallies.count;
        ARRAY_PUSH(finder->scratch, &held->tallies, (Tally){0});
    }
    Tally *tally = &held->tallies.items[*index];
    tally->count++;
    tally->bytes += snapshot->sizes[object];
    CycleGroup *group = &finder->cycles.groups.items[group_index];
    if (tally->bytes > group->held_bytes) {
        group->held_type = snapshot_type_name(snapshot, object);
        group->held_count = tally->count;
        group->held_bytes = tally->bytes;
    }
}

/* Garbage that is in no cycle goes to the first cycle that reaches it, so each byte counts once. */
static void
weigh_garbage_groups(Finder *finder)
{
    Heap *heap = finder->heap;
    const Graph *owned = heap_owned_graph(heap);
    Held held = {.index = {.arena = finder->scratch}};
    /* From the last member back, every object comes after those that refer to it. */
    for (uint32_t index = finder->graph.node_count; index-- > 0;) {
        Node object = finder->components.members[index];
        if (object == finder->sink || finder->group_of[object] == NO_GROUP ||
            heap_is_alive(heap, object)) {
            continue;
        }
        uint32_t group = finder->group_of[object];
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has a group, so there are some */
        finder->cycles.groups.items[group].retained += heap->snapshot->sizes[object];
        EACH_EDGE (edge, owned, object) {
            Node target = owned->targets[edge];
            if (target != finder->sink && finder->group_of[target] == NO_GROUP &&
                !heap_is_alive(heap, target) && snapshot_is_counted(heap->snapshot, target)) {
                finder->group_of[target] = group;
                add_held(finder, &held, group, target);
            }
        }
    }
}

static int
by_urgency(const void *left, const void *right)
{
    const CycleGroup *first = left, *second = right;
    if (first->garbage != second->garbage) {
        return COMPARE(second->garbage, first->garbage);
    }
    return first->retained != second->retained ? COMPARE(second->retained, first->retained)
                                               : strcmp(first->path.text, second->path.text);
}

Cycles
analyse_cycles(Heap *heap, Arena *arena, CycleScope scope)
{
    uint32_t object_count = heap->snapshot->object_count;
    Finder finder = {
        .heap = heap, .arena = arena, .scratch = arena_new(arena), .sink = object_count};
    finder.group_by_shape = (Map){.arena = finder.scratch};
    finder.group_of = ALLOCATE(finder.scratch, uint32_t, object_count);
    memset(finder.group_of, 0xFF, object_count * sizeof(uint32_t));
    find_components(&finder, scope);
    add_cycles(&finder);
    if (scope == CYCLES_ALL) {
        weigh_live_groups(&finder);
    }
    weigh_garbage_groups(&finder);
    Output buffer = {.arena = finder.scratch};
    ARRAY_EACH (group, &finder.cycles.groups) {
        group->path = path_keep(arena, path_write(heap, &group->loop, ORIGIN_ANY, &buffer));
    }
    ARRAY_SORT(&finder.cycles.groups, by_urgency);
    arena_destroy(finder.scratch);
    return finder.cycles;
}
