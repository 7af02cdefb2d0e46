/*
 * How often the gate is right, on simulated sessions. The soak case prints docs/compare.md's table.
 */
#include "common/compare/comparison.h"

#include <math.h>

#include "tests/support/distributions.h"
#include "tests/support/test.h"

struct world {
    unsigned sessions[2];
    double spread; /* the standard deviation of the logarithm of a session's hiccup rate */
    double factor; /* of B's rate */
    double hiccups_per_hour; /* A's rate */
};

static void add_frames(struct cell *cell, double ms, uint64_t count)
{
    histogram_range_add_slot(&cell->frames, (size_t)(ceil(32 * log2(ms)) - HISTOGRAM_FIRST_BUCKET),
                             count);
}

static struct cell *add_session(struct side *side, double seconds)
{
    char id[16];
    snprintf(id, sizeof id, "%08zx", side->cells.count);
    struct cell *cell = cell_list_add(&side->cells, id, "");
    cell->sums[MEASURE_PLAYED_S] = cell->sums[MEASURE_FAMILY_S] = (uint64_t)(seconds * MEASURE_ONE);
    cell->sums[MEASURE_ENDS] = MEASURE_ONE;
    value_counts_add(&side->facets[FACET_APP], "game", 1);
    return cell;
}

/* About 20 minutes on a machine of its own speed, with the odd hang and crash. */
static void simulate_session(struct side *side, uint64_t *seed, double spread, double rate)
{
    double hours = log_normal(seed, 0.5) / 3, usual_ms = 16.7 * log_normal(seed, 0.2);
    struct cell *cell = add_session(side, hours * 3600);
    for (int step = 0; step < 8; step++)
        add_frames(cell, usual_ms * pow(1.07, step),
                   (uint64_t)(hours * 3.6e6 / usual_ms) >> (step + 1));
    uint64_t hiccups = poisson(seed, hours * rate * log_normal(seed, spread));
    for (uint64_t i = 0; i < hiccups; i++) {
        double excess_ms = 30 * log_normal(seed, 0.8);
        add_frames(cell, 50 + excess_ms, 1);
        cell->sums[MEASURE_HICCUPS] += MEASURE_ONE;
        cell->sums[MEASURE_LOST_MS] += (uint64_t)(excess_ms * MEASURE_ONE);
    }
    cell->sums[MEASURE_HANGS] = poisson(seed, hours * 0.2) * MEASURE_ONE;
    cell->sums[MEASURE_ABNORMAL_ENDS] = uniform(seed) < 0.05 ? MEASURE_ONE : 0;
}

/* Frees the sides. */
static struct section compare(struct side sides[2], enum verdict *verdict)
{
    struct question question = {.family = FAMILY_PRESENT};
    struct gate gate = {.min_change_percent = DEFAULT_MIN_CHANGE_PERCENT};
    for (size_t i = 0; i < 2; i++)
        value_counts_finish(&sides[i].facets[FACET_APP]);
    struct comparison *comparison = comparison_make(&question, &gate, sides);
    struct section all = comparison->sections[0];
    *verdict = comparison->verdict;
    comparison_free(comparison);
    side_free(&sides[0]);
    side_free(&sides[1]);
    return all;
}

struct score {
    double flagged_percent;
    double covered_percent; /* runs whose interval for the change held the true one */
};

static struct score simulate(struct world world, unsigned runs)
{
    struct score score = {0};
    uint64_t seed = 1;
    for (unsigned run = 0; run < runs; run++) {
        struct side sides[2] = {0};
        for (size_t side = 0; side < 2; side++)
            for (unsigned i = 0; i < world.sessions[side]; i++)
                simulate_session(&sides[side], &seed, world.spread,
                                 world.hiccups_per_hour * (side ? world.factor : 1));
        enum verdict verdict;
        struct estimate change = compare(sides, &verdict).findings[METRIC_HICCUPS].change_percent;
        double truth = 100 * (world.factor - 1);
        score.flagged_percent += verdict == VERDICT_REGRESSION;
        score.covered_percent += change.low <= truth && truth <= change.high;
    }
    return (struct score){100 * score.flagged_percent / runs, 100 * score.covered_percent / runs};
}

START_TEST(a_doubled_rate_is_flagged_and_an_equal_one_is_not)
{
    unsigned runs = SANITIZED ? 5 : 50;
    ck_assert_double_ge(simulate((struct world){{40, 40}, 0.5, 2, 60}, runs).flagged_percent, 90);
    ck_assert_double_le(simulate((struct world){{40, 40}, 0.5, 1, 60}, runs).flagged_percent, 7);
}

