/* A session in one line. */
#ifndef SERVER_API_SUMMARY_H
#define SERVER_API_SUMMARY_H

#include "server/api/call.h"
#include "server/rollups/share.h"

/* All zero is empty. */
struct summary {
    uint64_t key;
    char *id;
    char *player;
    char *end_reason;
    int64_t started_ms;
    char *version;
    char *names[SLICE_DIMENSIONS]; /* NULL for none */
    uint64_t sums[MEASURE_FIRST_FAMILY];
    struct share share;
};

/* The slices must all be of one session. */
void summary_add(struct summary *summary, const struct slice *slice);
void summary_free(struct summary *summary);

/*
 * Makes `*kept` a copy of the name, if that comes first in the alphabet. So a session with several
 * devices shows the same one in whatever order its slices come.
 */
void summary_keep_name(char **kept, struct name name);

/* Adds what docs/server-api.md calls a SESSION. */
void summary_add_json(cJSON *json, const struct summary *summary);

#endif
