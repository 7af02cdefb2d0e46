#include "common/compare/metrics.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/sort.h"

#define RESAMPLES 2000
/* How many units one step of a vectorized sum adds up. */
#define LANES 16
#define DIGIT_BITS 15
#define BISECTION_STEPS 50
#define MIN_FREE_SHARE 0.01
#define HOUR_S 3600
/* The ratio of a bucket's upper bound to its lower: 2^(1/32), rounded up. */
#define BUCKET_RATIO 1.0219

#define PERCENTILE(text, percent)                                                                \
    {                                                                                            \
        .name = "p" text "_ms", .label = "Frame time p" #percent ", ms", .percentile = (percent) \
    }
#define CAUSE(text, measure)                                                                      \
    {                                                                                             \
        "cause_" text "_per_hour", "Cause " text ", per h", 0, measure, MEASURE_CAUSES_S, HOUR_S, \
            measure                                                                               \
    }
#define MEAN_OF(family)                                                                            \
    {                                                                                              \
        "mean_ms", "mean frame time", 0, MEASURE_OF(family, TOTAL_MS), MEASURE_OF(family, FRAMES), \
            1, MEASURES                                                                            \
    }
#define HICCUPS_OF(family)                                                      \
    {                                                                           \
        "hiccups_per_hour", "hiccups per hour", 0, MEASURE_OF(family, HICCUPS), \
            MEASURE_OF(family, PLAYED_S), HOUR_S, MEASURE_OF(family, HICCUPS)   \
    }

const struct metric metrics[ALL_METRICS] = {
    {"hiccups_per_hour", "Hiccups per hour", 0, MEASURE_HICCUPS, MEASURE_FAMILY_S, HOUR_S,
     MEASURE_HICCUPS},
    {"time_lost_s_per_hour", "Time lost, s per hour", 0, MEASURE_LOST_MS, MEASURE_FAMILY_S,
     HOUR_S / 1e3, MEASURE_HICCUPS},
    PERCENTILE("50", 50),
    PERCENTILE("95", 95),
    PERCENTILE("99", 99),
    PERCENTILE("99_9", 99.9),
    {"hangs_per_hour", "Hangs per hour", 0, MEASURE_HANGS, MEASURE_PLAYED_S, HOUR_S, MEASURE_HANGS},
    {"abnormal_ends_percent", "Abnormal ends, %", 0, MEASURE_ABNORMAL_ENDS, MEASURE_ENDS, 100,
     MEASURE_ABNORMAL_ENDS},
    CAUSE("cpu", MEASURE_CPU),
    CAUSE("scheduler", MEASURE_SCHEDULER),
    CAUSE("io", MEASURE_IO),
    CAUSE("blocked", MEASURE_BLOCKED),
    CAUSE("gpu", MEASURE_GPU),
    CAUSE("shader", MEASURE_SHADER),
    CAUSE("unknown", MEASURE_UNKNOWN),
    MEAN_OF(FAMILY_CPU),
    HICCUPS_OF(FAMILY_CPU),
    MEAN_OF(FAMILY_GPU),
    HICCUPS_OF(FAMILY_GPU),
    MEAN_OF(FAMILY_PRESENT),
    HICCUPS_OF(FAMILY_PRESENT),
};

/* How often each unit is drawn, in each resample: for A, for B, and for `subsample` below. */
struct draws {
    uint8_t *times[3]; /* the units of one round lie together */
};

/* One side's observed totals, and each metric's value in each bootstrap resample. */
struct sample {
    const struct cell_list *units;
    struct metric_totals totals;
    double resampled[][RESAMPLES];
};

void metric_totals_add(struct metric_totals *totals, const struct cell *cell)
{
    for (size_t i = 0; i < MEASURES; i++)
        totals->sums[i] += (double)cell->sums[i] / MEASURE_ONE;
    histogram_range_add(&totals->frames, &cell->frames);
}

void metric_totals_free(struct metric_totals *totals)
{
    free(totals->frames.counts);
}

static double ratio_value(const struct metric *metric, double sum, double per)
{
    return per > 0 ? metric->scale * sum / per : NAN;
}

double metric_value(const struct metric *metric, const struct metric_totals *totals)
{
    if (metric->percentile > 0)
        return histogram_range_percentile_ms(&totals->frames, metric->percentile);
    return ratio_value(metric, totals->sums[metric->sum], totals->sums[metric->per]);
}

