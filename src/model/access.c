/* Reading, assigning and deleting items and attributes, with CPython's errors. */
#include "model/machine.h"

static const char *
type_name(const Object *object)
{
    return kind_type_names[object->kind];
}

static bool
is_integer(const Object *object)
{
    return object->kind == KIND_INT || object->kind == KIND_BOOL;
}

bool
access_integer(Model *model, const Object *object, int64_t *integer)
{
    if (!is_integer(object)) {
        return machine_raise(model, "TypeError", "'%s' object cannot be interpreted as an integer",
                             type_name(object));
    }
    *integer = object->kind == KIND_INT ? strtoll(object->text, NULL, 10) : object_is_true(object);
    return true;
}

void
access_replace(Model *model, Object **slot, Value *value, Acquire acquire)
{
    Object *old = *slot;
    *slot = acquire(model, value);
    if (old != NULL) {
        heap_release(&model->heap, old);
    }
}

/* Dicts */

static bool
refuse_key(Model *model, const DictKey *key)
{
    char reason[64] = "weak object has gone away";
    if (key->status == KEY_UNHASHABLE) {
        snprintf(reason, sizeof reason, "unhashable type: '%s'", type_name(key->culprit));
    }
    if (model->heap.version->names_bad_keys) {
        return machine_raise(model, "TypeError", "cannot use '%s' as a dict key (%s)",
                             type_name(key->object), reason);
    }
    return machine_raise(model, "TypeError", "%s", reason);
}

bool
access_key(Model *model, Object *object, DictKey *key)
{
    *key = dict_key(object);
    switch (key->status) {
    case KEY_GOOD:
    case KEY_FREED:
        return key->status == KEY_GOOD || machine_check_alive(model, key->culprit);
    case KEY_TOO_LARGE:
        return machine_raise(model, "RecursionError",
                             "a key may be nested at most %d deep and have at most %d parts",
                             KEY_DEEPEST, KEY_MOST_PARTS);
    default:
        return refuse_key(model, key);
    }
}

static DictEntry *
find_entry(Model *model, const Object *dict, Object *key_object)
{
    DictKey key;
    if (!access_key(model, key_object, &key)) {
        return NULL;
    }
    DictEntry *entry = dict_find(dict, &key);
    if (entry == NULL) {
        machine_raise_key_error(model, key_object);
    }
    return entry;
}

/* A key that is there already stays, and the new one is not needed. */
void
access_store_entry(Model *model, Object *dict, const DictKey *hashed, Value *key, Value *value,
                   Acquire acquire)
{
    DictEntry *entry = dict_find(dict, hashed);
    if (entry == NULL) {
        acquire(model, key);
        dict_add(dict, hashed, acquire(model, value));
    }
    heap_track_holder(&model->heap, dict, key->object);
    heap_track_holder(&model->heap, dict, value->object);
    if (entry != NULL) {
        access_replace(model, &entry->value, value, acquire);
    }
}

static bool
assign_entry(Model *model, Object *dict, Value *key, Value *value)
{
    DictKey hashed;
    if (!access_key(model, key->object, &hashed)) {
        return false;
    }
    heap_commit(&model->heap);
    access_store_entry(model, dict, &hashed, key, value, machine_share);
    return true;
}

static bool
delete_entry(Model *model, Object *dict, Object *key)
{
    DictEntry *entry = find_entry(model, dict, key);
    if (entry == NULL) {
        return false;
    }
    DictEntry old = *entry;
    heap_commit(&model->heap);
    dict_remove(dict, entry);
    heap_release(&model->heap, old.key);
    heap_release(&model->heap, old.value);
    return true;
}

/* Sequences */

static bool
starts_character(char byte)
{
    return (byte & 0xC0) != 0x80;
}

size_t
access_length(const Object *object)
{
    if (object->kind != KIND_STR) {
        return object->length;
    }
    size_t count = 0;
    for (size_t index = 0; index < object->length; index++) {
        count += starts_character(object->text[index]);
    }
    return count;
}

bool
access_wrap_index(const Object *sequence, int64_t *index)
{
    int64_t length = (int64_t)access_length(sequence);
    *index += *index < 0 ? length : 0;
    return *index >= 0 && *index < length;
}

/* `what` names the index in the error: "list", "list assignment". */
static bool
find_index(Model *model, const Object *sequence, const Object *key, const char *what,
           int64_t *index)
{
    if (!is_integer(key)) {
        return sequence->kind == KIND_STR
                   ? machine_raise(model, "TypeError", "string indices must be integers, not '%s'",
                                   type_name(key))
                   : machine_raise(model, "TypeError",
                                   "%s indices must be integers or slices, not %s",
                                   type_name(sequence), type_name(key));
    }
    return (access_integer(model, key, index) && access_wrap_index(sequence, index)) ||
           machine_raise(model, "IndexError", "%s index out of range", what);
}

static Object *
character_at(const Object *string, int64_t index)
{
    const char *start = string->text;
    for (; index > 0; index -= starts_character(*start)) {
        start++;
    }
    size_t length = 1;
    while (!starts_character(start[length])) {
        length++;
    }
    return object_new_text(KIND_STR, start, length);
}

