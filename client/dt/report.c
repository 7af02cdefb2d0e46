/* The statistics of a finished run. */
#include <stdlib.h>

#include "client/dt/dt.h"

/* A smaller saving is rounding error, however steady the frames. */
#define MIN_SAVING_MS 1e-9
#define VSYNC_TOLERANCE 0.01

/* Newton's method, from above. sqrt() would make the game link libm. */
static double square_root(double value)
{
    if (value < 1e-30)
        return 0;
    double root = value + 1;
    for (;;) {
        double next = (root + value / root) / 2;
        if (next >= root * (1 - 1e-15))
            return next;
        root = next;
    }
}

static double mean_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static double std_dev_of(const double *values, size_t count)
{
    if (count < 2)
        return 0;
    double mean = mean_of(values, count), squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return square_root(squares / (double)(count - 1));
}

/* The 97.5% quantile of Student's t. Past the table, Fisher's expansion is within 0.001. */
static double student_t(uint32_t degrees)
{
    static const double first[] = {12.7062, 4.3027, 3.1824, 2.7764};
    if (degrees <= sizeof first / sizeof *first)
        return first[degrees - 1];
    double x = 1.0 / degrees;
    return 1.959964 + x * (2.372271 + x * (2.822499 + x * (2.555850 + x * 1.589534)));
}

/*
 * Each round gives one difference, between two blocks that are close in time. The interval is over
 * rounds, which shuffling makes independent; the frames within a block are not independent.
 */
static bool estimate_saving(hiccup_dt_result_double *result, const struct dt_run *run,
                            uint32_t config)
{
    uint32_t rounds = run->settings.rounds;
    double *savings = calloc(rounds, sizeof *savings);
    if (!savings)
        return false;
    for (uint32_t round = 0; round < rounds; round++) {
        uint32_t first = dt_round_start(run, round), count = dt_round_start(run, round + 1) - first;
        savings[round] = mean_of(run->times_ms[DT_BASELINE] + first, count) -
                         mean_of(run->times_ms[config] + first, count);
    }
    result->saving = result->saving_low = result->saving_high = mean_of(savings, rounds);
    if (rounds > 1) {
        double margin = student_t(rounds - 1) * std_dev_of(savings, rounds) / square_root(rounds);
        result->saving_low -= margin;
        result->saving_high += margin;
        result->has_interval = true;
        result->significant =
            result->saving_low > MIN_SAVING_MS || result->saving_high < -MIN_SAVING_MS;
    }
    free(savings);
    return true;
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static bool summarize(hiccup_dt_result_double *result, const struct dt_run *run, uint32_t config)
{
    size_t count = run->settings.samples;
    double *sorted = calloc(count, sizeof *sorted);
    result->sorted_times = sorted;
    result->name = strdup(dt_config_name(config));
    if (!sorted || !result->name)
        return false;
    memcpy(sorted, run->times_ms[config], count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_times);
    result->sample_count = count;
    result->median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    result->mean = mean_of(sorted, count);
    result->worst = sorted[count - 1];
    result->std_dev = std_dev_of(sorted, count);
    return config == DT_BASELINE || estimate_saving(result, run, config);
}

static bool convert_to_float(hiccup_dt_result_float *out, const hiccup_dt_result_double *result)
{
    float *sorted = calloc(result->sample_count, sizeof *sorted);
    if (!sorted)
        return false;
    for (size_t i = 0; i < result->sample_count; i++)
        sorted[i] = (float)result->sorted_times[i];
    *out = (hiccup_dt_result_float){
        .name = result->name,
        .sorted_times = sorted,
        .sample_count = result->sample_count,
        .median = (float)result->median,
        .mean = (float)result->mean,
        .worst = (float)result->worst,
        .std_dev = (float)result->std_dev,
        .saving = (float)result->saving,
        .saving_low = (float)result->saving_low,
        .saving_high = (float)result->saving_high,
        .has_interval = result->has_interval,
        .significant = result->significant,
    };
    return true;
}

/* Vsync shows as several medians at one refresh period, or as all at one or two periods. */
static bool looks_vsynced(const struct dt_report *report, uint32_t hz)
{
    size_t at_one = 0, at_two = 0;
    for (size_t i = 0; i < report->count; i++) {
        double refreshes = report->results[i].median * hz / 1000;
        if (refreshes < 1 - VSYNC_TOLERANCE)
            return false;
        at_one += refreshes < 1 + VSYNC_TOLERANCE;
        at_two += refreshes / 2 > 1 - VSYNC_TOLERANCE && refreshes / 2 < 1 + VSYNC_TOLERANCE;
    }
    return at_one >= 2 || (at_one && at_two && at_one + at_two == report->count);
}

static uint32_t find_vsync(const struct dt_report *report)
{
    static const uint32_t rates_hz[] = {30, 60, 72, 75, 90, 100, 120, 144, 165, 180, 240, 360};
    for (size_t i = 0; i < sizeof rates_hz / sizeof *rates_hz; i++)
        if (looks_vsynced(report, rates_hz[i]))
            return rates_hz[i];
    return 0;
}

static bool fill_report(struct dt_report *report, const struct dt_run *run)
{
    report->results = calloc(run->config_count, sizeof *report->results);
    report->float_results = calloc(run->config_count, sizeof *report->float_results);
    if (!report->results || !report->float_results)
        return false;
    report->count = run->config_count;
    for (uint32_t config = 0; config < run->config_count; config++)
        if (!summarize(&report->results[config], run, config) ||
            !convert_to_float(&report->float_results[config], &report->results[config]))
            return false;
    report->settings = run->settings;
    report->vsync_hz = find_vsync(report);
    report->zones_missed = 1 + dt_zone_count() - run->config_count;
    report->zones_overflowed = dt_zones_overflowed();
    report->frames_ignored = run->frames_ignored;
    report->table = dt_table(report);
    return report->table;
}

struct dt_report *dt_report_make(const struct dt_run *run)
{
    struct dt_report *report = calloc(1, sizeof *report);
    if (report && fill_report(report, run))
        return report;
    dt_report_free(report);
    return NULL;
}

void dt_report_free(struct dt_report *report)
{
    if (!report)
        return;
    for (size_t i = 0; i < report->count; i++) {
        free((void *)report->results[i].name);
        free((void *)report->results[i].sorted_times);
        free((void *)report->float_results[i].sorted_times);
    }
    free(report->results);
    free(report->float_results);
    free(report->table);
    free(report);
}
