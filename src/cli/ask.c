#include "cli/ask.h"

#include "platform/file.h"
#include "platform/progress.h"
#include "snapshot/file.h"

bool
option_limit(const Invocation *invocation, size_t *limit, Error *error)
{
    uint64_t count = 0;
    bool is_valid = option_count(invocation, "limit", &count, error);
    *limit = count == 0 && option_given(invocation, "limit") ? SIZE_MAX : count;
    return is_valid;
}

typedef struct {
    Arena *arena;
    const char *path;
    const Snapshot *snapshot;
} Loading;

static bool
load(void *context, Error *error)
{
    Loading *loading = context;
    loading->snapshot = snapshot_load(loading->arena, loading->path, error);
    return loading->snapshot != NULL;
}

Heap *
open_heap(const Invocation *invocation, const char *path, Error *error)
{
    Loading loading = {invocation->arena, path};
    return with_progress("reading the snapshot", load, &loading, error) ? heap_new(loading.snapshot)
                                                                        : NULL;
}

typedef struct {
    Answer *answer;
    const Question *question;
} Asking;

static bool
work_out(void *context, Error *error)
{
    const Asking *asking = context;
    return asking->answer(asking->question, error);
}

/* An answer that is bound for the terminal is held back until the progress line has gone. */
static bool
answer_with_progress(Answer *answer, const Question *question, Output *output, Error *error)
{
    FILE *stream = output->stream;
    output->stream = stream_is_terminal(stream) ? NULL : stream;
    bool answered = with_progress("analysing", work_out, &(Asking){answer, question}, error);
    output->stream = stream;
    return answered;
}

bool
ask(const Invocation *invocation, Answer *answer, Question question, Error *error)
{
    if (!option_limit(invocation, &question.limit, error)) {
        return false;
    }
    question.arena = invocation->arena;
    *(option_given(invocation, "json") ? &question.json : &question.text) = invocation->output;
    if (question.heap == NULL) {
        question.heap = open_heap(invocation, invocation->operands[0], error);
    }
    return question.heap != NULL &&
           answer_with_progress(answer, &question, invocation->output, error);
}
