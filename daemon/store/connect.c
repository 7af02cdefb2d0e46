/* Opening the file, whatever state it and its disk are in. */
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "daemon/log/log.h"
#include "daemon/store/private.h"

static const char *database_path(const struct store *store)
{
    return store->folder.files[FOLDER_DATABASE];
}

void store_disconnect(struct store *store)
{
    db_close(&store->db, false);
    store->can_write = false;
    if (store->wal_lock_fd >= 0)
        close(store->wal_lock_fd);
    store->wal_lock_fd = -1;
}

/* SQLite would treat a file shorter than one page as new, and delete its WAL. */
static void check_size(struct store *store)
{
    if (store->folder.seen[FOLDER_DATABASE].st_size < SCHEMA_PAGE_BYTES)
        db_fail(&store->db, DB_DAMAGED, "it is cut short");
}

/* Connects read-only, without creating or changing any file. */
static void connect_reader(struct store *store)
{
    struct db *db = &store->db;
    if (access(database_path(store), R_OK) != 0) {
        db_fail(db, -errno, "%s", strerror(errno));
        return;
    }
    int lock = store->wal_lock_fd = folder_lock_wal(&store->folder, LOCK_SH);
    if (lock < 0 && lock != -ENOENT)
        db_fail(db, lock, "%s", strerror(-lock));
    folder_refresh(&store->folder);
    check_size(store);
    db_open_alone(db, database_path(store));
    if (schema_check(db) == 0)
        db_fail(db, -ENOENT, "nothing was stored yet");
    db_script(db, "PRAGMA cache_size = -256");
}

static void check_pages(struct db *db, const char *pragma, const char *cause)
{
    sqlite3_stmt *verdict = db_query(db, pragma);
    if (db_next(db, verdict) && strcmp(db_text(verdict, 0), "ok") != 0)
        db_fail(db, DB_DAMAGED, "%s", cause);
    sqlite3_reset(verdict);
}

static void open_for_writing(struct store *store, bool suspect)
{
    struct db *db = &store->db;
    folder_refresh(&store->folder);
    bool is_new = !folder_has(&store->folder, FOLDER_DATABASE);
    if (is_new && suspect)
        log_warning("the store %s has disappeared; starting a new one", database_path(store));
    /* A leftover WAL means that the last owner may not have finished its scrub. */
    store->must_scrub |= folder_has(&store->folder, FOLDER_WAL);
    /* SQLite gives the WAL the mode of this file. */
    int error = is_new ? folder_create_file(database_path(store)) : 0;
    if (error)
        db_fail(db, error, "%s", strerror(-error));
    if (!is_new)
        check_size(store);

    db_open(db, database_path(store), "mode=rw");
    if (!db->error && sqlite3_db_readonly(db->connection, "main"))
        db_fail(db, -EROFS, "the file or its folder is read-only");
    /* This keeps the WAL's index in memory. A mapped file that is cut or fails raises SIGBUS. */
    db_script(db, "PRAGMA locking_mode = EXCLUSIVE");
    int format = schema_check(db);
    db_script(db, "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -256;"
                  "PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 0;"
                  "PRAGMA cell_size_check = ON");
    if (suspect)
        check_pages(db, "PRAGMA quick_check(1)", "another program has changed it");
    if (store->mode == STORE_OWNER || format == 0)
        schema_migrate(db, format);
    schema_verify(db);
    /* This table is small, and damage to it would hide a player's events without any error. */
    check_pages(db, "PRAGMA integrity_check(players)", "its list of players is broken");
    /* The daemon cannot start without reading the checkpoints. */
    check_pages(db, "PRAGMA integrity_check(checkpoints)", "its list of sessions is broken");
    damaged_salvage(store);
    consent_apply_notes(store);
    int64_t last_id = schema_last_record_id(db);
    if (last_id > store->last_id)
        store->last_id = last_id;
    store->can_write = !db->error;
    if (store->can_write)
        return;

    /* With an empty WAL, a checkpoint only removes the one that opening has made. */
    folder_refresh(&store->folder);
    db_close(db, !store->folder.seen[FOLDER_WAL].st_size);
    /* Remove an empty file that we created, or the next start would take it for a damaged one. */
    if (is_new && store->folder.seen[FOLDER_DATABASE].st_size < SCHEMA_PAGE_BYTES)
        unlink(database_path(store));
}

static void replace_damaged_file(struct store *store)
{
    if (!store->damage)
        store->damage = xstrdup(store->db.cause);
    store->db.error = 0;
    int error = damaged_move_aside(store);
    if (error) {
        db_fail(&store->db, error, "it is damaged and cannot be moved aside: %s", strerror(-error));
        return;
    }
    free(store->damage);
    store->damage = NULL;
    open_for_writing(store, false);
}

static void connect_writer(struct store *store, bool suspect)
{
    int error = folder_claim(&store->folder);
    if (error) {
        db_fail(&store->db, error, "%s",
                error == -EBUSY ? "another hiccupd is using this state directory"
                                : strerror(-error));
        return;
    }
    if (!store->damage && damaged_is_half_moved(store))
        store->damage = xstrdup("the last daemon died while moving it aside");
    if (!store->damage)
        open_for_writing(store, suspect);
    if (store->damage || store->db.error == DB_DAMAGED)
        replace_damaged_file(store);
    folder_refresh(&store->folder);
}

/* An owner that could not create its file yet reads from an empty store in memory. */
static void connect_empty(struct store *store)
{
    struct db *db = &store->db;
    store_disconnect(store);
    db->error = 0;
    db_open(db, "", "mode=memory");
    schema_migrate(db, 0);
}

void store_connect(struct store *store, enum store_access access)
{
    /* SQLite would not notice a truncated or replaced file, and later commits would be lost. */
    bool suspect = store->db.connection && folder_refresh(&store->folder);
    if (suspect)
        store_disconnect(store);
    if (store->db.connection)
        return;

    if (store->mode != STORE_READ_ONLY)
        connect_writer(store, suspect);
    else if (access == STORE_WRITES)
        db_fail(&store->db, -EROFS, "it was opened for reading");
    if (access == STORE_READS && !store->db.connection) {
        store->db.error = 0;
        connect_reader(store);
        if (store->mode != STORE_READ_ONLY && store->db.error == -ENOENT)
            connect_empty(store);
    }
}
