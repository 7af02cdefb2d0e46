#include <stdlib.h>

#include "server/store/sqlite/rollup.h"

#define APPLICATION_ID 0x68636373 /* "hccs" */

static const char tables[] =
    /*
     * No game is deleted, so the ids count up from 1. `pages` is how many of the file's pages the
     * game's writes have taken.
     */
    "CREATE TABLE apps (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,"
    " pages INTEGER NOT NULL DEFAULT 0);"
    /* `app` is NULL for all games. */
    "CREATE TABLE keys (hash TEXT PRIMARY KEY, role INTEGER NOT NULL, app INTEGER,"
    " created_ms INTEGER NOT NULL);"

    /* In the order of arrival. `json` is the event's text. */
    "CREATE TABLE events (id INTEGER PRIMARY KEY, app INTEGER NOT NULL, session TEXT NOT NULL,"
    " type TEXT NOT NULL, time_ms INTEGER NOT NULL, received_ms INTEGER NOT NULL,"
    " json TEXT NOT NULL);"

    /* A hash of each game and messageId, for as long as that day's figures are kept. */
    "CREATE TABLE message_ids (high INTEGER, low INTEGER, day INTEGER NOT NULL,"
    " PRIMARY KEY (high, low)) WITHOUT ROWID;"

    "CREATE TABLE refusals (app INTEGER, reason TEXT, count INTEGER NOT NULL,"
    " last_ms INTEGER NOT NULL, PRIMARY KEY (app, reason)) WITHOUT ROWID;"

    "CREATE TABLE documents (kind TEXT, app TEXT, name TEXT, text TEXT NOT NULL,"
    " updated_ms INTEGER NOT NULL, PRIMARY KEY (kind, app, name)) WITHOUT ROWID;";

