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

/* The signal from a perf event came with Linux 5.13, and older headers lack its fields. */
#if HAVE_WATCHPOINTS
#  include <linux/perf_event.h>
#endif
#ifdef PERF_ATTR_SIZE_VER7
#  define HAVE_PERF_SIGNALS 1
#else
#  define HAVE_PERF_SIGNALS 0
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
