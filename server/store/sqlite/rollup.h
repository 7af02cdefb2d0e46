/* The sums that queries read instead of events. rollup.c writes them, and query.c reads them. */
#ifndef SERVER_STORE_SQLITE_ROLLUP_H
#define SERVER_STORE_SQLITE_ROLLUP_H

#include "server/store/query.h"
#include "server/store/sqlite/private.h"

/* The rollups' tables in format 1. */
extern const char rollup_schema[];

extern const struct query_ops sqlite_queries;

/*
 * Adds a game's events, in the write transaction that stores them. Each is new: no event comes here
 * twice unless the transaction was rolled back. An error stays in `db`, and rolls everything back.
 */
void rollup_add(struct db *db, const struct settings *settings, int64_t app,
                const struct event *const *events, size_t count);

/* Deletes some of the sums of the days before `day`, counted from 1970. True if more are left. */
bool rollup_expire(struct db *db, int64_t day);

/* Reads a slice's blob as amounts_unpack() does. If it is damaged, `db` gets the error. */
bool rollup_read_amounts(struct db *db, sqlite3_stmt *row, int column, struct amounts *amounts,
                         uint64_t *counts);

#endif
