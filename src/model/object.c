#include "model/object.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *const kind_labels[KIND_COUNT] = {
    [KIND_STR] = "str",          [KIND_INT] = "int",
    [KIND_FLOAT] = "float",      [KIND_LIST] = "list",
    [KIND_TUPLE] = "tuple",      [KIND_DICT] = "dict",
    [KIND_WEAKREF] = "weakref",  [KIND_OBJECT] = "object",
    [KIND_FINALIZED] = "object", [KIND_RESURRECTING] = "object",
};

const char *const kind_type_names[KIND_COUNT] = {
    [KIND_STR] = "str",
    [KIND_INT] = "int",
    [KIND_FLOAT] = "float",
    [KIND_LIST] = "list",
    [KIND_TUPLE] = "tuple",
    [KIND_DICT] = "dict",
    [KIND_WEAKREF] = "weakref.ReferenceType",
    [KIND_OBJECT] = "Object",
    [KIND_FINALIZED] = "Finalized",
    [KIND_RESURRECTING] = "Resurrecting",
    [KIND_NONE] = "NoneType",
    [KIND_BOOL] = "bool",
    [KIND_MODULE] = "module",
    [KIND_FUNCTION] = "builtin_function_or_method",
};

enum {
    /* Most lists in a model program are made empty and get an item or two. */
    LEAST_CAPACITY = 2,
};

void
object_each_reference(const Object *object, Visit visit, void *context)
{
    for (size_t index = 0, count = object_slot_count(object); index < count; index++) {
        Object *target = object_slot(object, index);
        if (target != NULL) {
            visit(target, context);
        }
    }
}

/* While all keys are strings, which cannot be in a cycle, CPython does not report them. */
static void
traverse_dict(const Object *dict, Visit visit, void *context)
{
    for (size_t index = 0, count = object_slot_count(dict) / 2; index < count; index++) {
        const DictEntry *entry = &dict->table->entries[index];
        if (entry->key != NULL) {
            visit(entry->value, context);
            if (dict->has_other_keys) {
                visit(entry->key, context);
            }
        }
    }
}

void
object_traverse(const Object *object, Visit visit, void *context)
{
    if (object_is_sequence(object)) {
        for (size_t index = object->length; index-- > 0;) {
            visit(object->items[index], context);
        }
    }
    else if (object->kind == KIND_DICT) {
        traverse_dict(object, visit, context);
    }
    else {
        object_each_reference(object, visit, context);
    }
}

bool
object_holds_any(const Object *object, bool (*test)(const Object *target))
{
    for (size_t index = 0, count = object_slot_count(object); index < count; index++) {
        const Object *target = object_slot(object, index);
        if (target != NULL && test(target)) {
            return true;
        }
    }
    return false;
}

void *
object_memory(void *block, size_t size)
{
    block = block ? realloc(block, size) : malloc(size);
    if (block == NULL) {
        arena_out_of_memory();
    }
    return block;
}

/* Text, and a sequence's first items, follow the object in the same block. */
static Object *
new_with_room(Kind kind, size_t room)
{
    Object *object = object_memory(NULL, sizeof(Object) + room);
    *object = (Object){.kind = (uint8_t)kind, .attributes = NULL, .weakref = NULL};
    return object;
}

static bool
has_items_in_place(const Object *sequence)
{
    return sequence->items == (Object *const *)(sequence + 1);
}

Object *
object_new(Kind kind)
{
    return new_with_room(kind, 0);
}

Object *
object_new_text(Kind kind, const char *text, size_t length)
{
    Object *object = new_with_room(kind, length + 1);
    char *copy = memcpy(object + 1, text, length);
    copy[length] = '\0';
    object->text = copy;
    object->length = (uint32_t)length;
    return object;
}

Object *
object_new_integer(int64_t value)
{
    char digits[sizeof "-9223372036854775808"];
    int length = snprintf(digits, sizeof digits, "%" PRId64, value);
    return object_new_text(KIND_INT, digits, (size_t)length);
}

