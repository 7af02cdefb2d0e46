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
    METRICS = METRIC_FIRST_CAUSE + MEASURES - MEASURE_CPU,
};

/* A percentile of the frame times, or else scale * sum / per. */
struct metric {
    const char *name;
    const char *label;
    double percentile;
    enum measure sum;
    enum measure per;
    double scale;
    enum measure events; /* the count of the events that `sum` adds up */
};

extern const struct metric metrics[METRICS];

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
                      struct finding findings[METRICS]);

#endif
