/* The store's format. docs/store.md describes the tables. */
#ifndef DAEMON_STORE_SCHEMA_H
#define DAEMON_STORE_SCHEMA_H

#include "common/sqlite/db.h"

#define SCHEMA_PAGE_BYTES 4096

/*
 * records.state, as text for SQL. SQLite stores 0 and 1 in no bytes; these take one each, so that
 * marking a record overwrites it in place.
 */
#define WAITING "2"
#define DELIVERED "3"
#define REJECTED "4"
#define LOCAL "5"

/* Returns the file's format, 0 for a new file. One that is newer or not ours is an error. */
int schema_check(struct db *db);

/* Brings a file from that format to the current one, in one transaction. */
void schema_migrate(struct db *db, int format);

/* Fails as damaged unless each table, index and trigger is as its format has it. */
void schema_verify(struct db *db);

/* The highest id that a record has ever had. */
int64_t schema_last_record_id(struct db *db);

#endif
