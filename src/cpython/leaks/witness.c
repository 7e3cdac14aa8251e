#include "cpython/leaks/witness.h"

#include "cpython/leaks/activations.h"
#include "cpython/tracing/intercept.h"
#include "cpython/tracing/versions.h"
#include "platform/threads.h"

enum {
    MOST_EVENTS = 100000,
};

/* What is known of a function as a deallocator. */
typedef struct {
    uintptr_t function;
    int64_t left_in_instances, released;
} Disposal;

/* All that starts afresh with each object. */
typedef struct {
    PyObject *subject;
    int64_t count;
    bool is_initialised, opens_at_births;
    Birthplace awaited; /* UNKNOWN_PLACE if none is */
    size_t offset;
    const char *block; /* of a young subject */

    Activations open;
    size_t event_count;
    uint32_t last_place;
    Map disposal_index;
    ARRAY(Disposal) disposals;
    Testimony testimony;
} Session;

struct Witness {
    Arena *arena;
    TraceLog *log;
    Locator *locator;
    Ledger *ledger;
    const Padding *padding;
    Libraries libraries;
    Watch writes, entry_returns, inner_returns;
    uint32_t home_thread;
    uintptr_t home_stack;
    const Frame *home_frame; /* the Python code that called the check */
    Session session;
};

static void
await_frame(Watch *watch, const OpenFrame *frame)
{
    watch_aim(watch, frame ? WATCH_EXECUTION : WATCH_NOTHING, frame ? frame->return_address : 0);
}

/* The entry frame has a watch to itself, as an exception may skip the returns inside it. */
static void
await_returns(Witness *witness)
{
    const OpenFrame *innermost = innermost_frame(&witness->session.open), *entry = innermost;
    while (entry != NULL && entry->kind != ENTRY_FRAME) {
        entry--;
    }
    await_frame(&witness->entry_returns, entry);
    await_frame(&witness->inner_returns, entry == innermost ? NULL : innermost);
}

static Disposal *
disposal_of(Witness *witness, uintptr_t function)
{
    Session *session = &witness->session;
    uint32_t *index = map_slot(&session->disposal_index, function);
    if (*index == MAP_ABSENT) {
        ARRAY_PUSH(witness->arena, &session->disposals, (Disposal){function});
        *index = (uint32_t)session->disposals.count - 1;
    }
    return &session->disposals.items[*index];
}

static void
stop_watching(Witness *witness)
{
    watch_aim(&witness->writes, WATCH_NOTHING, 0);
    await_frame(&witness->entry_returns, NULL);
    await_frame(&witness->inner_returns, NULL);
    witness->session.opens_at_births = false;
}

static void
add_event(Witness *witness, const Location *location, int64_t delta)
{
    Session *session = &witness->session;
    activations_add_change(&session->open, location, delta);
    await_returns(witness);
    for (size_t index = 0; delta < 0 && index < location->frame_count; index++) {
        disposal_of(witness, location->frames[index].function)->released -= delta;
    }
    if (++session->event_count == MOST_EVENTS) {
        stop_watching(witness);
    }
}

/* ---- Callbacks ---- */

typedef struct {
    Witness *witness;
    const Trap *trap;
} Hit;

static void
lose_subject(Witness *witness)
{
    witness->session.subject = NULL;
    stop_watching(witness);
}

/* The check itself drops what the operation returns. That belongs to the line that returned it. */
static uint32_t
place_in_operation(Witness *witness, uint32_t place)
{
    Session *session = &witness->session;
    PyThreadState *thread = PyGILState_GetThisThreadState();
    const Place *found = &witness->log->places.items[place];
    if (thread == NULL || thread_running_frame(thread) != witness->home_frame) {
        return session->last_place = place;
    }
    Place moved = witness->log->places.items[session->last_place];
    moved.stack = found->stack;
    moved.own_frames = 0;
    return place == UNKNOWN_PLACE ? place : trace_log_place(witness->log, &moved);
}

/* A newborn's first reference is recorded with its birth, which may come before it is written. */
static bool
take_write(void *context, Error *error)
{
    (void)error;
    const Hit *hit = context;
    Session *session = &hit->witness->session;
    int64_t count = object_count_word(session->subject), delta = count - session->count;
    session->is_initialised |= count != 0;
    if (session->is_initialised && (count == 0 || count > INT32_MAX)) {
        lose_subject(hit->witness);
    }
    else if (session->is_initialised && delta != 0) {
        session->count = count;
        Origin origin = {hit->trap->registers, .loaded = delta > 0 ? session->subject : NULL};
        Location location = locate(hit->witness->locator, origin);
        location.place = place_in_operation(hit->witness, location.place);
        add_event(hit->witness, &location, delta);
    }
    return true;
}

static bool
take_return(void *context, Error *error)
{
    (void)error;
    const Hit *hit = context;
    activations_note_return(&hit->witness->session.open, hit->trap);
    await_returns(hit->witness);
    return true;
}

static void
take_hit(bool (*take)(void *, Error *), Hit hit)
{
    Error ignored;
    if (hit.witness->session.subject != NULL && !arena_protect(take, &hit, &ignored)) {
        lose_subject(hit.witness);
    }
}

static void
on_write(void *context, const Trap *trap)
{
    take_hit(take_write, (Hit){context, trap});
}

static void
on_return(void *context, const Trap *trap)
{
    take_hit(take_return, (Hit){context, trap});
}

static void
adopt(Witness *witness, PyObject *object)
{
    Session *session = &witness->session;
    owners_choose_subject(session->open.owners, object);
    session->subject = session->open.subject = object;
    session->is_initialised = object_count_word(object) != 0;
    session->count = session->block ? 1 : object_count_word(object);
    watch_aim(&witness->writes, WATCH_WRITES, (uintptr_t)object);
}

