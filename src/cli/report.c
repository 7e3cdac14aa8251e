#include "cli/ask.h"

static bool
run(Invocation *invocation, Error *error)
{
    return ask(invocation, answer_report, (Question){0}, error);
}

const Command report_command = {
    .name = "report",
    .usage = "SNAP",
    .summary = "What holds the memory, what is garbage, what is unaccounted for?",
    .options = {JSON_OPTION, LIMIT_OPTION},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
