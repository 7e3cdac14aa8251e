#include "platform/crash.h"

#include "base/array.h"

#include <signal.h>
#include <unistd.h>

enum {
    SECONDS_TO_SPEAK = 30,
};

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTERM, SIGHUP};
static struct sigaction earlier_actions[LENGTH_OF(fatal_signals)];
static void (*last_words)(void);

/* The alarm ends a process that crashed while it held a lock that the last words need. */
static void
on_fatal_signal(int number)
{
    for (size_t index = 0; index < LENGTH_OF(fatal_signals); index++) {
        sigaction(fatal_signals[index], &earlier_actions[index], NULL);
    }
    signal(SIGALRM, SIG_DFL);
    alarm(SECONDS_TO_SPEAK);
    last_words();
    alarm(0);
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
