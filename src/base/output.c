#include "base/output.h"

#include "base/array.h"
#include "base/utf8.h"

#include <stdarg.h>

enum {
    STREAM_BUFFER_SIZE = 64 << 10,
    FIRST_MEMORY_SIZE = 128,
};

static void
drain(Output *output)
{
    if (output->stream != NULL && output->length > 0) {
        fwrite(output->bytes, 1, output->length, output->stream);
        output->length = 0;
    }
}

void
output_make_room(Output *output, size_t length)
{
    drain(output);
    if (length >= output->capacity - output->length) {
        size_t least = output->stream ? STREAM_BUFFER_SIZE : FIRST_MEMORY_SIZE;
        size_t capacity = LARGER(least, 2 * (output->length + length));
        output->bytes = arena_grow(output->arena, output->bytes, capacity, 1);
        output->capacity = capacity;
    }
}

/* In place: building the digits elsewhere and copying them stalls on store forwarding. */
void
output_integer(Output *output, int64_t value)
{
    const size_t longest = sizeof "-9223372036854775808";
    if (longest >= output->capacity - output->length) {
        output_make_room(output, longest);
    }
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    output->bytes[output->length] = '-';
    output->length += (value < 0) + 1;
    for (uint64_t power = 10; power <= rest; power *= 10) {
        output->length++;
    }
    char *digit = output->bytes + output->length;
    do {
        *--digit = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
}

void
output_format(Output *output, const char *format, ...)
{
    for (size_t needed = 0;;) {
        if (needed >= output->capacity - output->length) {
            output_make_room(output, needed);
        }
        size_t room = output->capacity - output->length;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(output->bytes + output->length, room, format, arguments);
        va_end(arguments);
        needed = (size_t)LARGER(length, 0);
        if (needed < room) {
            output->length += needed;
            return;
        }
    }
}

static bool
steers_terminal(uint32_t character)
{
    return character < 0x20 || (character >= 0x7F && character < 0xA0) ||
           (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

void
output_escaped(Output *output, const char *text)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a character ends before the NUL */
    while (*text != '\0') {
        uint32_t character = (unsigned char)*text;
        size_t length = utf8_decode(text, strnlen(text, UTF8_LONGEST), &character);
        if (length > 0 && !steers_terminal(character)) {
            output_bytes(output, text, length);
        }
        else if (character == '\n') {
            output_text(output, "\\n");
        }
        else {
            output_format(output, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
        }
        text += LARGER(length, 1);
    }
}

const char *
output_collected(Output *output)
{
    output_character(output, '\0');
    output->length--;
    return output->bytes;
}

bool
output_flush(Output *output, Error *error)
{
    drain(output);
    if (output->stream != NULL && (fflush(output->stream) != 0 || ferror(output->stream))) {
        return FAIL_FROM_ERRNO(error, "cannot write the output");
    }
    return true;
}

void
output_error_line(const Error *error)
{
    char line[5 * sizeof error->message]; /* an escape takes four bytes for one */
    Output output = {.stream = stderr, .bytes = line, .capacity = sizeof line};
    output_text(&output, "refscope: ");
    output_escaped(&output, error->message);
    output_character(&output, '\n');
    drain(&output);
}
