/* Deleting old data, in steps so short that the collector never waits long. */
#include "server/store/sqlite/rollup.h"
#include "server/store/sqlite/sessions.h"

#define EVENTS_PER_STEP 500
#define IDS_PER_STEP 5000
#define SESSIONS_PER_STEP 20
#define ROWS_PER_STEP 5000

/* Events go by their arrival, so the oldest are the table's first. */
#define OLDEST_EVENTS \
    " FROM events WHERE received_ms < ?1 AND id IN (SELECT id FROM events ORDER BY id LIMIT ?2)"

/* Deletes them game by game, so that each gets its room back. */
static bool expire_events(struct db *db, int64_t before_ms)
{
    int64_t deleted = 0;
    while (deleted < EVENTS_PER_STEP) {
        int64_t app = db_number(db, "SELECT app" OLDEST_EVENTS, DB_INT(before_ms),
                                DB_INT(EVENTS_PER_STEP - deleted));
        if (!app)
            break;
        int64_t pages = db_used_pages(db);
        deleted += db_change(db, "DELETE" OLDEST_EVENTS " AND app = ?3", DB_INT(before_ms),
                             DB_INT(EVENTS_PER_STEP - deleted), DB_INT(app));
        sqlite_charge(db, app, pages);
    }
    return deleted >= EVENTS_PER_STEP;
}

/* This and the next three delete a little, and return whether they found anything. */
static bool expire_sessions(struct db *db, int64_t app, int64_t day)
{
    int64_t rows = 0, count = 0;
    for (; count < SESSIONS_PER_STEP && rows < ROWS_PER_STEP; count++) {
        int64_t session =
            db_number(db, "SELECT id FROM sessions WHERE app = ?1 AND first_day < ?2 LIMIT 1",
                      DB_INT(app), DB_INT(day));
        if (!session)
            break;
        rows += sessions_delete_before(db, session, day, ROWS_PER_STEP - rows);
    }
    return count > 0;
}

static bool expire_sightings(struct db *db, int64_t app, int64_t day)
{
    return db_change(db,
                     "DELETE FROM sightings WHERE (app, stack, version) IN (SELECT app, stack,"
                     " version FROM sightings WHERE app = ?1 AND last_day < ?2 LIMIT ?3)",
                     DB_INT(app), DB_INT(day), DB_INT(ROWS_PER_STEP));
}

/* A mark keeps its version and its stack, which decide whether its stutter has regressed. */
#define UNUSED_VERSIONS                                                                    \
    "(SELECT id FROM versions INDEXED BY unused_versions WHERE app = ?1 AND sessions <= 0" \
    " AND id NOT IN (SELECT names.id FROM marks JOIN names"                                \
    " ON (names.app, kind, text) = (?1, ?2, version) WHERE marks.app = ?1) LIMIT ?3)"

static bool expire_versions(struct db *db, int64_t app)
{
    db_change(db, "DELETE FROM first_players WHERE app = ?1 AND version IN " UNUSED_VERSIONS,
              DB_INT(app), DB_INT(DIMENSION_VERSION), DB_INT(ROWS_PER_STEP));
    return db_change(db, "DELETE FROM versions WHERE app = ?1 AND id IN " UNUSED_VERSIONS,
                     DB_INT(app), DB_INT(DIMENSION_VERSION), DB_INT(ROWS_PER_STEP));
}

static bool expire_names(struct db *db, int64_t app, int64_t day)
{
    return db_change(db,
                     "DELETE FROM names WHERE id IN (SELECT id FROM names AS old WHERE app = ?1"
                     " AND last_day < ?2 AND id NOT IN (SELECT stack FROM marks WHERE app = ?1)"
                     " AND NOT EXISTS (SELECT 1 FROM versions WHERE app = ?1 AND id = old.id)"
                     " LIMIT ?3)",
                     DB_INT(app), DB_INT(day), DB_INT(ROWS_PER_STEP));
}

/* Takes a step for one game. Names go last, since the rest refers to them. */
static bool expire_figures(struct db *db, int64_t day)
{
    bool more = false;
    for (int64_t app = db_number(db, "SELECT max(id) FROM apps"); app > 0 && !more; app--) {
        int64_t pages = db_used_pages(db);
        more = expire_sessions(db, app, day) || expire_sightings(db, app, day) ||
               expire_versions(db, app) || expire_names(db, app, day);
        sqlite_charge(db, app, pages);
    }
    return more;
}

/* An index by day would double the table, so this walks through all of it once a day. */
static bool expire_ids(struct sqlite_store *self, struct db *db, int64_t day)
{
    if (self->expiry_day != day) {
        self->expiry_day = day;
        self->expiry_cursor = INT64_MIN;
    }
    if (self->expiry_cursor == INT64_MAX)
        return false;
    int64_t end = db_number(db,
                            "SELECT ifnull((SELECT high FROM message_ids WHERE high > ?1"
                            " ORDER BY high LIMIT 1 OFFSET ?2), ?3)",
                            DB_INT(self->expiry_cursor), DB_INT(IDS_PER_STEP), DB_INT(INT64_MAX));
    db_change(db, "DELETE FROM message_ids WHERE high BETWEEN ?1 AND ?2 AND day < ?3",
              DB_INT(self->expiry_cursor), DB_INT(end), DB_INT(day));
    if (!db->error)
        self->expiry_cursor = end;
    return end != INT64_MAX;
}

int sqlite_expire(struct store *store, int64_t now_ms)
{
    const struct settings *settings = store->settings;
    struct db *db = sqlite_begin_write(store);
    bool more = false;
    if (settings->keep_events_days) {
        int64_t before_ms = now_ms - (int64_t)settings->keep_events_days * MS_PER_DAY;
        more |= expire_events(db, before_ms);
        db_change(db, "DELETE FROM refusals WHERE last_ms < ?1", DB_INT(before_ms));
    }
    if (settings->keep_figures_days) {
        int64_t day = now_ms / MS_PER_DAY - (int64_t)settings->keep_figures_days;
        more |= expire_figures(db, day);
        /* A day longer: the corrected time of a copy may fall on the other side of midnight. */
        more |= expire_ids(sqlite_store_of(store), db, day - 1);
    }
    int error = sqlite_end_write(store, db);
    return error ? error : more;
}
