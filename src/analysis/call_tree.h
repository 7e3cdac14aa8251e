/* Where a long trace's references came from and went: its changes, summed by call site.
 *
 * Each traced object is a root. Below it come the Python function (or the phase, outside Python
 * code), the line, and the native calls or the instruction that made the change. Correct code gives
 * back what it takes, so at some level its branch sums to zero, and all below that can be folded
 * away:
 *
 *     +3  work (app.py)           line 7 took 1,000 references and released 1,000: folded
 *       +3  line 8                ... and what is left leads to the line that kept some
 *         +3  keep (ext.c) > line 31
 *
 * The tree is made from the log's tallies, so it includes dropped events. */
#pragma once

#include "events/trace_log.h"

enum {
    MOST_KEY_SITES = 4,
};

/* The few sites of a place that a reader wants first, innermost first. If code outside CPython
 * made the change: the API function that it called, if any, and then that code. Otherwise the
 * interpreter's innermost functions. Helpers inlined from CPython's headers are left out. */
typedef struct {
    const Site *items[MOST_KEY_SITES];
    size_t count;
} KeySites;

/* The log must be symbolised. */
KeySites key_sites(const TraceLog *log, const Place *place);

/* A line has only `line`; anything else has a name, and perhaps a file. */
typedef struct {
    const char *name, *file;
    uint32_t line;
} Step;

typedef struct CallNode {
    Step step;
    int64_t taken, released;
    struct CallNode **children; /* largest net change first, so the balanced ones are last */
    size_t child_count;
    bool has_own_changes; /* some changes end here, and are in no child */
} CallNode;

static inline int64_t
call_node_net(const CallNode *node)
{
    return node->taken - node->released;
}

/* Returns a root for each of the symbolised log's subjects. It is at most 12 levels deep. */
CallNode *call_tree_build(Arena *arena, const TraceLog *log);
