/* The rates and percentiles that follow from a total of windows. */
#ifndef SERVER_API_FIGURES_H
#define SERVER_API_FIGURES_H

#include "server/store/query.h"

/* What figures_add_json() needs of a total. */
#define TOTAL_FIGURES (TOTAL_HISTOGRAMS | TOTAL_SESSIONS)

/* A session_start alone is no reason to show a group. */
bool figures_have_activity(const struct total *total);

/* Adds all that docs/server-api.md lists as FIGURES. */
void figures_add_json(cJSON *json, const struct total *total);

/* Adds only `frames`, `played_s`, `hiccups`, `lost_ms`, `hangs` and `abnormal_ends`. */
void sums_add_json(cJSON *json, const double sums[MEASURES]);

/* Adds `causes`. */
void figures_add_causes(cJSON *json, const struct total *total);

/* A measure in its own unit. */
static inline double measure_value(const struct cell *cell, enum measure measure)
{
    return (double)cell->sums[measure] / MEASURE_ONE;
}

/* The count, lost time and worst time of a total's hiccups. */
struct hiccup_sum total_hiccups(const struct total *total);

#endif
