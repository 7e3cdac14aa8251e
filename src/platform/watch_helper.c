#include "platform/watch_helper.h"

#if HAVE_WATCHPOINTS

#  include <errno.h>
#  include <limits.h>
#  include <linux/futex.h>
#  include <sys/prctl.h>
#  include <sys/ptrace.h>
#  include <sys/syscall.h>
#  include <sys/user.h>
#  include <sys/wait.h>

enum {
    STATUS_REGISTER = 6,
    CONTROL_REGISTER = 7,
    ALL_SLOTS = (1 << MOST_WATCHES) - 1,
};

/* Returns minus the error number on failure. libc's wrappers would store it in errno. */
static long
system_call(long number, long first, long second, long third, long fourth)
{
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

static long
trace(long request, uint32_t thread, long address, long data)
{
    return system_call(SYS_ptrace, request, thread, address, data);
}

static long
register_offset(int number)
{
    return (long)(offsetof(struct user, u_debugreg) + (size_t)number * sizeof(long));
}

static long
set_register(uint32_t thread, int number, uintptr_t value)
{
    return trace(PTRACE_POKEUSER, thread, register_offset(number), (long)value);
}

/* The slots that the thread has hit since its status register was last cleared. */
static unsigned
slots_hit(uint32_t thread)
{
    long status = 0;
    trace(PTRACE_PEEKUSER, thread, register_offset(STATUS_REGISTER), (long)&status);
    return status & ALL_SLOTS;
}

/* A slot has an enable bit, and four bits for the access and the length. */
static uintptr_t
control_bits(int slot, WatchKind kind)
{
    const uintptr_t eight_byte_writes = 0x9;
    uintptr_t access = kind == WATCH_WRITES ? eight_byte_writes : 0;
    return kind == WATCH_NOTHING ? 0 : (uintptr_t)1 << (2 * slot) | access << (16 + 4 * slot);
}

static unsigned
stale_slots(const Helper *helper, const HelperThread *thread)
{
    unsigned stale = 0;
    for (int slot = 0; slot < MOST_WATCHES; slot++) {
        if (thread->targets[slot].kind != helper->targets[slot].kind ||
            thread->targets[slot].address != helper->targets[slot].address) {
            stale |= 1U << slot;
        }
    }
    return stale;
}

/* The kernel checks an address against the length in the control register, so that is cleared
 * first. Returns 0 or an error number. */
static int
update_registers(const Helper *helper, HelperThread *thread)
{
    unsigned stale = stale_slots(helper, thread);
    if (stale == 0) {
        return 0;
    }
    long result = set_register(thread->id, CONTROL_REGISTER, 0);
    uintptr_t control = 0;
    for (int slot = 0; slot < MOST_WATCHES; slot++) {
        WatchTarget target = thread->targets[slot] = helper->targets[slot];
        if (result == 0 && (stale >> slot & 1) && target.kind != WATCH_NOTHING) {
            result = set_register(thread->id, slot, target.address);
        }
        control |= control_bits(slot, target.kind);
    }
    return (int)-(result < 0 ? result : set_register(thread->id, CONTROL_REGISTER, control));
}

static HelperThread *
find_or_add_thread(Helper *helper, uint32_t id)
{
    for (size_t index = 0; index < helper->thread_count; index++) {
        if (helper->threads[index].id == id) {
            return &helper->threads[index];
        }
    }
    /* A clone that is not a thread gets attached too. */
    if (helper->thread_count == MOST_THREADS ||
        system_call(SYS_tgkill, helper->process, id, 0, 0) < 0) {
        return NULL;
    }
    HelperThread *thread = &helper->threads[helper->thread_count++];
    *thread = (HelperThread){.id = id};
    return thread;
}

static void
remove_thread(Helper *helper, uint32_t id)
{
    for (size_t index = 0; index < helper->thread_count; index++) {
        if (helper->threads[index].id == id) {
            helper->threads[index] = helper->threads[--helper->thread_count];
        }
    }
}

static long
adopt(Helper *helper, uint32_t id)
{
    long result =
        trace(PTRACE_SEIZE, id, 0, PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT);
    if (result == 0) {
        find_or_add_thread(helper, id);
    }
    return result;
}

/* An interrupted thread stops before it runs on, and is brought up to date then. So the thread that
 * asked need not wait for one that sleeps in the kernel. */
static void
interrupt_others(const Helper *helper, uint32_t asker)
{
    for (size_t index = 0; index < helper->thread_count; index++) {
        if (helper->threads[index].id != asker) {
            trace(PTRACE_INTERRUPT, helper->threads[index].id, 0, 0);
        }
    }
}

static void
answer(Helper *helper, HelperThread *asker)
{
    if (helper->request == REQUEST_ADOPT) {
        /* This fails for a thread that has ended or is attached already. */
        for (size_t index = 0; index < helper->to_adopt.count; index++) {
            adopt(helper, helper->to_adopt.ids[index]);
        }
    }
    else {
        interrupt_others(helper, asker->id);
    }
    helper->leaving |= helper->request == REQUEST_LEAVE;
    helper->error_number = update_registers(helper, asker);
    helper->request = REQUEST_NONE;
}

/* Returns the signal to deliver in place of a hardware trap. */
static int
translate_trap(Helper *helper, const HelperThread *thread, siginfo_t *signal)
{
    unsigned slots = slots_hit(thread->id) & ~stale_slots(helper, thread);
    set_register(thread->id, STATUS_REGISTER, 0);
    if (slots == 0) {
        return 0;
    }
    for (int slot = 0; slot < MOST_WATCHES; slot++) {
        helper->hits[slot] += slots >> slot & 1;
    }
    uint64_t blocked = 0;
    trace(PTRACE_GETSIGMASK, thread->id, sizeof blocked, (long)&blocked);
    if (blocked >> (HELPER_SIGNAL - 1) & 1) {
        return 0;
    }
    helper_mark_signal(signal, slots);
    trace(PTRACE_SETSIGINFO, thread->id, 0, (long)signal);
    return HELPER_SIGNAL;
}

/* Returns the signal that the thread is to get, or 0. */
static int
filter_signal(Helper *helper, HelperThread *thread, int number)
{
    siginfo_t signal;
    signal.si_code = SI_USER;
    signal.si_value.sival_ptr = NULL;
    trace(PTRACE_GETSIGINFO, thread->id, 0, (long)&signal);
    if (number == SIGTRAP && signal.si_code == TRAP_HWBKPT) {
        return translate_trap(helper, thread, &signal);
    }
    unsigned slots;
    if (number == HELPER_SIGNAL && helper_read_signal(&signal, &slots) && slots == 0) {
        answer(helper, thread);
        return 0;
    }
    return number;
}

static void
detach(Helper *helper, uint32_t id, int signal)
{
    trace(PTRACE_DETACH, id, 0, signal);
    remove_thread(helper, id);
}

static void
on_stop(Helper *helper, uint32_t id, int event, int signal)
{
    HelperThread *thread = find_or_add_thread(helper, id);
    if (thread == NULL || event == PTRACE_EVENT_EXIT || event == PTRACE_EVENT_EXEC) {
        detach(helper, id, event == 0 ? signal : 0);
        return;
    }
    bool job_control = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    signal = event == 0 ? filter_signal(helper, thread, signal) : 0;
    update_registers(helper, thread);
    /* A trap that is still on its way would be fatal with no one here to translate it. */
    if (helper->leaving && slots_hit(id) == 0) {
        detach(helper, id, signal);
    }
    else {
        trace(job_control ? PTRACE_LISTEN : PTRACE_CONT, id, 0, signal);
    }
}

static bool
attach(Helper *helper)
{
    system_call(SYS_prctl, PR_SET_NAME, (long)"refscope-watch", 0, 0);
    /* The limit ends a helper whose program died before it could give permission. */
    const struct timespec limit = {.tv_sec = 60};
    while (helper->state == HELPER_WAITING) {
        if (system_call(SYS_futex, (long)&helper->state, FUTEX_WAIT, HELPER_WAITING,
                        (long)&limit) == -ETIMEDOUT) {
            return false;
        }
    }
    helper->error_number = (int)-adopt(helper, helper->first_thread);
    if (helper->error_number != 0) {
        return false;
    }
    helper->state = HELPER_ATTACHED;
    system_call(SYS_futex, (long)&helper->state, FUTEX_WAKE, INT_MAX, 0);
    return true;
}

/* It ends when no thread is attached: after a request to leave, an exec, or the program's end. */
int
helper_run(void *context)
{
    Helper *helper = context;
    if (!attach(helper)) {
        return 1;
    }
    for (;;) {
        int status = 0;
        long id = system_call(SYS_wait4, -1, (long)&status, __WALL, 0);
        if (id < 0 && id != -EINTR) {
            return 0;
        }
        if (id > 0 && WIFSTOPPED(status)) {
            on_stop(helper, (uint32_t)id, status >> 16, WSTOPSIG(status));
        }
        else if (id > 0) {
            remove_thread(helper, (uint32_t)id);
        }
    }
}

#endif
