#include "common/events/histogram.h"

#include <errno.h>
#include <math.h>

#include "common/base/sort.h"
#include "daemon/report/window.h"
#include "tests/support/test.h"

#define HOUR_NS (3600 * NS_PER_S)

static const char *encode(const uint64_t *times_ns, size_t count)
{
    struct buffer text = {0};
    histogram_encode(times_ns, count, &text);
    return test_keep(text.data);
}

/* Spread evenly over the octaves, which is the worst case for the text's length. */
static void fill(uint64_t *times_ns, size_t count, double least_ns, double octaves, uint64_t *seed)
{
    for (size_t i = 0; i < count; i++)
        times_ns[i] = (uint64_t)(least_ns * exp2(octaves * ldexp((double)test_random(seed), -64)));
    sort_u64(times_ns, count);
}

static double worst_error(const struct histogram_range *histogram, const uint64_t *times_ns)
{
    double worst = 0;
    for (uint64_t permille = 1; permille <= 1000; permille++) {
        uint64_t rank = (permille * histogram_range_total(histogram) + 999) / 1000;
        double exact_ms = (double)times_ns[rank - 1] / 1e6;
        double found_ms = histogram_range_percentile_ms(histogram, (double)permille / 10);
        worst = fmax(worst, fabs(found_ms / exact_ms - 1));
    }
    return worst;
}

START_TEST(a_bucket_includes_its_upper_bound)
{
    ck_assert_str_eq(encode((uint64_t[]){MS(16)}, 1), "5:0:127A");
    ck_assert_str_eq(encode((uint64_t[]){MS(16), MS(16) + 1}, 2), "5:0:127AA");
    ck_assert_str_eq(encode((uint64_t[]){MS(1), MS(1) + 1, MS(2)}, 3), "5:0:-1AA30A");
    ck_assert_str_eq(encode((uint64_t[]){MS(1.01)}, 1), "5:0:A");
    ck_assert_str_eq(encode((uint64_t[]){0, 0, 1, HOUR_NS}, 4), "5:2:-638A1333A");
    ck_assert_str_eq(encode(NULL, 0), "5:0:");
}

START_TEST(counts_are_written_like_a_spreadsheets_columns)
{
    static const struct {
        size_t count;
        const char *text;
    } cases[] = {
        {26, "5:0:127Z"},    {27, "5:0:127aA"},      {702, "5:0:127zZ"},
        {703, "5:0:127aaA"}, {18279, "5:0:127aaaA"}, {WINDOW_MAX_FRAMES, "5:0:127nwtL"},
    };
    uint64_t *times_ns = test_keep(xcalloc(WINDOW_MAX_FRAMES, sizeof *times_ns));
    for (size_t i = 0; i < WINDOW_MAX_FRAMES; i++)
        times_ns[i] = MS(16);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_str_eq(encode(times_ns, cases[i].count), cases[i].text);
        struct histogram_range sum = {0};
        ck_assert_int_eq(histogram_range_merge(&sum, cases[i].text), 0);
        ck_assert_uint_eq(histogram_range_total(&sum), cases[i].count);
        free(sum.counts);
    }
}

START_TEST(times_of_zero_stay_zero_and_nothing_has_no_percentile)
{
    struct histogram_range sum = {0};
    ck_assert(isnan(histogram_range_percentile_ms(&sum, 50)));
    ck_assert_int_eq(histogram_range_merge(&sum, encode((uint64_t[]){0, 0, MS(5), MS(5)}, 4)), 0);
    ck_assert_double_eq(histogram_range_percentile_ms(&sum, 50), 0);
    ck_assert_double_eq_tol(histogram_range_percentile_ms(&sum, 51), 5, 0.055);
    free(sum.counts);
}

START_TEST(merged_windows_give_every_percentile_within_1_1_percent)
{
    enum {
        WINDOWS = 12,
        FRAMES = 900
    };
    static uint64_t times_ns[WINDOWS * FRAMES];
    for (uint64_t round = 0; round < 20; round++) {
        uint64_t seed = round;
        struct histogram_range sum = {0};
        for (uint64_t *window = times_ns; window < times_ns + WINDOWS * FRAMES; window += FRAMES) {
            fill(window, FRAMES, exp2((double)test_random_below(&seed, 31)), 10, &seed);
            ck_assert_int_eq(histogram_range_merge(&sum, encode(window, FRAMES)), 0);
        }
        sort_u64(times_ns, COUNT_OF(times_ns));
        ck_assert_uint_eq(histogram_range_total(&sum), COUNT_OF(times_ns));
        ck_assert_double_le(worst_error(&sum, times_ns), 0.011);
        free(sum.counts);
    }
}