/* query.h explains these. Their versions, scenes, stacks and the like are ids in `names`. */
static const char rollup_tables[] =
    "CREATE TABLE names (id INTEGER PRIMARY KEY, app INTEGER NOT NULL, kind INTEGER NOT NULL,"
    " last_day INTEGER NOT NULL, text TEXT NOT NULL, UNIQUE (app, kind, text));"
    "CREATE INDEX names_by_day ON names (app, last_day);"

    /* `user` is its latest userId. `block` is 0 while it is loose, and -1 if too large for one. */
    "CREATE TABLE sessions (id INTEGER PRIMARY KEY, app INTEGER NOT NULL, uuid TEXT NOT NULL,"
    " player TEXT NOT NULL, user TEXT NOT NULL, end_reason TEXT NOT NULL, version INTEGER NOT NULL,"
    " sample_rate REAL NOT NULL, started_ms INTEGER NOT NULL, first_day INTEGER NOT NULL,"
    " last_day INTEGER NOT NULL, has_hiccups INTEGER NOT NULL DEFAULT 0,"
    " block INTEGER NOT NULL DEFAULT 0, UNIQUE (app, uuid));"
    "CREATE INDEX sessions_by_first_day ON sessions (app, first_day);"
    "CREATE INDEX sessions_by_last_day ON sessions (app, last_day);"
    "CREATE INDEX sessions_by_version ON sessions (app, version, started_ms);"
    "CREATE INDEX loose_sessions ON sessions (app, last_day, first_day, version) WHERE block <= 0;"

    /* Each anonymousId and userId that an event of the session has. */
    "CREATE TABLE identities (session INTEGER, id TEXT, app INTEGER NOT NULL,"
    " PRIMARY KEY (session, id)) WITHOUT ROWID;"
    "CREATE INDEX identities_by_id ON identities (app, id);"

    /* Each event is in here twice: whole, and split by scene. amounts.c has the blob's format. */
    "CREATE TABLE slices (session INTEGER, split INTEGER, day INTEGER, scene INTEGER,"
    " device INTEGER, gpu INTEGER, cpu INTEGER, threshold INTEGER, source INTEGER,"
    " cpu_time_source INTEGER, present_time_source INTEGER, sample_rate INTEGER,"
    " amounts BLOB NOT NULL, PRIMARY KEY (session, split, day, " SLICE_NAMES ")) WITHOUT ROWID;"

    "CREATE TABLE hiccup_slices (session INTEGER, stack INTEGER, day INTEGER, scene INTEGER,"
    " device INTEGER, gpu INTEGER, file INTEGER, count INTEGER NOT NULL, lost_ns INTEGER NOT NULL,"
    " worst_ns INTEGER NOT NULL, PRIMARY KEY (session, stack, day, scene, device, gpu, file))"
    " WITHOUT ROWID;"

    /*
     * One for each event, which is `event` in `events`. `hash` is of its messageId, and `type` is
     * NULL if it has no place on the timeline.
     */
    "CREATE TABLE moments (session INTEGER, time_ms INTEGER, report_index INTEGER, hash INTEGER,"
    " event INTEGER NOT NULL, type INTEGER, cause INTEGER NOT NULL, scene INTEGER NOT NULL,"
    " stack INTEGER NOT NULL, at_s REAL, played_s REAL, frames REAL, hiccups REAL, lost_ms REAL,"
    " p50_ms REAL, p99_ms REAL, max_ms REAL, threshold_ms REAL, memory_mib REAL,"
    " PRIMARY KEY (session, time_ms, report_index, hash)) WITHOUT ROWID;"

    "CREATE TABLE sightings (app INTEGER, stack INTEGER, version INTEGER,"
    " first_day INTEGER NOT NULL, last_day INTEGER NOT NULL, sessions INTEGER NOT NULL,"
    " lost_ms REAL NOT NULL, PRIMARY KEY (app, stack, version)) WITHOUT ROWID;"
    "CREATE INDEX sightings_by_day ON sightings (app, last_day);"

    "CREATE TABLE versions (app INTEGER, id INTEGER, sessions INTEGER NOT NULL,"
    " PRIMARY KEY (app, id)) WITHOUT ROWID;"
    "CREATE INDEX unused_versions ON versions (app) WHERE sessions <= 0;"
    /* Each version's first few players, by a hash of their id. */
    "CREATE TABLE first_players (app INTEGER, version INTEGER, player INTEGER,"
    " time_ms INTEGER NOT NULL, PRIMARY KEY (app, version, player)) WITHOUT ROWID;"
    "CREATE INDEX first_players_by_player ON first_players (app, player);"

    "CREATE TABLE marks (id INTEGER PRIMARY KEY, app INTEGER NOT NULL, stutter TEXT NOT NULL,"
    " version TEXT NOT NULL, stack INTEGER NOT NULL, UNIQUE (app, stutter));"

    /* See blocks.h. `stale` is 0, or its place in the game's queue of blocks to build. */
    "CREATE TABLE blocks (id INTEGER PRIMARY KEY AUTOINCREMENT, app INTEGER NOT NULL,"
    " last_day INTEGER NOT NULL, first_day INTEGER NOT NULL, version INTEGER NOT NULL,"
    " sessions INTEGER NOT NULL, bytes INTEGER NOT NULL, stale INTEGER NOT NULL);"
    "CREATE INDEX blocks_by_days ON blocks (app, last_day, first_day, version);"
    "CREATE INDEX blocks_by_size ON blocks (app, sessions);"
    "CREATE INDEX stale_blocks ON blocks (app, stale) WHERE stale;"
    "CREATE TABLE block_parts (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);";

static void make_format_1(struct db *db)
{
    db_script(db, tables);
    db_script(db, rollup_tables);
}

/* Step N turns format N into format N + 1. A step that was released never changes. */
static void (*const steps[])(struct db *db) = {make_format_1};

void sqlite_update_schema(struct db *db)
{
    uint64_t format = (uint64_t)db_number(db, "PRAGMA user_version");
    if (db_number(db, "SELECT count(*) FROM sqlite_schema") &&
        db_number(db, "PRAGMA application_id") != APPLICATION_ID)
        db_fail(db, DB_REFUSED, "it is not a store of hiccup-server");
    if (format > COUNT_OF(steps))
        db_fail(db, DB_TOO_NEW, "it has format %ju, and this version reads up to format %zu",
                (uintmax_t)format, COUNT_OF(steps));
    if (format >= COUNT_OF(steps))
        return;

    for (; format < COUNT_OF(steps); format++)
        steps[format](db);
    char *marks = xprintf("PRAGMA application_id = %d; PRAGMA user_version = %zu", APPLICATION_ID,
                          COUNT_OF(steps));
    db_script(db, marks);
    free(marks);
}
