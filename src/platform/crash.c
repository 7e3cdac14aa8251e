#include "platform/crash.h"

#include "base/array.h"

#include <signal.h>
#include <stdatomic.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    SECONDS_TO_SPEAK = 30,
    STACK_SIZE = 1 << 20,
};

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTERM, SIGHUP};
static struct sigaction earlier_actions[LENGTH_OF(fatal_signals)];
static void (*last_words)(void);

/* The signal may arrive on an alternate stack of a few kilobytes, as it does from faulthandler,
 * which takes that stack from malloc. Overflowing it would corrupt the heap. */
static void
speak_on_own_stack(void)
{
#ifdef __GLIBC__ /* musl has no makecontext() */
    static char stack[STACK_SIZE];
    static ucontext_t speaking, handling;
    getcontext(&speaking);
    speaking.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    speaking.uc_link = &handling;
    makecontext(&speaking, last_words, 0);
    swapcontext(&handling, &speaking);
#else
    last_words();
#endif
}

/* The alarm ends a process that crashed while it held a lock that the last words need. */
static void
on_fatal_signal(int number)
{
    for (size_t index = 0; index < LENGTH_OF(fatal_signals); index++) {
        sigaction(fatal_signals[index], &earlier_actions[index], NULL);
    }
    static atomic_flag has_begun = ATOMIC_FLAG_INIT; /* another thread may crash meanwhile */
    if (!atomic_flag_test_and_set(&has_begun)) {
        signal(SIGALRM, SIG_DFL);
        alarm(SECONDS_TO_SPEAK);
        speak_on_own_stack();
        alarm(0);
    }
    raise(number);
}

void
crash_call_first(void (*say)(void))
{
    last_words = say;
    for (size_t index = 0; index < LENGTH_OF(fatal_signals); index++) {
        sigaction(fatal_signals[index], NULL, &earlier_actions[index]);
        bool is_a_request = fatal_signals[index] == SIGTERM || fatal_signals[index] == SIGHUP;
        if (!is_a_request || earlier_actions[index].sa_handler == SIG_DFL) {
            sigaction(fatal_signals[index], &(struct sigaction){.sa_handler = on_fatal_signal},
                      NULL);
        }
    }
}
