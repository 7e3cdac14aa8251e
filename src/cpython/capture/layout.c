/* Working out, once per type, how to read its instances. */
#include "cpython/capture/walk.h"

#include <structmember.h>

static void
add_field(Walk *walk, Layout *layout, Field field)
{
    const PyTypeObject *type = layout->type;
    Py_ssize_t offset = (Py_ssize_t)field.offset;
    if (offset == type->tp_dictoffset || offset == type->tp_weaklistoffset ||
        offset < (Py_ssize_t)sizeof(PyObject) ||
        offset + (Py_ssize_t)sizeof(PyObject *) > type->tp_basicsize) {
        return;
    }
    ARRAY_EACH (earlier, &layout->fields) {
        if (earlier->offset == field.offset) {
            return; /* one pointer under two names */
        }
    }
    ARRAY_PUSH(walk->scratch, &layout->fields, field);
}

static void
add_known_fields(Walk *walk, Layout *layout, const KnownField *field)
{
    for (; field != NULL && field->name != NULL; field++) {
        add_field(walk, layout,
                  (Field){field->offset, named_label(walk, field->kind, field->name)});
    }
}

/* The object attributes of a C type. Many are left out of tp_traverse, as they can form no cycle.
 */
static void
add_members(Walk *walk, Layout *layout, const PyTypeObject *base)
{
    if (base->tp_flags & Py_TPFLAGS_TUPLE_SUBCLASS) {
        return; /* a struct sequence, whose members are its items */
    }
    for (const PyMemberDef *member = base->tp_members; member && member->name; member++) {
        if (member->type == T_OBJECT || member->type == T_OBJECT_EX) {
            Label label = named_label(walk, LABEL_ATTRIBUTE, member->name);
            add_field(walk, layout,
                      (Field){(size_t)member->offset, label, known_type(base) == NULL});
        }
    }
}

/* The members of a Python class, whose names could have come from data. */
static void
add_slots(Walk *walk, Layout *layout, const PyTypeObject *base, PyObject *names)
{
    for (Py_ssize_t index = 0; index < Py_SIZE(names); index++) {
        Label label =
            label_new(LABEL_ATTRIBUTE, name_if_in_code(walk, PyTuple_GET_ITEM(names, index)));
        add_field(walk, layout, (Field){(size_t)base->tp_members[index].offset, label});
    }
}

/* Only the plain kind, written by hand in C. Cython and pybind11 wrap theirs differently, and
 * theirs tend to call back into Python or to count buffers that other objects share. */
static PyCFunction
find_size_method(const PyTypeObject *type)
{
    for (const PyMethodDef *method = type->tp_methods; method && method->ml_name; method++) {
        if (method->ml_flags == METH_NOARGS && strcmp(method->ml_name, "__sizeof__") == 0) {
            return method->ml_meth;
        }
    }
    return NULL;
}

/* The tp_traverse of Python classes visits slots, attributes and the class, which are fields here,
 * and then calls that of the first base with another. */
static traverseproc
base_traverse(const PyTypeObject *type)
{
    while (type->tp_traverse == python_class_traverse()) {
        type = type->tp_base;
    }
    return type->tp_traverse;
}

static void
learn_from_base(Walk *walk, Layout *layout, const PyTypeObject *base)
{
    static const KnownType unknown;
    const KnownType *known = known_type(base) ? known_type(base) : &unknown;
    add_known_fields(walk, layout, known->fields);
    PyObject *slots =
        base->tp_flags & Py_TPFLAGS_HEAPTYPE ? ((PyHeapTypeObject *)base)->ht_slots : NULL;
    if (slots != NULL) {
        add_slots(walk, layout, base, slots);
    }
    else if (!(known->traits & KNOWN_NO_MEMBERS)) {
        add_members(walk, layout, base);
    }
    if (layout->read == NULL) {
        layout->read = known->read;
    }
    if (layout->read == NULL && layout->size_method == NULL) {
        layout->size_method = find_size_method(base);
    }
    if (known->traits & KNOWN_COMPLETE && layout->traverse == base->tp_traverse) {
        layout->traverse = NULL;
    }
    if (known->traits & KNOWN_SEQUENCE) {
        layout->traversed_as = LABEL_INDEX;
    }
    if (known->traits & KNOWN_KEEPS_KEYS) {
        layout->traversed_as = LABEL_KEY;
    }
    if (known->traits & KNOWN_TRANSPARENT) {
        layout->traversed_as = LABEL_IMPLIED;
    }
    if (known->traits & KNOWN_SINGLETON) {
        layout->flags |= OBJECT_IMMORTAL;
    }
}

