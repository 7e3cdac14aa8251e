/* Reading one object after another, as walk.h describes. */
#include "cpython/capture/walk.h"

enum {
    PREFETCH_DISTANCE = 12,
};

/* No object owns this much; a __sizeof__ that says so is wrong. */
#define IMPLAUSIBLE_SIZE ((size_t)1 << 44)

void
walk_add_flags(Walk *walk, uint8_t flags)
{
    uint8_t *current = &walk->snapshot->flags[walk->next_unread];
    if (flags & ~*current & OBJECT_OURS) {
        ARRAY_PUSH(walk->scratch, &walk->ours, walk->next_unread);
    }
    *current |= flags;
}

uint32_t *
walk_tallies(Walk *walk)
{
    if (walk->tally_count < walk->snapshot->object_count) {
        walk->tally_count = walk->snapshot->object_capacity;
        walk->tallies =
            arena_grow(walk->scratch, walk->tallies, walk->tally_count, sizeof(uint32_t));
    }
    return walk->tallies;
}

/* Some types show their module's classes as members without owning them, as sqlite3.Connection does
 * its exceptions. If they did own them, tp_traverse would have to say so. */
static void
mark_borrowed_members(Walk *walk, PyObject *object, const Layout *layout, Edge end)
{
    Snapshot *snapshot = walk->snapshot;
    ARRAY_EACH (field, &layout->fields) {
        PyObject *value = *(PyObject **)((char *)object + field->offset);
        if (!field->may_be_borrowed || value == NULL ||
            !(PyType_Check(value) || PyModule_Check(value))) {
            continue;
        }
        for (Edge edge = snapshot->first_reference[walk->next_unread]; edge < end; edge++) {
            uint32_t *unreported = &walk->tallies[snapshot->targets[edge]];
            if (snapshot->labels[edge] == field->label && *unreported > 0) {
                snapshot->labels[edge] = label_with_strength(field->label, STRENGTH_BORROWED);
                --*unreported;
            }
        }
    }
}

/* Step 3. Each reference that the row already has cancels one report of the same target. */
static void
read_traversed(Walk *walk, PyObject *object, const Layout *layout)
{
    Snapshot *snapshot = walk->snapshot;
    Edge first = snapshot->first_reference[walk->next_unread], end = snapshot->reference_count;
    referents_collect(walk->scratch, &walk->visited, object, layout->traverse);
    uint32_t *tallies = walk_tallies(walk);
    for (Edge edge = first; edge < end; edge++) {
        tallies[snapshot->targets[edge]] += label_strength(snapshot->labels[edge]) != STRENGTH_WEAK;
    }
    size_t position = 0;
    ARRAY_EACH (target, &walk->visited) {
        Node row = walk_row(walk, *target);
        if (row < walk->tally_count && tallies[row] > 0) {
            tallies[row]--;
        }
        else {
            size_t operand = label_kind_is_named(layout->traversed_as) ? NO_NAME : position++;
            snapshot_add_reference(snapshot, row, label_new(layout->traversed_as, operand));
        }
    }
    mark_borrowed_members(walk, object, layout, end);
    for (Edge edge = first; edge < end; edge++) {
        tallies[snapshot->targets[edge]] = 0;
    }
}

static size_t
read_managed_attributes(Walk *walk, PyObject *object, const Layout *layout)
{
    ManagedAttributes attributes = managed_attributes(object);
    emit_namespace(walk, attributes.dict, walk->labels.dict_of);
    if (attributes.values != NULL) {
        Py_ssize_t count = ((PyHeapTypeObject *)layout->type)->ht_cached_keys->dk_nentries;
        for (Py_ssize_t index = 0; index < count; index++) {
            emit(walk, attributes.values->values[index], layout->value_labels[index]);
        }
    }
    return attributes.values_size;
}

/* A negative offset counts from the end of an object of variable size. */
static PyObject *
dict_at_offset(PyObject *object, const PyTypeObject *type)
{
    Py_ssize_t offset = type->tp_dictoffset;
    if (offset < 0) {
        offset += (Py_ssize_t)_PyObject_VAR_SIZE(Py_TYPE(object), Py_ABS(Py_SIZE(object)));
    }
    return *(PyObject **)((char *)object + offset);
}

