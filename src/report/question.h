/* Asking a heap a question: the one door for the command line and for Python.
 *
 * An answer is worked out once, and written as text, as JSON, or both. */
#pragma once

#include "analysis/heap.h"
#include "base/output.h"

typedef struct {
    Heap *heap;
    Heap *older;          /* for a diff */
    const char *target;   /* for why and refs: as find_target() reads it */
    const char *saved_to; /* for a report: where the snapshot was just saved, or NULL */
    size_t limit;         /* on the length of lists; 0 for the usual: short in text, all in JSON */
    Arena *arena;         /* for whatever is needed until the answer is written */
    Output *text, *json;  /* either may be NULL */
    Output *dot;          /* or NULL. Receives a small picture, from answers that have one */
} Question;

typedef bool Answer(const Question *question, Error *error);

Answer answer_report, answer_top, answer_census, answer_why, answer_cycles, answer_audit,
    answer_diff, answer_refs;
