/* Old objects whose figures move steadily away from the baseline's. */
#include "analysis/leaks/round.h"

#include <string.h>

typedef enum {
    FIGURE_SURPLUS,
    FIGURE_BULK,     /* its own */
    FIGURE_CONTENTS, /* the bulk of what it alone holds, as when `text += more` replaces a string */
    FIGURE_COUNT,
} Figure;

typedef struct {
    Figure figure;
    Node object; /* in the latest sample that had it */
    int latest;  /* the number of batches before that sample */
    Trend trend;
} Series;

struct Drift {
    Arena *arena;
    const Sample *baseline;
    Map index; /* by the object's row in the baseline, and the figure */
    ARRAY(Series) series;
};

Drift *
drift_new(Arena *arena, const Sample *baseline)
{
    Drift *drift = ALLOCATE(arena, Drift, 1);
    *drift = (Drift){arena, baseline, {.arena = arena}};
    return drift;
}

/* A container's size moves in jumps, and the number of its references does not. */
static Unit
unit_of_bulk(const Snapshot *snapshot, Node object)
{
    Role role = snapshot_role(snapshot, object);
    return role == ROLE_CONTAINER || role == ROLE_CARRIER ? UNIT_REFERENCE : UNIT_BYTE;
}

static int64_t
bulk_of(const Snapshot *snapshot, Node object)
{
    int64_t references = snapshot->first_reference[object + 1] - snapshot->first_reference[object];
    return unit_of_bulk(snapshot, object) == UNIT_REFERENCE
               ? references
               : (int64_t)snapshot->sizes[object] + references * (int64_t)sizeof(void *);
}

static bool
is_sole_reference(const Snapshot *snapshot, Edge edge)
{
    return label_strength(snapshot->labels[edge]) == STRENGTH_OWNED &&
           snapshot->refcounts[snapshot->targets[edge]] == 1;
}

static int64_t
contents_of(const Snapshot *snapshot, Node object)
{
    int64_t bulk = 0;
    EACH_REFERENCE (edge, snapshot, object) {
        bulk += is_sole_reference(snapshot, edge) ? bulk_of(snapshot, snapshot->targets[edge]) : 0;
    }
    return bulk;
}

/* The bulkiest young object that `holder` alone holds, or NO_NODE. */
static Node
find_replacement(const Sample *sample, Node holder)
{
    const Snapshot *snapshot = sample->snapshot;
    Node best = NO_NODE;
    EACH_REFERENCE (edge, snapshot, holder) {
        Node target = snapshot->targets[edge];
        if (sample_is_young(sample, target) && is_sole_reference(snapshot, edge) &&
            (best == NO_NODE || bulk_of(snapshot, target) > bulk_of(snapshot, best))) {
            best = target;
        }
    }
    return best;
}

static void
record(Drift *drift, const Round *round, Node earlier, Series now, int64_t change)
{
    uint64_t key = (uint64_t)earlier * FIGURE_COUNT + now.figure;
    uint32_t *index = map_slot(&drift->index, key);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)drift->series.count;
        ARRAY_PUSH(drift->arena, &drift->series, now);
    }
    Series *series = &drift->series.items[*index];
    series->object = now.object;
    series->latest = round->batches->count;
    series->trend.in[series->latest - 1] = change - trend_total(&series->trend);
}

static void
compare_object(Drift *drift, const Round *round, Node object, Node earlier)
{
    const Sample *sample = round->sample, *baseline = drift->baseline;
    int64_t changes[FIGURE_COUNT] = {
        [FIGURE_SURPLUS] = sample->surpluses[object] - baseline->surpluses[earlier],
        [FIGURE_BULK] = bulk_of(sample->snapshot, object) - bulk_of(baseline->snapshot, earlier),
    };
    if (find_replacement(sample, object) != NO_NODE) {
        changes[FIGURE_CONTENTS] =
            contents_of(sample->snapshot, object) - contents_of(baseline->snapshot, earlier);
    }
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (changes[figure] != 0) {
            record(drift, round, earlier, (Series){figure, object}, changes[figure]);
        }
    }
}

