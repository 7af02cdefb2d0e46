/* The operations of query.h, on the tables of rollup.c. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "server/rollups/digest.h"
#include "server/rollups/id_map.h"
#include "server/store/sqlite/names.h"
#include "server/store/sqlite/rollup.h"

struct snapshot {
    struct store *store;
    struct db *db;
    int64_t app;
    struct id_map texts; /* of the names that were read */
};

#define SELECT_APPS                                                               \
    "SELECT id, name, (SELECT min(first_day) FROM sessions WHERE app = apps.id)," \
    " (SELECT max(last_day) FROM sessions WHERE app = apps.id) FROM apps"

static struct app_info app_info_of(sqlite3_stmt *row, const char *name)
{
    return (struct app_info){name, sqlite3_column_type(row, 2) != SQLITE_NULL,
                             sqlite3_column_int(row, 2), sqlite3_column_int(row, 3)};
}

static int each_app(struct store *store, void (*take)(void *, const struct app_info *),
                    void *context)
{
    struct db *db = sqlite_begin_read(store);
    sqlite3_stmt *rows = db_query(db, SELECT_APPS " ORDER BY name");
    while (db_next(db, rows)) {
        struct app_info info = app_info_of(rows, db_text(rows, 1));
        take(context, &info);
    }
    return sqlite_end_read(store, db);
}

static int begin(struct store *store, const char *app, struct snapshot **snapshot,
                 struct app_info *info)
{
    struct db *db = sqlite_begin_read(store);
    sqlite3_stmt *row = db_query(db, SELECT_APPS " WHERE name = ?1", DB_TEXT(app));
    if (!db_next(db, row)) {
        int error = sqlite_end_read(store, db);
        return error ? error : -ENOENT;
    }
    *info = app_info_of(row, app);
    *snapshot = xcalloc(1, sizeof **snapshot);
    **snapshot = (struct snapshot){.store = store, .db = db, .app = sqlite3_column_int64(row, 0)};
    return 0;
}

static int end(struct snapshot *snapshot)
{
    int error = sqlite_end_read(snapshot->store, snapshot->db);
    id_map_free(&snapshot->texts, free);
    free(snapshot);
    return error;
}

static uint64_t number_at(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column);
}

static struct name name_at(struct snapshot *snapshot, sqlite3_stmt *row, int column)
{
    uint64_t id = number_at(row, column);
    const char *text = id ? id_map_get(&snapshot->texts, id) : "";
    if (!text) {
        struct db *db = snapshot->db;
        sqlite3_stmt *name = db_query(db, "SELECT text FROM names WHERE id = ?1", DB_INT(id));
        text = id_map_put(&snapshot->texts, id, xstrdup(db_next(db, name) ? db_text(name, 0) : ""));
    }
    return (struct name){id, text};
}

/* 0 keeps everything, and -1 stands for a name that no event has. */
static int64_t wanted_id(struct snapshot *snapshot, enum dimension dimension, const char *text)
{
    if (!text)
        return 0;
    int64_t id = names_find(snapshot->db, snapshot->app, dimension, text);
    return id ? id : -1;
}

#define SELECT_SESSIONS \
    "SELECT id, uuid, player, end_reason, version, sample_rate, started_ms FROM sessions"

static sqlite3_stmt *select_sessions(struct snapshot *snapshot, const struct filter *filter)
{
    if (filter->session_id)
        return db_query(snapshot->db, SELECT_SESSIONS " WHERE app = ?1 AND uuid = ?2",
                        DB_INT(snapshot->app), DB_TEXT(filter->session_id));
    int64_t version = wanted_id(snapshot, DIMENSION_VERSION, filter->version);
    return db_query(snapshot->db,
                    SELECT_SESSIONS
                    " INDEXED BY sessions_by_last_day WHERE app = ?1"
                    " AND last_day >= ?2 AND first_day <= ?3 AND ?4 IN (0, version)",
                    DB_INT(snapshot->app), DB_INT(filter->first_day), DB_INT(filter->last_day),
                    DB_INT(version));
}

static bool next_session(struct snapshot *snapshot, sqlite3_stmt *rows,
                         struct session_info *session)
{
    if (!db_next(snapshot->db, rows))
        return false;
    *session = (struct session_info){
        .key = number_at(rows, 0),
        .id = db_text(rows, 1),
        .player = db_text(rows, 2),
        .end_reason = db_text(rows, 3),
        .version = name_at(snapshot, rows, 4),
        .sample_rate = sqlite3_column_double(rows, 5),
        .started_ms = sqlite3_column_int64(rows, 6),
    };
    return true;
}

/* Both kinds of slice are selected alike. ?1 is the session, which changes from query to query. */
#define WHERE_SLICES                                                           \
    " WHERE session = ?1 AND day BETWEEN ?2 AND ?3 AND (?4 = 0 OR scene = ?4)" \
    " AND (?5 = 0 OR device = ?5) AND (?6 = 0 OR gpu = ?6)"

