/* The gc module. Its answers are ghosts, so that asking does not change the answer. */
#include "model/collector.h"
#include "model/machine.h"

#include <limits.h>

static bool
answer(Call *call, Object *object)
{
    call->result = value_of(object, HOLD_SEEN);
    return true;
}

static void
add_to_ghost(Object *item, void *sequence)
{
    sequence_append(sequence, heap_pin(item));
}

/* Collecting and freezing */

static bool
collect(Call *call)
{
    int64_t generation = OLDEST_GENERATION;
    if (call->count > 0 && !access_integer(call->model, call->arguments[0].object, &generation)) {
        return false;
    }
    if (generation < 0 || generation > OLDEST_GENERATION) {
        return machine_raise(call->model, "ValueError", "invalid generation");
    }
    return answer(call, object_new_integer(collector_collect(&call->model->heap, (int)generation)));
}

static ModelHeap *
committed_heap(const Call *call)
{
    heap_commit(&call->model->heap);
    return &call->model->heap;
}

static bool
enable(Call *call)
{
    committed_heap(call)->collector_enabled = true;
    return true;
}

static bool
disable(Call *call)
{
    committed_heap(call)->collector_enabled = false;
    return true;
}

static bool
is_enabled(Call *call)
{
    return answer(call, call->model->booleans[call->model->heap.collector_enabled]);
}

static bool
freeze(Call *call)
{
    collector_freeze(committed_heap(call));
    return true;
}

static bool
unfreeze(Call *call)
{
    collector_unfreeze(committed_heap(call));
    return true;
}

static bool
get_freeze_count(Call *call)
{
    return answer(call, object_new_integer((int64_t)ring_size(&call->model->heap.lists[FROZEN])));
}

/* Counts and thresholds */

static bool
set_threshold(Call *call)
{
    int64_t thresholds[GENERATION_COUNT];
    for (size_t index = 0; index < call->count; index++) {
        if (!access_integer(call->model, call->arguments[index].object, &thresholds[index])) {
            return false;
        }
        if (thresholds[index] < INT_MIN || thresholds[index] > INT_MAX) {
            return machine_raise(call->model, "OverflowError",
                                 "Python int too large to convert to C int");
        }
    }
    for (size_t index = 0; index < call->count; index++) {
        committed_heap(call)->generations[index].threshold = thresholds[index];
    }
    return true;
}

static bool
answer_by_generation(Call *call, Kind kind, Object *(*describe)(const Generation *generation))
{
    Object *sequence = object_new_sequence(kind, GENERATION_COUNT);
    for (int index = 0; index < GENERATION_COUNT; index++) {
        add_to_ghost(describe(&call->model->heap.generations[index]), sequence);
    }
    return answer(call, sequence);
}

static Object *
count_of(const Generation *generation)
{
    return object_new_integer(generation->count);
}

static Object *
threshold_of(const Generation *generation)
{
    return object_new_integer(generation->threshold);
}

static void
add_statistic(Object *dict, const char *name, int64_t value)
{
    DictKey key = dict_key(heap_pin(object_new_text(KIND_STR, name, strlen(name))));
    dict_add(dict, &key, heap_pin(object_new_integer(value)));
}

static Object *
statistics_of(const Generation *generation)
{
    Object *dict = object_new(KIND_DICT);
    add_statistic(dict, "collections", generation->collections);
    add_statistic(dict, "collected", generation->collected);
    add_statistic(dict, "uncollectable", 0);
    return dict;
}

static bool
get_count(Call *call)
{
    return answer_by_generation(call, KIND_TUPLE, count_of);
}

static bool
get_threshold(Call *call)
{
    return answer_by_generation(call, KIND_TUPLE, threshold_of);
}

static bool
get_stats(Call *call)
{
    return answer_by_generation(call, KIND_LIST, statistics_of);
}

/* Inspection */

static bool
is_tracked(Call *call)
{
    return answer(call,
                  call->model->booleans[machine_admit(call->model, call->arguments)->tracked]);
}

static bool
get_objects(Call *call)
{
    Model *model = call->model;
    int64_t wanted = -1; /* all, as in CPython */
    if (call->count > 0 && call->arguments[0].object != model->none &&
        !access_integer(model, call->arguments[0].object, &wanted)) {
        return false;
    }
    if (wanted > OLDEST_GENERATION) {
        return machine_raise(model, "ValueError",
                             "generation parameter must be less than the number of available "
                             "generations (%d)",
                             GENERATION_COUNT);
    }
    if (wanted < -1) {
        return machine_raise(model, "ValueError", "generation parameter cannot be negative");
    }
    Object *objects = object_new_sequence(KIND_LIST, 0);
    for (int generation = 0; generation < GENERATION_COUNT; generation++) {
        if (wanted == generation || wanted == -1) {
            EACH_OBJECT (object, &model->heap.lists[GENERATION_0 + generation]) {
                add_to_ghost(object, objects);
            }
        }
    }
    return answer(call, objects);
}

/* A walk over the references of one object. */
typedef struct {
    const Call *call;
    Object *found;
} Search;

static void
find_freed(Object *target, void *context)
{
    Search *search = context;
    if (target->freed) {
        search->found = target;
    }
}

static bool
get_referents(Call *call)
{
    Search search = {call};
    for (size_t index = 0; index < call->count; index++) {
        object_traverse(machine_admit(call->model, &call->arguments[index]), find_freed, &search);
    }
    if (search.found != NULL) {
        return machine_check_alive(call->model, search.found);
    }
    Object *referents = object_new_sequence(KIND_LIST, 0);
    for (size_t index = 0; index < call->count; index++) {
        object_traverse(call->arguments[index].object, add_to_ghost, referents);
    }
    return answer(call, referents);
}

static void
find_argument(Object *target, void *context)
{
    Search *search = context;
    for (size_t index = 0; target->pins > 0 && index < search->call->count; index++) {
        if (search->call->arguments[index].object == target) {
            search->found = target;
        }
    }
}

static bool
get_referrers(Call *call)
{
    Object *referrers = object_new_sequence(KIND_LIST, 0);
    for (Tracking list = GENERATION_0; list <= GENERATION_2; list++) {
        EACH_OBJECT (object, &call->model->heap.lists[list]) {
            Search search = {call};
            object_traverse(object, find_argument, &search);
            if (search.found != NULL) {
                add_to_ghost(object, referrers);
            }
        }
    }
    return answer(call, referrers);
}

const Builtin gc_builtins[] = {
    {"gc.collect", collect, 0, 1, .keyword = "generation"},
    {"gc.enable", enable, 0, 0},
    {"gc.disable", disable, 0, 0},
    {"gc.isenabled", is_enabled, 0, 0, .answers = true},
    {"gc.freeze", freeze, 0, 0},
    {"gc.unfreeze", unfreeze, 0, 0},
    {"gc.get_freeze_count", get_freeze_count, 0, 0, .answers = true},
    {"gc.set_threshold", set_threshold, 1, GENERATION_COUNT},
    {"gc.get_threshold", get_threshold, 0, 0, .answers = true},
    {"gc.get_count", get_count, 0, 0, .answers = true},
    {"gc.get_stats", get_stats, 0, 0, .answers = true},
    {"gc.is_tracked", is_tracked, 1, 1, .answers = true},
    {"gc.get_objects", get_objects, 0, 1, .answers = true, .keyword = "generation"},
    {"gc.get_referents", get_referents, 0, ANY_COUNT, .answers = true},
    {"gc.get_referrers", get_referrers, 0, ANY_COUNT, .answers = true},
    {NULL},
};
