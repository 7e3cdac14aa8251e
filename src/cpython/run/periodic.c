/* `run --every`: a numbered dump at each interval, and the growth across them. */
#include "cpython/run/run.h"

#include "cpython/dump/dump.h"
#include "platform/background.h"
#include "platform/process.h"
#include "report/series.h"
#include "snapshot/file.h"

static const RunSettings *settings;
static ARRAY(Sample) samples; /* of the dumps that were saved */
static const char *first_path, *latest_path;
static double next_time;

/* The last dump that was started, if `twin` is not NULL. */
static struct {
    Twin *twin;
    const char *path;
    Sample sample;
    bool is_collected;
} last;

/* app.snapshot becomes app-007.snapshot. */
static const char *
numbered(const char *path, size_t number)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = strrchr(name, '.');
    const char *suffix = dot != NULL && dot != name ? dot : name + strlen(name);
    char text[PATH_MAX + 32];
    snprintf(text, sizeof text, "%.*s-%03zu%s", (int)(suffix - path), path, number, suffix);
    return arena_copy_text(settings->arena, text, strlen(text));
}

/* A dump that takes longer than the interval puts off the next. */
static bool
is_due(void)
{
    return clock_seconds() >= next_time && (last.twin == NULL || twin_wait_for(last.twin, 0));
}

static void
collect_last(void)
{
    if (last.twin == NULL || last.is_collected) {
        return;
    }
    last.is_collected = true;
    Error error;
    if (!twin_outcome(last.twin, &error)) {
        sampler_note_failure(&error);
        return;
    }
    last.sample.totals = *(Totals *)twin_result(last.twin);
    ARRAY_PUSH(settings->arena, &samples, last.sample);
    first_path = first_path ? first_path : last.path;
    latest_path = last.path;
}

static bool
take(void *Py_UNUSED(unused), Error *error)
{
    double now = clock_seconds(), seconds = now - settings->start_time;
    next_time = LARGER(next_time + settings->interval, now + settings->interval / 2);
    collect_last();
    last.path = numbered(settings->path, samples.count + 1);
    last.sample = (Sample){numbered(settings->name, samples.count + 1), seconds,
                           .resident_bytes = process_memory_use().resident};
    if (last.twin != NULL) {
        twin_release(last.twin);
    }
    char occasion[48];
    snprintf(occasion, sizeof occasion, "after %.1f s", seconds);
    last.twin = dump_start(
        &(DumpRequest){last.path, {.with_values = settings->with_values, .occasion = occasion}},
        error);
    last.is_collected = false;
    return last.twin != NULL;
}

bool
periodic_start(const RunSettings *run_settings, Error *error)
{
    static const Sampler sampler = {is_due, take};
    settings = run_settings;
    next_time = settings->start_time + settings->interval;
    return sampler_start(&sampler, error);
}

/* NULL if the file has gone, which costs the report its diff and no more. */
static Heap *
reopen(Arena *arena, const char *path)
{
    Error error;
    const Snapshot *snapshot = snapshot_load(arena, path, &error);
    if (snapshot == NULL) {
        sampler_note_failure(&error);
    }
    return snapshot ? heap_new(snapshot) : NULL;
}

/* The growth is measured up to the end, unless the program had let go of its data by then. */
bool
periodic_report(Question question, double seconds, Error *error)
{
    Sample end = {question.saved_to, seconds, *heap_totals(question.heap),
                  question.heap->snapshot->facts.resident_bytes};
    collect_last();
    Series series = {.compared = samples.count};
    ARRAY_EACH (sample, &samples) {
        ARRAY_PUSH(question.arena, &series.samples, *sample);
    }
    ARRAY_PUSH(question.arena, &series.samples, end);
    if (samples.count > 1 && samples.items[samples.count - 1].totals.bytes > end.totals.bytes) {
        series.compared--;
        question.heap = reopen(question.arena, latest_path);
    }
    question.older = first_path && question.heap ? reopen(question.arena, first_path) : NULL;
    return report_series(&question, &series, error);
}
