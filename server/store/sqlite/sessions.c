#include "server/store/sqlite/sessions.h"

#include <stdlib.h>

#include "common/base/array.h"
#include "common/base/hash_set.h"
#include "server/store/sqlite/blocks.h"
#include "server/store/sqlite/rollup.h"

/* To replace a version's first players, so many of its first sessions are looked at. */
#define EARLY_SESSIONS 1000

#define NEVER (INT64_MAX / MS_PER_DAY)
#define NO_LIMIT INT64_MAX

/* At most ?3 of the session ?1, from before the day ?2. */
#define FIRST_MOMENTS " FROM moments WHERE session = ?1 AND time_ms < ?2 * 86400000 LIMIT ?3"

/* The id of an event that has expired may have gone to another, so the session is checked too. */
#define EVENTS_OF_SESSION                                      \
    " FROM events WHERE id IN (SELECT event" FIRST_MOMENTS ")" \
    " AND (app, session) = (SELECT app, uuid FROM sessions WHERE id = ?1)"

#define DELETE_SLICES(table, key)                                                                \
    "DELETE FROM " table " WHERE (" key ") IN (SELECT " key " FROM " table " WHERE session = ?1" \
    " AND day < ?2 LIMIT ?3)"

#define GAME_AND_VERSION "(SELECT app, version FROM sessions WHERE id = ?1)"

int64_t sessions_delete_before(struct db *db, int64_t session, int64_t day, int64_t limit)
{
    static const char *const deletions[] = {
        "DELETE FROM moments WHERE (session, time_ms, report_index, hash) IN"
        " (SELECT session, time_ms, report_index, hash" FIRST_MOMENTS ")",
        DELETE_SLICES("slices", "session, split, day, " SLICE_NAMES),
        DELETE_SLICES("hiccup_slices", "session, stack, day, scene, device, gpu, file"),
    };
    blocks_release_session(db, session);
    db_change(db, "DELETE" EVENTS_OF_SESSION, DB_INT(session), DB_INT(day), DB_INT(limit));
    int64_t rows = 0;
    for (size_t i = 0; i < COUNT_OF(deletions); i++)
        rows += db_change(db, deletions[i], DB_INT(session), DB_INT(day), DB_INT(limit - rows));
    if (rows == limit)
        return rows;

    if (db_change(db, "UPDATE sessions SET first_day = ?2 WHERE id = ?1 AND last_day >= ?2",
                  DB_INT(session), DB_INT(day)))
        return rows;
    db_change(db, "UPDATE versions SET sessions = sessions - 1 WHERE (app, id) = " GAME_AND_VERSION,
              DB_INT(session));
    db_change(db, "DELETE FROM identities WHERE session = ?1", DB_INT(session));
    db_change(db, "DELETE FROM sessions WHERE id = ?1", DB_INT(session));
    return rows;
}

static void take_back_sightings(struct db *db, int64_t session)
{
    db_change(db,
              "UPDATE sightings SET sessions = sessions - 1, lost_ms = lost_ms - own.lost_ns / 1e6"
              " FROM (SELECT stack, total(lost_ns) AS lost_ns FROM hiccup_slices WHERE session = ?1"
              " GROUP BY stack UNION ALL SELECT 0, 0 FROM sessions WHERE id = ?1 AND has_hiccups)"
              " AS own WHERE sightings.stack = own.stack AND (app, version) = " GAME_AND_VERSION,
              DB_INT(session));
    db_change(db,
              "DELETE FROM sightings WHERE (app, version) = " GAME_AND_VERSION " AND sessions <= 0"
              " AND stack IN (SELECT stack FROM hiccup_slices WHERE session = ?1 UNION SELECT 0)",
              DB_INT(session));
}

struct versions {
    int64_t *ids;
    size_t count;
};

