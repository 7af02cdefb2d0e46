/* The sums of each session, which queries read instead of events. schema.c has their tables. */
#ifndef SERVER_STORE_SQLITE_ROLLUP_H
#define SERVER_STORE_SQLITE_ROLLUP_H

#include "server/store/query.h"
#include "server/store/sqlite/private.h"

/* The columns of `slices` that hold names, in the order of `enum dimension`. */
#define SLICE_NAMES                                                                      \
    "scene, device, gpu, cpu, threshold, source, cpu_time_source, present_time_source, " \
    "sample_rate"

extern const struct query_ops sqlite_queries;

/* An event that has just been stored. */
struct new_event {
    const struct event *event;
    int64_t id; /* in `events` */
};

/*
 * Adds a game's events, in the write transaction that stores them. Each is new: no event comes here
 * twice unless the transaction was rolled back. An error stays in `db`, and rolls everything back.
 */
void rollup_add(struct db *db, int64_t app, const struct new_event *events, size_t count);

/* Keeps the player if they are among the version's first few. */
void rollup_add_first_player(struct db *db, int64_t app, int64_t version, const char *player,
                             int64_t time_ms);

/* Reads a slice's blob as amounts_unpack() does. If it is damaged, `db` gets the error. */
bool rollup_read_amounts(struct db *db, sqlite3_stmt *row, int column, struct amounts *amounts,
                         uint64_t *counts);

#endif
