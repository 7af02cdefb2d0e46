#include "server/store/sqlite/rollup.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/hash_set.h"
#include "server/rollups/amounts.h"
#include "server/rollups/digest.h"
#include "server/store/sqlite/names.h"

/* So many sessions expire in one transaction. */
#define EXPIRY_STEP 100

/* query.h explains the tables. Their versions, scenes, stacks and the like are ids in `names`. */
const char rollup_schema[] =
    "CREATE TABLE sessions (id INTEGER PRIMARY KEY, app INTEGER NOT NULL, uuid TEXT NOT NULL,"
    " player TEXT NOT NULL, end_reason TEXT NOT NULL, version INTEGER NOT NULL,"
    " sample_rate REAL NOT NULL, started_ms INTEGER NOT NULL, first_day INTEGER NOT NULL,"
    " last_day INTEGER NOT NULL, UNIQUE (app, uuid));"
    "CREATE INDEX sessions_by_first_day ON sessions (app, first_day);"
    "CREATE INDEX sessions_by_last_day ON sessions (app, last_day);"

    /* Each event is in here twice: whole, and split by scene. amounts.c has the blob's format. */
    "CREATE TABLE slices (split INTEGER, session INTEGER, day INTEGER, scene INTEGER,"
    " device INTEGER, gpu INTEGER, cpu INTEGER, threshold INTEGER, source INTEGER,"
    " cpu_time_source INTEGER, present_time_source INTEGER, amounts BLOB NOT NULL,"
    " PRIMARY KEY (split, session, day, scene, device, gpu, cpu, threshold, source,"
    " cpu_time_source, present_time_source)) WITHOUT ROWID;"

    "CREATE TABLE hiccup_slices (session INTEGER, day INTEGER, scene INTEGER, device INTEGER,"
    " gpu INTEGER, file INTEGER, stack INTEGER, count INTEGER NOT NULL, lost_ns INTEGER NOT NULL,"
    " worst_ns INTEGER NOT NULL, PRIMARY KEY (session, day, scene, device, gpu, file, stack))"
    " WITHOUT ROWID;"

    /* `event` is a hash of the messageId. */
    "CREATE TABLE moments (session INTEGER, time_ms INTEGER, report_index INTEGER, event INTEGER,"
    " type INTEGER NOT NULL, cause INTEGER NOT NULL, scene INTEGER NOT NULL,"
    " stack INTEGER NOT NULL, at_s REAL, played_s REAL, frames REAL, hiccups REAL, lost_ms REAL,"
    " p50_ms REAL, p99_ms REAL, max_ms REAL, threshold_ms REAL, memory_mib REAL,"
    " PRIMARY KEY (session, time_ms, report_index, event)) WITHOUT ROWID;"

    "CREATE TABLE sightings (app INTEGER, stack INTEGER, version INTEGER,"
    " first_day INTEGER NOT NULL, last_day INTEGER NOT NULL, lost_ms REAL NOT NULL,"
    " PRIMARY KEY (app, stack, version)) WITHOUT ROWID;"

    /* Each version's first few players, by a hash of their id. */
    "CREATE TABLE first_players (app INTEGER, version INTEGER, player INTEGER,"
    " time_ms INTEGER NOT NULL, PRIMARY KEY (app, version, player)) WITHOUT ROWID;"

    "CREATE TABLE marks (id INTEGER PRIMARY KEY, app INTEGER NOT NULL, stutter TEXT NOT NULL,"
    " version TEXT NOT NULL, stack INTEGER NOT NULL, UNIQUE (app, stutter));";

/* The state of one call to rollup_add(). */
struct writer {
    struct db *db;
    const struct settings *settings;
    int64_t app;

    /* A batch is mostly of one session, so its events repeat their names and share slices. */
    struct last_name {
        char *text;
        int64_t id;
    } last_names[DIMENSIONS];
    struct pending_slice {
        struct slice_key {
            int64_t session; /* 0 if there is no pending slice */
            int64_t day;
            int64_t names[SLICE_DIMENSIONS];
        } key;
        struct amounts amounts;
    } pending[2]; /* whole, and split */
};

