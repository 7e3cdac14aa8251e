/* Giving names to the entries of a container that serves as a namespace.
 *
 * A dict does not know that it holds a module's globals, nor a tuple that it is a closure; only
 * the owner does, and either may be read first. So a container is always read as a plain one, and
 * is relabelled once both have been seen. Until it is read, it keeps its owner's row where its type
 * will go. */
#include "cpython/capture/walk.h"

#include "cpython/capture/dict_entries.h"

void
emit_namespace(Walk *walk, PyObject *container, Label label)
{
    if (container == NULL) {
        return;
    }
    Snapshot *snapshot = walk->snapshot;
    Node row = walk_row(walk, container), owner = walk->next_unread;
    snapshot_add_reference(snapshot, row, label);
    if (snapshot->flags[row] & OBJECT_NAMESPACE) {
        return;
    }
    snapshot->flags[row] |= OBJECT_NAMESPACE;
    if (row < owner) {
        name_entries(walk, row, owner);
    }
    else {
        snapshot->type_indexes[row] = owner;
    }
}

static void
name_cells(Walk *walk, Label *labels, PyObject *closure, PyObject *function)
{
    PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
    int first_free = code->co_nlocalsplus - code->co_nfreevars;
    for (int index = 0; index < code->co_nfreevars && index < Py_SIZE(closure); index++) {
        PyObject *name = PyTuple_GET_ITEM(code->co_localsplusnames, first_free + index);
        labels[index] = label_new(LABEL_CLOSURE, name_if_in_code(walk, name));
    }
}

/* A method, property or nested class; but not a field, whose descriptor can also be set. */
static bool
is_definition(PyObject *value)
{
    const PyTypeObject *type = Py_TYPE(value);
    return PyType_Check(value) || type == &PyProperty_Type ||
           (type->tp_descr_get && !type->tp_descr_set);
}

/* A key may be the user's data, as in SimpleNamespace(**row), so it is kept only on evidence that
 * it is not. The best is that live code uses it. But the code that ran a module or a class body is
 * gone, so there it is enough that the key names a definition, or is in the module's source. */
static bool
is_program_name(Walk *walk, DictEntry entry, PyObject *owner, ModuleSource *source)
{
    if (is_name_in_code(walk, entry.key)) {
        return true;
    }
    if (!PyUnicode_CheckExact(entry.key) || !PyUnicode_CHECK_INTERNED(entry.key)) {
        return false;
    }
    if (PyType_Check(owner)) {
        return is_definition(entry.value) ||
               ((PyTypeObject *)owner)->tp_flags & Py_TPFLAGS_IMMUTABLETYPE;
    }
    return PyModule_Check(owner) && PyUnicode_IsIdentifier(entry.key) &&
           (is_definition(entry.value) || is_declared_global(walk, source, entry.key, entry.value));
}

static void
name_dict_entries(Walk *walk, Label *labels, const PyDictObject *dict, Node owner_row)
{
    PyObject *owner = walk_object(walk, owner_row);
    ModuleSource source = {.module = owner_row};
    LabelKind kind = PyModule_Check(owner) ? LABEL_GLOBAL : LABEL_ATTRIBUTE;
    for (Py_ssize_t index = 0; index < dict_entry_count(dict); index++) {
        DictEntry entry = dict_entry(dict, index);
        if (entry.value != NULL) {
            bool shown = is_program_name(walk, entry, owner, &source);
            *labels = label_new(kind, shown ? name_of_string(walk, entry.key) : NO_NAME);
            labels += dict->ma_values ? 1 : 2;
        }
    }
}

void
name_entries(Walk *walk, Node container, Node owner)
{
    Label *labels = &walk->snapshot->labels[walk->snapshot->first_reference[container]];
    PyObject *object = walk_object(walk, container), *owner_object = walk_object(walk, owner);
    if (PyDict_Check(object)) {
        name_dict_entries(walk, labels, (PyDictObject *)object, owner);
    }
    else if (PyTuple_Check(object) && PyFunction_Check(owner_object)) {
        name_cells(walk, labels, object, owner_object);
    }
}
