/* Stepping through the entries of a dict, whichever way it stores them. */
#pragma once

#include "cpython/compat.h"

typedef struct {
    PyObject *key;   /* borrowed from the shared keys if the dict is split */
    PyObject *value; /* NULL in an unused entry */
} DictEntry;

static inline Py_ssize_t
dict_entry_count(const PyDictObject *dict)
{
    return dict->ma_keys->dk_nentries;
}

static inline DictEntry
dict_entry(const PyDictObject *dict, Py_ssize_t index)
{
    PyDictKeysObject *keys = dict->ma_keys;
    if (keys->dk_kind == DICT_KEYS_GENERAL) {
        const PyDictKeyEntry *entry = &DK_ENTRIES(keys)[index];
        return (DictEntry){entry->me_key, entry->me_value};
    }
    const PyDictUnicodeEntry *entry = &DK_UNICODE_ENTRIES(keys)[index];
    return (DictEntry){entry->me_key,
                       dict->ma_values ? dict->ma_values->values[index] : entry->me_value};
}
