/* A leak check, from the first call to the findings.
 *
 *   1. Pad every count, call once, and pad what that call has made.
 *   2. Warm up, which also shows how many calls a short batch can afford.
 *   3. Run batches, with a sample after each, for as long as anything grows steadily.
 *   4. Run again under a watchpoint, once for each finding about a count.
 *   5. Run a few times with the collector off, to see the cycles that it would have freed.
 *   6. Take the padding off. */
#pragma once

#include "cpython/leaks/sampling.h"

typedef struct {
    PyObject *operation;
    int64_t warmup, calls; /* 0 to go by the clock */
    bool pads, finds_cycles, fail_on_cycle;
    Ignored ignored;
    /* Or NULL. Holds the number of the call that is running, and its negative in between. */
    volatile int64_t *progress;
} CheckOptions;

/* The findings live in `arena`. If the operation raises, this returns false with the exception
 * set; otherwise a failure is in `error`. Needs no arena_protect(). */
bool check_for_leaks(Arena *arena, const CheckOptions *options, Leaks *leaks, Error *error);

/* ---- Shared with accusation.c ---- */

typedef struct {
    const CheckOptions *options;
    Arena *arena;
    Leaks *leaks;
    Padding padding;
    Ledger *ledger;
    Sample *baseline, *latest;
    int64_t calls_at_latest;
    TraceLog log;
    Locator *locator;
    struct Witness *witness;
} Check;

/* Calls the operation once. */
bool check_call(Check *check, Batch batch);

/* Gives suspects to the findings, which must come from the latest sample. */
bool check_accuse(Check *check);
