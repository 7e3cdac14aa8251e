#include "analysis/refs.h"

/* Returns how many owned references were left out. */
static uint32_t
collect_referrers(Heap *heap, Arena *arena, Node object, References *references)
{
    const Referrers *referrers = heap_referrers(heap);
    uint32_t ours = 0;
    references->count = 0;
    EACH_EDGE (back, &referrers->graph, object) {
        Reference reference = {referrers->graph.targets[back],
                               heap->snapshot->labels[referrers->original[back]]};
        if (heap_is_our_frame(heap, reference.other)) {
            ours += label_strength(reference.label) == STRENGTH_OWNED;
        }
        else {
            ARRAY_PUSH(arena, references, reference);
        }
    }
    return ours;
}

void
find_referrers(Heap *heap, Arena *arena, Node object, References *references)
{
    collect_referrers(heap, arena, object, references);
}

void
find_referents(const Heap *heap, Arena *arena, Node object, References *references)
{
    const Snapshot *snapshot = heap->snapshot;
    references->count = 0;
    EACH_REFERENCE (edge, snapshot, object) {
        ARRAY_PUSH(arena, references, (Reference){snapshot->targets[edge], snapshot->labels[edge]});
    }
}

Refs
analyse_refs(Heap *heap, Arena *arena, Node object)
{
    Refs refs = {.object = object,
                 .surplus = heap_surpluses(heap)[object],
                 .garbage = !heap_is_alive(heap, object)};
    uint32_t ours = collect_referrers(heap, arena, object, &refs.referrers);
    refs.refcount =
        heap->snapshot->refcounts[object] - SMALLER(ours, heap->snapshot->refcounts[object]);
    find_referents(heap, arena, object, &refs.referents);
    return refs;
}
