/* The model's objects, as storage. Nothing here changes a count: that is heap.h's job.
 *
 * An object has three counters, because a program can get its counts wrong and the model must not.
 *
 *   refcount   is what the program sees. Py_INCREF and Py_DECREF can make it lie.
 *   pointers   is how many names and containers really point here. A freed object stays as a
 *              tombstone, which knows the line that freed it, until that number is 0.
 *   pins       is how often the running statement is using the object. CPython counts those uses
 *              as references; the model leaves them out of the trace, but an object whose count
 *              reaches 0 waits for them to end.
 *
 * An object starts as a ghost: it has no id and no count, and only pins keep it. An index, or the
 * list that gc.get_objects() prints, never becomes more than that, and so leaves no mark on the
 * heap that the program is looking at. A ghost pins what it contains. */
#pragma once

#include "base/names.h"

typedef enum {
    KIND_STR,
    KIND_INT,
    KIND_FLOAT,
    /* The collector can track these. */
    KIND_LIST,
    KIND_TUPLE,
    KIND_DICT,
    KIND_WEAKREF,
    KIND_OBJECT,
    KIND_FINALIZED,
    KIND_RESURRECTING,
    /* Immortal. */
    KIND_NONE,
    KIND_BOOL,
    KIND_MODULE,
    KIND_FUNCTION,
    KIND_COUNT,
} Kind;

typedef struct Object Object;

/* A place in a circular list, or the list's head. */
typedef struct Link {
    struct Link *previous, *next;
} Link;

typedef struct {
    Name name;
    uint32_t rank; /* the order in which the class first saw its instances' attribute names */
    Object *value; /* NULL once deleted */
} Attribute;

typedef struct {
    uint64_t hash;
    Object *key, *value; /* NULL once deleted */
} DictEntry;

/* As in CPython: entries in the order of insertion, then an open-addressed index into them. */
typedef struct {
    uint32_t used, capacity;
    DictEntry entries[];
} DictTable;

struct Object {
    Link link; /* first, so that a Link is its Object */
    uint64_t id;
    int64_t refcount;
    union {
        int64_t gc_refs;
        uint64_t freed_on_line;
    };
    uint32_t pointers, pins;
    uint8_t kind;
    bool tracked : 1;
    bool collecting : 1;  /* among those being examined, and not yet known to survive */
    bool unreachable : 1; /* as far as the collector has seen */
    bool finalized : 1;
    bool freed : 1;
    bool has_other_keys : 1; /* a dict that has had a key that is not a str */
    bool hashed : 1;         /* a weak reference that remembers its hash */
    uint32_t length;         /* bytes of text, items, dict entries or attributes */
    union {
        const char *text; /* a str as UTF-8, an int in decimal, or an immortal's name */
        double real;
        struct {
            Object **items;
            uint32_t capacity;
        };
        DictTable *table;
        struct {
            Attribute *attributes; /* by rank */
            Object *weakref;       /* CPython shares the one that has no callback */
        };
        Object *referent; /* NULL once cleared */
    };
};

typedef ARRAY(Object *) ObjectArray;

/* "object" in a trace line; "Finalized" in an error. */
extern const char *const kind_labels[KIND_COUNT];
extern const char *const kind_type_names[KIND_COUNT];

static inline bool
object_is_immortal(const Object *object)
{
    return object->kind >= KIND_NONE;
}

static inline bool
object_is_ghost(const Object *object)
{
    return object->id == 0 && !object_is_immortal(object);
}

/* PyObject_IS_GC(). */
static inline bool
object_is_gc(const Object *object)
{
    return object->kind >= KIND_LIST && object->kind <= KIND_RESURRECTING;
}

static inline bool
object_is_sequence(const Object *object)
{
    return object->kind == KIND_LIST || object->kind == KIND_TUPLE;
}

static inline bool
object_is_instance(const Object *object)
{
    return object->kind >= KIND_OBJECT && object->kind <= KIND_RESURRECTING;
}

static inline bool
object_is_true(const Object *boolean)
{
    return boolean->text[0] == 'T';
}

/* Whether holding `object` could ever make its holder part of a cycle. */
static inline bool
object_may_be_tracked(const Object *object)
{
    return object_is_gc(object) && (object->kind != KIND_TUPLE || object->tracked);
}

/* An object's slots are the places where it keeps references: items, attributes, or keys and
 * values in turn. A slot may hold NULL. */
static inline size_t
object_slot_count(const Object *object)
{
    if (object->kind == KIND_DICT) {
        return object->table ? 2 * (size_t)object->table->used : 0;
    }
    return object_is_gc(object) ? object->length : 0;
}

static inline Object *
object_slot(const Object *object, size_t index)
{
    if (object->kind == KIND_DICT) {
        const DictEntry *entry = &object->table->entries[index / 2];
        return index % 2 ? entry->value : entry->key;
    }
    return object_is_sequence(object) ? object->items[index] : object->attributes[index].value;
}

typedef void (*Visit)(Object *target, void *context);

/* Visits every reference, in the order of the slots. */
void object_each_reference(const Object *object, Visit visit, void *context);

/* tp_traverse: visits what CPython reports, in CPython's order. */
void object_traverse(const Object *object, Visit visit, void *context);

bool object_holds_any(const Object *object, bool (*test)(const Object *target));

/* realloc(), leaving through arena_out_of_memory(). Objects come and go, so no arena has them. */
void *object_memory(void *block, size_t size);

/* These return ghosts. */
Object *object_new(Kind kind);
Object *object_new_text(Kind kind, const char *text, size_t length);
Object *object_new_integer(int64_t value);
Object *object_new_sequence(Kind kind, size_t capacity);

/* Forgets what a container holds, and gives back the memory that held it. */
void object_empty(Object *object);
void object_free(Object *object);

void sequence_append(Object *sequence, Object *item);
Object *sequence_remove(Object *list, size_t index);

/* Returns NULL if the instance has never had the attribute. */
Attribute *attribute_find(const Object *instance, uint32_t rank);
void attribute_add(Object *instance, Attribute attribute);

/* Cuts the link between a weak reference and its referent, given either or neither. */
void object_clear_weakref(Object *object);

void objects_sort_by_id(ObjectArray *objects);

#define EACH_OBJECT(object, head)                                                \
    for (Object * (object) = (Object *)(head)->next; (Link *)(object) != (head); \
         (object) = (Object *)(object)->link.next)

static inline void
ring_init(Link *head)
{
    head->previous = head->next = head;
}

/* Returns NULL if the list is empty. */
static inline Object *
ring_first(const Link *head)
{
    return head->next == head ? NULL : (Object *)head->next;
}

static inline void
ring_remove(Object *object)
{
    object->link.previous->next = object->link.next;
    object->link.next->previous = object->link.previous;
}

static inline void
ring_append(Link *head, Object *object)
{
    object->link = (Link){head->previous, head};
    head->previous->next = &object->link;
    head->previous = &object->link;
}

static inline void
ring_move(Link *head, Object *object)
{
    ring_remove(object);
    ring_append(head, object);
}

/* Moves all of `source` to the end of `head`. */
void ring_merge(Link *head, Link *source);
size_t ring_size(const Link *head);
void ring_gather(Arena *arena, const Link *head, ObjectArray *objects);
