#include "common/base/hash_set.h"

#include <stdlib.h>

#include "common/base/hash.h"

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
    set->capacity = old.capacity ? 2 * old.capacity : 2;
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
    if (hash_set_has(set, key))
        return false;
    if (2 * set->count >= set->capacity)
        grow(set);
    *slot_for(set, key) = key;
    set->count++;
    return true;
}

void hash_set_free(struct hash_set *set)
{
    free(set->slots);
    *set = (struct hash_set){0};
}
