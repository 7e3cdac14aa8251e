/* Standing between the program and a few functions of the standard library. */
#pragma once

#include "cpython/python.h"

#include <stdbool.h>

/* Fill in the first three fields. `around` is to call `original`, and return its result. */
typedef struct {
    const char *module, *name;
    PyObject *(*around)(PyObject *original, PyObject *arguments, PyObject *keywords);
    PyMethodDef definition;
    PyObject *owner, *wrapper;
} Interception;

/* Replaces the module's attribute. `interception` must be static, since the program may keep the
 * wrapper. Returns false with an exception set. */
bool intercept(Interception *interception);

/* Puts the original back, unless the program has replaced the wrapper meanwhile. */
void intercept_no_more(Interception *interception);

/* Has `atexit` call a static METH_NOARGS function. Returns false with an exception set. */
bool call_at_exit(PyMethodDef *definition);

/* While a guard is in place, the program can set its own action for the watchpoints' signal through
 * `signal` or `faulthandler`, and both it and the watches go on working. Guards are counted. */
bool signal_guard_add(void);
void signal_guard_remove(void);
