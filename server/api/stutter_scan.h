/* The stutters of the hiccups that the filters keep, with what the API adds to each. */
#ifndef SERVER_API_STUTTER_SCAN_H
#define SERVER_API_STUTTER_SCAN_H

#include "server/api/catalog.h"

struct stutter_scan {
    struct catalog catalog;
    struct stutters stutters;
    struct distinct players; /* of all sessions */
    uint64_t played;         /* a sum of a cell */

    /* Optional. They also see each slice, with its stutter if it has one. */
    void (*watch_slice)(void *context, const struct slice *slice);
    void (*watch_hiccups)(void *context, const struct hiccup_slice *slice,
                          const struct history *history);
    void *context;

    /* The rest belongs to stutter_scan.c. */
    struct hiccup_set set;
    const struct variant **variants; /* in `set`, of each stack */
    struct reach *reaches;           /* of each history */
    uint64_t last_session;
};

/* Reads the catalog and its histories. */
void stutter_scan_begin(struct stutter_scan *scan, const struct call *call);
/* Reads the slices, and sets `stutters`. */
void stutter_scan_run(struct stutter_scan *scan, enum scan_flags flags);
void stutter_scan_free(struct stutter_scan *scan);

/* What docs/server-api.md calls a STUTTER. The caller deletes it. */
cJSON *stutter_scan_json(const struct stutter_scan *scan, const struct stutter *stutter);

#endif
