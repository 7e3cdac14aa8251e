/* Reference-counting bugs among correct functions that handle the same object. A comment that
 * starts with "guilty" marks the line that a report should lead to. */
#include <Python.h>

#include <sys/mman.h>

#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(self), PyObject *object)

/* ---- Correct ---- */

FUNCTION(identity)
{
    return Py_NewRef(object);
}

FUNCTION(pair)
{
    return PyTuple_Pack(2, object, object);
}

FUNCTION(in_list)
{
    PyObject *list = PyList_New(1);
    if (list != NULL) {
        PyList_SET_ITEM(list, 0, Py_NewRef(object));
    }
    return list;
}

FUNCTION(in_dict)
{
    return Py_BuildValue("{s[O]}", "items", object);
}

FUNCTION(hold_while_hashing)
{
    Py_INCREF(object);
    Py_hash_t hash = PyObject_Hash(object);
    Py_DECREF(object);
    return hash == -1 ? NULL : PyLong_FromSsize_t(hash);
}

FUNCTION(push)
{
    PyObject *stack = PySys_GetObject("planted_stack");
    return PyList_Append(stack, object) < 0 ? NULL : Py_NewRef(Py_None);
}

FUNCTION(call_and_drop)
{
    PyObject *result = PyObject_CallNoArgs(object);
    if (result == NULL) {
        return NULL;
    }
    Py_DECREF(result);
    Py_RETURN_NONE;
}

__attribute__((noinline)) static PyObject *
describe(PyObject *object)
{
    PyObject *text = PyObject_Repr(object);
    if (text == NULL) {
        PyErr_SetString(PyExc_ValueError, "no description");
    }
    return text;
}

FUNCTION(description_length)
{
    PyObject *text = describe(object);
    if (text == NULL) {
        return NULL;
    }
    Py_ssize_t length = PyObject_Length(text);
    Py_DECREF(text);
    return PyLong_FromSsize_t(length);
}

/* ---- Faulty ---- */

FUNCTION(missing_decref)
{
    PyObject *result = PyObject_CallNoArgs(object); /* guilty missing_decref */
    return result ? PyBool_FromLong(PyObject_IsTrue(result)) : NULL;
}

FUNCTION(error_path)
{
    PyObject *item = PySequence_GetItem(object, 0); /* guilty error_path */
    if (item == NULL) {
        return NULL;
    }
    if (PySequence_Length(object) > 1) {
        return PyErr_Format(PyExc_ValueError, "too long");
    }
    Py_DECREF(item);
    Py_RETURN_NONE;
}

FUNCTION(extra_incref)
{
    Py_INCREF(object); /* guilty extra_incref */
    return PyTuple_Pack(1, object);
}

FUNCTION(two_taken)
{
    PyObject *first = PySequence_GetItem(object, 0); /* guilty two_taken */
    PyObject *last = PySequence_GetItem(object, -1);
    int same = first == last;
    Py_XDECREF(last);
    return PyBool_FromLong(same);
}

FUNCTION(extra_decref)
{
    PyObject *item = PyList_GetItem(object, 0);
    if (item == NULL) {
        return NULL;
    }
    int truth = PyObject_IsTrue(item);
    Py_DECREF(item); /* guilty extra_decref */
    return PyBool_FromLong(truth);
}

FUNCTION(stolen_released)
{
    PyObject *list = PyList_New(1);
    if (list != NULL) {
        PyList_SetItem(list, 0, Py_NewRef(object));
        Py_DECREF(object); /* guilty stolen_released */
    }
    return list;
}

FUNCTION(borrowed_stolen)
{
    PyObject *tuple = PyTuple_New(1); /* guilty borrowed_stolen */
    if (tuple != NULL) {
        PyTuple_SET_ITEM(tuple, 0, object);
    }
    return tuple;
}

FUNCTION(borrowed_returned)
{
    return object;
}

FUNCTION(none_returned)
{
    (void)object;
    return Py_None;
}

FUNCTION(lose_description)
{
    PyObject *text = describe(object); /* guilty lose_description */
    return text ? PyLong_FromSsize_t(PyObject_Length(text)) : NULL;
}

