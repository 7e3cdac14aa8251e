#include "cpython/leaks/check.h"

#include "cpython/leaks/witness.h"
#include "cpython/module.h"
#include "platform/process.h"
#include "platform/usage.h"

/* A batch ends at whichever of these it reaches first. */
typedef struct {
    int64_t calls;
    double seconds;
} Limit;

/* A short batch is a multiple of many small numbers, for operations that go round a list. The long
 * one has to overflow the caches in common use, the largest of which is re's, with 512 entries. */
static const Limit short_batch_limits[] = {{120, 0}, {1, 0.02}};
static const Limit long_batch_limits[] = {{1500, 0}, {600, 0.2}, {0, 8}};

#define LOCATING_SECONDS 0.1

enum {
    LEAST_SHORT_BATCH = 2,
    LONG_BATCH_MEMORY = 256 << 20,
    CYCLE_CALLS = 6,
};

bool
check_call(Check *check, Batch batch)
{
    int64_t ignored;
    volatile int64_t *progress = check->options->progress ? check->options->progress : &ignored;
    if (check->ledger != NULL) {
        ledger_begin_call(check->ledger, batch);
    }
    *progress = ++check->leaks->calls;
    PyObject *result = PyObject_CallNoArgs(check->options->operation);
    Py_XDECREF(result);
    *progress = -check->leaks->calls;
    return result != NULL && PyErr_CheckSignals() == 0;
}

static bool
call_repeatedly(Check *check, Batch batch, int64_t calls)
{
    for (; calls > 0; calls--) {
        if (!check_call(check, batch)) {
            return false;
        }
    }
    return true;
}

static bool
reaches_any(const Limit *limits, size_t count, Limit done)
{
    for (size_t index = 0; index < count; index++) {
        if (done.calls >= limits[index].calls && done.seconds >= limits[index].seconds) {
            return true;
        }
    }
    return false;
}

/* Each of these returns how many calls it made, or 0 if one of them raised. */

static int64_t
call_until(Check *check, Batch batch, int64_t least, const Limit *limits, size_t limit_count)
{
    double start = usage_clock();
    uint64_t most_resident = process_memory_use().resident + LONG_BATCH_MEMORY;
    for (int64_t calls = 1; check_call(check, batch); calls++) {
        if (calls >= least &&
            (reaches_any(limits, limit_count, (Limit){calls, usage_clock() - start}) ||
             (calls % 16 == 0 && process_memory_use().resident > most_resident))) {
            return calls;
        }
    }
    return 0;
}

/* Only what grows steadily gets this far, so here it pays to note where objects are born. */
static int64_t
run_last_batch(Check *check, int64_t calls)
{
    const Limit locating[] = {{calls, 0}, {0, LOCATING_SECONDS}};
    ledger_locate_births(check->ledger, check->locator);
    int64_t located = call_until(check, BATCH_LAST, 2, locating, LENGTH_OF(locating));
    ledger_locate_births(check->ledger, NULL);
    return located > 0 && call_repeatedly(check, BATCH_LAST, calls - located) ? calls : 0;
}

static int64_t
run_batch(Check *check, const Batches *done, int64_t short_calls)
{
    Batch batch = done->count;
    if (batch == BATCH_LONG) {
        return call_until(check, batch, 4 * short_calls + 3, long_batch_limits,
                          LENGTH_OF(long_batch_limits));
    }
    if (batch == BATCH_LAST) {
        return run_last_batch(check, done->calls[BATCH_LONG] / 3 + 1);
    }
    int64_t calls = batch == BATCH_FIRST ? short_calls : short_calls + short_calls / 2;
    return call_repeatedly(check, batch, calls) ? calls : 0;
}

/* The one before is dropped, unless something still points into it. */
static bool
sample_now(Check *check, Error *error)
{
    if (check->latest != NULL && check->latest != check->baseline &&
        check->leaks->findings.count == 0) {
        arena_destroy(check->latest->snapshot->arena);
    }
    check->latest = NULL;
    check->latest = take_sample(arena_new(check->arena), &check->padding, check->ledger,
                                check->baseline, error);
    check->calls_at_latest = check->latest ? check->leaks->calls : -1;
    return check->latest != NULL;
}

static bool
pad_counts(Check *check, Error *error)
{
    if (!check->options->pads) {
        return true;
    }
    settle_heap();
    if (!sample_now(check, error)) {
        return false;
    }
    padding_add_all(&check->padding, check->latest);
    return true;
}

