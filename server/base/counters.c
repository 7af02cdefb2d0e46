#include "server/base/counters.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/text.h"

#define MAX_LABELS 2

#define RECENT ", today and yesterday in UTC."
#define HEADLINE(id, name, help)                                                                 \
    [GAUGE_FIRST_OF_GAME + HEADLINE_##id] = {"hiccup_app_" name, "gauge", {"app"}, help RECENT}, \
                           [GAUGE_FIRST_OF_VERSION + HEADLINE_##id] = {                          \
                               "hiccup_version_" name, "gauge", {"app", "version"}, help RECENT}

/* A family of one game has `app` as its first label. */
static const struct family {
    const char *name;
    const char *type;
    const char *labels[MAX_LABELS];
    const char *help;
} families[COUNTERS] = {
    [COUNTER_REQUESTS] = {"hiccup_http_requests_total",
                          "counter",
                          {"route", "code"},
                          "Requests that were answered."},
    [HISTOGRAM_REQUEST_TIME] = {"hiccup_http_request_duration_seconds",
                                "histogram",
                                {"route"},
                                "Time from a request's headers until its answer is ready."},
    [GAUGE_CONNECTIONS] = {"hiccup_http_connections", "gauge", {0}, "Open connections."},
    [COUNTER_EVENTS] = {"hiccup_events_total",
                        "counter",
                        {"app", "outcome"},
                        "Events that were accepted, invalid, ignored, or failed to be stored."},
    [GAUGE_WRITE_FAILURE_TIME] = {"hiccup_store_write_failure_timestamp_seconds",
                                  "gauge",
                                  {0},
                                  "When the latest write of events failed, or 0 if it succeeded."},
    [COUNTER_ALERT_POSTS] = {"hiccup_alert_posts_total",
                             "counter",
                             {"app", "outcome"},
                             "Posts to a webhook that were sent or failed."},
    [GAUGE_ALERT_CHECK_TIME] = {"hiccup_alert_check_timestamp_seconds",
                                "gauge",
                                {"app"},
                                "When this server last checked the game for alerts."},

    [GAUGE_BUILD] = {"hiccup_build_info", "gauge", {"version"}, "The server's version. Always 1."},
    [GAUGE_ALERTS_WAITING] = {"hiccup_alerts_waiting",
                              "gauge",
                              {"app"},
                              "Alerts that the webhook has not taken yet."},
    [GAUGE_FREE_BYTES] = {"hiccup_data_free_bytes",
                          "gauge",
                          {0},
                          "Free space in the data folder's file system."},
    [GAUGE_START_TIME] = {"process_start_time_seconds", "gauge", {0}, "When the server started."},
    [COUNTER_CPU_TIME] = {"process_cpu_seconds_total", "counter", {0}, "User and system CPU time."},
    [GAUGE_RESIDENT_BYTES] = {"process_resident_memory_bytes", "gauge", {0}, "Resident memory."},
    [GAUGE_OPEN_FILES] = {"process_open_fds", "gauge", {0}, "Open file descriptors."},
    [GAUGE_MAX_FILES] = {"process_max_fds", "gauge", {0}, "The limit of open file descriptors."},

    HEADLINE(SESSIONS, "sessions", "Sessions"),
    HEADLINE(PLAYED, "played_seconds", "Time played"),
    HEADLINE(HICCUPS, "hiccups_per_hour", "Hiccups per hour played"),
    HEADLINE(LOST_TIME, "lost_time_ratio", "The share of the time played that hiccups took"),
    HEADLINE(SLOW_SESSIONS, "slow_sessions_ratio", "The share of sessions that were slow"),
    HEADLINE(HANGS, "hangs_per_hour", "Hangs per hour played"),
    HEADLINE(ABNORMAL_ENDS, "abnormal_ends_ratio", "The share of ends that were abnormal"),
    HEADLINE(P50, "frame_time_p50_seconds", "The median frame time"),
    HEADLINE(P99, "frame_time_p99_seconds", "The 99th percentile of frame times"),
};

static const double bucket_bounds[] = {0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60};

struct series {
    char *labels[MAX_LABELS];
    double value;                              /* of a histogram, the sum */
    uint64_t buckets[COUNT_OF(bucket_bounds)]; /* cumulative */
    uint64_t count;
};

struct counters {
    pthread_mutex_t lock;
    struct series_list {
        struct series *items;
        size_t count;
    } lists[COUNTERS];
};

struct counters *counters_new(void)
{
    struct counters *counters = xcalloc(1, sizeof *counters);
    pthread_mutex_init(&counters->lock, NULL);
    return counters;
}

void counters_free(struct counters *counters)
{
    for (struct series_list *list = counters->lists; list < counters->lists + COUNTERS; list++) {
        for (size_t i = 0; i < list->count; i++)
            for (size_t k = 0; k < MAX_LABELS; k++)
                free(list->items[i].labels[k]);
        free(list->items);
    }
    free(counters);
}

static size_t label_count(const struct family *family)
{
    size_t count = 0;
    while (count < MAX_LABELS && family->labels[count])
        count++;
    return count;
}

/* Locks the counters, and adds the series if need be. */
static struct series *lock_series(struct counters *counters, enum counter counter,
                                  const char *const labels[])
{
    pthread_mutex_lock(&counters->lock);
    struct series_list *list = &counters->lists[counter];
    size_t count = label_count(&families[counter]);
    for (size_t i = 0; i < list->count; i++) {
        size_t same = 0;
        while (same < count && !strcmp(list->items[i].labels[same], labels[same]))
            same++;
        if (same == count)
            return &list->items[i];
    }
    list->items = array_grow(list->items, list->count, sizeof *list->items);
    struct series *series = &list->items[list->count++];
    *series = (struct series){0};
    for (size_t i = 0; i < count; i++)
        series->labels[i] = xstrdup(labels[i]);
    return series;
}

void counters_add(struct counters *counters, enum counter counter, const char *const labels[],
                  double amount)
{
    struct series *series = lock_series(counters, counter, labels);
    series->value += amount;
    series->count++;
    for (size_t i = 0; i < COUNT_OF(bucket_bounds); i++)
        series->buckets[i] += amount <= bucket_bounds[i];
    pthread_mutex_unlock(&counters->lock);
}

void counters_set(struct counters *counters, enum counter counter, const char *const labels[],
                  double value)
{
    lock_series(counters, counter, labels)->value = value;
    pthread_mutex_unlock(&counters->lock);
}

double counters_get(struct counters *counters, enum counter counter, const char *const labels[])
{
    double value = lock_series(counters, counter, labels)->value;
    pthread_mutex_unlock(&counters->lock);
    return value;
}

void counters_merge(struct counters *counters, const struct counters *from)
{
    for (enum counter counter = 0; counter < COUNTERS; counter++) {
        for (size_t i = 0; i < from->lists[counter].count; i++) {
            const struct series *series = &from->lists[counter].items[i];
            counters_set(counters, counter, (const char *const *)series->labels, series->value);
        }
    }
}

/* Prometheus takes an empty label for none, so that is left out. */
static void add_label(struct buffer *labels, const char *name, const char *raw)
{
    if (!*raw)
        return;
    char *value = text_valid(raw);
    buffer_printf(labels, "%s%s=\"", labels->size ? "," : "", name);
    for (const char *at = value; *at; at++)
        buffer_printf(labels, strchr("\\\"\n", *at) ? "\\%c" : "%c", *at == '\n' ? 'n' : *at);
    buffer_add_text(labels, "\"");
    free(value);
}

static void print_sample(struct buffer *out, const struct family *family, const char *suffix,
                         const struct series *series, const char *bound, double value)
{
    struct buffer labels = {0};
    for (size_t i = 0; i < label_count(family); i++)
        add_label(&labels, family->labels[i], series->labels[i]);
    add_label(&labels, "le", bound);
    buffer_printf(out, labels.size ? "%s%s{%s} %.15g\n" : "%s%s%s %.15g\n", family->name, suffix,
                  buffer_text(&labels), value);
    buffer_free(&labels);
}

static void print_histogram(struct buffer *out, const struct family *family,
                            const struct series *series)
{
    for (size_t i = 0; i < COUNT_OF(bucket_bounds); i++) {
        char bound[16];
        snprintf(bound, sizeof bound, "%g", bucket_bounds[i]);
        print_sample(out, family, "_bucket", series, bound, (double)series->buckets[i]);
    }
    print_sample(out, family, "_bucket", series, "+Inf", (double)series->count);
    print_sample(out, family, "_sum", series, "", series->value);
    print_sample(out, family, "_count", series, "", (double)series->count);
}

static void print_family(struct buffer *out, const struct family *family,
                         const struct series_list *list, const char *app)
{
    if (app && (!family->labels[0] || strcmp(family->labels[0], "app") != 0))
        return;
    size_t start = out->size;
    for (size_t i = 0; i < list->count; i++) {
        const struct series *series = &list->items[i];
        if (app && strcmp(series->labels[0], app) != 0)
            continue;
        if (out->size == start)
            buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
                          family->name, family->type);
        if (!strcmp(family->type, "histogram"))
            print_histogram(out, family, series);
        else
            print_sample(out, family, "", series, "", series->value);
    }
}

void counters_print(struct counters *counters, const char *app, struct buffer *out)
{
    pthread_mutex_lock(&counters->lock);
    for (enum counter i = 0; i < COUNTERS; i++)
        print_family(out, &families[i], &counters->lists[i], app);
    pthread_mutex_unlock(&counters->lock);
}
