/* What the files of the store share. Their errors are left in store->db. */
#ifndef DAEMON_STORE_PRIVATE_H
#define DAEMON_STORE_PRIVATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "daemon/store/folder.h"
#include "daemon/store/schema.h"
#include "daemon/store/store.h"

struct store {
    enum store_mode mode;
    _Atomic uint64_t max_bytes;

    pthread_mutex_t lock; /* guards the members below */
    unsigned depth;       /* nesting of store_begin */
    struct folder folder;
    struct db db;
    int wal_lock_fd; /* while a reader is connected, or below 0 */
    bool can_write;  /* through the open connection */
    char *damage;    /* what is wrong with the file, until it has been moved aside */
    int64_t last_id;
    char *write_error; /* while writes fail */

    bool over_limit;    /* eviction has more to do */
    bool disk_was_full; /* at the last write */
    bool must_scrub;    /* a player's data was deleted, and may linger in the files */
    uint64_t evicted_unsent;
    uint64_t eviction_logged_ns;

    /* Whose data the transaction deletes, so that a full disk can have that done in steps. */
    bool forgetting;
    int64_t forget_uid;
    char *forget_app;
    int64_t forgotten_in_steps; /* records */

    struct {
        bool writes;
        int changes_before;
        uint64_t evicted_unsent;
    } transaction;
};

/* ---- store.c ---- */

enum store_access {
    STORE_READS,
    STORE_WRITES,
};

/*
 * Takes the lock and starts a transaction, or joins the one that this thread has open. Whatever
 * fails, store_end must follow. It commits or rolls back, and returns 0 or -errno. With `why` it
 * gives the cause of a failure there; without, it logs it.
 */
struct db *store_begin(struct store *store, enum store_access access);
int store_end(struct store *store, struct buffer *why);

/* ---- connect.c ---- */

/* Ensures a connection that allows that access. A damaged file is replaced by a new one. */
void store_connect(struct store *store, enum store_access access);
void store_disconnect(struct store *store);

/* ---- players.c ---- */

/* The player's row, made if need be. */
int64_t players_find(struct db *db, const struct store_player *player);

/* The days since 1970, in UTC. */
int64_t players_day(int64_t unix_ms);

/* ---- consent.c ---- */

bool consent_is_denied(struct store *store, const struct store_player *player);

/* Stores the denials of store_note_denial. Outside a transaction. */
void consent_apply_notes(struct store *store);

/* ---- forget.c ---- */

#define EVERY_USER INT64_C(-1)

/* Deletes that user's data for that game, or with NULL for all. Returns the number of records. */
int64_t forget_players(struct store *store, int64_t uid, const char *app);

/* Deletes some records of the players whom forget_players() last took. Returns how many. */
int64_t forget_some(struct store *store, int64_t max_records);

/* ---- checkpoints.c ---- */

/* `uid` and `app` are as for forget_players. */
void checkpoints_forget(struct db *db, int64_t uid, const char *app);

/* ---- records.c ---- */

/* Returns how many there were. */
int64_t records_delete_all(struct db *db, int64_t player);

/* Appends the JSON of a row that has `size` in that column and `body` in the next. */
bool records_unpack(struct db *db, sqlite3_stmt *row, int column, struct buffer *out);

/* ---- damaged.c ---- */

/* Renames the database and its WAL, and logs store->damage. Returns 0 or -errno. */
int damaged_move_aside(struct store *store);
/* Whether a crash came between the two renames. Moving aside again finishes that. */
bool damaged_is_half_moved(const struct store *store);

/* Salvages each file that was moved aside and not yet read to its end. Outside a transaction. */
void damaged_salvage(struct store *store);
void damaged_delete_all(struct store *store);

/* ---- salvage.c ---- */

/* Copies all that is readable from a damaged file. It resumes where an earlier attempt ended. */
void salvage_from(struct store *store, const char *path);

/* ---- wal.c: outside a transaction. Work that a reader or a disk error blocks is retried. ---- */

bool wal_empty(struct store *store);
void wal_empty_if_due(struct store *store);

/* Closes the owner's connection, and removes the WAL. */
void wal_close(struct store *store);

/* ---- space.c ---- */

static inline bool space_is_full_error(int error)
{
    return error == -ENOSPC || error == -EDQUOT;
}

/* Whether a record of that size leaves the disk room enough to delete it again. */
bool space_fits(const struct store *store, size_t size_bytes);

/* Commits a write transaction, or rolls it back after an error. */
void space_commit(struct store *store);

/* Call it after a write transaction, whose error it keeps. On a full disk it deletes history. */
void space_make_room(struct store *store);

/* ---- scrub.c ---- */

/* Zeroes what is left of deleted rows. The WAL must be empty. Returns false on failure. */
bool scrub_file(struct db *db);

/* ---- evict.c ---- */

/* Deletes a bounded number of records, and sets over_limit if that was not enough. */
void evict_some(struct store *store);

/* Deletes the oldest history, and traces once there is no other. Returns how many records. */
int64_t evict_history(struct store *store, int64_t max_records);

/* Counts and logs what the transaction that was just committed has evicted. */
void evict_report(struct store *store);

/* Whether the WAL had outgrown its share of the size limit at the last folder_refresh. */
bool evict_wal_is_full(const struct store *store);

#endif
