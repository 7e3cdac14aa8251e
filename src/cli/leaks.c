#include "cli/command.h"

static bool
run(Invocation *invocation, Error *error)
{
    (void)invocation;
    return FAIL(error, ERROR_UNSUPPORTED, "leaks is not built yet");
}

const Command leaks_command = {
    .name = "leaks", .usage = "", .summary = "Not built yet", .run = run};
