#include "platform/watch.h"

#include "base/array.h"
#include "platform/threads.h"
#include "platform/unwind.h"
#include "platform/watch_backend.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

static const WatchBackend *backend; /* NULL while no watch is claimed */
static Watch *watches[MOST_WATCHES];
static struct sigaction program_action;

/* The thread that may touch the above, or 0. A signal handler cannot wait for a mutex. */
static _Atomic uint32_t owner;

bool
watch_lock(void)
{
    uint32_t self = thread_id();
    for (uint32_t holder = 0; !atomic_compare_exchange_strong(&owner, &holder, self); holder = 0) {
        if (holder == self) {
            return false;
        }
        sched_yield();
    }
    return true;
}

void
watch_unlock(bool taken)
{
    if (taken) {
        owner = 0;
    }
}

/* Signals of one number merge, so one of them stands for every watch on the same target. */
static unsigned
with_twins(unsigned slots)
{
    for (int hit = 0; hit < MOST_WATCHES; hit++) {
        for (int other = 0; (slots >> hit & 1) && watches[hit] && other < MOST_WATCHES; other++) {
            if (watches[other] && watches[other]->target.kind == watches[hit]->target.kind &&
                watches[other]->target.address == watches[hit]->target.address) {
                slots |= 1U << other;
            }
        }
    }
    return slots;
}

static void
call_watches(unsigned slots, const ucontext_t *registers)
{
    Trap trap = {.registers = registers, .thread = owner};
    for (int slot = 0; slot < MOST_WATCHES; slot++) {
        Watch *watch = watches[slot];
        if ((slots >> slot & 1) && watch != NULL && watch->target.kind != WATCH_NOTHING) {
            watch->traps++;
            watch->on_trap(watch->context, &trap);
        }
    }
}

/* Does what would have happened without refscope. Only SIGTRAP's default is to do anything. */
static void
pass_to_program(int number, siginfo_t *signal, void *registers)
{
    if (program_action.sa_handler == SIG_DFL) {
        if (number == SIGTRAP) {
            sigaction(number, &program_action, NULL);
            raise(number);
        }
    }
    else if (program_action.sa_handler == SIG_IGN) {
        return;
    }
    else if (program_action.sa_flags & SA_SIGINFO) {
        program_action.sa_sigaction(number, signal, registers);
    }
    else {
        program_action.sa_handler(number);
    }
}

/* The faster one first. */
static const WatchBackend *const backends[] = {
#if HAVE_PERF_SIGNALS
    &perf_backend,
#endif
#if HAVE_WATCHPOINTS
    &ptrace_backend,
#endif
    NULL,
};

static void
on_signal(int number, siginfo_t *signal, void *registers)
{
    const WatchBackend *const *sender = backends;
    unsigned slots = 0;
    while (*sender != NULL && !((*sender)->signal == number && (*sender)->decode(signal, &slots))) {
        sender++;
    }
    if (*sender == NULL) {
        pass_to_program(number, signal, registers);
        return;
    }
    int saved_errno = errno;
    if (watch_lock()) {
        call_watches(with_twins(slots), registers);
        watch_unlock(true);
    }
    errno = saved_errno;
}

/* Other handlers wait while a callback runs. Faults and traps cannot: the kernel would answer a
 * blocked one by resetting its action. */
static void
take_signal(void)
{
    struct sigaction action = {
        .sa_sigaction = on_signal,
        .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER,
    };
    const int urgent[] = {SIGTRAP, SIGSEGV, SIGBUS, backend->signal};
    sigfillset(&action.sa_mask);
    for (size_t index = 0; index < LENGTH_OF(urgent); index++) {
        sigdelset(&action.sa_mask, urgent[index]);
    }
    sigaction(backend->signal, &action, &program_action);
}

bool
watch_has_signal(void)
{
    struct sigaction action;
    return backend == NULL ||
           (sigaction(backend->signal, NULL, &action) == 0 && action.sa_sigaction == on_signal);
}

/* Ignoring a signal discards it where it is pending: a thread that had it blocked would otherwise
 * die of it later. */
static void
return_signal(void)
{
    struct sigaction replaced;
    sigaction(backend->signal, &(struct sigaction){.sa_handler = SIG_IGN}, &replaced);
    sigaction(backend->signal, replaced.sa_sigaction == on_signal ? &program_action : &replaced,
              NULL);
}

static void
release_all_in_child(void)
{
    owner = 0;
    if (backend == NULL) {
        return;
    }
    for (int slot = 0; slot < MOST_WATCHES; slot++) {
        if (watches[slot] != NULL) {
            watches[slot]->claimed = false;
            watches[slot] = NULL;
        }
    }
    backend->forget();
    return_signal();
    backend = NULL;
}

static void
prepare_process(void)
{
    pthread_atfork(NULL, NULL, release_all_in_child);
    unwind_prepare();
}

void
watch_explain_shortage(Error *error)
{
    error_set(
        error, ERROR_UNSUPPORTED,
        "the CPU has four watchpoints and all are in use; trace at most four objects at a time");
}

static bool
occupy_slot(Watch *watch, Error *error)
{
    int slot = 0;
    while (slot < MOST_WATCHES && watches[slot] != NULL) {
        slot++;
    }
    if (slot == MOST_WATCHES) {
        watch_explain_shortage(error);
        return false;
    }
    if (!backend->open(slot, error)) {
        return false;
    }
    *watch = (Watch){watch->on_trap, watch->context, .claimed = true, .slot = slot};
    watches[slot] = watch;
    return true;
}

