/* Numbers as `hiccup top` and `hiccup report` write them. */
#include "cli/base/figure.h"

#include <math.h>

#include "tests/support/test.h"

static const struct {
    struct figure (*write)(double value);
    double value;
    const char *text;
} examples[] = {
    {figure_count, 0, "0"},
    {figure_count, 999, "999"},
    {figure_count, 1234567, "1,234,567"},
    {figure_count, 1e300, "1,000,000,000,000,000,000"},
    {figure_count, NAN, "-"},
    {figure_rate, 0, "0"},
    {figure_rate, 0.254, "0.25"},
    {figure_rate, 0.999, "1.0"},
    {figure_rate, 16.66, "16.7"},
    {figure_rate, 999.99, "1000"},
    {figure_rate, INFINITY, "-"},
    {figure_memory, 2.34, "2.3 MiB"},
    {figure_memory, 512.4, "512 MiB"},
    {figure_memory, 1536, "1.5 GiB"},
    {figure_memory, NAN, "-"},
    {figure_duration, 0.5, "0.5 s"},
    {figure_duration, 4.01, "4 s"},
    {figure_duration, 59.6, "1 min"},
    {figure_duration, 250, "4 min 10 s"},
    {figure_duration, 3599.9, "1 h"},
    {figure_duration, 12000, "3 h 20 min"},
    {figure_duration, NAN, "-"},
};

START_TEST(rounding_never_shows_a_wrong_unit)
{
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct figure figure = examples[i].write(examples[i].value);
        ck_assert_str_eq(figure.text, examples[i].text);
    }
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, rounding_never_shows_a_wrong_unit);
}
