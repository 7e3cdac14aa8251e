/* A twin: a copy of this process that does one job, while the process goes on.
 *
 * The program never learns of it. The twin is made by a raw clone(), so no fork hook runs; and it
 * has no exit signal, so there is no SIGCHLD and wait() passes it over. A thread of ours, the
 * keeper, reaps it. The keeper also kills it if memory runs short, so that the kernel need not
 * choose; and if the kernel must choose, it takes the twin first.
 *
 * Only the calling thread is copied, and locks that others held stay locked for ever. So the work
 * must not call malloc or use a stdio stream. A process has one twin at a time. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define TWIN_NAME "refscope-dump" /* as ps shows it */

enum {
    /* The keeper ends a twin that leaves less memory than this. */
    TWIN_MEMORY_RESERVE = 32 * 1000 * 1000,
    TWIN_RESULT_SIZE = 64,
};

typedef struct Twin Twin;

typedef struct {
    /* Runs in the twin, under arena_protect(), with no descriptor open but the standard three. */
    bool (*work)(Twin *twin, void *context, Error *error);
    void *context;

    /* The rest is optional. These may be called from the keeper, with a copy of `subject`. */
    const char *subject;
    /* Asked now and then. The twin is killed once the answer is no. */
    bool (*is_wanted)(const char *subject);
    /* Is told how it went, if the twin is released with its outcome unread. NULL is success. */
    void (*tell)(const char *subject, const Error *failure);
} TwinJob;

/* Returns NULL on failure. Otherwise twin_release() must follow, at any time. */
Twin *twin_start(const TwinJob *job, Error *error);
void twin_release(Twin *twin);

uint64_t twin_process_id(const Twin *twin);

/* Returns whether it has ended and been reaped. A signal may cut the wait short. */
bool twin_wait_for(Twin *twin, double seconds);

/* Waits for the end, and returns what the work did. */
bool twin_outcome(Twin *twin, Error *error);

/* TWIN_RESULT_SIZE bytes that both sides see. */
void *twin_result(Twin *twin);

/* Ends the twin soon, unless it has begun its output. Returns whether it will. */
bool twin_cancel(Twin *twin);

/* Called by the work before it writes anything. From then on it cannot be cancelled, and may block
 * for as long as it likes; until then, a twin that uses no CPU is taken to be deadlocked. */
void twin_begin_output(Twin *twin);
