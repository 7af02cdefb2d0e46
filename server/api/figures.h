/* The sums of some slices, and the rates and percentiles that follow from them. */
#ifndef SERVER_API_FIGURES_H
#define SERVER_API_FIGURES_H

#include "server/store/query.h"

/* All zero is empty. Add the slices of a session one after another. */
struct figures {
    struct cell cell;
    uint64_t sessions;

    /* Of the sessions before the latest. */
    uint64_t sessions_with_frames;
    uint64_t slow_sessions;

    struct latest_session {
        uint64_t key;
        uint64_t played; /* in the units of `cell` */
        uint64_t lost;
    } latest;
};

void figures_add(struct figures *figures, const struct slice *slice);
void figures_free(struct figures *figures);

/* A session_start alone is no reason to show a group. */
bool figures_have_activity(const struct figures *figures);

/* Adds all that docs/server-api.md lists as FIGURES. */
void figures_add_json(cJSON *json, const struct figures *figures);

/* Adds only `frames`, `played_s`, `hiccups`, `lost_ms`, `hangs` and `abnormal_ends`. */
void sums_add_json(cJSON *json, const double sums[MEASURES]);

/* Adds `causes`. */
void figures_add_causes(cJSON *json, const struct figures *figures);

/* A measure in its own unit. */
static inline double measure_value(const struct cell *cell, enum measure measure)
{
    return (double)cell->sums[measure] / MEASURE_ONE;
}

/* Whether it lost more than 1% of its played time. Both are sums of a cell. */
bool is_slow_session(uint64_t played, uint64_t lost);

#endif
