#include "analysis/survey.h"

enum {
    /* In rows and references searched. */
    WORK_FOR_EXACT_ANSWERS = 30 * 1000 * 1000,
    LEAST_EXACT_ANSWERS = 2,
    MOST_EXACT_ANSWERS = 200,
};

typedef struct {
    uint32_t group, shape;
    uint64_t count;
} Tally;

typedef ARRAY(Tally) Tallies;

static int
by_group_then_count(const void *left, const void *right)
{
    const Tally *first = left, *second = right;
    if (first->group != second->group) {
        return COMPARE(first->group, second->group);
    }
    return first->count != second->count ? COMPARE(second->count, first->count)
                                         : COMPARE(first->shape, second->shape);
}

static Tallies
tally_shapes(Shapes *shapes, Arena *arena, const uint32_t *group_of, uint32_t group_count)
{
    Tallies tallies = {0};
    Map indexes = {.arena = arena};
    for (Node object = 0; object < shapes->heap->snapshot->object_count; object++) {
        if (group_of[object] < group_count) {
            Tally tally = {group_of[object], shape_of(shapes, object)};
            uint32_t *index = map_slot(&indexes, (uint64_t)tally.group << 32 | tally.shape);
            if (*index >= tallies.count) {
                *index = (uint32_t)tallies.count;
                ARRAY_PUSH(arena, &tallies, tally);
            }
            tallies.items[*index].count++;
        }
    }
    ARRAY_SORT(&tallies, by_group_then_count);
    return tallies;
}

static Explanation
answer_exactly(Heap *heap, Arena *arena, const uint32_t *group_of, uint32_t group,
               size_t most_holders)
{
    Arena *scratch = arena_new(arena);
    Nodes objects = {0};
    for (Node object = 0; object < heap->snapshot->object_count; object++) {
        if (group_of[object] == group) {
            ARRAY_PUSH(scratch, &objects, object);
        }
    }
    Why all = analyse_why(heap, scratch, &objects);
    Explanation answer = {all, true, all.holders.count - SMALLER(all.holders.count, most_holders)};
    memset(&answer.why.holders, 0, sizeof answer.why.holders);
    for (size_t index = 0; index + answer.omitted < all.holders.count; index++) {
        const Holder *holder = &all.holders.items[index];
        ARRAY_PUSH(arena, &answer.why.holders,
                   (Holder){path_keep(arena, holder->path), holder->count});
    }
    arena_destroy(scratch);
    return answer;
}

static size_t
affordable_answers(const Snapshot *snapshot)
{
    uint64_t cost = (uint64_t)snapshot->object_count + snapshot->reference_count + 1;
    uint64_t count = SMALLER(WORK_FOR_EXACT_ANSWERS / cost, MOST_EXACT_ANSWERS);
    return LARGER(count, LEAST_EXACT_ANSWERS);
}

/* A module's holders are its importers, and garbage has none. Neither deserves a search. */
static bool
deserves_search(const Shapes *shapes, uint32_t shape)
{
    const Shape *found = &shapes->all.items[shape];
    return !found->is_garbage &&
           snapshot_role(shapes->heap->snapshot, found->step.object) != ROLE_MODULE;
}

Explanation *
survey_groups(Shapes *shapes, Arena *arena, const uint32_t *group_of, uint32_t group_count,
              size_t most_holders)
{
    Explanation *answers = ALLOCATE(arena, Explanation, group_count);
    Arena *scratch = arena_new(arena);
    Output buffer = {.arena = scratch};
    size_t searches_left = affordable_answers(shapes->heap->snapshot);
    Tallies tallies = tally_shapes(shapes, scratch, group_of, group_count);
    ARRAY_EACH (tally, &tallies) {
        Explanation *answer = &answers[tally->group];
        bool is_first = tally == tallies.items || tally[-1].group != tally->group;
        if (is_first && searches_left > 0 && deserves_search(shapes, tally->shape)) {
            *answer = answer_exactly(shapes->heap, arena, group_of, tally->group, most_holders);
            searches_left--;
        }
        if (answer->is_exact) {
            continue;
        }
        if (answer->why.holders.count == most_holders) {
            answer->omitted++;
            continue;
        }
        Path path = path_keep(arena, shape_write_path(shapes, tally->shape, &buffer));
        ARRAY_PUSH(arena, &answer->why.holders, (Holder){path, tally->count});
    }
    arena_destroy(scratch);
    return answers;
}
