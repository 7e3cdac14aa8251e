/* The extension module, refscope._native: what its parts share, and how each joins it. */
#pragma once

#include "cpython/python.h"

#include "base/output.h"

/* refscope.Error, borrowed. */
PyObject *error_class(void);

/* Raises `error` as refscope.Error, OSError or MemoryError, and returns NULL. */
PyObject *raise_error(const Error *error);

/* Fails, with the reason, unless this is the main interpreter of a build that refscope knows. */
bool require_known_interpreter(Error *error);

/* What an output has collected, as a str. */
PyObject *text_from_output(const Output *output);

/* A copy of one of the settings that the launcher gives a hook, or NULL if it was not given. A path
 * keeps its bytes, whatever their encoding. */
const char *hook_setting(Arena *arena, PyObject *settings, const char *name);

/* A program that closed descriptor 2 may have its own data behind that number by now. */
bool standard_error_is_unchanged(void);

/* Each part adds its functions and types, and returns 0, or -1 with an exception set. */
int add_snapshots(PyObject *module);
int add_run_hooks(PyObject *module);
int add_object_graph(PyObject *module);
int add_tracing(PyObject *module);
int add_leaks(PyObject *module);
int add_dump(PyObject *module);
