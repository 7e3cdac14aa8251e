/* The live objects, their counts, and the names that hold them.
 *
 * Between statements every object is on exactly one list, nothing is pinned, and `pointers` is
 * exact. If the program has made no mistake with the C API, each refcount equals the number of
 * containers' slots and owning names that point to the object.
 *
 * A statement that fails must leave no mark, yet it may have made objects by then. So a statement
 * is tentative, and its events are held back, until it first changes something that outlasts it. */
#pragma once

#include "model/observer.h"
#include "model/version.h"
#include "snapshot/snapshot.h"

typedef struct {
    Object *object; /* NULL while the name is unbound */
    bool borrowed;
    bool ever_bound;
} Binding;

typedef struct {
    int64_t count, threshold;
    int64_t collections, collected;
} Generation;

/* What is left to do in a deallocation: the frames of CPython's recursion. */
typedef struct {
    enum {
        TASK_RELEASE,
        TASK_END_FINALIZER,
        TASK_FREE,
    } kind;
    Object *object;
} Task;

typedef enum {
    STATEMENT_TENTATIVE,
    STATEMENT_COMMITTED,
    STATEMENT_UNDONE,
} StatementState;

struct ModelHeap {
    Arena *arena;
    const ModelVersion *version;
    ModelObserver observer;
    uint64_t line;
    uint64_t last_id;

    Link lists[FROZEN + 1]; /* by Tracking */
    Link tombstones;
    Generation generations[GENERATION_COUNT];
    bool collector_enabled, collection_due;
    size_t long_lived_total, long_lived_pending;

    Names names;
    ARRAY(Binding) bindings; /* by Name */
    ARRAY(Name) bound_names; /* in the order in which they were first bound */
    Name resurrected;

    ARRAY(Task) tasks;
    ObjectArray gathered; /* room for a list of objects that is used at once */

    StatementState state;
    ARRAY(Event) held_events;
    uint64_t last_id_before;
    int64_t young_count_before;
};

void heap_init(ModelHeap *heap, Arena *arena, const ModelVersion *version, ModelObserver observer);

/* Frees every object, with no events and no finalizers. */
void heap_destroy(ModelHeap *heap);

void heap_begin_statement(ModelHeap *heap);

/* Must come before any lasting change, and before anything is told to the observer. */
void heap_commit(ModelHeap *heap);

/* If the statement is still tentative, takes back its events and ids. Until the next statement,
 * dropping what it made is silent and runs no finalizer. */
void heap_undo(ModelHeap *heap);

/* Gives a ghost an id and a count of 1. It must own what it contains by now. */
void heap_admit(ModelHeap *heap, Object *ghost);

/* Tracks a dict that has just been given `item`, if it now needs to be. */
void heap_track_holder(ModelHeap *heap, Object *dict, const Object *item);
void heap_untrack(ModelHeap *heap, Object *object);

void heap_incref(ModelHeap *heap, Object *object);

/* On return everything that this has set off is done. Reports a use after free if `object` has no
 * count left to take. */
void heap_decref(ModelHeap *heap, Object *object);

/* For each pointer that a name or container keeps: heap_point_to() when it is stored, and later
 * heap_release() if it was an owned reference, or heap_forget() if not. */
static inline void
heap_point_to(Object *object)
{
    object->pointers++;
}

void heap_release(ModelHeap *heap, Object *object);
void heap_forget(Object *object);

static inline Object *
heap_pin(Object *object)
{
    object->pins++;
    return object;
}

void heap_unpin(ModelHeap *heap, Object *object);

/* tp_clear: empties a container, then releases what it held, in CPython's order. */
void heap_clear(ModelHeap *heap, Object *container);

static inline bool
heap_needs_finalizing(const Object *object)
{
    return (object->kind == KIND_FINALIZED || object->kind == KIND_RESURRECTING) &&
           !object->finalized;
}

/* Runs __del__, which happens once in an object's life. The caller holds a reference. */
void heap_finalize(ModelHeap *heap, Object *object);

void heap_report_freed(ModelHeap *heap, const Object *object);

static inline Binding
heap_binding(const ModelHeap *heap, Name name)
{
    return name < heap->bindings.count ? heap->bindings.items[name] : (Binding){0};
}

/* Binds `name` to `object`, or to NULL, and changes no count. Returns the old binding, which the
 * caller must pass to heap_drop_binding(). */
Binding heap_swap_binding(ModelHeap *heap, Name name, Object *object, bool borrowed);
void heap_drop_binding(ModelHeap *heap, Binding binding);

/* Returns the live objects by id. Each one's gc_refs is the part of its count that no name or
 * container explains, which is negative if the count is too low. */
const ObjectArray *heap_census(ModelHeap *heap);
