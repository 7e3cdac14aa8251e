/* What another process's main thread is in the middle of. */
#include "platform/remote.h"

#include "platform/process.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

/* The last part of the path of the file that holds `address`; "" if we know of none. */
static const char *
file_at(const Remote *remote, uint64_t address)
{
    ARRAY_EACH (mapping, &remote->mappings) {
        if (mapping->start <= address && address < mapping->end && mapping->path[0] == '/') {
            return strrchr(mapping->path, '/') + 1;
        }
    }
    return "";
}

static bool
starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool
may_hold_locks(const char *file)
{
    static const char *const prefixes[] = {"libc.", "libc-", "libdl", "libpthread", "ld-"};
    for (size_t index = 0; index < LENGTH_OF(prefixes); index++) {
        if (starts_with(file, prefixes[index])) {
            return true;
        }
    }
    return file[0] == '\0' || strstr(file, "malloc") != NULL;
}

/* libc's own locks wait with a plain FUTEX_WAIT; conditions and semaphores do not. */
static bool
is_made_under_lock(long number, uint64_t second_argument)
{
    static const long calls[] = {
        SYS_brk,    SYS_mmap,   SYS_munmap, SYS_mremap,       SYS_mprotect,       SYS_madvise,
        SYS_clone,  SYS_execve, SYS_exit,   SYS_rt_sigreturn, SYS_rt_sigprocmask,
#ifdef SYS_clone3
        SYS_clone3,
#endif
#ifdef SYS_vfork
        SYS_vfork,
#endif
    };
    for (size_t index = 0; index < LENGTH_OF(calls); index++) {
        if (number == calls[index]) {
            return true;
        }
    }
    return number == SYS_futex && ((int)second_argument & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
}

/* Whether the thread is in a function that has no frame, such as memcpy(), and was called straight
 * from code that holds no lock. The stack is then one word off its alignment, and that word is an
 * address just after a call instruction. */
static bool
is_in_harmless_leaf(const Remote *remote, uint64_t stack)
{
#ifdef __x86_64__
    uint64_t caller;
    uint8_t code[6];
    if (stack % 16 != sizeof caller || !remote_read(remote, stack, &caller, sizeof caller) ||
        may_hold_locks(file_at(remote, caller)) ||
        !remote_read(remote, caller - sizeof code, code, sizeof code)) {
        return false;
    }
    bool is_direct = code[1] == 0xE8, is_through_table = code[0] == 0xFF && code[1] == 0x15;
    return is_direct || is_through_table;
#else
    (void)remote;
    (void)stack;
    return false;
#endif
}

/* The kernel gives the number of the system call, or -1; its arguments, if any; and last the stack
 * pointer and the program counter. */
bool
remote_can_call(const Remote *remote)
{
    KernelFile file;
    if (!kernel_file_read(&file, "/proc/%" PRIu32 "/syscall", remote->process) ||
        strchr(file.text, ' ') == NULL) {
        return false;
    }
    const char *code = file_at(remote, strtoull(strrchr(file.text, ' '), NULL, 16));
    char *rest;
    long number = strtol(file.text, &rest, 10);
    if (number < 0) {
        return !may_hold_locks(code) || is_in_harmless_leaf(remote, strtoull(rest, NULL, 16));
    }
    (void)strtoull(rest, &rest, 16);
    return !is_made_under_lock(number, strtoull(rest, NULL, 16)) && !starts_with(code, "ld-linux");
}

/* Being stopped is enough to end epoll_wait(). For other calls the kernel leaves a private code,
 * meaning "restart, unless a handler ran", which is changed here to what a handler would cause. */
static void
forgo_restart(pid_t process, Waking waking)
{
#ifdef __x86_64__
    const long long restart_by_flag = -512, restart_if_no_handler = -514, restart_from_block = -516;
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, process, NULL, &registers) != 0 ||
        (long long)registers.orig_rax < 0) {
        return;
    }
    long long code = (long long)registers.rax;
    if (code == restart_if_no_handler || code == restart_from_block ||
        (code == restart_by_flag && waking == WAKE_FROM_ANY)) {
        registers.rax = (unsigned long long)-EINTR;
        ptrace(PTRACE_SETREGS, process, NULL, &registers);
    }
#else
    (void)process;
    (void)waking;
#endif
}

void
remote_wake(uint32_t process, Waking waking)
{
    pid_t thread = (pid_t)process;
    if (remote_status(process).state == 'D' || ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0) {
        return;
    }
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
    int status = 0;
    while (waitpid(thread, &status, __WALL) < 0 && errno == EINTR) {
    }
    bool is_our_stop = status >> 16 == PTRACE_EVENT_STOP;
    if (is_our_stop) {
        forgo_restart(thread, waking);
    }
    /* If a signal stopped it first, that signal must still be delivered. */
    ptrace(PTRACE_DETACH, thread, NULL, (void *)(intptr_t)(is_our_stop ? 0 : WSTOPSIG(status)));
}