/* One event, with the ids of what it belongs to. */
struct entry {
    const struct event *event;
    struct digest digest;
    int64_t day;
    int64_t session;
    int64_t version; /* the session's */
    int64_t names[DIMENSIONS];
};

static int64_t name_id(struct writer *writer, enum dimension dimension, const char *text)
{
    struct last_name *last = &writer->last_names[dimension];
    if (!*text)
        return 0;
    if (!last->text || strcmp(last->text, text) != 0) {
        free(last->text);
        last->text = xstrdup(text);
        last->id = names_add(writer->db, writer->settings, writer->app, dimension, text);
    }
    return last->id;
}

static void add_first_player(struct writer *writer, const struct entry *entry)
{
    db_change(writer->db,
              "INSERT INTO first_players VALUES (?1, ?2, ?3, ?4)"
              " ON CONFLICT DO UPDATE SET time_ms = min(time_ms, ?4)",
              DB_INT(writer->app), DB_INT(entry->version),
              DB_INT(hash_set_key(entry->event->anonymous_id)), DB_INT(entry->event->time_ms));
    db_change(writer->db,
              "DELETE FROM first_players WHERE app = ?1 AND version = ?2 AND player IN"
              " (SELECT player FROM first_players WHERE app = ?1 AND version = ?2"
              " ORDER BY time_ms, player LIMIT -1 OFFSET ?3)",
              DB_INT(writer->app), DB_INT(entry->version), DB_INT(ENOUGH_PLAYERS));
}

/* Events come in any order. A session keeps the version, player and rate of the first to come. */
static void add_to_session(struct writer *writer, struct entry *entry)
{
    struct db *db = writer->db;
    const struct event *event = entry->event;
    sqlite3_stmt *row = db_query(
        db, "SELECT id, version, started_ms, last_day FROM sessions WHERE app = ?1 AND uuid = ?2",
        DB_INT(writer->app), DB_TEXT(event->session_id));
    if (!db_next(db, row)) {
        entry->version = entry->names[DIMENSION_VERSION];
        db_change(db, "INSERT INTO sessions VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8)",
                  DB_INT(writer->app), DB_TEXT(event->session_id), DB_TEXT(event->anonymous_id),
                  DB_TEXT(entry->digest.end_reason), DB_INT(entry->version),
                  DB_REAL(entry->digest.sample_rate), DB_INT(event->time_ms), DB_INT(entry->day));
        entry->session = db->error ? 0 : sqlite3_last_insert_rowid(db->connection);
        add_first_player(writer, entry);
        return;
    }
    entry->session = sqlite3_column_int64(row, 0);
    entry->version = sqlite3_column_int64(row, 1);
    bool is_earliest = event->time_ms < sqlite3_column_int64(row, 2);
    bool is_later_day = entry->day > sqlite3_column_int64(row, 3);
    sqlite3_reset(row);
    if (is_earliest || is_later_day || *entry->digest.end_reason)
        db_change(db,
                  "UPDATE sessions SET started_ms = min(started_ms, ?2),"
                  " first_day = min(first_day, ?3), last_day = max(last_day, ?3),"
                  " end_reason = iif(end_reason = '', ?4, end_reason) WHERE id = ?1",
                  DB_INT(entry->session), DB_INT(event->time_ms), DB_INT(entry->day),
                  DB_TEXT(entry->digest.end_reason));
    if (is_earliest)
        add_first_player(writer, entry);
}

#define SLICE_KEY(split, key)                                                           \
    DB_INT(split), DB_INT((key)->session), DB_INT((key)->day), DB_INT((key)->names[0]), \
        DB_INT((key)->names[1]), DB_INT((key)->names[2]), DB_INT((key)->names[3]),      \
        DB_INT((key)->names[4]), DB_INT((key)->names[5]), DB_INT((key)->names[6]),      \
        DB_INT((key)->names[7])