START_TEST(the_gate_keeps_its_error_rates_over_many_runs)
{
    static const struct world worlds[] = {
        {{40, 40}, 0.25, 1, 60}, {{40, 40}, 0.5, 1, 60}, {{40, 40}, 0.7, 1, 60},
        {{40, 40}, 1, 1, 60},    {{5, 5}, 0.5, 1, 60},   {{10, 10}, 0.5, 1, 60},
        {{10, 100}, 0.5, 1, 60},
    };
    struct world world = worlds[_i];
    struct score same = simulate(world, 500);
    world.factor = 2;
    struct score doubled = simulate(world, 500);
    printf("%u and %u sessions, spread %.2f: flagged %.1f%% if identical and %.1f%% if doubled; "
           "the interval held in %.1f%%\n",
           world.sessions[0], world.sessions[1], world.spread, same.flagged_percent,
           doubled.flagged_percent, (same.covered_percent + doubled.covered_percent) / 2);
    ck_assert_double_le(same.flagged_percent, 7);
    if (world.sessions[0] == 40 && world.spread < 1)
        ck_assert_double_ge(doubled.flagged_percent, 90);
}

/* At these rates a side often has no hiccup at all, and a spread of 2 makes them come in bursts. */
START_TEST(rare_hiccups_raise_no_more_false_alarms)
{
    static const struct world worlds[] = {
        {{5, 5}, 0.5, 1, 1}, {{5, 5}, 0.5, 1, 3},    {{5, 5}, 2, 1, 10},
        {{8, 8}, 2, 1, 2},   {{100, 5}, 1, 1, 0.05}, {{5, 100}, 1, 1, 1},
    };
    struct world world = worlds[_i];
    double flagged_percent = simulate(world, 500).flagged_percent;
    printf("%u and %u sessions, spread %.2f, %g hiccups an hour: flagged %.1f%% if identical\n",
           world.sessions[0], world.sessions[1], world.spread, world.hiccups_per_hour,
           flagged_percent);
    ck_assert_double_le(flagged_percent, 5);
}

/* A benchmark plays a fixed number of frames, so its hiccups make the session longer. */
static void add_troubled_session(struct side *side, double calm_s, uint64_t hiccups,
                                 uint64_t lost_ms)
{
    uint64_t *sums = add_session(side, calm_s + (double)(hiccups * lost_ms) / 1000)->sums;
    sums[MEASURE_HICCUPS] = sums[MEASURE_HANGS] = sums[MEASURE_IO] = hiccups * MEASURE_ONE;
    sums[MEASURE_LOST_MS] = lost_ms * hiccups * MEASURE_ONE;
    sums[MEASURE_ABNORMAL_ENDS] = hiccups ? MEASURE_ONE : 0;
    sums[MEASURE_CAUSES_S] = sums[MEASURE_PLAYED_S];
}

START_TEST(from_none_to_many_in_every_session_is_a_change_in_every_metric)
{
    static const struct {
        size_t quiet_sessions;
        double calm_s;
        uint64_t lost_ms; /* by each hiccup */
        uint64_t hiccups[5];
    } cases[] = {
        {5, 10, 150, {10, 10, 10, 10, 10}},
        {5, 0.5, 800, {3, 3, 3, 3, 3}},
        {5, 10, 150, {3, 10, 500, 8, 15}},
        {50, 10, 150, {4, 6, 5, 9, 3}},
    };
    static const size_t changed[] = {METRIC_HICCUPS, METRIC_TIME_LOST, METRIC_HANGS,
                                     METRIC_ABNORMAL_ENDS,
                                     METRIC_FIRST_CAUSE + MEASURE_IO - MEASURE_CPU};
    for (size_t busy = 0; busy < 2; busy++) {
        struct side sides[2] = {0};
        for (size_t i = 0; i < cases[_i].quiet_sessions; i++)
            add_troubled_session(&sides[!busy], cases[_i].calm_s, 0, 0);
        for (size_t i = 0; i < 5; i++)
            add_troubled_session(&sides[busy], cases[_i].calm_s, cases[_i].hiccups[i],
                                 cases[_i].lost_ms);
        enum verdict verdict, expected = busy ? VERDICT_REGRESSION : VERDICT_IMPROVEMENT;
        struct section all = compare(sides, &verdict);
        for (size_t i = 0; i < COUNT_OF(changed); i++)
            ck_assert_msg(all.verdicts[changed[i]] == expected, "%s", metrics[changed[i]].name);
    }
}

/*
 * That all of 4 or 5 affected sessions of 10 are B's has the chance 1/42 or 1/252, so 1/100 is
 * reached at 4.484. Of 10 events in each of 5 sessions, keeping 20.32% leaves that many affected.
 * B plays 90% of its time without a hiccup.
 */
START_TEST(the_rise_from_none_has_a_lower_bound_that_grows_with_the_count)
{
    struct side sides[2] = {0};
    for (size_t i = 0; i < 10; i++)
        add_troubled_session(&sides[i % 2], 9, i % 2 * 10, 100);
    enum verdict verdict;
    struct estimate change = compare(sides, &verdict).findings[METRIC_TIME_LOST].change_percent;
    ck_assert_double_eq_tol(change.low, 90 * (1 / 0.2032 - 1), 0.5);
    ck_assert(isinf(change.value) && isinf(change.high));
}

