#include "cli/ask.h"

static bool
run(Invocation *invocation, Error *error)
{
    return ask(invocation, answer_audit, (Question){0}, error);
}

const Command audit_command = {
    .name = "audit",
    .usage = "SNAP",
    .summary = "Which counts differ from the references found?",
    .options = {JSON_OPTION, LIMIT_OPTION},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
