#include "cli/command.h"

static bool
run(Invocation *invocation, Error *error)
{
    (void)invocation;
    return FAIL(error, ERROR_UNSUPPORTED, "completion is not built yet");
}

const Command completion_command = {
    .name = "completion", .usage = "", .summary = "Not built yet", .run = run};
