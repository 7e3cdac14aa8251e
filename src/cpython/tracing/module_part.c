#include "cpython/tracing/module_part.h"

#include "cpython/module.h"

#if !KNOWN_INTERPRETER
static PyObject *
refuse(PyObject *module, PyObject *arguments)
{
    (void)module;
    (void)arguments;
    Error error;
    require_known_interpreter(&error);
    return raise_error(&error);
}
#endif

int
add_tracing(PyObject *module)
{
#if KNOWN_INTERPRETER
    static PyMethodDef functions[] = {{"trace_program", trace_program, METH_O}, {NULL}};
    if (PyModule_AddType(module, &tracer_type) < 0) {
        return -1;
    }
#else
    static PyMethodDef functions[] = {
        {"trace_program", refuse, METH_VARARGS},
        {"Tracer", refuse, METH_VARARGS},
        {NULL},
    };
#endif
    return PyModule_AddFunctions(module, functions);
}
