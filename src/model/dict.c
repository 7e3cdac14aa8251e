#include "model/dict.h"

#include <float.h>
#include <stdio.h>
#include <string.h>

enum {
    LEAST_CAPACITY = 4,
    NO_ENTRY = 0, /* the index holds positions plus 1 */
};

/* A number, spelled so that equal numbers of any type have equal text. */
typedef struct {
    char text[DBL_MAX_10_EXP + sizeof "-0"];
} Spelling;

static bool
is_number(const Object *object)
{
    return object->kind == KIND_INT || object->kind == KIND_FLOAT || object->kind == KIND_BOOL;
}

static bool
is_whole(double real)
{
    return real <= -0x1p52 || real >= 0x1p52 || real == (double)(int64_t)real;
}

static const char *
spell(const Object *number, Spelling *spelling)
{
    if (number->kind == KIND_INT) {
        return number->text;
    }
    double real = number->kind == KIND_BOOL ? object_is_true(number) : number->real;
    snprintf(spelling->text, sizeof spelling->text, is_whole(real) ? "%.0f" : "%a",
             real + 0.0 /* turns -0.0 into 0.0 */);
    return spelling->text;
}

static KeyStatus
status_of_part(Object *part)
{
    if (part->freed) {
        return KEY_FREED;
    }
    if (part->kind == KIND_WEAKREF) {
        part->hashed |= part->referent != NULL;
        return part->hashed ? KEY_GOOD : KEY_DEAD_WEAKREF;
    }
    bool is_mutable = part->kind == KIND_LIST || part->kind == KIND_DICT;
    return is_mutable ? KEY_UNHASHABLE : KEY_GOOD;
}

static uint64_t
hash_shallow(uint64_t hash, const Object *part)
{
    if (is_number(part)) {
        Spelling spelling;
        const char *text = spell(part, &spelling);
        return hash_bytes(hash, text, strlen(text));
    }
    if (part->kind == KIND_STR) {
        return hash_bytes(hash, part->text, part->length);
    }
    return hash_word(hash, part->kind == KIND_TUPLE ? part->length + 1 : (uintptr_t)part);
}

static void
hash_part(DictKey *key, Object *part, int depth, size_t *part_count)
{
    bool too_large = depth > KEY_DEEPEST || ++*part_count > KEY_MOST_PARTS;
    key->status = too_large ? KEY_TOO_LARGE : status_of_part(part);
    key->culprit = part;
    if (key->status != KEY_GOOD) {
        return;
    }
    key->hash = hash_shallow(key->hash, part);
    size_t count = part->kind == KIND_TUPLE ? part->length : 0;
    for (size_t index = 0; index < count && key->status == KEY_GOOD; index++) {
        hash_part(key, part->items[index], depth + 1, part_count);
    }
}

DictKey
dict_key(Object *object)
{
    DictKey key = {.object = object};
    size_t part_count = 0;
    hash_part(&key, object, 0, &part_count);
    return key;
}

/* `wanted` is a good key, which bounds the recursion. `stored` may have been freed since. */
static bool
keys_equal(const Object *wanted, const Object *stored)
{
    if (wanted == stored || stored->freed) {
        return wanted == stored;
    }
    if (is_number(wanted) && is_number(stored)) {
        Spelling first, second;
        return strcmp(spell(wanted, &first), spell(stored, &second)) == 0;
    }
    if (wanted->kind != stored->kind || wanted->length != stored->length) {
        return false;
    }
    if (wanted->kind != KIND_TUPLE) {
        return wanted->kind == KIND_STR && memcmp(wanted->text, stored->text, wanted->length) == 0;
    }
    size_t index = 0;
    while (index < wanted->length && keys_equal(wanted->items[index], stored->items[index])) {
        index++;
    }
    return index == wanted->length;
}

/* The index has two places for each entry, so a search always meets an empty one. */
static uint32_t *
index_at(DictTable *table, uint64_t probe)
{
    uint32_t *index = (uint32_t *)(table->entries + table->capacity);
    return &index[probe & (2 * (uint64_t)table->capacity - 1)];
}

DictEntry *
dict_find(const Object *dict, const DictKey *key)
{
    DictTable *table = dict->table;
    for (uint64_t probe = key->hash; table && *index_at(table, probe) != NO_ENTRY; probe++) {
        DictEntry *entry = &table->entries[*index_at(table, probe) - 1];
        if (entry->hash == key->hash && entry->key && keys_equal(key->object, entry->key)) {
            return entry;
        }
    }
    return NULL;
}

/* Takes over the place in the index of a deleted entry, so that a key that comes and goes does
 * not lengthen the searches. */
static void
append_entry(DictTable *table, DictEntry entry)
{
    uint32_t *place = index_at(table, entry.hash);
    for (uint64_t probe = entry.hash; *place != NO_ENTRY && table->entries[*place - 1].key;) {
        place = index_at(table, ++probe);
    }
    table->entries[table->used++] = entry;
    *place = table->used;
}

/* Drops the deleted entries, and leaves at least half of the table free. */
static void
rebuild(Object *dict)
{
    size_t capacity = LEAST_CAPACITY;
    while (capacity < 2 * (size_t)dict->length) {
        capacity *= 2;
    }
    if (capacity > UINT32_MAX) {
        arena_out_of_memory();
    }
    size_t index_size = 2 * capacity * sizeof(uint32_t);
    DictTable *table =
        object_memory(NULL, sizeof(DictTable) + capacity * sizeof(DictEntry) + index_size);
    *table = (DictTable){.capacity = (uint32_t)capacity};
    memset(index_at(table, 0), NO_ENTRY, index_size);
    for (size_t index = 0; dict->table && index < dict->table->used; index++) {
        if (dict->table->entries[index].key != NULL) {
            append_entry(table, dict->table->entries[index]);
        }
    }
    free(dict->table);
    dict->table = table;
}

void
dict_add(Object *dict, const DictKey *key, Object *value)
{
    if (dict->table == NULL || dict->table->used == dict->table->capacity) {
        rebuild(dict);
    }
    append_entry(dict->table, (DictEntry){key->hash, key->object, value});
    dict->has_other_keys |= key->object->kind != KIND_STR;
    dict->length++;
}

void
dict_remove(Object *dict, DictEntry *entry)
{
    entry->key = entry->value = NULL;
    dict->length--;
}
