#include "cpython/tracing/free_lists.h"

#if KNOWN_INTERPRETER
#  include "cpython/tracing/versions.h"
#endif

#if KNOWN_INTERPRETER && !HAVE_REFERENCE_TRACER

#  include "base/array.h"

/* Each of these takes one dead object off its free list, or returns NULL. */

static void *
pop_tuple(PyInterpreterState *interpreter)
{
    for (int index = 0; index < PyTuple_NFREELISTS; index++) {
        PyTupleObject *tuple = interpreter->tuple.free_list[index];
        if (tuple != NULL) {
            interpreter->tuple.free_list[index] = (PyTupleObject *)tuple->ob_item[0];
            interpreter->tuple.numfree[index]--;
            return tuple;
        }
    }
    return NULL;
}

static void *
pop_list(PyInterpreterState *interpreter)
{
    struct _Py_list_state *state = &interpreter->list;
    return state->numfree > 0 ? state->free_list[--state->numfree] : NULL;
}

static void *
pop_dict(PyInterpreterState *interpreter)
{
    struct _Py_dict_state *state = &interpreter->dict_state;
    return state->numfree > 0 ? state->free_list[--state->numfree] : NULL;
}

static void deallocate(PyObject *object);

static struct Container {
    PyTypeObject *type;
    void *(*pop)(PyInterpreterState *);
    destructor original; /* kept for good, since a new subtype may inherit the replacement */
} containers[] = {
    {&PyTuple_Type, pop_tuple},
    {&PyList_Type, pop_list},
    {&PyDict_Type, pop_dict},
};

static void
drain(const struct Container *container)
{
    for (void *dead; (dead = container->pop(PyInterpreterState_Get())) != NULL;) {
        PyObject_GC_Del(dead);
    }
}

/* The original skips its trashcan when it is not the type's deallocator, so this has its own. */
static void
deallocate(PyObject *object)
{
    const struct Container *container = &containers[PyTuple_Check(object)  ? 0
                                                    : PyList_Check(object) ? 1
                                                                           : 2];
    PyObject_GC_UnTrack(object);
    Py_TRASHCAN_BEGIN(object, deallocate);
    container->original(object);
    drain(container);
    Py_TRASHCAN_END;
}

/* The evaluation loop frees floats without asking their type. But a list that claims to be full
 * takes no more, and one whose head is NULL gives none. */
static bool floats_are_bypassed;

static void
bypass_floats(void)
{
    struct _Py_float_state *state = &PyInterpreterState_Main()->float_state;
    while (state->free_list != NULL) {
        PyFloatObject *dead = state->free_list;
        state->free_list = (PyFloatObject *)Py_TYPE(dead);
        PyObject_Free(dead);
    }
    state->numfree = PyFloat_MAXFREELIST;
    floats_are_bypassed = true;
}

void
free_list_bypass(PyTypeObject *type)
{
    if (type == &PyFloat_Type) {
        bypass_floats();
    }
    for (struct Container *each = containers; each < containers + LENGTH_OF(containers); each++) {
        if (each->type == type && type->tp_dealloc != deallocate) {
            each->original = type->tp_dealloc;
            type->tp_dealloc = deallocate;
            drain(each);
        }
    }
}

void
free_lists_restore(void)
{
    if (floats_are_bypassed) {
        bypass_floats();
        PyInterpreterState_Main()->float_state.numfree = 0;
        floats_are_bypassed = false;
    }
    for (struct Container *each = containers; each < containers + LENGTH_OF(containers); each++) {
        if (each->type->tp_dealloc == deallocate) {
            each->type->tp_dealloc = each->original;
        }
    }
}

#else

void
free_list_bypass(PyTypeObject *type)
{
    (void)type;
}

void
free_lists_restore(void)
{
}

#endif
