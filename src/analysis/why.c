#include "analysis/why.h"

#include "analysis/reach.h"
#include "analysis/shapes.h"

enum {
    MOST_CARRIED = 16, /* a larger tuple is a collection, and its items are held one by one */
    DEEPEST_CARRIER = 6,
    MOST_EXACT_HOLDERS = 8,
    MOST_TYPED_HOLDERS = 64,
};

/* A reference into a blocked object, or the object's own claim to be a root. */
typedef struct {
    Node source; /* NO_NODE for a root */
    Edge edge;
    Node blocked;
    uint32_t shape, holder;
} WayIn;

typedef struct {
    Heap *heap;
    Arena *arena;
    Reach *reach;
    Nodes blocked; /* the targets, then their carriers */
    size_t target_count;
    Edge *onward; /* per carrier, its reference towards a target, plus one */
    ARRAY(WayIn) ways_in;
} Cut;

typedef ARRAY(Holder) Holders;

static bool
is_blocked(const Cut *cut, Node object)
{
    return cut->reach->search.states[object] == SEARCH_BLOCKED;
}

static void
block(Cut *cut, Node object)
{
    cut->reach->search.states[object] = SEARCH_BLOCKED;
    ARRAY_PUSH(cut->arena, &cut->blocked, object);
}

static bool
carries(const Cut *cut, Node source, Edge edge)
{
    const Snapshot *snapshot = cut->heap->snapshot;
    Role role = snapshot_role(snapshot, source);
    Edge carried = snapshot->first_reference[source + 1] - snapshot->first_reference[source];
    return (role == ROLE_CARRIER || role == ROLE_FUNCTION) && carried <= MOST_CARRIED &&
           !(snapshot->flags[source] & OBJECT_ROOT) &&
           heap_reference_holds(cut->heap, source, edge) &&
           label_kind(snapshot->labels[edge]) != LABEL_CONTEXT;
}

static void
block_carriers(Cut *cut)
{
    const Referrers *referrers = heap_referrers(cut->heap);
    size_t next = 0;
    for (int depth = 0; depth < DEEPEST_CARRIER; depth++) {
        for (size_t end = cut->blocked.count; next < end; next++) {
            Node carried = cut->blocked.items[next];
            EACH_EDGE (back, &referrers->graph, carried) {
                Node source = referrers->graph.targets[back];
                if (!is_blocked(cut, source) && carries(cut, source, referrers->original[back])) {
                    cut->onward[source] = referrers->original[back] + 1;
                    block(cut, source);
                }
            }
        }
    }
}

/* In the order of the search, so that the best paths come first. */
static void
find_ways_in(Cut *cut)
{
    const Snapshot *snapshot = cut->heap->snapshot;
    const Search *search = &cut->reach->search;
    for (uint32_t index = 0; index < search->reached_count; index++) {
        Node source = search->order[index];
        EACH_REFERENCE (edge, snapshot, source) {
            Node target = snapshot->targets[edge];
            if (is_blocked(cut, target) && heap_reference_holds(cut->heap, source, edge)) {
                ARRAY_PUSH(cut->arena, &cut->ways_in, (WayIn){source, edge, target});
            }
        }
    }
    ARRAY_EACH (root, heap_unnamed_roots(cut->heap)) {
        if (is_blocked(cut, *root)) {
            ARRAY_PUSH(cut->arena, &cut->ways_in, (WayIn){NO_NODE, NO_EDGE, *root});
        }
    }
}

static uint32_t
shape_of_way(const Cut *cut, Shapes *shapes, const WayIn *way)
{
    const Snapshot *snapshot = cut->heap->snapshot;
    uint32_t shape = way->source == NO_NODE
                         ? shape_after(shapes, NO_SHAPE, (Step){way->blocked})
                         : shape_after(shapes, shape_of(shapes, way->source),
                                       (Step){way->blocked, snapshot->labels[way->edge]});
    for (Node object = way->blocked; cut->onward[object] != 0;) {
        Edge edge = cut->onward[object] - 1;
        object = snapshot->targets[edge];
        shape = shape_after(shapes, shape, (Step){object, snapshot->labels[edge]});
    }
    return shape;
}

/* Gives each way in its shape, unless that makes more than `most_shapes`. */
static Shapes *
try_shapes(Cut *cut, Folding folding, size_t most_shapes)
{
    Shapes *shapes = shapes_new(cut->heap, arena_new(cut->arena), &cut->reach->search, folding);
    Map distinct = {.arena = shapes->arena};
    ARRAY_EACH (way, &cut->ways_in) {
        way->shape = shape_of_way(cut, shapes, way);
        map_slot(&distinct, way->shape);
        if (distinct.count > most_shapes || (folding == FOLD_LATE && shapes->has_folded)) {
            arena_destroy(shapes->arena);
            return NULL;
        }
    }
    return shapes;
}

/* The finest shapes that are few enough to read. */
static Shapes *
shape_ways(Cut *cut)
{
    Shapes *shapes = try_shapes(cut, FOLD_LATE, MOST_EXACT_HOLDERS);
    shapes = shapes ? shapes : try_shapes(cut, FOLD_EARLY, MOST_TYPED_HOLDERS);
    return shapes ? shapes : try_shapes(cut, FOLD_BY_TEXT, SIZE_MAX);
}

