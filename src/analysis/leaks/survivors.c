/* Young objects that are still there, counted by the batch that made them.
 *
 * Each is charged to its anchor: the last old object on its path or, where the whole path is young,
 * the first. Under an old anchor it is part of a pile. A young anchor is held by nothing that can
 * be seen, so it is an orphan, and explains all that hangs from it. */
#include "analysis/cycles.h"
#include "analysis/hotspots.h"
#include "analysis/leaks/round.h"
#include "events/trace_log.h"

/* Groups that are not a shape. */
enum {
    GROUP_UNEXPLAINED = INT32_MAX - 2, /* those with a surplus, reachable or not */
    GROUP_GARBAGE,
    GROUP_DEPENDENT,
};

/* The survivors of one type in one group. */
typedef struct {
    uint32_t group;
    Node example; /* the nearest to a root */
    Node anchor;  /* the example's */
    Trend trend;
    Trend observers; /* those that refer weakly to a survivor in another group */
    int64_t roots;   /* those that nothing leads to */
    Birthplaces birthplaces;
} Cohort;

typedef struct {
    const Sample *sample;
    Arena *arena;
    Map index; /* by group and type */
    ARRAY(Cohort) all;
} Cohorts;

static uint64_t
cohort_key(const Cohorts *cohorts, uint32_t group, Node object)
{
    return (uint64_t)group << 32 | snapshot_type(cohorts->sample->snapshot, object)->name;
}

static void
add_birthplace(Birthplaces *birthplaces, Birth birth)
{
    for (int index = 0; index < birthplaces->count; index++) {
        if (birthplaces->items[index].place == birth.place) {
            return;
        }
    }
    if (birth.place != UNKNOWN_PLACE && birthplaces->count < MOST_BIRTHPLACES) {
        birthplaces->items[birthplaces->count++] = (Birthplace){birth.place, birth.ordinal};
    }
}

static Cohort *
enrol(Cohorts *cohorts, uint32_t group, Node object, Node anchor)
{
    uint32_t *index = map_slot(&cohorts->index, cohort_key(cohorts, group, object));
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)cohorts->all.count;
        ARRAY_PUSH(cohorts->arena, &cohorts->all, (Cohort){group, object, anchor});
    }
    Cohort *cohort = &cohorts->all.items[*index];
    Birth birth = cohorts->sample->births[object];
    if (birth.batch < BATCH_COUNT) {
        cohort->trend.in[birth.batch]++;
    }
    add_birthplace(&cohort->birthplaces, birth);
    return cohort;
}

static const Cohort *
find_cohort(const Cohorts *cohorts, uint32_t group, Node object)
{
    uint32_t index = map_get(&cohorts->index, cohort_key(cohorts, group, object));
    return index == MAP_ABSENT ? NULL : &cohorts->all.items[index];
}

static uint64_t
population_key(const Round *round, const Cohort *cohort)
{
    const char *name = snapshot_type_name(round->snapshot, cohort->example);
    return hash_bytes(0, name, strlen(name));
}

/* A cache that evicts by use, or at random, can keep a few from every batch. But for each that it
 * takes in it lets one go, so there come to be no more of them. */
static bool
is_steady(const Round *round, const Cohort *cohort)
{
    uint64_t key = population_key(round, cohort);
    uint32_t earlier = map_get(round->earlier_population, key);
    int64_t gain = (int64_t)map_get(round->population, key) - (earlier == MAP_ABSENT ? 0 : earlier);
    return trend_is_steady(&cohort->trend, round->batches) &&
           (round->batches->count < BATCH_COUNT || 4 * gain >= cohort->trend.in[BATCH_LAST]);
}

/* Returns whether the survivors of any type are steady. */
static bool
count_population(Round *round)
{
    Cohorts types = {round->sample, round->arena, {.arena = round->arena}};
    for (Node object = 0; object < round->snapshot->object_count; object++) {
        if (sample_is_young(round->sample, object)) {
            enrol(&types, 0, object, NO_NODE);
        }
    }
    bool any = false;
    ARRAY_EACH (cohort, &types.all) {
        *map_slot(round->population, population_key(round, cohort)) =
            (uint32_t)trend_total(&cohort->trend);
        any |= trend_is_steady(&cohort->trend, round->batches);
    }
    return any;
}

/* ---- Live objects ---- */

typedef struct {
    Node anchor;
    uint32_t group;
} Charge;

