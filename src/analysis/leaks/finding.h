/* What a leak check has found: the result that analyses fill in and renderers read. */
#pragma once

#include "analysis/leaks/trend.h"
#include "graph/graph.h"
#include "platform/symbols.h"

/* In the order in which findings are listed. */
typedef enum {
    LEAK_OVER_RELEASED,
    LEAK_HIDDEN_CYCLE,
    LEAK_ORPHAN,
    LEAK_REFERENCE,
    LEAK_RETAINED,
    LEAK_NATIVE_GROWTH,
    LEAK_COLLECTABLE_CYCLE,
    LEAK_KIND_COUNT,
} LeakKind;

typedef enum {
    UNIT_OBJECT,
    UNIT_REFERENCE,
    UNIT_BYTE,
} Unit;

typedef enum {
    DEED_TOOK,     /* a reference that it did not give back */
    DEED_RELEASED, /* one that it did not own */
    DEED_LENT,     /* handed the object on, or stored it, without a reference to go with it */
    DEED_FORGOT,   /* a deallocator: left a reference in the instance that it freed */
    DEED_BALANCED, /* the opposite change in the same call, which cancels one suspect or another */
    DEED_CREATED,
    DEED_COUNT,
} Deed;

/* A place in the program, and its part in a finding. */
typedef struct {
    Deed deed;
    const char *api;             /* the interpreter's function that was called there, or NULL */
    ARRAY(const Site *) sites;   /* outside the interpreter if any are, innermost first */
    const Site *source;          /* the helper that first had the reference, if it was passed up */
    const char *file, *function; /* in Python, or NULL */
    uint32_t line;
} Suspect;

enum {
    MOST_BIRTHPLACES = 3,
};

typedef struct {
    uint32_t place, ordinal; /* as in a Birth */
} Birthplace;

typedef struct {
    Birthplace items[MOST_BIRTHPLACES];
    int count;
} Birthplaces;

typedef struct {
    LeakKind kind;
    const char *type; /* NULL for native growth */
    Unit unit;
    Trend trend; /* all zero for a collectable cycle, which is gone after each batch */
    double per_call;
    uint64_t objects; /* how many old objects' counts drift, for a finding about counts */
    const char *path; /* NULL where nothing leads to the objects */
    const char *path_file;
    uint32_t path_line;
    Node example; /* in the last batch's sample */
    Birthplaces birthplaces;

    ARRAY(Suspect) suspects; /* the likeliest first */
    bool ambiguous;          /* they cannot all be guilty */
    const char *missing;     /* why the guilty line is not known, or NULL */
} Finding;

typedef ARRAY(Finding) Findings;

typedef struct {
    Findings findings;
    Batches batches;
    int64_t calls; /* in all, with those that warm up and those that are watched */
    bool fail_on_cycle;
    bool has_immortals;
} Leaks;

static inline bool
finding_fails(const Leaks *leaks, const Finding *finding)
{
    return finding->kind != LEAK_COLLECTABLE_CYCLE || leaks->fail_on_cycle;
}

static inline bool
leaks_fail(const Leaks *leaks)
{
    return leaks->findings.count > 0 && finding_fails(leaks, leaks->findings.items);
}
