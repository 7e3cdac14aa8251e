#include "cpython/tracing/quarry.h"

#if KNOWN_INTERPRETER

#  include "base/array.h"
#  include "cpython/text.h"
#  include "cpython/tracing/free_lists.h"
#  include "cpython/tracing/versions.h"

enum {
    MOST_SHAPES = 16,
    /* Arithmetic allocates an int before it knows how many digits the result has. */
    SIZE_SLACK = 16,
};

/* The bytes that tell a value from others of its type. */
typedef struct {
    const void *bytes;
    size_t size;
    int form; /* an int's sign, or the width of a str's characters */
} Contents;

/* The blocks that a type's instances live in. The type may have died, so is only compared. */
typedef struct {
    PyTypeObject *type;
    size_t preheader_size, least_size, most_size;
} Shape;

struct Quarry {
    PyTypeObject *value_type; /* or NULL, and then there is a name */
    Contents contents;
    const char *name, *short_name;
    Shape shapes[MOST_SHAPES]; /* the latest ones */
    size_t shape_count;
    PyWeakReference *latest_weak_reference; /* if that is what its block became */
};

/* Empty for a type that has no literals. */
static Contents
contents_of(PyObject *object)
{
    if (PyLong_CheckExact(object)) {
        const char *digits = (const char *)object + PyLong_Type.tp_basicsize;
        return (Contents){digits, int_digit_count(object) * sizeof(digit), int_is_negative(object)};
    }
    if (PyFloat_CheckExact(object) || PyComplex_CheckExact(object)) {
        return (Contents){object + 1, (size_t)Py_TYPE(object)->tp_basicsize - sizeof(PyObject)};
    }
    if (PyUnicode_CheckExact(object) && PyUnicode_IS_COMPACT(object)) {
        int width = PyUnicode_KIND(object);
        return (Contents){PyUnicode_DATA(object), (size_t)PyUnicode_GET_LENGTH(object) * width,
                          width};
    }
    if (PyBytes_CheckExact(object)) {
        return (Contents){PyBytes_AS_STRING(object), (size_t)PyBytes_GET_SIZE(object)};
    }
    return (Contents){0};
}

static const char *
last_part(const char *dotted)
{
    const char *dot = strrchr(dotted, '.');
    return dot ? dot + 1 : dotted;
}

bool
quarry_accepts_type(const Quarry *quarry, PyTypeObject *type)
{
    if (quarry->value_type != NULL) {
        return type == quarry->value_type;
    }
    if (type->tp_name == NULL || strcmp(last_part(type->tp_name), quarry->short_name) != 0) {
        return false;
    }
    Text full;
    text_of_type(&full, type);
    size_t length = strlen(quarry->name);
    const char *tail = full.text + full.length - SMALLER(length, full.length);
    return quarry->short_name == quarry->name ||
           (strcmp(tail, quarry->name) == 0 && (tail == full.text || tail[-1] == '.'));
}

bool
quarry_needs_contents(const Quarry *quarry)
{
    return quarry->value_type != NULL;
}

bool
quarry_accepts_contents(const Quarry *quarry, PyObject *object)
{
    if (quarry->value_type == NULL) {
        return true;
    }
    Contents found = contents_of(object);
    return found.bytes != NULL && found.size == quarry->contents.size &&
           found.form == quarry->contents.form &&
           memcmp(found.bytes, quarry->contents.bytes, found.size) == 0;
}

/* A smaller object can hold the type where a larger one has its ob_type: a class's __mro__ does.
 * Its own count and type then lie where the links of the collector's header would. */
static bool
has_credible_header(const PyObject *object)
{
    const uintptr_t lowest_address = 1 << 16;
    const PyGC_Head *header = object_gc_header((PyObject *)object);
    return !PyType_IS_GC(object->ob_type) ||
           (header->_gc_next == 0 ? header->_gc_prev < lowest_address
                                  : header->_gc_next >= lowest_address);
}

static bool
has_shape_for(const Quarry *quarry, const PyTypeObject *type)
{
    for (size_t index = 0; index < SMALLER(quarry->shape_count, MOST_SHAPES); index++) {
        if (quarry->shapes[index].type == type) {
            return true;
        }
    }
    return false;
}

bool
quarry_recognises(const Quarry *quarry, const PyObject *object)
{
    return has_shape_for(quarry, object->ob_type) && quarry_accepts_type(quarry, object->ob_type) &&
           has_credible_header(object);
}

static void
learn_type(Quarry *quarry, PyTypeObject *type)
{
    if (!quarry_accepts_type(quarry, type) || has_shape_for(quarry, type)) {
        return;
    }
    bool varies = type->tp_itemsize != 0 || type == &PyUnicode_Type;
    size_t preheader_size = type_preheader_size(type);
    size_t least = preheader_size +
                   (type == &PyUnicode_Type ? sizeof(PyASCIIObject) : (size_t)type->tp_basicsize);
    quarry->shapes[quarry->shape_count++ % MOST_SHAPES] =
        (Shape){type, preheader_size, least, varies ? SIZE_MAX : least + sizeof(void *) - 1};
    free_list_bypass(type);
}

