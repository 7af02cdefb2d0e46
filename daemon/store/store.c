/* Opening and closing the store, and its transactions. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/log/log.h"
#include "daemon/store/private.h"

#define DEFAULT_MAX_BYTES (64 * MIB)

static void describe_failure(const struct store *store, const char *verb, struct buffer *out)
{
    const char *path = store->folder.files[FOLDER_DATABASE];
    if (store->db.error == DB_DAMAGED)
        buffer_printf(out, "the store %s is damaged (%s)", path, store->db.cause);
    else
        buffer_printf(out, "cannot %s the store %s: %s", verb, path, store->db.cause);
}

/* Logs only the first of a run of write failures. note_write_success logs the recovery. */
static void note_write_failure(struct store *store)
{
    bool is_first = !store->write_error;
    struct buffer text = {0};
    describe_failure(store, "write", &text);
    free(store->write_error);
    store->write_error = text.data;
    if (is_first)
        log_error("%s; events wait in memory until that is mended", store->write_error);
}

static void note_write_success(struct store *store)
{
    if (store->write_error)
        log_info("the store can be written again");
    free(store->write_error);
    store->write_error = NULL;
}

static void report_failure(struct store *store, struct buffer *why)
{
    int error = store->db.error;
    bool writes = store->transaction.writes;
    if (why)
        describe_failure(store, writes ? "write" : "read", why);
    else if (writes && error != DB_REFUSED && error != DB_DAMAGED)
        note_write_failure(store);
    else if (error != DB_DAMAGED && !store->write_error)
        log_error("cannot %s the store: %s", writes ? "write to" : "read", store->db.cause);
}

static void start_transaction(struct store *store, enum store_access access)
{
    struct db *db = &store->db;
    db->error = 0;
    bool was_connected = store->can_write;
    store_connect(store, access);
    /* Connecting may have finished a salvage, or stored a denial. */
    if (!was_connected && store->can_write && sqlite3_total_changes(db->connection))
        note_write_success(store);
    store->transaction.writes = access == STORE_WRITES;
    store->transaction.evicted_unsent = 0;
    store->forgetting = false;
    store->transaction.changes_before = db->error ? 0 : sqlite3_total_changes(db->connection);
    db_script(db, access == STORE_WRITES ? "BEGIN IMMEDIATE" : "BEGIN");
}

static int finish_transaction(struct store *store, struct buffer *why)
{
    struct db *db = &store->db;
    bool writes = store->transaction.writes && store->can_write;
    if (writes)
        space_commit(store);
    else
        db_commit(db);
    int error = db->error;
    if (error) {
        db_abandon(db);
        report_failure(store, why);
        /* Record the files' state, so that a partial commit is not blamed on another program. */
        if (store->transaction.writes)
            folder_refresh(&store->folder);
    } else if (store->transaction.writes) {
        if (sqlite3_total_changes(db->connection) != store->transaction.changes_before)
            note_write_success(store);
        evict_report(store);
        wal_empty_if_due(store);
    }
    if (writes && (!error || space_is_full_error(error)))
        space_make_room(store);

    if (error == DB_DAMAGED && store->can_write) {
        store->damage = xstrdup(db->cause);
        store_disconnect(store);
        store_connect(store, STORE_WRITES);
    } else if (error == -EROFS || !store->can_write) {
        store_disconnect(store);
    }
    return error;
}

struct db *store_begin(struct store *store, enum store_access access)
{
    pthread_mutex_lock(&store->lock);
    if (store->depth++ == 0)
        start_transaction(store, access);
    return &store->db;
}

int store_end(struct store *store, struct buffer *why)
{
    int error = store->db.error;
    if (--store->depth == 0) {
        error = finish_transaction(store, why);
        /* After the limit was lowered, evict in small transactions, which keep the WAL small. */
        for (int failed = error; store->over_limit && !failed;) {
            start_transaction(store, STORE_WRITES);
            evict_some(store);
            failed = finish_transaction(store, NULL);
        }
        store->over_limit = false;
    } else if (error && why) {
        report_failure(store, why);
    }
    pthread_mutex_unlock(&store->lock);
    return error;
}

/* Whether to start despite the error. A full or read-only disk is tolerated, as it is later. */
static bool is_transient(const struct store *store)
{
    struct stat folder;
    int error = store->db.error;
    if (store->mode == STORE_READ_ONLY || error == DB_TOO_NEW)
        return false;
    /* The folder may not exist yet. */
    if (store->folder.lock_fd < 0)
        return error == -EROFS || error == -EIO || space_is_full_error(error);
    return access(store->folder.path, W_OK) == 0 || errno != EACCES ||
           (stat(store->folder.path, &folder) == 0 && folder.st_uid == geteuid());
}

int store_open(struct store **out, const char *state_dir, enum store_mode mode, struct buffer *why)
{
    struct store *store = xcalloc(1, sizeof *store);
    store->mode = mode;
    store->wal_lock_fd = -1;
    store->max_bytes = DEFAULT_MAX_BYTES;
    folder_init(&store->folder, state_dir);
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&store->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);

    store_connect(store, mode == STORE_READ_ONLY ? STORE_READS : STORE_WRITES);
    int error = store->db.error;
    if (error && !is_transient(store)) {
        describe_failure(store, "open", why);
        store_close(store);
        *out = NULL;
        return error;
    }
    if (error)
        note_write_failure(store);
    if (!store->can_write)
        store_disconnect(store);
    *out = store;
    return 0;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    if (store->can_write && !folder_refresh(&store->folder))
        wal_close(store);
    store_disconnect(store);
    folder_free(&store->folder);
    pthread_mutex_destroy(&store->lock);
    free(store->damage);
    free(store->forget_app);
    free(store->write_error);
    free(store);
}

void store_set_limit(struct store *store, uint64_t max_bytes)
{
    store->max_bytes = max_bytes;
}
