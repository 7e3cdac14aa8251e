#include "analysis/diff.h"

#include "analysis/cycles.h"
#include "analysis/hotspots.h"
#include "analysis/reach.h"
#include "analysis/top.h"

static uint64_t
hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text));
}

/* Shapes, each with a hash that means the same in any snapshot: it is made of texts, not numbers.
 */
typedef struct {
    Shapes *shapes;
    ARRAY(uint64_t) keys;
} Keyed;

static uint64_t
new_key(const Keyed *keyed, const Shape *shape)
{
    const Snapshot *snapshot = keyed->shapes->heap->snapshot;
    if (shape->parent >= keyed->keys.count) {
        StartKey start = shape_start_key(snapshot, shape->step.object, shape->is_garbage);
        return hash_text(start.kind, snapshot_text(snapshot, start.name));
    }
    Label label = label_in_general(shape->step.label);
    uint64_t key = hash_word(keyed->keys.items[shape->parent], label_kind(label));
    key = hash_text(key, snapshot_text(snapshot, label_operand(label)));
    return hash_text(key, snapshot_text(snapshot, shape_identity(snapshot, shape->step.object)));
}

static uint64_t
key_of(Keyed *keyed, uint32_t shape)
{
    while (keyed->keys.count <= shape) {
        ARRAY_PUSH(keyed->shapes->arena, &keyed->keys,
                   new_key(keyed, &keyed->shapes->all.items[keyed->keys.count]));
    }
    return keyed->keys.items[shape];
}

/* What is kept of the older heap. */
typedef struct {
    Map by_key;
    Weight *weights;
    Keyed candidates; /* the shapes of links in the newer heap, taken or not */
} Baseline;

static bool
has_old_shape(void *context, Link link, Node target)
{
    Baseline *baseline = context;
    Shapes *shapes = baseline->candidates.shapes;
    const Snapshot *snapshot = shapes->heap->snapshot;
    bool is_start = link.source == NO_NODE;
    Step step = {target, is_start ? 0 : snapshot->labels[link.edge]};
    if (!is_start && step_enters_namespace(snapshot, &step)) {
        return true;
    }
    uint32_t shape = shape_after(shapes, is_start ? NO_SHAPE : shape_of(shapes, link.source), step);
    return map_get(&baseline->by_key, key_of(&baseline->candidates, shape)) != MAP_ABSENT;
}

static bool
has_garbage(Heap *heap)
{
    for (Node object = 0; object < heap->snapshot->object_count; object++) {
        if (snapshot_is_counted(heap->snapshot, object) && !heap_is_alive(heap, object)) {
            return true;
        }
    }
    return false;
}

/* Garbage grows too, and its holder is its cycle. So its paths start where the loops do. */
static Shapes *
shape_everything(Reach *reach)
{
    reach_from_roots(reach);
    if (has_garbage(reach->heap)) {
        Nodes starts = analyse_cycles(reach->heap, reach->arena, CYCLES_GARBAGE).garbage_starts;
        while (starts.count > 0) {
            reach_from(reach, starts.items[--starts.count]);
        }
    }
    return shapes_new(reach->heap, reach->arena, &reach->search, FOLD_EARLY);
}

static Baseline
weigh_older(Heap *older, Arena *arena)
{
    Keyed keyed = {shape_everything(reach_new(older, arena_new(arena)))};
    const Weight *weights = shapes_weigh(keyed.shapes);
    Baseline baseline = {{.arena = arena}, ALLOCATE(arena, Weight, keyed.shapes->all.count)};
    for (uint32_t shape = 0; shape < keyed.shapes->all.count; shape++) {
        *map_slot(&baseline.by_key, key_of(&keyed, shape)) = shape;
        baseline.weights[shape] = weights[shape];
    }
    arena_destroy(keyed.shapes->arena);
    return baseline;
}

/* Paths that the older heap had come first. Otherwise old data would seem new as soon as something
 * new pointed at it by a shorter one. */
static Shapes *
shape_newer(Heap *newer, Arena *arena, Baseline *baseline)
{
    Reach *reach = reach_new(newer, arena);
    baseline->candidates.shapes = shapes_new(newer, arena_new(arena), &reach->search, FOLD_EARLY);
    reach->admits = has_old_shape;
    reach->context = baseline;
    reach_from_roots(reach);
    reach->admits = NULL;
    arena_destroy(baseline->candidates.shapes->arena);
    return shape_everything(reach);
}

/* Shapes that exist only in the older heap have shrunk, which is no part of the answer. */
static void
subtract_baseline(const Baseline *baseline, Shapes *shapes, Weight *weights)
{
    Keyed keyed = {shapes};
    for (uint32_t shape = 0; shape < shapes->all.count; shape++) {
        uint32_t same = map_get(&baseline->by_key, key_of(&keyed, shape));
        if (same != MAP_ABSENT) {
            weights[shape].count -= baseline->weights[same].count;
            weights[shape].bytes -= baseline->weights[same].bytes;
        }
    }
}

static void
add_growth(Diff *diff, Heap *older, Heap *newer, Arena *arena)
{
    Arena *scratch = arena_new(arena);
    Baseline baseline = weigh_older(older, scratch);
    Shapes *shapes = shape_newer(newer, scratch, &baseline);
    Weight *weights = shapes_weigh(shapes);
    subtract_baseline(&baseline, shapes, weights);
    Output buffer = {.arena = scratch};
    ShapeList hotspots = find_hotspots(shapes, weights, 1, 1);
    ARRAY_EACH (index, &hotspots) {
        const Shape *shape = &shapes->all.items[*index];
        Growth growth = {
            .type = snapshot_type_name(newer->snapshot, shape->step.object),
            .count = weights[*index].count,
            .bytes = weights[*index].total,
            .path = path_keep(arena, shape_write_path(shapes, *index, &buffer)),
            .example = shape->step.object,
            .garbage = shape->is_garbage,
        };
        ARRAY_PUSH(arena, &diff->growth, growth);
    }
    arena_destroy(scratch);
}

static int
by_gain(const void *left, const void *right)
{
    const TypeChange *first = left, *second = right;
    return first->bytes != second->bytes ? COMPARE(second->bytes, first->bytes)
                                         : strcmp(first->type, second->type);
}

static void
add_type_changes(Diff *diff, Heap *older, Heap *newer, Arena *arena)
{
    const Top censuses[] = {analyse_census(older, arena), analyse_census(newer, arena)};
    Names names;
    names_init(&names, arena);
    TypeChange *changes =
        ALLOCATE(arena, TypeChange, 1 + censuses[0].types.count + censuses[1].types.count);
    for (size_t side = 0; side < LENGTH_OF(censuses); side++) {
        int64_t sign = side == 0 ? -1 : 1;
        ARRAY_EACH (row, &censuses[side].types) {
            TypeChange *change = &changes[names_add_text(&names, row->type)];
            change->type = row->type;
            change->count += sign * (int64_t)row->count;
            change->bytes += sign * (int64_t)row->bytes;
        }
    }
    for (const TypeChange *change = changes; change < changes + names.texts.count; change++) {
        if (change->count != 0 || change->bytes != 0) {
            diff->objects += change->count;
            diff->bytes += change->bytes;
            ARRAY_PUSH(arena, &diff->types, *change);
        }
    }
    ARRAY_SORT(&diff->types, by_gain);
}

Diff
analyse_diff(Heap *older, Heap *newer, Arena *arena)
{
    Diff diff = {0};
    add_growth(&diff, older, newer, arena);
    add_type_changes(&diff, older, newer, arena);
    return diff;
}
