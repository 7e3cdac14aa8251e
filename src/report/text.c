#include "report/text.h"

#include "base/array.h"

#include <inttypes.h>

static uint64_t
magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

Figure
grouped(int64_t count)
{
    char digits[sizeof "18446744073709551615"];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, magnitude(count));
    Figure figure = {0};
    char *next = figure.text;
    if (count < 0) {
        *next++ = '-';
    }
    for (int index = 0; index < length; index++) {
        if (index > 0 && (length - index) % 3 == 0) {
            *next++ = ',';
        }
        *next++ = digits[index];
    }
    return figure;
}

Figure
readable_size(int64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB", "PB", "EB"};
    Figure figure;
    if (magnitude(bytes) < 1000) {
        snprintf(figure.text, sizeof figure.text, "%d B", (int)bytes);
        return figure;
    }
    size_t unit = 0;
    uint64_t tenth = 100;
    while ((magnitude(bytes) + tenth / 2) / tenth >= 10000 && unit + 1 < LENGTH_OF(units)) {
        tenth *= 1000;
        unit++;
    }
    int tenths = (int)((magnitude(bytes) + tenth / 2) / tenth);
    snprintf(figure.text, sizeof figure.text, "%s%d.%d %s", bytes < 0 ? "-" : "", tenths / 10,
             tenths % 10, units[unit]);
    return figure;
}

void
text_style(Output *output, Style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[0m",
        [STYLE_STRONG] = "\033[1m",
        [STYLE_FAINT] = "\033[2m",
    };
    if (output->colour) {
        output_text(output, sequences[style]);
    }
}

void
text_heading(Output *output, const char *title)
{
    output_character(output, '\n');
    text_style(output, STYLE_STRONG);
    output_text(output, title);
    text_style(output, STYLE_PLAIN);
    output_character(output, '\n');
}

Figure
with_sign(Figure figure)
{
    if (figure.text[0] != '-') {
        memmove(figure.text + 1, figure.text, strlen(figure.text) + 1);
        figure.text[0] = '+';
    }
    return figure;
}
