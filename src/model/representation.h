/* Objects as text. Whatever a program's strings hold, the result is one printable line. */
#pragma once

#include "base/output.h"
#include "model/object.h"

/* `list#1`, or an immortal's name. A ghost has no id, so it is written as its value. */
void represent_identity(Output *output, const Object *object);

/* repr() of a string or number; the identity of anything else. */
void represent_value(Output *output, const Object *object);

/* `[str#2, list#4]`, `(int#1,)`, `{str#1: list#2}`, with `write` for each item. */
void represent_contents(Output *output, const Object *container,
                        void (*write)(Output *output, const Object *item));

/* Text without quotes: escapes only what cannot be printed, and leaves tabs alone. */
void represent_text(Output *output, const char *text, size_t length);
