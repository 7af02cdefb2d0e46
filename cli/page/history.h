/* The stored events, cut down to what the page shows and grouped by game, session and scene. */
#ifndef CLI_PAGE_HISTORY_H
#define CLI_PAGE_HISTORY_H

#include "cli/page/moments.h"
#include "cli/query/records.h"
#include "common/events/coverage.h"
#include "common/stutters/hiccup_set.h"

/* Names the group of the frames whose scene is not known. No game can: it is not valid UTF-8. */
#define UNKNOWN_SCENE "\xff"

struct group {
    char *name;
    struct window **windows; /* oldest first */
    size_t count;
    struct totals totals;
    char last_seen[TIMESTAMP_SIZE]; /* of a game, a version or a session */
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
    struct coverage coverage;
    struct moments moments;
    double played_s;          /* where the last window ended */
    bool began_before_filter; /* --since leaves out some of its windows */
    /* For 0.1.0's windows, which do not say when they began. */
    bool times_are_summed;
    bool lacks_reports;
    double next_report_index;
    cJSON *facts; /* the last values of a few fields that describe it */
};

struct game {
    struct group group;
    struct groups sessions;
    struct groups versions;
    struct groups scenes;    /* these own their windows, which are parts of the game's */
    bool has_unsplit_scenes; /* some of 0.1.0's windows count whole for their last scene */
};

struct history {
    struct groups games;
    struct hiccup_set hiccups;
    char since[TIMESTAMP_SIZE]; /* "" without --since */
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

/* The frames that the game played and that are in none of the session's stored events. */
double session_uncovered_frames(const struct session *session);

void groups_sort_latest_first(struct groups *groups);

/* A view of up to `count` of a group's windows. It needs no freeing. */
struct group group_part(const struct group *group, size_t first, size_t count);

/* Over all the group's frames of that family, each within 1.1%. NaN if there are none. */
void group_percentiles(const struct group *group, enum family family, const double *percents,
                       size_t count, double *out_ms);

#endif
