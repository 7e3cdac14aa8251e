/* A model of CPython's memory management, which runs a small program a line at a time.
 *
 *   lexer, compiler      a line becomes instructions
 *   machine, access      the instructions run, and call the functions in builtins
 *   heap, collector      counts, deallocation and cycles: the part that models CPython
 *   object, dict         storage
 *
 * No program can make the model itself touch freed memory, or recurse without a bound. It prints
 * nothing: all that happens is told to an observer. Objects come from malloc, so the model is for
 * the executable and not for a user's process. */
#pragma once

#include "model/observer.h"
#include "model/version.h"
#include "snapshot/snapshot.h"

enum {
    MODEL_LONGEST_LINE = 16 << 20,
};

typedef struct Model Model;

Model *model_new(Arena *arena, const ModelVersion *version, ModelObserver observer);

/* Must come before the arena is destroyed. */
void model_destroy(Model *model);

/* `text` is any bytes, without the line's ending. */
void model_run_line(Model *model, const char *text, size_t length);

/* The names become one root. An object's address is its id. Without `with_values`, strings and
 * numbers are left blank. */
Snapshot *model_snapshot(Model *model, Arena *arena, bool with_values);
