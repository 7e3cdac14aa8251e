/* Dicts, as storage. Keys are equal as in Python: 1, 1.0 and True are one key. */
#pragma once

#include "model/object.h"

enum {
    KEY_DEEPEST = 200,
    KEY_MOST_PARTS = 1 << 24, /* t = (t, t) doubles the work of hashing t */
};

typedef enum {
    KEY_GOOD,
    KEY_UNHASHABLE,
    KEY_FREED,
    KEY_DEAD_WEAKREF,
    KEY_TOO_LARGE,
} KeyStatus;

typedef struct {
    Object *object;
    uint64_t hash;
    KeyStatus status;
    Object *culprit; /* the part of the key that a bad status is about */
} DictKey;

DictKey dict_key(Object *object);

/* These take good keys only. An entry is good until the dict next grows. */
DictEntry *dict_find(const Object *dict, const DictKey *key);
void dict_add(Object *dict, const DictKey *key, Object *value);
void dict_remove(Object *dict, DictEntry *entry);
