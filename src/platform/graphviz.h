/* Running Graphviz. */
#pragma once

#include "base/output.h"

/* Appends the picture of `source` to `image`. `format` is what follows dot's -T, and a `program`
 * with no slash is looked for in PATH. No shell is involved, and no file is made. */
bool graphviz_draw(Output *image, const char *program, const char *format, const char *source,
                   Error *error);
