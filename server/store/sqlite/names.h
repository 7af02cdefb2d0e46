/*
 * The dictionary of a game's versions, scenes and the like, in the table `names`. It bounds what a
 * write key can cost: each day admits only so many new names of each kind. So rollups must be
 * keyed by these ids, never by a sender's text.
 */
#ifndef SERVER_STORE_SQLITE_NAMES_H
#define SERVER_STORE_SQLITE_NAMES_H

#include "common/sqlite/db.h"
#include "server/store/query.h"

/*
 * Within a write transaction: the name's id, or that of NAME_OTHER if it is new and one too many.
 */
int64_t names_add(struct db *db, const struct settings *settings, int64_t app, enum dimension kind,
                  const char *text);

/* The name's id, or 0. */
int64_t names_find(struct db *db, int64_t app, enum dimension kind, const char *text);

#endif
