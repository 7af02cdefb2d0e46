/* Finds the first sessions in an order, in memory for little more than those. */
#ifndef SERVER_ROLLUPS_TOP_H
#define SERVER_ROLLUPS_TOP_H

#include "server/rollups/share.h"

/* Set the order, and zero the rest. The caller frees `items`. */
struct top {
    struct session_order order;
    uint64_t total; /* of the sessions that passed the order's `only` */
    struct top_session {
        uint64_t rank;
        int64_t started_ms;
        uint64_t key;
    } * items;
    size_t count;
    size_t trimmed; /* so many of the items are in order */
};

void top_offer(struct top *top, uint64_t key, int64_t started_ms, const struct share *share);

/* Keeps the first ones, and those that only their id could tell from the last of these. */
void top_trim(struct top *top);

#endif
