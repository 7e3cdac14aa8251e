#include "report/dot_text.h"

enum {
    LONGEST_LABEL = 200, /* bytes */
};

/* How much of the text to show, without cutting a character in two. */
static size_t
shown_length(const char *text)
{
    size_t length = strnlen(text, LONGEST_LABEL);
    while (length > 0 && (text[length] & 0xC0) == 0x80) {
        length--;
    }
    return length;
}

void
dot_text(Output *output, const char *text)
{
    char shown[LONGEST_LABEL + 1] = "";
    size_t length = shown_length(text);
    memcpy(shown, text, length);

    char escaped[sizeof "\\xff" * LONGEST_LABEL];
    Output line = {.bytes = escaped, .capacity = sizeof escaped};
    output_escaped(&line, shown);
    for (const char *next = output_collected(&line); *next != '\0'; next++) {
        if (*next == '"' || *next == '\\') {
            output_character(output, '\\');
        }
        output_character(output, *next);
        if (*next == '&') { /* Graphviz decodes entities, even in a plain string */
            output_text(output, "amp;");
        }
    }
    output_text(output, text[length] != '\0' ? "…" : "");
}
