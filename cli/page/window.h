/* The figures of one window, or of the part of it that one scene had. */
#ifndef CLI_PAGE_WINDOW_H
#define CLI_PAGE_WINDOW_H

#include "cli/base/format.h"

/* Besides the causes, there is hiccup time that the events do not divide among them. */
enum {
    CAUSE_MIXED = PROTO_CAUSES,
    CAUSE_PARTS,
};

struct cause_times {
    double ms[CAUSE_PARTS];
    bool in_mixed[PROTO_CAUSES]; /* some of the mixed time is this cause's */
};

/* Totals of the intervals between frames. All zero is empty. */
struct totals {
    double frames;
    double played_s;
    double hiccups;
    double hiccups_ms;
    double causes[PROTO_CAUSES]; /* counts of hiccups */
    struct cause_times times;
    double worst_ms;
};

enum {
    MEMORY_RESIDENT,
    MEMORY_GPU,
    MEMORY_KINDS,
};

struct window {
    struct totals totals;
    char *histograms[FAMILIES];
    double from_s; /* in the session's played time */
    double threshold_ms;
    double memory_mib[MEMORY_KINDS];
};

/* `fields` are an event's properties, or those of a part (common/events/parts.h). */
ALLOCATES struct window *page_window_new(const cJSON *fields, double from_s);
void page_window_free(struct window *window);

static inline double window_end_s(const struct window *window)
{
    return window->from_s + window->totals.played_s;
}

void totals_add(struct totals *sum, const struct totals *more);

/* A field of the `present_` family, or 0 if it is missing. */
double get_present(const cJSON *fields, const char *field);
enum proto_cause get_cause(const cJSON *fields, const char *field);

#endif