/* Gives each way in its holder. Shapes that read alike, differing only in types, are one holder. */
static Holders
merge_ways(Cut *cut, Shapes *shapes)
{
    Holders holders = {0};
    Names texts;
    names_init(&texts, cut->arena);
    Map holder_by_text = {.arena = cut->arena};
    uint32_t *holder_by_shape = ALLOCATE(cut->arena, uint32_t, shapes->all.count); /* plus one */
    Output buffer = {.arena = cut->arena};
    ARRAY_EACH (way, &cut->ways_in) {
        if (holder_by_shape[way->shape] == 0) {
            Path path = shape_write_path(shapes, way->shape, &buffer);
            Name text = names_add_text(&texts, path.text);
            uint32_t *holder = map_slot(&holder_by_text, text);
            if (*holder == MAP_ABSENT) {
                *holder = (uint32_t)holders.count;
                path.text = names_text(&texts, text);
                ARRAY_PUSH(cut->arena, &holders,
                           (Holder){path, .steps = steps_copy(cut->arena, &shapes->steps)});
            }
            holder_by_shape[way->shape] = *holder + 1;
        }
        way->holder = holder_by_shape[way->shape] - 1;
    }
    return holders;
}

/* The ways in as a graph from each holder to the objects that it enters. */
static Graph
ways_by_holder(const Cut *cut, size_t holder_count)
{
    Edge *first = ALLOCATE(cut->arena, Edge, holder_count + 2);
    Node *targets = ALLOCATE(cut->arena, Node, cut->ways_in.count);
    ARRAY_EACH (way, &cut->ways_in) {
        first[way->holder + 2]++;
    }
    for (size_t holder = 0; holder < holder_count; holder++) {
        first[holder + 2] += first[holder + 1];
    }
    ARRAY_EACH (way, &cut->ways_in) {
        targets[first[way->holder + 1]++] = way->blocked;
    }
    return (Graph){(uint32_t)holder_count, first, targets};
}

static void
push_carried(const Cut *cut, Nodes *stack, Node carrier)
{
    EACH_REFERENCE (edge, cut->heap->snapshot, carrier) {
        if (carries(cut, carrier, edge)) {
            ARRAY_PUSH(cut->arena, stack, cut->heap->snapshot->targets[edge]);
        }
    }
}

/* Counts the distinct targets of each holder. Returns whether any target has two. */
static bool
count_targets(const Cut *cut, Holders *holders)
{
    Graph ways = ways_by_holder(cut, holders->count);
    uint32_t *last_holder = ALLOCATE(cut->arena, uint32_t, cut->heap->snapshot->object_count);
    Nodes stack = {0};
    bool shared = false;
    for (uint32_t holder = 0; holder < holders->count; holder++) {
        EACH_EDGE (way, &ways, holder) {
            ARRAY_PUSH(cut->arena, &stack, ways.targets[way]);
        }
        while (stack.count > 0) {
            Node object = stack.items[--stack.count];
            if (!is_blocked(cut, object) || last_holder[object] == holder + 1) {
                continue;
            }
            if (cut->onward[object] != 0) {
                push_carried(cut, &stack, object);
            }
            else {
                holders->items[holder].count++;
                shared |= last_holder[object] != 0;
            }
            last_holder[object] = holder + 1;
        }
    }
    return shared;
}

/* Lets the search into the carriers again. What it still cannot reach is retained. */
static uint64_t
measure_retained(Cut *cut)
{
    Search *search = &cut->reach->search;
    for (size_t index = cut->target_count; index < cut->blocked.count; index++) {
        search->states[cut->blocked.items[index]] = SEARCH_UNSEEN;
    }
    ARRAY_EACH (way, &cut->ways_in) {
        search_reach(search, way->blocked, way->source, way->edge);
    }
    reach_from_roots(cut->reach);
    const uint8_t *before = heap_paths(cut->heap)->states;
    uint64_t retained = 0;
    for (Node object = 0; object < cut->heap->snapshot->object_count; object++) {
        if (search->states[object] == SEARCH_BLOCKED ||
            (search->states[object] != SEARCH_REACHED && before[object] == SEARCH_REACHED)) {
            retained += heap_size_of(cut->heap, object);
        }
    }
    return retained;
}

/* Sorts pointers, whose order breaks ties. */
static int
by_count(const void *left, const void *right)
{
    const Holder *first = *(const Holder *const *)left, *second = *(const Holder *const *)right;
    return first->count != second->count ? COMPARE(second->count, first->count)
                                         : COMPARE(first, second);
}

static void
keep_holders(Why *why, Arena *arena, const Cut *cut, const Holders *holders)
{
    ARRAY(const Holder *) sorted = {0};
    ARRAY_EACH (holder, holders) {
        ARRAY_PUSH(cut->arena, &sorted, holder);
    }
    ARRAY_SORT(&sorted, by_count);
    ARRAY_EACH (holder, &sorted) {
        ARRAY_PUSH(arena, &why->holders,
                   (Holder){path_keep(arena, (*holder)->path), (*holder)->count,
                            steps_copy(arena, &(*holder)->steps)});
    }
}

Why
analyse_why(Heap *heap, Arena *arena, const Nodes *targets)
{
    Why why = {.objects = targets->count};
    Cut cut = {.heap = heap, .arena = arena_new(arena), .target_count = targets->count};
    cut.reach = reach_new(heap, cut.arena);
    cut.onward = ALLOCATE(cut.arena, Edge, heap->snapshot->object_count);
    ARRAY_EACH (target, targets) {
        block(&cut, *target);
        why.bytes += heap_size_of(heap, *target);
        why.garbage +=
            !heap_is_alive(heap, *target) && snapshot_is_counted(heap->snapshot, *target);
    }
    block_carriers(&cut);
    reach_from_roots(cut.reach);
    find_ways_in(&cut);

    Holders holders = merge_ways(&cut, shape_ways(&cut));
    why.shared = count_targets(&cut, &holders);
    keep_holders(&why, arena, &cut, &holders);
    why.retained = measure_retained(&cut);
    arena_destroy(cut.arena);
    return why;
}
