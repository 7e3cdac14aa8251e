/* The heap between two batches of calls, with the age of every object.
 *
 * An object is old if it was there before the first batch, and otherwise young. An old object has
 * the same address in every sample, so its figures can be compared. Young ones need no comparing:
 * those that are still there tell, by their ages, what each batch has left behind. */
#pragma once

#include "analysis/heap.h"
#include "analysis/leaks/trend.h"
#include "base/address_table.h"

typedef struct {
    uint32_t place;   /* in the check's TraceLog; UNKNOWN_PLACE for most */
    uint32_t ordinal; /* how many were born at that place earlier in the same call */
    bool is_young;
    uint8_t batch; /* BATCH_COUNT for the calls that follow the batches */
} Birth;

typedef struct {
    Snapshot *snapshot;
    Heap *heap;
    Birth *births;      /* per object */
    int64_t *surpluses; /* per object. Unlike the heap's, these allow for a count below zero */
    AddressTable rows;
} Sample;

/* Lives in the snapshot's arena. Fill in the births and correct the counts, and then finish it. */
Sample *sample_new(Snapshot *snapshot);

/* Takes `amount` off an object's count. */
void sample_discount(Sample *sample, Node object, uint32_t amount);

/* Works out the surpluses, which must be done again if references are added. */
void sample_finish(Sample *sample);

/* NO_NODE if the sample has no such object. */
static inline Node
sample_find(const Sample *sample, uint64_t address)
{
    return address_table_find(&sample->rows, sample->snapshot->addresses, address);
}

static inline bool
sample_is_young(const Sample *sample, Node object)
{
    return sample->births[object].is_young;
}

typedef struct {
    Node source, target;
} HiddenReference;

/* Adds references that no reader knew of. They must be in the order of their sources. */
void sample_add_references(Sample *sample, const HiddenReference *references, size_t count);
