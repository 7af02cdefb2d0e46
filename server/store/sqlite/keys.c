#include <stdio.h>

#include "common/base/array.h"
#include "server/store/sqlite/private.h"

#define SELECT_KEYS "SELECT hash, role, name, created_ms FROM keys LEFT JOIN apps ON id = app"

static struct key key_of(sqlite3_stmt *row)
{
    struct key key = {.role = (enum role)sqlite3_column_int(row, 1),
                      .created_ms = sqlite3_column_int64(row, 3)};
    snprintf(key.hash, sizeof key.hash, "%s", db_text(row, 0));
    snprintf(key.app, sizeof key.app, "%s", db_text(row, 2));
    return key;
}

int sqlite_add_key(struct store *store, const struct key *key)
{
    struct db *db = sqlite_begin_write(store);
    int64_t app = *key->app ? sqlite_add_app(db, key->app) : 0;
    db_change(db, "INSERT INTO keys VALUES (?1, ?2, nullif(?3, 0), ?4)", DB_TEXT(key->hash),
              DB_INT(key->role), DB_INT(app), DB_INT(key->created_ms));
    return sqlite_end_write(store, db);
}

int sqlite_find_key(struct store *store, const char *hash, struct key *key)
{
    struct db *db = sqlite_begin_read(store);
    sqlite3_stmt *row = db_query(db, SELECT_KEYS " WHERE hash = ?1", DB_TEXT(hash));
    bool found = db_next(db, row);
    if (found)
        *key = key_of(row);
    int error = sqlite_end_read(store, db);
    return error || found ? error : -ENOENT;
}

int sqlite_remove_key(struct store *store, const char *hash)
{
    struct db *db = sqlite_begin_write(store);
    bool found = db_change(db, "DELETE FROM keys WHERE hash = ?1", DB_TEXT(hash));
    int error = sqlite_end_write(store, db);
    return error || found ? error : -ENOENT;
}

int sqlite_list_keys(struct store *store, struct key **list, size_t *count)
{
    *list = NULL;
    *count = 0;
    struct db *db = sqlite_begin_read(store);
    sqlite3_stmt *rows = db_query(db, SELECT_KEYS " ORDER BY keys.rowid");
    while (db_next(db, rows)) {
        *list = array_grow(*list, *count, sizeof **list);
        (*list)[(*count)++] = key_of(rows);
    }
    return sqlite_end_read(store, db);
}
