/* Seeded draws for simulations. The docs' tables of error rates depend on the exact values. */
#ifndef TESTS_SUPPORT_DISTRIBUTIONS_H
#define TESTS_SUPPORT_DISTRIBUTIONS_H

#include <stdint.h>

/* Between 0 and 1, and never 0. */
double uniform(uint64_t *seed);
/* With a mean of 1. `spread` is the standard deviation of the logarithm. */
double log_normal(uint64_t *seed, double spread);
unsigned poisson(uint64_t *seed, double mean);

#endif