/* Step 2. Returns the bytes that attributes take. */
static size_t
read_attributes(Walk *walk, PyObject *object, const Layout *layout)
{
    const PyTypeObject *type = layout->type;
    size_t size = 0;
    ARRAY_EACH (field, &layout->fields) {
        emit(walk, *(PyObject **)((char *)object + field->offset), field->label);
    }
    if (type->tp_flags & Py_TPFLAGS_MANAGED_DICT) {
        size = read_managed_attributes(walk, object, layout);
    }
    else if (type->tp_dictoffset != 0 && !(type->tp_flags & Py_TPFLAGS_TYPE_SUBCLASS)) {
        emit_namespace(walk, dict_at_offset(object, type), walk->labels.dict_of);
    }
    if (type->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        emit(walk, type, walk->labels.class_of);
    }
    return size;
}

/* The bytes beyond the basic size by the extension's own account, or else `known`. */
static size_t
ask_size(PyObject *object, const Layout *layout, size_t known)
{
    PyObject *answer = layout->size_method(object, NULL);
    size_t size = answer && PyLong_CheckExact(answer) ? PyLong_AsSize_t(answer) : 0;
    Py_XDECREF(answer);
    PyErr_Clear();
    size_t basic_size = (size_t)layout->type->tp_basicsize;
    return size >= basic_size && size < IMPLAUSIBLE_SIZE ? size - basic_size : known;
}

static size_t
read_beyond_contents(Walk *walk, PyObject *object, const Layout *layout, size_t contents_size)
{
    if (layout->size_method != NULL) {
        contents_size = ask_size(object, layout, contents_size);
    }
    size_t attributes_size = read_attributes(walk, object, layout);
    /* A static type's tp_traverse aborts; PyObject_IS_GC() knows to say no for one. */
    if (layout->traverse != NULL && PyObject_IS_GC(object)) {
        read_traversed(walk, object, layout);
    }
    walk_add_flags(walk, layout->flags);
    return contents_size + attributes_size;
}

static inline const Layout *
layout_of(Walk *walk, PyTypeObject *type)
{
    Layout **recent = &walk->recent_layouts[((uintptr_t)type >> 5) % RECENT_LAYOUT_COUNT];
    if (*recent == NULL || (*recent)->type != type) {
        *recent = layout_find(walk, type);
    }
    return *recent;
}

static inline void
read_row(Walk *walk, Node row)
{
    Snapshot *snapshot = walk->snapshot;
    PyObject *object = walk_object(walk, row);
    const Layout *layout = layout_of(walk, Py_TYPE(object));
    size_t size = layout->read ? layout->read(walk, object) : 0;
    if (!layout->is_leaf) {
        size = read_beyond_contents(walk, object, layout, size);
    }
    snapshot_end_references(snapshot, row);
    if (snapshot->flags[row] & OBJECT_NAMESPACE) {
        name_entries(walk, row, snapshot->type_indexes[row]);
    }
    snapshot->type_indexes[row] = layout->type_index;
    snapshot->sizes[row] = layout->fixed_size + size;
    snapshot->refcounts[row] = (uint32_t)Py_MIN((size_t)Py_REFCNT(object), UINT32_MAX);
    if (object_is_immortal(object)) {
        snapshot->flags[row] |= OBJECT_IMMORTAL;
    }
}

void
walk_read_queue(Walk *walk)
{
    const Snapshot *snapshot = walk->snapshot;
    size_t limit = walk->options->only ? walk->options->only_count : SIZE_MAX;
    for (; walk->next_unread < Py_MIN(snapshot->object_count, limit); walk->next_unread++) {
        if (walk->next_unread + PREFETCH_DISTANCE < snapshot->object_count) {
            __builtin_prefetch(walk_object(walk, walk->next_unread + PREFETCH_DISTANCE));
        }
        read_row(walk, walk->next_unread);
    }
}
