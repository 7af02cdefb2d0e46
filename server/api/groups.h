/* Figures for each day, or for each value of a dimension. */
#ifndef SERVER_API_GROUPS_H
#define SERVER_API_GROUPS_H

#include "server/api/call.h"
#include "server/api/figures.h"
#include "server/rollups/id_map.h"

/* All zero is empty. */
struct groups {
    struct id_map by_id;
    struct group **items; /* in the order of their making, until someone sorts them */
    size_t count;
};

struct group {
    struct name name; /* a day has only the id */
    struct figures figures;
    struct groups parts; /* by a second key */
};

/* Makes the group if need be. */
struct group *groups_get(struct groups *groups, struct name name);
struct group *groups_get_day(struct groups *groups, int32_t day);
void groups_free(struct groups *groups);

/* Adds `days`: each day's figures, the oldest first. */
void groups_add_days_json(cJSON *json, struct groups *days);

/* A slice's scene, device or GPU, or its session's version. */
struct name slice_name(const struct slice *slice, enum dimension dimension);

/* The values of a dimension that were played longest, the longest first. */
struct ranking {
    enum dimension dimension;
    struct ranked {
        struct name name;
        uint64_t played;
    } * *items;
    size_t count;
    struct id_map by_id;
};

/*
 * Fills rankings that have only their `dimension`, with up to `limit` values each, in one scan.
 * A game may have very many values, so call this before making a group for each.
 */
void rankings_read(const struct call *call, const struct filter *filter, struct ranking *rankings,
                   size_t count, size_t limit);
bool ranking_has(const struct ranking *ranking, uint64_t id);
void ranking_free(struct ranking *ranking);

#endif
