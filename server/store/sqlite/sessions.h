/* Deleting what the store has of a session. All of it is for within a write transaction. */
#ifndef SERVER_STORE_SQLITE_SESSIONS_H
#define SERVER_STORE_SQLITE_SESSIONS_H

#include "server/store/sqlite/private.h"

/*
 * Deletes its events and sums of the days before `day`, and then the session if it has no others.
 * Returns how many rows of sums it deleted. At `limit` it stops, and must be called again.
 */
int64_t sessions_delete_before(struct db *db, int64_t session, int64_t day, int64_t limit);

#endif
