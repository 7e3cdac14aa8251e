#include "report/json.h"

#include "base/array.h"
#include "base/utf8.h"

#include <inttypes.h>

static bool
needs_escape(uint32_t character)
{
    return character < 0x20 || character == '<' || (character >= 0x7F && character < 0xA0) ||
           character == 0x2028 || character == 0x2029;
}

static void
write_quoted(Output *output, const char *text)
{
    output_character(output, '"');
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t character = 0xFFFD;
        size_t length = utf8_decode(text, (size_t)(end - text), &character);
        if (length == 0 || needs_escape(character)) {
            output_format(output, "\\u%04x", character);
        }
        else {
            if (character == '"' || character == '\\') {
                output_character(output, '\\');
            }
            output_bytes(output, text, length);
        }
        text += LARGER(length, 1);
    }
    output_character(output, '"');
}

static void
begin_value(Json *json, const char *key)
{
    if (json->needs_comma) {
        output_character(json->output, ',');
    }
    if (key != NULL) {
        write_quoted(json->output, key);
        output_character(json->output, ':');
    }
    json->needs_comma = true;
}

static void
begin_container(Json *json, const char *key, char bracket)
{
    begin_value(json, key);
    output_character(json->output, bracket);
    json->needs_comma = false;
    json->depth++;
}

static void
end_container(Json *json, char bracket)
{
    output_character(json->output, bracket);
    json->needs_comma = --json->depth > 0;
    if (json->depth == 0) {
        output_character(json->output, '\n');
    }
}

void
json_begin_object(Json *json, const char *key)
{
    begin_container(json, key, '{');
}

void
json_end_object(Json *json)
{
    end_container(json, '}');
}

void
json_begin_array(Json *json, const char *key)
{
    begin_container(json, key, '[');
}

void
json_end_array(Json *json)
{
    end_container(json, ']');
}

void
json_string(Json *json, const char *key, const char *text)
{
    if (text == NULL) {
        json_null(json, key);
        return;
    }
    begin_value(json, key);
    write_quoted(json->output, text);
}

void
json_integer(Json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    output_integer(json->output, value);
}

/* Three decimals, by hand: printf's decimal point follows the locale of the user's process. */
void
json_number(Json *json, const char *key, double value)
{
    begin_value(json, key);
    uint64_t thousandths = (uint64_t)((value < 0 ? -value : value) * 1000 + 0.5);
    output_format(json->output, "%s%" PRIu64 ".%03" PRIu64, value < 0 ? "-" : "",
                  thousandths / 1000, thousandths % 1000);
}

void
json_boolean(Json *json, const char *key, bool value)
{
    begin_value(json, key);
    output_text(json->output, value ? "true" : "false");
}

void
json_address(Json *json, const char *key, uint64_t address)
{
    begin_value(json, key);
    output_format(json->output, "\"0x%" PRIx64 "\"", address);
}

void
json_null(Json *json, const char *key)
{
    begin_value(json, key);
    output_text(json->output, "null");
}
