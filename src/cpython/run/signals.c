/* Capturing on SIGINT and SIGTERM, before the program's own handler runs.
 *
 * The heap can be read only where Python runs its handlers, so ours is a Python-level handler that
 * captures and then does what the program's would. The program must not notice: asyncio, for one,
 * handles Ctrl-C only if it finds the default handler in place. So _signal.signal() and
 * _signal.getsignal() are wrapped to take and give the program's handler, while ours stays. */
#include "cpython/run/run.h"

#include "base/array.h"
#include "platform/default_action.h"

#include <signal.h>

typedef struct {
    int number;
    const char *occasion;
    PyObject *program_handler; /* NULL while ours is not installed */
} Watched;

static Watched watched[] = {{SIGINT, "on SIGINT"}, {SIGTERM, "on SIGTERM"}};
static PyObject *our_handler, *real_signal, *real_getsignal;

static Watched *
find_watched(PyObject *number)
{
    int overflow;
    long value = PyLong_Check(number) ? PyLong_AsLongAndOverflow(number, &overflow) : 0;
    for (size_t index = 0; index < LENGTH_OF(watched); index++) {
        if (watched[index].number == value) {
            return &watched[index];
        }
    }
    return NULL;
}

static bool
is_default_action(PyObject *handler)
{
    return handler != NULL && PyLong_CheckExact(handler) && !PyObject_IsTrue(handler);
}

static PyObject *
handle_signal(PyObject *Py_UNUSED(self), PyObject *arguments)
{
    const Watched *signal = find_watched(PyTuple_GET_ITEM(arguments, 0));
    run_capture_on_signal(signal->occasion);
    if (is_default_action(signal->program_handler)) {
        run_print_report();
        signal_take_default_action(signal->number);
        Py_RETURN_NONE;
    }
    PyObject *handler = Py_NewRef(signal->program_handler);
    PyObject *result = PyObject_CallObject(handler, arguments);
    Py_DECREF(handler);
    return result;
}

/* Takes over the reference to `installed`. */
static PyObject *
as_program_sees(const Watched *signal, PyObject *installed)
{
    if (installed == our_handler) {
        Py_SETREF(installed, Py_NewRef(signal->program_handler));
    }
    return installed;
}

static PyObject *
set_handler(Watched *signal, PyObject *handler)
{
    bool is_ours = PyCallable_Check(handler) || is_default_action(handler);
    PyObject *previous =
        PyObject_CallFunction(real_signal, "iO", signal->number, is_ours ? our_handler : handler);
    if (previous == NULL) {
        return NULL;
    }
    previous = as_program_sees(signal, previous);
    Py_XSETREF(signal->program_handler, is_ours ? Py_NewRef(handler) : NULL);
    if (is_default_action(handler)) {
        /* A program stuck in C never reaches our handler, and must still be easy to stop. */
        signal_catch_only_once(signal->number);
    }
    return previous;
}

static PyObject *
wrapped_signal(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    Watched *signal = count == 2 ? find_watched(arguments[0]) : NULL;
    return signal ? set_handler(signal, arguments[1])
                  : PyObject_Vectorcall(real_signal, arguments, (size_t)count, NULL);
}

static PyObject *
wrapped_getsignal(PyObject *Py_UNUSED(module), PyObject *number)
{
    return as_program_sees(find_watched(number), PyObject_CallOneArg(real_getsignal, number));
}

/* Replaces a function of _signal, keeping its documentation. Returns the real one. */
static PyObject *
wrap(PyObject *module, PyMethodDef *wrapper)
{
    PyObject *real = PyObject_GetAttrString(module, wrapper->ml_name);
    if (real == NULL) {
        return NULL;
    }
    wrapper->ml_doc = PyCFunction_Check(real) ? ((PyCFunctionObject *)real)->m_ml->ml_doc : NULL;
    if (PyModule_AddFunctions(module, wrapper) < 0) {
        Py_CLEAR(real);
    }
    return real;
}

/* A forked worker takes no snapshot, so nothing should delay its death. */
static void
restore_default_actions(void)
{
    for (size_t index = 0; index < LENGTH_OF(watched); index++) {
        if (is_default_action(watched[index].program_handler)) {
            signal_restore_default(watched[index].number);
        }
    }
}

static bool
install(Watched *signal)
{
    PyObject *handler = PyObject_CallFunction(real_getsignal, "i", signal->number);
    PyObject *previous = handler && handler != Py_None ? set_handler(signal, handler) : NULL;
    Py_XDECREF(handler);
    Py_XDECREF(previous);
    return !PyErr_Occurred();
}

bool
watch_signals(void)
{
    static PyMethodDef handler = {"refscope_handler", handle_signal, METH_VARARGS};
    static PyMethodDef signal[2] = {
        {"signal", (PyCFunction)(void (*)(void))wrapped_signal, METH_FASTCALL}};
    static PyMethodDef getsignal[2] = {{"getsignal", wrapped_getsignal, METH_O}};
    PyObject *module = PyImport_ImportModule("_signal");
    our_handler = module ? PyCFunction_New(&handler, NULL) : NULL;
    real_signal = our_handler ? wrap(module, signal) : NULL;
    real_getsignal = real_signal ? wrap(module, getsignal) : NULL;
    Py_XDECREF(module);
    call_in_forked_children(restore_default_actions);
    return real_getsignal != NULL && install(&watched[0]) && install(&watched[1]);
}
