/* Sorting numbers, lowest first, and percentiles. With a count of 0, `values` may be NULL. */
#ifndef COMMON_BASE_SORT_H
#define COMMON_BASE_SORT_H

#include "common/base/base.h"

void sort_u64(uint64_t *values, size_t count);

/* None may be NaN. */
void sort_doubles(double *values, size_t count);

/*
 * The nearest-rank percentile: the position, counted from 1, of the value at `part` / `whole` among
 * `count` sorted values. It is ceil(count * part / whole), computed so that no count overflows.
 */
static inline uint64_t nearest_rank(uint64_t count, uint64_t part, uint64_t whole)
{
    return count / whole * part + (count % whole * part + whole - 1) / whole;
}

#endif
