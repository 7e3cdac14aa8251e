/* Getting a request for a dump into a process that never imported refscope.
 *
 * Either road ends in refscope_answer_attach(), in the extension module. From 3.14, the first is
 * sys.remote_exec(), which stops nothing; but its script runs only when the main thread next runs
 * Python code, or comes out of a sleep that we can cut short. gdb is the road for an older Python,
 * and for a main thread that stays blocked. */
#pragma once

#include "cli/command.h"
#include "platform/coprocess.h"
#include "platform/mailbox.h"
#include "platform/remote.h"

typedef struct {
    const Invocation *invocation;
    double timeout;
    Remote target;
    Mailbox mailbox;
    Coprocess python; /* runs refscope._attach, which has sys.remote_exec() */
} Request;

/* Start with the first three fields. Returns the target's first reply, in `reply`. Whatever it
 * returns, request_close() must follow. */
bool request_make(Request *request, Reply *reply, Error *error);

/* Takes back a request that has not been served, and removes the mailbox. */
void request_close(Request *request);
