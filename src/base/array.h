/* Growable arrays in an arena. A zeroed array is empty. Growth may move the items. */
#pragma once

#include "base/arena.h"

#include <stdlib.h>

#define ARRAY(Type)             \
    struct {                    \
        Type *items;            \
        size_t count, capacity; \
    }

/* Appends one item. `array` is a pointer, and is evaluated more than once. */
#define ARRAY_PUSH(arena, array, ...)                                                            \
    do {                                                                                         \
        if ((array)->count == (array)->capacity) {                                               \
            size_t larger_ = (array)->capacity ? 2 * (array)->capacity : 8;                      \
            (array)->items =                                                                     \
                arena_grow(arena, (array)->items, larger_, sizeof(__typeof__(*(array)->items))); \
            (array)->capacity = larger_;                                                         \
        }                                                                                        \
        (array)->items[(array)->count] = (__VA_ARGS__);                                          \
        (array)->count++;                                                                        \
    } while (0)

/* Points `item` at each item in turn. The array must not grow meanwhile. */
#define ARRAY_EACH(item, array)                                \
    for (__typeof__(*(array)->items) *(item) = (array)->items; \
         (item) != NULL && (item) < (array)->items + (array)->count; (item)++)

#define ARRAY_SORT(array, compare)                                                               \
    do {                                                                                         \
        if ((array)->count > 1) {                                                                \
            qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare); \
        }                                                                                        \
    } while (0)

#define LENGTH_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))

/* -1, 0 or 1, as qsort wants it. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))
#define SMALLER(left, right) ((left) < (right) ? (left) : (right))
#define LARGER(left, right) ((left) > (right) ? (left) : (right))
