#include "common/base/hash_set.h"

#include <stdlib.h>

#include "common/base/hash.h"

/* A smaller set grows fourfold, which costs little memory and saves most of the rehashing. */
#define SMALL_SLOTS 4096

uint64_t hash_set_key(const char *text)
{
    /* SplitMix64's finalizer. */
    uint64_t key = hash_text(text);
    key = (key ^ key >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    key = (key ^ key >> 27) * UINT64_C(0x94d049bb133111eb);
    return max_u64(key ^ key >> 31, 1);
}

static uint64_t *slot_for(const struct hash_set *set, uint64_t key)
{
    size_t mask = set->capacity - 1, index = (size_t)key & mask;
    while (set->slots[index] && set->slots[index] != key)
        index = (index + 1) & mask;
    return &set->slots[index];
}

static void grow(struct hash_set *set)
{
    struct hash_set old = *set;
    set->capacity = old.capacity < SMALL_SLOTS ? max_u64(4 * old.capacity, 4) : 2 * old.capacity;
    set->slots = xcalloc(set->capacity, sizeof *set->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *slot_for(set, old.slots[i]) = old.slots[i];
    free(old.slots);
}

bool hash_set_has(const struct hash_set *set, uint64_t key)
{
    return set->count > 0 && *slot_for(set, key);
}

bool hash_set_add(struct hash_set *set, uint64_t key)
{
    uint64_t *slot = set->count > 0 ? slot_for(set, key) : NULL;
    if (slot && *slot)
        return false;
    if (!slot || 2 * set->count >= set->capacity) {
        grow(set);
        slot = slot_for(set, key);
    }
    *slot = key;
    set->count++;
    return true;
}

void hash_set_free(struct hash_set *set)
{
    free(set->slots);
    *set = (struct hash_set){0};
}
