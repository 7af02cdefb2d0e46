/* Arrays that keep only a count: their capacity is the next power of two. */
#ifndef COMMON_BASE_ARRAY_H
#define COMMON_BASE_ARRAY_H

#include "common/base/base.h"

/* Makes room for one item more than `count`. */
static inline void *array_grow(void *items, size_t count, size_t item_size)
{
    return count & (count - 1) ? items : xreallocarray(items, count ? 2 * count : 1, item_size);
}

#endif
