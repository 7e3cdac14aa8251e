/* Dumps, as Python sees them. */
#include "cpython/dump/dump.h"

#include "cpython/module.h"
#include "platform/background.h"
#include "platform/file.h"
#include "platform/process.h"

#include <inttypes.h>

typedef struct {
    PyObject_HEAD
    Twin *twin;
} DumpObject;

static void
dump_dealloc(PyObject *self)
{
    twin_release(((DumpObject *)self)->twin);
    PyObject_Free(self);
}

static PyObject *
dump_wait_for(PyObject *self, PyObject *argument)
{
    double seconds = PyFloat_AsDouble(argument);
    if (PyErr_Occurred()) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    bool has_ended = twin_wait_for(((DumpObject *)self)->twin, seconds);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(has_ended);
}

static PyObject *
dump_check(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    Error error;
    return twin_outcome(((DumpObject *)self)->twin, &error) ? Py_NewRef(Py_None)
                                                            : raise_error(&error);
}

static PyObject *
dump_process_id(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromUnsignedLongLong(twin_process_id(((DumpObject *)self)->twin));
}

static PyMethodDef dump_methods[] = {
    {"wait_for", dump_wait_for, METH_O, "Waits for some seconds at most. True if it has ended."},
    {"check", dump_check, METH_NOARGS, "Once it has ended, raises its failure if it had one."},
    {"process_id", dump_process_id, METH_NOARGS, "Of the process that does the work."},
    {0},
};

static PyTypeObject dump_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "refscope._native.RunningDump",
    .tp_basicsize = sizeof(DumpObject),
    .tp_dealloc = dump_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_methods = dump_methods,
};

/* Nobody is waiting to hear of it. */
static void
print_failure(const char *path, const Error *failure)
{
    if (failure != NULL) {
        Error line;
        error_set(&line, failure->kind, "%s was not saved: %s", path, failure->message);
        output_error_line(&line);
    }
}

static void
print_outcome(const char *path, const Error *failure)
{
    if (failure == NULL) {
        Error line;
        error_set(&line, ERROR_INPUT, "saved %s", path);
        output_error_line(&line);
    }
    print_failure(path, failure);
}

static PyObject *
dump(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *path;
    int with_values;
    if (!PyArg_ParseTuple(arguments, "yp", &path, &with_values)) {
        return NULL;
    }
    Error error;
    Twin *twin = dump_start(
        &(DumpRequest){path, {with_values}, {.subject = path, .tell = print_failure}}, &error);
    if (twin == NULL) {
        return raise_error(&error);
    }
    DumpObject *self = PyObject_New(DumpObject, &dump_type);
    if (self == NULL) {
        twin_release(twin);
        return NULL;
    }
    self->twin = twin;
    return (PyObject *)self;
}

/* The time is to the microsecond because containers that share a folder often share a process id.
 */
static void
choose_unused_path(char path[PATH_MAX], const char *folder)
{
    do {
        snprintf(path, PATH_MAX, "%s/refscope-%" PRIu64 "-%s.snapshot", folder, process_id(),
                 clock_timestamp().text);
    } while (path_kind(path) != PATH_MISSING);
}

static PyObject *
check_dump_folder(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *folder;
    if (!PyArg_ParseTuple(arguments, "y", &folder)) {
        return NULL;
    }
    char path[PATH_MAX];
    choose_unused_path(path, folder);
    Error error;
    return require_known_interpreter(&error) && file_check_writable(path, &error)
               ? Py_NewRef(Py_None)
               : raise_error(&error);
}

/* A signal handler must raise nothing into whatever code it interrupts. */
static PyObject *
dump_into_folder(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *folder;
    int with_values;
    if (!PyArg_ParseTuple(arguments, "yp", &folder, &with_values)) {
        return NULL;
    }
    char path[PATH_MAX];
    choose_unused_path(path, folder);
    dump_unattended(&(DumpRequest){path, {with_values}, {.subject = path, .tell = print_outcome}});
    Py_RETURN_NONE;
}

static PyObject *
answer_attach(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *folder;
    int with_values;
    if (!PyArg_ParseTuple(arguments, "sp", &folder, &with_values)) {
        return NULL;
    }
    refscope_answer_attach(folder, with_values);
    Py_RETURN_NONE;
}

static PyObject *
withdraw_request(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    unsigned process;
    const char *script;
    if (!PyArg_ParseTuple(arguments, "Is", &process, &script)) {
        return NULL;
    }
    withdraw_remote_exec(process, script);
    Py_RETURN_NONE;
}

int
add_dump(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"dump", dump, METH_VARARGS, "Starts a dump to a path."},
        {"check_dump_folder", check_dump_folder, METH_VARARGS, "Raises if no dump could go there."},
        {"dump_into_folder", dump_into_folder, METH_VARARGS,
         "Starts a dump under a new name. The outcome goes to standard error."},
        {"answer_attach", answer_attach, METH_VARARGS, "Called by `refscope attach`'s script."},
        {"withdraw_request", withdraw_request, METH_VARARGS, "Undoes sys.remote_exec()."},
        {0},
    };
    return PyModule_AddType(module, &dump_type) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
