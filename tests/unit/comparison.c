/* How often the gate is right, on simulated sessions. The soak case prints docs/compare.md's table.
 */
#include "common/compare/comparison.h"

#include <math.h>

#include "tests/support/test.h"

#define HICCUPS_PER_HOUR 60

struct world {
    unsigned sessions[2];
    double spread; /* the standard deviation of the logarithm of a session's hiccup rate */
    double factor; /* of B's rate */
};

static double uniform(uint64_t *seed)
{
    return ldexp((double)(test_random(seed) >> 11) + 0.5, -53);
}

/* With a mean of 1. */
static double log_normal(uint64_t *seed, double spread)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return exp(spread * radius * cos(2 * M_PI * uniform(seed)) - spread * spread / 2);
}

static uint64_t poisson(uint64_t *seed, double mean)
{
    uint64_t count = 0;
    while ((mean += log(uniform(seed))) > 0)
        count++;
    return count;
}

static void add_frames(struct cell *cell, double ms, uint64_t count)
{
    cell_add_frames(cell, (size_t)(ceil(32 * log2(ms)) - HISTOGRAM_FIRST_BUCKET), count);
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
static void simulate_session(struct side *side, uint64_t *seed, double spread, double factor)
{
    double hours = log_normal(seed, 0.5) / 3, usual_ms = 16.7 * log_normal(seed, 0.2);
    struct cell *cell = add_session(side, hours * 3600);
    for (int step = 0; step < 8; step++)
        add_frames(cell, usual_ms * pow(1.07, step),
                   (uint64_t)(hours * 3.6e6 / usual_ms) >> (step + 1));
    uint64_t hiccups = poisson(seed, hours * HICCUPS_PER_HOUR * factor * log_normal(seed, spread));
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
                simulate_session(&sides[side], &seed, world.spread, side ? world.factor : 1);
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
    ck_assert_double_ge(simulate((struct world){{40, 40}, 0.5, 2}, runs).flagged_percent, 90);
    ck_assert_double_le(simulate((struct world){{40, 40}, 0.5, 1}, runs).flagged_percent, 7);
}

START_TEST(the_gate_keeps_its_error_rates_over_many_runs)
{
    static const struct world worlds[] = {
        {{40, 40}, 0.25, 1}, {{40, 40}, 0.5, 1}, {{40, 40}, 0.7, 1},  {{40, 40}, 1, 1},
        {{5, 5}, 0.5, 1},    {{10, 10}, 0.5, 1}, {{10, 100}, 0.5, 1},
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
    tcase_add_test(quick, one_terrible_session_is_no_regression);
    tcase_add_loop_test(quick, seeing_nothing_in_a_few_sessions_proves_nothing, 0, 3);
    tcase_add_test(quick, slow_machines_that_a_small_side_could_have_missed_are_no_regression);
    tcase_add_test(quick, sessions_that_are_all_alike_still_leave_the_error_of_counting);
    tcase_add_loop_test(soak, the_gate_keeps_its_error_rates_over_many_runs, 0, 7);
}
