#include "common/base/sort.h"

#include <stdlib.h>
#include <string.h>

/* One pass of a radix sort: orders by the byte at `shift`, and keeps the order of equals. */
static void sort_by_byte(const uint64_t *from, uint64_t *to, size_t count, unsigned shift)
{
    size_t places[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[(uint8_t)(from[i] >> shift)]++;
    for (size_t byte = 0, before = 0; byte < COUNT_OF(places); byte++) {
        size_t own = places[byte];
        places[byte] = before;
        before += own;
    }
    for (size_t i = 0; i < count; i++)
        to[places[(uint8_t)(from[i] >> shift)]++] = from[i];
}

/* A radix sort: with qsort(), sorting a window's frames would be a fifth of a report's cost. */
void sort_u64(uint64_t *values, size_t count)
{
    uint64_t differing_bits = 0;
    for (size_t i = 1; i < count; i++)
        differing_bits |= values[i] ^ values[0];
    if (!differing_bits)
        return;

    uint64_t *copy = xreallocarray(NULL, count, sizeof *copy);
    for (unsigned shift = 0; shift < 64 && differing_bits >> shift; shift += 8) {
        memcpy(copy, values, count * sizeof *values);
        sort_by_byte(copy, values, count, shift);
    }
    free(copy);
}

static int order_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_doubles(double *values, size_t count)
{
    if (count)
        qsort(values, count, sizeof *values, order_doubles);
}
