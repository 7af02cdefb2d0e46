/* The dictionary of a game's versions, scenes, stacks and the like, in the table `names`. */
#ifndef SERVER_STORE_SQLITE_NAMES_H
#define SERVER_STORE_SQLITE_NAMES_H

#include "common/sqlite/db.h"
#include "server/store/query.h"

/* Within a write transaction: the id of a name that an event of that day has. */
int64_t names_add(struct db *db, int64_t app, enum dimension kind, const char *text, int64_t day);

/* The name's id, or 0. */
int64_t names_find(struct db *db, int64_t app, enum dimension kind, const char *text);

/* The text of an id, or "". It lasts until the next call. */
const char *names_text(struct db *db, uint64_t id);

#endif
