#include "common/stutters/distinct.h"

#include <math.h>
#include <stdlib.h>

#define INDEX_BITS 15
#define REGISTERS (1U << INDEX_BITS)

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
    if (distinct->registers)
        add_to_registers(distinct, key);
    else if (hash_set_add(&distinct->exact, key) && distinct->exact.count > DISTINCT_MAX_EXACT)
        start_estimating(distinct);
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
    uint32_t with_rank[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < REGISTERS; i++)
        with_rank[distinct->registers[i]]++;
    double sum = REGISTERS * sigma((double)with_rank[0] / REGISTERS);
    for (int rank = 1; rank <= UINT8_MAX; rank++)
        sum += ldexp(with_rank[rank], -rank);
    return (uint64_t)llround((double)REGISTERS * REGISTERS / (2 * M_LN2) / sum);
}

void distinct_free(struct distinct *distinct)
{
    hash_set_free(&distinct->exact);
    free(distinct->registers);
    distinct->registers = NULL;
}
