/* Runs of many rounds: their schedule, and their statistics in simulated games. */
#include <hiccup_dt.h>
#include <math.h>

#include "tests/support/distributions.h"
#include "tests/support/test.h"

static void configure(int samples, int warmup, int rounds, uint64_t seed)
{
    hiccup_dt_set_printing(false);
    hiccup_dt_set_sample_count(samples);
    hiccup_dt_set_warmup_runs(warmup);
    hiccup_dt_set_rounds(rounds);
    hiccup_dt_set_seed(seed);
}

/* For each frame of a run, the zone that is off or a dot. Each time is its frame's index. */
static const char *schedule(void)
{
    char *off = test_keep(xcalloc(1000, 1));
    hiccup_dt_start();
    hiccup_dt_slice_ms(0);
    for (int frame = 0; hiccup_dt_running(); frame++) {
        off[frame] = '.';
        for (char name[] = "a"; *name <= 'c'; ++*name)
            if (!hiccup_dt_zone(name))
                off[frame] = *name;
        hiccup_dt_slice_ms(frame);
    }
    return off;
}

START_TEST(each_round_has_one_warmed_up_block_of_each_configuration)
{
    configure(10, 1, 5, 7);
    const char *off = schedule();
    ck_assert_uint_eq(strlen(off), 3 + 5 * 4 * 3);
    ck_assert_uint_ge(strspn(off, "."), 3);
    for (int config = 0; config < 4; config++) {
        const double *times = hiccup_dt_results(NULL)[config].sorted_times;
        for (size_t round = 0; round < 5; round++) {
            const char *block = strchr(off + 3 + 12 * round, ".abc"[config]);
            ck_assert(block && block < off + 3 + 12 * (round + 1));
            ck_assert(block[1] == *block && block[2] == *block);
            ck_assert_double_eq(times[2 * round], (double)(block - off + 1));
            ck_assert_double_eq(times[2 * round + 1], (double)(block - off + 2));
        }
    }
    ck_assert_str_eq(schedule(), off);
    hiccup_dt_set_seed(8);
    ck_assert_str_ne(schedule(), off);
}
END_TEST

START_TEST(samples_are_spread_over_the_rounds_with_at_least_one_in_each)
{
    configure(7, 0, 3, 0);
    ck_assert_uint_eq(strlen(schedule()), 2 + 4 * 7);
    ck_assert_uint_eq(hiccup_dt_results(NULL)->sample_count, 7);
    ck_assert_double_gt(hiccup_dt_results(NULL)->sorted_times[0], 0);
    configure(2, 0, 5, 0);
    schedule();
    ck_assert_uint_eq(hiccup_dt_results(NULL)->sample_count, 5);
}
END_TEST

START_TEST(the_interval_is_students_over_the_rounds)
{
    static const struct {
        int rounds;
        double t;
    } quantiles[] = {{2, 12.706}, {4, 3.182}, {6, 2.571}, {10, 2.262}, {30, 2.045}, {100, 1.984}};
    int rounds = quantiles[_i].rounds, times_off = 0;
    configure(rounds, 0, rounds, 0);
    /* The savings are 4 and 6 in turn. */
    for (hiccup_dt_start(); hiccup_dt_running();)
        hiccup_dt_slice_ms(hiccup_dt_zone("a") ? 13 : 9 - 2 * (times_off++ % 2));
    const hiccup_dt_result *zone = &hiccup_dt_results(NULL)[1];
    double margin = quantiles[_i].t / sqrt(rounds - 1);
    ck_assert_double_eq_tol(zone->saving, 5, 1e-9);
    ck_assert_double_eq_tol(zone->saving_low, 5 - margin, 0.001);
    ck_assert_double_eq_tol(zone->saving_high, 5 + margin, 0.001);
    ck_assert(zone->has_interval && zone->significant == (rounds > 2));
    if (rounds == 2)
        assert_contains(hiccup_dt_result_string(), " no detectable effect (-7.71 to 17.7)\n");
    if (rounds == 10)
        assert_contains(hiccup_dt_result_string(), " 5.00 (4.25 to 5.75)\n");
}
END_TEST

