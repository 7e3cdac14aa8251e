/* A trace's memory stays within its stated bound, and its sums stay exact. */
#include "check.h"

#include "analysis/call_tree.h"
#include "platform/process.h"

enum {
    EVENTS = 10000000,
    STATED_BOUND = 64 << 20,
    DEPTH = 8,
};

/* Every event has a new place until the tables are full, which is the worst case. */
static uint32_t
new_place(TraceLog *log, uint64_t *seed, uint32_t line)
{
    if (trace_log_is_full(log)) {
        return UNKNOWN_PLACE;
    }
    NativeFrame frames[DEPTH];
    for (int index = 0; index < DEPTH; index++) {
        frames[index].address = 1 + random_below(seed, 16);
    }
    char function[400];
    snprintf(function, sizeof function, "%0*u", (int)random_below(seed, 399), line);
    Place place = {
        .function = trace_log_name(log, function),
        .line = line,
        .stack = trace_log_stack(log, frames, DEPTH),
        .phase = PHASE_RUNNING,
    };
    uint32_t index = trace_log_place(log, &place);
    CHECK(trace_log_place(log, &place) == index);
    return index;
}

static bool
check_bound(void *arena, Error *error)
{
    (void)error;
    TraceLog log;
    uint64_t seed = 1, before = process_memory_use().resident;
    int64_t count = 0;
    trace_log_init(&log, arena, DEFAULT_EVENT_LIMIT, (uintptr_t)check_bound);
    trace_log_add_subject(&log, "list", 16, 0);
    for (uint32_t index = 0; index < EVENTS; index++) {
        int32_t delta = random_below(&seed, 3) ? 1 : -1;
        count += delta;
        trace_log_add_event(&log, (TraceEvent){count, delta, new_place(&log, &seed, index)});
    }
#ifndef REFSCOPE_SANITIZE
    CHECK(process_memory_use().peak_resident - before < STATED_BOUND);
#endif
    (void)before;
    CHECK(log.events.count == DEFAULT_EVENT_LIMIT && log.dropped == EVENTS - DEFAULT_EVENT_LIMIT);
    CHECK(log.unplaced == EVENTS - (log.places.count - 1));

    trace_log_symbolise(&log);
    const CallNode *root = call_tree_build(arena, &log);
    int64_t children = 0;
    for (size_t index = 0; index < root->child_count; index++) {
        children += call_node_net(root->children[index]);
    }
    CHECK(call_node_net(root) == count && children == count);
    return true;
}

static bool
run(void *context, Error *error)
{
    Arena *arena = arena_new(context);
    bool passed = check_bound(arena, error);
    arena_destroy(arena);
    return passed;
}

int
main(void)
{
    Error error;
    CHECK(arena_protect(run, NULL, &error));
    return 0;
}
