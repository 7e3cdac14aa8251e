"""The bugs of planted_c.c, as they are made in Cython."""

import sys

from cpython.ref cimport PyObject, Py_DECREF, Py_INCREF, Py_XDECREF, Py_XINCREF

cdef extern from "Python.h":
    PyObject *raw_call "PyObject_CallNoArgs"(object function) except NULL
    PyObject *raw_item "PySequence_GetItem"(object sequence, Py_ssize_t index) except NULL
    PyObject *raw_repr "PyObject_Repr"(object value) except NULL
    object PyList_New(Py_ssize_t size)
    int PyList_SetItem(object items, Py_ssize_t index, object item) except -1


def identity(value):
    return value


def pair(value):
    return value, value


def in_list(value):
    return [value]


def in_dict(value):
    return {"items": [value]}


def hold_while_hashing(value):
    held = [value for _ in range(2)]
    return hash(held[0])


def push(value):
    sys.planted_stack.append(value)


def call_and_drop(function):
    function()


def description_length(value):
    return len(repr(value))


def missing_decref(function):
    cdef PyObject *result = raw_call(function)
    return bool(<object>result)


def error_path(sequence):
    cdef PyObject *item = raw_item(sequence, 0)
    if len(sequence) > 1:
        raise ValueError("too long")
    Py_XDECREF(item)


def extra_incref(value):
    Py_INCREF(value)
    return (value,)


def extra_decref(sequence):
    item = sequence[0]
    truth = bool(item)
    Py_DECREF(item)
    return truth


def stolen_released(value):
    items = PyList_New(1)
    Py_INCREF(value)
    PyList_SetItem(items, 0, value)
    Py_DECREF(value)
    return items


def lose_description(value):
    return len(<object>raw_repr(value))


cdef class Box:
    cdef PyObject *item

    def set(self, item):
        Py_XINCREF(<PyObject *>item)
        Py_XDECREF(self.item)
        self.item = <PyObject *>item

    def overwrite(self, item):
        Py_XINCREF(<PyObject *>item)
        self.item = <PyObject *>item

    def __dealloc__(self):
        Py_XDECREF(self.item)


cdef class KeepsType:
    def __cinit__(self):
        Py_INCREF(type(self))
