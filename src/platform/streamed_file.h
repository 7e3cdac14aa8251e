/* A NewFile that is filled through an Output, for content too large to collect in memory. */
#pragma once

#include "base/output.h"

typedef bool Producer(void *context, Output *output, Error *error);

/* The file appears only if `produce` succeeds, and all that it wrote could be stored. */
bool file_save_streamed(Arena *arena, const char *path, Producer *produce, void *context,
                        Error *error);
