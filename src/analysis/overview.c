#include "analysis/overview.h"

#include "analysis/hotspots.h"

enum {
    LEAST_PILE = 2,
    LEAST_PERCENT = 1,
    MOST_DESCENTS = 3,
};

typedef struct {
    Heap *heap;
    Arena *arena;
    Shapes *shapes;
    Weight *weights;
    bool *is_wanted; /* per shape, by the entry being made */
    bool *is_used;   /* by an entry that frees most of what it leads to */
} Picker;

static Node
example_of(const Picker *picker, uint32_t shape)
{
    return picker->shapes->all.items[shape].step.object;
}

static bool
is_same_type(const Picker *picker, uint32_t shape, uint32_t other)
{
    const uint32_t *types = picker->heap->snapshot->type_indexes;
    return types[example_of(picker, shape)] == types[example_of(picker, other)];
}

/* A class of the user's is one entry, wherever its instances are. So is a linked structure, from
 * its head on. */
static void
want_with_its_kind(Picker *picker, uint32_t shape)
{
    const Shape *all = picker->shapes->all.items;
    picker->is_wanted[shape] = true;
    if (is_user_instance(picker->heap->snapshot, example_of(picker, shape))) {
        for (uint32_t other = 0; other < picker->shapes->all.count; other++) {
            picker->is_wanted[other] |=
                !all[other].is_garbage && is_same_type(picker, shape, other);
        }
    }
    for (uint32_t outer = shape; all[shape].step.repeats && outer != NO_SHAPE;
         outer = all[outer].parent) {
        picker->is_wanted[outer] |= is_same_type(picker, shape, outer);
    }
}

/* The last item of a list often has a better path, through the variable of the loop that went over
 * it. It belongs with the others all the same. */
static void
want_stray_items(Picker *picker, uint32_t shape)
{
    const Snapshot *snapshot = picker->heap->snapshot;
    const Shape *pile = &picker->shapes->all.items[shape];
    for (Node source = 0; picker->weights[shape].count > 1 && source < snapshot->object_count;
         source++) {
        if (shape_of(picker->shapes, source) != pile->parent) {
            continue;
        }
        EACH_REFERENCE (edge, snapshot, source) {
            uint32_t stray = shape_of(picker->shapes, snapshot->targets[edge]);
            picker->is_wanted[stray] |=
                picker->weights[stray].count == 1 && is_same_type(picker, shape, stray) &&
                label_in_general(snapshot->labels[edge]) == label_in_general(pile->step.label) &&
                picker->weights[stray].total >=
                    picker->weights[shape].total / picker->weights[shape].count / 2;
        }
    }
}

static const char *
enclosing_user_class(const Picker *picker, uint32_t shape)
{
    const Snapshot *snapshot = picker->heap->snapshot;
    for (uint32_t outer = shape; outer != NO_SHAPE;
         outer = picker->shapes->all.items[outer].parent) {
        if (is_user_instance(snapshot, example_of(picker, outer))) {
            return outer == shape ? NULL : snapshot_type_name(snapshot, example_of(picker, outer));
        }
    }
    return NULL;
}

/* A module's functions hold its globals too, so the module object alone would free nothing. */
static Why
explain(const Picker *picker, const Nodes *objects)
{
    Edge edge;
    bool is_module = objects->count == 1 &&
                     snapshot_role(picker->heap->snapshot, objects->items[0]) == ROLE_MODULE;
    Node globals = is_module ? heap_globals_of(picker->heap, objects->items[0], &edge) : NO_NODE;
    if (globals == NO_NODE || globals == objects->items[0]) {
        return analyse_why(picker->heap, picker->arena, objects);
    }
    Node both[] = {objects->items[0], globals};
    Why why = analyse_why(picker->heap, picker->arena, &(Nodes){both, LENGTH_OF(both)});
    why.objects = 1;
    return why;
}

static Entry
explain_wanted(Picker *picker, uint32_t shape)
{
    const Snapshot *snapshot = picker->heap->snapshot;
    Entry entry = {.type = snapshot_type_name(snapshot, example_of(picker, shape)),
                   .inside = enclosing_user_class(picker, shape)};
    for (Node object = 0; object < snapshot->object_count; object++) {
        if (picker->is_wanted[shape_of(picker->shapes, object)] &&
            snapshot_is_counted(snapshot, object) && shape_counts_object(picker->shapes, object)) {
            ARRAY_PUSH(picker->arena, &entry.objects, object);
        }
    }
    entry.why = explain(picker, &entry.objects);
    for (size_t index = 0; index < picker->shapes->all.count; index++) {
        picker->is_used[index] |= picker->is_wanted[index] &&
                                  (int64_t)entry.why.retained >= picker->weights[index].total / 2;
        picker->is_wanted[index] = false;
    }
    return entry;
}

