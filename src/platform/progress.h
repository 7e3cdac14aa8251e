/* A sign of life on the terminal, for work that takes over a second. */
#pragma once

#include "base/error.h"

/* Calls `work` as arena_protect() does. If standard error is a terminal and we are its foreground
 * job, a line there shows `activity` and the seconds spent, from the first second until `work`
 * returns. Steps that follow each other share one clock. `work` must not write to the terminal.
 * For one thread at a time. */
bool with_progress(const char *activity, bool (*work)(void *context, Error *error), void *context,
                   Error *error);
