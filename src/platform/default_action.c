#include "platform/default_action.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

void
signal_restore_default(int number)
{
    signal(number, SIG_DFL);
}

void
signal_take_default_action(int number)
{
    signal_restore_default(number);
    kill(getpid(), number);
}

void
signal_catch_only_once(int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0) {
        action.sa_flags |= (int)SA_RESETHAND;
        sigaction(number, &action, NULL);
    }
}

void
call_in_forked_children(void (*function)(void))
{
    pthread_atfork(NULL, NULL, function);
}
