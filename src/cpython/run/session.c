/* The settings of a run, its snapshot, and its report. */
#include "cpython/run/run.h"

#include "cpython/capture/capture.h"
#include "cpython/module.h"
#include "platform/file.h"
#include "platform/process.h"
#include "report/question.h"
#include "snapshot/file.h"

static struct {
    Arena *arena;
    uint64_t process_id;
    const char *name, *path; /* of the snapshot: as the user gave it, and absolute */
    bool with_values, as_json;
    bool was_signalled;
    Output report;
    bool has_failed;
    Error failure;
} session;

typedef struct {
    CaptureOptions options;
    Arena *arena;
} Taking;

/* A snapshot that cannot be saved is still reported: it is all that the run will leave. */
static bool
take_snapshot(void *context, Error *error)
{
    Taking *taking = context;
    taking->arena = arena_new(NULL);
    Snapshot *snapshot = capture_heap(taking->arena, &taking->options, error);
    if (snapshot == NULL) {
        return false;
    }
    bool saved = snapshot_save(snapshot, session.path, error);
    Question question = {.heap = heap_new(snapshot),
                         .arena = taking->arena,
                         .saved_to = saved ? session.name : NULL};
    *(session.as_json ? &question.json : &question.text) = &session.report;
    return answer_report(&question, error) && saved;
}

void
run_capture(const char *occasion, PyObject *exception)
{
    if (session.was_signalled || process_id() != session.process_id) {
        return;
    }
    Taking taking = {{session.with_values, exception, occasion}};
    session.report.length = 0;
    session.has_failed = !arena_protect(take_snapshot, &taking, &session.failure);
    arena_destroy(taking.arena);
}

void
run_capture_on_signal(const char *occasion)
{
    run_capture(occasion, NULL);
    session.was_signalled = true;
}

void
run_print_report(void)
{
    if (process_id() != session.process_id) {
        return;
    }
    if (session.report.length > 0) {
        fwrite(session.report.bytes, 1, session.report.length, stderr);
    }
    if (session.has_failed) {
        output_error_line(&session.failure);
    }
    fflush(stderr);
    session.process_id = 0;
}

/* NULL if the setting was not given. */
static const char *
copy_setting(PyObject *settings, const char *name)
{
    PyObject *value = PyDict_GetItemString(settings, name);
    PyObject *encoded = value ? PyUnicode_EncodeFSDefault(value) : NULL;
    if (encoded == NULL) {
        return NULL;
    }
    const char *text = arena_copy_text(session.arena, PyBytes_AS_STRING(encoded),
                                       (size_t)PyBytes_GET_SIZE(encoded));
    Py_DECREF(encoded);
    return text;
}

static bool
read_settings(void *settings, Error *error)
{
    session.arena = arena_new(NULL);
    session.process_id = process_id();
    session.name = copy_setting(settings, "name");
    session.path = copy_setting(settings, "path");
    session.with_values = copy_setting(settings, "values") != NULL;
    session.as_json = copy_setting(settings, "json") != NULL;
    session.report = (Output){.arena = session.arena, .colour = stream_wants_colour(stderr)};
    session.has_failed = true;
    error_set(&session.failure, ERROR_INPUT,
              "no snapshot: the program's main module never started");
    return require_known_interpreter(error);
}

static PyObject *
start_run(PyObject *Py_UNUSED(module), PyObject *settings)
{
    Error error;
    if (!arena_protect(read_settings, settings, &error)) {
        return raise_error(&error);
    }
    if (!watch_signals()) {
        return NULL;
    }
    watch_main_module();
    Py_AtExit(run_print_report);
    Py_RETURN_NONE;
}

int
add_run_hooks(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"start_run", start_run, METH_O, "The launcher's hook for `refscope run`."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