/* Returns the size of a short batch, or 0 for a failure. */
static int64_t
warm_up(Check *check, Error *error)
{
    const CheckOptions *options = check->options;
    if (!pad_counts(check, error) || !check_call(check, 0) || !pad_counts(check, error)) {
        return 0;
    }
    int64_t affordable = call_until(check, 0, 1, short_batch_limits, LENGTH_OF(short_batch_limits));
    if (affordable == 0 || !call_repeatedly(check, 0, options->warmup - check->leaks->calls)) {
        return 0;
    }
    return LARGER(options->calls ? options->calls : affordable, LEAST_SHORT_BATCH);
}

static bool
measure(Check *check, int64_t short_calls, Error *error)
{
    settle_heap();
    if (!sample_now(check, error)) {
        return false;
    }
    check->baseline = check->latest;
    check->ledger = ledger_open(check->arena);
    Study *study = study_new(check->arena, check->baseline, check->options->ignored);
    const Batches *batches = study_batches(study);
    for (bool is_steady = true; is_steady && batches->count < BATCH_COUNT;) {
        Footprint before = measure_footprint(check->ledger);
        int64_t calls = run_batch(check, batches, short_calls);
        if (calls == 0) {
            return false;
        }
        settle_heap();
        Footprint after = measure_footprint(check->ledger);
        if (!sample_now(check, error)) {
            return false;
        }
        is_steady = study_add_batch(study, check->latest, calls, before, after);
    }
    check->leaks->batches = *batches;
    check->leaks->findings = study_findings(study);
    return true;
}

static bool
look_for_cycles(Check *check, Error *error)
{
    Findings *findings = &check->leaks->findings;
    bool was_enabled = PyGC_Disable();
    ledger_locate_births(check->ledger, check->locator);
    bool called = call_repeatedly(check, BATCH_COUNT, CYCLE_CALLS);
    ledger_locate_births(check->ledger, NULL);
    if (was_enabled) {
        PyGC_Enable();
    }
    if (called && findings->count == 0 && ledger_count_objects(check->ledger, BATCH_COUNT) < 2) {
        check->calls_at_latest = check->leaks->calls; /* nothing that a sample would show */
        return true;
    }
    if (!called || !sample_now(check, error)) {
        return false;
    }
    find_collectable_cycles(check->latest, CYCLE_CALLS, findings);
    return true;
}

/* For these the Python line is enough, and it costs no search for symbols. */
static void
name_birthplaces(Check *check)
{
    ARRAY_EACH (finding, &check->leaks->findings) {
        for (int index = 0; finding->kind != LEAK_ORPHAN && index < finding->birthplaces.count;
             index++) {
            blame_python_birthplace(finding, finding->birthplaces.items[index].place, &check->log);
        }
    }
}

static bool
run_check(void *context, Error *error)
{
    Check *check = context;
    trace_log_init(&check->log, check->arena, 0, locator_interpreter_address());
    check->locator = locator_new(&check->log);
    int64_t short_calls = warm_up(check, error);
    if (short_calls == 0 || !measure(check, short_calls, error) || !check_accuse(check) ||
        (check->options->finds_cycles && !look_for_cycles(check, error))) {
        return false;
    }
    name_birthplaces(check);
    return true;
}

static bool
review_padding(void *context, Error *error)
{
    Check *check = context;
    return check->calls_at_latest == check->leaks->calls || check->padding.all.count == 0 ||
           sample_now(check, error);
}

static void
clean_up(Check *check)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    witness_dismiss(check->witness);
    ledger_close(check->ledger);
    check->ledger = NULL;
    Error ignored;
    arena_protect(review_padding, check, &ignored);
    padding_remove(&check->padding);
    PyErr_Restore(type, value, traceback);
}

bool
check_for_leaks(Arena *arena, const CheckOptions *options, Leaks *leaks, Error *error)
{
    static bool is_running;
    if (!require_known_interpreter(error) || !locator_prepare()) {
        return false;
    }
    if (is_running) {
        return FAIL(error, ERROR_INPUT, "a leak check is already running in this process");
    }
    is_running = true;
    *leaks = (Leaks){.fail_on_cycle = options->fail_on_cycle, .has_immortals = PYTHON_AT_LEAST(12)};
    Check check = {options, arena, leaks, {arena}};
    bool checked = arena_protect(run_check, &check, error);
    clean_up(&check);
    is_running = false;
    return checked;
}
