#include "common/base/sort.h"

#include "tests/support/test.h"

#define MAX_COUNT 700

/* Slow and plainly right. */
static void insert_in_order(uint64_t *sorted, size_t count, uint64_t value)
{
    for (; count && sorted[count - 1] > value; count--)
        sorted[count] = sorted[count - 1];
    sorted[count] = value;
}

/* The times differ in a random run of bits. */
START_TEST(times_of_any_spread_come_out_in_order_and_none_is_lost)
{
    uint64_t seed = 1;
    for (size_t count = 0; count < MAX_COUNT; count++) {
        uint64_t times[MAX_COUNT], expected[MAX_COUNT], base = test_random(&seed);
        uint64_t mask = UINT64_MAX >> test_random_below(&seed, 64);
        mask <<= test_random_below(&seed, 64);
        for (size_t i = 0; i < count; i++) {
            times[i] = base ^ (test_random(&seed) & mask);
            insert_in_order(expected, i, times[i]);
        }
        sort_u64(times, count);
        ck_assert_int_eq(memcmp(times, expected, count * sizeof *times), 0);
    }
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, times_of_any_spread_come_out_in_order_and_none_is_lost);
}