/* What erand48() gives, without its three calls into libc for each of millions of numbers. */
static double next_random(uint64_t *state)
{
    *state = (*state * UINT64_C(0x5deece66d) + 11) % (UINT64_C(1) << 48);
    return (double)(int64_t)*state * 0x1p-48;
}

static uint8_t *draw(size_t units, size_t size, uint64_t *seed)
{
    uint8_t *times = xcalloc(RESAMPLES * units + LANES, 1);
    for (size_t round = 0; round < RESAMPLES; round++)
        for (size_t i = 0; i < size; i++)
            times[round * units + (size_t)(int)(next_random(seed) * (double)units)]++;
    return times;
}

struct draws *draws_new(size_t a_units, size_t b_units)
{
    uint64_t seed = UINT64_C(0x757063636869);
    struct draws *draws = xcalloc(1, sizeof *draws);
    draws->times[0] = draw(a_units, a_units, &seed);
    draws->times[1] = draw(b_units, b_units, &seed);
    if (a_units != b_units)
        draws->times[2] = draw(max_u64(a_units, b_units), min_u64(a_units, b_units), &seed);
    return draws;
}

void draws_free(struct draws *draws)
{
    for (size_t i = 0; i < COUNT_OF(draws->times); i++)
        free(draws->times[i]);
    free(draws);
}

/*
 * One value of each unit, split into digits of DIGIT_BITS. Resampling spends its time multiplying
 * these, and compilers vectorize products of 16 bits but not those of 64.
 */
struct digits {
    size_t steps;   /* of LANES units each; the last one is padded with zeros */
    size_t places;  /* of the largest value */
    int16_t *items; /* the units of one place lie together */
};

static struct digits digits_of(const uint64_t *values, size_t units)
{
    struct digits digits = {.steps = (units + LANES - 1) / LANES};
    uint64_t bits = 0;
    for (size_t i = 0; i < units; i++)
        bits |= values[i];
    for (; bits; bits >>= DIGIT_BITS)
        digits.places++;
    digits.items = xcalloc(digits.places * digits.steps * LANES, sizeof *digits.items);
    for (size_t place = 0; place < digits.places; place++)
        for (size_t i = 0; i < units; i++)
            digits.items[place * digits.steps * LANES + i] =
                (int16_t)((values[i] >> place * DIGIT_BITS) % (1U << DIGIT_BITS));
    return digits;
}

/*
 * The sum of the values in one resample, in which unit i is drawn `times[i]` times. The loop runs
 * to a multiple of LANES, so it reads a few of the next round's `times` too. Their digits are 0.
 */
static uint64_t drawn_sum(const uint8_t *times, const struct digits *digits)
{
    uint64_t sum = 0;
    for (size_t place = 0; place < digits->places; place++) {
        const int16_t *items = digits->items + place * digits->steps * LANES;
        int32_t part = 0; /* A round draws only some hundreds of units, so this cannot overflow. */
        for (size_t i = 0; i < digits->steps * LANES; i++)
            part += times[i] * items[i];
        sum += (uint64_t)part << place * DIGIT_BITS;
    }
    return sum;
}

static void resample_measure(const struct cell_list *units, const uint8_t *times,
                             enum measure measure, double sums[RESAMPLES])
{
    uint64_t *values = xcalloc(units->count, sizeof *values);
    for (size_t i = 0; i < units->count; i++)
        values[i] = units->items[i]->sums[measure];
    struct digits digits = digits_of(values, units->count);
    for (size_t round = 0; round < RESAMPLES; round++, times += units->count)
        sums[round] = (double)drawn_sum(times, &digits) / MEASURE_ONE;
    free(digits.items);
    free(values);
}

static void resample_ratios(struct sample *sample, const uint8_t *times, size_t metric_count)
{
    double *sums[MEASURES] = {0};
    for (size_t i = 0; i < metric_count; i++) {
        const struct metric *metric = &metrics[i];
        if (metric->percentile > 0)
            continue;
        const enum measure needed[] = {metric->sum, metric->per};
        for (size_t k = 0; k < COUNT_OF(needed); k++) {
            if (sums[needed[k]])
                continue;
            sums[needed[k]] = xcalloc(RESAMPLES, sizeof(double));
            if (sample->totals.sums[needed[k]] > 0)
                resample_measure(sample->units, times, needed[k], sums[needed[k]]);
        }
        for (size_t round = 0; round < RESAMPLES; round++)
            sample->resampled[i][round] =
                ratio_value(metric, sums[metric->sum][round], sums[metric->per][round]);
    }
    for (size_t i = 0; i < MEASURES; i++)
        free(sums[i]);
}

