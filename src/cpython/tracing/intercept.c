#include "cpython/tracing/intercept.h"

#include "base/array.h"
#include "cpython/text.h"
#include "platform/watch.h"

bool
intercept(Interception *interception)
{
    interception->definition = (PyMethodDef){
        interception->name,
        (PyCFunction)(void *)interception->around,
        METH_VARARGS | METH_KEYWORDS,
    };
    PyObject *module = interception->owner = PyImport_ImportModule(interception->module);
    PyObject *original = module ? PyObject_GetAttrString(module, interception->name) : NULL;
    interception->wrapper = original ? PyCFunction_New(&interception->definition, original) : NULL;
    Py_XDECREF(original);
    if (interception->wrapper == NULL ||
        PyObject_SetAttrString(module, interception->name, interception->wrapper) < 0) {
        Py_CLEAR(interception->wrapper);
        Py_CLEAR(interception->owner);
    }
    return interception->wrapper != NULL;
}

void
intercept_no_more(Interception *interception)
{
    if (interception->wrapper == NULL) {
        return;
    }
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *current = PyObject_GetAttrString(interception->owner, interception->name);
    if (current == interception->wrapper) {
        PyObject_SetAttrString(interception->owner, interception->name,
                               PyCFunction_GET_SELF(current));
    }
    Py_XDECREF(current);
    Py_CLEAR(interception->wrapper);
    Py_CLEAR(interception->owner);
    PyErr_Restore(type, value, traceback);
}

static bool
names_watch_signal(PyObject *arguments, PyObject *keywords)
{
    PyObject *number = PyTuple_GET_SIZE(arguments) > 0 ? PyTuple_GET_ITEM(arguments, 0)
                                                       : dict_scan_for(keywords, "signum");
    int overflow;
    return number != NULL && PyLong_Check(number) && watch_signal() != 0 &&
           PyLong_AsLongAndOverflow(number, &overflow) == watch_signal();
}

static PyObject *
lend_signal_to(PyObject *original, PyObject *arguments, PyObject *keywords)
{
    if (!names_watch_signal(arguments, keywords)) {
        return PyObject_Call(original, arguments, keywords);
    }
    watch_lend_signal();
    PyObject *result = PyObject_Call(original, arguments, keywords);
    watch_retake_signal();
    return result;
}

static Interception guarded[] = {
    {"_signal", "signal", lend_signal_to},
    {"faulthandler", "register", lend_signal_to},
    {"faulthandler", "unregister", lend_signal_to},
};
static int guard_count;

bool
signal_guard_add(void)
{
    if (guard_count++ > 0) {
        return true;
    }
    for (size_t index = 0; index < LENGTH_OF(guarded); index++) {
        if (!intercept(&guarded[index])) {
            signal_guard_remove();
            return false;
        }
    }
    return true;
}

void
signal_guard_remove(void)
{
    guard_count--;
    for (size_t index = 0; guard_count == 0 && index < LENGTH_OF(guarded); index++) {
        intercept_no_more(&guarded[index]);
    }
}
