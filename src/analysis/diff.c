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

/* A hash of each shape that means the same in any snapshot: it is made of texts, not numbers. */
static uint64_t *
portable_keys(Shapes *shapes)
{
    const Snapshot *snapshot = shapes->heap->snapshot;
    uint64_t *keys = ALLOCATE(shapes->arena, uint64_t, shapes->all.count);
    for (uint32_t index = 0; index < shapes->all.count; index++) {
        const Shape *shape = &shapes->all.items[index];
        if (shape->parent == NO_SHAPE) {
            StartKey start = shape_start_key(snapshot, shape->step.object, shape->is_garbage);
            keys[index] = hash_text(start.kind, snapshot_text(snapshot, start.name));
            continue;
        }
        Label label = label_in_general(shape->step.label);
        uint64_t key = hash_word(keys[shape->parent], label_kind(label));
        key = hash_text(key, snapshot_text(snapshot, label_operand(label)));
        keys[index] =
            hash_text(key, snapshot_text(snapshot, shape_identity(snapshot, shape->step.object)));
    }
    return keys;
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
shapes_with_garbage(Heap *heap, Arena *arena)
{
    if (!has_garbage(heap)) {
        return shapes_new(heap, arena, heap_paths(heap), FOLD_EARLY);
    }
    Reach *reach = reach_new(heap, arena);
    reach_from_roots(reach);
    Nodes starts = analyse_cycles(heap, arena, CYCLES_GARBAGE).garbage_starts;
    while (starts.count > 0) {
        reach_from(reach, starts.items[--starts.count]);
    }
    return shapes_new(heap, arena, &reach->search, FOLD_EARLY);
}

/* Shapes that exist only in the older heap have shrunk, which is no part of the answer. */
static void
subtract_older(Heap *older, Shapes *newer, Weight *weights)
{
    Map by_key = {.arena = newer->arena};
    const uint64_t *keys = portable_keys(newer);
    for (uint32_t shape = 0; shape < newer->all.count; shape++) {
        *map_slot(&by_key, keys[shape]) = shape;
    }
    Arena *scratch = arena_new(newer->arena);
    Shapes *shapes = shapes_with_garbage(older, scratch);
    const Weight *old_weights = shapes_weigh(shapes);
    keys = portable_keys(shapes);
    for (uint32_t shape = 0; shape < shapes->all.count; shape++) {
        uint32_t same = map_get(&by_key, keys[shape]);
        if (same != MAP_ABSENT) {
            weights[same].count -= old_weights[shape].count;
            weights[same].bytes -= old_weights[shape].bytes;
        }
    }
    arena_destroy(scratch);
}

static void
add_growth(Diff *diff, Heap *older, Heap *newer, Arena *arena)
{
    Arena *scratch = arena_new(arena);
    Shapes *shapes = shapes_with_garbage(newer, scratch);
    Weight *weights = shapes_weigh(shapes);
    subtract_older(older, shapes, weights);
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
