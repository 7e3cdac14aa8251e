/* What a hunt is looking for, and how to know it: an object with a given value, or an instance of a
 * type with a given name. Once made, a quarry only reads the heap, and holds no reference. */
#pragma once

#include "cpython/python.h"

#include "base/arena.h"
#include "base/error.h"

typedef struct Quarry Quarry;

/* Both allocate in the arena. A value must be an exact int, float, complex, str or bytes, and not
 * one that the interpreter makes as it starts. A name is short or dotted. */
Quarry *quarry_with_value(Arena *arena, PyObject *value, Error *error);
Quarry *quarry_with_type_name(Arena *arena, const char *name);

/* Whether knowing the type is not enough, so that the answer must wait for the contents. */
bool quarry_needs_contents(const Quarry *quarry);

bool quarry_accepts_type(const Quarry *quarry, PyTypeObject *type);

/* For an object of an accepted type, which may be dying. */
bool quarry_accepts_contents(const Quarry *quarry, PyObject *object);

/* Where there is no reference tracer, all that is known of a newborn is its block. Show the quarry
 * every new block. It returns where the object would be, if the block is of the right size. */
PyObject *quarry_object_in_block(Quarry *quarry, void *block, size_t size, bool is_fresh);
void quarry_forget_block(Quarry *quarry, const void *block);

/* Whether such an object, which may turn out to be no object at all, has an accepted type. */
bool quarry_recognises(const Quarry *quarry, const PyObject *object);