/* For each filled slot of a side, how many frames each unit has up to and in it. */
struct cumulative {
    size_t units;
    size_t count;
    size_t slots[HISTOGRAM_SLOTS];
    struct digits frames[HISTOGRAM_SLOTS];
};

static struct cumulative *accumulate(const struct sample *sample)
{
    struct cumulative *table = xcalloc(1, sizeof *table);
    table->units = sample->units->count;
    uint64_t *frames = xcalloc(table->units, sizeof *frames);
    const struct histogram_range *all = &sample->totals.frames;
    for (size_t slot = all->first_slot; slot < all->first_slot + all->slot_count; slot++) {
        if (all->counts[slot - all->first_slot] == 0)
            continue;
        for (size_t i = 0; i < table->units; i++) {
            const struct histogram_range *unit = &sample->units->items[i]->frames;
            if (slot >= unit->first_slot && slot < unit->first_slot + unit->slot_count)
                frames[i] += unit->counts[slot - unit->first_slot];
        }
        table->slots[table->count] = slot;
        table->frames[table->count++] = digits_of(frames, table->units);
    }
    free(frames);
    return table;
}

static uint64_t frames_up_to(const struct cumulative *table, size_t row, const uint8_t *times)
{
    return drawn_sum(times, &table->frames[row]);
}

/*
 * The first row that reaches the rank. It bisects, after trying the row `guess` and its neighbor.
 */
static size_t find_rank(const struct cumulative *table, const uint8_t *times, uint64_t rank,
                        size_t guess)
{
    size_t low = 0, high = table->count - 1;
    for (unsigned step = 0; low < high; step++) {
        size_t row = step < 2 ? max_u64(low, min_u64(guess, high - 1)) : (low + high) / 2;
        if (frames_up_to(table, row, times) >= rank)
            high = row;
        else
            low = row + 1;
    }
    return low;
}

/* As histogram_range_percentile_ms(), but without adding up a histogram for each resample. */
static void resample_percentiles(struct sample *sample, const uint8_t *times)
{
    struct cumulative *table = accumulate(sample);
    size_t rows[METRIC_P99_9 + 1] = {0};
    for (size_t round = 0; round < RESAMPLES; round++, times += table->units) {
        uint64_t total = table->count ? frames_up_to(table, table->count - 1, times) : 0;
        for (size_t i = METRIC_P50; i <= METRIC_P99_9; i++) {
            sample->resampled[i][round] = NAN;
            if (total == 0)
                continue;
            uint64_t rank =
                nearest_rank(total, (uint64_t)llround(metrics[i].percentile * 1000), 100000);
            rows[i] = find_rank(table, times, rank, rows[i]);
            sample->resampled[i][round] = histogram_slot_ms(table->slots[rows[i]]);
        }
    }
    for (size_t row = 0; row < table->count; row++)
        free(table->frames[row].items);
    free(table);
}

static struct sample *resample(const struct cell_list *units, const uint8_t *times,
                               size_t metric_count)
{
    struct sample *sample = xcalloc(1, sizeof *sample + metric_count * sizeof *sample->resampled);
    sample->units = units;
    for (size_t i = 0; i < units->count; i++)
        metric_totals_add(&sample->totals, units->items[i]);
    resample_ratios(sample, times, metric_count);
    if (metric_count > METRIC_P50)
        resample_percentiles(sample, times);
    return sample;
}

static void sample_free(struct sample *sample)
{
    if (sample)
        metric_totals_free(&sample->totals);
    free(sample);
}

static double units_with(const struct sample *sample, enum measure measure)
{
    size_t count = 0;
    for (size_t i = 0; i < sample->units->count; i++)
        count += sample->units->items[i]->sums[measure] > 0;
    return (double)count;
}

/* The z value of a two-sided confidence interval. */
static double normal_z(int confidence_percent)
{
    return confidence_percent == 95 ? 1.959964 : 2.575829;
}

