#include "analysis/leaks/round.h"

enum {
    LEAST_CALLS_FOR_MAPPINGS = 100,
};

/* Growth below these is lost in the allocators' caches, or in pages that are touched for the first
 * time as allocations wander. */
static const struct {
    int64_t per_call, in_all;
} least_growth[GAUGE_COUNT] = {
    [GAUGE_ALLOCATED] = {8, 4096},
    [GAUGE_MAPPED] = {2048, 1 << 20},
    [GAUGE_RESIDENT] = {8192, 16 << 20},
};

struct Study {
    Batches batches;
    Ignored ignored;
    Drift *drift;
    Map populations[BATCH_COUNT + 1];
    int64_t object_bytes;
    Trend memory[GAUGE_COUNT];
    Findings findings;
};

Shapes *
round_shapes(Round *round)
{
    if (round->shapes == NULL) {
        Heap *heap = round->sample->heap;
        round->shapes = shapes_new(heap, round->arena, heap_paths(heap), FOLD_EARLY);
    }
    return round->shapes;
}

Path
round_path(Round *round, Node object)
{
    Shapes *shapes = round_shapes(round);
    Output buffer = {.arena = round->arena};
    return shape_write_path(shapes, shape_of(shapes, object), &buffer);
}

static bool
is_within(const char *dotted_name, const char *module)
{
    size_t length = strlen(module);
    return strncmp(dotted_name, module, length) == 0 &&
           (dotted_name[length] == '\0' || dotted_name[length] == '.');
}

/* A WeakKeyDictionary, say, keeps things on behalf of whoever has it. */
static bool
is_library_container(const char *type_name)
{
    static const char *const modules[] = {"collections", "weakref", "_weakrefset",
                                          "_thread",     "queue",   "types"};
    for (size_t index = 0; index < LENGTH_OF(modules); index++) {
        if (is_within(type_name, modules[index])) {
            return true;
        }
    }
    return false;
}

/* The nearest module or instance on the way to an object. */
static Node
keeper_of(Round *round, Node object)
{
    const Search *paths = heap_paths(round->sample->heap);
    for (; paths->parents[object] != NO_NODE; object = paths->parents[object]) {
        if (snapshot_role(round->snapshot, object) == ROLE_INSTANCE &&
            !is_library_container(snapshot_type_name(round->snapshot, object))) {
            break;
        }
    }
    return object;
}

bool
round_ignores(Round *round, Node holder)
{
    if (round->ignored.count == 0) {
        return false;
    }
    Node keeper = keeper_of(round, holder);
    const Note *note = snapshot_note(round->snapshot, keeper);
    const char *name = note && snapshot_role(round->snapshot, keeper) == ROLE_MODULE
                           ? snapshot_text(round->snapshot, note->name)
                           : snapshot_type_name(round->snapshot, keeper);
    ARRAY_EACH (module, &round->ignored) {
        if (is_within(name, *module)) {
            return true;
        }
    }
    return false;
}

Finding *
round_add(Round *round, LeakKind kind, Node example, const Trend *trend)
{
    Finding finding = {
        .kind = kind,
        .type = example == NO_NODE ? NULL : snapshot_type_name(round->snapshot, example),
        .trend = *trend,
        .per_call = trend_rate(trend, round->batches),
        .example = example,
    };
    ARRAY_PUSH(round->arena, &round->findings, finding);
    return &round->findings.items[round->findings.count - 1];
}

Study *
study_new(Arena *arena, const Sample *baseline, Ignored ignored)
{
    Study *study = ALLOCATE(arena, Study, 1);
    study->ignored = ignored;
    for (size_t index = 0; index < LENGTH_OF(study->populations); index++) {
        study->populations[index].arena = arena;
    }
    study->drift = drift_new(arena, baseline);
    study->object_bytes = (int64_t)heap_totals(baseline->heap)->bytes;
    return study;
}

/* Objects take more memory than their sizes say, so they are allowed twice that. */
static void
add_native_growth(Study *study, const Sample *sample, Footprint before, Footprint after)
{
    int64_t object_bytes = (int64_t)heap_totals(sample->heap)->bytes;
    int64_t explained = 2 * LARGER(object_bytes - study->object_bytes, 0);
    study->object_bytes = object_bytes;
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        study->memory[gauge].in[study->batches.count - 1] =
            after.bytes[gauge] - before.bytes[gauge] - explained;
    }
}

/* Mappings come in lumps, which a handful of slow calls can spread evenly by chance. */
static int64_t
least_in_all(const Batches *batches, Gauge gauge)
{
    bool is_brief = gauge == GAUGE_MAPPED && batches->calls[BATCH_LONG] < LEAST_CALLS_FOR_MAPPINGS;
    return least_growth[is_brief ? GAUGE_RESIDENT : gauge].in_all;
}

static bool
memory_is_steady(const Trend *trend, const Batches *batches, Gauge gauge)
{
    for (int batch = 0; batch < batches->count; batch++) {
        if (trend->in[batch] < least_growth[gauge].per_call * batches->calls[batch]) {
            return false;
        }
    }
    return trend_is_steady(trend, batches) &&
           (batches->count < BATCH_COUNT || trend_total(trend) >= least_in_all(batches, gauge));
}

/* Objects that leak may own memory that their sizes leave out, so they are the likelier cause. */
static void
find_native_growth(Round *round, const Study *study)
{
    ARRAY_EACH (finding, &round->findings) {
        if (finding->kind != LEAK_REFERENCE && finding->kind != LEAK_OVER_RELEASED) {
            return;
        }
    }
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        if (memory_is_steady(&study->memory[gauge], round->batches, gauge)) {
            round_add(round, LEAK_NATIVE_GROWTH, NO_NODE, &study->memory[gauge])->unit = UNIT_BYTE;
            return;
        }
    }
}

static int
by_urgency(const void *left, const void *right)
{
    const Finding *first = left, *second = right;
    if (first->kind != second->kind || first->unit != second->unit) {
        return first->kind != second->kind ? COMPARE(first->kind, second->kind)
                                           : COMPARE(first->unit, second->unit);
    }
    return first->per_call != second->per_call ? COMPARE(second->per_call, first->per_call)
                                               : COMPARE(first->example, second->example);
}

bool
study_add_batch(Study *study, const Sample *sample, int64_t calls, Footprint before,
                Footprint after)
{
    study->batches.calls[study->batches.count++] = calls;
    add_native_growth(study, sample, before, after);
    Arena *arena = sample->snapshot->arena;
    Round round = {sample, sample->snapshot, arena, &study->batches, study->ignored};
    round.piles = (Map){.arena = arena};
    round.population = &study->populations[study->batches.count];
    round.earlier_population = round.population - 1;
    find_survivors(&round);
    find_drift(&round, study->drift);
    find_native_growth(&round, study);
    if (study->batches.count == BATCH_COUNT) {
        ARRAY_SORT(&round.findings, by_urgency);
        study->findings = round.findings;
    }
    return round.findings.count > 0 || round.undecided;
}

const Batches *
study_batches(const Study *study)
{
    return &study->batches;
}

Findings
study_findings(const Study *study)
{
    return study->findings;
}
