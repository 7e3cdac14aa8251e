/* The settings of a run, its snapshot, and its report. */
#include "cpython/run/run.h"

#include "cpython/capture/capture.h"
#include "cpython/module.h"
#include "platform/background.h"
#include "platform/file.h"
#include "platform/process.h"
#include "platform/progress.h"
#include "report/text.h"
#include "snapshot/file.h"

enum {
    /* A smaller fall from the peak is not worth another run. */
    NOTABLE_FALL = 32 * 1000 * 1000,
};

static RunSettings settings;

static struct {
    uint64_t process_id;
    bool wants_peak, was_signalled;
    Output report;
    bool has_failed;
    Error failure;
} session;

typedef struct {
    CaptureOptions options;
    double seconds; /* into the run */
    Arena *arena;
} Taking;

/* Freed memory may or may not have gone back to the system, so there are two ways to tell. */
static void
suggest_peak(Output *output, Heap *heap)
{
    const Facts *facts = &heap->snapshot->facts;
    uint64_t peak = facts->peak_resident_bytes, end = facts->resident_bytes;
    if (peak > end + LARGER(end / 2, NOTABLE_FALL)) {
        output_format(output,
                      "\nThe program ended far below its peak of %s resident; "
                      "'refscope run --at peak' shows what held that\n",
                      readable_size((int64_t)peak).text);
    }
    else if (peak > 4 * heap_totals(heap)->bytes + 2 * (uint64_t)NOTABLE_FALL) {
        output_text(output, "\nIf the program had freed its data by the end, "
                            "'refscope run --at peak' shows what held it\n");
    }
}

static bool
write_report(const Taking *taking, Heap *heap, bool is_saved, Error *error)
{
    Question question = {
        .heap = heap, .arena = taking->arena, .saved_to = is_saved ? settings.name : NULL};
    *(settings.as_json ? &question.json : &question.text) = &session.report;
    if (!answer_report(&question, error)) {
        return false;
    }
    if (!session.wants_peak && !settings.as_json) {
        suggest_peak(&session.report, heap);
    }
    return settings.interval == 0 || periodic_report(question, taking->seconds, error);
}

/* A snapshot that cannot be saved is still reported: it is all that the run will leave. */
static bool
take_snapshot(void *context, Error *error)
{
    Taking *taking = context;
    taking->arena = arena_new(NULL);
    uint64_t peak_bytes = session.wants_peak ? peak_finish() : 0;
    Snapshot *snapshot = capture_heap(arena_new(taking->arena), &taking->options, error);
    if (snapshot == NULL) {
        return false;
    }
    Heap *heap = heap_new(snapshot);
    if (peak_bytes > heap_totals(heap)->bytes) {
        arena_destroy(snapshot->arena);
        snapshot = snapshot_load(taking->arena, settings.path, error);
        return snapshot != NULL && write_report(taking, heap_new(snapshot), true, error);
    }
    bool saved = snapshot_save(snapshot, settings.path, error);
    return write_report(taking, heap, saved, error) && saved;
}

void
run_capture(const char *occasion, PyObject *exception)
{
    if (session.was_signalled || process_id() != session.process_id) {
        return;
    }
    sampler_stop();
    Taking taking = {{settings.with_values, exception, occasion},
                     clock_seconds() - settings.start_time};
    session.report.length = 0;
    session.has_failed =
        !with_progress("examining the heap", take_snapshot, &taking, &session.failure);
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
    if (process_id() != session.process_id || !standard_error_is_unchanged()) {
        return;
    }
    if (session.report.length > 0) {
        fwrite(session.report.bytes, 1, session.report.length, stderr);
    }
    if (sampler_failure() != NULL) {
        output_error_line(sampler_failure());
    }
    if (session.has_failed) {
        output_error_line(&session.failure);
    }
    fflush(stderr);
    session.process_id = 0;
}

static void
read_settings(PyObject *given)
{
    settings.arena = arena_new(NULL);
    settings.name = hook_setting(settings.arena, given, "name");
    settings.path = hook_setting(settings.arena, given, "path");
    settings.with_values = hook_setting(settings.arena, given, "values") != NULL;
    settings.as_json = hook_setting(settings.arena, given, "json") != NULL;
    const char *interval = hook_setting(settings.arena, given, "every");
    settings.interval = interval ? strtod(interval, NULL) : 0;
    settings.start_time = clock_seconds();
    session.wants_peak = hook_setting(settings.arena, given, "peak") != NULL;
}

static bool
start_session(void *given, Error *error)
{
    read_settings(given);
    session.process_id = process_id();
    session.report = (Output){.arena = settings.arena, .colour = stream_wants_colour(stderr)};
    session.has_failed = true;
    error_set(&session.failure, ERROR_INPUT,
              "no snapshot: the program's main module never started");
    return require_known_interpreter(error) &&
           (!session.wants_peak || peak_start(&settings, error)) &&
           (settings.interval == 0 || periodic_start(&settings, error));
}

static PyObject *
start_run(PyObject *Py_UNUSED(module), PyObject *given)
{
    Error error;
    if (!arena_protect(start_session, given, &error)) {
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
