/* The stored events, cut down to what the page shows and grouped by game, session and scene. */
#ifndef CLI_PAGE_HISTORY_H
#define CLI_PAGE_HISTORY_H

#include "cli/base/format.h"
#include "cli/query/records.h"
#include "proto/session.h"

/* Totals of the intervals between frames. All zero is empty. */
struct totals {
    double frames;
    double played_s;
    double hiccups;
    double hiccups_ms;
    double causes[PROTO_CAUSES];
    double worst_ms;
    const struct window *worst; /* where that frame was */
};

enum {
    MEMORY_RESIDENT,
    MEMORY_GPU,
    MEMORY_KINDS,
};

/* What the page needs of one window. */
struct window {
    struct totals totals;
    char *histograms[FAMILIES];
    const char *scene; /* "" for none */
    enum proto_cause worst_cause;
    char *worst_zone; /* "" for none */
    double threshold_ms;
    double memory_mib[MEMORY_KINDS];
};

struct group {
    char *name;
    struct window **windows; /* oldest first */
    size_t count;
    struct totals totals;
};

/* In the order of their first events, until someone sorts them. */
struct groups {
    struct group **items;
    size_t count;
    void *by_name;
};

/* The group's name is the session's id. */
struct session {
    struct group group;
    char started[TIMESTAMP_SIZE];
    const char *version;
    char *end_reason; /* NULL without a session_end */
    bool has_start;   /* a session_start, and so a session_end to come */
    unsigned hangs;
    double peak_mib;
    double frames_lost;
    cJSON *facts; /* the last values of a few fields that describe it */
};

struct game {
    struct group group;
    struct groups sessions;
    struct groups versions;
    struct groups scenes;
    char last_seen[TIMESTAMP_SIZE];
};

struct history {
    struct groups games;
    uint64_t events;
    char first[TIMESTAMP_SIZE], last[TIMESTAMP_SIZE];
};

static inline struct game *game_of(const struct group *group)
{
    return CONTAINER_OF(group, struct game, group);
}

static inline struct session *session_of(const struct group *group)
{
    return CONTAINER_OF(group, struct session, group);
}

/* Fills an empty history. Returns the exit status, having printed the cause of a failure. */
int history_read(struct history *history, const struct records_filter *filter);
void history_free(struct history *history);

/* A view of up to `count` of a group's windows. It needs no freeing. */
struct group group_part(const struct group *group, size_t first, size_t count);

/* Over all the group's frames of that family, each within 1.1%. NaN if there are none. */
void group_percentiles(const struct group *group, enum family family, const double *percents,
                       size_t count, double *out_ms);

#endif
