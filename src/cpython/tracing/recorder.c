#include "cpython/tracing/recorder.h"

#if KNOWN_INTERPRETER

#  include "cpython/module.h"
#  include "cpython/text.h"
#  include "cpython/tracing/allocations.h"
#  include "cpython/tracing/intercept.h"
#  include "cpython/tracing/versions.h"
#  include "platform/threads.h"

/* A count of zero is death, unless a finalizer has yet to run: that raises the count to one, and
 * may leave it higher. */
typedef enum {
    LIFE_NORMAL,
    LIFE_AWAITING_FINALIZER,
    LIFE_FINALIZING,
} Life;

typedef struct {
    Watch watch; /* first, so that a spare watch leads back here */
    Recorder *recorder;
    PyObject *object; /* NULL while it follows nothing */
    /* Of its type, which cannot be trusted later: the object may have died in a missed write. */
    size_t preheader_size;
    bool has_finalizer, remembers_finalizing;
    uint16_t subject;
    Life life;
} Follower;

struct Recorder {
    TraceLog log;
    Locator *locator;
    Follower followers[MOST_WATCHES];
    int follower_count;
    AllocationListener listener;
    void (*observer)(void *context, const Change *change);
    void *observer_context;
    bool recording, guards_signal;
};

static Subject *
subject_of(const Follower *follower)
{
    return &follower->recorder->log.subjects.items[follower->subject];
}

typedef struct {
    Recorder *recorder;
    Origin origin;
    Change change;
} Report;

static bool
find_place(void *context, Error *error)
{
    (void)error;
    Report *report = context;
    Locator *locator = report->recorder->locator;
    report->change.location = report->change.event.kind == EVENT_NEW
                                  ? locate_mark(locator)
                                  : locate(locator, report->origin);
    report->change.event.place = report->change.location.place;
    return true;
}

static bool
store_event(void *context, Error *error)
{
    (void)error;
    Report *report = context;
    trace_log_add_event(&report->recorder->log, report->change.event);
    if (report->recorder->observer != NULL) {
        report->recorder->observer(report->recorder->observer_context, &report->change);
    }
    return true;
}

/* If memory runs out the event loses its place or is dropped, and the log counts either. */
static void
record(Follower *follower, TraceEvent event, const Trap *trap)
{
    Recorder *recorder = follower->recorder;
    Subject *subject = subject_of(follower);
    if (!recorder->recording) {
        subject->first_refcount = subject->refcount = event.refcount;
        return;
    }
    event.subject = follower->subject;
    event.delta = (int32_t)(event.refcount - subject->refcount);
    if (event.kind != EVENT_NEW) {
        event.thread = trap ? trap->thread : thread_id();
    }
    Origin origin = {trap ? trap->registers : NULL, __builtin_return_address(0),
                     event.delta > 0 ? follower->object : NULL};
    Report report = {recorder, origin, {event, follower->object, trap}};
    Error ignored;
    arena_protect(find_place, &report, &ignored);
    arena_protect(store_event, &report, &ignored);
}

static void
let_go(Follower *follower, Fate fate)
{
    subject_of(follower)->fate = fate;
    follower->object = NULL;
    watch_aim(&follower->watch, WATCH_NOTHING, 0);
}

/* The write of the last zero can be optimised away, or never made. */
static void
end_life(Follower *follower, const Trap *trap)
{
    if (subject_of(follower)->refcount != 0) {
        record(follower, (TraceEvent){.kind = EVENT_DECREF, .freed = true}, trap);
    }
    trace_log_mark_freed(&follower->recorder->log, follower->subject);
    let_go(follower, FATE_FREED);
}

static bool
awaits_finalizer(const Follower *follower)
{
    return follower->remembers_finalizing
               ? !_PyGC_FINALIZED(follower->object)
               : follower->has_finalizer && follower->life == LIFE_NORMAL;
}

static void
on_write(void *context, const Trap *trap)
{
    Follower *follower = context;
    int64_t count = object_count_word(follower->object);
    int64_t delta = count - subject_of(follower)->refcount;
    if (delta == 0) {
        return;
    }
    bool waiting = follower->life == LIFE_AWAITING_FINALIZER;
    bool is_free_list_link = delta != (int32_t)delta || (waiting && count != 1);
    if (PYTHON_AT_LEAST(12) && count <= UINT32_MAX && object_is_immortal(follower->object)) {
        let_go(follower, FATE_IMMORTAL);
    }
    else if (is_free_list_link || (count == 0 && !awaits_finalizer(follower))) {
        end_life(follower, trap);
    }
    else {
        EventKind kind = waiting ? EVENT_FINALIZE : delta > 0 ? EVENT_INCREF : EVENT_DECREF;
        record(follower, (TraceEvent){.refcount = count, .kind = kind}, trap);
        follower->life = count == 0 ? LIFE_AWAITING_FINALIZER
                         : waiting  ? LIFE_FINALIZING
                                    : follower->life;
    }
}

