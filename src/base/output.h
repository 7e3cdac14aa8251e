/* Buffered output, to a stream or to memory. Writing reports no errors: output_flush() does. */
#pragma once

#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Start with `(Output){.arena = arena}` to collect text in memory; add `.stream` to pass it on. */
typedef struct {
    Arena *arena;
    FILE *stream;
    bool colour; /* whether renderers may use terminal styles */
    char *bytes;
    size_t length, capacity;
} Output;

/* The slow half of output_bytes(): leaves more than `length` bytes free. */
void output_make_room(Output *output, size_t length);

static inline void
output_bytes(Output *output, const void *bytes, size_t length)
{
    if (length >= output->capacity - output->length) {
        output_make_room(output, length);
    }
    memcpy(output->bytes + output->length, bytes, length);
    output->length += length;
}

/* For refscope's own text. Text from a user or a heap goes through output_escaped(). */
static inline void
output_text(Output *output, const char *text)
{
    output_bytes(output, text, strlen(text));
}

static inline void
output_character(Output *output, char character)
{
    output_bytes(output, &character, 1);
}

void output_integer(Output *output, int64_t value);
void output_format(Output *output, const char *format, ...) PRINTF_LIKE(2);

/* Writes untrusted text so that it stays one line of text on a terminal: control characters,
 * line separators, direction overrides and malformed bytes become Python's backslash escapes. */
void output_escaped(Output *output, const char *text);

/* What an output with no stream has collected, NUL-terminated. Good until the next write. */
const char *output_collected(Output *output);

/* Passes on what is buffered, and fails if any write to the stream has. */
bool output_flush(Output *output, Error *error);

/* Prints "refscope: " and the message, escaped, as one line of standard error. Allocates nothing.
 */
void output_error_line(const Error *error);
