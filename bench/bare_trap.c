/* The least that a watchpoint can cost: a trap, a signal, and a handler that only counts.
 * Prints the seconds that one takes. It shares no code with refscope. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    WRITES = 20000,
};

static volatile long watched, traps;

static void
count_trap(int number)
{
    (void)number;
    traps++;
}

static double
now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int
main(void)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof attributes,
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = (unsigned long)&watched,
        .bp_len = sizeof watched,
        .sample_period = 1,
        .exclude_kernel = 1,
        .remove_on_exec = 1,
        .sigtrap = 1,
    };
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = count_trap}, NULL);
    if (syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) < 0) {
        perror("perf_event_open");
        return 1;
    }
    double start = now();
    for (long index = 0; index < WRITES; index++) {
        watched = index;
    }
    printf("%g\n", (now() - start) / WRITES);
    return traps != WRITES;
}