static Follower *
follower_of_block(Recorder *recorder, const char *block)
{
    for (int index = 0; index < recorder->follower_count; index++) {
        Follower *follower = &recorder->followers[index];
        if (follower->object && block + follower->preheader_size == (char *)follower->object) {
            return follower;
        }
    }
    return NULL;
}

static void
on_free(void *context, void *block)
{
    Follower *follower = follower_of_block(context, block);
    if (follower != NULL) {
        bool taken = watch_lock();
        end_life(follower, NULL);
        watch_unlock(taken);
    }
}

/* `text += more` resizes the string in place if it can. The watch is off meanwhile, since the
 * allocator writes in the block that it takes back. */
static void
on_resize(void *context, void *block, void *moved, size_t size, const void *caller)
{
    (void)size;
    (void)caller;
    Follower *follower = follower_of_block(context, block);
    if (follower != NULL && moved == NULL) {
        watch_aim(&follower->watch, WATCH_NOTHING, 0);
    }
    else if (follower != NULL) {
        follower->object = (PyObject *)((char *)moved + follower->preheader_size);
        subject_of(follower)->address = (uintptr_t)follower->object;
        watch_aim(&follower->watch, WATCH_WRITES, (uintptr_t)follower->object);
    }
}

static bool
has_finalizer(const PyTypeObject *type)
{
    return type->tp_finalize != NULL || type->tp_del != NULL;
}

/* The allocator is wrapped only for objects whose writes do not tell the whole story. */
static bool
may_vanish_unwritten(PyObject *object)
{
    return PyUnicode_CheckExact(object) || PyBytes_CheckExact(object) ||
           PyTuple_CheckExact(object) || has_finalizer(Py_TYPE(object));
}

typedef struct {
    Recorder *recorder;
    Arena *arena;
    size_t event_limit;
} Creation;

static bool
create(void *context, Error *error)
{
    (void)error;
    Creation *creation = context;
    creation->arena = arena_new(NULL);
    Recorder *recorder = creation->recorder = ALLOCATE(creation->arena, Recorder, 1);
    trace_log_init(&recorder->log, creation->arena, creation->event_limit,
                   locator_interpreter_address());
    recorder->log.home_thread = thread_id();
    recorder->locator = locator_new(&recorder->log);
    recorder->listener =
        (AllocationListener){.on_free = on_free, .on_resize = on_resize, .context = recorder};
    return true;
}

Recorder *
recorder_new(size_t event_limit, Error *error)
{
    if (!require_known_interpreter(error)) {
        return NULL;
    }
    if (!locator_prepare() || !signal_guard_add()) {
        PyErr_Clear();
        error_set(error, ERROR_UNSUPPORTED,
                  "cannot import the built-in modules that tracing needs");
        return NULL;
    }
    Creation creation = {.event_limit = event_limit};
    if (!arena_protect(create, &creation, error)) {
        arena_destroy(creation.arena);
        signal_guard_remove();
        return NULL;
    }
    creation.recorder->guards_signal = true;
    return creation.recorder;
}

void
recorder_destroy(Recorder *recorder)
{
    if (recorder != NULL) {
        recorder_stop(recorder);
        arena_destroy(recorder->log.arena);
    }
}

static Follower *
claim_follower(Recorder *recorder, Error *error)
{
    if (recorder->follower_count == MOST_WATCHES) {
        watch_explain_shortage(error);
        return NULL;
    }
    Follower *follower = &recorder->followers[recorder->follower_count];
    *follower = (Follower){{on_write, follower}, recorder};
    if (!watch_claim(&follower->watch, error)) {
        return NULL;
    }
    recorder->follower_count++;
    recorder->log.method = watch_method();
    return follower;
}

static bool
add_subject(void *context, Error *error)
{
    (void)error;
    Follower *follower = context;
    Text type;
    follower->subject = trace_log_add_subject(&follower->recorder->log,
                                              text_of_type(&type, Py_TYPE(follower->object)),
                                              (uintptr_t)follower->object, 0);
    return true;
}

