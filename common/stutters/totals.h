/* The totals of some hiccups, in bounded memory. */
#ifndef COMMON_STUTTERS_TOTALS_H
#define COMMON_STUTTERS_TOTALS_H

#include "common/stutters/distinct.h"

/* What a `hiccup` event says, or a sum of like ones. An unknown string is NULL or "". */
struct hiccup_sum {
    uint64_t count;
    uint64_t lost_ns;
    uint64_t worst_ns;
    uint64_t sessions; /* instead of `session_id`: a count of sessions that are in no other sum */
    const char *app;
    const char *version;
    const char *session_id;
    const char *scene;
    const char *cause;
    const char *zone;
    const char *modules;
    const char *stack;
    const char *stack_missing;
    const char *file;
    const char *holder_thread;
    const char *holder_stack;
};

/* Once a list is full, a new label replaces the one that lost the least time, if it lost more. */
#define MAX_LABELS 100

/* The values that a string had, the one that lost the most time first. */
struct labels {
    struct label {
        char *text;
        uint64_t lost_ns;
    } * items;
    size_t count;
};

/* Ignores NULL and "". */
void labels_add(struct labels *labels, const char *text, uint64_t lost_ns);

/* The first label, or NULL. */
const char *labels_top(const struct labels *labels);

/* All zero is empty. Sums stop at UINT64_MAX. */
struct stutter_totals {
    uint64_t count;
    uint64_t lost_ns;
    uint64_t worst_ns;
    struct distinct sessions;
    uint64_t counted_sessions; /* further ones, which a database has counted */
    struct labels versions;
    struct labels scenes;
    struct labels files;
    struct labels stack_missing;
};

void stutter_totals_add(struct stutter_totals *totals, const struct hiccup_sum *sum);
void stutter_totals_merge(struct stutter_totals *totals, const struct stutter_totals *other);
void stutter_totals_free(struct stutter_totals *totals);

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a + min_u64(b, UINT64_MAX - a);
}

#endif
