#include "cpython/tracing/hunt.h"

#if KNOWN_INTERPRETER

#  include "cpython/tracing/allocations.h"
#  include "cpython/tracing/free_lists.h"
#  include "cpython/tracing/versions.h"
#  include "platform/threads.h"

typedef struct {
    PyObject *object; /* NULL if there is none */
    const void *block;
    Watch *watch; /* NULL if it is only to be counted */
    uint32_t thread;
    bool initialised; /* its count has been set to one */
} Candidate;

struct Hunt {
    Recorder *recorder;
    Quarry *quarry;
    uint64_t nth, matches;
    bool one_has_run;
    Candidate candidate;
    AllocationListener listener;
};

static bool
is_over(const Hunt *hunt)
{
    return hunt->one_has_run || (hunt->nth != EVERY_MATCH && hunt->matches >= hunt->nth);
}

static bool
wants_several(const Hunt *hunt)
{
    return hunt->nth == EVERY_MATCH || hunt->nth == UNTIL_ONE_RUNS;
}

static bool
wants_next_match(const Hunt *hunt)
{
    return !is_over(hunt) && (wants_several(hunt) || hunt->matches + 1 == hunt->nth);
}

static void
dismiss(Hunt *hunt)
{
    if (hunt->candidate.watch != NULL) {
        watch_aim(hunt->candidate.watch, WATCH_NOTHING, 0);
    }
    hunt->candidate = (Candidate){0};
}

/* A candidate that fails stays, with its watch, for the caller to dismiss or replace. */
static void
judge(Hunt *hunt, const Trap *trap)
{
    Candidate candidate = hunt->candidate;
    if (candidate.object == NULL || is_over(hunt) ||
        !(HAVE_REFERENCE_TRACER || quarry_recognises(hunt->quarry, candidate.object)) ||
        !quarry_accepts_contents(hunt->quarry, candidate.object)) {
        return;
    }
    hunt->candidate = (Candidate){0};
    if (candidate.watch != NULL) {
        recorder_adopt(hunt->recorder, candidate.watch, candidate.object, candidate.thread, trap);
    }
    else if (wants_next_match(hunt)) {
        recorder_log(hunt->recorder)->unwatched++;
    }
    hunt->matches++;
}

void
hunt_settle(Hunt *hunt)
{
    bool taken = watch_lock();
    judge(hunt, NULL);
    dismiss(hunt);
    watch_unlock(taken);
}

uint64_t
hunt_matches(const Hunt *hunt)
{
    return hunt->matches;
}

static void
on_candidate_write(void *context, const Trap *trap)
{
    Hunt *hunt = context;
    Candidate *candidate = &hunt->candidate;
    int64_t count = object_count_word(candidate->object);
    if (count == 1 || (count == 0 && !candidate->initialised)) {
        candidate->initialised |= count == 1;
        return;
    }
    judge(hunt, trap);
    dismiss(hunt);
}

static void
watch_candidate(Hunt *hunt, Watch *watch, const void *caller)
{
    Candidate *candidate = &hunt->candidate;
    candidate->watch = watch;
    candidate->thread = thread_id();
    locator_mark(recorder_locator(hunt->recorder), (Origin){.return_address = caller});
    watch->on_trap = on_candidate_write;
    watch->context = hunt;
    watch_aim(watch, WATCH_WRITES, (uintptr_t)candidate->object);
}

static bool
is_passed_over(const Hunt *hunt, const void *caller)
{
    Origin origin = {.return_address = caller};
    return is_over(hunt) ||
           (hunt->nth == UNTIL_ONE_RUNS && recorder_follows_any(hunt->recorder) &&
            locator_phase(recorder_locator(hunt->recorder), origin) == PHASE_RUNNING);
}

/* Moving a watch is one system call, so the last candidate's is not switched off first. */
static void
replace_candidate(Hunt *hunt, Candidate candidate, const void *caller)
{
    Watch *watch = hunt->candidate.watch;
    if (watch == NULL && wants_next_match(hunt)) {
        watch = recorder_spare_watch(hunt->recorder);
    }
    hunt->candidate = candidate;
    if (watch != NULL) {
        watch_candidate(hunt, watch, caller);
    }
    if (HAVE_REFERENCE_TRACER && !quarry_needs_contents(hunt->quarry)) {
        judge(hunt, NULL);
    }
}

