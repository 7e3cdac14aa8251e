/* `run --at peak`: keeping the largest heap seen so far at the run's path.
 *
 * Nobody knows that a moment is the peak until it has passed, so each new high of resident memory
 * starts a dump. The steps are geometric, so that all the forks together cost a fixed multiple of
 * the last. A dump replaces the file only if its objects are larger than the file's. */
#include "cpython/run/run.h"

#include "cpython/dump/dump.h"
#include "platform/background.h"
#include "platform/process.h"

enum {
    /* The rise that starts a dump, and the one that will not wait for the last to end. */
    STEP_PERCENT = 2,
    URGENT_STEP_PERCENT = 10,
    LEAST_STEP = 1000 * 1000,
};

static const RunSettings *settings;
static uint64_t saved_bytes;

/* The last attempt. `twin` is NULL if it was refused. */
static struct {
    Twin *twin;
    uint64_t resident, blocks;
} last;

static bool
is_due(void)
{
    bool is_running = last.twin != NULL && !twin_wait_for(last.twin, 0);
    uint64_t step = last.resident / 100 * (is_running ? URGENT_STEP_PERCENT : STEP_PERCENT);
    return process_memory_use().resident >= last.resident + LARGER(step, LEAST_STEP);
}

static void
await_last(bool is_cancelled)
{
    Error error;
    if (twin_outcome(last.twin, &error)) {
        const Totals *totals = twin_result(last.twin);
        saved_bytes = LARGER(saved_bytes, totals->bytes);
    }
    else if (!is_cancelled) {
        sampler_note_failure(&error);
    }
}

/* The program waits meanwhile, so this moment cannot slip away. Resident memory can stay high after
 * the data is gone; so the last dump is given up only if there are no fewer objects now. */
static bool
take(void *Py_UNUSED(unused), Error *error)
{
    if (!is_due()) {
        return true; /* it fell while we waited for the GIL */
    }
    uint64_t blocks = count_blocks();
    if (last.twin != NULL) {
        await_last(blocks >= last.blocks && blocks > 0 && twin_cancel(last.twin));
        twin_release(last.twin);
    }
    char occasion[48];
    snprintf(occasion, sizeof occasion, "at its peak after %.1f s",
             clock_seconds() - settings->start_time);
    DumpRequest request = {
        .path = settings->path,
        .options = {.with_values = settings->with_values, .occasion = occasion},
        .least_bytes = saved_bytes,
    };
    last.resident = process_memory_use().resident;
    last.blocks = blocks;
    last.twin = dump_start(&request, error);
    return last.twin != NULL;
}

bool
peak_start(const RunSettings *run_settings, Error *error)
{
    static const Sampler sampler = {is_due, take};
    settings = run_settings;
    last.resident = process_memory_use().resident;
    return sampler_start(&sampler, error);
}

uint64_t
peak_finish(void)
{
    if (last.twin != NULL) {
        await_last(false);
    }
    return saved_bytes;
}
