/* What a trace has recorded: events, the objects they are about, and the places where they
 * happened.
 *
 * A loop repeats a few places millions of times, so each place and each native call is stored once
 * and an event is 24 bytes. Memory is bounded twice over. Past `event_limit`, events are dropped,
 * but still added to the tallies, which therefore stay exact. Past TABLE_BUDGET, events happen at
 * UNKNOWN_PLACE. Both are counted. Nothing here refers to a Python object. */
#pragma once

#include "base/names.h"
#include "events/event.h"
#include "platform/symbols.h"
#include "platform/unwind.h"

enum {
    DEFAULT_EVENT_LIMIT = 1000000,
    TABLE_BUDGET = 32 << 20,
    MOST_SUBJECTS = 10000,
    UNKNOWN_PLACE = 0,
    NO_CALL = 0,
};

typedef enum {
    PHASE_UNKNOWN,
    PHASE_RUNNING,
    PHASE_COMPILING,
    PHASE_LOADING,
    PHASE_SAVING,
    PHASE_EXITING,
} Phase;

/* One native frame. Stacks share their outer calls, and are known by their innermost one. */
typedef struct {
    uint32_t caller;  /* in `calls`, or NO_CALL */
    uint32_t address; /* in `addresses` and `sites` */
} Call;

typedef struct {
    Name file, function, instruction; /* NO_NAME where the thread is running no Python code */
    uint32_t line;
    uint32_t stack; /* in `calls`, or NO_CALL */
    /* How many frames, from the innermost, belong to this instruction or phase. */
    uint16_t own_frames;
    uint16_t phase;
} Place;

typedef struct {
    int64_t refcount; /* after the change */
    int32_t delta;
    uint32_t place, thread;
    uint16_t subject;
    uint8_t kind; /* an EventKind other than EVENT_FREED */
    bool freed;   /* the object did not survive it */
} TraceEvent;

typedef enum {
    FATE_ALIVE,
    FATE_FREED,
    FATE_IMMORTAL,
} Fate;

/* A traced object. Its number, as in list#1, is its index plus one. */
typedef struct {
    Name type;
    Fate fate;
    uintptr_t address;
    int64_t first_refcount, refcount; /* the first is 0 if it was traced from birth */
    uint64_t event_count;
    size_t last_kept; /* its latest event's index plus one, or 0 if that was dropped */
} Subject;

/* Every change to one subject at one place. */
typedef struct {
    uint32_t subject, place;
    int64_t taken, released;
} Tally;

typedef struct {
    Arena *arena;
    Names names;
    ARRAY(Subject) subjects;
    ARRAY(TraceEvent) events;
    ARRAY(Tally) tallies;
    ARRAY(Place) places;
    ARRAY(Call) calls;
    ARRAY(uintptr_t) addresses;
    Sites *sites; /* of the addresses that events use, after trace_log_symbolise() */
    bool symbolised;
    Map address_index, call_index, place_index, tally_index;
    size_t event_limit, table_size;

    uint32_t home_thread; /* the one that started the trace */
    const char *method;   /* how the watchpoints were set */
    uint64_t dropped;     /* events past the limit, or with no memory to hold them */
    uint64_t unplaced;    /* events at UNKNOWN_PLACE */
    uint64_t missed;      /* writes in threads that had the signal blocked */
    uint64_t unwatched;   /* wanted objects that were born while no watchpoint was free */
    uint64_t drafts;      /* objects left out of this view: see analysis/drafts.h */
    bool lost_signal;     /* native code took the signal over, and with it some events */
} TraceLog;

/* `interpreter` is any address in the interpreter's code. */
void trace_log_init(TraceLog *log, Arena *arena, size_t event_limit, uintptr_t interpreter);

static inline bool
trace_log_is_full(const TraceLog *log)
{
    return log->table_size > TABLE_BUDGET;
}

/* These return the same number for the same thing. Ask trace_log_is_full() first. */
Name trace_log_name(TraceLog *log, const char *text);
uint32_t trace_log_stack(TraceLog *log, const NativeFrame *frames, size_t count);
uint32_t trace_log_place(TraceLog *log, const Place *place);

/* Returns its index. There must be fewer than MOST_SUBJECTS. */
uint16_t trace_log_add_subject(TraceLog *log, const char *type, uintptr_t address,
                               int64_t refcount);

void trace_log_add_event(TraceLog *log, TraceEvent event);

/* For an object whose count has reached zero. */
void trace_log_mark_freed(TraceLog *log, uint16_t subject);

/* Fills in `sites`, if events have reached new places since the last call. See symbols_look_up().
 */
void trace_log_symbolise(TraceLog *log);

/* Whether a site is in CPython itself, and not in an extension or a library. */
bool trace_log_in_interpreter(const TraceLog *log, const Site *site);

/* Walks the sites of a symbolised stack from the innermost, through at most `frames` frames:
 *     for (SiteWalk walk = {log, place->stack, place->own_frames}; site_walk_next(&walk);) */
typedef struct {
    const TraceLog *log;
    uint32_t call;
    size_t frames, inlined;
    const Site *site;
} SiteWalk;

bool site_walk_next(SiteWalk *walk);

const char *phase_name(Phase phase);
