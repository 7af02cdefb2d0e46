/*
 * A set of strings that keeps only a 64-bit hash of each. A large set takes 16 to 32 bytes for each
 * string. All zero is empty.
 */
#ifndef COMMON_BASE_HASH_SET_H
#define COMMON_BASE_HASH_SET_H

#include "common/base/base.h"

struct hash_set {
    uint64_t *slots; /* 0 is a free one */
    size_t capacity;
    size_t count;
};

/*
 * Never 0, and all of its bits are evenly spread. It must never change: stutters' ids come from it.
 */
uint64_t hash_set_key(const char *text);

/* Returns false if the key was there already. */
bool hash_set_add(struct hash_set *set, uint64_t key);
bool hash_set_has(const struct hash_set *set, uint64_t key);
void hash_set_free(struct hash_set *set);

#endif
