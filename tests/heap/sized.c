/* An extension type that owns a buffer and hides two references from the collector. */
#include <Python.h>
#include <structmember.h>

typedef struct {
    PyObject_HEAD
    Py_ssize_t size;
    PyObject *member, *hidden;
} Sized;

static int
sized_init(PyObject *self, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    Sized *sized = (Sized *)self;
    if (!PyArg_ParseTuple(arguments, "nOO", &sized->size, &sized->member, &sized->hidden)) {
        return -1;
    }
    Py_INCREF(sized->member);
    Py_INCREF(sized->hidden);
    return 0;
}

/* Misbehaves if it can: a callable member is asked for the answer. */
static PyObject *
sized_sizeof(PyObject *self, PyObject *Py_UNUSED(ignored))
{
    const Sized *sized = (Sized *)self;
    return PyCallable_Check(sized->member) ? PyObject_CallNoArgs(sized->member)
                                           : PyLong_FromSsize_t(sized->size);
}

static PyTypeObject sized_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "sized.Sized",
    .tp_basicsize = sizeof(Sized),
    .tp_new = PyType_GenericNew,
    .tp_init = sized_init,
    .tp_methods = (PyMethodDef[]){{"__sizeof__", sized_sizeof, METH_NOARGS}, {0}},
    .tp_members = (PyMemberDef[]){{"member", T_OBJECT, offsetof(Sized, member), READONLY}, {0}},
};

PyMODINIT_FUNC
PyInit_sized(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "sized", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module != NULL && PyModule_AddType(module, &sized_type) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
