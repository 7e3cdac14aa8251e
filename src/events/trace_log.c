#include "events/trace_log.h"

#include <string.h>

enum {
    /* An item with its map entry, when both tables have just doubled. */
    ENTRY_COST = 128,
    /* In `addresses`. */
    INTERPRETER_ADDRESS = 0,
};

_Static_assert(sizeof(TraceEvent) == 24, "the documented bound on memory rests on this");
_Static_assert(sizeof(Place) == 24, "places are hashed and compared as bytes, so have no padding");

/* The index that `key` has in `array`, to which the item is added if the key is new. */
#define FIND_OR_ADD(log, index_map, key, array, result, ...)      \
    do {                                                          \
        uint32_t *slot_ = map_slot(&(log)->index_map, key);       \
        if (*slot_ == MAP_ABSENT) {                               \
            ARRAY_PUSH((log)->arena, &(log)->array, __VA_ARGS__); \
            *slot_ = (uint32_t)(log)->array.count - 1;            \
            (log)->table_size += ENTRY_COST;                      \
        }                                                         \
        (result) = *slot_;                                        \
    } while (0)

static uint64_t
pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

void
trace_log_init(TraceLog *log, Arena *arena, size_t event_limit, uintptr_t interpreter)
{
    *log = (TraceLog){.arena = arena, .event_limit = event_limit};
    log->address_index = log->call_index = log->place_index = log->tally_index = (Map){arena};
    names_init(&log->names, arena);
    ARRAY_PUSH(arena, &log->places, (Place){0});
    ARRAY_PUSH(arena, &log->calls, (Call){0});
    ARRAY_PUSH(arena, &log->addresses, interpreter + 1);
}

Name
trace_log_name(TraceLog *log, const char *text)
{
    size_t count = log->names.texts.count, length = strlen(text);
    Name name = names_add(&log->names, text, length);
    log->table_size += name == count ? ENTRY_COST + length : 0;
    return name;
}

uint32_t
trace_log_stack(TraceLog *log, const NativeFrame *frames, size_t count)
{
    uint32_t call = NO_CALL;
    while (count-- > 0) {
        uint32_t address;
        FIND_OR_ADD(log, address_index, frames[count].address, addresses, address,
                    frames[count].address);
        FIND_OR_ADD(log, call_index, pair(call, address), calls, call, (Call){call, address});
    }
    return call;
}

uint32_t
trace_log_place(TraceLog *log, const Place *place)
{
    /* Places whose hashes collide take successive keys. */
    for (uint64_t key = hash_bytes(0, place, sizeof *place);; key++) {
        uint32_t index;
        FIND_OR_ADD(log, place_index, key, places, index, *place);
        if (memcmp(&log->places.items[index], place, sizeof *place) == 0) {
            return index;
        }
    }
}

uint16_t
trace_log_add_subject(TraceLog *log, const char *type, uintptr_t address, int64_t refcount)
{
    Subject subject = {trace_log_name(log, type), FATE_ALIVE, address, refcount, refcount};
    ARRAY_PUSH(log->arena, &log->subjects, subject);
    return (uint16_t)(log->subjects.count - 1);
}

/* The event counts as dropped until it is stored, in case memory runs out on the way. */
void
trace_log_add_event(TraceLog *log, TraceEvent event)
{
    Subject *subject = &log->subjects.items[event.subject];
    subject->refcount = event.refcount;
    subject->event_count++;
    subject->last_kept = 0;
    log->dropped++;
    log->unplaced += event.place == UNKNOWN_PLACE;

    uint32_t index;
    FIND_OR_ADD(log, tally_index, pair(event.subject, event.place), tallies, index,
                (Tally){event.subject, event.place});
    Tally *tally = &log->tallies.items[index];
    tally->taken += LARGER(event.delta, 0);
    tally->released -= SMALLER(event.delta, 0);
    if (log->events.count < log->event_limit) {
        ARRAY_PUSH(log->arena, &log->events, event);
        subject->last_kept = log->events.count;
        log->dropped--;
    }
    if (tally->taken + tally->released == llabs(event.delta)) {
        log->symbolised = false;
    }
}

void
trace_log_mark_freed(TraceLog *log, uint16_t subject)
{
    Subject *freed = &log->subjects.items[subject];
    freed->fate = FATE_FREED;
    if (freed->last_kept > 0) {
        log->events.items[freed->last_kept - 1].freed = true;
    }
}

/* A hunt for births leaves many stacks that no event uses. */
static bool *
mark_used_addresses(const TraceLog *log, Arena *scratch)
{
    bool *used = ALLOCATE(scratch, bool, log->addresses.count);
    bool *visited = ALLOCATE(scratch, bool, log->calls.count);
    used[INTERPRETER_ADDRESS] = visited[NO_CALL] = true;
    ARRAY_EACH (tally, &log->tallies) {
        uint32_t call = log->places.items[tally->place].stack;
        for (; !visited[call]; call = log->calls.items[call].caller) {
            visited[call] = used[log->calls.items[call].address] = true;
        }
    }
    return used;
}

void
trace_log_symbolise(TraceLog *log)
{
    if (log->symbolised || log->tallies.count == 0) {
        return;
    }
    Arena *scratch = arena_new(log->arena);
    const bool *used = mark_used_addresses(log, scratch);
    ARRAY(uintptr_t) wanted = {0};
    for (size_t index = 0; index < log->addresses.count; index++) {
        if (used[index]) {
            ARRAY_PUSH(scratch, &wanted, log->addresses.items[index]);
        }
    }
    const Sites *next = symbols_look_up(log->arena, wanted.items, wanted.count);
    log->sites = arena_grow(log->arena, log->sites, log->addresses.count, sizeof(Sites));
    for (size_t index = 0; index < log->addresses.count; index++) {
        log->sites[index] = used[index] ? *next++ : (Sites){0};
    }
    log->symbolised = true;
    arena_destroy(scratch);
}

/* One batch of symbols stores each library's name once. */
bool
trace_log_in_interpreter(const TraceLog *log, const Site *site)
{
    return site->library == log->sites[INTERPRETER_ADDRESS].items->library;
}

bool
site_walk_next(SiteWalk *walk)
{
    while (walk->call != NO_CALL && walk->frames > 0) {
        const Call *call = &walk->log->calls.items[walk->call];
        const Sites *sites = &walk->log->sites[call->address];
        if (walk->inlined < sites->count) {
            walk->site = &sites->items[walk->inlined++];
            return true;
        }
        walk->call = call->caller;
        walk->frames--;
        walk->inlined = 0;
    }
    return false;
}

const char *
phase_name(Phase phase)
{
    static const char *const names[] = {
        [PHASE_UNKNOWN] = "unknown",       [PHASE_RUNNING] = "running",
        [PHASE_COMPILING] = "compiling",   [PHASE_LOADING] = "loading a .pyc",
        [PHASE_SAVING] = "writing a .pyc", [PHASE_EXITING] = "exiting",
    };
    return names[phase];
}