/* The nearest shape above whose object alone retains `bytes`, short of a module; or NO_SHAPE. */
static uint32_t
find_sole_holder(const Picker *picker, uint32_t shape, int64_t bytes)
{
    const Shape *all = picker->shapes->all.items;
    for (shape = all[shape].parent; shape != NO_SHAPE && all[shape].parent != NO_SHAPE;
         shape = all[shape].parent) {
        if ((int64_t)heap_retained(picker->heap)[example_of(picker, shape)] >= bytes) {
            return shape;
        }
    }
    return NO_SHAPE;
}

/* A shape weighs all that its paths lead to. If most of that has other holders too, freeing these
 * objects would not help. Then the entry belongs further down, where the holders meet, or else
 * further up, where they part. */
static Entry
make_entry(Picker *picker, uint32_t first)
{
    Entry entry = {0};
    uint32_t shape = first;
    for (int descents = 0; shape != NO_SHAPE && descents <= MOST_DESCENTS; descents++) {
        want_with_its_kind(picker, shape);
        want_stray_items(picker, shape);
        entry = explain_wanted(picker, shape);
        if ((int64_t)entry.why.retained >= picker->weights[shape].total / 2) {
            return entry;
        }
        shape = picker->weights[shape].heavy_child;
    }
    shape = find_sole_holder(picker, first, picker->weights[first].total);
    if (shape == NO_SHAPE) {
        return entry;
    }
    picker->is_wanted[shape] = true;
    return explain_wanted(picker, shape);
}

static bool
is_explained(const Picker *picker, uint32_t shape)
{
    while (shape != NO_SHAPE && !picker->is_used[shape]) {
        shape = picker->shapes->all.items[shape].parent;
    }
    return shape != NO_SHAPE;
}

static int
by_retained(const void *left, const void *right)
{
    const Entry *first = left, *second = right;
    return first->why.retained != second->why.retained
               ? COMPARE(second->why.retained, first->why.retained)
               : strcmp(first->type, second->type);
}

static void
add_entries(Overview *overview, Heap *heap, Arena *arena, size_t most_entries)
{
    Arena *scratch = arena_new(arena);
    Picker picker = {heap, arena, shapes_new(heap, scratch, heap_paths(heap), FOLD_EARLY)};
    picker.weights = shapes_weigh(picker.shapes);
    picker.is_wanted = ALLOCATE(scratch, bool, picker.shapes->all.count);
    picker.is_used = ALLOCATE(scratch, bool, picker.shapes->all.count);
    int64_t least_bytes = (int64_t)overview->totals.bytes / 100 * LEAST_PERCENT;
    ShapeList hotspots =
        find_hotspots(picker.shapes, picker.weights, LEAST_PILE, LARGER(least_bytes, 1));
    ARRAY_EACH (shape, &hotspots) {
        if (is_explained(&picker, *shape) || picker.shapes->all.items[*shape].is_garbage) {
            continue;
        }
        if (overview->entries.count == most_entries) {
            overview->more_entries++;
            continue;
        }
        Entry entry = make_entry(&picker, *shape);
        ARRAY_PUSH(arena, &overview->entries, entry);
    }
    ARRAY_SORT(&overview->entries, by_retained);
    /* What turned out to be nearly all shared is not worth its lines. */
    while (overview->entries.count > 0 &&
           (int64_t)overview->entries.items[overview->entries.count - 1].why.retained <
               least_bytes / 2) {
        overview->entries.count--;
        overview->more_entries++;
    }
    arena_destroy(scratch);
}

Overview
analyse_overview(Heap *heap, Arena *arena, size_t most_entries)
{
    const Snapshot *snapshot = heap->snapshot;
    Overview overview = {.totals = *heap_totals(heap), .audit = analyse_audit(heap, arena)};
    for (Node object = 0; object < snapshot->object_count; object++) {
        overview.frozen += snapshot_tracking(snapshot, object) == FROZEN;
        if (snapshot_is_counted(snapshot, object) && !heap_is_alive(heap, object)) {
            overview.garbage_objects++;
            overview.garbage_bytes += snapshot->sizes[object];
        }
    }
    add_entries(&overview, heap, arena, most_entries);
    if (overview.garbage_objects > 0) {
        overview.garbage = analyse_cycles(heap, arena, CYCLES_GARBAGE);
    }
    return overview;
}
