#include "cli/ask.h"

static bool
run(Invocation *invocation, Error *error)
{
    return ask(invocation, answer_why, (Question){.target = invocation->operands[1]}, error);
}

const Command why_command = {
    .name = "why",
    .usage = "SNAP (TYPE | 0xADDRESS)",
    .summary = "What keeps these objects alive?",
    .options = {JSON_OPTION, LIMIT_OPTION},
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
