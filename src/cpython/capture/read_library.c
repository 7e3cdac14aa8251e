/* Readers of library types that hide references from tp_traverse. Their structs are private, so
 * the parts that matter are restated here, and tests/heap/test_capture.py holds them to each
 * version. */
#include "cpython/capture/walk.h"

#include <datetime.h>
#include <structmember.h>

/* ---- functools.lru_cache ---- */

/* A bounded cache keeps a ring of these, which begins in the wrapper itself. */
typedef struct LruLink {
    PyObject_HEAD
    struct LruLink *previous, *next;
    Py_hash_t hash;
    PyObject *key, *result;
} LruLink;

typedef struct {
    LruLink ring;
    void *call;
    int typed;
    PyObject *cache;
} LruCache;

size_t
read_lru_link(Walk *walk, PyObject *object)
{
    const LruLink *link = (LruLink *)object;
    emit(walk, link->key, label_new(LABEL_KEY, NO_NAME));
    emit(walk, link->result, label_new(LABEL_VALUE, NO_NAME));
    return 0;
}

/* The collector does not track links, so the wrapper reports their references as its own. */
size_t
read_lru_cache(Walk *walk, PyObject *object)
{
    const LruCache *wrapper = (LruCache *)object;
    Label on_behalf = label_with_strength(walk->labels.lru_cache, STRENGTH_BORROWED);
    emit(walk, wrapper->cache, walk->labels.lru_cache);
    for (LruLink *link = wrapper->ring.next; link && link != &wrapper->ring; link = link->next) {
        emit(walk, link, walk->labels.lru_cache);
        emit(walk, link->key, on_behalf);
        emit(walk, link->result, on_behalf);
        emit(walk, Py_TYPE(link), on_behalf);
    }
    return 0;
}

/* ---- threading.local ---- */

/* The field after the weak references is a dict, whose values are each thread's __dict__. */
size_t
read_thread_local(Walk *walk, PyObject *object)
{
    PyObject **weak_references = (PyObject **)((char *)object + Py_TYPE(object)->tp_weaklistoffset);
    PyObject *by_thread = weak_references[1], *attributes;
    emit(walk, by_thread, named_label(walk, LABEL_INTERNAL, "threads"));
    for (Py_ssize_t position = 0;
         by_thread != NULL && PyDict_Next(by_thread, &position, NULL, &attributes);) {
        emit_namespace(walk, attributes,
                       label_with_strength(walk->labels.dict_of, STRENGTH_BORROWED));
    }
    return 0;
}

/* ---- contextvars ---- */

/* A Context is a tree of these. A pair with no variable holds a further node. */
typedef struct {
    PyObject_VAR_HEAD uint32_t bitmap;
    struct {
        PyObject *variable, *value;
    } pairs[];
} ContextNode;

typedef struct {
    PyObject_HEAD
    PyObject *name;
} ContextVariable;

/* A name that is not interned was no literal, and may have been made from data. */
static Label
label_of_variable(Walk *walk, PyObject *variable)
{
    PyObject *name = ((ContextVariable *)variable)->name;
    Text text;
    text_clear(&text);
    text_append(&text, "variable");
    if (walk->options->with_values || PyUnicode_CHECK_INTERNED(name)) {
        text_append(&text, " ");
        text_append_string(&text, name, SIZE_MAX);
    }
    return named_label(walk, LABEL_INTERNAL, text.text);
}

size_t
read_context_node(Walk *walk, PyObject *object)
{
    const ContextNode *node = (ContextNode *)object;
    for (Py_ssize_t index = 0; index < Py_SIZE(object) / 2; index++) {
        PyObject *variable = node->pairs[index].variable;
        if (variable != NULL && PyContextVar_CheckExact(variable)) {
            emit(walk, node->pairs[index].value, label_of_variable(walk, variable));
            emit(walk, variable, label_new(LABEL_KEY, NO_NAME));
        }
    }
    return read_items_size(walk, object);
}

/* ---- datetime ---- */

size_t
read_datetime(Walk *walk, PyObject *object)
{
    (void)PyDateTimeAPI; /* the header defines it */
    if (_PyDateTime_HAS_TZINFO(object)) {
        emit(walk, PyDateTime_DATE_GET_TZINFO(object), walk->labels.time_zone);
    }
    return 0;
}

