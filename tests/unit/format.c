/* Numbers as `hiccup top` and `hiccup report` write them. */
#include "cli/base/format.h"

#include <math.h>

#include "tests/support/test.h"

static const struct {
    struct formatted (*write)(double value);
    double value;
    const char *text;
} examples[] = {
    {format_count, 0, "0"},
    {format_count, 999, "999"},
    {format_count, 1234567, "1,234,567"},
    {format_count, 1e300, "1,000,000,000,000,000,000"},
    {format_count, NAN, "-"},
    {format_rate, 0, "0"},
    {format_rate, 0.254, "0.25"},
    {format_rate, 0.999, "1.0"},
    {format_rate, 16.66, "16.7"},
    {format_rate, 999.99, "1000"},
    {format_rate, INFINITY, "-"},
    {format_memory, 2.34, "2.3 MiB"},
    {format_memory, 512.4, "512 MiB"},
    {format_memory, 1536, "1.5 GiB"},
    {format_memory, NAN, "-"},
    {format_duration, 0.5, "0.5 s"},
    {format_duration, 4.01, "4 s"},
    {format_duration, 59.6, "1 min"},
    {format_duration, 250, "4 min 10 s"},
    {format_duration, 3599.9, "1 h"},
    {format_duration, 12000, "3 h 20 min"},
    {format_duration, NAN, "-"},
};

START_TEST(rounding_never_shows_a_wrong_unit)
{
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct formatted result = examples[i].write(examples[i].value);
        ck_assert_str_eq(result.text, examples[i].text);
    }
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, rounding_never_shows_a_wrong_unit);
}