START_TEST(steady_frames_tell_a_free_zone_from_one_that_speeds_the_frame_up)
{
    configure(10, 0, 3, 0);
    for (hiccup_dt_start(); hiccup_dt_running();) {
        hiccup_dt_zone("free");
        hiccup_dt_slice_ms(hiccup_dt_zone("culling") ? 7.1 : 9.1);
    }
    assert_contains(hiccup_dt_result_string(), " no detectable effect (0.00 to 0.00)\n");
    assert_contains(hiccup_dt_result_string(), " -2.00 (-2.00 to -2.00)\n");
}
END_TEST

/* ---- A game that gets 20% slower over the run, with 5% noise and a rare spike ---- */

#define RUNS 500
#define SAMPLES 100
#define WARMUP 10
#define DRIFT 0.2

static const struct {
    const char *name;
    double ms;
} zones[] = {{"background", 5}, {"shadows", 3}, {"models", 7}, {"free", 0}};
#define ZONES COUNT_OF(zones)

struct counts {
    unsigned covered;
    unsigned significant;
    double error_ms;
};

static void simulate(int rounds, uint64_t seed)
{
    configure(SAMPLES, WARMUP, rounds, ~seed);
    int configs = 1 + ZONES, scouting = rounds > 1 ? WARMUP + SAMPLES / rounds : 0;
    double frames = scouting + configs * (SAMPLES + rounds * WARMUP);
    hiccup_dt_start();
    for (int frame = 0; hiccup_dt_running(); frame++) {
        double ms = 2;
        for (size_t i = 0; i < ZONES; i++)
            ms += hiccup_dt_zone(zones[i].name) ? zones[i].ms : 0;
        double radius = sqrt(-2 * log(uniform(&seed)));
        ms *= (1 + DRIFT * frame / frames) * (1 + 0.05 * radius * cos(2 * M_PI * uniform(&seed)));
        hiccup_dt_slice_ms(uniform(&seed) < 0.01 ? ms + 10 : ms);
    }
}

static void simulate_runs(int rounds, struct counts counts[ZONES])
{
    for (uint64_t seed = 1; seed <= RUNS; seed++) {
        simulate(rounds, seed);
        for (size_t i = 0; i < ZONES; i++) {
            const hiccup_dt_result *result = &hiccup_dt_results(NULL)[1 + i];
            double truth_ms = zones[i].ms * (1 + DRIFT / 2);
            counts[i].covered += result->saving_low <= truth_ms && truth_ms <= result->saving_high;
            counts[i].significant += result->significant;
            counts[i].error_ms += fabs(result->saving - truth_ms) / RUNS;
        }
    }
}

/* It prints the figures of docs/differential-timer.md. */
START_TEST(rounds_keep_a_drift_from_being_booked_to_a_zone)
{
    struct counts one[ZONES] = {0}, ten[ZONES] = {0};
    simulate_runs(1, one);
    simulate_runs(10, ten);
    for (size_t i = 0; i < ZONES; i++) {
        printf(
            "%-10s error %.2f ms in one round, %.2f in ten; covered %.1f%%, significant %.1f%%\n",
            zones[i].name, one[i].error_ms, ten[i].error_ms, 100.0 * ten[i].covered / RUNS,
            100.0 * ten[i].significant / RUNS);
        ck_assert_uint_ge(ten[i].covered, RUNS * 90 / 100);
        ck_assert_double_lt(ten[i].error_ms, one[i].error_ms / 2);
        if (zones[i].ms > 0)
            ck_assert_uint_eq(ten[i].significant, RUNS);
        else
            ck_assert_uint_le(ten[i].significant, RUNS * 8 / 100);
    }
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, each_round_has_one_warmed_up_block_of_each_configuration);
    tcase_add_test(quick, samples_are_spread_over_the_rounds_with_at_least_one_in_each);
    tcase_add_loop_test(quick, the_interval_is_students_over_the_rounds, 0, 6);
    tcase_add_test(quick, steady_frames_tell_a_free_zone_from_one_that_speeds_the_frame_up);
    tcase_add_test(quick, rounds_keep_a_drift_from_being_booked_to_a_zone);
}
