/* The thread that starts dumps while the program runs.
 *
 * To the interpreter it is a daemon thread that runs no Python code. It takes the GIL only when a
 * dump is due, and the GIL guards all that it shares with the end of the run. */
#include "cpython/run/run.h"

#include "platform/background.h"

#include <stdatomic.h>

#define SECONDS_BETWEEN_LOOKS 0.005

static Latch is_known_to_python;
static atomic_bool should_stop;
static Error last_failure;

void
sampler_note_failure(const Error *failure)
{
    error_set(&last_failure, failure->kind, "a snapshot was missed: %s", failure->message);
}

const Error *
sampler_failure(void)
{
    return last_failure.message[0] != '\0' ? &last_failure : NULL;
}

static void *
sample(void *argument)
{
    const Sampler *sampler = argument;
    PyGILState_Ensure();
    PyThreadState *thread = PyEval_SaveThread();
    latch_open(&is_known_to_python);
    for (; !should_stop; clock_sleep(SECONDS_BETWEEN_LOOKS)) {
        if (sampler->is_due()) {
            PyEval_RestoreThread(thread);
            Error error;
            if (!should_stop && !arena_protect(sampler->take, NULL, &error)) {
                sampler_note_failure(&error);
            }
            PyEval_SaveThread();
        }
    }
    return NULL;
}

/* Waits until the thread has its state, as making one while Python shuts down would crash. */
bool
sampler_start(const Sampler *sampler, Error *error)
{
    latch_init(&is_known_to_python);
    if (!background_start(sample, (void *)sampler, error)) {
        return false;
    }
    PyThreadState *thread = PyEval_SaveThread();
    latch_wait(&is_known_to_python);
    PyEval_RestoreThread(thread);
    return true;
}

void
sampler_stop(void)
{
    should_stop = true;
}
