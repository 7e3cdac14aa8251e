/* Readers of strings and numbers, which is mostly a matter of their size. */
#include "cpython/capture/walk.h"

static void
note_value(Walk *walk, PyObject *object)
{
    if (walk->options->with_values) {
        Note note = {.object = walk->next_unread, .name = name_of_value(walk, object)};
        snapshot_add_note(walk->snapshot, note);
    }
}

/* A compact string is smaller than str's basic size, so the result may wrap below zero; adding the
 * basic size brings it back. */
size_t
read_str(Walk *walk, PyObject *object)
{
    note_value(walk, object);
    size_t characters = (size_t)PyUnicode_GET_LENGTH(object) + 1;
    if (PyUnicode_IS_COMPACT_ASCII(object)) {
        return sizeof(PyASCIIObject) + characters - sizeof(PyUnicodeObject);
    }
    const PyCompactUnicodeObject *string = (PyCompactUnicodeObject *)object;
    size_t size = characters * string->_base.state.kind;
    if (string->utf8 != NULL && !string->_base.state.ascii) {
        size += (size_t)string->utf8_length + 1;
    }
    return PyUnicode_IS_COMPACT(object) ? sizeof *string + size - sizeof(PyUnicodeObject) : size;
}

size_t
read_int(Walk *walk, PyObject *object)
{
    note_value(walk, object);
    size_t digits = int_digit_count(object);
    return Py_MAX(digits * sizeof(digit), sizeof(PyLongObject) - (size_t)PyLong_Type.tp_basicsize);
}

size_t
read_float(Walk *walk, PyObject *object)
{
    note_value(walk, object);
    return 0;
}

/* Storage that nothing else can see is a buffer to the user, even where it is an object. */
size_t
read_bytearray(Walk *walk, PyObject *object)
{
    PyObject *storage = bytearray_storage(object);
    if (storage == NULL) {
        return (size_t)((PyByteArrayObject *)object)->ob_alloc;
    }
    if (Py_REFCNT(storage) == 1) {
        return (size_t)Py_TYPE(storage)->tp_basicsize + read_items_size(walk, storage);
    }
    emit(walk, storage, walk->labels.buffer);
    return 0;
}

size_t
read_items_size(Walk *walk, PyObject *object)
{
    (void)walk;
    return (size_t)(Py_ABS(Py_SIZE(object)) * Py_TYPE(object)->tp_itemsize);
}
