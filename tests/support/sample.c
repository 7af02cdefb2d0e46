#include "tests/support/sample.h"

#include "tests/support/test.h"

void sample_add(struct sample *sample, double value)
{
    if (sample->count == SAMPLE_MAX)
        test_fail("a sample holds %d values", SAMPLE_MAX);
    sample->values[sample->count++] = value;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double sample_quantile(struct sample *sample, double share)
{
    if (!sample->count)
        test_fail("nothing was measured");
    qsort(sample->values, sample->count, sizeof *sample->values, ascending);
    return sample->values[(size_t)(share * (double)(2 * (sample->count - 1)) + 1) / 2];
}

double sample_median(struct sample *sample)
{
    return sample_quantile(sample, 0.5);
}

const char *sample_text(struct sample *sample, int decimals)
{
    return test_printf("%.*f (%.*f-%.*f)", decimals, sample_median(sample), decimals,
                       sample_quantile(sample, 0.25), decimals, sample_quantile(sample, 0.75));
}

const char *verdict(bool met)
{
    return met ? "met" : "MISSED";
}