size_t
read_time(Walk *walk, PyObject *object)
{
    if (_PyDateTime_HAS_TZINFO(object)) {
        emit(walk, PyDateTime_TIME_GET_TZINFO(object), walk->labels.time_zone);
    }
    return 0;
}

/* ---- io ---- */

size_t
read_bytes_io(Walk *walk, PyObject *object)
{
    emit(walk, *(PyObject **)(object + 1), walk->labels.buffer);
    return 0;
}

typedef struct {
    PyObject_HEAD
    Py_UCS4 *characters;
    Py_ssize_t position, length;
    size_t capacity;
    int state;
    void *accumulator[2]; /* holds the text while it has only been appended to */
} StringIO;

size_t
read_string_io(Walk *walk, PyObject *object)
{
    const StringIO *stream = (StringIO *)object;
    PyObject *parts[2];
    string_accumulator_parts(stream->accumulator, parts);
    emit(walk, parts[0], walk->labels.buffer);
    emit(walk, parts[1], walk->labels.buffer);
    return stream->characters ? stream->capacity * sizeof(Py_UCS4) : 0;
}

/* ---- ctypes ---- */

typedef struct {
    PyObject_HEAD
    char *memory;
    int owns_memory;
    PyObject *base;
    Py_ssize_t size;
} CData;

size_t
read_c_data(Walk *walk, PyObject *object)
{
    (void)walk;
    const CData *data = (CData *)object;
    bool is_inline =
        (uintptr_t)data->memory - (uintptr_t)object < (size_t)Py_TYPE(object)->tp_basicsize;
    return data->owns_memory && !is_inline ? (size_t)data->size : 0;
}

/* ---- NumPy, whose layout of these fields is its binary interface, in 1.x and 2.x ---- */

typedef struct {
    PyObject_HEAD
    PyTypeObject *scalar_type;
    char kind;
} NumpyDtype;

typedef struct {
    PyObject_HEAD
    char *data;
    int dimension_count;
    Py_ssize_t *dimensions, *strides;
    PyObject *base, *dtype;
    int flags;
    void *weak_references, *buffer_info;
    PyObject *allocator; /* from 1.22 */
} NumpyArray;

enum {
    NUMPY_OWNS_DATA = 0x4,
};

/* The other fields of a dtype moved in NumPy 2, but its type says where they are. */
static size_t
dtype_item_size(PyObject *dtype)
{
    for (const PyTypeObject *type = Py_TYPE(dtype); type != NULL; type = type->tp_base) {
        for (const PyMemberDef *member = type->tp_members; member && member->name; member++) {
            if (strcmp(member->name, "itemsize") == 0) {
                const void *field = (char *)dtype + member->offset;
                return member->type == T_INT ? (size_t)*(const int *)field : *(const size_t *)field;
            }
        }
    }
    return 0;
}

/* Only the array that owns a buffer counts its bytes and its elements. A view holds that array. */
size_t
read_numpy_array(Walk *walk, PyObject *object)
{
    const NumpyArray *array = (NumpyArray *)object;
    bool owns_data = array->flags & NUMPY_OWNS_DATA && array->data && array->dtype;
    size_t count = owns_data;
    for (int axis = 0; owns_data && axis < array->dimension_count; axis++) {
        count *= (size_t)array->dimensions[axis];
    }
    if (owns_data && ((NumpyDtype *)array->dtype)->kind == 'O' &&
        dtype_item_size(array->dtype) == sizeof(PyObject *)) {
        emit_items(walk, (PyObject **)array->data, count);
    }
    emit(walk, array->base, named_label(walk, LABEL_ATTRIBUTE, "base"));
    emit(walk, array->dtype, named_label(walk, LABEL_CONTEXT, "dtype"));
    if (array->flags & NUMPY_OWNS_DATA) {
        emit(walk, array->allocator, named_label(walk, LABEL_INTERNAL, "allocator"));
    }
    size_t shape_size = 2 * (size_t)array->dimension_count * sizeof(Py_ssize_t);
    return shape_size + (owns_data ? count * dtype_item_size(array->dtype) : 0);
}
