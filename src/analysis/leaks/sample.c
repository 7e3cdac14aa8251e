#include "analysis/leaks/sample.h"

Sample *
sample_new(Snapshot *snapshot)
{
    Sample *sample = ALLOCATE(snapshot->arena, Sample, 1);
    sample->snapshot = snapshot;
    sample->births = ALLOCATE(snapshot->arena, Birth, snapshot->object_count);
    sample->surpluses = ALLOCATE(snapshot->arena, int64_t, snapshot->object_count);
    address_table_init(&sample->rows, snapshot->arena);
    for (Node row = 0; row < snapshot->object_count; row++) {
        if (!(snapshot->flags[row] & OBJECT_ROOT)) {
            *address_table_slot(&sample->rows, snapshot->addresses, snapshot->addresses[row]) =
                row + 1;
        }
    }
    return sample;
}

/* What the column cannot hold waits in `surpluses`. */
void
sample_discount(Sample *sample, Node object, uint32_t amount)
{
    int64_t count = (int64_t)sample->snapshot->refcounts[object] - amount;
    sample->snapshot->refcounts[object] = (uint32_t)LARGER(count, 0);
    sample->surpluses[object] = SMALLER(count, 0);
}

void
sample_finish(Sample *sample)
{
    const int32_t *earlier = sample->heap ? heap_surpluses(sample->heap) : NULL;
    sample->heap = heap_new(sample->snapshot);
    const int32_t *surpluses = heap_surpluses(sample->heap);
    for (Node object = 0; object < sample->snapshot->object_count; object++) {
        sample->surpluses[object] += (int64_t)surpluses[object] - (earlier ? earlier[object] : 0);
    }
}

/* From the last row back, so that each reference moves once, to a place that is already free. */
void
sample_add_references(Sample *sample, const HiddenReference *references, size_t count)
{
    Snapshot *snapshot = sample->snapshot;
    snapshot_reserve_references(snapshot, snapshot->reference_count + count);
    snapshot->reference_count += (uint32_t)count;
    for (Node object = snapshot->object_count; count > 0 && object-- > 0;) {
        Edge first = snapshot->first_reference[object], end = snapshot->first_reference[object + 1];
        snapshot->first_reference[object + 1] += (Edge)count;
        while (count > 0 && references[count - 1].source == object) {
            count--;
            snapshot->targets[end + count] = references[count].target;
            snapshot->labels[end + count] = label_new(LABEL_OPAQUE, 0);
        }
        for (Edge edge = end; edge-- > first;) {
            snapshot->targets[edge + count] = snapshot->targets[edge];
            snapshot->labels[edge + count] = snapshot->labels[edge];
        }
    }
}
