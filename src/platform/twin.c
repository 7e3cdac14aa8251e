#include "platform/twin.h"

#include "base/arena.h"
#include "platform/background.h"
#include "platform/headroom.h"
#include "platform/process.h"
#include "platform/threads.h"

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS_PER_SECOND = 200, /* of the keeper */
    MOST_IDLE_SECONDS = 30,
    NICENESS = 5, /* on a shared CPU, the program gets three parts in four */
};

typedef enum {
    STAGE_WORKING,
    STAGE_CANCELLED,
    STAGE_WRITING,
    STAGE_SUCCEEDED,
    STAGE_FAILED,
} Stage;

/* Lives in a shared mapping. A child that the program forks shares it too, and must leave it be. */
struct Twin {
    _Atomic Stage stage;
    Error failure;
    _Alignas(uint64_t) char result[TWIN_RESULT_SIZE];

    TwinJob job;
    char subject[PATH_MAX], cgroup_root[PATH_MAX];
    pid_t parent, process;
    Latch has_ended;
    atomic_int owners; /* the caller and the keeper */
    atomic_bool outcome_was_read;
};

/* Not a flag, which a forked child would inherit. */
static _Atomic pid_t process_with_a_twin;

/* ---- In the twin ---- */

/* A connection or a lock that the program closes must not stay open here. */
static void
close_descriptors(void)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, STDERR_FILENO + 1, UINT_MAX, 0) == 0) {
        return;
    }
#endif
    KernelFile status; /* before Linux 5.9 */
    kernel_file_read(&status, "/proc/self/status");
    for (int last = (int)kernel_file_number(&status, "FDSize:"); last > STDERR_FILENO; last--) {
        close(last);
    }
}

static bool
do_work(void *context, Error *error)
{
    Twin *twin = context;
    return twin->job.work(twin, twin->job.context, error);
}

/* Signals stay blocked, so that none of the program's handlers runs here, not even for a fault. */
static _Noreturn void
live_as_twin(Twin *twin)
{
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    sched_yield(); /* the program may be waiting for this very CPU */
    close_descriptors();
    process_volunteer_for_oom_kill();
    prctl(PR_SET_NAME, TWIN_NAME);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGTERM, SIG_DFL);
    signal_unblock(SIGTERM);
    twin->stage = arena_protect(do_work, twin, &twin->failure) ? STAGE_SUCCEEDED : STAGE_FAILED;
    _exit(0);
}

void
twin_begin_output(Twin *twin)
{
    Stage expected = STAGE_WORKING;
    if (!atomic_compare_exchange_strong(&twin->stage, &expected, STAGE_WRITING)) {
        _exit(0);
    }
}

/* ---- In the keeper ---- */

typedef struct {
    struct timespec used;
    int idle_rounds;
} Pulse;

static bool
is_deadlocked(const Twin *twin, Pulse *pulse)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(twin->process, &clock) != 0 || clock_gettime(clock, &used) != 0) {
        return false;
    }
    bool is_idle = used.tv_sec == pulse->used.tv_sec && used.tv_nsec == pulse->used.tv_nsec;
    *pulse = (Pulse){used, is_idle ? pulse->idle_rounds + 1 : 0};
    return twin->stage == STAGE_WORKING &&
           pulse->idle_rounds > MOST_IDLE_SECONDS * ROUNDS_PER_SECOND;
}

/* NULL while it may live. */
static const char *
reason_to_kill(const Twin *twin, Pulse *pulse)
{
    if (twin->stage == STAGE_CANCELLED ||
        (twin->job.is_wanted != NULL && !twin->job.is_wanted(twin->subject))) {
        return "it was no longer wanted";
    }
    if (headroom_measure(twin->cgroup_root).bytes < TWIN_MEMORY_RESERVE) {
        return "memory was about to run out";
    }
    return is_deadlocked(twin, pulse) ? "it made no progress" : NULL;
}

static int
kill_and_reap(const Twin *twin)
{
    int status = 0;
    kill(twin->process, SIGKILL);
    waitpid(twin->process, &status, __WALL);
    return status;
}

