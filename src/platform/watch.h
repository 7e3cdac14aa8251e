/* Hardware watchpoints and breakpoints on this process, in all of its threads.
 *
 * The CPU has four debug registers. A Watch holds one from watch_claim() to watch_release(), and
 * can be aimed anywhere meanwhile. A hit interrupts the thread that caused it, and the watch's
 * callback runs on that thread, in a signal handler: just after a write, or just before an
 * instruction. Callbacks never run at the same time as each other or as a function of this file.
 *
 * The registers are reached through perf_event_open where the host allows it, and otherwise through
 * a helper process that uses ptrace. REFSCOPE_WATCH=perf or =ptrace in the environment insists on
 * one. A forked child and an executed program are not watched; in the child, every Watch has been
 * released. Other senders' signals reach the handler that the program had installed. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <ucontext.h>

enum {
    MOST_WATCHES = 4,
};

typedef enum {
    WATCH_NOTHING,
    WATCH_WRITES,    /* to the aligned 8 bytes at the address */
    WATCH_EXECUTION, /* of the instruction at the address */
} WatchKind;

typedef struct {
    WatchKind kind;
    uintptr_t address;
} WatchTarget;

typedef struct {
    const ucontext_t *registers; /* see platform/unwind.h */
    uint32_t thread;             /* the kernel's id */
} Trap;

/* Fill in the first two fields. A claimed Watch must not move. */
typedef struct {
    void (*on_trap)(void *context, const Trap *trap);
    void *context;
    bool claimed;
    int slot;
    WatchTarget target;
    uint64_t traps;  /* calls of the callback */
    uint64_t missed; /* once released: hits with no call, as in a thread that blocks signals */
} Watch;

/* Takes a register, aimed at nothing. The error says what to change. Not for use in a callback. */
bool watch_claim(Watch *watch, Error *error);

/* The error that a fifth claim gets. */
void watch_explain_shortage(Error *error);

/* Takes effect in every thread, present and future. A callback may call it, for any watch. Returns
 * false if the watch is not claimed or the kernel refuses the address. */
bool watch_aim(Watch *watch, WatchKind kind, uintptr_t address);

/* Accepts a watch that is not claimed. Not for use in a callback. */
void watch_release(Watch *watch);

/* Holds off other threads' callbacks, to change what they read. Pass on the result, which is false
 * where the calls nest. This thread must hit no watch in between. */
bool watch_lock(void);
void watch_unlock(bool taken);

/* "perf_event_open" or "ptrace" while any watch is claimed, and otherwise NULL. */
const char *watch_method(void);

/* The signal that brings the traps, or 0 while no watch is claimed. */
int watch_signal(void);

/* Put these around code that sets the action for watch_signal(). In between, nothing is watched and
 * the program's own action is in place; afterwards its new action gets other senders' signals. */
void watch_lend_signal(void);
void watch_retake_signal(void);

/* False if the action was replaced without those two calls, so that traps go astray. */
bool watch_has_signal(void);
