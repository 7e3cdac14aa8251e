#include "cli/ask.h"

static bool
run(Invocation *invocation, Error *error)
{
    return ask(invocation, answer_cycles, (Question){0}, error);
}

const Command cycles_command = {
    .name = "cycles",
    .usage = "SNAP",
    .summary = "Which cycles exist, which are garbage, and what do they hold?",
    .options = {JSON_OPTION, LIMIT_OPTION},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
