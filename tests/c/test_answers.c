/* The analyses on random heaps: against brute force, and with every allocation failing in turn. */
#include "check.h"

#include "analysis/top.h"
#include "analysis/why.h"
#include "report/question.h"

enum {
    OBJECT_COUNT = 40,
};

static const char *const type_names[] = {"Target", "Box", "list", "tuple"};
static const Role roles[] = {ROLE_INSTANCE, ROLE_INSTANCE, ROLE_CONTAINER, ROLE_CARRIER};

/* Row 0 is the only named root. A few objects are held from C, and a few references are weak. */
static Snapshot *
random_snapshot(Arena *arena, uint64_t seed)
{
    Snapshot *snapshot = snapshot_new(arena);
    for (size_t type = 0; type < LENGTH_OF(type_names); type++) {
        snapshot_add_type(snapshot, type_names[type], roles[type]);
    }
    for (Node object = 0; object < OBJECT_COUNT; object++) {
        snapshot_add_object(snapshot, object);
        snapshot->type_indexes[object] =
            object == 1 ? 0 : random_below(&seed, LENGTH_OF(type_names));
        snapshot->sizes[object] = object == 0 ? 0 : 1 + random_below(&seed, 1000);
        snapshot->refcounts[object] = random_below(&seed, 30) == 0;
    }
    snapshot->flags[0] = OBJECT_ROOT;
    for (Node object = 0; object < OBJECT_COUNT; object++) {
        for (uint32_t left = object == 0 ? 3 : random_below(&seed, 4); left > 0; left--) {
            Node target = 1 + random_below(&seed, OBJECT_COUNT - 1);
            Strength strength = random_below(&seed, 8) == 0 ? STRENGTH_WEAK : STRENGTH_OWNED;
            snapshot_add_reference(snapshot, target,
                                   label_with_strength(label_new(LABEL_INDEX, left), strength));
            snapshot->refcounts[target] += strength == STRENGTH_OWNED;
        }
        snapshot_end_references(snapshot, object);
    }
    return snapshot;
}

/* One bit per object: what stays reachable when the objects in `gone` are. */
static uint64_t
reachable_without(Heap *heap, uint64_t gone)
{
    const Snapshot *snapshot = heap->snapshot;
    uint64_t reached = 1;
    for (Node object = 1; object < OBJECT_COUNT; object++) {
        reached |= (uint64_t)(heap_surpluses(heap)[object] > 0) << object & ~gone;
    }
    for (int round = 0; round < OBJECT_COUNT; round++) {
        for (Node object = 0; object < OBJECT_COUNT; object++) {
            EACH_REFERENCE (edge, snapshot, object) {
                if (reached >> object & 1 &&
                    label_strength(snapshot->labels[edge]) == STRENGTH_OWNED) {
                    reached |= UINT64_C(1) << snapshot->targets[edge] & ~gone;
                }
            }
        }
    }
    return reached;
}

static uint64_t
bytes_of(const Snapshot *snapshot, uint64_t objects)
{
    uint64_t bytes = 0;
    for (Node object = 0; object < OBJECT_COUNT; object++) {
        bytes += objects >> object & 1 ? snapshot->sizes[object] : 0;
    }
    return bytes;
}

static void
check_against_brute_force(Heap *heap, Arena *arena)
{
    const Snapshot *snapshot = heap->snapshot;
    uint64_t alive = reachable_without(heap, 0), gone = 0;
    Nodes targets = {0};
    for (Node object = 1; object < OBJECT_COUNT; object++) {
        CHECK(heap_is_alive(heap, object) == (alive >> object & 1));
        uint64_t freed = alive & ~reachable_without(heap, UINT64_C(1) << object);
        CHECK(!heap_is_alive(heap, object) ||
              heap_retained(heap)[object] == bytes_of(snapshot, freed));
        if (snapshot->type_indexes[object] == 0) {
            ARRAY_PUSH(arena, &targets, object);
            gone |= UINT64_C(1) << object;
        }
    }
    Why why = analyse_why(heap, arena, &targets);
    CHECK(why.retained == bytes_of(snapshot, gone | (alive & ~reachable_without(heap, gone))));
    CHECK(why.garbage == (uint64_t)__builtin_popcountll(gone & ~alive));
    CHECK((why.holders.count > 0) == ((gone & alive) != 0));
    Top top = analyse_top(heap, arena);
    ARRAY_EACH (row, &top.types) {
        CHECK(strcmp(row->type, "Target") != 0 || row->retained <= why.retained);
    }
}

typedef struct {
    uint64_t seed;
    Arena *arena;
} Trial;

static bool
ask_everything(void *context, Error *error)
{
    Trial *trial = context;
    Arena *arena = trial->arena = arena_new(NULL);
    Output text = {.arena = arena}, json = {.arena = arena};
    Question question = {
        .heap = heap_new(random_snapshot(arena, trial->seed)),
        .older = heap_new(random_snapshot(arena, trial->seed + 1)),
        .target = "0x1",
        .arena = arena,
        .text = &text,
        .json = &json,
    };
    check_against_brute_force(question.heap, arena);
    Answer *const answers[] = {answer_report, answer_top,  answer_why, answer_cycles,
                               answer_audit,  answer_diff, answer_refs};
    for (size_t index = 0; index < LENGTH_OF(answers); index++) {
        CHECK(answers[index](&question, error));
    }
    return true;
}

static bool
succeeds(uint64_t seed, long allocations)
{
    Trial trial = {seed};
    Error error;
    arena_fail_after(allocations);
    bool succeeded = arena_protect(ask_everything, &trial, &error);
    CHECK(succeeded || error.kind == ERROR_MEMORY);
    arena_destroy(trial.arena);
    return succeeded;
}

int
main(void)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        CHECK(succeeds(seed, -1));
    }
    long allocations = 0;
    while (!succeeds(1, allocations)) {
        allocations++;
    }
    CHECK(allocations > 100);
    return 0;
}
