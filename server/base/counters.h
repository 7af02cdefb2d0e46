/*
 * The numbers of /metrics, and Prometheus's text format. Safe from any thread. counters.c has a
 * table with each one's name and labels. A label's value must never come from a request unchecked,
 * since each new one takes memory for good.
 */
#ifndef SERVER_BASE_COUNTERS_H
#define SERVER_BASE_COUNTERS_H

#include "common/base/buffer.h"

/* The figures that there is a gauge of for each game, and for each of its main versions. */
enum headline {
    HEADLINE_SESSIONS,
    HEADLINE_PLAYED,
    HEADLINE_HICCUPS,
    HEADLINE_LOST_TIME,
    HEADLINE_SLOW_SESSIONS,
    HEADLINE_HANGS,
    HEADLINE_ABNORMAL_ENDS,
    HEADLINE_P50,
    HEADLINE_P99,
    HEADLINES,
};

enum counter {
    COUNTER_REQUESTS,
    HISTOGRAM_REQUEST_TIME,
    GAUGE_CONNECTIONS,
    COUNTER_EVENTS,
    GAUGE_WRITE_FAILURE_TIME,
    COUNTER_ALERT_POSTS,
    GAUGE_ALERT_CHECK_TIME,

    GAUGE_BUILD,
    GAUGE_ALERTS_WAITING,
    GAUGE_FREE_BYTES,
    GAUGE_START_TIME,
    COUNTER_CPU_TIME,
    GAUGE_RESIDENT_BYTES,
    GAUGE_OPEN_FILES,
    GAUGE_MAX_FILES,

    GAUGE_FIRST_OF_GAME,
    GAUGE_FIRST_OF_VERSION = GAUGE_FIRST_OF_GAME + HEADLINES,
    COUNTERS = GAUGE_FIRST_OF_VERSION + HEADLINES,
};

/* The values of a counter's labels, in the table's order. NULL stands for none. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__})

ALLOCATES struct counters *counters_new(void);
void counters_free(struct counters *counters);

/* For a histogram, `amount` is one observation. */
void counters_add(struct counters *counters, enum counter counter, const char *const labels[],
                  double amount);
void counters_set(struct counters *counters, enum counter counter, const char *const labels[],
                  double value);
/* 0 if it was never set. */
double counters_get(struct counters *counters, enum counter counter, const char *const labels[]);

/* Sets each gauge that `from` has. No other thread may use `from` meanwhile. */
void counters_merge(struct counters *counters, const struct counters *from);

/* Appends all that were set, or with an `app` only those of that game. */
void counters_print(struct counters *counters, const char *app, struct buffer *out);

#endif
