#include "cli/command.h"

static bool
run(Invocation *invocation, Error *error)
{
    (void)invocation;
    return FAIL(error, ERROR_UNSUPPORTED, "export is not built yet");
}

const Command export_command = {
    .name = "export",
    .usage = "[FILE]",
    .summary = "Not built yet",
    .most_operands = 1,
    .run = run,
};