/* Returns a charge for each live young object. */
static Charge *
charge_survivors(Round *round)
{
    const Search *paths = heap_paths(round->sample->heap);
    Charge *charges = ALLOCATE(round->arena, Charge, round->snapshot->object_count);
    for (uint32_t index = 0; index < paths->reached_count; index++) {
        Node object = paths->order[index], parent = paths->parents[object];
        if (!sample_is_young(round->sample, object)) {
            continue;
        }
        if (parent != NO_NODE && sample_is_young(round->sample, parent)) {
            charges[object] = charges[parent];
        }
        else if (parent != NO_NODE || round->snapshot->flags[object] & OBJECT_IMMORTAL) {
            Node anchor = parent != NO_NODE ? parent : object;
            charges[object] = (Charge){anchor, shape_of(round_shapes(round), anchor)};
        }
        else {
            charges[object] = (Charge){object, GROUP_DEPENDENT};
        }
    }
    return charges;
}

static bool
observes_another_group(const Round *round, const Charge *charges, Node object)
{
    EACH_REFERENCE (edge, round->snapshot, object) {
        Node target = round->snapshot->targets[edge];
        if (label_strength(round->snapshot->labels[edge]) == STRENGTH_WEAK &&
            sample_is_young(round->sample, target) &&
            (!heap_is_alive(round->sample->heap, target) ||
             charges[target].group != charges[object].group)) {
            return true;
        }
    }
    return false;
}

static void
enrol_live_objects(Round *round, Cohorts *cohorts)
{
    const Sample *sample = round->sample;
    const Search *paths = heap_paths(sample->heap);
    const Charge *charges = charge_survivors(round);
    for (uint32_t index = 0; index < paths->reached_count; index++) {
        Node object = paths->order[index];
        if (!sample_is_young(sample, object)) {
            continue;
        }
        Charge charge = charges[object];
        if (sample->surpluses[object] > 0) {
            enrol(cohorts, GROUP_UNEXPLAINED, object, object)->roots += charge.anchor == object;
        }
        if (charge.group != GROUP_DEPENDENT) {
            shape_of(round_shapes(round), object); /* so that its path shows which steps vary */
            Cohort *cohort = enrol(cohorts, charge.group, object, charge.anchor);
            cohort->observers.in[sample->births[object].batch] +=
                paths->parents[object] == charge.anchor &&
                observes_another_group(round, charges, object);
        }
    }
}

/* An object that leaks while a cache still holds it will be an orphan once it is evicted. */
static void
add_orphans(Round *round, const Cohort *cohort)
{
    if (2 * cohort->roots >= trend_total(&cohort->trend)) {
        round_add(round, LEAK_ORPHAN, cohort->example, &cohort->trend)->birthplaces =
            cohort->birthplaces;
    }
    else {
        round->undecided |= cohort->roots > 0;
    }
}

static int
telling_rank(const Snapshot *snapshot, Node object)
{
    return is_user_instance(snapshot, object) ? 2
                                              : snapshot_role(snapshot, object) != ROLE_MACHINERY;
}

/* A pile goes by the name of its most telling type. A registry of weak references grows only
 * because something else keeps their targets. */
static void
add_piles(Round *round, const Cohorts *cohorts)
{
    Map registries = {.arena = round->arena};
    ARRAY_EACH (cohort, &cohorts->all) {
        if (cohort->group >= GROUP_UNEXPLAINED || !is_steady(round, cohort)) {
            continue;
        }
        uint32_t *best = map_slot(&round->piles, cohort->group);
        if (*best == MAP_ABSENT ||
            telling_rank(round->snapshot, cohort->example) >
                telling_rank(round->snapshot, cohorts->all.items[*best].example)) {
            *best = (uint32_t)(cohort - cohorts->all.items);
        }
        if (trend_is_steady(&cohort->observers, round->batches)) {
            *map_slot(&registries, cohort->group) = true;
        }
    }
    ARRAY_EACH (cohort, &cohorts->all) {
        if (map_get(&round->piles, cohort->group) == cohort - cohorts->all.items &&
            map_get(&registries, cohort->group) == MAP_ABSENT &&
            !round_ignores(round, cohort->anchor)) {
            Finding *finding = round_add(round, LEAK_RETAINED, cohort->example, &cohort->trend);
            finding_set_path(finding, round_path(round, cohort->example));
            finding->birthplaces = cohort->birthplaces;
        }
    }
}

/* ---- Garbage ---- */