/*
 * Resampling few units gives too narrow an interval. Returns the factor that widens it to Student's
 * t interval. The t quantile comes from Fisher's expansion.
 */
static double widening(int confidence_percent, double freedom, double units)
{
    double zz = pow(normal_z(confidence_percent), 2);
    double t_over_z = 1 + (zz + 1) / (4 * freedom) +
                      ((5 * zz + 16) * zz + 3) / (96 * pow(freedom, 2)) +
                      (((3 * zz + 19) * zz + 17) * zz - 15) / (384 * pow(freedom, 3));
    return t_over_z * sqrt(units / (units - 1));
}

/* With a `sign` of 1, the value that `tail` others lie below; with -1, above. It skips NaN. */
static double tail_value(const double values[RESAMPLES], size_t tail, double sign)
{
    double lowest[RESAMPLES]; /* ascending */
    for (size_t i = 0; i <= tail; i++)
        lowest[i] = INFINITY;
    for (size_t i = 0; i < RESAMPLES; i++) {
        double value = sign * values[i];
        if (!(value < lowest[tail]))
            continue;
        size_t at = tail;
        for (; at > 0 && value < lowest[at - 1]; at--)
            lowest[at] = lowest[at - 1];
        lowest[at] = value;
    }
    return sign * lowest[tail];
}

static struct estimate interval(double value, const double resampled[RESAMPLES],
                                int confidence_percent, double widen)
{
    size_t count = 0;
    for (size_t i = 0; i < RESAMPLES; i++)
        count += isnan(resampled[i]) ? 0 : 1;
    if (count == 0)
        return (struct estimate){value, NAN, NAN};
    size_t tail = count * (size_t)(100 - confidence_percent) / 200;
    return (struct estimate){value, value - widen * fmax(0, value - tail_value(resampled, tail, 1)),
                             value + widen * fmax(0, tail_value(resampled, tail, -1) - value)};
}

static void include(struct estimate *estimate, double low, double high)
{
    estimate->low = fmin(estimate->low, low);
    estimate->high = fmax(estimate->high, high);
}

/*
 * How many events there could have been. Only a share, such as that of abnormal ends, has a limit.
 */
static double trials_of(const struct metric *metric, const struct sample *sample)
{
    return metric->per == MEASURE_ENDS ? sample->totals.sums[metric->per] : INFINITY;
}

/* The score interval for the mean of a binomial or Poisson count; `sign` picks the end. */
static double count_bound(double count, double trials, double z, double sign)
{
    double spread = z * sqrt(count * (1 - count / trials) + z * z / 4);
    return (count + z * z / 2 + sign * spread) / (1 + z * z / trials);
}

static struct estimate estimate_side(size_t index, const struct sample *sample, double units,
                                     int confidence_percent)
{
    const struct metric *metric = &metrics[index];
    double value = metric_value(metric, &sample->totals);
    /* With no events, a count still has a Poisson upper bound, but a sum of durations has none. */
    if (units < MIN_SESSIONS || (value == 0 && metric->sum != metric->events))
        return (struct estimate){value, NAN, NAN};
    struct estimate estimate = interval(value, sample->resampled[index], confidence_percent,
                                        widening(confidence_percent, units - 1, units));
    if (metric->percentile > 0) {
        include(&estimate, value / sqrt(BUCKET_RATIO), value * sqrt(BUCKET_RATIO));
    } else if (metric->sum == metric->events) {
        double count = sample->totals.sums[metric->sum], z = normal_z(confidence_percent);
        double each = metric->scale / sample->totals.sums[metric->per];
        double trials = trials_of(metric, sample);
        include(&estimate, each * count_bound(count, trials, z, -1),
                each * count_bound(count, trials, z, 1));
    }
    estimate.low = fmax(0, estimate.low);
    if (index == METRIC_ABNORMAL_ENDS)
        estimate.high = fmin(100, estimate.high);
    return estimate;
}

/* Maps the ratio b / a onto -1 to 1, so that it stays finite when a is zero. */
static double contrast(double a, double b)
{
    return a + b == 0 ? 0 : (b - a) / (a + b);
}

static double ratio_of(double of_contrast)
{
    return of_contrast >= 1    ? INFINITY
           : of_contrast <= -1 ? 0
                               : (1 + of_contrast) / (1 - of_contrast);
}

