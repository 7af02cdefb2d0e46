#include "server/store/sqlite/rollup.h"

#include "server/store/query.h"

const char rollup_schema[] = "CREATE TABLE days (app INTEGER, day INTEGER, events INTEGER,"
                             " PRIMARY KEY (app, day)) WITHOUT ROWID;";

void rollup_add(struct db *db, const struct settings *settings, int64_t app,
                const struct event *const *events, size_t count)
{
    (void)settings;
    for (size_t i = 0; i < count; i++)
        db_change(
            db, "INSERT INTO days VALUES (?1, ?2, 1) ON CONFLICT DO UPDATE SET events = events + 1",
            DB_INT(app), DB_INT(events[i]->time_ms / MS_PER_DAY));
}

bool rollup_expire(struct db *db, int64_t day)
{
    db_change(db, "DELETE FROM days WHERE day < ?1", DB_INT(day));
    return false;
}

static int list_apps(struct store *store, cJSON *names)
{
    struct db *db = sqlite_begin_read(store);
    sqlite3_stmt *rows = db_query(db, "SELECT name FROM apps ORDER BY name");
    while (db_next(db, rows))
        json_add_text(names, NULL, db_text(rows, 0));
    return sqlite_end_read(store, db);
}

const struct query_ops sqlite_queries = {list_apps};
