#include "model/heap.h"

enum {
    OLDER_THRESHOLD = 10,
};

void
heap_init(ModelHeap *heap, Arena *arena, const ModelVersion *version, ModelObserver observer)
{
    *heap = (ModelHeap){.arena = arena, .version = version, .observer = observer};
    for (size_t index = 0; index < LENGTH_OF(heap->lists); index++) {
        ring_init(&heap->lists[index]);
    }
    ring_init(&heap->tombstones);
    for (int index = 0; index < GENERATION_COUNT; index++) {
        heap->generations[index].threshold = index ? OLDER_THRESHOLD : version->young_threshold;
    }
    names_init(&heap->names, arena);
}

void
heap_destroy(ModelHeap *heap)
{
    for (size_t index = 0; index < LENGTH_OF(heap->lists); index++) {
        ring_merge(&heap->tombstones, &heap->lists[index]);
    }
    for (Link *link = heap->tombstones.next, *next; link != &heap->tombstones; link = next) {
        next = link->next;
        object_free((Object *)link);
    }
}

/* Statements and their events */

void
heap_begin_statement(ModelHeap *heap)
{
    heap->state = STATEMENT_TENTATIVE;
    heap->last_id_before = heap->last_id;
    heap->young_count_before = heap->generations[0].count;
}

void
heap_commit(ModelHeap *heap)
{
    if (heap->state == STATEMENT_TENTATIVE) {
        heap->state = STATEMENT_COMMITTED;
        ARRAY_EACH (event, &heap->held_events) {
            heap->observer.events.take(heap->observer.events.context, event);
        }
        heap->held_events.count = 0;
    }
}

void
heap_undo(ModelHeap *heap)
{
    if (heap->state == STATEMENT_TENTATIVE) {
        heap->state = STATEMENT_UNDONE;
        heap->held_events.count = 0;
        heap->last_id = heap->last_id_before;
        heap->generations[0].count = heap->young_count_before;
        heap->collection_due = false;
    }
}

static void
emit(ModelHeap *heap, EventKind kind, const Object *object)
{
    const EventSink *sink = &heap->observer.events;
    if (sink->take == NULL) {
        return;
    }
    Event event = {kind, kind_labels[object->kind], object->id, object->refcount};
    if (heap->state == STATEMENT_COMMITTED) {
        sink->take(sink->context, &event);
    }
    else if (heap->state == STATEMENT_TENTATIVE) {
        ARRAY_PUSH(heap->arena, &heap->held_events, event);
    }
}

void
heap_report_freed(ModelHeap *heap, const Object *object)
{
    ModelError error = {MODEL_ERROR_FREED, "ReferenceError", .subject = object, .line = heap->line};
    heap->observer.error(heap->observer.context, &error);
}

/* Birth and tracking */

static bool
starts_tracked(const ModelVersion *version, const Object *object)
{
    if (object->kind == KIND_TUPLE) {
        return version->plain_tuples_start_untracked ? object_holds_any(object, object_is_gc)
                                                     : object->length > 0;
    }
    if (object->kind == KIND_DICT && version->untracks_dicts) {
        return object_holds_any(object, object_may_be_tracked);
    }
    return object_is_gc(object);
}

void
heap_admit(ModelHeap *heap, Object *ghost)
{
    ghost->id = ++heap->last_id;
    ghost->refcount = 1;
    ghost->tracked = starts_tracked(heap->version, ghost);
    ring_append(&heap->lists[ghost->tracked ? GENERATION_0 : UNTRACKED], ghost);
    emit(heap, EVENT_NEW, ghost);
}

static void
move_to_list(ModelHeap *heap, Object *object, Tracking list)
{
    ring_move(&heap->lists[list], object);
    object->tracked = list != UNTRACKED;
    object->collecting = object->unreachable = false;
}

void
heap_track_holder(ModelHeap *heap, Object *dict, const Object *item)
{
    if (!dict->tracked && object_may_be_tracked(item)) {
        move_to_list(heap, dict, GENERATION_0);
    }
}

void
heap_untrack(ModelHeap *heap, Object *object)
{
    move_to_list(heap, object, UNTRACKED);
    emit(heap, EVENT_UNTRACK, object);
}

/* Names */

Binding
heap_swap_binding(ModelHeap *heap, Name name, Object *object, bool borrowed)
{
    while (heap->bindings.count <= name) {
        ARRAY_PUSH(heap->arena, &heap->bindings, (Binding){0});
    }
    Binding old = heap->bindings.items[name];
    if (!old.ever_bound) {
        ARRAY_PUSH(heap->arena, &heap->bound_names, name);
    }
    if (object != NULL) {
        heap_point_to(object);
    }
    heap->bindings.items[name] = (Binding){object, borrowed, .ever_bound = true};
    return old;
}

/* Deallocation
 *
 * CPython recurses: decref, deallocate, decref each item. Here a step that would call another
 * pushes it as a task instead, after whatever is to follow it. The functions named start_ may
 * leave tasks; the public ones finish them. */

static inline void
push_task(ModelHeap *heap, Task task)
{
    ARRAY_PUSH(heap->arena, &heap->tasks, task);
}

/* Lists and tuples release from last to first, everything else from first to last. */
static void
start_clearing(ModelHeap *heap, Object *container)
{
    size_t count = object_slot_count(container);
    for (size_t index = 0; index < count; index++) {
        Object *item =
            object_slot(container, object_is_sequence(container) ? index : count - 1 - index);
        if (item != NULL) {
            push_task(heap, (Task){TASK_RELEASE, item});
        }
    }
    object_empty(container);
}

