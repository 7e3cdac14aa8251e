/* Runs a program on the model, and checks the heap's invariants after every line. */
#pragma once

#include "check.h"
#include "model/machine.h"
#include "report/model_text.h"

/* The checks borrow `pins`, which is 0 between lines, to count pointers in. */
static inline void
count_pointer(Object *target, void *unused)
{
    (void)unused;
    target->pins += !object_is_immortal(target);
}

static inline void
check_list(const Link *list, Tracking tracking, bool freed)
{
    EACH_OBJECT (object, list) {
        CHECK(object->link.next->previous == &object->link);
        CHECK(object->pins == 0 && object->id != 0);
        CHECK(object->freed == freed && (object->refcount > 0) == !freed);
        CHECK(object->tracked == (tracking != UNTRACKED));
        CHECK(!object->collecting && !object->unreachable);
        CHECK(!freed || (object->pointers > 0 && object_slot_count(object) == 0));
    }
}

static inline void
check_pointer_counts(const Link *list)
{
    EACH_OBJECT (object, list) {
        CHECK(object->pins == object->pointers);
        object->pins = 0;
    }
}

static inline void
check_model(Model *model, bool counts_are_true)
{
    ModelHeap *heap = &model->heap;
    CHECK(model->stack.count == 0 && heap->tasks.count == 0 && heap->held_events.count == 0);
    check_list(&heap->tombstones, UNTRACKED, true);
    for (Tracking list = UNTRACKED; list <= FROZEN; list++) {
        check_list(&heap->lists[list], list, false);
    }
    uint64_t previous_id = 0;
    const ObjectArray *live = heap_census(heap);
    ARRAY_EACH (object, live) {
        CHECK((*object)->id > previous_id && (*object)->id <= heap->last_id);
        CHECK(!counts_are_true || (*object)->gc_refs == 0);
        previous_id = (*object)->id;
        object_each_reference(*object, count_pointer, NULL);
    }
    ARRAY_EACH (binding, &heap->bindings) {
        if (binding->object != NULL) {
            count_pointer(binding->object, NULL);
        }
    }
    check_pointer_counts(&heap->tombstones);
    for (Tracking list = UNTRACKED; list <= FROZEN; list++) {
        check_pointer_counts(&heap->lists[list]);
    }
}

/* `variant` picks the version and the options. */
static inline void
run_checked(const char *program, size_t length, unsigned variant)
{
    static const char *const versions[] = {"3.11", "3.12", "3.13", "3.14", "3.15"};
    Arena *arena = arena_new(NULL);
    Output output = {.arena = arena};
    ModelText text = {&output, .echo = variant & 1, .explain = variant & 2};
    Error error;
    Model *model = model_new(arena, model_version_find(versions[variant % 5], &error),
                             model_text_observer(&text));
    bool counts_are_true = memmem(program, length, "Py", 2) == NULL;
    for (size_t start = 0, end; start < length; start = end + 1) {
        const char *newline = memchr(program + start, '\n', length - start);
        end = newline ? (size_t)(newline - program) : length;
        output.length = 0;
        model_run_line(model, program + start, end - start);
        check_model(model, counts_are_true);
    }
    model_snapshot(model, arena, true);
    model_destroy(model);
    arena_destroy(arena);
}