static void
nominate(Hunt *hunt, Candidate candidate, const void *caller)
{
    if (recorder_follows(hunt->recorder, candidate.object)) {
        return; /* it was resized */
    }
    bool taken = watch_lock();
    judge(hunt, NULL);
    if (is_passed_over(hunt, caller)) {
        dismiss(hunt);
    }
    else {
        replace_candidate(hunt, candidate, caller);
    }
    watch_unlock(taken);
}

static void
on_change(void *context, const Change *change)
{
    Hunt *hunt = context;
    const Place *place = &recorder_log(hunt->recorder)->places.items[change->event.place];
    hunt->one_has_run |= change->event.delta > 0 && place->phase == PHASE_RUNNING;
}

/* The hunt may end in a trap, which is no place to take hooks out. The next birth is. */
static bool
goes_on(Hunt *hunt)
{
    if (is_over(hunt)) {
        hunt_stop(hunt);
    }
    return !is_over(hunt);
}

static void
on_birth(void *context, PyObject *object, const void *caller)
{
    Hunt *hunt = context;
    if (goes_on(hunt) && quarry_accepts_type(hunt->quarry, Py_TYPE(object))) {
        const char *block = (char *)object - type_preheader_size(Py_TYPE(object));
        nominate(hunt, (Candidate){object, block, .initialised = true}, caller);
    }
}

static void
on_death(void *context, PyObject *object)
{
    Hunt *hunt = context;
    /* A count of one means a resize, which is not the end. */
    if (object == hunt->candidate.object && Py_REFCNT(object) == 0) {
        hunt_settle(hunt);
    }
}

static void
consider_block(Hunt *hunt, void *block, size_t size, bool is_fresh, const void *caller)
{
    if (HAVE_REFERENCE_TRACER || !goes_on(hunt)) {
        return;
    }
    PyObject *object = quarry_object_in_block(hunt->quarry, block, size, is_fresh);
    if (object != NULL) {
        nominate(hunt, (Candidate){object, block, .initialised = !is_fresh}, caller);
    }
}

static void
on_allocate(void *context, void *block, size_t size, const void *caller)
{
    consider_block(context, block, size, true, caller);
}

static void
on_free(void *context, void *block)
{
    Hunt *hunt = context;
    quarry_forget_block(hunt->quarry, block);
    if (block == hunt->candidate.block) {
        hunt_settle(hunt);
    }
}

/* A string or tuple that is being built is born again at its final size. */
static void
on_resize(void *context, void *block, void *moved, size_t size, const void *caller)
{
    Hunt *hunt = context;
    quarry_forget_block(hunt->quarry, block);
    if (moved != NULL) {
        consider_block(hunt, moved, size, false, caller);
    }
    else if (block == hunt->candidate.block) {
        dismiss(hunt);
    }
}

/* Listeners are told from the newest to the oldest, so a candidate that is adopted as it is freed
 * is still seen to die by the recorder. */
Hunt *
hunt_start(Recorder *recorder, Quarry *quarry, uint64_t nth, Error *error)
{
    Hunt *hunt = ALLOCATE(recorder_log(recorder)->arena, Hunt, 1);
    *hunt = (Hunt){recorder, quarry, nth};
    hunt->listener =
        (AllocationListener){on_allocate, on_free, on_resize, on_birth, on_death, hunt};
    if (!recorder_reserve(recorder, wants_several(hunt) ? MOST_WATCHES : 1, error)) {
        free_lists_restore();
        return NULL;
    }
    if (nth == UNTIL_ONE_RUNS) {
        recorder_observe(recorder, on_change, hunt);
    }
    allocations_listen(&hunt->listener);
    return hunt;
}

void
hunt_resume(Hunt *hunt)
{
    hunt->one_has_run = false;
    if (!is_over(hunt)) {
        allocations_listen(&hunt->listener);
    }
}

void
hunt_stop(Hunt *hunt)
{
    hunt_settle(hunt);
    allocations_stop_listening(&hunt->listener);
    free_lists_restore();
}

#endif
