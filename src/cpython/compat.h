/* Where CPython 3.11 to 3.15 differ, behind small named functions.
 *
 * Each of them only reads: it allocates nothing, changes no count and runs no Python code, so it
 * may be called in the middle of a capture or from a signal handler. Pointers are borrowed.
 * Include this only where KNOWN_INTERPRETER is true. */
#pragma once

#include "cpython/python.h"

#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_gc.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_moduleobject.h>
#include <internal/pycore_object.h>
#include <internal/pycore_runtime.h>
#if PYTHON_AT_LEAST(14)
#  include <internal/pycore_genobject.h>
#  include <internal/pycore_interpframe.h>
#endif

#include <stdbool.h>

/* ---- Objects ---- */

/* Whether the object can never be freed, so that its count says nothing. 3.11 has no immortals,
 * but starts its static objects near a billion. */
static inline bool
object_is_immortal(PyObject *object)
{
#if PYTHON_AT_LEAST(12)
    return _Py_IsImmortal(object);
#else
    return Py_REFCNT(object) > 999999999 / 2;
#endif
}

static inline PyGC_Head *
object_gc_header(PyObject *object)
{
    return (PyGC_Head *)object - 1;
}

static inline size_t
int_digit_count(PyObject *number)
{
#if PYTHON_AT_LEAST(12)
    return ((PyLongObject *)number)->long_value.lv_tag >> _PyLong_NON_SIZE_BITS;
#else
    return (size_t)Py_ABS(Py_SIZE(number));
#endif
}

/* The bytes object that stores a bytearray's contents, or NULL where it has a plain buffer. */
static inline PyObject *
bytearray_storage(PyObject *array)
{
#if PYTHON_AT_LEAST(15)
    return ((PyByteArrayObject *)array)->ob_bytes_object;
#else
    (void)array;
    return NULL;
#endif
}

/* The objects inside the structure in which io.StringIO gathers text; NULL for each that it lacks.
 * That is two lists of pieces on 3.11, then a writer, and from 3.14 a pointer to a writer. */
static inline void
string_accumulator_parts(void *const words[2], PyObject *parts[2])
{
#if PYTHON_AT_LEAST(14)
    parts[0] = words[0] ? *(PyObject **)words[0] : NULL;
#else
    parts[0] = words[0];
#endif
    parts[1] = PYTHON_AT_LEAST(12) ? NULL : words[1];
}

/* Points `*first` at the copies of its fields that a code object has cached, and counts them. */
static inline size_t
code_cached_objects(PyCodeObject *code, PyObject ***first)
{
#if PYTHON_AT_LEAST(12)
    *first = (PyObject **)code->_co_cached;
    return code->_co_cached ? sizeof(_PyCoCached) / sizeof(PyObject *) : 0;
#else
    *first = &code->_co_code;
    return 1;
#endif
}

/* ---- Instance attributes ---- */

/* Where an instance with Py_TPFLAGS_MANAGED_DICT keeps its attributes: in a dict once one has been
 * asked for, and until then in an array whose names are the class's shared keys. */
typedef struct {
    PyObject *dict;
    PyDictValues *values;
    size_t values_size; /* of the array that the instance owns, in use or not */
} ManagedAttributes;

static inline size_t
values_size(const PyDictValues *values, const PyDictKeysObject *keys)
{
#if PYTHON_AT_LEAST(13)
    (void)keys;
    return _Py_SIZE_ROUND_UP(values->capacity, sizeof(void *)) +
           (values->capacity + 1U) * sizeof(void *);
#else
    /* The capacity is not stored. The keys give it for all but a class's first few instances. */
    return ((const uint8_t *)values)[-1] +
           (size_t)(keys->dk_nentries + keys->dk_usable) * sizeof(void *);
#endif
}

/* What a split dict's values add to the dict: nothing, if they lie inside an instance. */
static inline size_t
split_dict_values_size(const PyDictObject *dict)
{
#if PYTHON_AT_LEAST(13)
    if (dict->ma_values->embedded) {
        return 0;
    }
#endif
    return values_size(dict->ma_values, dict->ma_keys);
}

