/* Sorting numbers, lowest first. With a count of 0, `values` may be NULL. */
#ifndef COMMON_BASE_SORT_H
#define COMMON_BASE_SORT_H

#include "common/base/base.h"

void sort_u64(uint64_t *values, size_t count);

/* None may be NaN. */
void sort_doubles(double *values, size_t count);

#endif
