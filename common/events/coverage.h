/*
 * How many of a session's frames are in none of the events at hand: lost, invalid, played under a
 * denial, cut by 0.1.0, or in an event that the daily cap or a full store dropped.
 */
#ifndef COMMON_EVENTS_COVERAGE_H
#define COMMON_EVENTS_COVERAGE_H

#include "common/base/json.h"

/* Of one session. All zero is empty. */
struct coverage {
    uint64_t covered; /* the frames of the events' windows */
    uint64_t total;   /* the game's own count, if `ended` */
    bool ended;
};

/* Call it once for each of the session's events, in any order, with its properties or its row. */
void coverage_add(struct coverage *coverage, const cJSON *event);

/* 0 until `session_end` has been added, because no other event has the game's own count. */
uint64_t coverage_missing(const struct coverage *coverage);

#endif