static bool
attach(Follower *follower, PyObject *object, Error *error)
{
    follower->object = object;
    follower->preheader_size = type_preheader_size(Py_TYPE(object));
    follower->has_finalizer = has_finalizer(Py_TYPE(object));
    follower->remembers_finalizing = Py_TYPE(object)->tp_finalize && PyType_IS_GC(Py_TYPE(object));
    follower->life = LIFE_NORMAL;
    follower->watch.on_trap = on_write;
    follower->watch.context = follower;
    if (arena_protect(add_subject, follower, error) &&
        (watch_aim(&follower->watch, WATCH_WRITES, (uintptr_t)object) ||
         FAIL(error, ERROR_UNSUPPORTED, "the kernel refused a watchpoint on this object"))) {
        return true;
    }
    follower->object = NULL;
    watch_aim(&follower->watch, WATCH_NOTHING, 0);
    return false;
}

bool
recorder_follows(const Recorder *recorder, const PyObject *object)
{
    for (int index = 0; index < recorder->follower_count; index++) {
        if (recorder->followers[index].object == object) {
            return true;
        }
    }
    return false;
}

bool
recorder_follows_any(const Recorder *recorder)
{
    for (int index = 0; index < recorder->follower_count; index++) {
        if (recorder->followers[index].object != NULL) {
            return true;
        }
    }
    return false;
}

bool
recorder_follow(Recorder *recorder, PyObject *object, Error *error)
{
    Text type;
    if (PYTHON_AT_LEAST(12) && object_is_immortal(object)) {
        return FAIL(error, ERROR_INPUT,
                    "this %s is immortal: its count never changes, so there is nothing to trace",
                    text_of_type(&type, Py_TYPE(object)));
    }
    if (recorder_follows(recorder, object)) {
        return FAIL(error, ERROR_INPUT, "the same %s was given twice",
                    text_of_type(&type, Py_TYPE(object)));
    }
    Follower *follower = claim_follower(recorder, error);
    if (follower == NULL) {
        return false;
    }
    if (may_vanish_unwritten(object)) {
        allocations_listen(&recorder->listener);
    }
    bool taken = watch_lock();
    bool attached = attach(follower, object, error);
    if (attached) {
        subject_of(follower)->first_refcount = subject_of(follower)->refcount = Py_REFCNT(object);
    }
    watch_unlock(taken);
    return attached;
}

void
recorder_observe(Recorder *recorder, void (*observer)(void *context, const Change *change),
                 void *context)
{
    recorder->observer_context = context;
    recorder->observer = observer;
}

void
recorder_start(Recorder *recorder)
{
    recorder->recording = true;
}

void
recorder_disarm(Recorder *recorder)
{
    for (; recorder->follower_count > 0; recorder->follower_count--) {
        Watch *watch = &recorder->followers[recorder->follower_count - 1].watch;
        recorder->log.lost_signal |= watch->claimed && !watch_has_signal();
        watch_release(watch);
        recorder->log.missed += watch->missed;
    }
}

void
recorder_stop(Recorder *recorder)
{
    recorder_disarm(recorder);
    allocations_stop_listening(&recorder->listener);
    if (recorder->guards_signal) {
        recorder->guards_signal = false;
        signal_guard_remove();
    }
}

TraceLog *
recorder_log(Recorder *recorder)
{
    return &recorder->log;
}

bool
recorder_reserve(Recorder *recorder, int count, Error *error)
{
    while (recorder->follower_count < count && claim_follower(recorder, error) != NULL) {
    }
    allocations_listen(&recorder->listener);
    return recorder->follower_count > 0;
}

Watch *
recorder_spare_watch(Recorder *recorder)
{
    for (int index = 0; index < recorder->follower_count; index++) {
        Follower *follower = &recorder->followers[index];
        if (follower->object == NULL && follower->watch.claimed &&
            recorder->log.subjects.count < MOST_SUBJECTS) {
            return &follower->watch;
        }
    }
    return NULL;
}

Locator *
recorder_locator(Recorder *recorder)
{
    return recorder->locator;
}

void
recorder_adopt(Recorder *recorder, Watch *watch, PyObject *object, uint32_t birth_thread,
               const Trap *trap)
{
    Follower *follower = (Follower *)watch;
    Error ignored;
    if (!attach(follower, object, &ignored)) {
        recorder->log.unwatched++;
        return;
    }
    record(follower, (TraceEvent){.refcount = 1, .thread = birth_thread, .kind = EVENT_NEW}, NULL);
    if (trap != NULL) {
        on_write(follower, trap);
    }
}

#endif
