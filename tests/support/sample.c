#include "tests/support/sample.h"

#include "common/base/sort.h"
#include "tests/support/table.h"
#include "tests/support/test.h"

void sample_add(struct sample *sample, double value)
{
    if (sample->count == SAMPLE_MAX)
        test_fail("a sample holds %d values", SAMPLE_MAX);
    sample->values[sample->count++] = value;
}

double sample_quantile(struct sample *sample, double share)
{
    if (!sample->count)
        test_fail("nothing was measured");
    sort_doubles(sample->values, sample->count);
    return sample->values[(size_t)(share * (double)(2 * (sample->count - 1)) + 1) / 2];
}

double sample_median(struct sample *sample)
{
    return sample_quantile(sample, 0.5);
}

const char *sample_text(struct sample *sample, int decimals)
{
    double low = sample_quantile(sample, 0.25), high = sample_quantile(sample, 0.75);
    const char *median = table_number(sample_median(sample), decimals);
    const char *from = table_number(low, decimals), *to = table_number(high, decimals);
    if (!strcmp(from, to))
        return median;
    return test_printf("%s (%s%s%s)", median, from, low < 0 ? " to " : "-", to);
}
