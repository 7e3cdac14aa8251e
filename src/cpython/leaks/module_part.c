#include "cpython/module.h"

int
add_leaks(PyObject *module)
{
    (void)module;
    return 0;
}
