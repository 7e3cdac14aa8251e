/* The model's heap as a snapshot, so that every analysis of a real heap works on it too. */
#include "model/machine.h"
#include "model/representation.h"

/* Sizes are nominal: about what 64-bit CPython takes, with no room to spare in a container. */
static const struct {
    Role role;
    uint32_t size, size_of_each;
} kinds[KIND_NONE] = {
    [KIND_STR] = {ROLE_VALUE, 41, 1},          [KIND_INT] = {ROLE_VALUE, 28, 0},
    [KIND_FLOAT] = {ROLE_VALUE, 24, 0},        [KIND_LIST] = {ROLE_CONTAINER, 56, 8},
    [KIND_TUPLE] = {ROLE_CARRIER, 40, 8},      [KIND_DICT] = {ROLE_CONTAINER, 64, 32},
    [KIND_WEAKREF] = {ROLE_MACHINERY, 80, 0},  [KIND_OBJECT] = {ROLE_INSTANCE, 48, 8},
    [KIND_FINALIZED] = {ROLE_INSTANCE, 48, 8}, [KIND_RESURRECTING] = {ROLE_INSTANCE, 48, 8},
};

typedef struct {
    const ModelHeap *heap;
    Snapshot *snapshot;
    Output text;
} Builder;

/* Once the rows are made, an object's gc_refs is its row. */
static Node
row_of(const Object *object)
{
    return (Node)object->gc_refs;
}

static Name
copy_name(const Builder *builder, Name name)
{
    return names_add_text(&builder->snapshot->names, names_text(&builder->heap->names, name));
}

/* NO_NAME unless values were asked for and `object` has one. */
static Name
value_name(Builder *builder, const Object *object)
{
    if (!builder->snapshot->facts.has_values || object->freed || object_is_gc(object)) {
        return NO_NAME;
    }
    builder->text.length = 0;
    represent_value(&builder->text, object);
    return names_add_text(&builder->snapshot->names, output_collected(&builder->text));
}

static void
add_row(Builder *builder, Object *object)
{
    Snapshot *snapshot = builder->snapshot;
    Node row = snapshot_add_object(snapshot, object->id);
    snapshot->type_indexes[row] = object->kind;
    snapshot->sizes[row] =
        kinds[object->kind].size + (uint64_t)kinds[object->kind].size_of_each * object->length;
    snapshot->refcounts[row] = (uint32_t)SMALLER(object->refcount, UINT32_MAX);
    object->gc_refs = row;
    Name value = value_name(builder, object);
    if (value != NO_NAME) {
        snapshot_add_note(snapshot, (Note){row, value});
    }
}

/* Immortals and freed objects have no rows. */
static void
add_reference(const Builder *builder, const Object *target, Label label)
{
    if (target != NULL && !target->freed && !object_is_immortal(target)) {
        snapshot_add_reference(builder->snapshot, row_of(target), label);
    }
}

static Label
slot_label(Builder *builder, const Object *object, size_t index)
{
    if (object_is_sequence(object)) {
        return label_new(LABEL_INDEX, index);
    }
    if (object_is_instance(object)) {
        return label_new(LABEL_ATTRIBUTE, copy_name(builder, object->attributes[index].name));
    }
    const Object *key = object->table->entries[index / 2].key;
    return index % 2 && key ? label_new(LABEL_VALUE, value_name(builder, key))
                            : label_new(LABEL_KEY, NO_NAME);
}

static void
add_references(Builder *builder, const Object *object)
{
    for (size_t index = 0, count = object_slot_count(object); index < count; index++) {
        add_reference(builder, object_slot(object, index), slot_label(builder, object, index));
    }
    if (object->kind == KIND_WEAKREF) {
        Name name = names_add_text(&builder->snapshot->names, "referent");
        add_reference(builder, object->referent,
                      label_with_strength(label_new(LABEL_INTERNAL, name), STRENGTH_WEAK));
    }
    snapshot_end_references(builder->snapshot, row_of(object));
}

static void
add_names(const Builder *builder)
{
    Snapshot *snapshot = builder->snapshot;
    Node root = snapshot_add_object(snapshot, 0);
    snapshot->type_indexes[root] = snapshot_add_type(snapshot, "names", ROLE_MODULE);
    snapshot->flags[root] = OBJECT_ROOT | OBJECT_USER_CODE;
    ARRAY_EACH (name, &builder->heap->bound_names) {
        Binding binding = heap_binding(builder->heap, *name);
        add_reference(builder, binding.object,
                      label_with_strength(label_new(LABEL_GLOBAL, copy_name(builder, *name)),
                                          binding.borrowed ? STRENGTH_BORROWED : STRENGTH_OWNED));
    }
    snapshot_end_references(snapshot, root);
}

static void
add_collector_state(Builder *builder)
{
    const ModelHeap *heap = builder->heap;
    Snapshot *snapshot = builder->snapshot;
    for (Tracking list = GENERATION_0; list <= FROZEN; list++) {
        EACH_OBJECT (object, &heap->lists[list]) {
            snapshot->flags[row_of(object)] = (uint8_t)list;
        }
    }
    snapshot->facts.collector_enabled = heap->collector_enabled;
    for (int index = 0; index < GENERATION_COUNT; index++) {
        snapshot->facts.counts[index] = (uint64_t)heap->generations[index].count;
        snapshot->facts.thresholds[index] = (uint64_t)LARGER(heap->generations[index].threshold, 0);
    }
}

Snapshot *
model_snapshot(Model *model, Arena *arena, bool with_values)
{
    Snapshot *snapshot = snapshot_new(arena);
    Builder builder = {&model->heap, snapshot, {.arena = arena}};
    output_format(&builder.text, "a model of CPython %s", model->heap.version->name);
    snapshot->facts.interpreter = names_add_text(&snapshot->names, output_collected(&builder.text));
    snapshot->facts.has_values = with_values;
    for (size_t kind = 0; kind < LENGTH_OF(kinds); kind++) {
        snapshot_add_type(snapshot, kind_type_names[kind], kinds[kind].role);
    }
    const ObjectArray *objects = heap_census(&model->heap);
    ARRAY_EACH (object, objects) {
        add_row(&builder, *object);
    }
    ARRAY_EACH (object, objects) {
        add_references(&builder, *object);
    }
    add_names(&builder);
    add_collector_state(&builder);
    return snapshot;
}
