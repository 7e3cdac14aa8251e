/* What an object's tp_traverse reports, as an array. */
#pragma once

#include "cpython/python.h"

#include "base/array.h"

typedef ARRAY(PyObject *) Referents;

/* Replaces the array's contents with borrowed pointers. Runs no Python code. */
void referents_collect(Arena *arena, Referents *referents, PyObject *object, traverseproc traverse);