START_TEST(a_sum_of_ranges_widens_at_both_ends_and_keeps_each_count)
{
    static const char *const texts[] = {"5:0:", "5:0:127CA", "5:0:129B", "5:0:125aA1D", "5:0:"};
    static const uint64_t expected[] = {27, 0, 3 + 4, 1, 2};
    struct histogram_range sum = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct histogram_range more = {0};
        ck_assert_int_eq(histogram_range_merge(&more, texts[i]), 0);
        histogram_range_add(&sum, &more);
        free(more.counts);
    }
    ck_assert_uint_eq(sum.first_slot, 125 - HISTOGRAM_FIRST_BUCKET + 1);
    ck_assert_uint_eq(sum.slot_count, COUNT_OF(expected));
    ck_assert_mem_eq(sum.counts, expected, sizeof expected);
    ck_assert_double_eq(histogram_range_percentile_ms(&sum, 0), histogram_slot_ms(sum.first_slot));
    ck_assert_double_eq(histogram_range_percentile_ms(&sum, 100),
                        histogram_slot_ms(sum.first_slot + 4));
    free(sum.counts);
}

START_TEST(the_most_scattered_window_gives_up_scale_and_no_frame)
{
    static const struct {
        double least_ns, octaves;
        int scale;
        double error;
    } cases[] = {{1e6, 5, 5, 0.011}, {1e5, 13, 4, 0.034}, {1, 41.7, 2, 0.11}};
    uint64_t *times_ns = test_keep(xcalloc(WINDOW_MAX_FRAMES, sizeof *times_ns)), seed = 1;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t count = i == 1 ? 60000 : WINDOW_MAX_FRAMES;
        fill(times_ns, count, cases[i].least_ns, cases[i].octaves, &seed);
        struct buffer text = {0};
        buffer_add_text(&text, "kept");
        histogram_encode(times_ns, count, &text);
        ck_assert_uint_le(text.size, 4 + HISTOGRAM_MAX_LENGTH);
        ck_assert_mem_eq(text.data, test_printf("kept%d:", cases[i].scale), 6);

        struct histogram_range sum = {0};
        ck_assert_int_eq(histogram_range_merge(&sum, text.data + 4), 0);
        ck_assert_uint_eq(histogram_range_total(&sum), count);
        ck_assert_double_le(worst_error(&sum, times_ns), cases[i].error);
        free(sum.counts);
        buffer_free(&text);
    }
}

START_TEST(any_other_text_is_refused_and_adds_nothing)
{
    const char *const texts[] = {
        NULL,
        "",
        "5",
        "5:",
        "5:0",
        "5::A",
        "6:0:A",
        "5:0:Aa",
        "5:0:A12",
        "5:0:A-1A",
        "5:0:-",
        "5:0:697A",
        "5:0:696AA",
        "5:0:-639A",
        "5:0:aaaaA",
        "5:1234567:",
        "5:0:99999999A",
        "5:0:A A",
        "5:-1:A",
        "0:0:999999A",
        test_printf("5:0:%s", (char *)memset((char[510]){0}, 'A', 509)),
    };
    struct histogram_range sum = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(histogram_range_merge(&sum, texts[i]) == -EINVAL, "took '%s'", texts[i]);
    ck_assert_uint_eq(histogram_range_total(&sum), 0);
}

START_TEST(random_text_never_decodes_to_a_slot_out_of_range_or_order)
{
    uint64_t seed = 1;
    unsigned accepted = 0;
    for (unsigned round = 0; round < 20000; round++) {
        char text[16] = {(char)('0' + round % 6), ':', '1', ':'};
        for (size_t i = 4; i < 4 + round % 11; i++)
            text[i] = "-0169azAZZ"[test_random_below(&seed, 10)];
        struct histogram_decoded decoded;
        if (histogram_decode(text, &decoded) != 0)
            continue;
        accepted++;
        for (size_t i = 0; i < decoded.size; i++)
            if (decoded.entries[i].slot >= HISTOGRAM_SLOTS ||
                (i > 0 && decoded.entries[i].slot < decoded.entries[i - 1].slot))
                test_fail("%s", text);
    }
    ck_assert_uint_gt(accepted, 1000);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_bucket_includes_its_upper_bound);
    tcase_add_test(quick, counts_are_written_like_a_spreadsheets_columns);
    tcase_add_test(quick, times_of_zero_stay_zero_and_nothing_has_no_percentile);
    tcase_add_test(quick, merged_windows_give_every_percentile_within_1_1_percent);
    tcase_add_test(quick, a_sum_of_ranges_widens_at_both_ends_and_keeps_each_count);
    tcase_add_test(quick, the_most_scattered_window_gives_up_scale_and_no_frame);
    tcase_add_test(quick, any_other_text_is_refused_and_adds_nothing);
    tcase_add_test(quick, random_text_never_decodes_to_a_slot_out_of_range_or_order);
}
