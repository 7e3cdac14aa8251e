/* refscope._native.Heap: a snapshot and its indexes, owned by a Python object. */
#pragma once

#include "cpython/python.h"

#include "analysis/heap.h"

/* Returns NULL, with TypeError set, for any other object. The heap lives as long as the object. */
Heap *heap_from_object(PyObject *object);