static void
ignore_trap(void *context, const Trap *trap)
{
    (void)context;
    (void)trap;
}

/* Some hypervisors accept a watchpoint and never fire it, and a debugger keeps the trap for itself.
 * So one is tried, with the lock let go for the handler to take. */
static bool
fires(Watch *watch, Error *error)
{
    static volatile uint64_t probe;
    Watch original = *watch;
    watch->on_trap = ignore_trap;
    sigset_t mask = signal_unblock(backend->signal);
    watch_aim(watch, WATCH_WRITES, (uintptr_t)&probe);
    watch_unlock(true);
    probe++;
    watch_lock();
    watch_aim(watch, WATCH_NOTHING, 0);
    signal_restore_mask(&mask);
    watch->on_trap = original.on_trap;
    return watch->traps > 0 || FAIL(error, ERROR_UNSUPPORTED, "a trial watchpoint did not fire");
}

static void
vacate_slot(Watch *watch)
{
    uint64_t hits = backend->close(watch->slot);
    watch->missed = hits > watch->traps ? hits - watch->traps : 0;
    watch->claimed = false;
    watches[watch->slot] = NULL;
}

static void
stop_backend_if_idle(void)
{
    for (int slot = 0; slot < MOST_WATCHES; slot++) {
        if (watches[slot] != NULL) {
            return;
        }
    }
    return_signal();
    backend = NULL;
}

static bool
start_backend(const WatchBackend *candidate, Watch *watch, Error *error)
{
    backend = candidate;
    take_signal();
    if (occupy_slot(watch, error) && !fires(watch, error)) {
        vacate_slot(watch);
    }
    stop_backend_if_idle();
    return watch->claimed;
}

static bool
explain_refusal(const char *reasons, Error *error)
{
    uint32_t debugger = debugger_id();
    if (debugger != 0) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "cannot set a watchpoint (%s): process %u is debugging this one; run without "
                    "the debugger",
                    reasons, debugger);
    }
    return FAIL(error, ERROR_UNSUPPORTED,
                "cannot set a watchpoint (%s); allow perf_event_open (sysctl "
                "kernel.perf_event_paranoid=2, or docker run --cap-add PERFMON) or ptrace (sysctl "
                "kernel.yama.ptrace_scope=1, or --cap-add SYS_PTRACE)",
                reasons);
}

static bool
start_any_backend(Watch *watch, Error *error)
{
    if (backends[0] == NULL) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "watchpoints are not supported on this CPU; tracing needs x86-64");
    }
    const char *wanted = getenv("REFSCOPE_WATCH");
    Error reasons = {0};
    for (const WatchBackend *const *candidate = backends; *candidate != NULL; candidate++) {
        if (wanted != NULL && strncmp((*candidate)->name, wanted, strlen(wanted)) != 0) {
            continue;
        }
        if (start_backend(*candidate, watch, error)) {
            return true;
        }
        Error earlier = reasons;
        error_set(&reasons, ERROR_UNSUPPORTED, "%s%s%s: %s", earlier.message,
                  earlier.message[0] ? "; " : "", (*candidate)->name, error->message);
    }
    if (reasons.message[0] == '\0') {
        return FAIL(error, ERROR_INPUT, "REFSCOPE_WATCH must be perf or ptrace, not '%s'", wanted);
    }
    return explain_refusal(reasons.message, error);
}

bool
watch_claim(Watch *watch, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    watch->claimed = false;
    bool taken = watch_lock();
    bool claimed = backend ? occupy_slot(watch, error) : start_any_backend(watch, error);
    watch_unlock(taken);
    return claimed;
}

bool
watch_aim(Watch *watch, WatchKind kind, uintptr_t address)
{
    bool taken = watch_lock();
    WatchTarget target = {kind, kind == WATCH_NOTHING ? 0 : address};
    bool unchanged = target.kind == watch->target.kind && target.address == watch->target.address;
    bool aimed = watch->claimed && (unchanged || backend->aim(watch->slot, target));
    watch->target = aimed ? target : (WatchTarget){WATCH_NOTHING};
    watch_unlock(taken);
    return aimed;
}

void
watch_release(Watch *watch)
{
    bool taken = watch_lock();
    if (watch->claimed) {
        vacate_slot(watch);
        stop_backend_if_idle();
    }
    watch_unlock(taken);
}

const char *
watch_method(void)
{
    return backend ? backend->name : NULL;
}

int
watch_signal(void)
{
    return backend ? backend->signal : 0;
}

/* A Watch keeps its target while the register is off. */
static void
switch_registers(bool on)
{
    for (int slot = 0; slot < MOST_WATCHES; slot++) {
        if (watches[slot] != NULL) {
            backend->aim(slot, on ? watches[slot]->target : (WatchTarget){WATCH_NOTHING});
        }
    }
}

void
watch_lend_signal(void)
{
    bool taken = watch_lock();
    if (backend != NULL) {
        switch_registers(false);
        return_signal();
    }
    watch_unlock(taken);
}

void
watch_retake_signal(void)
{
    bool taken = watch_lock();
    if (!watch_has_signal()) {
        take_signal();
        switch_registers(true);
    }
    watch_unlock(taken);
}
