#include "cli/ask.h"

#include "snapshot/file.h"

Heap *
open_heap(const Invocation *invocation, const char *path, Error *error)
{
    const Snapshot *snapshot = snapshot_load(invocation->arena, path, error);
    return snapshot ? heap_new(snapshot) : NULL;
}

bool
ask(const Invocation *invocation, Answer *answer, Question question, Error *error)
{
    uint64_t limit = 0;
    if (!option_count(invocation, "limit", &limit, error)) {
        return false;
    }
    question.limit = limit == 0 && option_given(invocation, "limit") ? SIZE_MAX : limit;
    question.arena = invocation->arena;
    *(option_given(invocation, "json") ? &question.json : &question.text) = invocation->output;
    if (question.heap == NULL) {
        question.heap = open_heap(invocation, invocation->operands[0], error);
    }
    return question.heap != NULL && answer(&question, error);
}
