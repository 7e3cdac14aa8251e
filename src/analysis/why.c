#include "analysis/why.h"

#include "analysis/cut.h"
#include "analysis/shapes.h"

enum {
    MOST_EXACT_HOLDERS = 8,
    MOST_TYPED_HOLDERS = 64,
};

typedef ARRAY(Holder) Holders;

/* One for each way in. */
typedef struct {
    Node target;
    uint32_t shape;
} Arrival;

static Arrival
follow_way(const Cut *cut, Shapes *shapes, const WayIn *way)
{
    const Snapshot *snapshot = cut->heap->snapshot;
    Node object = way->entered;
    uint32_t shape = way->source == NO_NODE
                         ? shape_after(shapes, NO_SHAPE, (Step){object})
                         : shape_after(shapes, shape_of(shapes, way->source),
                                       (Step){object, snapshot->labels[way->edge]});
    while (cut->onward[object] != 0) {
        Edge edge = cut->onward[object] - 1;
        object = snapshot->targets[edge];
        shape = shape_after(shapes, shape, (Step){object, snapshot->labels[edge]});
    }
    return (Arrival){object, shape};
}

/* Fills in `arrivals`, unless that makes more than `most_shapes`. */
static Shapes *
try_shapes(const Cut *cut, Arrival *arrivals, Folding folding, size_t most_shapes)
{
    Shapes *shapes = shapes_new(cut->heap, arena_new(cut->arena), cut->search, folding);
    Map distinct = {.arena = shapes->arena};
    for (size_t way = 0; way < cut->ways_in.count; way++) {
        arrivals[way] = follow_way(cut, shapes, &cut->ways_in.items[way]);
        map_slot(&distinct, arrivals[way].shape);
        if (distinct.count > most_shapes || (folding == FOLD_LATE && shapes->has_folded)) {
            arena_destroy(shapes->arena);
            return NULL;
        }
    }
    return shapes;
}

/* The finest shapes that are few enough to read. */
static Shapes *
shape_ways(const Cut *cut, Arrival *arrivals)
{
    Shapes *shapes = try_shapes(cut, arrivals, FOLD_LATE, MOST_EXACT_HOLDERS);
    shapes = shapes ? shapes : try_shapes(cut, arrivals, FOLD_EARLY, MOST_TYPED_HOLDERS);
    return shapes ? shapes : try_shapes(cut, arrivals, FOLD_BY_TEXT, SIZE_MAX);
}

/* Shapes that read alike, differing only in types, are one holder. Returns each shape's, plus one.
 */
static uint32_t *
merge_shapes(const Cut *cut, Shapes *shapes, const Arrival *arrivals, Holders *holders)
{
    Names texts;
    names_init(&texts, cut->arena);
    Map holder_by_text = {.arena = cut->arena};
    uint32_t *holder_by_shape = ALLOCATE(cut->arena, uint32_t, shapes->all.count);
    Output buffer = {.arena = cut->arena};
    for (const Arrival *arrival = arrivals; arrival < arrivals + cut->ways_in.count; arrival++) {
        if (holder_by_shape[arrival->shape] != 0) {
            continue;
        }
        Path path = shape_write_path(shapes, arrival->shape, &buffer);
        Name text = names_add_text(&texts, path.text);
        uint32_t *holder = map_slot(&holder_by_text, text);
        if (*holder == MAP_ABSENT) {
            path.text = names_text(&texts, text);
            ARRAY_PUSH(cut->arena, holders,
                       (Holder){path, .steps = steps_copy(cut->arena, &shapes->steps)});
            *holder = (uint32_t)holders->count;
        }
        holder_by_shape[arrival->shape] = *holder;
    }
    return holder_by_shape;
}

/* Counts the distinct targets of each holder. Returns whether any target has two. */
static bool
count_targets(const Cut *cut, const Arrival *arrivals, const uint32_t *holder_by_shape,
              Holders *holders)
{
    uint32_t *first_holder = ALLOCATE(cut->arena, uint32_t, cut->heap->snapshot->object_count);
    Map later_holders = {.arena = cut->arena}; /* by target and holder */
    for (const Arrival *arrival = arrivals;
         holders->count > 0 && arrival < arrivals + cut->ways_in.count; arrival++) {
        uint32_t holder = holder_by_shape[arrival->shape];
        size_t known = later_holders.count;
        bool is_first = first_holder[arrival->target] == 0;
        if (is_first) {
            first_holder[arrival->target] = holder;
        }
        else if (first_holder[arrival->target] != holder) {
            map_slot(&later_holders, (uint64_t)arrival->target << 32 | holder);
        }
        holders->items[holder - 1].count += is_first || later_holders.count > known;
    }
    return later_holders.count > 0;
}

static uint64_t
measure_retained(const Cut *cut)
{
    const uint8_t *before = heap_paths(cut->heap)->states, *after = cut->search->states;
    uint64_t retained = 0;
    for (Node object = 0; object < cut->heap->snapshot->object_count; object++) {
        if (after[object] == SEARCH_BLOCKED ||
            (after[object] != SEARCH_REACHED && before[object] == SEARCH_REACHED)) {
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
    Cut cut = find_cut(heap, arena_new(arena), targets);
    Why why = {.objects = targets->count, .retained = measure_retained(&cut)};
    ARRAY_EACH (target, targets) {
        why.bytes += heap_size_of(heap, *target);
        why.garbage +=
            !heap_is_alive(heap, *target) && snapshot_is_counted(heap->snapshot, *target);
    }
    Arrival *arrivals = ALLOCATE(cut.arena, Arrival, cut.ways_in.count);
    Holders holders = {0};
    const uint32_t *holder_by_shape =
        merge_shapes(&cut, shape_ways(&cut, arrivals), arrivals, &holders);
    why.shared = count_targets(&cut, arrivals, holder_by_shape, &holders);
    keep_holders(&why, arena, &cut, &holders);
    arena_destroy(cut.arena);
    return why;
}