static inline ManagedAttributes
managed_attributes(PyObject *object)
{
    ManagedAttributes found = {0};
#if PYTHON_AT_LEAST(13)
    found.dict = (PyObject *)_PyObject_GetManagedDict(object);
    if (Py_TYPE(object)->tp_flags & Py_TPFLAGS_INLINE_VALUES) {
        PyDictValues *values = _PyObject_InlineValues(object);
        found.values = values->valid && found.dict == NULL ? values : NULL;
        found.values_size = values_size(values, NULL);
    }
#else
#  if PYTHON_AT_LEAST(12)
    PyDictOrValues either = *_PyObject_DictOrValuesPointer(object);
    found.values = _PyDictOrValues_IsValues(either) ? _PyDictOrValues_GetValues(either) : NULL;
    found.dict = found.values ? NULL : _PyDictOrValues_GetDict(either);
#  else
    found.values = *_PyObject_ValuesPointer(object);
    found.dict = *_PyObject_ManagedDictPointer(object);
#  endif
    if (found.values != NULL) {
        PyDictKeysObject *keys = ((PyHeapTypeObject *)Py_TYPE(object))->ht_cached_keys;
        found.values_size = values_size(found.values, keys);
    }
#endif
    return found;
}

/* ---- Types ---- */

typedef struct {
    PyObject *dict, *subclasses;
} TypeTables;

/* From 3.12, a built-in static type keeps these in the interpreter, at an index. */
static inline TypeTables
type_tables(PyInterpreterState *interpreter, PyTypeObject *type)
{
#if PYTHON_AT_LEAST(12)
    if (type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) {
        size_t index = (size_t)type->tp_subclasses - 1;
#  if PYTHON_AT_LEAST(13)
        managed_static_type_state *state = &interpreter->types.builtins.initialized[index];
        if (state->type != type) {
            state = &interpreter->types.for_extensions.initialized[index];
        }
#  else
        static_builtin_state *state = &interpreter->types.builtins[index];
#  endif
        return (TypeTables){state->tp_dict, state->tp_subclasses};
    }
#endif
    (void)interpreter;
    return (TypeTables){type->tp_dict, type->tp_subclasses};
}

/* ---- The interpreter ---- */

/* NULL on 3.11, which keeps the table in a static variable. */
static inline PyObject *
interpreter_interned_strings(PyInterpreterState *interpreter)
{
#if PYTHON_AT_LEAST(12)
    return interpreter->cached_objects.interned_strings;
#else
    (void)interpreter;
    return NULL;
#endif
}

static inline struct type_cache *
interpreter_type_cache(PyInterpreterState *interpreter)
{
#if PYTHON_AT_LEAST(12)
    return &interpreter->types.type_cache;
#else
    return &interpreter->type_cache;
#endif
}

/* The incremental collector of 3.14.0 to 3.14.4 has a young space and two old ones. */
static inline struct gc_generation *
collector_generation(PyInterpreterState *interpreter, int generation)
{
#if PYTHON_AT_LEAST(14) && PY_VERSION_HEX < 0x030E0500
    return generation == 0 ? &interpreter->gc.young : &interpreter->gc.old[generation - 1];
#else
    return &interpreter->gc.generations[generation];
#endif
}

/* Fields that moved. */
#if PYTHON_AT_LEAST(13)
#  define CODEC_FIELD(interpreter, name) (interpreter)->codecs.name
#else
#  define CODEC_FIELD(interpreter, name) (interpreter)->codec_##name
#endif
#if PYTHON_AT_LEAST(12)
#  define IMPORT_FIELD(interpreter, name) (interpreter)->imports.name
#  define SYS_COPY(interpreter) (interpreter)->sysdict_copy
#else
#  define IMPORT_FIELD(interpreter, name) (interpreter)->name
#  define SYS_COPY(interpreter) NULL
#endif

/* Calls `take` with each function and argument that atexit holds. */
static inline void
visit_exit_callbacks(PyInterpreterState *interpreter, void (*take)(void *, PyObject *),
                     void *context)
{
#if PYTHON_AT_LEAST(14)
    take(context, interpreter->atexit.callbacks);
#else
    for (int index = 0; index < interpreter->atexit.ncallbacks; index++) {
        if (interpreter->atexit.callbacks[index] != NULL) {
            take(context, interpreter->atexit.callbacks[index]->func);
            take(context, interpreter->atexit.callbacks[index]->args);
            take(context, interpreter->atexit.callbacks[index]->kwargs);
        }
    }
#endif
}

