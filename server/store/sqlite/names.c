#include "server/store/sqlite/names.h"

static sqlite3_stmt *select_name(struct db *db, int64_t app, enum dimension kind, const char *text)
{
    return db_query(db, "SELECT id, last_day FROM names WHERE app = ?1 AND kind = ?2 AND text = ?3",
                    DB_INT(app), DB_INT(kind), DB_TEXT(text));
}

int64_t names_find(struct db *db, int64_t app, enum dimension kind, const char *text)
{
    return db_first_number(db, select_name(db, app, kind, text));
}

int64_t names_add(struct db *db, int64_t app, enum dimension kind, const char *text, int64_t day)
{
    sqlite3_stmt *row = select_name(db, app, kind, text);
    if (!db_next(db, row)) {
        db_change(db, "INSERT INTO names VALUES (NULL, ?1, ?2, ?3, ?4)", DB_INT(app), DB_INT(kind),
                  DB_INT(day), DB_TEXT(text));
        return db->error ? 0 : sqlite3_last_insert_rowid(db->connection);
    }
    int64_t id = sqlite3_column_int64(row, 0), last_day = sqlite3_column_int64(row, 1);
    sqlite3_reset(row);
    if (day > last_day)
        db_change(db, "UPDATE names SET last_day = ?2 WHERE id = ?1", DB_INT(id), DB_INT(day));
    return id;
}

const char *names_text(struct db *db, uint64_t id)
{
    sqlite3_stmt *row = db_query(db, "SELECT text FROM names WHERE id = ?1", DB_INT(id));
    return db_next(db, row) ? db_text(row, 0) : "";
}
