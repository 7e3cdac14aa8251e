/* Readers of the built-in containers. */
#include "cpython/capture/walk.h"

#include "cpython/capture/dict_entries.h"

void
emit_items(Walk *walk, PyObject *const *items, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        emit(walk, items[index], label_new(LABEL_INDEX, index));
    }
}

size_t
read_list(Walk *walk, PyObject *object)
{
    const PyListObject *list = (PyListObject *)object;
    emit_items(walk, list->ob_item, (size_t)Py_SIZE(object));
    return (size_t)Py_MAX(list->allocated, 0) * sizeof(PyObject *); /* -1 during a sort */
}

size_t
read_tuple(Walk *walk, PyObject *object)
{
    emit_items(walk, ((PyTupleObject *)object)->ob_item, (size_t)Py_SIZE(object));
    return read_items_size(walk, object);
}

size_t
read_set(Walk *walk, PyObject *object)
{
    const PySetObject *set = (PySetObject *)object;
    for (const setentry *entry = set->table; entry <= set->table + set->mask; entry++) {
        if (entry->hash != -1) { /* which marks a deleted entry */
            emit(walk, entry->key, label_new(LABEL_MEMBER, NO_NAME));
        }
    }
    return set->table == set->smalltable ? 0 : ((size_t)set->mask + 1) * sizeof(setentry);
}

size_t
dict_keys_size(const PyDictKeysObject *keys)
{
    size_t entry_count = ((size_t)2 << keys->dk_log2_size) / 3;
    size_t entry_size =
        keys->dk_kind == DICT_KEYS_GENERAL ? sizeof(PyDictKeyEntry) : sizeof(PyDictUnicodeEntry);
    return sizeof *keys + ((size_t)1 << keys->dk_log2_index_bytes) + entry_count * entry_size;
}

/* Shared keys own one reference to each name, however many dicts use them, and may outlive their
 * class. So a root holds them all. */
void
remember_shared_keys(Walk *walk, PyDictKeysObject *keys)
{
    uint32_t *seen = map_slot(&walk->seen, (uintptr_t)keys);
    if (*seen == MAP_ABSENT) {
        *seen = true;
        ARRAY_PUSH(walk->scratch, &walk->shared_keys, keys);
    }
}

/* Each string is the key and the value of its entry, and neither is counted. That lets it die,
 * unless interning made it immortal, and then the table is what keeps it. */
static void
read_interned_strings(Walk *walk, const PyDictObject *dict)
{
    for (Py_ssize_t index = 0; index < dict_entry_count(dict); index++) {
        PyObject *string = dict_entry(dict, index).value;
        if (string != NULL) {
            Slot slot = {string, .owned = object_is_immortal(string)};
            emit_slot(walk, slot, label_new(LABEL_MEMBER, NO_NAME));
        }
    }
}

/* Emits each entry's value, then its key unless the dict is split. name_entries() relies on it. */
static void
read_entries(Walk *walk, const PyDictObject *dict)
{
    bool with_values = walk->options->with_values;
    for (Py_ssize_t index = 0; index < dict_entry_count(dict); index++) {
        DictEntry entry = dict_entry(dict, index);
        if (entry.value != NULL) {
            Name key = with_values ? name_of_value(walk, entry.key) : NO_NAME;
            emit(walk, entry.value, label_new(LABEL_VALUE, key));
            emit(walk, dict->ma_values ? NULL : entry.key, label_new(LABEL_KEY, NO_NAME));
        }
    }
}

size_t
read_dict(Walk *walk, PyObject *object)
{
    const PyDictObject *dict = (PyDictObject *)object;
    PyObject *interned = interpreter_interned_strings(walk->interpreter);
    if (interned != NULL && object == interned) {
        read_interned_strings(walk, dict);
    }
    else {
        read_entries(walk, dict);
    }
    if (dict->ma_values != NULL) {
        remember_shared_keys(walk, dict->ma_keys);
        return split_dict_values_size(dict);
    }
    return dict->ma_keys->dk_refcnt == 1 ? dict_keys_size(dict->ma_keys) : 0; /* or the empty one */
}

size_t
read_weak_reference(Walk *walk, PyObject *object)
{
    PyObject *target = ((PyWeakReference *)object)->wr_object;
    if (target != NULL && target != Py_None && Py_REFCNT(target) > 0) {
        emit(walk, target, label_with_strength(walk->labels.referent, STRENGTH_WEAK));
    }
    return 0;
}
