#include "cli/command.h"

static bool
run(Invocation *invocation, Error *error)
{
    (void)invocation;
    return FAIL(error, ERROR_UNSUPPORTED, "attach is not built yet");
}

const Command attach_command = {
    .name = "attach", .usage = "", .summary = "Not built yet", .run = run};