START_TEST(a_burst_in_two_sessions_of_five_may_be_chance)
{
    struct side sides[2] = {0};
    for (size_t i = 0; i < 10; i++)
        add_troubled_session(&sides[i % 2], 10, i == 1 || i == 3 ? 1000 : 0, 100);
    enum verdict verdict;
    compare(sides, &verdict);
    ck_assert_int_eq(verdict, VERDICT_NO_CHANGE);
}

/* Wilson's 99% interval for 20 of 20 starts at 20 / (20 + 2.5758^2). */
START_TEST(a_share_near_100_percent_has_a_binomial_interval)
{
    struct side sides[2] = {0};
    for (size_t i = 0; i < 40; i++)
        add_session(&sides[i % 2], 10)->sums[MEASURE_ABNORMAL_ENDS] = i % 4 ? MEASURE_ONE : 0;
    enum verdict verdict;
    struct finding finding = compare(sides, &verdict).findings[METRIC_ABNORMAL_ENDS];
    ck_assert_double_eq_tol(finding.sides[1].low, 75.09, 0.01);
    ck_assert_int_eq(verdict, VERDICT_REGRESSION);
}

START_TEST(one_terrible_session_is_no_regression)
{
    struct side sides[2] = {0};
    for (size_t i = 0; i < 80; i++)
        add_session(&sides[i % 2], 3600)->sums[MEASURE_HICCUPS] =
            (i == 1 ? 5000UL : 50) * MEASURE_ONE;
    enum verdict verdict;
    struct finding finding = compare(sides, &verdict).findings[METRIC_HICCUPS];
    ck_assert_double_eq_tol(finding.change_percent.value, 247.5, 1e-6);
    ck_assert_int_eq(verdict, VERDICT_NO_CHANGE);
}

START_TEST(seeing_nothing_in_a_few_sessions_proves_nothing)
{
    static const struct {
        size_t quiet_sessions;
        enum verdict verdict;
    } cases[] = {{4, VERDICT_TOO_LITTLE_DATA}, {5, VERDICT_NO_CHANGE}, {400, VERDICT_REGRESSION}};
    struct side sides[2] = {0};
    for (size_t i = 0; i < cases[_i].quiet_sessions; i++)
        add_session(&sides[0], 600);
    for (size_t i = 0; i < 400; i++)
        add_session(&sides[1], 600)->sums[MEASURE_HICCUPS] = i % 20 ? 0 : 100 * MEASURE_ONE;
    enum verdict verdict;
    compare(sides, &verdict);
    ck_assert_int_eq(verdict, cases[_i].verdict);
}

START_TEST(slow_machines_that_a_small_side_could_have_missed_are_no_regression)
{
    struct side sides[2] = {0};
    for (size_t i = 0; i < 10; i++)
        add_frames(add_session(&sides[0], 600), 16, 1000);
    for (size_t i = 0; i < 100; i++)
        add_frames(add_session(&sides[1], 600), i % 10 ? 16 : 32, 1000);
    enum verdict verdict;
    struct estimate change = compare(sides, &verdict).findings[METRIC_P99].change_percent;
    ck_assert_double_eq_tol(change.value, 100, 1e-6);
    ck_assert_int_eq(verdict, VERDICT_NO_CHANGE);
}

/* 100 against 200 events: Wilson's interval for the share 2/3 of 300 is 0.61151 to 0.71761. */
START_TEST(sessions_that_are_all_alike_still_leave_the_error_of_counting)
{
    struct side sides[2] = {0};
    for (size_t i = 0; i < 20; i++)
        add_session(&sides[i % 2], 3600)->sums[MEASURE_HICCUPS] = (10 + i % 2 * 10) * MEASURE_ONE;
    enum verdict verdict;
    struct estimate change = compare(sides, &verdict).findings[METRIC_HICCUPS].change_percent;
    ck_assert_double_eq_tol(change.low, 100 * (0.61151 / 0.38849 - 1), 0.02);
    ck_assert_double_eq_tol(change.high, 100 * (0.71761 / 0.28239 - 1), 0.02);
}

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, a_doubled_rate_is_flagged_and_an_equal_one_is_not);
    tcase_add_loop_test(quick, from_none_to_many_in_every_session_is_a_change_in_every_metric, 0,
                        4);
    tcase_add_test(quick, the_rise_from_none_has_a_lower_bound_that_grows_with_the_count);
    tcase_add_test(quick, a_burst_in_two_sessions_of_five_may_be_chance);
    tcase_add_test(quick, a_share_near_100_percent_has_a_binomial_interval);
    tcase_add_test(quick, one_terrible_session_is_no_regression);
    tcase_add_loop_test(quick, seeing_nothing_in_a_few_sessions_proves_nothing, 0, 3);
    tcase_add_test(quick, slow_machines_that_a_small_side_could_have_missed_are_no_regression);
    tcase_add_test(quick, sessions_that_are_all_alike_still_leave_the_error_of_counting);
    tcase_add_loop_test(soak, the_gate_keeps_its_error_rates_over_many_runs, 0, 7);
    tcase_add_loop_test(soak, rare_hiccups_raise_no_more_false_alarms, 0, 6);
}
