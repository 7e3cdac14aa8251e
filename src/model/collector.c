#include "model/collector.h"

typedef struct {
    ModelHeap *heap;
    int generation;
    bool gives_reasons;
    Link *examined;
    Object *holder; /* whose references are being visited */
} Collection;

static Link *
generation_list(ModelHeap *heap, int generation)
{
    return &heap->lists[GENERATION_0 + generation];
}

static void
tell(const Collection *collection, CollectionStep step)
{
    const ModelObserver *observer = &collection->heap->observer;
    step.generation = collection->generation;
    observer->collection(observer->context, &step);
}

/* Leaves the list's objects in `heap->gathered`, by id. */
static void
tell_about_list(const Collection *collection, StepKind kind, const Link *list)
{
    ModelHeap *heap = collection->heap;
    heap->gathered.count = 0;
    ring_gather(heap->arena, list, &heap->gathered);
    objects_sort_by_id(&heap->gathered);
    tell(collection, (CollectionStep){kind, .objects = &heap->gathered});
}

/* Finding the garbage */

static void
subtract_reference(Object *target, void *context)
{
    Collection *collection = context;
    if (target->freed) {
        heap_report_freed(collection->heap, target);
    }
    else if (target->collecting) {
        target->gc_refs--;
    }
}

/* On return, gc_refs is the part of each count that comes from outside the examined objects. */
static void
subtract_references(Collection *collection)
{
    EACH_OBJECT (object, collection->examined) {
        object->gc_refs = object->refcount;
        object->collecting = true;
        object->unreachable = false;
    }
    EACH_OBJECT (object, collection->examined) {
        object_traverse(object, subtract_reference, collection);
    }
}

static bool
is_known_reachable(const Object *object)
{
    return object->gc_refs > 0 || object->pins > 0;
}

static void
rescue(Object *target, void *context)
{
    Collection *collection = context;
    if (!target->collecting || is_known_reachable(target)) {
        return;
    }
    if (target->unreachable) {
        target->unreachable = false;
        ring_move(collection->examined, target);
    }
    target->gc_refs = 1;
    if (collection->gives_reasons) {
        tell(collection,
             (CollectionStep){STEP_RESCUED, .object = target, .rescuer = collection->holder});
    }
}

/* One pass from left to right. An object that nothing has reached yet is set aside; if something
 * reaches it later, it goes back to the end of the list, where the pass will still meet it. */
static void
move_unreachable(Collection *collection, Link *unreachable)
{
    ring_init(unreachable);
    for (Link *survivor = collection->examined; survivor->next != collection->examined;) {
        Object *object = collection->holder = (Object *)survivor->next;
        if (is_known_reachable(object)) {
            object_traverse(object, rescue, collection);
            object->collecting = false;
            survivor = &object->link;
        }
        else {
            object->unreachable = true;
            ring_move(unreachable, object);
        }
    }
}

/* Survivors */

/* One pass, so a tuple that comes before a tuple that it holds waits for the next collection. */
static void
untrack_plain(ModelHeap *heap, Link *list, Kind kind)
{
    for (Link *link = list->next, *next; link != list; link = next) {
        next = link->next;
        Object *object = (Object *)link;
        /* NOLINTNEXTLINE(clang-analyzer-core.*): it supposes that another list's head is here */
        if (object->kind == kind && !object_holds_any(object, object_may_be_tracked)) {
            heap_untrack(heap, object);
        }
    }
}

/* Returns the list that the survivors are now on. */
static Link *
promote_survivors(ModelHeap *heap, int generation)
{
    Link *survivors = generation_list(heap, generation);
    untrack_plain(heap, survivors, KIND_TUPLE);
    if (generation == OLDEST_GENERATION) {
        if (heap->version->untracks_dicts) {
            untrack_plain(heap, survivors, KIND_DICT);
        }
        heap->long_lived_pending = 0;
        heap->long_lived_total = ring_size(survivors);
        return survivors;
    }
    if (generation + 1 == OLDEST_GENERATION) {
        heap->long_lived_pending += ring_size(survivors);
    }
    Link *older = generation_list(heap, generation + 1);
    ring_merge(older, survivors);
    return older;
}

/* Garbage */

static void
clear_weakrefs(Link *garbage)
{
    EACH_OBJECT (object, garbage) {
        object_clear_weakref(object);
    }
}

static bool
has_finalizers(const Link *garbage)
{
    EACH_OBJECT (object, garbage) {
        if (heap_needs_finalizing(object)) {
            return true;
        }
    }
    return false;
}

/* A finalizer can free any object, so each one is set aside before its turn. */
static void
finalize_garbage(ModelHeap *heap, Link *garbage, Link *finalized)
{
    ring_init(finalized);
    for (Object *object; (object = ring_first(garbage)) != NULL;) {
        ring_move(finalized, object);
        if (heap_needs_finalizing(object)) {
            heap_incref(heap, heap_pin(object));
            heap_finalize(heap, object);
            heap_decref(heap, object);
            heap_unpin(heap, object);
        }
    }
}

