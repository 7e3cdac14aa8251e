#include "cli/ask.h"

static bool
run(Invocation *invocation, Error *error)
{
    return ask(invocation, answer_refs, (Question){.target = invocation->operands[1]}, error);
}

const Command refs_command = {
    .name = "refs",
    .usage = "SNAP 0xADDRESS",
    .summary = "One object: its count, generation, referrers and referents",
    .options = {JSON_OPTION, LIMIT_OPTION},
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
