#include "cpython/tracing/intercept.h"

#include "base/array.h"
#include "cpython/text.h"
#include "platform/watch.h"

#include <signal.h>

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

/* Calls a function of a module with the tuple `arguments`, which it steals. */
static PyObject *
call_in_module(const char *module_name, const char *name, PyObject *arguments)
{
    PyObject *module = arguments ? PyImport_ImportModule(module_name) : NULL;
    PyObject *result = module ? PyObject_CallMethod(module, name, "O", arguments) : NULL;
    Py_XDECREF(module);
    Py_XDECREF(arguments);
    return result;
}

static bool
succeeded(PyObject *result)
{
    Py_XDECREF(result);
    return result != NULL;
}

bool
call_at_exit(PyMethodDef *definition)
{
    PyObject *arguments = Py_BuildValue("(N)", PyCFunction_New(definition, NULL));
    return succeeded(call_in_module("atexit", "register", arguments));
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

/* Finalization resets each signal that Python code has handled, with no call to intercept, and the
 * next trap would be fatal. So this one is reset a moment earlier, under the guard. */
static PyObject *
reset_before_finalization(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused))
{
    int number = watch_signal();
    if (number == 0) {
        Py_RETURN_NONE;
    }
    if (!succeeded(call_in_module("faulthandler", "unregister", Py_BuildValue("(i)", number)))) {
        return NULL;
    }
    return call_in_module("_signal", "signal", Py_BuildValue("(in)", number, (Py_ssize_t)SIG_DFL));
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
    static PyMethodDef at_exit = {"reset_signal", reset_before_finalization, METH_NOARGS};
    static bool registered;
    registered = registered || call_at_exit(&at_exit);
    if (!registered) {
        return false;
    }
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
