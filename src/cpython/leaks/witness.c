#include "cpython/leaks/witness.h"

#include "cpython/leaks/owners.h"
#include "cpython/tracing/intercept.h"
#include "cpython/tracing/versions.h"
#include "platform/threads.h"
#include "platform/watch.h"

enum {
    MOST_EVENTS = 100000,
    MOST_ACTIVATIONS = 4000,
};

typedef enum {
    ENTRY_FRAME,  /* an extension's, called by the interpreter */
    HELPER_FRAME, /* an extension's, called by another */
    API_FRAME,    /* the interpreter's, called by an extension */
} FrameKind;

typedef struct {
    uintptr_t cfa, return_address;
    uint32_t height;
    FrameKind kind;
    bool has_left; /* by a tail call into the interpreter */
    size_t first_move;
} OpenFrame;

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
    Owners *owners;

    uint32_t thread;
    ARRAY(OpenFrame) frames; /* outermost first */
    Moves moves;             /* of the open activations */
    size_t event_count;
    Map python_index, disposal_index;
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
    uintptr_t home_stack; /* frames beyond this are the check's callers */
    Session session;
};

/* ---- Moves and activations ---- */

static void
add_python_move(Witness *witness, uint32_t place, int64_t delta)
{
    Moves *moves = &witness->session.testimony.python;
    uint32_t *index = map_slot(&witness->session.python_index, place);
    if (*index == MAP_ABSENT) {
        ARRAY_PUSH(witness->arena, moves, (Move){place});
        *index = (uint32_t)moves->count - 1;
    }
    moves->items[*index].delta += delta;
}

static OpenFrame *
innermost_frame(const Session *session)
{
    return session->frames.count ? &session->frames.items[session->frames.count - 1] : NULL;
}

static void
add_move(Witness *witness, uint32_t place, int64_t delta)
{
    Session *session = &witness->session;
    const OpenFrame *owner = innermost_frame(session);
    if (owner == NULL) {
        add_python_move(witness, place, delta);
    }
    else if (delta != 0 || session->moves.count == owner->first_move) {
        ARRAY_PUSH(witness->arena, &session->moves,
                   (Move){place, owner->height, owner->has_left, delta});
    }
}

static void
keep_activation(Witness *witness, size_t first_move, Activation activation)
{
    Session *session = &witness->session;
    for (size_t index = first_move; index < session->moves.count; index++) {
        ARRAY_PUSH(witness->arena, &activation.moves, session->moves.items[index]);
    }
    ARRAY_PUSH(witness->arena, &session->testimony.activations, activation);
}

static int64_t
net_since(const Session *session, size_t first_move, bool only_indirect)
{
    int64_t net = 0;
    for (size_t index = first_move; index < session->moves.count; index++) {
        const Move *move = &session->moves.items[index];
        net += move->is_indirect || !only_indirect ? move->delta : 0;
    }
    return net;
}

/* Fields can be cleared where no frame is open, so a fall in them explains only real releases. */
static void
end_activation(Witness *witness, size_t first_move, uintptr_t value)
{
    Session *session = &witness->session;
    int64_t returned = owners_count_returned(session->owners, value);
    int64_t unreturned = net_since(session, first_move, false) - returned;
    int64_t stored = owners_count_stored(session->owners);
    stored = LARGER(stored, SMALLER(unreturned, 0));
    if (first_move == session->moves.count) {
        return;
    }
    if ((unreturned != stored || stored > 0 || net_since(session, first_move, true) != 0) &&
        session->testimony.activations.count < MOST_ACTIVATIONS) {
        keep_activation(witness, first_move,
                        (Activation){{0}, returned, stored, value == (uintptr_t)session->subject});
    }
    uint32_t place = session->moves.items[session->moves.count - 1].place;
    session->moves.count = first_move;
    if (returned > 0) {
        add_move(witness, place, returned);
    }
}

/* The frame's latest reference is now its caller's. */
static void
pass_up(Witness *witness, const OpenFrame *frame)
{
    Moves *moves = &witness->session.moves;
    for (size_t index = moves->count; index-- > frame->first_move;) {
        Move move = moves->items[index];
        if (move.height == frame->height && move.delta > 0) {
            moves->items[index].delta--;
            ARRAY_PUSH(witness->arena, moves, (Move){move.place, move.height - 1, false, 1});
            return;
        }
    }
}

/* What an API call did and did not hand back, it did on behalf of some other object. */
static void
close_frame(Witness *witness, uintptr_t value)
{
    Session *session = &witness->session;
    OpenFrame frame = session->frames.items[--session->frames.count];
    if (frame.kind == ENTRY_FRAME) {
        end_activation(witness, frame.first_move, value);
        return;
    }
    if (value == (uintptr_t)session->subject && net_since(session, frame.first_move, false) > 0) {
        pass_up(witness, &frame);
    }
    for (size_t index = frame.first_move; index < session->moves.count; index++) {
        Move *move = &session->moves.items[index];
        if (move->height == frame.height && (frame.kind == API_FRAME || move->is_indirect)) {
            *move = (Move){move->place, frame.height - 1, true, move->delta};
        }
    }
}

