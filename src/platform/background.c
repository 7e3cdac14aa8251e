#include "platform/background.h"

#include "platform/threads.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static double
read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct timespec
as_timespec(double seconds)
{
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

double
clock_seconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void
clock_sleep(double seconds)
{
    struct timespec duration = as_timespec(seconds);
    nanosleep(&duration, NULL);
}

Timestamp
clock_timestamp(void)
{
    struct timespec now;
    struct tm calendar;
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &calendar);
    Timestamp stamp;
    size_t length = strftime(stamp.text, sizeof stamp.text, "%Y%m%dT%H%M%S", &calendar);
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%06ldZ", now.tv_nsec / 1000);
    return stamp;
}

bool
background_start(void *(*function)(void *), void *argument, Error *error)
{
    sigset_t mask = signal_block_all();
    pthread_t thread;
    int code = pthread_create(&thread, NULL, function, argument);
    signal_restore_mask(&mask);
    if (code != 0) {
        errno = code;
        return FAIL_FROM_ERRNO(error, "cannot start a thread");
    }
    pthread_detach(thread);
    return true;
}

void
latch_init(Latch *latch)
{
    sem_init(&latch->semaphore, 0, 0);
}

void
latch_open(Latch *latch)
{
    sem_post(&latch->semaphore);
}

/* Whoever gets through holds the door for the next. */
bool
latch_wait_for(Latch *latch, double seconds)
{
    struct timespec deadline = as_timespec(read_clock(CLOCK_REALTIME) + seconds);
    if (sem_timedwait(&latch->semaphore, &deadline) != 0) {
        return false;
    }
    latch_open(latch);
    return true;
}

void
latch_wait(Latch *latch)
{
    while (!latch_wait_for(latch, 60)) {
    }
}
