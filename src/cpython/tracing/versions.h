/* The differences between versions that only tracing meets. See cpython/compat.h for the rest.
 * Include this only where KNOWN_INTERPRETER is true. */
#pragma once

#include "cpython/compat.h"
#include "cpython/instructions.h"

#include <opcode.h>

/* Whether the interpreter announces each new object. Before that, only the allocator can tell. */
#define HAVE_REFERENCE_TRACER PYTHON_AT_LEAST(13)

/* What lies between the start of an instance's block and the object. */
static inline size_t
type_preheader_size(PyTypeObject *type)
{
    return _PyType_PreHeaderSize(type);
}

/* The 8 bytes that hold the count, without the flags that 3.14 keeps in the top 16 bits. */
static inline int64_t
object_count_word(const PyObject *object)
{
    int64_t word = *(const volatile int64_t *)object;
    return PYTHON_AT_LEAST(14) ? word & ((INT64_C(1) << 48) - 1) : word;
}

static inline bool
int_is_negative(PyObject *number)
{
#if PYTHON_AT_LEAST(12)
    const uintptr_t negative = 2;
    return (((PyLongObject *)number)->long_value.lv_tag & _PyLong_SIGN_MASK) == negative;
#else
    return Py_SIZE(number) < 0;
#endif
}

static inline bool
interpreter_is_finalizing(void)
{
#if PYTHON_AT_LEAST(13)
    return Py_IsFinalizing();
#else
    return _Py_IsFinalizing();
#endif
}

/* NULL if this thread does not hold a GIL. */
static inline PyThreadState *
attached_thread(void)
{
#if PYTHON_AT_LEAST(13)
    return PyThreadState_GetUnchecked();
#else
    return _PyThreadState_UncheckedGet();
#endif
}

/* The innermost frame that has started to run its code, or NULL. */
static inline Frame *
thread_running_frame(PyThreadState *thread)
{
    Frame *frame = thread_innermost_frame(thread);
    while (frame != NULL && (frame_is_shim(frame) || _PyFrame_IsIncomplete(frame))) {
        frame = frame->previous;
    }
    return frame;
}

/* The address of a variable in the native frame of the thread's innermost evaluation loop. With no
 * loop running, it is NULL or lies outside the stack. */
static inline const void *
thread_loop_variable(PyThreadState *thread)
{
#if PYTHON_AT_LEAST(12)
    Frame *frame = thread_innermost_frame(thread);
    while (frame != NULL && !frame_is_shim(frame)) {
        frame = frame->previous;
    }
    return frame;
#else
    return thread->cframe;
#endif
}

/* The index of the instruction that is running. Up to 3.12 the frame's own index needs two repairs.
 * While it calls another frame, it points into the instruction's cache. And pairs of instructions
 * are fused, even across lines: `loaded`, an object whose count has just risen, tells the halves
 * apart. */
static inline int
frame_running_instruction(Frame *frame, const PyObject *loaded)
{
#if PYTHON_AT_LEAST(13)
    (void)loaded;
    return frame_instruction_index(frame);
#else
    PyCodeObject *code = frame_code(frame);
    int index = 0;
    for (int next = 0; next <= frame_instruction_index(frame);) {
        index = next;
        next += 1 + instruction_forms[*code_unit(code, index)].cache_size;
    }
    const uint8_t *unit = code_unit(code, index);
    switch (loaded ? unit[0] : NOP) {
    case LOAD_FAST__LOAD_FAST:
    case LOAD_FAST__LOAD_CONST:
        return index + (unit[1] < code->co_nlocalsplus && frame->localsplus[unit[1]] != loaded);
    case LOAD_CONST__LOAD_FAST:
    case STORE_FAST__LOAD_FAST:
        return index + (unit[3] < code->co_nlocalsplus && frame->localsplus[unit[3]] == loaded);
    default:
        return index;
    }
#endif
}