/* For frames that were left without returning, as by a C++ exception. */
static void
close_frames_beyond(Witness *witness, size_t depth)
{
    while (witness->session.frames.count > depth) {
        close_frame(witness, 0);
    }
}

static void
await_frame(Watch *watch, const OpenFrame *frame)
{
    watch_aim(watch, frame ? WATCH_EXECUTION : WATCH_NOTHING, frame ? frame->return_address : 0);
}

/* The entry frame has a watch to itself, as an exception may skip the returns inside it. */
static void
await_returns(Witness *witness)
{
    const OpenFrame *innermost = innermost_frame(&witness->session), *entry = innermost;
    while (entry != NULL && entry->kind != ENTRY_FRAME) {
        entry--;
    }
    await_frame(&witness->entry_returns, entry);
    await_frame(&witness->inner_returns, entry == innermost ? NULL : innermost);
}

/* Opens the frame at `depth`, if it is an extension's or one has called it. */
static bool
open_frame(Witness *witness, size_t depth, OpenFrame frame, bool in_extension)
{
    Session *session = &witness->session;
    const OpenFrame *caller = depth > 0 ? &session->frames.items[depth - 1] : NULL;
    bool from_extension = caller != NULL && caller->height + 1 == frame.height &&
                          caller->kind != API_FRAME && !caller->has_left;
    if (!in_extension && !from_extension) {
        return false;
    }
    close_frames_beyond(witness, depth);
    frame.kind = !from_extension ? ENTRY_FRAME : in_extension ? HELPER_FRAME : API_FRAME;
    frame.first_move = session->moves.count;
    ARRAY_PUSH(witness->arena, &session->frames, frame);
    return true;
}

/* Makes the open frames those of this stack. One that has made a tail call is still open. */
static void
open_frames(Witness *witness, const Location *location)
{
    Session *session = &witness->session;
    uintptr_t limit = session->thread == witness->home_thread ? witness->home_stack : UINTPTR_MAX;
    size_t depth = 0;
    for (uint32_t height = 2; height <= location->frame_count; height++) {
        const NativeFrame *frame = &location->frames[location->frame_count - height];
        bool in_extension =
            frame->cfa < limit && is_extension_code(&witness->libraries, frame->address);
        OpenFrame *known = depth < session->frames.count ? &session->frames.items[depth] : NULL;
        if (known && known->cfa == frame->cfa && known->return_address == frame[1].address) {
            known->has_left = !in_extension && known->kind != API_FRAME;
            depth++;
        }
        else {
            OpenFrame opened = {frame->cfa, frame[1].address, height};
            depth += open_frame(witness, depth, opened, in_extension);
        }
    }
    close_frames_beyond(witness, depth);
    await_returns(witness);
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
    if (session->frames.count > 0 && session->thread != thread_id()) {
        add_python_move(witness, location->place, delta);
    }
    else if (location->place != UNKNOWN_PLACE) {
        session->thread = thread_id();
        open_frames(witness, location);
        add_move(witness, location->place, delta);
    }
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
        add_event(hit->witness, &location, delta);
    }
    return true;
}

/* The same address is passed by other threads, and by deeper calls of a recursive function. */
static bool
take_return(void *context, Error *error)
{
    (void)error;
    const Hit *hit = context;
    const Session *session = &hit->witness->session;
    const ucontext_t *registers = hit->trap->registers;
    for (size_t depth = session->frames.count; depth > 0; depth--) {
        const OpenFrame *frame = &session->frames.items[depth - 1];
        if (hit->trap->thread == session->thread &&
            frame->cfa == registers_stack_pointer(registers) &&
            frame->return_address == registers_instruction_pointer(registers)) {
            close_frames_beyond(hit->witness, depth);
            close_frame(hit->witness, registers_return_value(registers));
            await_returns(hit->witness);
            break;
        }
    }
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
    owners_choose_subject(session->owners, object);
    session->subject = object;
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
    owners_note_birth(session->owners, block);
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
        int64_t left = owners_note_free(session->owners, block, &deallocator);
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
    *session = (Session){.python_index = {witness->arena}, .disposal_index = {witness->arena}};
    session->owners = owners_new(witness->arena, witness->ledger, &witness->libraries);
    ARRAY_EACH (padded, &witness->padding->all) {
        if (is_padded(padded->object)) {
            owners_add_old(session->owners, padded->object);
        }
    }
    ledger_locate_births(witness->ledger, witness->locator);
    ledger_observe(witness->ledger, (LedgerObserver){on_birth, on_free, witness});
    return session;
}

void
witness_watch(Witness *witness, PyObject *object, bool may_be_lent)
{
    Session *session = begin_session(witness);
    session->opens_at_births = may_be_lent;
    session->testimony.is_class = PyType_Check(object);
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
        close_frames_beyond(witness, 0);
        add_deallocators(witness);
    }
    return witness->session.testimony;
}
