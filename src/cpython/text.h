/* Reading names out of Python objects without touching them.
 *
 * PyUnicode_AsUTF8() caches a copy inside the string, and getattr fills the type cache. These
 * functions only read, so they are safe in a capture or a signal handler. */
#pragma once

#include "cpython/python.h"

#include <stdbool.h>

/* A name is cut to fit, and then ends in an ellipsis. */
typedef struct {
    char text[512];
    size_t length;
} Text;

void text_clear(Text *text);
void text_append(Text *text, const char *addition);

/* Appends at most `most_characters` of a str as UTF-8; NUL and surrogates become backslash escapes.
 * Anything that is not a str, NULL included, appends nothing. */
void text_append_string(Text *text, PyObject *string, size_t most_characters);

/* Replaces the text with the whole of a str. Returns `text->text`. */
const char *text_of_string(Text *text, PyObject *string);

/* Replaces the text with module.QualName, bare for builtins. Returns `text->text`. */
const char *text_of_type(Text *text, PyTypeObject *type);

/* The value of an ASCII key, found by a scan that compares no objects; or NULL. `dict` may be NULL
 * or something else than a dict. */
PyObject *dict_scan_for(PyObject *dict, const char *key);
