#include "server/store/sqlite/names.h"

#include "server/base/log.h"

static const char *const plurals[DIMENSIONS] = {
    [DIMENSION_SCENE] = "scenes",
    [DIMENSION_DEVICE] = "devices",
    [DIMENSION_GPU] = "GPUs",
    [DIMENSION_CPU] = "CPUs",
    [DIMENSION_THRESHOLD] = "thresholds",
    [DIMENSION_SOURCE] = "sources",
    [DIMENSION_CPU_TIME_SOURCE] = "sources of CPU time",
    [DIMENSION_PRESENT_TIME_SOURCE] = "kinds of interval",
    [DIMENSION_VERSION] = "versions",
    [DIMENSION_FILE] = "files",
    [DIMENSION_STACK] = "stacks",
};

int64_t names_find(struct db *db, int64_t app, enum dimension kind, const char *text)
{
    return db_number(db, "SELECT id FROM names WHERE app = ?1 AND kind = ?2 AND text = ?3",
                     DB_INT(app), DB_INT(kind), DB_TEXT(text));
}

static int64_t insert(struct db *db, int64_t app, enum dimension kind, const char *text)
{
    db_change(db, "INSERT INTO names (app, kind, text) VALUES (?1, ?2, ?3)", DB_INT(app),
              DB_INT(kind), DB_TEXT(text));
    return sqlite3_last_insert_rowid(db->connection);
}

/* Counts one more new name for today, and returns whether it is within the limit. */
static bool admit(struct db *db, const struct settings *settings, int64_t app, enum dimension kind)
{
    uint64_t limit = kind == DIMENSION_VERSION ? settings->new_versions_per_day
                     : kind == DIMENSION_STACK ? settings->new_stacks_per_day
                                               : settings->new_names_per_day;
    uint64_t count = (uint64_t)db_number(
        db,
        "INSERT INTO new_names VALUES (?1, ?2, ?3, 1) ON CONFLICT (app, kind) DO UPDATE"
        " SET count = iif(day = ?3, count + 1, 1), day = ?3 RETURNING count",
        DB_INT(app), DB_INT(kind), DB_INT(unix_ms() / MS_PER_DAY));
    if (count == limit + 1) {
        sqlite3_stmt *game = db_query(db, "SELECT name FROM apps WHERE id = ?1", DB_INT(app));
        if (db_next(db, game))
            log_warning("%s has sent %ju new %s today; further ones count as " NAME_OTHER,
                        db_text(game, 0), (uintmax_t)limit, plurals[kind]);
    }
    return count <= limit;
}

int64_t names_add(struct db *db, const struct settings *settings, int64_t app, enum dimension kind,
                  const char *text)
{
    int64_t id = names_find(db, app, kind, text);
    if (id)
        return id;
    if (admit(db, settings, app, kind))
        return insert(db, app, kind, text);
    id = names_find(db, app, kind, NAME_OTHER);
    return id ? id : insert(db, app, kind, NAME_OTHER);
}
