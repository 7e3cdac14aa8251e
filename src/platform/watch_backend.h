/* What watch.c needs from a way of reaching the debug registers. It makes one call at a time. */
#pragma once

#include "platform/watch.h"

#include <signal.h>

/* Other CPUs trap before the write, and would need it stepped over or emulated. */
#ifndef HAVE_WATCHPOINTS
#  if defined(__x86_64__) && defined(__LP64__)
#    define HAVE_WATCHPOINTS 1
#  else
#    define HAVE_WATCHPOINTS 0
#  endif
#endif

/* Tells refscope's signals from anyone else's. The low byte is free for a payload. */
#define WATCH_SIGNAL_MARK UINT64_C(0x72656673636F7000)

typedef struct {
    const char *name;
    int signal;

    /* An open slot is aimed at nothing. Closing returns its hits since it was opened. */
    bool (*open)(int slot, Error *error);
    bool (*aim)(int slot, WatchTarget target);
    uint64_t (*close)(int slot);

    /* Drops all state in a forked child, and leaves the parent's watches as they are. */
    void (*forget)(void);

    /* Returns false for another sender's signal. Otherwise sets a bit for each slot that was hit,
     * or none if the signal comes late, when the thread has moved on. */
    bool (*decode)(const siginfo_t *signal, unsigned *slots);
} WatchBackend;

extern const WatchBackend perf_backend, ptrace_backend;
