#include "model/representation.h"

#include "base/utf8.h"
#include "model/characters.h"

#include <float.h>
#include <math.h>

enum {
    NO_QUOTE = -1,
    SURROGATE_LENGTH = 3,
};

static void
write_escape(Output *output, uint32_t character)
{
    if (character == '\n' || character == '\r' || character == '\t') {
        output_format(output, "\\%c", character == '\n' ? 'n' : character == '\r' ? 'r' : 't');
    }
    else {
        output_format(output,
                      character < 0x100     ? "\\x%02x"
                      : character < 0x10000 ? "\\u%04x"
                                            : "\\U%08x",
                      character);
    }
}

/* An escape can put a lone surrogate in a string. Any other bad byte stands for itself. */
static size_t
decode_leniently(const char *text, size_t length, uint32_t *character, bool *is_printable)
{
    size_t used = utf8_decode(text, length, character);
    *is_printable = used > 0 && character_is_printable(*character);
    if (used > 0) {
        return used;
    }
    *character = (unsigned char)text[0];
    if (*character == 0xED && length >= SURROGATE_LENGTH && (text[1] & 0xE0) == 0xA0) {
        *character = 0xD000U | (text[1] & 0x3FU) << 6 | (text[2] & 0x3FU);
        return SURROGATE_LENGTH;
    }
    return 1;
}

static void
write_characters(Output *output, const char *text, size_t length, int quote)
{
    for (size_t done = 0, used; done < length; done += used) {
        uint32_t character;
        bool is_printable;
        used = decode_leniently(text + done, length - done, &character, &is_printable);
        if (quote != NO_QUOTE && (character == (uint32_t)quote || character == '\\')) {
            output_character(output, '\\');
        }
        if (is_printable || (quote == NO_QUOTE && character == '\t')) {
            output_bytes(output, text + done, used);
        }
        else {
            write_escape(output, character);
        }
    }
}

void
represent_text(Output *output, const char *text, size_t length)
{
    write_characters(output, text, length, NO_QUOTE);
}

static void
write_string(Output *output, const Object *string)
{
    bool prefers_double =
        memchr(string->text, '\'', string->length) && !memchr(string->text, '"', string->length);
    char quote = prefers_double ? '"' : '\'';
    output_character(output, quote);
    write_characters(output, string->text, string->length, quote);
    output_character(output, quote);
}

/* The fewest digits that read back as the same number, laid out as Python does. */
static void
write_float(Output *output, double real)
{
    char scientific[sizeof "-1.2345678901234567e-308" + 8];
    int decimals = -1;
    do {
        snprintf(scientific, sizeof scientific, "%.*e", ++decimals, real);
    } while (decimals + 1 < DBL_DECIMAL_DIG && strtod(scientific, NULL) != real);
    long exponent = isinf(real) ? DBL_MAX_10_EXP : strtol(strchr(scientific, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16) {
        output_text(output, scientific);
    }
    else {
        output_format(output, "%.*f", (int)LARGER(decimals - exponent, 1), real);
    }
}

void
represent_contents(Output *output, const Object *container,
                   void (*write)(Output *output, const Object *item))
{
    bool is_dict = container->kind == KIND_DICT;
    const char *brackets = is_dict ? "{}" : container->kind == KIND_LIST ? "[]" : "()";
    const char *separator = "";
    output_character(output, brackets[0]);
    for (size_t index = 0, count = object_slot_count(container); index < count; index++) {
        const Object *item = object_slot(container, index);
        if (item != NULL) {
            output_text(output, separator);
            write(output, item);
            separator = is_dict && index % 2 == 0 ? ": " : ", ";
        }
    }
    if (container->kind == KIND_TUPLE && container->length == 1) {
        output_character(output, ',');
    }
    output_character(output, brackets[1]);
}

void
represent_identity(Output *output, const Object *object)
{
    if (object_is_immortal(object)) {
        output_text(output, object->text);
    }
    else if (!object_is_ghost(object)) {
        output_text(output, kind_labels[object->kind]);
        output_character(output, '#');
        output_integer(output, (int64_t)object->id);
    }
    else if (object_is_gc(object)) {
        represent_contents(output, object, represent_identity);
    }
    else {
        represent_value(output, object);
    }
}

void
represent_value(Output *output, const Object *object)
{
    if (object->freed || object->kind > KIND_FLOAT) {
        represent_identity(output, object);
    }
    else if (object->kind == KIND_STR) {
        write_string(output, object);
    }
    else if (object->kind == KIND_INT) {
        output_text(output, object->text);
    }
    else {
        write_float(output, object->real);
    }
}
