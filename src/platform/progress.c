#include "platform/progress.h"

#include "base/arena.h"
#include "platform/background.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QUIET_SECONDS 1.0
#define REDRAW_SECONDS 0.1
#define ERASE_LINE "\r\x1b[K"

/* Static, as the ticker is still leaving its last latch when with_progress() returns. */
static struct {
    const char *activity;
    double began, ended;
    Latch should_stop, has_stopped;
} ticker;

static bool
has_audience(void)
{
    const char *terminal = getenv("TERM");
    return tcgetpgrp(STDERR_FILENO) == getpgrp() && (!terminal || strcmp(terminal, "dumb") != 0);
}

static void *
tick(void *unused)
{
    bool has_drawn = false;
    while (!latch_wait_for(&ticker.should_stop, REDRAW_SECONDS)) {
        double seconds = clock_seconds() - ticker.began;
        if (seconds >= QUIET_SECONDS && tcgetpgrp(STDERR_FILENO) == getpgrp()) {
            dprintf(STDERR_FILENO, ERASE_LINE "refscope: %s, %.1f s", ticker.activity, seconds);
            has_drawn = true;
        }
    }
    if (has_drawn) {
        dprintf(STDERR_FILENO, ERASE_LINE);
    }
    latch_open(&ticker.has_stopped);
    return unused;
}

static bool
start_ticker(const char *activity)
{
    if (clock_seconds() - ticker.ended > QUIET_SECONDS) {
        ticker.began = clock_seconds();
    }
    ticker.activity = activity;
    latch_init(&ticker.should_stop);
    latch_init(&ticker.has_stopped);
    Error ignored;
    return background_start(tick, NULL, &ignored);
}

bool
with_progress(const char *activity, bool (*work)(void *context, Error *error), void *context,
              Error *error)
{
    bool is_shown = has_audience() && start_ticker(activity);
    bool succeeded = arena_protect(work, context, error);
    if (is_shown) {
        latch_open(&ticker.should_stop);
        latch_wait(&ticker.has_stopped);
        ticker.ended = clock_seconds();
    }
    return succeeded;
}
