#include "analysis/shapes.h"

enum {
    /* How many steps to the same type a path may hold. Dicts nest in any program; a class that
     * turns up a third time is a linked structure. */
    EARLY_INSTANCE_LIMIT = 2,
    EARLY_OTHER_LIMIT = 6,
    LATE_LIMIT = 12,
    LONGEST_LOOK_BACK = 128,
};

Shapes *
shapes_new(Heap *heap, Arena *arena, const Search *search, Folding folding)
{
    Shapes *shapes = ALLOCATE(arena, Shapes, 1);
    *shapes = (Shapes){.heap = heap, .arena = arena, .search = search, .folding = folding};
    shapes->known = ALLOCATE(arena, uint32_t, heap->snapshot->object_count);
    shapes->step_numbers = shapes->by_parent_and_step = (Map){.arena = arena};
    return shapes;
}

Name
shape_identity(const Snapshot *snapshot, Node object)
{
    const Type *type = snapshot_type(snapshot, object);
    bool is_code = type->role == ROLE_FRAME || type->role == ROLE_FUNCTION;
    const Note *note = is_code ? snapshot_note(snapshot, object) : NULL;
    return note ? note->name : type->name;
}

/* Whether a path's text could mention the type of the object that `step` leads to. */
static bool
may_show_type(const Snapshot *snapshot, const Step *step)
{
    Role role = snapshot_role(snapshot, step->object);
    bool shows =
        label_kind(step->label) == LABEL_OPAQUE || role == ROLE_FRAME || role == ROLE_FUNCTION;
    if (role == ROLE_INSTANCE) {
        EACH_REFERENCE (edge, snapshot, step->object) {
            shows |= label_is_unspelled(snapshot->labels[edge]);
        }
    }
    return shows;
}

/* Steps with the same key are alike. */
static uint64_t
step_key(const Shapes *shapes, const Step *step)
{
    const Snapshot *snapshot = shapes->heap->snapshot;
    bool by_type = shapes->folding != FOLD_BY_TEXT || may_show_type(snapshot, step);
    return (uint64_t)label_in_general(step->label) << 32 |
           (by_type ? shape_identity(snapshot, step->object) : NO_NAME);
}

static uint32_t
fold_limit(const Shapes *shapes, const Step *step)
{
    if (shapes->folding == FOLD_LATE) {
        return LATE_LIMIT;
    }
    Role role = snapshot_role(shapes->heap->snapshot, step->object);
    bool is_link = shapes->folding == FOLD_BY_TEXT
                       ? label_kind(step->label) == LABEL_ATTRIBUTE
                       : role == ROLE_INSTANCE || role == ROLE_EXCEPTION;
    return is_link ? EARLY_INSTANCE_LIMIT : EARLY_OTHER_LIMIT;
}

static bool
recurs(const Shapes *shapes, const Step *earlier, const Step *step)
{
    const Snapshot *snapshot = shapes->heap->snapshot;
    if (shapes->folding == FOLD_BY_TEXT) {
        return step_key(shapes, earlier) == step_key(shapes, step);
    }
    return shape_identity(snapshot, earlier->object) == shape_identity(snapshot, step->object);
}

/* The shape that a further step folds back onto, or NO_SHAPE. */
static uint32_t
find_fold(const Shapes *shapes, uint32_t shape, const Step *step)
{
    uint32_t nearest = NO_SHAPE, met = 0;
    for (int looked = 0; shape != NO_SHAPE && looked < LONGEST_LOOK_BACK; looked++) {
        const Shape *earlier = &shapes->all.items[shape];
        if (recurs(shapes, &earlier->step, step) && met++ == 0) {
            nearest = shape;
        }
        shape = earlier->parent;
    }
    return met >= fold_limit(shapes, step) ? nearest : NO_SHAPE;
}

static uint32_t
add_shape(Shapes *shapes, Shape shape)
{
    uint32_t fold = find_fold(shapes, shape.parent, &shape.step);
    if (fold != NO_SHAPE) {
        shapes->has_folded = shapes->all.items[fold].step.repeats = true;
        return fold;
    }
    shape.is_ours = heap_is_alive(shapes->heap, shape.step.object) &&
                    shapes->heap->snapshot->flags[shape.step.object] & OBJECT_OURS;
    if (shape.parent != NO_SHAPE) {
        shape.is_garbage = shapes->all.items[shape.parent].is_garbage;
        shape.is_ours = shape.is_ours || shapes->all.items[shape.parent].is_ours;
    }
    ARRAY_PUSH(shapes->arena, &shapes->all, shape);
    return (uint32_t)shapes->all.count - 1;
}