static PyTypeObject *
referent_type(const PyWeakReference *reference)
{
    bool is_reference = reference->ob_base.ob_type == &_PyWeakref_RefType;
    PyObject *referent = is_reference ? reference->wr_object : NULL;
    return referent && PyType_Check(referent) ? (PyTypeObject *)referent : NULL;
}

/* Each type is met through its first base only, so once. */
static void
learn_existing_types(Quarry *quarry, Arena *arena)
{
    ARRAY(PyTypeObject *) types = {0};
    ARRAY_PUSH(arena, &types, &PyBaseObject_Type);
    while (types.count > 0) {
        PyTypeObject *type = types.items[--types.count];
        learn_type(quarry, type);
        PyObject *subclasses = type_tables(PyInterpreterState_Get(), type).subclasses, *reference;
        for (Py_ssize_t at = 0; subclasses && PyDict_Next(subclasses, &at, NULL, &reference);) {
            PyTypeObject *subclass = referent_type((PyWeakReference *)reference);
            if (subclass != NULL && subclass->tp_base == type) {
                ARRAY_PUSH(arena, &types, subclass);
            }
        }
    }
}

Quarry *
quarry_with_type_name(Arena *arena, const char *name)
{
    Quarry *quarry = ALLOCATE(arena, Quarry, 1);
    const char *bare = strncmp(name, "builtins.", 9) == 0 ? name + 9 : name;
    quarry->name = arena_copy_text(arena, bare, strlen(bare));
    quarry->short_name = last_part(quarry->name);
    if (!HAVE_REFERENCE_TRACER) {
        learn_existing_types(quarry, arena);
    }
    return quarry;
}

Quarry *
quarry_with_value(Arena *arena, PyObject *value, Error *error)
{
    Contents contents = contents_of(value);
    Text type;
    if (object_is_immortal(value)) {
        error_set(error, ERROR_INPUT,
                  "this %s is immortal: the interpreter makes it as it starts and never frees it; "
                  "try a larger number or a longer string",
                  text_of_type(&type, Py_TYPE(value)));
        return NULL;
    }
    if (contents.bytes == NULL) {
        error_set(error, ERROR_INPUT,
                  "only an int, float, complex, str or bytes can be found by its value; for a %s, "
                  "use --type",
                  text_of_type(&type, Py_TYPE(value)));
        return NULL;
    }
    Quarry *quarry = ALLOCATE(arena, Quarry, 1);
    size_t size = (size_t)((const char *)contents.bytes - (char *)value) + contents.size;
    quarry->value_type = Py_TYPE(value);
    quarry->contents = contents;
    quarry->contents.bytes = arena_copy_text(arena, contents.bytes, contents.size);
    quarry->shapes[quarry->shape_count++] = (Shape){Py_TYPE(value), 0, size, size + SIZE_SLACK};
    free_list_bypass(Py_TYPE(value));
    return quarry;
}

/* A type that is made ready gives its bases a weak reference to itself. So static types and classes
 * alike are learnt from that reference, at the next allocation, before they have an instance. */
static void
look_for_new_type(Quarry *quarry, void *block, size_t size)
{
    PyWeakReference *latest = quarry->latest_weak_reference;
    PyTypeObject *type = latest ? referent_type(latest) : NULL;
    quarry->latest_weak_reference = NULL;
    if (type != NULL) {
        learn_type(quarry, type);
    }
    if (size == sizeof(PyGC_Head) + sizeof(PyWeakReference)) {
        quarry->latest_weak_reference = (PyWeakReference *)((PyGC_Head *)block + 1);
        memset(block, 0, size);
    }
}

void
quarry_forget_block(Quarry *quarry, const void *block)
{
    if ((const PyGC_Head *)block + 1 == (void *)quarry->latest_weak_reference) {
        quarry->latest_weak_reference = NULL;
    }
}

/* A fresh block's header is cleared, lest its last occupant be taken for a newborn. */
PyObject *
quarry_object_in_block(Quarry *quarry, void *block, size_t size, bool is_fresh)
{
    if (quarry->value_type == NULL && is_fresh) {
        look_for_new_type(quarry, block, size);
    }
    for (size_t age = 0; age < SMALLER(quarry->shape_count, MOST_SHAPES); age++) {
        const Shape *shape = &quarry->shapes[(quarry->shape_count - 1 - age) % MOST_SHAPES];
        if (shape->type == &PyFloat_Type) {
            free_list_bypass(&PyFloat_Type);
        }
        if (size >= shape->least_size && size <= shape->most_size) {
            void *object = (char *)block + shape->preheader_size;
            return is_fresh ? memset(object, 0, sizeof(PyObject)) : object;
        }
    }
    return NULL;
}

#endif
