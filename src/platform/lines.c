#include "platform/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
};

OpenFile
standard_input(void)
{
    return (OpenFile){STDIN_FILENO, "standard input"};
}

/* Moves `scanned` to the next line ending, and returns whether there is one. */
static bool
find_ending(LineReader *reader)
{
    if (reader->after_return && reader->start < reader->end) {
        reader->after_return = false;
        reader->scanned = reader->start += reader->bytes[reader->start] == '\n';
    }
    size_t next = reader->scanned;
    while (next < reader->end && reader->bytes[next] != '\n' && reader->bytes[next] != '\r') {
        next++;
    }
    reader->scanned = next;
    return next < reader->end;
}

bool
line_reader_take(LineReader *reader, const char **text, size_t *length)
{
    while (reader->start < reader->end) {
        bool has_ending = find_ending(reader);
        bool was_skipping = reader->skipping;
        *text = reader->bytes + reader->start;
        *length = reader->scanned - reader->start;
        if (has_ending) {
            reader->after_return = reader->bytes[reader->scanned++] == '\r';
        }
        else if (!was_skipping && *length <= reader->longest_line && !reader->at_end) {
            return false;
        }
        reader->skipping = !has_ending;
        reader->start = reader->scanned;
        if (!was_skipping) {
            return true;
        }
    }
    return false;
}

static void
make_room(LineReader *reader)
{
    if (reader->start > 0) {
        memmove(reader->bytes, reader->bytes + reader->start, reader->end - reader->start);
        reader->scanned -= reader->start;
        reader->end -= reader->start;
        reader->start = 0;
    }
    if (reader->capacity - reader->end < READ_SIZE) {
        reader->capacity = 2 * (reader->end + READ_SIZE);
        reader->bytes = arena_grow(reader->arena, reader->bytes, reader->capacity, 1);
    }
}

bool
line_reader_wait(LineReader *reader, Error *error)
{
    make_room(reader);
    ssize_t got;
    do {
        got = read(reader->file.descriptor, reader->bytes + reader->end, READ_SIZE);
    } while (got < 0 && errno == EINTR);
    if (got < 0) {
        return FAIL_FROM_ERRNO(error, "cannot read %s", reader->file.path);
    }
    reader->end += (size_t)got;
    reader->at_end = got == 0;
    return true;
}
