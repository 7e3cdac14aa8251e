#include "base/map.h"

#include <string.h>

uint64_t
hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    const char *next = bytes;
    hash = hash_word(hash, length);
    for (; length >= sizeof(uint64_t); length -= sizeof(uint64_t), next += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, next, sizeof word);
        hash = hash_word(hash, word);
    }
    uint64_t rest = 0;
    memcpy(&rest, next, length);
    return hash_word(hash, rest);
}

/* Linear probing. The table is at most three quarters full, so the search ends. */
static MapEntry *
find_entry(const Map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t index = hash_word(0, key ^ (key >> 32)) & mask;
    while (map->entries[index].used && map->entries[index].key != key) {
        index = (index + 1) & mask;
    }
    return &map->entries[index];
}

static void
grow(Map *map)
{
    Map grown = *map;
    grown.capacity = map->capacity ? 2 * map->capacity : 16;
    grown.entries = ALLOCATE(map->arena, MapEntry, grown.capacity);
    for (size_t index = 0; index < map->capacity; index++) {
        if (map->entries[index].used) {
            *find_entry(&grown, map->entries[index].key) = map->entries[index];
        }
    }
    arena_free(map->entries);
    *map = grown;
}

uint32_t
map_get(const Map *map, uint64_t key)
{
    if (map->count == 0) {
        return MAP_ABSENT;
    }
    const MapEntry *entry = find_entry(map, key);
    return entry->used ? entry->value : MAP_ABSENT;
}

uint32_t *
map_slot(Map *map, uint64_t key)
{
    if (4 * map->count >= 3 * map->capacity) {
        grow(map);
    }
    MapEntry *entry = find_entry(map, key);
    if (!entry->used) {
        *entry = (MapEntry){.key = key, .value = MAP_ABSENT, .used = true};
        map->count++;
    }
    return &entry->value;
}
