/* A session in one line. */
#ifndef SERVER_API_SUMMARY_H
#define SERVER_API_SUMMARY_H

#include "server/api/call.h"

/* All zero is empty. Its names point into the snapshot. */
struct summary {
    uint64_t key;
    char *id;
    char *player;
    char *end_reason;
    int64_t started_ms;
    const char *version;
    const char *names[SLICE_DIMENSIONS]; /* NULL for none */
    uint64_t sums[MEASURE_FIRST_FAMILY];
};

/* The slices must all be of one session. */
void summary_add(struct summary *summary, const struct slice *slice);
void summary_free(struct summary *summary);

bool summary_is_slow(const struct summary *summary);

/* Adds what docs/server-api.md calls a SESSION. */
void summary_add_json(cJSON *json, const struct summary *summary);

#endif