static void
compare_with_baseline(Drift *drift, const Round *round)
{
    const Snapshot *snapshot = round->snapshot;
    for (Node object = 0; object < snapshot->object_count; object++) {
        if (!sample_is_young(round->sample, object) && !(snapshot->flags[object] & OBJECT_ROOT)) {
            Node earlier = sample_find(drift->baseline, snapshot->addresses[object]);
            if (earlier != NO_NODE) {
                compare_object(drift, round, object, earlier);
            }
        }
    }
}

/* ---- Counts ---- */

/* Objects whose counts drift alike, or whose counts drift only when they are added up. */
typedef struct {
    LeakKind kind;
    Node example;
    int64_t example_change;
    uint64_t objects;
    Trend trend;
} Crowd;

typedef struct {
    Map index;
    ARRAY(Crowd) all;
} Crowds;

/* An object that is steady on its own joins only those with the same trend and path. */
static void
join_crowd(Round *round, Crowds *crowds, const Series *series)
{
    int sign = trend_total(&series->trend) > 0 ? 1 : -1;
    Trend trend = {0};
    trend_add(&trend, &series->trend, sign);
    uint64_t key = hash_word(sign > 0, snapshot_type(round->snapshot, series->object)->name);
    if (round->batches->count == BATCH_COUNT && trend_is_steady(&trend, round->batches)) {
        key = hash_word(key, shape_of(round_shapes(round), series->object));
        key = hash_bytes(key, &trend, sizeof trend);
    }
    uint32_t *index = map_slot(&crowds->index, key);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)crowds->all.count;
        ARRAY_PUSH(round->arena, &crowds->all,
                   (Crowd){sign > 0 ? LEAK_REFERENCE : LEAK_OVER_RELEASED});
    }
    Crowd *crowd = &crowds->all.items[*index];
    crowd->objects++;
    trend_add(&crowd->trend, &trend, 1);
    if (trend_total(&trend) > crowd->example_change) {
        crowd->example = series->object;
        crowd->example_change = trend_total(&trend);
    }
}

/* A class, or None, is better known by its name than by any path. */
static Path
identify(Round *round, Node object)
{
    if (strcmp(snapshot_type_name(round->snapshot, object), "NoneType") == 0) {
        return (Path){"None"};
    }
    if (snapshot_role(round->snapshot, object) != ROLE_CLASS) {
        return round_path(round, object);
    }
    Output name = {.arena = round->arena};
    path_write_object(round->snapshot, object, &name);
    return (Path){output_collected(&name)};
}

static void
add_crowds(Round *round, const Crowds *crowds)
{
    ARRAY_EACH (crowd, &crowds->all) {
        if (trend_is_steady(&crowd->trend, round->batches)) {
            Finding *finding = round_add(round, crowd->kind, crowd->example, &crowd->trend);
            finding->unit = UNIT_REFERENCE;
            finding->objects = crowd->objects;
            finding_set_path(finding, identify(round, crowd->example));
        }
    }
}

/* ---- Sizes ---- */

static void
add_swelling(Round *round, const Series *series)
{
    Node holder = series->object, object = holder;
    if (series->figure == FIGURE_CONTENTS) {
        object = find_replacement(round->sample, holder);
        if (2 * bulk_of(round->snapshot, object) < trend_total(&series->trend)) {
            return;
        }
    }
    if (heap_is_alive(round->sample->heap, holder) && !round_ignores(round, holder) &&
        map_get(&round->piles, shape_of(round_shapes(round), holder)) == MAP_ABSENT) {
        Finding *finding = round_add(round, LEAK_RETAINED, object, &series->trend);
        finding->unit = unit_of_bulk(round->snapshot, object);
        finding_set_path(finding, round_path(round, object));
    }
}

void
find_drift(Round *round, Drift *drift)
{
    compare_with_baseline(drift, round);
    Crowds crowds = {{.arena = round->arena}};
    ARRAY_EACH (series, &drift->series) {
        if (series->latest != round->batches->count) {
            continue;
        }
        if (series->figure == FIGURE_SURPLUS) {
            join_crowd(round, &crowds, series);
        }
        else if (trend_is_steady(&series->trend, round->batches)) {
            add_swelling(round, series);
        }
    }
    add_crowds(round, &crowds);
}
