/*
 * What the files of the SQLite store share. One connection writes, and each reader borrows one of
 * its own, so readers wait neither for the writer nor for each other. schema.c lists the tables.
 */
#ifndef SERVER_STORE_SQLITE_PRIVATE_H
#define SERVER_STORE_SQLITE_PRIVATE_H

#include <pthread.h>

#include "common/base/list.h"
#include "common/sqlite/db.h"
#include "server/store/store.h"

struct sqlite_store {
    struct store store;
    char *path;

    pthread_mutex_t batch_lock; /* held by the thread that commits the waiting batches */
    pthread_mutex_t write_lock;
    struct db writer;

    pthread_mutex_t list_lock; /* guards the two lists */
    struct list idle_readers;
    struct list waiting_batches;

    /* How far retention.c has come in `message_ids`. Guarded by write_lock. */
    int64_t expiry_day;
    int64_t expiry_cursor;

    _Atomic int64_t turns; /* that games have had in sqlite_roll_up() */
};

static inline struct sqlite_store *sqlite_store_of(struct store *store)
{
    return CONTAINER_OF(store, struct sqlite_store, store);
}

/* A read-only snapshot. sqlite_end_read() returns the first error since, and logs it. */
struct db *sqlite_begin_read(struct store *store);
int sqlite_end_read(struct store *store, struct db *db);

/* The one write transaction. sqlite_end_write() commits, or after an error rolls back and logs. */
struct db *sqlite_begin_write(struct store *store);
int sqlite_end_write(struct store *store, struct db *db);

/* A game's id in `apps`, or 0 if it has none. The second adds it, in a write transaction. */
int64_t sqlite_find_app(struct db *db, const char *name);
int64_t sqlite_add_app(struct db *db, const char *name);

/* Counts for a game what the store has grown or shrunk by since db_used_pages() gave `pages`. */
void sqlite_charge(struct db *db, int64_t app, int64_t pages);

/* Moves the WAL into the file and empties it, unless a reader is in the way. */
void sqlite_empty_log(struct store *store);

/* Creates the tables or migrates them, within a write transaction. */
void sqlite_update_schema(struct db *db);

extern const struct document_ops sqlite_documents;

/* The operations of store.h. */
int sqlite_add_batch(struct store *store, struct batch *batch);
int sqlite_list_refusals(struct store *store, const char *app, struct refusal **list,
                         size_t *count);
int sqlite_add_key(struct store *store, const struct key *key);
int sqlite_find_key(struct store *store, const char *hash, struct key *key);
int sqlite_remove_key(struct store *store, const char *hash);
int sqlite_list_keys(struct store *store, struct key **list, size_t *count);
int sqlite_delete_player(struct store *store, const char *app, const char *id, bool dry_run,
                         struct player_data *found);
int sqlite_expire(struct store *store, int64_t now_ms);
int sqlite_roll_up(struct store *store, int64_t now_ms);

#endif
