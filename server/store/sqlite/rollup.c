#include "server/store/sqlite/rollup.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/hash_set.h"
#include "server/rollups/amounts.h"
#include "server/rollups/digest.h"
#include "server/store/sqlite/blocks.h"
#include "server/store/sqlite/names.h"

/* The state of one call to rollup_add(). */
struct writer {
    struct db *db;
    int64_t app;

    /* A batch is mostly of one session, so its events repeat their names and share slices. */
    struct last_name {
        char *text;
        int64_t id;
        int64_t day;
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
    int64_t id; /* in `events` */
    struct digest digest;
    int64_t day;
    int64_t session;
    int64_t version;  /* the session's */
    bool had_hiccups; /* in one of the session's earlier windows */
    int64_t names[DIMENSIONS];
};

static int64_t name_id(struct writer *writer, const struct entry *entry, enum dimension dimension,
                       const char *text)
{
    struct last_name *last = &writer->last_names[dimension];
    if (!*text)
        return 0;
    if (!last->text || strcmp(last->text, text) != 0 || entry->day > last->day) {
        free(last->text);
        *last = (struct last_name){xstrdup(text),
                                   names_add(writer->db, writer->app, dimension, text, entry->day),
                                   entry->day};
    }
    return last->id;
}

void rollup_add_first_player(struct db *db, int64_t app, int64_t version, const char *player,
                             int64_t time_ms)
{
    /* Nearly every player comes after the first few, which this finds out without a write. */
    if (db_number(db,
                  "SELECT count(*) FROM first_players WHERE app = ?1 AND version = ?2"
                  " AND time_ms < ?3",
                  DB_INT(app), DB_INT(version), DB_INT(time_ms)) >= ENOUGH_PLAYERS)
        return;
    db_change(db,
              "INSERT INTO first_players VALUES (?1, ?2, ?3, ?4)"
              " ON CONFLICT DO UPDATE SET time_ms = min(time_ms, ?4)",
              DB_INT(app), DB_INT(version), DB_INT(hash_set_key(player)), DB_INT(time_ms));
    db_change(db,
              "DELETE FROM first_players WHERE app = ?1 AND version = ?2 AND player IN"
              " (SELECT player FROM first_players WHERE app = ?1 AND version = ?2"
              " ORDER BY time_ms, player LIMIT -1 OFFSET ?3)",
              DB_INT(app), DB_INT(version), DB_INT(ENOUGH_PLAYERS));
}

static void add_identity(struct writer *writer, const struct entry *entry, const char *id)
{
    if (*id)
        db_change(writer->db, "INSERT OR IGNORE INTO identities VALUES (?1, ?2, ?3)",
                  DB_INT(entry->session), DB_TEXT(id), DB_INT(writer->app));
}

static void add_session(struct writer *writer, struct entry *entry)
{
    struct db *db = writer->db;
    const struct event *event = entry->event;
    entry->version =
        name_id(writer, entry, DIMENSION_VERSION, entry->digest.names[DIMENSION_VERSION]);
    db_change(db,
              "INSERT INTO sessions (app, uuid, player, user, end_reason, version, sample_rate,"
              " started_ms, first_day, last_day) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?9)",
              DB_INT(writer->app), DB_TEXT(event->session_id), DB_TEXT(event->anonymous_id),
              DB_TEXT(event->user_id), DB_TEXT(entry->digest.end_reason), DB_INT(entry->version),
              DB_REAL(entry->digest.sample_rate), DB_INT(event->time_ms), DB_INT(entry->day));
    entry->session = db->error ? 0 : sqlite3_last_insert_rowid(db->connection);
    add_identity(writer, entry, event->anonymous_id);
    add_identity(writer, entry, event->user_id);
    db_change(db,
              "INSERT INTO versions VALUES (?1, ?2, 1) ON CONFLICT DO UPDATE"
              " SET sessions = sessions + 1",
              DB_INT(writer->app), DB_INT(entry->version));
    rollup_add_first_player(db, writer->app, entry->version, event->anonymous_id, event->time_ms);
}

/* Events come in any order. A session keeps the version, player and rate of the first to come. */
static void add_to_session(struct writer *writer, struct entry *entry)
{
    struct db *db = writer->db;
    const struct event *event = entry->event;
    sqlite3_stmt *row = db_query(db,
                                 "SELECT id, version, has_hiccups, started_ms, last_day, block,"
                                 " player, user FROM sessions WHERE app = ?1 AND uuid = ?2",
                                 DB_INT(writer->app), DB_TEXT(event->session_id));
    if (!db_next(db, row)) {
        add_session(writer, entry);
        return;
    }
    entry->session = sqlite3_column_int64(row, 0);
    entry->version = sqlite3_column_int64(row, 1);
    entry->had_hiccups = sqlite3_column_int(row, 2);
    bool is_earliest = event->time_ms < sqlite3_column_int64(row, 3);
    bool is_later_day = entry->day > sqlite3_column_int64(row, 4);
    bool is_in_block = sqlite3_column_int64(row, 5) > 0;
    bool has_new_user = *event->user_id && strcmp(event->user_id, db_text(row, 7)) != 0;
    if (strcmp(event->anonymous_id, db_text(row, 6)) != 0)
        add_identity(writer, entry, event->anonymous_id);
    if (is_earliest)
        rollup_add_first_player(db, writer->app, entry->version, db_text(row, 6), event->time_ms);
    sqlite3_reset(row);

    if (is_in_block)
        blocks_release_session(db, entry->session);
    if (has_new_user)
        add_identity(writer, entry, event->user_id);
    if (is_earliest || is_later_day || has_new_user || *entry->digest.end_reason)
        db_change(db,
                  "UPDATE sessions SET started_ms = min(started_ms, ?2),"
                  " first_day = min(first_day, ?3), last_day = max(last_day, ?3),"
                  " end_reason = iif(end_reason = '', ?4, end_reason), user = ?5 WHERE id = ?1",
                  DB_INT(entry->session), DB_INT(event->time_ms), DB_INT(entry->day),
                  DB_TEXT(entry->digest.end_reason), DB_TEXT(event->user_id));
}

#define SLICE_KEY(split, key)                                                           \
    DB_INT((key)->session), DB_INT(split), DB_INT((key)->day), DB_INT((key)->names[0]), \
        DB_INT((key)->names[1]), DB_INT((key)->names[2]), DB_INT((key)->names[3]),      \
        DB_INT((key)->names[4]), DB_INT((key)->names[5]), DB_INT((key)->names[6]),      \
        DB_INT((key)->names[7]), DB_INT((key)->names[8])

static void write_slice(struct writer *writer, bool split)
{
    struct db *db = writer->db;
    struct pending_slice *pending = &writer->pending[split];
    if (!pending->key.session)
        return;
    sqlite3_stmt *row =
        db_query(db,
                 "SELECT amounts FROM slices WHERE (session, split, day, " SLICE_NAMES ")"
                 " = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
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
    db_change(db, "REPLACE INTO slices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              SLICE_KEY(split, &pending->key), DB_BLOB(bytes, size));
    free(pending->amounts.cell.frames.counts);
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

#define SIGHTING(writer, entry)                                                               \
    DB_INT((writer)->app), DB_INT((entry)->names[DIMENSION_STACK]), DB_INT((entry)->version), \
        DB_INT((entry)->day)

/* The conditions save a write for most windows, and one to the index by day for most hiccups. */
static void add_sighting(struct writer *writer, const struct entry *entry, bool is_sessions_first)
{
    db_change(writer->db,
              "INSERT INTO sightings VALUES (?1, ?2, ?3, ?4, ?4, 1, ?5) ON CONFLICT DO UPDATE"
              " SET first_day = min(first_day, ?4), sessions = sessions + ?6,"
              " lost_ms = lost_ms + ?5 WHERE ?6 OR ?5 > 0 OR ?4 < first_day",
              SIGHTING(writer, entry), DB_REAL((double)entry->digest.hiccups.lost_ns / NS_PER_MS),
              DB_INT(is_sessions_first));
    db_change(writer->db,
              "UPDATE sightings SET last_day = ?4"
              " WHERE (app, stack, version) = (?1, ?2, ?3) AND last_day < ?4",
              SIGHTING(writer, entry));
}

static void add_window(struct writer *writer, const struct entry *entry)
{
    const struct digest *digest = &entry->digest;
    add_to_slice(writer, entry, false, 0, &digest->whole);
    if (digest->scene_count == 0)
        add_to_slice(writer, entry, true, entry->names[DIMENSION_SCENE], &digest->whole);
    for (size_t i = 0; i < digest->scene_count; i++)
        add_to_slice(writer, entry, true,
                     name_id(writer, entry, DIMENSION_SCENE, digest->scenes[i].name),
                     &digest->scenes[i].amounts);
    if (digest->whole.cell.sums[MEASURE_HICCUPS] == 0)
        return;
    add_sighting(writer, entry, !entry->had_hiccups);
    if (!entry->had_hiccups)
        db_change(writer->db, "UPDATE sessions SET has_hiccups = 1 WHERE id = ?1",
                  DB_INT(entry->session));
}

static void add_hiccups(struct writer *writer, const struct entry *entry)
{
    const struct hiccup_sum *sum = &entry->digest.hiccups;
    const int64_t *names = entry->names;
    if (sum->count == 0)
        return;
    add_sighting(writer, entry,
                 !db_number(writer->db,
                            "SELECT 1 FROM hiccup_slices WHERE session = ?1 AND stack = ?2 LIMIT 1",
                            DB_INT(entry->session), DB_INT(names[DIMENSION_STACK])));
    db_change(writer->db,
              "INSERT INTO hiccup_slices VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
              " ON CONFLICT DO UPDATE SET count = count + ?8, lost_ns = lost_ns + ?9,"
              " worst_ns = max(worst_ns, ?10)",
              DB_INT(entry->session), DB_INT(names[DIMENSION_STACK]), DB_INT(entry->day),
              DB_INT(names[DIMENSION_SCENE]), DB_INT(names[DIMENSION_DEVICE]),
              DB_INT(names[DIMENSION_GPU]), DB_INT(names[DIMENSION_FILE]), DB_INT(sum->count),
              DB_INT(sum->lost_ns), DB_INT(sum->worst_ns));
}

/* SQLite stores NaN as NULL. */
static void add_moment(struct writer *writer, const struct entry *entry)
{
    const struct moment *moment = &entry->digest.moment;
    const double *values = moment->values;
    db_change(writer->db,
              "INSERT OR IGNORE INTO moments"
              " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              DB_INT(entry->session), DB_INT(entry->event->time_ms),
              DB_INT(entry->digest.report_index), DB_INT(hash_set_key(entry->event->message_id)),
              DB_INT(entry->id), entry->digest.has_moment ? DB_INT(moment->type) : DB_TEXT(NULL),
              DB_INT(moment->cause), DB_INT(entry->names[DIMENSION_SCENE]),
              DB_INT(entry->names[DIMENSION_STACK]), DB_REAL(values[0]), DB_REAL(values[1]),
              DB_REAL(values[2]), DB_REAL(values[3]), DB_REAL(values[4]), DB_REAL(values[5]),
              DB_REAL(values[6]), DB_REAL(values[7]), DB_REAL(values[8]), DB_REAL(values[9]));
}

static void add_event(struct writer *writer, const struct new_event *stored)
{
    const struct event *event = stored->event;
    struct entry entry = {.event = event, .id = stored->id, .day = event->time_ms / MS_PER_DAY};
    digest_make(&entry.digest, event);
    for (enum dimension i = 0; i < DIMENSIONS; i++)
        if (i != DIMENSION_VERSION)
            entry.names[i] = name_id(writer, &entry, i, entry.digest.names[i]);
    add_to_session(writer, &entry);
    if (!writer->db->error) {
        if (event->type == EVENT_HICCUP)
            add_hiccups(writer, &entry);
        else
            add_window(writer, &entry);
        add_moment(writer, &entry);
    }
    digest_free(&entry.digest);
}

void rollup_add(struct db *db, int64_t app, const struct new_event *events, size_t count)
{
    struct writer writer = {.db = db, .app = app};
    for (size_t i = 0; i < count && !db->error; i++)
        add_event(&writer, &events[i]);
    write_slice(&writer, false);
    write_slice(&writer, true);
    for (size_t i = 0; i < DIMENSIONS; i++)
        free(writer.last_names[i].text);
}