static void write_slice(struct writer *writer, bool split)
{
    struct db *db = writer->db;
    struct pending_slice *pending = &writer->pending[split];
    if (!pending->key.session)
        return;
    sqlite3_stmt *row =
        db_query(db,
                 "SELECT amounts FROM slices WHERE (split, session, day, scene, device, gpu, cpu,"
                 " threshold, source, cpu_time_source, present_time_source)"
                 " = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 SLICE_KEY(split, &pending->key));
    if (db_next(db, row)) {
        struct amounts stored;
        uint64_t counts[HISTOGRAM_SLOTS];
        if (rollup_read_amounts(db, row, 0, &stored, counts))
            amounts_add(&pending->amounts, &stored);
        sqlite3_reset(row);
    }
    uint8_t bytes[PACKED_MAX_SIZE];
    size_t size = amounts_pack(&pending->amounts, bytes);
    db_change(db, "REPLACE INTO slices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              SLICE_KEY(split, &pending->key), DB_BLOB(bytes, size));
    free(pending->amounts.cell.counts);
    *pending = (struct pending_slice){0};
}

bool rollup_read_amounts(struct db *db, sqlite3_stmt *row, int column, struct amounts *amounts,
                         uint64_t *counts)
{
    const uint8_t *bytes = sqlite3_column_blob(row, column);
    if (amounts_unpack(amounts, counts, bytes, (size_t)sqlite3_column_bytes(row, column)))
        return true;
    db_fail(db, DB_DAMAGED, "a session's sums are damaged");
    return false;
}

static void add_to_slice(struct writer *writer, const struct entry *entry, bool split,
                         int64_t scene, const struct amounts *amounts)
{
    struct slice_key key = {.session = entry->session, .day = entry->day};
    memcpy(key.names, entry->names, sizeof key.names);
    key.names[DIMENSION_SCENE] = scene;
    struct pending_slice *pending = &writer->pending[split];
    if (memcmp(&key, &pending->key, sizeof key) != 0)
        write_slice(writer, split);
    pending->key = key;
    amounts_add(&pending->amounts, amounts);
}

static void add_sighting(struct writer *writer, const struct entry *entry)
{
    db_change(writer->db,
              "INSERT INTO sightings VALUES (?1, ?2, ?3, ?4, ?4, ?5) ON CONFLICT DO UPDATE"
              " SET first_day = min(first_day, ?4), last_day = max(last_day, ?4),"
              " lost_ms = lost_ms + ?5",
              DB_INT(writer->app), DB_INT(entry->names[DIMENSION_STACK]), DB_INT(entry->version),
              DB_INT(entry->day), DB_REAL((double)entry->digest.hiccups.lost_ns / NS_PER_MS));
}

static void add_window(struct writer *writer, const struct entry *entry)
{
    const struct digest *digest = &entry->digest;
    add_to_slice(writer, entry, false, 0, &digest->whole);
    if (digest->scene_count == 0)
        add_to_slice(writer, entry, true, entry->names[DIMENSION_SCENE], &digest->whole);
    for (size_t i = 0; i < digest->scene_count; i++)
        add_to_slice(writer, entry, true, name_id(writer, DIMENSION_SCENE, digest->scenes[i].name),
                     &digest->scenes[i].amounts);
    if (digest->whole.cell.sums[MEASURE_HICCUPS] > 0)
        add_sighting(writer, entry);
}

static void add_hiccups(struct writer *writer, const struct entry *entry)
{
    const struct hiccup_sum *sum = &entry->digest.hiccups;
    const int64_t *names = entry->names;
    if (sum->count == 0)
        return;
    db_change(writer->db,
              "INSERT INTO hiccup_slices VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
              " ON CONFLICT DO UPDATE SET count = count + ?8, lost_ns = lost_ns + ?9,"
              " worst_ns = max(worst_ns, ?10)",
              DB_INT(entry->session), DB_INT(entry->day), DB_INT(names[DIMENSION_SCENE]),
              DB_INT(names[DIMENSION_DEVICE]), DB_INT(names[DIMENSION_GPU]),
              DB_INT(names[DIMENSION_FILE]), DB_INT(names[DIMENSION_STACK]), DB_INT(sum->count),
              DB_INT(sum->lost_ns), DB_INT(sum->worst_ns));
    add_sighting(writer, entry);
}

/* SQLite stores NaN as NULL. */
static void add_moment(struct writer *writer, const struct entry *entry)
{
    const struct moment *moment = &entry->digest.moment;
    const double *values = moment->values;
    db_change(writer->db,
              "INSERT OR IGNORE INTO moments"
              " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              DB_INT(entry->session), DB_INT(entry->event->time_ms),
              DB_INT(entry->digest.report_index), DB_INT(hash_set_key(entry->event->message_id)),
              DB_INT(moment->type), DB_INT(moment->cause), DB_INT(entry->names[DIMENSION_SCENE]),
              DB_INT(entry->names[DIMENSION_STACK]), DB_REAL(values[0]), DB_REAL(values[1]),
              DB_REAL(values[2]), DB_REAL(values[3]), DB_REAL(values[4]), DB_REAL(values[5]),
              DB_REAL(values[6]), DB_REAL(values[7]), DB_REAL(values[8]), DB_REAL(values[9]));
}

static void add_event(struct writer *writer, const struct event *event)
{
    struct entry entry = {.event = event, .day = event->time_ms / MS_PER_DAY};
    digest_make(&entry.digest, event);
    for (enum dimension i = 0; i < DIMENSIONS; i++)
        entry.names[i] = name_id(writer, i, entry.digest.names[i]);
    add_to_session(writer, &entry);
    if (!writer->db->error) {
        if (event->type == EVENT_HICCUP)
            add_hiccups(writer, &entry);
        else
            add_window(writer, &entry);
        if (entry.digest.has_moment)
            add_moment(writer, &entry);
    }
    digest_free(&entry.digest);
}

void rollup_add(struct db *db, const struct settings *settings, int64_t app,
                const struct event *const *events, size_t count)
{
    struct writer writer = {.db = db, .settings = settings, .app = app};
    for (size_t i = 0; i < count && !db->error; i++)
        add_event(&writer, events[i]);
    write_slice(&writer, false);
    write_slice(&writer, true);
    for (size_t i = 0; i < DIMENSIONS; i++)
        free(writer.last_names[i].text);
}

/* A session that went on past midnight keeps its later days. */
static void expire_session(struct db *db, int64_t session, int64_t day)
{
    db_change(db, "DELETE FROM slices WHERE split IN (0, 1) AND session = ?1 AND day < ?2",
              DB_INT(session), DB_INT(day));
    db_change(db, "DELETE FROM hiccup_slices WHERE session = ?1 AND day < ?2", DB_INT(session),
              DB_INT(day));
    db_change(db, "DELETE FROM moments WHERE session = ?1 AND time_ms < ?2", DB_INT(session),
              DB_INT(day * MS_PER_DAY));
    db_change(db, "DELETE FROM sessions WHERE id = ?1 AND last_day < ?2", DB_INT(session),
              DB_INT(day));
    db_change(db, "UPDATE sessions SET first_day = ?2 WHERE id = ?1", DB_INT(session), DB_INT(day));
}

/* Keeps the stack and the version of each mark, which decide whether its stutter has regressed. */
static void expire_stacks_and_versions(struct db *db, int64_t day)
{
    db_change(db, "DELETE FROM sightings WHERE last_day < ?1", DB_INT(day));
    db_change(db,
              "DELETE FROM names WHERE kind = ?1"
              " AND id NOT IN (SELECT stack FROM sightings UNION SELECT stack FROM marks)",
              DB_INT(DIMENSION_STACK));
    db_change(db,
              "DELETE FROM first_players WHERE (app, version) NOT IN"
              " (SELECT app, version FROM sessions UNION SELECT names.app, names.id FROM marks"
              " JOIN names ON (names.app, kind, text) = (marks.app, ?1, marks.version))",
              DB_INT(DIMENSION_VERSION));
}

static int64_t session_to_expire(struct db *db, int64_t day)
{
    return db_number(db,
                     "SELECT sessions.id FROM apps CROSS JOIN sessions"
                     " ON app = apps.id AND first_day < ?1 LIMIT 1",
                     DB_INT(day));
}

bool rollup_expire(struct db *db, int64_t day)
{
    int64_t session = session_to_expire(db, day);
    if (!session)
        return false;
    for (size_t i = 0; i < EXPIRY_STEP && session; i++) {
        expire_session(db, session, day);
        session = session_to_expire(db, day);
    }
    if (!session)
        expire_stacks_and_versions(db, day);
    return session != 0;
}
