#include "analysis/drafts.h"

enum {
    /* Its first reference, which the parser gives up, and the arena's. */
    DRAFT_REFERENCES = 2,
    GONE = -1,
};

/* For each subject, its index in the view or GONE. */
static int32_t *
renumber(Arena *arena, const TraceLog *log, uint64_t *draft_count)
{
    int64_t *taken = ALLOCATE(arena, int64_t, log->subjects.count);
    bool *left_compiler = ALLOCATE(arena, bool, log->subjects.count);
    ARRAY_EACH (tally, &log->tallies) {
        taken[tally->subject] += tally->taken;
        left_compiler[tally->subject] |= log->places.items[tally->place].phase != PHASE_COMPILING;
    }
    int32_t *indexes = ALLOCATE(arena, int32_t, log->subjects.count), next = 0;
    for (size_t index = 0; index < log->subjects.count; index++) {
        bool is_draft = !left_compiler[index] && taken[index] <= DRAFT_REFERENCES;
        indexes[index] = is_draft ? GONE : next++;
        *draft_count += is_draft;
    }
    return indexes;
}

TraceLog
without_drafts(Arena *arena, const TraceLog *log)
{
    TraceLog view = *log;
    const int32_t *indexes = renumber(arena, log, &view.drafts);
    if (view.drafts == 0) {
        return view;
    }
    view.subjects = (__typeof__(view.subjects)){0};
    view.events = (__typeof__(view.events)){0};
    view.tallies = (__typeof__(view.tallies)){0};
    for (size_t index = 0; index < log->subjects.count; index++) {
        if (indexes[index] != GONE) {
            ARRAY_PUSH(arena, &view.subjects, log->subjects.items[index]);
        }
    }
    ARRAY_EACH (event, &log->events) {
        if (indexes[event->subject] != GONE) {
            ARRAY_PUSH(arena, &view.events, *event);
            view.events.items[view.events.count - 1].subject = (uint16_t)indexes[event->subject];
        }
    }
    ARRAY_EACH (tally, &log->tallies) {
        if (indexes[tally->subject] != GONE) {
            Tally moved = {(uint32_t)indexes[tally->subject], tally->place, tally->taken,
                           tally->released};
            ARRAY_PUSH(arena, &view.tallies, moved);
        }
    }
    return view;
}
