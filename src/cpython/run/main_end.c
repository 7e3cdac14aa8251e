/* Catching the moment at which the main module ends.
 *
 * atexit would be late: by then other threads have been joined and the program's own exit handlers
 * have run. So a frame evaluation hook (PEP 523) waits for the frame of __main__, removes itself,
 * and stands below that frame on the C stack. The program runs with no hook at all. */
#include "cpython/run/run.h"

#if KNOWN_INTERPRETER
#  include "cpython/compat.h"

static PyObject *main_globals;
static _PyFrameEvalFunction usual_evaluator;

static void
capture_at_end(void)
{
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    if (type != NULL) {
        /* As the interpreter is about to do, so that the exception leads to its frames. */
        PyErr_NormalizeException(&type, &exception, &traceback);
        PyException_SetTraceback(exception, traceback ? traceback : Py_None);
        Py_CLEAR(type);
        Py_CLEAR(traceback);
    }
    run_capture(NULL, exception);
    if (exception != NULL) {
        PyErr_Restore(Py_NewRef(Py_TYPE(exception)), exception,
                      PyException_GetTraceback(exception));
    }
}

static PyObject *
evaluate(PyThreadState *thread, Frame *frame, int throwing)
{
    if (frame->f_globals != main_globals) {
        return usual_evaluator(thread, frame, throwing);
    }
    _PyInterpreterState_SetEvalFrameFunc(thread->interp, usual_evaluator);
    PyObject *result = usual_evaluator(thread, frame, throwing);
    capture_at_end();
    return result;
}

void
watch_main_module(void)
{
    PyInterpreterState *interpreter = PyInterpreterState_Get();
    main_globals = PyModule_GetDict(PyImport_AddModule("__main__"));
    usual_evaluator = _PyInterpreterState_GetEvalFrameFunc(interpreter);
    _PyInterpreterState_SetEvalFrameFunc(interpreter, evaluate);
}

#else

void
watch_main_module(void)
{
}

#endif