/* Old garbage may be there only because its count is padded, and then so is all that it holds. */
static bool
enrol_garbage(Cohorts *cohorts)
{
    const Sample *sample = cohorts->sample;
    Nodes young = {0}, old = {0};
    for (Node object = 0; object < sample->snapshot->object_count; object++) {
        if (!heap_is_alive(sample->heap, object)) {
            Nodes *garbage = sample_is_young(sample, object) ? &young : &old;
            ARRAY_PUSH(cohorts->arena, garbage, object);
        }
    }
    if (young.count == 0) {
        return false;
    }
    Search excused = search_new(cohorts->arena, heap_owned_graph(sample->heap));
    ARRAY_EACH (object, &old) {
        search_start(&excused, *object);
    }
    search_run(&excused);
    ARRAY_EACH (object, &young) {
        if (excused.states[*object] != SEARCH_REACHED) {
            enrol(cohorts, GROUP_GARBAGE, *object, NO_NODE);
        }
    }
    return true;
}

/* The garbage cycles among the objects that were born in batch `first` or later. */
static Cycles
find_young_cycles(const Sample *sample, Batch first, Arena *arena)
{
    Snapshot *snapshot = sample->snapshot;
    uint8_t *flags = snapshot->flags;
    heap_paths(sample->heap);
    heap_owned_graph(sample->heap);
    snapshot->flags = ALLOCATE(snapshot->arena, uint8_t, snapshot->object_count);
    for (Node object = 0; object < snapshot->object_count; object++) {
        bool is_wanted = sample_is_young(sample, object) && sample->births[object].batch >= first;
        snapshot->flags[object] = flags[object] | (is_wanted ? 0 : OBJECT_OURS);
    }
    Cycles cycles = analyse_cycles(sample->heap, arena, CYCLES_GARBAGE);
    snapshot->flags = flags;
    return cycles;
}

/* Garbage that has outlived a collection is beyond the collector, whatever the reason. */
static void
add_hidden_cycles(Round *round, const Cohorts *cohorts)
{
    const Batches *batches = round->batches;
    Batch latest = batches->count - 1;
    Cycles cycles = find_young_cycles(round->sample, latest, round->arena);
    ARRAY_EACH (group, &cycles.groups) {
        Node start = group->loop.items[0].object;
        const Cohort *cohort = find_cohort(cohorts, GROUP_GARBAGE, start);
        if (cohort != NULL && is_steady(round, cohort)) {
            Finding *finding = round_add(round, LEAK_HIDDEN_CYCLE, start, &cohort->trend);
            finding->per_call = (double)group->count / (double)batches->calls[latest];
            finding_set_path(finding, group->path);
            finding->birthplaces = cohort->birthplaces;
        }
    }
}

void
find_survivors(Round *round)
{
    if (!count_population(round)) {
        return;
    }
    Cohorts cohorts = {round->sample, round->arena, {.arena = round->arena}};
    enrol_live_objects(round, &cohorts);
    ARRAY_EACH (cohort, &cohorts.all) {
        if (cohort->group == GROUP_UNEXPLAINED && is_steady(round, cohort)) {
            add_orphans(round, cohort);
        }
    }
    add_piles(round, &cohorts);
    if (enrol_garbage(&cohorts)) {
        add_hidden_cycles(round, &cohorts);
    }
}

static bool
is_listed_as_hidden(const Findings *findings, const char *type)
{
    ARRAY_EACH (finding, findings) {
        if (finding->kind == LEAK_HIDDEN_CYCLE && strcmp(finding->type, type) == 0) {
            return true;
        }
    }
    return false;
}

void
find_collectable_cycles(const Sample *sample, int64_t calls, Findings *findings)
{
    Arena *arena = sample->snapshot->arena;
    Cohorts cohorts = {sample, arena, {.arena = arena}};
    if (!enrol_garbage(&cohorts)) {
        return;
    }
    Findings all = {0};
    ARRAY_EACH (finding, findings) {
        ARRAY_PUSH(arena, &all, *finding);
    }
    Cycles cycles = find_young_cycles(sample, BATCH_COUNT, arena);
    ARRAY_EACH (group, &cycles.groups) {
        Node start = group->loop.items[0].object;
        const char *type = snapshot_type_name(sample->snapshot, start);
        const Cohort *cohort = find_cohort(&cohorts, GROUP_GARBAGE, start);
        /* The last call's objects may still be in use, and one cycle alone is no trend. */
        if (cohort != NULL && group->count > 1 && !is_listed_as_hidden(findings, type)) {
            bool lacks_last =
                group->count % (uint64_t)calls != 0 && group->count % (uint64_t)(calls - 1) == 0;
            Finding finding = {LEAK_COLLECTABLE_CYCLE, type,
                               .per_call = (double)group->count / (double)(calls - lacks_last),
                               .birthplaces = cohort->birthplaces, .example = NO_NODE};
            finding_set_path(&finding, group->path);
            ARRAY_PUSH(arena, &all, finding);
        }
    }
    *findings = all;
}
