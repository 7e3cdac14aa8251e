/* The native half of refscope.Snapshot. The GIL is held throughout, which is what keeps two
 * threads from building one index at once. */
#include "cpython/snapshot_type.h"

#include "analysis/path.h"
#include "analysis/refs.h"
#include "cpython/capture/capture.h"
#include "cpython/module.h"
#include "cpython/text.h"
#include "report/question.h"
#include "snapshot/file.h"

typedef struct {
    PyObject_HEAD
    Arena *arena;
    Heap *heap;
    /* Reused, as a query of the index takes less time than setting up an arena. */
    References references;
    Output label;
} HeapObject;

static PyTypeObject heap_type;

Heap *
heap_from_object(PyObject *object)
{
    if (!Py_IS_TYPE(object, &heap_type)) {
        PyErr_SetString(PyExc_TypeError, "expected a snapshot");
        return NULL;
    }
    return ((HeapObject *)object)->heap;
}

static void
heap_dealloc(PyObject *self)
{
    arena_destroy(((HeapObject *)self)->arena);
    PyObject_Free(self);
}

typedef struct {
    const char *path; /* NULL to capture */
    CaptureOptions options;
    Arena *arena;
    Heap *heap;
} Opening;

static bool
open_snapshot(void *context, Error *error)
{
    Opening *opening = context;
    opening->arena = arena_new(NULL);
    Snapshot *snapshot = opening->path ? snapshot_load(opening->arena, opening->path, error)
                                       : capture_heap(opening->arena, &opening->options, error);
    opening->heap = snapshot ? heap_new(snapshot) : NULL;
    return snapshot != NULL;
}

static PyObject *
new_heap_object(Opening opening)
{
    Error error;
    if (!arena_protect(open_snapshot, &opening, &error)) {
        arena_destroy(opening.arena);
        return raise_error(&error);
    }
    HeapObject *self = PyObject_New(HeapObject, &heap_type);
    if (self == NULL) {
        arena_destroy(opening.arena);
        return NULL;
    }
    *self =
        (HeapObject){self->ob_base, opening.arena, opening.heap, .label = {.arena = opening.arena}};
    return (PyObject *)self;
}

static PyObject *
capture(PyObject *Py_UNUSED(module), PyObject *with_values)
{
    return new_heap_object((Opening){.options = {.with_values = with_values == Py_True}});
}

static PyObject *
load(PyObject *Py_UNUSED(module), PyObject *path)
{
    PyObject *encoded;
    if (!PyUnicode_FSConverter(path, (void *)&encoded)) {
        return NULL;
    }
    PyObject *heap = new_heap_object((Opening){.path = PyBytes_AS_STRING(encoded)});
    Py_DECREF(encoded);
    return heap;
}

typedef struct {
    const Snapshot *snapshot;
    const char *path;
} Saving;

static bool
save_snapshot(void *context, Error *error)
{
    const Saving *saving = context;
    return snapshot_save(saving->snapshot, saving->path, error);
}

static PyObject *
heap_save(PyObject *self, PyObject *path)
{
    PyObject *encoded;
    if (!PyUnicode_FSConverter(path, (void *)&encoded)) {
        return NULL;
    }
    Saving saving = {heap_from_object(self)->snapshot, PyBytes_AS_STRING(encoded)};
    Error error;
    bool saved = arena_protect(save_snapshot, &saving, &error);
    Py_DECREF(encoded);
    return saved ? Py_NewRef(Py_None) : raise_error(&error);
}

typedef struct {
    Answer *answer;
    Question question;
    Output text, json, dot;
} Asking;

static bool
ask_question(void *context, Error *error)
{
    Asking *asking = context;
    asking->question.arena = asking->text.arena = asking->json.arena = arena_new(NULL);
    asking->question.text = &asking->text;
    asking->question.json = &asking->json;
    asking->dot.arena = asking->question.arena;
    asking->question.dot = &asking->dot;
    return asking->answer(&asking->question, error);
}

static Answer *
find_answer(const char *name)
{
    static const struct {
        const char *name;
        Answer *answer;
    } answers[] = {
        {"report", answer_report}, {"top", answer_top},       {"census", answer_census},
        {"why", answer_why},       {"cycles", answer_cycles}, {"audit", answer_audit},
        {"diff", answer_diff},     {"refs", answer_refs},
    };
    for (size_t index = 0; index < LENGTH_OF(answers); index++) {
        if (strcmp(answers[index].name, name) == 0) {
            return answers[index].answer;
        }
    }
    PyErr_Format(PyExc_ValueError, "no question is called %s", name);
    return NULL;
}

static PyObject *
heap_ask(PyObject *self, PyObject *arguments)
{
    Asking asking = {.question = {.heap = heap_from_object(self), .target = ""}};
    const char *name;
    Py_ssize_t limit;
    PyObject *older = self;
    if (!PyArg_ParseTuple(arguments, "sn|sO!", &name, &limit, &asking.question.target, &heap_type,
                          &older)) {
        return NULL;
    }
    asking.question.limit = (size_t)limit;
    asking.question.older = heap_from_object(older);
    asking.answer = find_answer(name);
    if (asking.answer == NULL) {
        return NULL;
    }
    Error error;
    PyObject *answer =
        arena_protect(ask_question, &asking, &error)
            ? Py_BuildValue("(NNN)", text_from_output(&asking.text), text_from_output(&asking.json),
                            text_from_output(&asking.dot))
            : raise_error(&error);
    arena_destroy(asking.question.arena);
    return answer;
}