/* Adds the versions that the player was among the first of. */
static void remove_first_player(struct db *db, int64_t app, const char *player,
                                struct versions *versions)
{
    sqlite3_stmt *rows = db_query(db,
                                  "DELETE FROM first_players INDEXED BY first_players_by_player"
                                  " WHERE app = ?1 AND player = ?2 RETURNING version",
                                  DB_INT(app), DB_INT(hash_set_key(player)));
    while (db_next(db, rows)) {
        versions->ids = array_grow(versions->ids, versions->count, sizeof *versions->ids);
        versions->ids[versions->count++] = sqlite3_column_int64(rows, 0);
    }
}

/*
 * A version remembers its first players after their sessions have expired, and nothing is left from
 * which to replace them. So such a time stays under a random player, or the version would seem
 * newer.
 */
static void unlink_expired_first_runs(struct db *db, int64_t app, const char *player,
                                      int64_t first_kept_day)
{
    db_change(db,
              "UPDATE first_players INDEXED BY first_players_by_player SET player = random()"
              " WHERE app = ?1 AND player = ?2 AND time_ms < ?3",
              DB_INT(app), DB_INT(hash_set_key(player)), DB_INT(first_kept_day * MS_PER_DAY));
}

static void refill_first_players(struct db *db, int64_t app, int64_t version)
{
    sqlite3_stmt *rows = db_query(db,
                                  "SELECT player, started_ms FROM sessions WHERE app = ?1"
                                  " AND version = ?2 ORDER BY started_ms LIMIT ?3",
                                  DB_INT(app), DB_INT(version), DB_INT(EARLY_SESSIONS));
    while (db_next(db, rows))
        rollup_add_first_player(db, app, version, db_text(rows, 0), sqlite3_column_int64(rows, 1));
}

static sqlite3_stmt *select_sessions_of(struct db *db, int64_t app, const char *id)
{
    return db_query(db,
                    "SELECT session, player FROM identities JOIN sessions ON sessions.id = session"
                    " WHERE identities.app = ?1 AND identities.id = ?2",
                    DB_INT(app), DB_TEXT(id));
}

static void count_player(struct db *db, int64_t app, const char *id, struct player_data *found)
{
    sqlite3_stmt *rows = select_sessions_of(db, app, id);
    for (; db_next(db, rows); found->sessions++)
        found->events += (uint64_t)db_number(db, "SELECT count(*)" EVENTS_OF_SESSION,
                                             DB_INT(sqlite3_column_int64(rows, 0)), DB_INT(NEVER),
                                             DB_INT(NO_LIMIT));
}

static void delete_player(struct db *db, int64_t app, const char *id)
{
    struct versions versions = {0};
    int64_t first_kept_day =
        db_number(db, "SELECT ifnull(min(first_day), ?2) FROM sessions WHERE app = ?1", DB_INT(app),
                  DB_INT(NEVER));
    unlink_expired_first_runs(db, app, id, first_kept_day);
    remove_first_player(db, app, id, &versions);
    for (sqlite3_stmt *row; db_next(db, row = select_sessions_of(db, app, id));) {
        int64_t session = sqlite3_column_int64(row, 0);
        char *player = xstrdup(db_text(row, 1));
        sqlite3_reset(row);
        unlink_expired_first_runs(db, app, player, first_kept_day);
        remove_first_player(db, app, player, &versions);
        free(player);
        take_back_sightings(db, session);
        sessions_delete_before(db, session, NEVER, NO_LIMIT);
    }
    for (size_t i = 0; i < versions.count; i++)
        refill_first_players(db, app, versions.ids[i]);
    free(versions.ids);
}

int sqlite_delete_player(struct store *store, const char *app_name, const char *id, bool dry_run,
                         struct player_data *found)
{
    *found = (struct player_data){0};
    struct db *db = dry_run ? sqlite_begin_read(store) : sqlite_begin_write(store);
    int64_t app = sqlite_find_app(db, app_name);
    count_player(db, app, id, found);
    if (dry_run)
        return sqlite_end_read(store, db);

    int64_t pages = db_used_pages(db);
    delete_player(db, app, id);
    sqlite_charge(db, app, pages);
    int error = sqlite_end_write(store, db);
    if (!error && found->sessions)
        sqlite_empty_log(store);
    return error;
}