/* The ast module's state is nothing but owned pointers, from its first type to its end. */
static inline size_t
interpreter_ast_objects(PyInterpreterState *interpreter, PyObject ***first)
{
    *first = &interpreter->ast.AST_type;
    return (size_t)((PyObject **)(&interpreter->ast + 1) - *first);
}

/* NULL on 3.11, which keeps them in a static variable. */
static inline PyObject *
signal_handler_of(int number)
{
#if PYTHON_AT_LEAST(12)
    PyObject *handler; /* its declared type is an atomic integer on 3.12 */
    memcpy((void *)&handler, (const void *)&_PyRuntime.signals.handlers[number].func,
           sizeof(void *));
    return handler;
#else
    (void)number;
    return NULL;
#endif
}

/* How many more Python calls the thread may nest. */
static inline int *
thread_calls_remaining(PyThreadState *thread)
{
#if PYTHON_AT_LEAST(12)
    return &thread->py_recursion_remaining;
#else
    return &thread->recursion_remaining;
#endif
}

/* ---- Frames ---- */

typedef struct _PyInterpreterFrame Frame;

/* One variable or stack entry of a frame. `object` is NULL if it holds none. */
typedef struct {
    PyObject *object;
    bool owned;
} Slot;

#if PYTHON_AT_LEAST(14)
static inline Slot
slot_from(_PyStackRef reference)
{
    const uintptr_t borrowed = 1, not_a_pointer = 2;
    if (reference.bits & not_a_pointer) {
        return (Slot){0};
    }
    return (Slot){(PyObject *)(reference.bits & ~borrowed), !(reference.bits & borrowed)};
}
#else
static inline Slot
slot_from(void *object)
{
    return (Slot){object, true};
}
#endif

static inline Frame *
thread_innermost_frame(PyThreadState *thread)
{
#if PYTHON_AT_LEAST(13)
    return thread->current_frame;
#else
    return thread->cframe->current_frame;
#endif
}

/* Whether the frame only marks where C called into the interpreter. It has no code to read. */
static inline bool
frame_is_shim(const Frame *frame)
{
    return frame->owner > FRAME_OWNED_BY_FRAME_OBJECT;
}

static inline Slot
frame_code_slot(const Frame *frame)
{
#if PYTHON_AT_LEAST(13)
    return slot_from(frame->f_executable);
#else
    return slot_from(frame->f_code);
#endif
}

static inline PyCodeObject *
frame_code(const Frame *frame)
{
    return (PyCodeObject *)frame_code_slot(frame).object;
}

static inline Slot
frame_function_slot(const Frame *frame)
{
#if PYTHON_AT_LEAST(12)
    return slot_from(frame->f_funcobj);
#else
    return slot_from(frame->f_func);
#endif
}

/* The position of the current instruction, in code units; -1 before the first on 3.11 and 3.12. */
static inline int
frame_instruction_index(Frame *frame)
{
    return _PyInterpreterFrame_LASTI(frame);
}

/* 0 for an instruction that has no line. */
static inline int
frame_line(Frame *frame)
{
    int offset = frame_instruction_index(frame) * (int)sizeof(_Py_CODEUNIT);
    int line = PyCode_Addr2Line(frame_code(frame), offset);
    return Py_MAX(line, 0);
}

/* How many of `localsplus` are in use: the variables, then the stack. Up to 3.13, a frame that is
 * calling C has its stack depth in a register, and this is negative. */
static inline int
frame_slot_count(const Frame *frame)
{
#if PYTHON_AT_LEAST(14)
    return frame->stackpointer ? (int)(frame->stackpointer - frame->localsplus) : -1;
#else
    return frame->stacktop;
#endif
}

/* Of a generator, coroutine or asynchronous generator; NULL once it has finished. */
static inline Frame *
generator_frame(PyObject *object)
{
    PyGenObject *generator = (PyGenObject *)object;
    if (generator->gi_frame_state >= FRAME_CLEARED) {
        return NULL;
    }
    return (Frame *)&generator->gi_iframe;
}
