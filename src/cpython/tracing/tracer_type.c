/* A Recorder as a Python object. python/refscope/_tracing.py makes it pleasant. */
#include "cpython/tracing/module_part.h"

#if KNOWN_INTERPRETER

#  include "cpython/module.h"
#  include "cpython/tracing/recorder.h"
#  include "report/trace.h"

typedef struct {
    PyObject_HEAD
    Recorder *recorder;
} Tracer;

static TraceLog *
log_of(PyObject *self)
{
    return recorder_log(((Tracer *)self)->recorder);
}

static PyObject *
tracer_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    PyObject *objects;
    Py_ssize_t limit;
    if (!PyArg_ParseTuple(arguments, "O!n", &PyTuple_Type, &objects, &limit)) {
        return NULL;
    }
    Tracer *self = (Tracer *)type->tp_alloc(type, 0);
    if (self == NULL) {
        return NULL;
    }
    Error error;
    self->recorder = recorder_new((size_t)limit, &error);
    bool following = self->recorder != NULL;
    for (Py_ssize_t index = 0; following && index < PyTuple_GET_SIZE(objects); index++) {
        following = recorder_follow(self->recorder, PyTuple_GET_ITEM(objects, index), &error);
    }
    if (!following) {
        Py_DECREF(self);
        return raise_error(&error);
    }
    return (PyObject *)self;
}

static void
tracer_dealloc(PyObject *self)
{
    recorder_destroy(((Tracer *)self)->recorder);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *
tracer_start(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const TraceLog *log = log_of(self);
    ARRAY_EACH (subject, &log->subjects) {
        if (subject->fate == FATE_FREED) {
            Error error;
            error_set(&error, ERROR_INPUT,
                      "the %s was freed before the trace began, since refscope holds no "
                      "reference; keep it in a variable",
                      names_text(&log->names, subject->type));
            recorder_stop(((Tracer *)self)->recorder);
            return raise_error(&error);
        }
    }
    recorder_start(((Tracer *)self)->recorder);
    Py_RETURN_NONE;
}

static PyObject *
tracer_stop(PyObject *self, PyObject *Py_UNUSED(unused))
{
    recorder_stop(((Tracer *)self)->recorder);
    Py_RETURN_NONE;
}

/* The log may grow, and move, while the bytes object is being made. */
static PyObject *
tracer_events(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const TraceLog *log = log_of(self);
    size_t size = log->events.count * sizeof(TraceEvent);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (bytes != NULL && size > 0) {
        bool taken = watch_lock();
        memcpy(PyBytes_AS_STRING(bytes), log->events.items, size);
        watch_unlock(taken);
    }
    return bytes;
}

typedef struct Request Request;
struct Request {
    void (*write)(Request *request);
    TraceLog *log;
    Py_ssize_t place;
    int native, summary_only;
    Output output;
    Json json;
};

static bool
fulfil(void *context, Error *error)
{
    Request *request = context;
    if ((size_t)request->place >= request->log->places.count) {
        return FAIL(error, ERROR_INPUT, "the trace has no such place");
    }
    request->output.arena = arena_new(NULL);
    request->json.output = &request->output;
    request->write(request);
    return true;
}

static PyObject *
render(PyObject *self, Request request)
{
    Error error;
    request.log = log_of(self);
    bool taken = watch_lock();
    bool written = arena_protect(fulfil, &request, &error);
    watch_unlock(taken);
    PyObject *text = written ? text_from_output(&request.output) : raise_error(&error);
    arena_destroy(request.output.arena);
    return text;
}

static void
write_text(Request *request)
{
    TraceStyle style = {request->native, request->summary_only};
    trace_log_symbolise(request->log);
    report_trace_events(&request->output, request->log, 0, style);
    report_trace_ending(&request->output, request->log, style);
}

static PyObject *
tracer_text(PyObject *self, PyObject *arguments)
{
    Request request = {write_text};
    bool parsed = PyArg_ParseTuple(arguments, "pp", &request.native, &request.summary_only);
    return parsed ? render(self, request) : NULL;
}

static void
write_totals(Request *request)
{
    json_begin_object(&request->json, NULL);
    report_trace_totals_json(&request->json, request->log);
    json_end_object(&request->json);
}

static PyObject *
tracer_totals(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return render(self, (Request){write_totals});
}

static void
write_place(Request *request)
{
    const Place *place = &request->log->places.items[request->place];
    json_begin_object(&request->json, NULL);
    report_position_json(&request->json, request->log, place);
    if (request->native) {
        trace_log_symbolise(request->log);
        report_stack_json(&request->json, request->log, place, true);
    }
    json_end_object(&request->json);
}

static PyObject *
tracer_place(PyObject *self, PyObject *arguments)
{
    Request request = {write_place};
    bool parsed = PyArg_ParseTuple(arguments, "np", &request.place, &request.native);
    return parsed ? render(self, request) : NULL;
}

static PyMethodDef methods[] = {
    {"start", tracer_start, METH_NOARGS},
    {"stop", tracer_stop, METH_NOARGS},
    {"events", tracer_events, METH_NOARGS},
    {"totals", tracer_totals, METH_NOARGS},
    {"place", tracer_place, METH_VARARGS},
    {"text", tracer_text, METH_VARARGS},
    {NULL},
};

PyTypeObject tracer_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "refscope._native.Tracer",
    .tp_basicsize = sizeof(Tracer),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = tracer_new,
    .tp_dealloc = tracer_dealloc,
    .tp_methods = methods,
};

#endif
