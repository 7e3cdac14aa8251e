/* refscope._native.find_leaks, which python/refscope/_leaks.py wraps. */
#include "cpython/module.h"

#if KNOWN_INTERPRETER
#  include "cpython/leaks/check.h"
#  include "report/leaks.h"

typedef struct {
    CheckOptions options;
    PyObject *ignored; /* a tuple of bytes */
    bool colour;
    Arena *arena;
    Output text, json;
} Request;

static bool
answer(void *context, Error *error)
{
    Request *request = context;
    Arena *arena = request->arena = arena_new(NULL);
    request->options.ignored = (Ignored){0};
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(request->ignored); index++) {
        const char *module = PyBytes_AsString(PyTuple_GET_ITEM(request->ignored, index));
        if (module == NULL) {
            return false;
        }
        ARRAY_PUSH(arena, &request->options.ignored, module);
    }
    Leaks leaks;
    if (!check_for_leaks(arena, &request->options, &leaks, error)) {
        return false;
    }
    request->text = (Output){arena, .colour = request->colour};
    request->json = (Output){arena};
    report_leaks_text(&request->text, &leaks);
    report_leaks_json(&request->json, &leaks);
    return true;
}

static PyObject *
find_leaks(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    (void)module;
    static char *names[] = {"",       "warmup",        "calls",  "ignore",   "pad",
                            "cycles", "fail_on_cycle", "colour", "progress", NULL};
    Request request = {0};
    long long warmup, calls;
    int pads, cycles, fail_on_cycle, colour;
    Py_buffer progress;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "OLLO!ppppw*", names, &request.options.operation, &warmup, &calls,
            &PyTuple_Type, &request.ignored, &pads, &cycles, &fail_on_cycle, &colour, &progress)) {
        return NULL;
    }
    request.colour = colour;
    request.options =
        (CheckOptions){request.options.operation,
                       warmup,
                       calls,
                       pads,
                       cycles,
                       fail_on_cycle,
                       .progress = progress.len == sizeof(int64_t) ? progress.buf : NULL};
    Error error;
    PyObject *result = NULL;
    if (arena_protect(answer, &request, &error)) {
        result =
            Py_BuildValue("(NN)", text_from_output(&request.text), text_from_output(&request.json));
    }
    else if (!PyErr_Occurred()) {
        raise_error(&error);
    }
    arena_destroy(request.arena);
    PyBuffer_Release(&progress);
    return result;
}

#else

static PyObject *
find_leaks(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    (void)module;
    (void)arguments;
    (void)keywords;
    Error error;
    require_known_interpreter(&error);
    return raise_error(&error);
}

#endif

int
add_leaks(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"find_leaks", _PyCFunction_CAST(find_leaks), METH_VARARGS | METH_KEYWORDS},
        {NULL},
    };
    return PyModule_AddFunctions(module, functions);
}