/*
 * Fisher's exact test, with the mid-p value. Returns how many of the `busy` side's units must have
 * events, before chance no longer explains that none of the `quiet` side's has any. The result is
 * interpolated between whole numbers. With MIN_SESSIONS on each side it is below `busy`.
 */
static double significant_units(double quiet, double busy, int confidence_percent)
{
    double level = (100 - confidence_percent) / 100.0, chance = 1;
    for (unsigned count = 0;; count++) {
        double step = (busy - count) / (quiet + busy - count);
        if (chance * step <= level)
            return count + log(level / chance) / log(step);
        chance *= step;
    }
}

/* How many units would still have events, if each event were kept with that probability. */
static double units_after_thinning(const struct sample *sample, enum measure events, double keep)
{
    double count = 0;
    for (size_t i = 0; i < sample->units->count; i++)
        count += 1 - pow(1 - keep, (double)sample->units->items[i]->sums[events] / MEASURE_ONE);
    return count;
}

/* The share of the metric's denominator in which an event could start: not during a hiccup. */
static double free_share(const struct metric *metric, const struct sample *sample)
{
    const double *sums = sample->totals.sums;
    if (metric->per == MEASURE_ENDS || sums[MEASURE_FAMILY_S] == 0)
        return 1;
    return fmax(MIN_FREE_SHARE, 1 - sums[MEASURE_LOST_MS] / 1e3 / sums[MEASURE_FAMILY_S]);
}

static double exposure_per_unit(const struct metric *metric, const struct sample *sample)
{
    return free_share(metric, sample) * sample->totals.sums[metric->per] /
           units_with(sample, metric->per);
}

/* The least share of its events with which `needed` units still have any. */
static double least_keep(const struct sample *sample, enum measure events, double needed)
{
    double affected = units_with(sample, events);
    if (affected <= needed)
        return needed / affected;
    double low = 0, high = 1;
    for (int step = 0; step < BISECTION_STEPS; step++) {
        double keep = (low + high) / 2;
        if (units_after_thinning(sample, events, keep) < needed)
            low = keep;
        else
            high = keep;
    }
    return high;
}

/*
 * The lower bound of busy / quiet, where the quiet side has no event at all. Events come in bursts,
 * so the evidence is the number of units that have any. If the true ratio is r, then the busy side
 * would be like the quiet one with only one in r of its events. Find the r at which the two could
 * no longer be told apart.
 */
static double least_ratio_to_none(const struct metric *metric, const struct sample *quiet,
                                  const struct sample *busy, int confidence_percent)
{
    double needed = significant_units(units_with(quiet, metric->per), units_with(busy, metric->per),
                                      confidence_percent);
    double ratio = exposure_per_unit(metric, quiet) / exposure_per_unit(metric, busy) /
                   least_keep(busy, metric->events, needed);
    /*
     * `ratio` compares the rates in the time outside hiccups. Hiccups add to the played time, so
     * the rate per played hour rises less.
     */
    return fmin(ratio, 1 + (ratio - 1) * free_share(metric, busy));
}

/*
 * Resampling underestimates the error of rare events: no hang in five sessions would give an
 * interval of zero width. So widen the interval to include the one that the counts alone give.
 */
static void include_counting_error(struct estimate *ratio, const struct metric *metric,
                                   struct sample *const samples[2], int confidence_percent)
{
    double a = samples[0]->totals.sums[metric->events], b = samples[1]->totals.sums[metric->events];
    if (a == 0) {
        include(ratio, least_ratio_to_none(metric, samples[0], samples[1], confidence_percent),
                INFINITY);
        return;
    }
    if (b == 0) {
        include(ratio, 0,
                1 / least_ratio_to_none(metric, samples[1], samples[0], confidence_percent));
        return;
    }
    /* Wilson's interval for B's part of all events. A share varies less the nearer it is to 1. */
    double z = normal_z(confidence_percent);
    z *=
        sqrt(1 - (a + b) / (trials_of(metric, samples[0]) + trials_of(metric, samples[1]) + z * z));
    double scale = ratio->value * a / b;
    double spread = z * sqrt(a * b / (a + b) + z * z / 4), pull = z * z / 2;
    include(ratio, scale * (b + pull - spread) / (a + pull + spread),
            scale * (b + pull + spread) / (a + pull - spread));
}