/* The check calls the operation from more than one place, so stacks may part in refscope. */
static bool
is_same_place(const Witness *witness, uint32_t one, uint32_t other)
{
    const TraceLog *log = witness->log;
    const Place *first = &log->places.items[one], *second = &log->places.items[other];
    if (first->file != second->file || first->line != second->line) {
        return false;
    }
    const Call *left = &log->calls.items[first->stack], *right = &log->calls.items[second->stack];
    while (left != right && left->address == right->address) {
        left = &log->calls.items[left->caller];
        right = &log->calls.items[right->caller];
    }
    return left == right ||
           symbols_library_base(log->addresses.items[left->address]) == witness->libraries.ours;
}

static void
on_birth(void *context, const Block *block, const Location *location)
{
    Witness *witness = context;
    Session *session = &witness->session;
    if (session->awaited.place != UNKNOWN_PLACE &&
        block->birth.ordinal == session->awaited.ordinal &&
        block->size >= session->offset + sizeof(PyObject) &&
        is_same_place(witness, session->awaited.place, location->place)) {
        session->awaited.place = UNKNOWN_PLACE;
        session->block = block->start;
        adopt(witness, (PyObject *)(block->start + session->offset));
        add_event(witness, location, 1);
    }
    else if (session->opens_at_births) {
        add_event(witness, location, 0);
    }
    owners_note_birth(session->open.owners, block);
}

static void
on_free(void *context, const Block *block)
{
    Witness *witness = context;
    Session *session = &witness->session;
    if (session->subject != NULL && block->start == session->block) {
        lose_subject(witness);
    }
    else if (session->subject != NULL) {
        destructor deallocator;
        int64_t left = owners_note_free(session->open.owners, block, &deallocator);
        if (left > 0) {
            disposal_of(witness, (uintptr_t)deallocator)->left_in_instances += left;
        }
    }
}

/* ---- The witness ---- */

Witness *
witness_new(TraceLog *log, Locator *locator, Ledger *ledger, const Padding *padding, Error *error)
{
    Witness *witness = ALLOCATE(log->arena, Witness, 1);
    *witness = (Witness){log->arena, log, locator, ledger, padding, libraries_new(log->arena)};
    witness->writes = (Watch){on_write, witness};
    witness->entry_returns = witness->inner_returns = (Watch){on_return, witness};
    witness->home_thread = thread_id();
    witness->home_stack = (uintptr_t)__builtin_frame_address(0);
    witness->home_frame = thread_running_frame(PyThreadState_Get());
    if (!signal_guard_add()) {
        PyErr_Clear();
        error_set(error, ERROR_UNSUPPORTED, "cannot import the modules that tracing needs");
        return NULL;
    }
    if (!watch_claim(&witness->writes, error) || !watch_claim(&witness->entry_returns, error) ||
        !watch_claim(&witness->inner_returns, error)) {
        witness_dismiss(witness);
        return NULL;
    }
    return witness;
}

void
witness_dismiss(Witness *witness)
{
    if (witness != NULL) {
        watch_release(&witness->writes);
        watch_release(&witness->entry_returns);
        watch_release(&witness->inner_returns);
        ledger_observe(witness->ledger, (LedgerObserver){0});
        signal_guard_remove();
    }
}

static Session *
begin_session(Witness *witness)
{
    Session *session = &witness->session;
    *session = (Session){.disposal_index = {witness->arena}};
    Owners *owners = owners_new(witness->arena, witness->ledger, &witness->libraries);
    session->open = (Activations){witness->arena,      &witness->libraries,  owners,
                                  &session->testimony, witness->home_thread, witness->home_stack,
                                  {witness->arena}};
    ARRAY_EACH (padded, &witness->padding->all) {
        if (is_padded(padded->object)) {
            owners_add_old(session->open.owners, padded->object);
        }
    }
    ledger_locate_births(witness->ledger, witness->locator);
    ledger_observe(witness->ledger, (LedgerObserver){on_birth, on_free, witness});
    return session;
}

void
witness_watch(Witness *witness, PyObject *object, bool may_be_lent)
{
    begin_session(witness)->opens_at_births = may_be_lent;
    adopt(witness, object);
}

void
witness_await(Witness *witness, Birthplace birthplace, size_t offset)
{
    Session *session = begin_session(witness);
    session->awaited = birthplace;
    session->offset = offset;
}

bool
witness_has_subject(const Witness *witness)
{
    return witness->session.subject != NULL;
}

bool
witness_is_full(const Witness *witness)
{
    return witness->session.event_count >= MOST_EVENTS;
}

/* A function's own address stands for it, as a stack of one frame that is just inside it. */
static void
add_deallocators(Witness *witness)
{
    ARRAY_EACH (disposal, &witness->session.disposals) {
        int64_t forgotten = disposal->left_in_instances - disposal->released;
        if (forgotten > 0) {
            NativeFrame frame = {disposal->function + 1};
            Place place = {.stack = trace_log_stack(witness->log, &frame, 1), .own_frames = 1};
            ARRAY_PUSH(witness->arena, &witness->session.testimony.deallocators,
                       (Deallocator){trace_log_place(witness->log, &place), forgotten});
        }
    }
}

Testimony
witness_finish(Witness *witness)
{
    stop_watching(witness);
    ledger_observe(witness->ledger, (LedgerObserver){0});
    ledger_locate_births(witness->ledger, NULL);
    if (witness_has_subject(witness)) {
        activations_close_all(&witness->session.open);
        add_deallocators(witness);
        witness->session.testimony.is_class = PyType_Check(witness->session.subject);
    }
    return witness->session.testimony;
}
