/* The metrics that are compared, and their confidence intervals. docs/compare.md has the method. */
#ifndef COMMON_COMPARE_METRICS_H
#define COMMON_COMPARE_METRICS_H

#include "common/compare/side.h"

/* With fewer sessions than this on a side, a metric has no interval. */
#define MIN_SESSIONS 5

enum {
    METRIC_HICCUPS,
    METRIC_TIME_LOST,
    METRIC_P50,
    METRIC_P95,
    METRIC_P99,
    METRIC_P99_9,
    METRIC_HANGS,
    METRIC_ABNORMAL_ENDS,
    METRIC_FIRST_CAUSE,
    METRICS = METRIC_FIRST_CAUSE + MEASURE_FIRST_FAMILY - MEASURE_CPU,
    /* After those come a few metrics for each family, which can only give a warning. */
    METRICS_PER_FAMILY = 2,
    ALL_METRICS = METRICS + FAMILIES * METRICS_PER_FAMILY,
};

/* The first metric of a family is its mean frame time, and the second its hiccups per hour. */
#define FAMILY_METRIC(family, index) (METRICS + (family)*METRICS_PER_FAMILY + (index))

/* A percentile of the frame times, or else scale * sum / per. */
struct metric {
    const char *name;
    const char *label;
    double percentile;
    enum measure sum;
    enum measure per;
    double scale;
    enum measure events; /* the count of the events that `sum` adds up; MEASURES for a mean */
};

extern const struct metric metrics[ALL_METRICS];

/* The sum of some cells, with each measure in its own unit. All zero is empty. */
struct metric_totals {
    double sums[MEASURES];
    struct histogram_range frames;
};

void metric_totals_add(struct metric_totals *totals, const struct cell *cell);
void metric_totals_free(struct metric_totals *totals);

/* NaN if no event gives it. */
double metric_value(const struct metric *metric, const struct metric_totals *totals);

/* NaN is unknown. */
struct estimate {
    double value;
    double low;
    double high;
};

struct finding {
    struct estimate sides[2];
    struct estimate change_percent; /* infinite if A is zero and B is not */
    int confidence_percent;
};

/* Deterministic. Intervals are at 99%, but with `headline` that of METRIC_HICCUPS is at 95%. */
void metrics_estimate(const struct cell_list units[2], bool headline,
                      struct finding findings[ALL_METRICS]);

/*
 * The bootstrap's random choices. They depend only on the numbers of units, so they can be reused.
 */
ALLOCATES struct draws *draws_new(size_t a_units, size_t b_units);
void draws_free(struct draws *draws);

/*
 * What metrics_estimate() gives without `headline`, for METRIC_HICCUPS and METRIC_TIME_LOST only.
 */
#define HICCUP_METRICS (METRIC_TIME_LOST + 1)
void metrics_estimate_hiccups(const struct cell_list units[2], const struct draws *draws,
                              struct finding findings[HICCUP_METRICS]);

#endif
