/* Where each running session goes on after a restart. */
#include "daemon/store/private.h"

int store_save_checkpoint(struct store *store, const struct store_checkpoint *checkpoint)
{
    struct db *db = store_begin(store, STORE_WRITES);
    db_change(db,
              "INSERT INTO checkpoints VALUES (?1, ?2, ?3, ?4) "
              "ON CONFLICT (uid, session_id) DO UPDATE SET json = ?3, frames = ?4",
              DB_INT(checkpoint->uid), DB_TEXT(checkpoint->session_id), DB_TEXT(checkpoint->json),
              DB_BLOB(checkpoint->frames, checkpoint->frames_size));
    return store_end(store, NULL);
}

int store_drop_checkpoint(struct store *store, uid_t uid, const char *session_id)
{
    struct db *db = store_begin(store, STORE_WRITES);
    db_change(db, "DELETE FROM checkpoints WHERE uid = ?1 AND session_id = ?2", DB_INT(uid),
              DB_TEXT(session_id));
    return store_end(store, NULL);
}

int store_each_checkpoint(struct store *store,
                          void (*visit)(void *context, const struct store_checkpoint *checkpoint),
                          void *context)
{
    struct db *db = store_begin(store, STORE_READS);
    sqlite3_stmt *rows = db_query(db, "SELECT uid, session_id, json, frames FROM checkpoints");
    while (db_next(db, rows)) {
        struct store_checkpoint checkpoint = {
            .uid = (uid_t)sqlite3_column_int64(rows, 0),
            .session_id = db_text(rows, 1),
            .json = db_text(rows, 2),
            .frames = sqlite3_column_blob(rows, 3),
            .frames_size = (size_t)sqlite3_column_bytes(rows, 3),
        };
        visit(context, &checkpoint);
    }
    return store_end(store, NULL);
}
