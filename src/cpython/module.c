#include "cpython/module.h"

#include "base/array.h"
#include "cpython/text.h"
#include "platform/file.h"

static PyObject *error_type;
static uint64_t first_standard_error;

PyObject *
error_class(void)
{
    return error_type;
}

PyObject *
text_from_output(const Output *output)
{
    return PyUnicode_DecodeUTF8(output->bytes, (Py_ssize_t)output->length, "backslashreplace");
}

PyObject *
raise_error(const Error *error)
{
    if (error->kind == ERROR_MEMORY) {
        return PyErr_NoMemory();
    }
    PyObject *message = PyUnicode_DecodeFSDefault(error->message);
    if (message == NULL) {
        return NULL;
    }
    bool from_system = error->kind == ERROR_SYSTEM;
    PyObject *arguments = from_system ? Py_BuildValue("(iN)", error->system_code, message)
                                      : Py_BuildValue("(N)", message);
    if (arguments != NULL) {
        PyErr_SetObject(from_system ? PyExc_OSError : error_type, arguments);
        Py_DECREF(arguments);
    }
    return NULL;
}

const char *
hook_setting(Arena *arena, PyObject *settings, const char *name)
{
    PyObject *value = dict_scan_for(settings, name);
    PyObject *bytes = value ? PyUnicode_EncodeFSDefault(value) : NULL;
    if (bytes == NULL) {
        return NULL;
    }
    /* If this allocation fails the process exits, so the reference is not missed. */
    const char *copy =
        arena_copy_text(arena, PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes));
    Py_DECREF(bytes);
    return copy;
}

bool
standard_error_is_unchanged(void)
{
    return stream_identity(stderr) == first_standard_error;
}

bool
require_known_interpreter(Error *error)
{
#if defined(Py_GIL_DISABLED)
    return FAIL(error, ERROR_UNSUPPORTED,
                "a free-threaded CPython splits each count between threads, which refscope "
                "cannot follow; use a build with the GIL");
#elif !KNOWN_INTERPRETER
    return FAIL(error, ERROR_UNSUPPORTED,
                "refscope does not know the structures of this build of CPython " PY_VERSION
                "; use a regular build of 3.11 to 3.15");
#else
    if (Py_Version != PY_VERSION_HEX) { /* internal structures change in patch releases too */
        return FAIL(error, ERROR_UNSUPPORTED,
                    "refscope was built for CPython " PY_VERSION ", which this is not; reinstall "
                    "it with pip's --force-reinstall --no-cache-dir");
    }
    if (PyInterpreterState_Get() != PyInterpreterState_Main()) {
        return FAIL(error, ERROR_UNSUPPORTED, "refscope works in the main interpreter only");
    }
    return true;
#endif
}

static int
add_error_class(PyObject *module)
{
    if (error_type == NULL) {
        error_type = PyErr_NewExceptionWithDoc(
            "refscope.Error", "refscope could not do the job. The message says why.", NULL, NULL);
    }
    return PyModule_AddObjectRef(module, "Error", error_type);
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "refscope._native",
    .m_doc = "The C core of refscope.",
    .m_size = -1,
};

PyMODINIT_FUNC
PyInit__native(void)
{
    static int (*const parts[])(PyObject *) = {
        add_error_class, add_snapshots, add_run_hooks, add_object_graph,
        add_tracing,     add_leaks,     add_dump,
    };
    first_standard_error = stream_identity(stderr);
    PyObject *module = PyModule_Create(&definition);
    for (size_t index = 0; module != NULL && index < LENGTH_OF(parts); index++) {
        if (parts[index](module) < 0) {
            Py_CLEAR(module);
        }
    }
    return module;
}