/* Finds or makes the child of `shape.parent` that `key` stands for. */
static uint32_t
find_child(Shapes *shapes, Shape shape, uint64_t key)
{
    uint32_t *number = map_slot(&shapes->step_numbers, key);
    if (*number == MAP_ABSENT) {
        *number = (uint32_t)shapes->step_numbers.count;
    }
    uint32_t *child = map_slot(&shapes->by_parent_and_step, (uint64_t)shape.parent << 32 | *number);
    if (*child == MAP_ABSENT) {
        *child = add_shape(shapes, shape);
    }
    return *child;
}

StartKey
shape_start_key(const Snapshot *snapshot, Node object, bool is_garbage)
{
    Role role = snapshot_role(snapshot, object);
    const Note *note = snapshot_note(snapshot, object);
    bool by_name =
        note && !is_garbage && (role == ROLE_MODULE || role == ROLE_CLASS || role == ROLE_FRAME);
    uint32_t flags = snapshot->flags[object] & (OBJECT_ROOT | OBJECT_IMMORTAL);
    return (StartKey){
        .kind = flags << 8 | (uint32_t)role << 2 | (uint32_t)by_name << 1 | is_garbage,
        .name = by_name ? note->name : snapshot_type(snapshot, object)->name,
    };
}

static uint32_t
shape_of_start(Shapes *shapes, Node object, bool is_garbage)
{
    const Snapshot *snapshot = shapes->heap->snapshot;
    StartKey key = shape_start_key(snapshot, object, is_garbage);
    Shape shape = {.parent = NO_SHAPE, .step = {object}, .is_garbage = is_garbage};
    uint32_t found = find_child(shapes, shape, (uint64_t)key.kind << 32 | key.name);
    Step *first = &shapes->all.items[found].step;
    first->varies |=
        snapshot_type(snapshot, first->object)->name != snapshot_type(snapshot, object)->name;
    return found;
}

uint32_t
shape_after(Shapes *shapes, uint32_t parent, Step step)
{
    if (parent == NO_SHAPE) {
        return shape_of_start(shapes, step.object, false);
    }
    Label general = label_in_general(step.label);
    uint32_t found = find_child(shapes, (Shape){parent, step}, step_key(shapes, &step));
    Step *first = &shapes->all.items[found].step;
    first->varies |= first->label != step.label && label_in_general(first->label) == general;
    return found;
}

static Step
last_step(const Shapes *shapes, Node object)
{
    return (Step){object, shapes->heap->snapshot->labels[shapes->search->edges[object]]};
}

static bool
has_parent(const Shapes *shapes, Node object)
{
    return shapes->search->states[object] == SEARCH_REACHED &&
           shapes->search->parents[object] != NO_NODE;
}

bool
shape_counts_object(const Shapes *shapes, Node object)
{
    if (!(shapes->heap->snapshot->flags[object] & OBJECT_NAMESPACE) ||
        !has_parent(shapes, object)) {
        return true;
    }
    Step step = last_step(shapes, object);
    return !step_enters_namespace(shapes->heap->snapshot, &step);
}

uint32_t
shape_of(Shapes *shapes, Node object)
{
    for (; shapes->known[object] == 0 && has_parent(shapes, object);
         object = shapes->search->parents[object]) {
        ARRAY_PUSH(shapes->arena, &shapes->unknown, object);
    }
    if (shapes->known[object] == 0) {
        bool is_garbage = !heap_is_alive(shapes->heap, object);
        shapes->known[object] = shape_of_start(shapes, object, is_garbage) + 1;
    }
    uint32_t shape = shapes->known[object] - 1;
    while (shapes->unknown.count > 0) {
        object = shapes->unknown.items[--shapes->unknown.count];
        if (shape_counts_object(shapes, object)) {
            shape = shape_after(shapes, shape, last_step(shapes, object));
        }
        shapes->known[object] = shape + 1;
    }
    return shape;
}

Path
shape_write_path(Shapes *shapes, uint32_t shape, Output *buffer)
{
    Steps *steps = &shapes->steps;
    Origin origin = shapes->all.items[shape].is_garbage ? ORIGIN_GARBAGE : ORIGIN_ROOT;
    for (steps->count = 0; shape != NO_SHAPE; shape = shapes->all.items[shape].parent) {
        ARRAY_PUSH(shapes->arena, steps, shapes->all.items[shape].step);
    }
    steps_reverse(steps);
    return path_write(shapes->heap, steps, origin, buffer);
}
