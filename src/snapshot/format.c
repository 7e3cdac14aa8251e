#include "snapshot/format.h"

#include <string.h>

enum {
    LANE_COUNT = 4,
    STRIPE_SIZE = LANE_COUNT * sizeof(uint64_t),
};

#define PLAIN(tag, table, array) {tag, table, (char *)(array), sizeof *(array), sizeof *(array)}
#define FIELD(tag, table, array, Row, field)                                                    \
    {tag, table, (array) ? (char *)(array) + offsetof(Row, field) : NULL, sizeof(array)->field, \
     sizeof(Row)}

void
format_list_columns(const Snapshot *snapshot, Column columns[COLUMN_COUNT])
{
    const Column all[] = {
        PLAIN("oadr", TABLE_OBJECTS, snapshot->addresses),
        PLAIN("otyp", TABLE_OBJECTS, snapshot->type_indexes),
        PLAIN("osiz", TABLE_OBJECTS, snapshot->sizes),
        PLAIN("ocnt", TABLE_OBJECTS, snapshot->refcounts),
        PLAIN("oflg", TABLE_OBJECTS, snapshot->flags),
        PLAIN("oend", TABLE_OBJECTS, snapshot->first_reference + 1),
        PLAIN("rtgt", TABLE_REFERENCES, snapshot->targets),
        PLAIN("rlbl", TABLE_REFERENCES, snapshot->labels),
        FIELD("tnam", TABLE_TYPES, snapshot->types.items, Type, name),
        FIELD("trol", TABLE_TYPES, snapshot->types.items, Type, role),
        FIELD("tobj", TABLE_TYPES, snapshot->types.items, Type, object),
        FIELD("nobj", TABLE_NOTES, snapshot->notes.items, Note, object),
        FIELD("nnam", TABLE_NOTES, snapshot->notes.items, Note, name),
        FIELD("nfil", TABLE_NOTES, snapshot->notes.items, Note, file),
        FIELD("nlin", TABLE_NOTES, snapshot->notes.items, Note, line),
    };
    _Static_assert(LENGTH_OF(all) == COLUMN_COUNT, "every column is listed");
    memcpy(columns, all, sizeof all);
}

size_t
format_row_count(const Snapshot *snapshot, Table table)
{
    const size_t counts[TABLE_COUNT] = {
        [TABLE_OBJECTS] = snapshot->object_count,
        [TABLE_REFERENCES] = snapshot->reference_count,
        [TABLE_TYPES] = snapshot->types.count,
        [TABLE_NOTES] = snapshot->notes.count,
    };
    return counts[table];
}

/* One chain of multiplications would be the slowest part of loading, so four run side by side. */
uint64_t
format_checksum(uint64_t checksum, const char *block, size_t length)
{
    uint64_t lanes[LANE_COUNT] = {1, 2, 3, 4};
    for (; length >= STRIPE_SIZE; block += STRIPE_SIZE, length -= STRIPE_SIZE) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANE_COUNT; lane++) {
            uint64_t word;
            memcpy(&word, block + lane * sizeof word, sizeof word);
            lanes[lane] = hash_word(lanes[lane], word);
        }
    }
    return hash_bytes(hash_bytes(checksum, lanes, sizeof lanes), block, length);
}