/* Finalizers can store references anywhere, so what looked like garbage is examined again. */
static void
run_finalizers(const Collection *collection, Link *garbage, Link *survivors)
{
    if (collection->gives_reasons) {
        tell_about_list(collection, STEP_FINALIZING, garbage);
    }
    Link finalized;
    finalize_garbage(collection->heap, garbage, &finalized);
    Collection again = {collection->heap, collection->generation, .examined = &finalized};
    subtract_references(&again);
    move_unreachable(&again, garbage);
    if (ring_first(&finalized) != NULL) {
        tell_about_list(collection, STEP_RESURRECTED, &finalized);
    }
    ring_merge(survivors, &finalized);
}

/* Clearing one object frees others, whose tombstones must last until their turn. A tuple has no
 * tp_clear: every cycle passes through something mutable, and breaks there. */
static void
clear_garbage(ModelHeap *heap, const ObjectArray *garbage)
{
    ARRAY_EACH (each, garbage) {
        (*each)->collecting = (*each)->unreachable = false;
        heap_point_to(*each);
    }
    ARRAY_EACH (each, garbage) {
        Object *object = *each;
        if (!object->freed && object->kind != KIND_TUPLE) {
            heap_incref(heap, object);
            heap_clear(heap, object);
            heap_release(heap, object);
        }
        else {
            heap_forget(object);
        }
    }
}

static int64_t
dispose_of_garbage(const Collection *collection, Link *garbage, Link *survivors)
{
    ModelHeap *heap = collection->heap;
    if (!heap->version->finalizers_see_weakrefs) {
        clear_weakrefs(garbage);
    }
    if (has_finalizers(garbage)) {
        run_finalizers(collection, garbage, survivors);
    }
    if (heap->version->finalizers_see_weakrefs) {
        clear_weakrefs(garbage);
    }
    tell_about_list(collection, STEP_UNREACHABLE, garbage);
    clear_garbage(heap, &heap->gathered);
    ring_merge(survivors, garbage); /* empty, unless the program has got a count wrong */
    return (int64_t)heap->gathered.count;
}

static void
merge_younger_generations(ModelHeap *heap, int generation)
{
    for (int younger = 0; younger < generation; younger++) {
        ring_merge(generation_list(heap, generation), generation_list(heap, younger));
        heap->generations[younger].count = 0;
    }
    heap->generations[generation].count = 0;
    if (generation < OLDEST_GENERATION) {
        heap->generations[generation + 1].count++;
    }
}

int64_t
collector_collect(ModelHeap *heap, int generation)
{
    heap_commit(heap);
    merge_younger_generations(heap, generation);
    Collection collection = {heap, generation, heap->observer.wants_reasons,
                             generation_list(heap, generation)};
    subtract_references(&collection);
    if (collection.gives_reasons) {
        tell_about_list(&collection, STEP_SUBTRACTED, collection.examined);
    }
    Link garbage;
    move_unreachable(&collection, &garbage);
    Link *survivors = promote_survivors(heap, generation);
    int64_t found = dispose_of_garbage(&collection, &garbage, survivors);
    heap->generations[generation].collections++;
    heap->generations[generation].collected += found;
    return found;
}

/* Scheduling */

/* A full collection also waits until the oldest generation has grown by a quarter. Without that,
 * building a large structure would take quadratic time. */
static bool
is_due(const ModelHeap *heap, int generation)
{
    const Generation *state = &heap->generations[generation];
    return state->count > state->threshold &&
           (generation < OLDEST_GENERATION ||
            heap->long_lived_pending >= heap->long_lived_total / 4);
}

void
collector_run_if_due(ModelHeap *heap)
{
    if (!heap->collection_due) {
        return;
    }
    heap->collection_due = false;
    for (int generation = OLDEST_GENERATION; generation >= 0; generation--) {
        if (heap->collector_enabled && is_due(heap, generation)) {
            heap_commit(heap);
            tell(&(Collection){heap, generation}, (CollectionStep){STEP_AUTOMATIC});
            collector_collect(heap, generation);
            return;
        }
    }
}

void
collector_count_allocation(ModelHeap *heap)
{
    heap->generations[0].count++;
    if (heap->collector_enabled && heap->generations[0].threshold != 0 && is_due(heap, 0)) {
        heap->collection_due = true;
        if (heap->version->collects_in_allocator) {
            collector_run_if_due(heap);
        }
    }
}

void
collector_freeze(ModelHeap *heap)
{
    for (int generation = 0; generation < GENERATION_COUNT; generation++) {
        ring_merge(&heap->lists[FROZEN], generation_list(heap, generation));
        heap->generations[generation].count = 0;
    }
}

void
collector_unfreeze(ModelHeap *heap)
{
    ring_merge(generation_list(heap, OLDEST_GENERATION), &heap->lists[FROZEN]);
}
