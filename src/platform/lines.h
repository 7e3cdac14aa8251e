/* Lines from a file, a pipe or a terminal, in bounded memory.
 *
 * Unlike getline(), it stops keeping a line that is too long, ends a line at LF, CRLF or CR, and
 * lets the caller know when it is about to wait, which is the time to flush and to prompt. */
#pragma once

#include "platform/file.h"

/* Start with the first three fields. */
typedef struct {
    Arena *arena;
    OpenFile file;
    size_t longest_line;

    char *bytes;
    size_t capacity;
    size_t start, scanned, end; /* bytes from `start` up to `scanned` hold no line ending */
    bool after_return;          /* an LF that comes next belongs to the last line's CR */
    bool skipping;              /* the rest of a line that was too long */
    bool at_end;
} LineReader;

/* Gives the next line that has arrived, without its ending, or returns false. A line that is too
 * long is cut, at some length over the limit. The text is good until the next wait. */
bool line_reader_take(LineReader *reader, const char **text, size_t *length);

/* Waits for more input, or for `at_end`. Call it only when there is no line to take. */
bool line_reader_wait(LineReader *reader, Error *error);

OpenFile standard_input(void);
