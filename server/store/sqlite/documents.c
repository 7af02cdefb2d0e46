#include "server/store/documents.h"

#include "server/store/sqlite/private.h"

#define WHERE_ID " WHERE kind = ?1 AND app = ?2 AND name = ?3"
#define ID_VALUES(id) DB_TEXT((id).kind), DB_TEXT((id).app), DB_TEXT((id).name)

static int get_document(struct store *store, struct document_id id, char **text)
{
    struct db *db = sqlite_begin_read(store);
    sqlite3_stmt *row = db_query(db, "SELECT text FROM documents" WHERE_ID, ID_VALUES(id));
    *text = db_next(db, row) ? xstrdup(db_text(row, 0)) : NULL;
    int error = sqlite_end_read(store, db);
    return error || *text ? error : -ENOENT;
}

static int put_document(struct store *store, struct document_id id, const char *text)
{
    struct db *db = sqlite_begin_write(store);
    db_change(db, "INSERT OR REPLACE INTO documents VALUES (?1, ?2, ?3, ?4, ?5)", ID_VALUES(id),
              DB_TEXT(text), DB_INT(unix_ms()));
    return sqlite_end_write(store, db);
}

static int remove_document(struct store *store, struct document_id id)
{
    struct db *db = sqlite_begin_write(store);
    db_change(db, "DELETE FROM documents" WHERE_ID, ID_VALUES(id));
    return sqlite_end_write(store, db);
}

static int each_document(struct store *store, const char *app, const char *kind,
                         void (*take)(void *context, const struct stored_document *document),
                         void *context)
{
    struct db *db = sqlite_begin_read(store);
    sqlite3_stmt *rows = db_query(db,
                                  "SELECT app, kind, name, text, updated_ms FROM documents"
                                  " WHERE kind = ifnull(?1, kind) AND app = ifnull(?2, app)"
                                  " ORDER BY app, name, kind",
                                  DB_TEXT(kind), DB_TEXT(app));
    while (db_next(db, rows)) {
        take(context, &(struct stored_document){
                          .id = {db_text(rows, 0), db_text(rows, 1), db_text(rows, 2)},
                          .text = db_text(rows, 3),
                          .updated_ms = sqlite3_column_int64(rows, 4),
                      });
    }
    return sqlite_end_read(store, db);
}

const struct document_ops sqlite_documents = {
    .get = get_document,
    .put = put_document,
    .remove = remove_document,
    .each = each_document,
};
