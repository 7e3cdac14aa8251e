#include "analysis/audit.h"

#include <string.h>

static int
by_urgency(const void *left, const void *right)
{
    const Mismatch *first = left, *second = right;
    if (first->references == second->references) {
        return strcmp(first->type, second->type);
    }
    bool any_deficit = first->references < 0 || second->references < 0;
    return any_deficit ? COMPARE(first->references, second->references)
                       : COMPARE(second->references, first->references);
}

static void
add_mismatch(Mismatch *row, uint64_t address, int64_t surplus)
{
    row->count++;
    row->references += surplus;
    if (llabs(surplus) > llabs(row->furthest)) {
        row->furthest = surplus;
        row->address = address;
    }
}

Audit
analyse_audit(Heap *heap, Arena *arena)
{
    const Snapshot *snapshot = heap->snapshot;
    const int32_t *surpluses = heap_surpluses(heap);
    Audit audit = {0};
    Map rows = {.arena = arena};
    for (Node object = 0; object < snapshot->object_count; object++) {
        if (!snapshot_is_counted(snapshot, object) || snapshot->flags[object] & OBJECT_IMMORTAL) {
            continue;
        }
        audit.objects++;
        if (surpluses[object] == 0) {
            continue;
        }
        bool is_deficit = surpluses[object] < 0;
        audit.deficits += is_deficit;
        audit.held_from_c += !is_deficit;
        uint32_t *row =
            map_slot(&rows, (uint64_t)snapshot_type(snapshot, object)->name << 1 | is_deficit);
        if (*row >= audit.mismatches.count) {
            *row = (uint32_t)audit.mismatches.count;
            ARRAY_PUSH(arena, &audit.mismatches, (Mismatch){snapshot_type_name(snapshot, object)});
        }
        add_mismatch(&audit.mismatches.items[*row], snapshot->addresses[object], surpluses[object]);
    }
    ARRAY_SORT(&audit.mismatches, by_urgency);
    return audit;
}
