#include "cli/page/window.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Here and below, fmax turns a missing value, which is NaN, into 0. */
double get_present(const cJSON *fields, const char *field)
{
    return fmax(get_family_amount(fields, FAMILY_PRESENT, field), 0);
}

enum proto_cause get_cause(const cJSON *fields, const char *field)
{
    const char *name = json_get_text(fields, field, "");
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        if (!strcmp(name, cause_name(cause)))
            return cause;
    return PROTO_CAUSE_UNKNOWN;
}

/* Returns false if the event has no cause's time. */
static bool read_cause_times(struct cause_times *times, const cJSON *fields)
{
    bool any = false;
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        times->ms[cause] = fmax(get_amount(fields, cause_time_field(cause).text), 0);
        any |= times->ms[cause] > 0;
    }
    return any;
}

/*
 * 0.1.0 sent each cause's count, and the length and cause of the worst hiccup. The time of the
 * other hiccups has a known cause only if they all have the same one.
 */
static void deduce_cause_times(struct totals *totals, enum proto_cause worst_cause)
{
    struct cause_times *times = &totals->times;
    bool has_worst = totals->causes[worst_cause] > 0;
    if (has_worst)
        times->ms[worst_cause] = fmin(totals->worst_ms, totals->hiccups_ms);

    int rest = CAUSE_MIXED, causes_left = 0;
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        times->in_mixed[cause] = totals->causes[cause] > (has_worst && cause == worst_cause);
        if (times->in_mixed[cause])
            rest = causes_left++ ? CAUSE_MIXED : (int)cause;
    }
    if (causes_left)
        times->ms[rest] += totals->hiccups_ms - times->ms[worst_cause];
    if (rest != CAUSE_MIXED)
        times->in_mixed[rest] = false;
}

static struct totals read_totals(const cJSON *fields)
{
    struct totals totals = {
        .frames = get_present(fields, FIELD(samples_amount)),
        .played_s = fmax(get_amount(fields, FIELD(total_time)), 0),
        .hiccups = get_present(fields, FIELD(hiccups_in_thousand_frames)),
        .hiccups_ms = get_present(fields, FIELD(hiccups_time)),
        .worst_ms = get_present(fields, FIELD(max_frame_time)),
    };
    if (totals.hiccups == 0)
        return totals;

    /* A window that records no causes has only hiccups of unknown cause. */
    double explained = 0;
    for (enum proto_cause cause = PROTO_CAUSE_UNKNOWN + 1; cause < PROTO_CAUSES; cause++)
        explained += totals.causes[cause] = fmax(get_amount(fields, cause_field(cause)), 0);
    totals.causes[PROTO_CAUSE_UNKNOWN] = fmax(totals.hiccups - explained, 0);
    if (!read_cause_times(&totals.times, fields))
        deduce_cause_times(&totals, get_cause(fields, FIELD(worst_hiccup_cause)));
    return totals;
}

struct window *page_window_new(const cJSON *fields, double from_s)
{
    struct window *window = xcalloc(1, sizeof *window);
    window->totals = read_totals(fields);
    for (enum family family = 0; family < FAMILIES; family++)
        window->histograms[family] = xstrdup(
            json_get_text(fields, family_field(family, FIELD(frame_time_histogram)).text, ""));
    /* These CPU times only repeat the intervals, and their line would cover that one. */
    if (json_has_text(fields, FIELD(cpu_time_source), "interval"))
        *window->histograms[FAMILY_CPU] = '\0';
    window->from_s = from_s;
    window->threshold_ms = get_amount(fields, FIELD(hiccups_threshold));
    window->memory_mib[MEMORY_RESIDENT] = get_amount(fields, FIELD(system_used_memory));
    window->memory_mib[MEMORY_GPU] = get_amount(fields, FIELD(gpu_used_memory));
    return window;
}

void page_window_free(struct window *window)
{
    for (enum family family = 0; family < FAMILIES; family++)
        free(window->histograms[family]);
    free(window);
}

void totals_add(struct totals *sum, const struct totals *more)
{
    sum->frames += more->frames;
    sum->played_s += more->played_s;
    sum->hiccups += more->hiccups;
    sum->hiccups_ms += more->hiccups_ms;
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++) {
        sum->causes[cause] += more->causes[cause];
        sum->times.in_mixed[cause] |= more->times.in_mixed[cause];
    }
    for (int part = 0; part < CAUSE_PARTS; part++)
        sum->times.ms[part] += more->times.ms[part];
    sum->worst_ms = fmax(sum->worst_ms, more->worst_ms);
}
