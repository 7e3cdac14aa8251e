/* Time, and threads that the program around them need not know of. */
#pragma once

#include "base/error.h"

#include <semaphore.h>

/* Seconds since some fixed moment. Never goes back. */
double clock_seconds(void);

/* A signal may cut it short. */
void clock_sleep(double seconds);

/* The time in UTC, so written that it sorts and can be part of a file's name. */
typedef struct {
    char text[40];
} Timestamp;

Timestamp clock_timestamp(void);

/* Starts a thread that takes no signals and that nobody joins. */
bool background_start(void *(*function)(void *), void *argument, Error *error);

/* Something that happens once, and that any number of threads can wait for. */
typedef struct {
    sem_t semaphore;
} Latch;

void latch_init(Latch *latch);
void latch_open(Latch *latch);

/* Returns whether it is open. A signal may cut the wait short. */
bool latch_wait_for(Latch *latch, double seconds);
void latch_wait(Latch *latch);
