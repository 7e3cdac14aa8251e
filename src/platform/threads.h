/* This process's threads, by the kernel's ids. Nothing here calls malloc. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_THREADS = 1 << 15,
};

typedef struct {
    size_t count;
    uint32_t ids[MOST_THREADS];
} ThreadList;

uint32_t thread_id(void);

bool threads_list(ThreadList *threads, Error *error);

/* Whether `later` has a thread that `earlier` lacks. */
bool threads_were_added(const ThreadList *earlier, const ThreadList *later);

/* The process that is attached to this one with ptrace, or 0. */
uint32_t debugger_id(void);

/* Lets a signal through to this thread, and returns the mask to restore. */
sigset_t signal_unblock(int number);
sigset_t signal_block_all(void);
void signal_restore_mask(const sigset_t *mask);
