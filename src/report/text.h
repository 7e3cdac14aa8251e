/* What the text renderers share: figures as people read them, and terminal styles. */
#pragma once

#include "base/output.h"

/* Returned by value, so that `grouped(count).text` can stand in an argument list. */
typedef struct {
    char text[32];
} Figure;

Figure grouped(int64_t count);       /* 1,204,311 */
Figure readable_size(int64_t bytes); /* 181.2 MB, in powers of 1000 */
Figure with_sign(Figure figure);     /* +1,204 */

static inline const char *
plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

typedef enum {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
} Style;

/* Lasts until the next call. Does nothing unless the output takes colour. */
void text_style(Output *output, Style style);

/* A blank line, then `title` on a line of its own. */
void text_heading(Output *output, const char *title);