static void
start_dropping_binding(ModelHeap *heap, Binding binding)
{
    if (binding.borrowed) {
        heap_forget(binding.object);
    }
    else if (binding.object != NULL) {
        push_task(heap, (Task){TASK_RELEASE, binding.object});
    }
}

static void
start_finalizer(ModelHeap *heap, Object *object)
{
    heap_commit(heap);
    object->finalized = true;
    emit(heap, EVENT_FINALIZE, object);
    if (object->kind == KIND_RESURRECTING) {
        heap_incref(heap, object);
        start_dropping_binding(heap, heap_swap_binding(heap, heap->resurrected, object, false));
    }
}

static void
bury(ModelHeap *heap, Object *object)
{
    object_clear_weakref(object);
    ring_move(&heap->tombstones, object);
    object->tracked = object->collecting = object->unreachable = false;
    object->freed = true;
    object->freed_on_line = heap->line;
}

static void
start_deallocation_if_dead(ModelHeap *heap, Object *object)
{
    if (object->refcount > 0 || object->pins > 0) {
        return;
    }
    if (heap_needs_finalizing(object) && heap->state != STATEMENT_UNDONE) {
        /* subtype_dealloc() tracks it afresh, so an object that is resurrected is young again. */
        move_to_list(heap, object, GENERATION_0);
        push_task(heap, (Task){TASK_END_FINALIZER, heap_pin(object)});
        start_finalizer(heap, object);
        return;
    }
    bury(heap, object);
    heap_point_to(object);
    push_task(heap, (Task){TASK_FREE, object});
    start_clearing(heap, object);
}

static void
start_decref(ModelHeap *heap, Object *object)
{
    if (object->refcount == 0) {
        heap_commit(heap);
        heap_report_freed(heap, object);
    }
    else if (!object_is_immortal(object)) {
        object->refcount--;
        emit(heap, EVENT_DECREF, object);
        start_deallocation_if_dead(heap, object);
    }
}

static void
run_task(ModelHeap *heap, Task task)
{
    switch (task.kind) {
    case TASK_RELEASE:
        start_decref(heap, task.object);
        heap_forget(task.object);
        break;
    case TASK_END_FINALIZER:
        task.object->pins--;
        start_deallocation_if_dead(heap, task.object);
        break;
    case TASK_FREE:
        if (object_is_gc(task.object) && heap->generations[0].count > 0 &&
            heap->state != STATEMENT_UNDONE) {
            heap->generations[0].count--;
        }
        emit(heap, EVENT_FREED, task.object);
        heap_forget(task.object);
        break;
    }
}

static void
finish_tasks(ModelHeap *heap)
{
    while (heap->tasks.count > 0) {
        run_task(heap, heap->tasks.items[--heap->tasks.count]);
    }
}

void
heap_incref(ModelHeap *heap, Object *object)
{
    if (!object_is_immortal(object)) {
        object->refcount++;
        emit(heap, EVENT_INCREF, object);
    }
}

void
heap_decref(ModelHeap *heap, Object *object)
{
    start_decref(heap, object);
    finish_tasks(heap);
}

void
heap_forget(Object *object)
{
    if (--object->pointers == 0 && object->freed) {
        ring_remove(object);
        object_free(object);
    }
}

void
heap_release(ModelHeap *heap, Object *object)
{
    run_task(heap, (Task){TASK_RELEASE, object});
    finish_tasks(heap);
}

void
heap_drop_binding(ModelHeap *heap, Binding binding)
{
    start_dropping_binding(heap, binding);
    finish_tasks(heap);
}

void
heap_clear(ModelHeap *heap, Object *container)
{
    start_clearing(heap, container);
    finish_tasks(heap);
}

void
heap_finalize(ModelHeap *heap, Object *object)
{
    start_finalizer(heap, object);
    finish_tasks(heap);
}

static void
unpin_item(Object *item, void *heap)
{
    heap_unpin(heap, item);
}

/* Only the built-in functions nest ghosts, and no more than three deep. */
void
heap_unpin(ModelHeap *heap, Object *object)
{
    if (--object->pins > 0 || object->refcount > 0) {
        return;
    }
    if (object_is_ghost(object)) {
        object_each_reference(object, unpin_item, heap);
        object_free(object);
        return;
    }
    start_deallocation_if_dead(heap, object);
    finish_tasks(heap);
}

/* The census */

static void
explain_reference(Object *target, void *unused)
{
    (void)unused;
    if (!target->freed) {
        target->gc_refs--;
    }
}

const ObjectArray *
heap_census(ModelHeap *heap)
{
    ObjectArray *objects = &heap->gathered;
    objects->count = 0;
    for (size_t index = 0; index < LENGTH_OF(heap->lists); index++) {
        ring_gather(heap->arena, &heap->lists[index], objects);
    }
    objects_sort_by_id(objects);
    ARRAY_EACH (object, objects) {
        (*object)->gc_refs = (*object)->refcount;
    }
    ARRAY_EACH (object, objects) {
        object_each_reference(*object, explain_reference, NULL);
    }
    ARRAY_EACH (binding, &heap->bindings) {
        if (binding->object != NULL && !binding->borrowed) {
            explain_reference(binding->object, NULL);
        }
    }
    return objects;
}