static void
label_shared_keys(Walk *walk, Layout *layout)
{
    PyDictKeysObject *keys = ((PyHeapTypeObject *)layout->type)->ht_cached_keys;
    if (keys == NULL) {
        return;
    }
    layout->value_labels = ALLOCATE(walk->scratch, Label, (size_t)keys->dk_nentries);
    for (Py_ssize_t index = 0; index < keys->dk_nentries; index++) {
        PyObject *key = DK_UNICODE_ENTRIES(keys)[index].me_key;
        layout->value_labels[index] = label_new(LABEL_ATTRIBUTE, name_if_in_code(walk, key));
    }
}

static Role
role_of(PyTypeObject *type)
{
    if (known_type(type) != NULL) {
        return known_type(type)->role;
    }
    if (type->tp_flags & Py_TPFLAGS_TYPE_SUBCLASS) {
        return ROLE_CLASS;
    }
    if (type->tp_flags & Py_TPFLAGS_BASE_EXC_SUBCLASS) {
        return ROLE_EXCEPTION;
    }
    if (PyType_IsSubtype(type, &PyModule_Type)) {
        return ROLE_MODULE;
    }
    bool is_builtin = !(type->tp_flags & Py_TPFLAGS_HEAPTYPE) && !strchr(type->tp_name, '.');
    return is_builtin ? ROLE_MACHINERY : ROLE_INSTANCE;
}

static void
describe_type(Walk *walk, Layout *layout)
{
    Text name;
    text_of_type(&name, layout->type);
    layout->type_index = snapshot_add_type(walk->snapshot, name.text, role_of(layout->type));
    walk->snapshot->types.items[layout->type_index].object = walk_row(walk, layout->type);
    /* An ObjectGraph keeps the user's objects alive, so it is a holder like any other. */
    if (is_our_name(name.text) && strstr(name.text, "Graph") == NULL) {
        layout->flags |= OBJECT_OURS;
    }
}

static Layout *
new_layout(Walk *walk, PyTypeObject *type)
{
    Layout *layout = ALLOCATE(walk->scratch, Layout, 1);
    layout->type = type;
    layout->fixed_size = _PyType_PreHeaderSize(type) + (size_t)type->tp_basicsize;
    layout->traverse = base_traverse(type);
    layout->traversed_as = LABEL_OPAQUE;
    describe_type(walk, layout);
    for (PyTypeObject *base = type; base && base != &PyBaseObject_Type; base = base->tp_base) {
        learn_from_base(walk, layout, base);
    }
    if (layout->read == NULL && type->tp_itemsize != 0) {
        layout->read = read_items_size;
    }
    bool is_heap_type = type->tp_flags & Py_TPFLAGS_HEAPTYPE;
    if (is_heap_type) {
        label_shared_keys(walk, layout);
    }
    layout->is_leaf = !is_heap_type && layout->fields.count == 0 && type->tp_dictoffset == 0 &&
                      !layout->traverse && !layout->size_method && layout->flags == 0;
    return layout;
}

Layout *
layout_find(Walk *walk, PyTypeObject *type)
{
    uint32_t *index = map_slot(&walk->layout_by_type, (uintptr_t)type);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)walk->layouts.count;
        ARRAY_PUSH(walk->scratch, &walk->layouts, new_layout(walk, type));
    }
    return walk->layouts.items[*index];
}