static sqlite3_stmt *select_slices(struct snapshot *snapshot, const char *sql,
                                   const struct filter *filter, bool split)
{
    int64_t ids[HICCUP_DIMENSIONS];
    for (enum dimension i = 0; i < HICCUP_DIMENSIONS; i++)
        ids[i] = wanted_id(snapshot, i, filter->names[i]);
    return db_query(snapshot->db, sql, DB_INT(0), DB_INT(filter->first_day),
                    DB_INT(filter->last_day), DB_INT(ids[DIMENSION_SCENE]),
                    DB_INT(ids[DIMENSION_DEVICE]), DB_INT(ids[DIMENSION_GPU]), DB_INT(split));
}

static void move_to_session(sqlite3_stmt *slices, const struct session_info *session)
{
    sqlite3_reset(slices);
    sqlite3_bind_int64(slices, 1, (int64_t)session->key);
}

static void each_slice(struct snapshot *snapshot, const struct filter *filter,
                       enum scan_flags flags, void (*take)(void *, const struct slice *),
                       void *context)
{
    struct db *db = snapshot->db;
    static const char few_names[] =
        "SELECT amounts, day, scene, device, gpu FROM slices" WHERE_SLICES " AND split = ?7";
    static const char all_names[] =
        "SELECT amounts, day, scene, device, gpu, cpu, threshold, source, cpu_time_source,"
        " present_time_source FROM slices" WHERE_SLICES " AND split = ?7";
    int name_count = flags & SCAN_ALL_NAMES ? SLICE_DIMENSIONS : HICCUP_DIMENSIONS;
    sqlite3_stmt *rows =
        select_slices(snapshot, flags & SCAN_ALL_NAMES ? all_names : few_names, filter,
                      (flags & SCAN_SCENES) || filter->names[DIMENSION_SCENE]);
    sqlite3_stmt *sessions = select_sessions(snapshot, filter);
    struct session_info session;
    struct slice slice = {.session = &session};
    uint64_t histogram[HISTOGRAM_SLOTS], *counts = flags & SCAN_HISTOGRAMS ? histogram : NULL;
    while (next_session(snapshot, sessions, &session)) {
        move_to_session(rows, &session);
        while (db_next(db, rows) && rollup_read_amounts(db, rows, 0, &slice.amounts, counts)) {
            slice.day = sqlite3_column_int(rows, 1);
            for (int i = 0; i < name_count; i++)
                slice.names[i] = name_at(snapshot, rows, 2 + i);
            take(context, &slice);
        }
    }
}

static void each_hiccup_slice(struct snapshot *snapshot, const struct filter *filter,
                              void (*take)(void *, const struct hiccup_slice *), void *context)
{
    sqlite3_stmt *rows =
        select_slices(snapshot,
                      "SELECT scene, device, gpu, file, day, stack, count, lost_ns, worst_ns"
                      " FROM hiccup_slices" WHERE_SLICES,
                      filter, true);
    sqlite3_stmt *sessions = select_sessions(snapshot, filter);
    struct session_info session;
    while (next_session(snapshot, sessions, &session)) {
        move_to_session(rows, &session);
        while (db_next(snapshot->db, rows)) {
            struct hiccup_slice slice = {
                .session = &session,
                .file = name_at(snapshot, rows, 3),
                .day = sqlite3_column_int(rows, 4),
                .stack_id = number_at(rows, 5),
                .count = number_at(rows, 6),
                .lost_ns = number_at(rows, 7),
                .worst_ns = number_at(rows, 8),
            };
            for (int i = 0; i < HICCUP_DIMENSIONS; i++)
                slice.names[i] = name_at(snapshot, rows, i);
            take(context, &slice);
        }
    }
}

#define THE_SESSION "(SELECT id FROM sessions WHERE app = ?1 AND uuid = ?2)"

static void each_moment(struct snapshot *snapshot, const char *session_id, size_t limit,
                        void (*take)(void *, const struct moment *), void *context)
{
    sqlite3_stmt *rows = db_query(
        snapshot->db,
        "SELECT at_s, played_s, frames, hiccups, lost_ms, p50_ms, p99_ms, max_ms, threshold_ms,"
        " memory_mib, type, cause, scene, stack FROM moments WHERE session = " THE_SESSION
        " ORDER BY time_ms, report_index LIMIT ?3",
        DB_INT(snapshot->app), DB_TEXT(session_id), DB_INT(limit));
    while (db_next(snapshot->db, rows)) {
        struct moment moment = {
            .type = (enum moment_type)number_at(rows, MOMENT_VALUES),
            .cause = (enum proto_cause)(number_at(rows, MOMENT_VALUES + 1) % PROTO_CAUSES),
            .scene = name_at(snapshot, rows, MOMENT_VALUES + 2).text,
            .stack_id = number_at(rows, MOMENT_VALUES + 3),
        };
        for (int i = 0; i < MOMENT_VALUES; i++)
            moment.values[i] =
                sqlite3_column_type(rows, i) == SQLITE_NULL ? NAN : sqlite3_column_double(rows, i);
        take(context, &moment);
    }
}

