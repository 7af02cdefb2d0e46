/* Stored events and traces, from all of this user's stores, with or without a daemon. */
#ifndef CLI_QUERY_RECORDS_H
#define CLI_QUERY_RECORDS_H

#include "common/events/row.h"

/* All zero is every event that this user may see. */
struct records_filter {
    const char *state_dir; /* read this store, whatever daemon is running */
    bool daemon_only;      /* read the running daemon's store alone */
    bool skips_unreadable; /* a store that fails is named and left out; the status is still 1 */
    bool keeps_copies;     /* an event that several stores hold comes from each, not just once */
    bool traces;
    const char *app;
    const char *app_version;
    const char *session_id;
    const char *name;
    int64_t since_ms;
    uint64_t last; /* if not 0, only this many of the newest */
};

struct record {
    int64_t id;        /* unique among the stores, but rising only within one */
    const char *state; /* waiting, delivered, rejected or local */
    const char *json;  /* as stored, ending with a NUL */
    size_t size;
};

/*
 * Visits the records oldest first, until `visit` returns false. Memory is bounded, except for the
 * ids of events while several stores have some. A store that does not exist yet counts as empty.
 * Returns the exit status, having printed the cause of a failure.
 */
int records_each(const struct records_filter *filter,
                 bool (*visit)(void *context, const struct record *record), void *context);

/* As records_each(), for events as rows. It stops when `visit` returns a failing exit status. */
int records_each_row(const struct records_filter *filter,
                     int (*visit)(void *context, const cJSON *row), void *context);

#endif