static void
record_outcome(Twin *twin, const char *reason, int status)
{
    if (twin->stage == STAGE_SUCCEEDED) {
        return;
    }
    Error *failure = &twin->failure;
    if (twin->stage == STAGE_FAILED) {
        if (failure->kind == ERROR_MEMORY) { /* its own, which is not the program's */
            error_set(failure, ERROR_UNSUPPORTED, "the dump ran out of memory");
        }
    }
    else if (reason != NULL || !WIFSIGNALED(status)) {
        error_set(failure, ERROR_UNSUPPORTED, "the dump was stopped, as %s",
                  reason ? reason : "its process ended early");
    }
    else {
        error_set(failure, ERROR_UNSUPPORTED, "the dump's process was killed by signal %d%s",
                  WTERMSIG(status),
                  WTERMSIG(status) == SIGKILL ? ", perhaps for lack of memory" : "");
    }
    twin->stage = STAGE_FAILED;
}

static void *
keep(void *argument)
{
    Twin *twin = argument;
    Pulse pulse = {0};
    const char *reason = NULL;
    int status = 0;
    do {
        clock_sleep(1.0 / ROUNDS_PER_SECOND);
    } while (waitpid(twin->process, &status, __WALL | WNOHANG) == 0 &&
             (reason = reason_to_kill(twin, &pulse)) == NULL);
    record_outcome(twin, reason, reason ? kill_and_reap(twin) : status);
    process_with_a_twin = 0;
    latch_open(&twin->has_ended);
    twin_release(twin);
    return NULL;
}

/* ---- In the caller ---- */

/* This runs under arena_protect() for a side effect: a thread's first use of a thread-local
 * variable may call malloc, and must not be left to the twin. */
static bool
split(void *context, Error *error)
{
    Twin *twin = context;
    sigset_t mask = signal_block_all();
    pid_t process = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (process == 0) {
        live_as_twin(twin);
    }
    twin->process = process;
    bool started = process > 0 || FAIL_FROM_ERRNO(error, "cannot fork to dump the heap");
    if (started && !background_start(keep, twin, error)) {
        kill_and_reap(twin);
        started = false;
    }
    signal_restore_mask(&mask);
    return started;
}

static Twin *
new_twin(const TwinJob *job, Error *error)
{
    Twin *twin =
        mmap(NULL, sizeof *twin, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (twin == MAP_FAILED) {
        error_set_from_errno(error, "cannot start a dump");
        return NULL;
    }
    twin->job = *job;
    twin->parent = getpid();
    twin->owners = 2;
    snprintf(twin->subject, sizeof twin->subject, "%s", job->subject ? job->subject : "");
    snprintf(twin->cgroup_root, sizeof twin->cgroup_root, "%s", headroom_cgroup_root());
    latch_init(&twin->has_ended);
    if (!arena_protect(split, twin, error)) {
        munmap(twin, sizeof *twin);
        return NULL;
    }
    return twin;
}

Twin *
twin_start(const TwinJob *job, Error *error)
{
    if (atomic_exchange(&process_with_a_twin, getpid()) == getpid()) {
        error_set(error, ERROR_INPUT,
                  "another dump of this process is running; wait for it to end");
        return NULL;
    }
    Twin *twin = new_twin(job, error);
    if (twin == NULL) {
        process_with_a_twin = 0;
    }
    return twin;
}

static bool
is_inherited(const Twin *twin)
{
    return twin->parent != getpid();
}

void
twin_release(Twin *twin)
{
    if (!is_inherited(twin)) {
        if (--twin->owners > 0) {
            return;
        }
        if (twin->job.tell != NULL && !twin->outcome_was_read) {
            twin->job.tell(twin->subject, twin->stage == STAGE_FAILED ? &twin->failure : NULL);
        }
    }
    munmap(twin, sizeof *twin);
}

uint64_t
twin_process_id(const Twin *twin)
{
    return (uint64_t)twin->process;
}

bool
twin_wait_for(Twin *twin, double seconds)
{
    return is_inherited(twin) || latch_wait_for(&twin->has_ended, seconds);
}

bool
twin_outcome(Twin *twin, Error *error)
{
    if (is_inherited(twin)) {
        return FAIL(error, ERROR_INPUT, "only the process that started a dump can wait for it");
    }
    latch_wait(&twin->has_ended);
    twin->outcome_was_read = true;
    if (twin->stage == STAGE_FAILED) {
        *error = twin->failure;
    }
    return twin->stage == STAGE_SUCCEEDED;
}

void *
twin_result(Twin *twin)
{
    return twin->result;
}

bool
twin_cancel(Twin *twin)
{
    Stage expected = STAGE_WORKING;
    return atomic_compare_exchange_strong(&twin->stage, &expected, STAGE_CANCELLED);
}