FUNCTION(lose_tuple)
{
    PyObject *arguments = Py_BuildValue("(O[d])", object, 0.5); /* guilty lose_tuple */
    return arguments ? PyBool_FromLong(PyObject_IsTrue(arguments)) : NULL;
}

FUNCTION(lose_float)
{
    PyObject *list = PyList_New(0);
    (void)object;
    if (list != NULL) {
        PyList_Append(list, PyFloat_FromDouble(0.25)); /* guilty lose_float */
    }
    return list;
}

FUNCTION(lose_bytes)
{
    Py_ssize_t size = PyLong_AsSsize_t(object);
    PyObject *buffer = PyBytes_FromStringAndSize(NULL, size); /* guilty lose_bytes */
    return PyBool_FromLong(buffer != NULL);
}

static void *volatile last_block;

FUNCTION(lose_malloc)
{
    last_block = malloc(PyLong_AsSize_t(object));
    Py_RETURN_NONE;
}

FUNCTION(lose_pymem)
{
    last_block = PyMem_Malloc(PyLong_AsSize_t(object));
    Py_RETURN_NONE;
}

FUNCTION(lose_mapping)
{
    last_block = mmap(NULL, PyLong_AsSize_t(object), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    Py_RETURN_NONE;
}

/* ---- Types, none of which has a tp_traverse ---- */

typedef struct {
    PyObject_HEAD
    PyObject *item;
} Box;

static PyObject *
box_set(Box *box, PyObject *item)
{
    Py_XSETREF(box->item, Py_NewRef(item));
    Py_RETURN_NONE;
}

static PyObject *
box_overwrite(Box *box, PyObject *item)
{
    box->item = Py_NewRef(item); /* guilty box_overwrite */
    Py_RETURN_NONE;
}

static void
box_dealloc(Box *box)
{
    PyTypeObject *type = Py_TYPE(box);
    Py_XDECREF(box->item);
    type->tp_free(box);
    Py_DECREF(type);
}

static void
dealloc_keeping_type(Box *box)
{
    Py_XDECREF(box->item);
    Py_TYPE(box)->tp_free(box);
}

static void
dealloc_keeping_item(Box *box)
{
    PyTypeObject *type = Py_TYPE(box);
    type->tp_free(box);
    Py_DECREF(type);
}

static int
add_box_type(PyObject *module, const char *name, void (*dealloc)(Box *))
{
    static PyMethodDef methods[] = {
        {"set", (PyCFunction)box_set, METH_O},
        {"overwrite", (PyCFunction)box_overwrite, METH_O},
        {NULL},
    };
    PyType_Slot slots[] = {{Py_tp_dealloc, dealloc}, {Py_tp_methods, methods}, {0}};
    PyType_Spec specification = {name, sizeof(Box), .flags = Py_TPFLAGS_BASETYPE, .slots = slots};
    PyObject *type = PyType_FromSpec(&specification);
    int result = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
    Py_XDECREF(type);
    return result;
}

#define ENTRY(name) {#name, name, METH_O}

static PyMethodDef functions[] = {
    ENTRY(identity),
    ENTRY(pair),
    ENTRY(in_list),
    ENTRY(in_dict),
    ENTRY(hold_while_hashing),
    ENTRY(push),
    ENTRY(call_and_drop),
    ENTRY(description_length),
    ENTRY(missing_decref),
    ENTRY(error_path),
    ENTRY(extra_incref),
    ENTRY(two_taken),
    ENTRY(extra_decref),
    ENTRY(stolen_released),
    ENTRY(borrowed_stolen),
    ENTRY(borrowed_returned),
    ENTRY(none_returned),
    ENTRY(lose_description),
    ENTRY(lose_tuple),
    ENTRY(lose_float),
    ENTRY(lose_bytes),
    ENTRY(lose_malloc),
    ENTRY(lose_pymem),
    ENTRY(lose_mapping),
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "planted_c", .m_methods = functions};

PyMODINIT_FUNC
PyInit_planted_c(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module != NULL && (add_box_type(module, "planted_c.Box", box_dealloc) < 0 ||
                           add_box_type(module, "planted_c.KeepsType", dealloc_keeping_type) < 0 ||
                           add_box_type(module, "planted_c.KeepsItem", dealloc_keeping_item) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
