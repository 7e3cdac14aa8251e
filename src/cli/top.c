#include "cli/ask.h"

static bool
run(Invocation *invocation, Error *error)
{
    return ask(invocation, answer_top, (Question){0}, error);
}

const Command top_command = {
    .name = "top",
    .usage = "SNAP",
    .summary = "Which types are there, and how much do they hold?",
    .options = {JSON_OPTION, LIMIT_OPTION},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
