#include "cpython/module.h"

int
add_dump(PyObject *module)
{
    (void)module;
    return 0;
}