static void each_version(struct snapshot *snapshot,
                         void (*take)(void *, const struct version_info *), void *context)
{
    sqlite3_stmt *rows = db_query(
        snapshot->db,
        "SELECT version, time_ms FROM first_players WHERE app = ?1 ORDER BY version, time_ms",
        DB_INT(snapshot->app));
    struct version_info version = {0};
    while (db_next(snapshot->db, rows)) {
        if (version.players && version.name.id != number_at(rows, 0)) {
            take(context, &version);
            version.players = 0;
        }
        version.name = name_at(snapshot, rows, 0);
        if (version.players < ENOUGH_PLAYERS)
            version.first_run_ms[version.players++] = sqlite3_column_int64(rows, 1);
    }
    if (version.players)
        take(context, &version);
}

static sqlite3_stmt *select_stacks(struct snapshot *snapshot, const struct filter *filter,
                                   size_t limit)
{
    if (filter->session_id)
        return db_query(snapshot->db,
                        "SELECT stack FROM hiccup_slices WHERE session = " THE_SESSION
                        " GROUP BY stack ORDER BY total(lost_ns) DESC LIMIT ?3",
                        DB_INT(snapshot->app), DB_TEXT(filter->session_id), DB_INT(limit));
    return db_query(
        snapshot->db,
        "SELECT stack FROM (SELECT stack, last_day >= ?2 AND first_day <= ?3 AS priority, lost_ms"
        " FROM sightings WHERE app = ?1 AND stack != 0"
        " UNION ALL SELECT stack, 2, 0 FROM marks WHERE app = ?1)"
        " GROUP BY stack ORDER BY max(priority) DESC, sum(lost_ms) DESC LIMIT ?4",
        DB_INT(snapshot->app), DB_INT(filter->first_day), DB_INT(filter->last_day), DB_INT(limit));
}

static void each_stack(struct snapshot *snapshot, const struct filter *filter, size_t limit,
                       void (*take)(void *, uint64_t, const struct hiccup_sum *), void *context)
{
    sqlite3_stmt *rows = select_stacks(snapshot, filter, limit);
    while (db_next(snapshot->db, rows)) {
        sqlite3_stmt *name = db_query(snapshot->db, "SELECT text FROM names WHERE id = ?1",
                                      DB_INT(number_at(rows, 0)));
        struct hiccup_sum texts;
        cJSON *owner =
            stack_name_decode(db_next(snapshot->db, name) ? db_text(name, 0) : "", &texts);
        /* NAME_OTHER is no stack, and its hiccups stay unexplained. */
        if (owner)
            take(context, number_at(rows, 0), &texts);
        cJSON_Delete(owner);
    }
}

static void each_sighting(struct snapshot *snapshot, void (*take)(void *, uint64_t, uint64_t),
                          void *context)
{
    sqlite3_stmt *rows = db_query(
        snapshot->db, "SELECT stack, version FROM sightings WHERE app = ?1", DB_INT(snapshot->app));
    while (db_next(snapshot->db, rows))
        take(context, number_at(rows, 0), number_at(rows, 1));
}

static void each_mark(struct snapshot *snapshot, void (*take)(void *, const struct mark *),
                      void *context)
{
    sqlite3_stmt *rows = db_query(
        snapshot->db, "SELECT stutter, version, stack FROM marks WHERE app = ?1 ORDER BY id",
        DB_INT(snapshot->app));
    while (db_next(snapshot->db, rows))
        take(context, &(struct mark){db_text(rows, 0), db_text(rows, 1), number_at(rows, 2)});
}

static int replace_marks(struct store *store, const char *app, char *const *old_ids,
                         size_t old_count, const struct mark *mark)
{
    struct db *db = sqlite_begin_write(store);
    int64_t app_id = sqlite_find_app(db, app);
    for (size_t i = 0; i < old_count; i++)
        db_change(db, "DELETE FROM marks WHERE app = ?1 AND stutter = ?2", DB_INT(app_id),
                  DB_TEXT(old_ids[i]));
    if (mark)
        db_change(db, "REPLACE INTO marks VALUES (NULL, ?1, ?2, ?3, ?4)", DB_INT(app_id),
                  DB_TEXT(mark->stutter_id), DB_TEXT(mark->version), DB_INT(mark->stack_id));
    return sqlite_end_write(store, db);
}

const struct query_ops sqlite_queries = {
    .each_app = each_app,
    .begin = begin,
    .end = end,
    .each_slice = each_slice,
    .each_hiccup_slice = each_hiccup_slice,
    .each_moment = each_moment,
    .each_version = each_version,
    .each_stack = each_stack,
    .each_sighting = each_sighting,
    .each_mark = each_mark,
    .replace_marks = replace_marks,
};
