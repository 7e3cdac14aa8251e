#include "cli/command.h"

static bool
run(Invocation *invocation, Error *error)
{
    (void)invocation;
    return FAIL(error, ERROR_UNSUPPORTED, "the model is not built yet");
}

const Command model_command = {
    .name = "model",
    .usage = "[FILE]",
    .summary = "Trace a small program on a model of CPython's memory management",
    .most_operands = 1,
    .run = run,
};
