/* Finds the row that has a given address, for a column of distinct addresses.
 *
 * This is the inner loop of a capture, so it is a radix table and not a hash table: neighbours in
 * memory are neighbours here, and a walk in allocation order stays in the cache.
 *
 * Address space is cut into regions of 16 KiB, the size of a pymalloc pool. A region's leaf has one
 * slot for each 2^shift bytes. It starts as a single slot, and is rebuilt finer when two addresses
 * meet in one, so it ends up with about a slot per object, whatever the objects' size. */
#pragma once

#include "base/array.h"

#include <stdint.h>

enum {
    REGION_BITS = 14,
    ZONE_BITS = 31, /* both levels are sparse, so each must stay smaller than a huge page */
    USER_SPACE_BITS = 48,
    LEAF_SHIFT_BITS = 4,
};

/* Where its slots start, above LEAF_SHIFT_BITS bits of shift. Zero for a region with none. */
typedef uint64_t Leaf;

typedef struct {
    Arena *arena;
    Leaf **zones;
    ARRAY(uint32_t) slots; /* a row plus one, or zero */
} AddressTable;

void address_table_init(AddressTable *table, Arena *arena);

static inline uint32_t *
leaf_slot(const AddressTable *table, Leaf leaf, uint64_t address)
{
    uint64_t offset = address & ((1U << REGION_BITS) - 1);
    return &table->slots.items[(leaf >> LEAF_SHIFT_BITS) + (offset >> (leaf & 0xF))];
}

static inline Leaf **
address_zone(const AddressTable *table, uint64_t address)
{
    return &table->zones[address >> ZONE_BITS & ((1U << (USER_SPACE_BITS - ZONE_BITS)) - 1)];
}

static inline size_t
address_region(uint64_t address)
{
    return address >> REGION_BITS & ((1U << (ZONE_BITS - REGION_BITS)) - 1);
}

uint32_t *address_table_make_slot(AddressTable *table, const uint64_t *addresses, uint64_t address);

/* Returns the slot of `address`, good until the next call. It holds the row plus one, or else zero,
 * and then the caller may store a new row's number plus one there. */
static inline uint32_t *
address_table_slot(AddressTable *table, const uint64_t *addresses, uint64_t address)
{
    const Leaf *zone = *address_zone(table, address);
    Leaf leaf = zone ? zone[address_region(address)] : 0;
    if (leaf != 0) {
        uint32_t *slot = leaf_slot(table, leaf, address);
        if (*slot == 0 || addresses[*slot - 1] == address) {
            return slot;
        }
    }
    return address_table_make_slot(table, addresses, address);
}

/* Returns the row, or UINT32_MAX. Allocates nothing. */
static inline uint32_t
address_table_find(const AddressTable *table, const uint64_t *addresses, uint64_t address)
{
    const Leaf *zone = *address_zone(table, address);
    Leaf leaf = zone ? zone[address_region(address)] : 0;
    uint32_t slot = leaf ? *leaf_slot(table, leaf, address) : 0;
    return slot != 0 && addresses[slot - 1] == address ? slot - 1 : UINT32_MAX;
}
