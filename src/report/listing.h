/* What the renderers of answers share: shortened lists, paths, holders and cycles. */
#pragma once

#include "analysis/cycles.h"
#include "analysis/why.h"
#include "report/json.h"
#include "report/question.h"
#include "report/text.h"

/* Calls the file's own write_text() and write_json(), whichever are wanted. Always true. */
#define WRITE_ANSWER(question, ...)                                  \
    ((question)->text ? write_text(question, __VA_ARGS__) : (void)0, \
     (question)->json ? write_json(question, __VA_ARGS__) : (void)0, true)

/* How many of `count` rows to write. */
size_t rows_for_text(const Question *question, size_t count, size_t usual);
size_t rows_for_json(const Question *question, size_t count);

/* Says how many rows were left out, if any were. `noun` is singular. */
void text_left_out(Output *output, int indent, size_t count, const char *noun);

/* "1,200 app.Session" */
void text_counted(Output *output, uint64_t count, const char *type);

/* The path, then its place if it has one, then the end of the line. */
void text_path(Output *output, const Path *path);

/* ", kept by 2 holders (both must let go)", or nothing for fewer than two. */
void text_holder_summary(Output *output, const Why *why);

/* "1 cycle: LOOP", and a line on what it holds, at `indent`. */
void text_cycle_group(Output *output, int indent, const CycleGroup *group);

/* The keys path, file and line. */
void json_path(Json *json, const Path *path);

/* The keys holders and cycles. */
void json_holders(Json *json, const Why *why, size_t count);
void json_cycles(Json *json, const Cycles *cycles, size_t count);
