#include "cpython/capture/capture.h"

#include "cpython/module.h"

#if KNOWN_INTERPRETER
#  include "cpython/capture/walk.h"
#  include "platform/process.h"

/* Also learns the names that code uses, which must be known before any attribute is labelled. */
static void
add_collector_list(Walk *walk, PyGC_Head *list, Tracking tracking)
{
    for (PyGC_Head *link = _PyGCHead_NEXT(list); link != list; link = _PyGCHead_NEXT(link)) {
        PyObject *object = (PyObject *)(link + 1);
        if (Py_REFCNT(object) == 0) {
            continue; /* half destroyed: this capture runs inside its deallocator */
        }
        Node row = walk_row(walk, object);
        walk->snapshot->flags[row] = (uint8_t)tracking;
        if (PyFunction_Check(object)) {
            learn_names_in_code(walk, object);
        }
    }
}

static void
add_objects(Walk *walk, PyObject *const *objects, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        walk_row(walk, objects[index]);
    }
}

static void
add_tracked_objects(Walk *walk)
{
    add_collector_list(walk, &walk->interpreter->gc.permanent_generation.head, FROZEN);
    for (int generation = GENERATION_COUNT - 1; generation >= 0; generation--) {
        add_collector_list(walk, &collector_generation(walk->interpreter, generation)->head,
                           (Tracking)(GENERATION_0 + generation));
    }
}

static void
record_facts(Walk *walk)
{
    Snapshot *snapshot = walk->snapshot;
    const char *occasion = walk->options->occasion;
    MemoryUse memory = process_memory_use();
    snapshot->facts = (Facts){
        .interpreter = names_add_text(&snapshot->names, "CPython " PY_VERSION),
        .occasion = names_add_text(&snapshot->names, occasion ? occasion : ""),
        .process_id = process_id(),
        .resident_bytes = memory.resident,
        .peak_resident_bytes = memory.peak_resident,
        .has_values = walk->options->with_values,
    };
    for (int index = 0; index < GENERATION_COUNT; index++) {
        const struct gc_generation *generation = collector_generation(walk->interpreter, index);
        snapshot->facts.counts[index] = (uint64_t)Py_MAX(generation->count, 0);
        snapshot->facts.thresholds[index] = (uint64_t)Py_MAX(generation->threshold, 0);
    }
}

static void
prepare(Walk *walk)
{
    address_table_init(&walk->rows, walk->scratch);
    walk->layout_by_type = walk->names_in_code = walk->user_modules = walk->seen =
        (Map){.arena = walk->scratch};
    walk->recent_names = ALLOCATE(walk->scratch, RecentName, RECENT_NAME_COUNT);
    walk->labels = (CommonLabels){
        .class_of = named_label(walk, LABEL_CONTEXT, "__class__"),
        .dict_of = named_label(walk, LABEL_IMPLIED, "__dict__"),
        .closure = named_label(walk, LABEL_IMPLIED, "__closure__"),
        .code = named_label(walk, LABEL_CONTEXT, "f_code"),
        .function = named_label(walk, LABEL_INTERNAL, "function"),
        .locals = named_label(walk, LABEL_ATTRIBUTE, "f_locals"),
        .frame = named_label(walk, LABEL_INTERNAL, "frame"),
        .time_zone = named_label(walk, LABEL_ATTRIBUTE, "tzinfo"),
        .buffer = named_label(walk, LABEL_INTERNAL, "buffer"),
        .stack = named_label(walk, LABEL_INTERNAL, "stack"),
        .lru_cache = named_label(walk, LABEL_INTERNAL, "lru_cache"),
        .referent = named_label(walk, LABEL_INTERNAL, "referent"),
    };
}

typedef struct {
    Arena *arena;
    Walk walk;
} Capture;

static bool
walk_heap(void *context, Error *error)
{
    (void)error;
    Capture *capture = context;
    Walk *walk = &capture->walk;
    walk->snapshot = snapshot_new(capture->arena);
    walk->scratch = arena_new(capture->arena);
    record_facts(walk);
    prepare(walk);
    if (walk->options->only != NULL) {
        add_objects(walk, walk->options->only, walk->options->only_count);
        walk_read_queue(walk);
        return true;
    }
    add_objects(walk, walk->options->also, walk->options->also_count);
    learn_user_modules(walk);
    add_tracked_objects(walk);
    read_roots(walk);
    mark_what_only_we_hold(walk);
    return true;
}

Snapshot *
capture_heap(Arena *arena, const CaptureOptions *options, Error *error)
{
    if (!require_known_interpreter(error)) {
        return NULL;
    }
    /* An extension's __sizeof__ is the only foreign code here that is free to misbehave. With the
     * collector off and no room for another call, it can neither collect nor run Python code. */
    int *calls_remaining = thread_calls_remaining(PyThreadState_Get());
    int saved_calls = *calls_remaining;
    bool was_enabled = PyGC_Disable();
    *calls_remaining = 0;

    Capture capture = {arena, {.options = options, .interpreter = PyInterpreterState_Get()}};
    bool captured = arena_protect(walk_heap, &capture, error);

    *calls_remaining = saved_calls;
    if (was_enabled) {
        PyGC_Enable();
    }
    arena_destroy(capture.walk.scratch);
    if (!captured) {
        return NULL;
    }
    capture.walk.snapshot->facts.collector_enabled = was_enabled;
    return capture.walk.snapshot;
}

#else

Snapshot *
capture_heap(Arena *arena, const CaptureOptions *options, Error *error)
{
    (void)arena;
    (void)options;
    require_known_interpreter(error);
    return NULL;
}

#endif
