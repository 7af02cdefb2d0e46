/* Counts distinct strings, such as sessions' ids, in at most 32 KiB. All zero is empty. */
#ifndef COMMON_STUTTERS_DISTINCT_H
#define COMMON_STUTTERS_DISTINCT_H

#include "common/base/hash_set.h"

/* Above this, the count is HyperLogLog's estimate, with a standard error of 0.6%. */
#define DISTINCT_MAX_EXACT 2048

struct distinct {
    struct hash_set exact;
    uint8_t *registers; /* NULL while the count is exact */
};

void distinct_add(struct distinct *distinct, const char *text);
/* The same for the hash_set_key() of a text. */
void distinct_add_key(struct distinct *distinct, uint64_t key);
void distinct_merge(struct distinct *distinct, const struct distinct *other);
uint64_t distinct_count(const struct distinct *distinct);
void distinct_free(struct distinct *distinct);

#endif
