/* Debug registers through ptrace: the program's side of watch_helper.h. */
#include "platform/watch_helper.h"

#if HAVE_WATCHPOINTS

#  include "platform/pages.h"

#  include <errno.h>
#  include <linux/futex.h>
#  include <sched.h>
#  include <sys/prctl.h>
#  include <sys/syscall.h>
#  include <sys/wait.h>
#  include <unistd.h>

enum {
    MOST_ATTEMPTS = 100,
};

typedef struct {
    _Alignas(16) char stack[64 << 10];
    /* Compilers read the stack protector's canary through the thread pointer. */
    void *thread_block[512];
    Helper helper;
    pid_t id;
    unsigned open_slots;
} HelperProcess;

static HelperProcess *process;

/* Signals of one number merge, so the request is lost if another sender's is pending. */
static bool
ask(HelperRequest request)
{
    Helper *helper = &process->helper;
    siginfo_t signal = {0};
    helper_mark_signal(&signal, 0);
    sigset_t mask = signal_unblock(HELPER_SIGNAL);
    helper->request = request;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && helper->request != REQUEST_NONE; attempt++) {
        syscall(SYS_rt_tgsigqueueinfo, helper->process, thread_id(), HELPER_SIGNAL, &signal);
    }
    signal_restore_mask(&mask);
    errno = helper->request == REQUEST_NONE ? helper->error_number : ESRCH;
    return errno == 0;
}

static void
forget(void)
{
    pages_unmap(process, sizeof *process);
    process = NULL;
}

static void
stop_helper(void)
{
    if (process->helper.state == HELPER_ATTACHED && !ask(REQUEST_LEAVE) &&
        process->helper.state != HELPER_GONE) {
        kill(process->id, SIGKILL);
    }
    while (waitpid(process->id, NULL, __WALL) < 0 && errno == EINTR) {
    }
    forget();
}

/* The helper shares memory and descriptors, so that it copies no page table and keeps no pipe open.
 * It sends no signal when it ends, which also hides it from the program's wait(). It blocks every
 * signal, since those of the terminal reach it too. */
static bool
clone_helper(Error *error)
{
    Helper *helper = &process->helper;
    helper->process = getpid();
    helper->first_thread = thread_id();
    helper->state = HELPER_WAITING;
    process->thread_block[0] = process->thread_block;
    sigset_t mask = signal_block_all();
    process->id = clone(helper_run, process->stack + sizeof process->stack,
                        CLONE_VM | CLONE_FILES | CLONE_SETTLS | CLONE_CHILD_CLEARTID, helper, NULL,
                        process->thread_block, &helper->state);
    bool started = process->id > 0 || FAIL_FROM_ERRNO(error, "cannot start a helper");
    signal_restore_mask(&mask);
    return started;
}

static bool
let_helper_attach(Error *error)
{
    Helper *helper = &process->helper;
    prctl(PR_SET_PTRACER, process->id); /* fails where there is no Yama to ask */
    int waiting = HELPER_WAITING;
    atomic_compare_exchange_strong(&helper->state, &waiting, HELPER_PERMITTED);
    syscall(SYS_futex, &helper->state, FUTEX_WAKE, 1);
    while (helper->state == HELPER_PERMITTED) {
        syscall(SYS_futex, &helper->state, FUTEX_WAIT, HELPER_PERMITTED, NULL);
    }
    errno = helper->error_number ? helper->error_number : ESRCH;
    return helper->state == HELPER_ATTACHED || FAIL_FROM_ERRNO(error, "cannot attach");
}

/* An attached thread's new threads attach by themselves. The others' are found by looking again. */
static bool
adopt_threads(Error *error)
{
    static ThreadList after;
    ThreadList *before = &process->helper.to_adopt;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (!threads_list(before, error) ||
            !(ask(REQUEST_ADOPT) || FAIL_FROM_ERRNO(error, "cannot attach")) ||
            !threads_list(&after, error)) {
            return false;
        }
        if (!threads_were_added(before, &after)) {
            break;
        }
    }
    return true;
}

static bool
start_helper(Error *error)
{
    process = pages_map(sizeof *process);
    if (process == NULL) {
        return FAIL(error, ERROR_MEMORY, "out of memory");
    }
    if (!clone_helper(error)) {
        forget();
        return false;
    }
    if (!let_helper_attach(error) || !adopt_threads(error)) {
        stop_helper();
        return false;
    }
    return true;
}

static bool
open_slot(int slot, Error *error)
{
    if (process == NULL && !start_helper(error)) {
        return false;
    }
    process->open_slots |= 1U << slot;
    process->helper.hits[slot] = 0;
    return true;
}

static bool
aim_slot(int slot, WatchTarget target)
{
    process->helper.targets[slot] = target;
    if (ask(REQUEST_AIM)) {
        return true;
    }
    /* A refused address has switched the other slots off too. */
    process->helper.targets[slot] = (WatchTarget){WATCH_NOTHING};
    ask(REQUEST_AIM);
    return false;
}

static uint64_t
close_slot(int slot)
{
    aim_slot(slot, (WatchTarget){WATCH_NOTHING});
    uint64_t hits = process->helper.hits[slot];
    process->open_slots &= ~(1U << slot);
    if (process->open_slots == 0) {
        stop_helper();
    }
    return hits;
}

const WatchBackend ptrace_backend = {
    "ptrace", HELPER_SIGNAL, open_slot, aim_slot, close_slot, forget, helper_read_signal,
};

#endif
