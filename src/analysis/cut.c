#include "analysis/cut.h"

#include "analysis/reach.h"

enum {
    DEEPEST_CARRIER = 6,
};

static bool
is_behind_cut(const Cut *cut, Node object)
{
    return cut->search->states[object] == SEARCH_BLOCKED || cut->onward[object] != 0;
}

static bool
can_carry(const Cut *cut, Node source, Edge edge)
{
    const Snapshot *snapshot = cut->heap->snapshot;
    Role role = snapshot_role(snapshot, source);
    return (role == ROLE_CARRIER || role == ROLE_FUNCTION) &&
           !(snapshot->flags[source] & OBJECT_ROOT) &&
           heap_reference_holds(cut->heap, source, edge) &&
           label_kind(snapshot->labels[edge]) != LABEL_CONTEXT;
}

/* Walks back from the targets. Returns them, followed by the carriers that it marked. */
static Nodes
mark_carriers(Cut *cut, const Nodes *targets, const bool *is_excluded)
{
    const Referrers *referrers = heap_referrers(cut->heap);
    Nodes marked = {0};
    ARRAY_EACH (target, targets) {
        ARRAY_PUSH(cut->arena, &marked, *target);
    }
    size_t next = 0;
    for (int depth = 0; depth < DEEPEST_CARRIER; depth++) {
        for (size_t end = marked.count; next < end; next++) {
            Node carried = marked.items[next];
            EACH_EDGE (back, &referrers->graph, carried) {
                Node source = referrers->graph.targets[back];
                if (!is_excluded[source] && !is_behind_cut(cut, source) &&
                    can_carry(cut, source, referrers->original[back])) {
                    cut->onward[source] = referrers->original[back] + 1;
                    ARRAY_PUSH(cut->arena, &marked, source);
                }
            }
        }
    }
    return marked;
}

/* Per object, whether it refers to any of `objects`. */
static bool *
find_referrers(const Cut *cut, const Nodes *objects)
{
    const Graph *backward = &heap_referrers(cut->heap)->graph;
    bool *refers = ALLOCATE(cut->arena, bool, cut->heap->snapshot->object_count);
    ARRAY_EACH (object, objects) {
        EACH_EDGE (back, backward, *object) {
            refers[backward->targets[back]] = true;
        }
    }
    return refers;
}

/* In the order of the search, so that the best paths come first. */
static void
find_ways_in(Cut *cut, const Nodes *behind_cut)
{
    const Snapshot *snapshot = cut->heap->snapshot;
    bool *refers = find_referrers(cut, behind_cut);
    cut->ways_in.count = 0;
    for (uint32_t index = 0; index < cut->search->reached_count; index++) {
        Node source = cut->search->order[index];
        if (!refers[source]) {
            continue;
        }
        EACH_REFERENCE (edge, snapshot, source) {
            Node target = snapshot->targets[edge];
            if (is_behind_cut(cut, target) && cut->onward[source] != edge + 1 &&
                heap_reference_holds(cut->heap, source, edge)) {
                ARRAY_PUSH(cut->arena, &cut->ways_in, (WayIn){source, edge, target});
            }
        }
    }
    ARRAY_EACH (root, heap_unnamed_roots(cut->heap)) {
        if (is_behind_cut(cut, *root)) {
            ARRAY_PUSH(cut->arena, &cut->ways_in, (WayIn){NO_NODE, NO_EDGE, *root});
        }
    }
    arena_free(refers);
}

/* An object on the path to a way in is no mere carrier: cutting above it would cut that way too.
 * Returns whether any had been taken for one. */
static bool
exclude_paths_to_ways(const Cut *cut, bool *is_excluded)
{
    bool was_mistaken = false;
    ARRAY_EACH (way, &cut->ways_in) {
        for (Node object = way->source; object != NO_NODE && !is_excluded[object];
             object = cut->search->parents[object]) {
            is_excluded[object] = true;
            was_mistaken |= cut->onward[object] != 0;
        }
    }
    return was_mistaken;
}

Cut
find_cut(Heap *heap, Arena *arena, const Nodes *targets)
{
    Reach *reach = reach_new(heap, arena);
    ARRAY_EACH (target, targets) {
        reach->search.states[*target] = SEARCH_BLOCKED;
    }
    reach_from_roots(reach);

    Cut cut = {heap, arena, &reach->search, ALLOCATE(arena, Edge, heap->snapshot->object_count)};
    bool *is_excluded = ALLOCATE(arena, bool, heap->snapshot->object_count);
    /* A second round settles it, unless a chain of carriers now passes the limit on depth. */
    for (int round = 0; round <= DEEPEST_CARRIER; round++) {
        Nodes marked = mark_carriers(&cut, targets, is_excluded);
        find_ways_in(&cut, &marked);
        if (!exclude_paths_to_ways(&cut, is_excluded)) {
            return cut;
        }
        ARRAY_EACH (object, &marked) {
            cut.onward[*object] = 0;
        }
    }
    find_ways_in(&cut, targets);
    return cut;
}
