#include "tests/support/distributions.h"

#include <math.h>

#include "tests/support/test.h"

double uniform(uint64_t *seed)
{
    return ldexp((double)(test_random(seed) >> 11) + 0.5, -53);
}

double log_normal(uint64_t *seed, double spread)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return exp(spread * radius * cos(2 * M_PI * uniform(seed)) - spread * spread / 2);
}

unsigned poisson(uint64_t *seed, double mean)
{
    unsigned count = 0;
    while ((mean += log(uniform(seed))) > 0)
        count++;
    return count;
}
