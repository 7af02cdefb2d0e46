#include "common/stutters/distinct.h"

#include <math.h>
#include <stdlib.h>

#define INDEX_BITS 15
#define REGISTERS (1U << INDEX_BITS)
#define MAX_RANK (64 - INDEX_BITS + 1)
#define LANES 8

static void raise_register(struct distinct *distinct, size_t index, uint8_t rank)
{
    if (rank > distinct->registers[index])
        distinct->registers[index] = rank;
}

static void add_to_registers(struct distinct *distinct, uint64_t key)
{
    raise_register(distinct, key % REGISTERS,
                   (uint8_t)(__builtin_clzll(key | (REGISTERS - 1)) + 1));
}

static void start_estimating(struct distinct *distinct)
{
    distinct->registers = xcalloc(REGISTERS, 1);
    for (size_t i = 0; i < distinct->exact.capacity; i++)
        if (distinct->exact.slots[i])
            add_to_registers(distinct, distinct->exact.slots[i]);
    hash_set_free(&distinct->exact);
}

void distinct_add_key(struct distinct *distinct, uint64_t key)
{
    /* Adding one key too many first would double the set just before it is dropped. */
    if (distinct->exact.count == DISTINCT_MAX_EXACT && !hash_set_has(&distinct->exact, key))
        start_estimating(distinct);
    if (distinct->registers)
        add_to_registers(distinct, key);
    else
        hash_set_add(&distinct->exact, key);
}

void distinct_add(struct distinct *distinct, const char *text)
{
    distinct_add_key(distinct, hash_set_key(text));
}

void distinct_merge(struct distinct *distinct, const struct distinct *other)
{
    for (size_t i = 0; i < other->exact.capacity; i++)
        if (other->exact.slots[i])
            distinct_add_key(distinct, other->exact.slots[i]);
    if (other->registers && !distinct->registers)
        start_estimating(distinct);
    for (size_t i = 0; other->registers && i < REGISTERS; i++)
        raise_register(distinct, i, other->registers[i]);
}

/* The term for empty registers in Ertl's estimator, which needs no table of corrections. */
static double sigma(double share)
{
    double sum = share;
    for (int step = 0; step < 64; step++) {
        share *= share;
        sum += ldexp(share, step);
    }
    return sum;
}

uint64_t distinct_count(const struct distinct *distinct)
{
    if (!distinct->registers)
        return distinct->exact.count;
    /* Neighbours mostly have the same rank, and would wait for each other at a single counter. */
    uint32_t with_rank[MAX_RANK + 1][LANES] = {0};
    for (size_t i = 0; i < REGISTERS; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            with_rank[distinct->registers[i + lane]][lane]++;
    double sum = 0;
    for (int rank = 0; rank <= MAX_RANK; rank++) {
        double count = 0;
        for (size_t lane = 0; lane < LANES; lane++)
            count += with_rank[rank][lane];
        sum += rank ? ldexp(count, -rank) : REGISTERS * sigma(count / REGISTERS);
    }
    return (uint64_t)llround((double)REGISTERS * REGISTERS / (2 * M_LN2) / sum);
}

void distinct_free(struct distinct *distinct)
{
    hash_set_free(&distinct->exact);
    free(distinct->registers);
    distinct->registers = NULL;
}
