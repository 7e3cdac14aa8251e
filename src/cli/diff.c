#include "cli/ask.h"

static bool
run(Invocation *invocation, Error *error)
{
    Heap *older = open_heap(invocation, invocation->operands[0], error);
    Heap *newer = older ? open_heap(invocation, invocation->operands[1], error) : NULL;
    return newer && ask(invocation, answer_diff, (Question){.heap = newer, .older = older}, error);
}

const Command diff_command = {
    .name = "diff",
    .usage = "OLD NEW",
    .summary = "What grew, and under which holder?",
    .options = {JSON_OPTION, LIMIT_OPTION},
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
