#include "cli/command.h"

static bool
run(Invocation *invocation, Error *error)
{
    (void)invocation;
    return FAIL(error, ERROR_UNSUPPORTED, "trace is not built yet");
}

const Command trace_command = {
    .name = "trace",
    .usage = "[FILE]",
    .summary = "Not built yet",
    .most_operands = 1,
    .run = run,
};
