/* The helper process behind the ptrace backend, and the memory that the two sides share.
 *
 * Only a tracer can set debug registers, and no thread can trace its own process. So a helper that
 * shares the program's memory stays attached to every thread. It sees each signal first, which
 * serves both directions: it turns a hardware trap into HELPER_SIGNAL with the slots that were hit,
 * and a thread makes a request by sending itself that signal with no slots, which stops the thread
 * until the helper has answered.
 *
 * The signal is not SIGTRAP because the kernel resets that one's action when a thread traps with it
 * blocked, and the next trap would kill the process. A stray SIGURG does nothing. */
#pragma once

#include "platform/threads.h"
#include "platform/watch_backend.h"

#include <stdatomic.h>

enum {
    HELPER_SIGNAL = SIGURG,
};

typedef enum {
    REQUEST_NONE, /* the last one has been answered */
    REQUEST_ADOPT,
    REQUEST_AIM,
    REQUEST_LEAVE,
} HelperRequest;

typedef enum {
    HELPER_GONE, /* the kernel writes this as the helper exits */
    HELPER_WAITING,
    HELPER_PERMITTED,
    HELPER_ATTACHED,
} HelperState;

typedef struct {
    uint32_t id;
    WatchTarget targets[MOST_WATCHES]; /* what its registers hold */
} HelperThread;

typedef struct {
    int process;
    uint32_t first_thread;
    _Atomic int state; /* a HelperState, and a futex */
    _Atomic HelperRequest request;
    int error_number;
    ThreadList to_adopt;
    WatchTarget targets[MOST_WATCHES];
    _Atomic uint64_t hits[MOST_WATCHES];

    /* The helper's own. */
    bool leaving;
    size_t thread_count;
    HelperThread threads[MOST_THREADS];
} Helper;

/* The helper's main function. It has no thread-local storage, and so uses nothing of libc. */
int helper_run(void *helper);

/* Makes `signal` one of refscope's. */
static inline void
helper_mark_signal(siginfo_t *signal, unsigned payload)
{
    signal->si_signo = HELPER_SIGNAL;
    signal->si_code = SI_QUEUE;
    signal->si_value.sival_ptr = (void *)(WATCH_SIGNAL_MARK | payload);
}

static inline bool
helper_read_signal(const siginfo_t *signal, unsigned *payload)
{
    uintptr_t value = (uintptr_t)signal->si_value.sival_ptr;
    *payload = (uint8_t)value;
    return signal->si_code == SI_QUEUE && value >> 8 == WATCH_SIGNAL_MARK >> 8;
}
