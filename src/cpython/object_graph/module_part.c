#include "cpython/module.h"

int
add_object_graph(PyObject *module)
{
    (void)module;
    return 0;
}
