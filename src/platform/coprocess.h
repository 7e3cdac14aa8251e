/* A program that we start and talk to, a line at a time.
 *
 * It has a session of its own, so Ctrl-C does not reach it, and it is never killed. It learns that
 * we are done, or dead, from the end of its input, and can then put things in order. */
#pragma once

#include "platform/lines.h"

/* Zeroed, it is one that has not started. */
typedef struct {
    int process;
    LineReader reader; /* of its standard output and standard error */
} Coprocess;

/* Runs `become` in a child, where it should not return. If it does, its error is the last line. */
bool coprocess_start(Coprocess *coprocess, Arena *arena,
                     bool (*become)(void *context, Error *error), void *context, Error *error);

void coprocess_say(Coprocess *coprocess, const char *text);

/* The next line. NULL at the end of its output, on an interrupt, or once clock_seconds() has passed
 * `deadline`. */
const char *coprocess_hear(Coprocess *coprocess, double deadline);

/* Ends its input, and gives it a few seconds to finish. */
void coprocess_end(Coprocess *coprocess);