/* Items */

Object *
access_load_item(Model *model, Object *container, Object *key)
{
    int64_t index = 0;
    if (container->kind == KIND_DICT) {
        const DictEntry *entry = find_entry(model, container, key);
        return entry ? entry->value : NULL;
    }
    if (object_is_sequence(container)) {
        bool found = find_index(model, container, key, type_name(container), &index);
        return found ? container->items[index] : NULL;
    }
    if (container->kind == KIND_STR) {
        bool found = find_index(model, container, key, "string", &index);
        return found ? character_at(container, index) : NULL;
    }
    machine_raise(model, "TypeError", "'%s' object is not subscriptable", type_name(container));
    return NULL;
}

bool
access_store_item(Model *model, Object *container, Value *key, Value *value)
{
    if (container->kind == KIND_DICT) {
        return assign_entry(model, container, key, value);
    }
    if (container->kind != KIND_LIST) {
        return machine_raise(model, "TypeError", "'%s' object does not support item assignment",
                             type_name(container));
    }
    int64_t index = 0;
    if (!find_index(model, container, key->object, "list assignment", &index)) {
        return false;
    }
    heap_commit(&model->heap);
    access_replace(model, &container->items[index], value, machine_share);
    return true;
}

bool
access_delete_item(Model *model, Object *container, Object *key)
{
    if (container->kind == KIND_DICT) {
        return delete_entry(model, container, key);
    }
    if (container->kind != KIND_LIST) {
        /* CPython has two wordings, one from its sequence protocol and one from outside it. */
        bool as_sequence =
            is_integer(key) && (container->kind == KIND_TUPLE || container->kind == KIND_STR ||
                                object_is_instance(container));
        return machine_raise(model, "TypeError", "'%s' object %s support item deletion",
                             type_name(container), as_sequence ? "doesn't" : "does not");
    }
    int64_t index = 0;
    if (!find_index(model, container, key, "list assignment", &index)) {
        return false;
    }
    heap_commit(&model->heap);
    heap_release(&model->heap, sequence_remove(container, (size_t)index));
    return true;
}

/* Attributes */

static bool
raise_attribute_error(Model *model, const Object *owner, Name name)
{
    const char *text = names_text(&model->heap.names, name);
    if (owner->kind == KIND_MODULE) {
        return machine_raise(model, "AttributeError", "module '%s' has no attribute '%.200s'",
                             owner->text, text);
    }
    return machine_raise(model, "AttributeError", "'%s' object has no attribute '%.200s'",
                         type_name(owner), text);
}

static uint64_t
rank_key(const Object *instance, Name name)
{
    return (uint64_t)instance->kind << 32 | name;
}

static Attribute *
find_attribute(const Model *model, const Object *owner, Name name)
{
    if (!object_is_instance(owner)) {
        return NULL;
    }
    uint32_t rank = map_get(&model->attribute_ranks, rank_key(owner, name));
    Attribute *attribute = attribute_find(owner, rank);
    return attribute && attribute->value ? attribute : NULL;
}

const Builtin *
access_method(const Model *model, const Object *receiver, Name name)
{
    if (receiver->kind != KIND_LIST && receiver->kind != KIND_DICT) {
        return NULL;
    }
    Name type = receiver->kind == KIND_LIST ? model->list_type : model->dict_type;
    const Predefined *method = builtins_find(model, type, name);
    return method ? method->builtin : NULL;
}

Object *
access_load_attribute(Model *model, Object *owner, Name name)
{
    const Attribute *attribute = find_attribute(model, owner, name);
    Object *found = attribute ? attribute->value : NULL;
    if (owner->kind == KIND_MODULE) {
        found = (Object *)builtins_find(model, ((Predefined *)owner)->name, name);
    }
    const Builtin *method = access_method(model, owner, name);
    if (method != NULL) {
        machine_raise(model, "TypeError", "the model has no bound methods: call %s() directly",
                      method->name);
    }
    else if (found == NULL) {
        raise_attribute_error(model, owner, name);
    }
    return found;
}

bool
access_store_attribute(Model *model, Object *owner, Name name, Value *value)
{
    if (!object_is_instance(owner)) {
        return raise_attribute_error(model, owner, name);
    }
    heap_commit(&model->heap);
    uint32_t *rank = map_slot(&model->attribute_ranks, rank_key(owner, name));
    if (*rank == MAP_ABSENT) {
        *rank = (uint32_t)model->attribute_ranks.count;
    }
    Attribute *attribute = attribute_find(owner, *rank);
    if (attribute != NULL) {
        access_replace(model, &attribute->value, value, machine_share);
    }
    else {
        attribute_add(owner, (Attribute){name, *rank, machine_share(model, value)});
    }
    return true;
}

bool
access_delete_attribute(Model *model, Object *owner, Name name)
{
    Attribute *attribute = find_attribute(model, owner, name);
    if (attribute == NULL) {
        return raise_attribute_error(model, owner, name);
    }
    Object *old = attribute->value;
    heap_commit(&model->heap);
    attribute->value = NULL;
    heap_release(&model->heap, old);
    return true;
}
