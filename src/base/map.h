/* A hash map from 64-bit keys to 32-bit values, in an arena. Entries are never removed. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

#define MAP_ABSENT UINT32_MAX

typedef struct {
    uint64_t key;
    uint32_t value;
    bool used;
} MapEntry;

/* Start with `(Map){.arena = arena}`. */
typedef struct {
    Arena *arena;
    MapEntry *entries;
    size_t count, capacity;
} Map;

/* Returns MAP_ABSENT for a key that is not there. */
uint32_t map_get(const Map *map, uint64_t key);

/* Returns where the key's value is kept, which holds MAP_ABSENT if the key is new. The pointer is
 * good until the next call. */
uint32_t *map_slot(Map *map, uint64_t key);

/* Folds one more word into a hash. */
static inline uint64_t
hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 32);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length);