Object *
object_new_sequence(Kind kind, size_t capacity)
{
    capacity = LARGER(capacity, LEAST_CAPACITY);
    Object *sequence = new_with_room(kind, capacity * sizeof(Object *));
    sequence->items = (Object **)(sequence + 1);
    sequence->capacity = (uint32_t)capacity;
    return sequence;
}

void
object_empty(Object *object)
{
    if (object_is_sequence(object) && !has_items_in_place(object)) {
        free(object->items);
        object->items = (Object **)(object + 1);
        object->capacity = LEAST_CAPACITY;
    }
    else if (object->kind == KIND_DICT) {
        free(object->table);
        object->table = NULL;
        object->has_other_keys = false;
    }
    else if (object_is_instance(object)) {
        free(object->attributes);
        object->attributes = NULL;
    }
    object->length = 0;
}

void
object_free(Object *object)
{
    object_empty(object);
    free(object);
}

static void
grow_sequence(Object *sequence)
{
    if (sequence->capacity > UINT32_MAX / 2) {
        arena_out_of_memory();
    }
    sequence->capacity *= 2;
    size_t size = sequence->capacity * sizeof(Object *);
    sequence->items = has_items_in_place(sequence)
                          ? memcpy(object_memory(NULL, size), sequence->items, size / 2)
                          : object_memory(sequence->items, size);
}

void
sequence_append(Object *sequence, Object *item)
{
    if (sequence->length == sequence->capacity) {
        grow_sequence(sequence);
    }
    sequence->items[sequence->length++] = item;
}

Object *
sequence_remove(Object *list, size_t index)
{
    Object *item = list->items[index];
    list->length--;
    memmove(list->items + index, list->items + index + 1,
            (list->length - index) * sizeof(Object *));
    return item;
}

static int
compare_with_attribute(const void *rank, const void *attribute)
{
    return COMPARE(*(const uint32_t *)rank, ((const Attribute *)attribute)->rank);
}

Attribute *
attribute_find(const Object *instance, uint32_t rank)
{
    if (instance->length == 0) {
        return NULL;
    }
    return bsearch(&rank, instance->attributes, instance->length, sizeof(Attribute),
                   compare_with_attribute);
}

void
attribute_add(Object *instance, Attribute attribute)
{
    size_t count = instance->length++;
    size_t index = count;
    while (index > 0 && instance->attributes[index - 1].rank > attribute.rank) {
        index--;
    }
    if ((count & (count - 1)) == 0) { /* the capacity doubles at each power of two */
        instance->attributes =
            object_memory(instance->attributes, LARGER(2 * count, 1) * sizeof(Attribute));
    }
    Attribute *place = &instance->attributes[index];
    memmove(place + 1, place, (count - index) * sizeof(Attribute));
    *place = attribute;
}

void
object_clear_weakref(Object *object)
{
    Object *weakref = object_is_instance(object) ? object->weakref : object;
    if (weakref != NULL && weakref->kind == KIND_WEAKREF && weakref->referent != NULL) {
        weakref->referent->weakref = NULL;
        weakref->referent = NULL;
    }
}

static int
compare_ids(const void *left, const void *right)
{
    return COMPARE((*(Object *const *)left)->id, (*(Object *const *)right)->id);
}

/* The collector's lists are often in order already, and can be millions long. */
void
objects_sort_by_id(ObjectArray *objects)
{
    for (size_t index = 1; index < objects->count; index++) {
        if (objects->items[index - 1]->id > objects->items[index]->id) {
            ARRAY_SORT(objects, compare_ids);
            return;
        }
    }
}

void
ring_merge(Link *head, Link *source)
{
    if (source->next != source) {
        source->next->previous = head->previous;
        head->previous->next = source->next;
        source->previous->next = head;
        head->previous = source->previous;
        ring_init(source);
    }
}

size_t
ring_size(const Link *head)
{
    size_t size = 0;
    for (const Link *link = head->next; link != head; link = link->next) {
        size++;
    }
    return size;
}

void
ring_gather(Arena *arena, const Link *head, ObjectArray *objects)
{
    EACH_OBJECT (object, head) {
        ARRAY_PUSH(arena, objects, object);
    }
}
