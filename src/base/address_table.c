#include "base/address_table.h"

void
address_table_init(AddressTable *table, Arena *arena)
{
    *table = (AddressTable){.arena = arena};
    table->zones = ALLOCATE(arena, Leaf *, 1U << (USER_SPACE_BITS - ZONE_BITS));
}

static Leaf
new_leaf(AddressTable *table, unsigned shift)
{
    size_t first = table->slots.count;
    table->slots.count += 1U << (REGION_BITS - shift);
    if (table->slots.count > table->slots.capacity) {
        table->slots.capacity = 2 * table->slots.count;
        table->slots.items =
            arena_grow(table->arena, table->slots.items, table->slots.capacity, sizeof(uint32_t));
    }
    return first << LEAF_SHIFT_BITS | shift;
}

/* Each leaf is at least twice the last, so the abandoned ones total less than the one in use. */
static Leaf
refine(AddressTable *table, const uint64_t *addresses, Leaf coarse, uint64_t distance)
{
    Leaf fine = new_leaf(table, 63U - (unsigned)__builtin_clzll(distance));
    const uint32_t *slots = leaf_slot(table, coarse, 0);
    for (size_t index = 0; index < 1U << (REGION_BITS - (coarse & 0xF)); index++) {
        if (slots[index] != 0) {
            *leaf_slot(table, fine, addresses[slots[index] - 1]) = slots[index];
        }
    }
    return fine;
}

uint32_t *
address_table_make_slot(AddressTable *table, const uint64_t *addresses, uint64_t address)
{
    Leaf **zone = address_zone(table, address);
    if (*zone == NULL) {
        *zone = ALLOCATE(table->arena, Leaf, 1U << (ZONE_BITS - REGION_BITS));
    }
    Leaf *leaf = &(*zone)[address_region(address)];
    if (*leaf == 0) {
        *leaf = new_leaf(table, REGION_BITS);
    }
    else {
        uint64_t other = addresses[*leaf_slot(table, *leaf, address) - 1];
        *leaf = refine(table, addresses, *leaf, LARGER(address, other) - SMALLER(address, other));
    }
    return leaf_slot(table, *leaf, address);
}
