/* The stutters of the hiccups that the filters keep, with what the API adds to each. */
#ifndef SERVER_API_STUTTER_SCAN_H
#define SERVER_API_STUTTER_SCAN_H

#include "server/api/catalog.h"

/* What stutter_scan_describe() reads. The first key of each is a history's index. */
enum stutter_table {
    STUTTER_REACH,
    STUTTER_DAYS,
    STUTTER_SCENES,
    STUTTER_FILES,
    STUTTER_TABLES,
};

struct stutter_scan {
    struct catalog catalog;
    struct stutters stutters; /* their scenes, files and sessions are missing until described */
    struct total all;         /* of the windows, with their players */

    struct table tables[STUTTER_TABLES]; /* private to stutter_scan.c */
};

/* Reads the catalog and its histories. */
void stutter_scan_begin(struct stutter_scan *scan, const struct call *call);

/* Sets `all` and `stutters`. Unless `only` is NULL, no other stutter is found. */
void stutter_scan_run(struct stutter_scan *scan, const struct history *only);

/* Completes some of `stutters`. Call it once. */
void stutter_scan_describe(struct stutter_scan *scan, struct stutter *const *stutters,
                           size_t count);

void stutter_scan_free(struct stutter_scan *scan);

/* What docs/server-api.md calls a STUTTER. The caller deletes it. */
cJSON *stutter_scan_json(const struct stutter_scan *scan, const struct stutter *stutter);

#endif
