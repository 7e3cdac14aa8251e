/* What the commands that read a snapshot share. */
#pragma once

#include "cli/command.h"
#include "report/question.h"

#define LIMIT_OPTION {"limit", 'n', "N", "show N rows of each list; 0 shows all"}

/* Reads --limit as a Question wants it. */
bool option_limit(const Invocation *invocation, size_t *limit, Error *error);

/* Loads the snapshot at `path`. Returns NULL on failure. */
Heap *open_heap(const Invocation *invocation, const char *path, Error *error);

/* Completes `question` from --json and --limit, and prints its answer. If it has no heap, that is
 * the snapshot named by the first operand. */
bool ask(const Invocation *invocation, Answer *answer, Question question, Error *error);