/* Leaves `references` in the object, and their labels in its `label`, each ending with a NUL. */
typedef struct {
    HeapObject *self;
    unsigned long long address;
    int incoming;
} Lookup;

static bool
look_up(void *context, Error *error)
{
    const Lookup *lookup = context;
    HeapObject *self = lookup->self;
    Node object = heap_find_address(self->heap, lookup->address);
    if (object == NO_NODE) {
        return FAIL(error, ERROR_INPUT, "this snapshot has no object at 0x%llx", lookup->address);
    }
    if (lookup->incoming) {
        find_referrers(self->heap, self->arena, object, &self->references);
    }
    else {
        find_referents(self->heap, self->arena, object, &self->references);
    }
    self->label.length = 0;
    ARRAY_EACH (reference, &self->references) {
        path_write_label(self->heap->snapshot, reference->label, &self->label);
        output_character(&self->label, '\0');
    }
    return true;
}

static PyObject *
list_references(const HeapObject *self)
{
    const Snapshot *snapshot = self->heap->snapshot;
    const char *label = self->label.bytes;
    PyObject *rows = PyList_New((Py_ssize_t)self->references.count);
    for (size_t index = 0; rows != NULL && index < self->references.count; index++) {
        Reference reference = self->references.items[index];
        PyObject *row =
            Py_BuildValue("(Ksss)", (unsigned long long)snapshot->addresses[reference.other],
                          snapshot_type_name(snapshot, reference.other), label,
                          strength_name(label_strength(reference.label)));
        if (row == NULL) {
            Py_CLEAR(rows);
            break;
        }
        PyList_SET_ITEM(rows, (Py_ssize_t)index, row);
        label += strlen(label) + 1;
    }
    return rows;
}

static PyObject *
heap_references(PyObject *self, PyObject *arguments)
{
    Lookup lookup = {.self = (HeapObject *)self};
    if (!PyArg_ParseTuple(arguments, "Kp", &lookup.address, &lookup.incoming)) {
        return NULL;
    }
    Error error;
    if (!arena_protect(look_up, &lookup, &error)) {
        return raise_error(&error);
    }
    /* On 3.11 making a tuple may collect, and a finalizer could ask again and reuse the buffers. */
    int was_enabled = PyGC_Disable();
    PyObject *rows = list_references(lookup.self);
    if (was_enabled) {
        PyGC_Enable();
    }
    return rows;
}

typedef struct {
    Heap *heap;
    PyObject *object;
} Identity;

/* An address is all that identifies an object, but a different type proves it reused. */
static bool
check_identity(void *context, Error *error)
{
    const Identity *identity = context;
    const Snapshot *snapshot = identity->heap->snapshot;
    Node object = heap_find_address(identity->heap, (uintptr_t)identity->object);
    Node class_object = object == NO_NODE ? NO_NODE : snapshot_type(snapshot, object)->object;
    if (class_object == NO_NODE ||
        snapshot->addresses[class_object] != (uintptr_t)Py_TYPE(identity->object)) {
        return FAIL(error, ERROR_INPUT,
                    "this object is not in the snapshot: it is newer, or nothing that refscope can "
                    "see refers to it");
    }
    return true;
}

static PyObject *
heap_address_of(PyObject *self, PyObject *object)
{
    Identity identity = {heap_from_object(self), object};
    Error error;
    return arena_protect(check_identity, &identity, &error) ? PyLong_FromVoidPtr(object)
                                                            : raise_error(&error);
}

static PyObject *
type_name(PyObject *Py_UNUSED(module), PyObject *type)
{
    if (!PyType_Check(type)) {
        return PyErr_Format(PyExc_TypeError, "expected a class");
    }
    Text text;
    return PyUnicode_FromString(text_of_type(&text, (PyTypeObject *)type));
}

static PyMethodDef heap_methods[] = {
    {"ask", heap_ask, METH_VARARGS, "Answers a question by name, as (text, JSON)."},
    {"references", heap_references, METH_VARARGS, "An object's referrers or referents."},
    {"address_of", heap_address_of, METH_O, "The address of an object that is in the snapshot."},
    {"save", heap_save, METH_O, "Writes the snapshot to a file."},
    {0},
};

static PyTypeObject heap_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "refscope._native.Heap",
    .tp_basicsize = sizeof(HeapObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dealloc = heap_dealloc,
    .tp_methods = heap_methods,
};

int
add_snapshots(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"capture", capture, METH_O, "Captures the heap, with values if the argument is True."},
        {"load", load, METH_O, "Reads a snapshot file."},
        {"type_name", type_name, METH_O, "What snapshots call a class."},
        {0},
    };
    return PyModule_AddType(module, &heap_type) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
