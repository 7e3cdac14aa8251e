/* The two ways into tracing from Python. Both exist only where KNOWN_INTERPRETER is true. */
#pragma once

#include "cpython/python.h"

/* refscope._native.Tracer, under refscope.trace(). */
extern PyTypeObject tracer_type;

/* The launcher's hook for `refscope trace`. */
PyObject *trace_program(PyObject *module, PyObject *settings);
