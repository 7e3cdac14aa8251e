/* Python.h with the interpreter's internal headers in reach. Every file in this folder includes
 * this one first. */
#pragma once

#define PY_SSIZE_T_CLEAN
#define Py_BUILD_CORE_MODULE 1
#include <Python.h>

/* Whether refscope knows this interpreter's structures. Where it does not, the code that reads them
 * is left out of the build, and what needs that code refuses. */
#if PY_VERSION_HEX < 0x03100000 && !defined(Py_GIL_DISABLED) && !defined(Py_TRACE_REFS)
#  define KNOWN_INTERPRETER 1
#else
#  define KNOWN_INTERPRETER 0
#endif

#define PYTHON_AT_LEAST(minor) (PY_VERSION_HEX >= (0x03000000 | (minor) << 16))
