#include "cpython/module.h"

int
add_tracing(PyObject *module)
{
    (void)module;
    return 0;
}
