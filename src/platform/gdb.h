/* Making another process load a library and call into it, by way of gdb. */
#pragma once

#include "platform/remote.h"

typedef struct {
    const char *const *libraries; /* paths to try in turn, ending with NULL */
    const char *function;         /* int (const char *, int), which must return promptly */
    const char *text;
    int number;
} RemoteCall;

/* The process is stopped only while gdb attaches and calls, and is called only at a point that
 * remote_can_call() allows. Gives up when clock_seconds() passes `deadline`. */
bool gdb_call(const Remote *remote, Arena *arena, const RemoteCall *call, double deadline,
              Error *error);