static struct estimate estimate_ratio(size_t index, struct sample *const samples[2],
                                      const double units[2], int confidence_percent)
{
    const struct metric *metric = &metrics[index];
    double seen = contrast(metric_value(metric, &samples[0]->totals),
                           metric_value(metric, &samples[1]->totals));
    double a = units[0], b = units[1];
    if (fmin(a, b) < MIN_SESSIONS)
        return (struct estimate){ratio_of(seen), NAN, NAN};

    double resampled[RESAMPLES];
    for (size_t i = 0; i < RESAMPLES; i++)
        resampled[i] = contrast(samples[0]->resampled[index][i], samples[1]->resampled[index][i]);
    /* Welch's degrees of freedom, assuming that the units of both sides have equal variance. */
    double freedom = pow(1 / a + 1 / b, 2) / (1 / (a * a * (a - 1)) + 1 / (b * b * (b - 1)));
    struct estimate found = interval(seen, resampled, confidence_percent,
                                     widening(confidence_percent, freedom, fmin(a, b)));
    struct estimate ratio = {ratio_of(seen), ratio_of(found.low), ratio_of(found.high)};

    if (metric->percentile > 0) {
        /* Each side's time may be anywhere in its bucket. */
        include(&ratio, ratio.value / BUCKET_RATIO, ratio.value * BUCKET_RATIO);
    } else if (metric->events != MEASURES) {
        include_counting_error(&ratio, metric, samples, confidence_percent);
    }
    return ratio;
}

/*
 * Ten sessions seldom include the slow machines that make the tail of a hundred. `subsample` draws
 * as many units from the larger side as the smaller side has. Widen the interval to at least as
 * much as those draws vary.
 */
static void include_missed_tail(struct estimate *ratio, size_t index,
                                const struct sample *subsample, size_t smaller_side,
                                int confidence_percent)
{
    double value = metric_value(&metrics[index], &subsample->totals);
    struct estimate few = interval(value, subsample->resampled[index], confidence_percent, 1);
    if (smaller_side == 0)
        include(ratio, ratio->value * few.low / value, ratio->value * few.high / value);
    else
        include(ratio, ratio->value * value / few.high, ratio->value * value / few.low);
}

static double units_behind(const struct metric *metric, const struct sample *sample)
{
    if (metric->percentile == 0)
        return units_with(sample, metric->per);
    size_t count = 0;
    for (size_t i = 0; i < sample->units->count; i++)
        count += sample->units->items[i]->frames.slot_count > 0;
    return (double)count;
}

static void estimate_first(size_t metric_count, const struct cell_list units[2],
                           const struct draws *draws, bool headline, struct finding *findings)
{
    struct sample *samples[2];
    for (size_t side = 0; side < 2; side++)
        samples[side] = resample(&units[side], draws->times[side], metric_count);
    size_t smaller = units[1].count < units[0].count;
    struct sample *subsample = NULL;
    if (draws->times[2])
        subsample = resample(&units[!smaller], draws->times[2], metric_count);

    for (size_t i = 0; i < metric_count; i++) {
        /* Each metric adds a chance of a false alarm, so all but the main one need 99%. */
        int confidence = headline && i == METRIC_HICCUPS ? 95 : 99;
        double counts[2];
        for (size_t side = 0; side < 2; side++) {
            counts[side] = units_behind(&metrics[i], samples[side]);
            findings[i].sides[side] = estimate_side(i, samples[side], counts[side], confidence);
        }
        struct estimate ratio = estimate_ratio(i, samples, counts, confidence);
        if (subsample && !isnan(ratio.low))
            include_missed_tail(&ratio, i, subsample, smaller, confidence);
        findings[i].change_percent = (struct estimate){
            100 * (ratio.value - 1), 100 * (ratio.low - 1), 100 * (ratio.high - 1)};
        findings[i].confidence_percent = confidence;
    }
    sample_free(subsample);
    sample_free(samples[0]);
    sample_free(samples[1]);
}

void metrics_estimate(const struct cell_list units[2], bool headline,
                      struct finding findings[ALL_METRICS])
{
    struct draws *draws = draws_new(units[0].count, units[1].count);
    estimate_first(ALL_METRICS, units, draws, headline, findings);
    draws_free(draws);
}

void metrics_estimate_hiccups(const struct cell_list units[2], const struct draws *draws,
                              struct finding findings[HICCUP_METRICS])
{
    estimate_first(HICCUP_METRICS, units, draws, false, findings);
}
