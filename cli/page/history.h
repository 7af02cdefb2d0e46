/* The stored events, cut down to what the page shows and grouped by game, session and scene. */
#ifndef CLI_PAGE_HISTORY_H
#define CLI_PAGE_HISTORY_H

#include "cli/page/group.h"
#include "cli/page/moments.h"
#include "cli/query/records.h"
#include "common/events/coverage.h"
#include "common/stutters/hiccup_set.h"

/* Names the group of the frames whose scene is not known. No game can: it is not valid UTF-8. */
#define UNKNOWN_SCENE "\xff"

/* Only a game's newest sessions can get a chart, so only this many of them keep their details. */
#define MAX_CHARTS 24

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
    double played_s;          /* where the last window ended */
    bool began_before_filter; /* --since leaves out some of its windows */
    /* For 0.1.0's windows, which do not say when they began. */
    bool times_are_summed;
    bool lacks_reports;
    double next_report_index;

    /* The details, for its chart. `facts` is NULL once they have been dropped. */
    cJSON *facts;            /* the last values of a few fields that describe it */
    struct window **windows; /* oldest first; as many as the group counts */
    struct moments moments;
};

struct game {
    struct group group;
    struct groups sessions;
    struct groups versions;
    struct groups scenes;
    bool has_unsplit_scenes; /* some of 0.1.0's windows count whole for their last scene */
    struct session *detailed[MAX_CHARTS]; /* of those with a window */
    size_t detailed_count;
};

struct history {
    struct groups games;
    struct hiccup_set hiccups;
    char since[TIMESTAMP_SIZE]; /* "" without --since */
    bool keeps_all_details;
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

/* By their starts. */
void sessions_sort_newest_first(struct groups *sessions);

#endif
