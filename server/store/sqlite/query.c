/* The operations of query.h, on the tables of schema.c. */
#include <math.h>
#include <stdlib.h>

#include "server/rollups/digest.h"
#include "server/store/sqlite/across.h"
#include "server/store/sqlite/names.h"

struct snapshot {
    struct store *store;
    struct db *db;
    int64_t app;
    struct id_map texts; /* of the names that last until end() */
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
    if (!text)
        text = id_map_put(&snapshot->texts, id, xstrdup(names_text(snapshot->db, id)));
    return (struct name){id, text};
}

static void give_slices(struct snapshot *snapshot, const struct filter *filter,
                        struct slice_taker taker)
{
    struct scan scan = scan_begin(snapshot->db, snapshot->app, filter, true);
    scan_sessions(&scan, scan_visitor(&taker));
    scan_end(&scan);
}

static void each_slice(struct snapshot *snapshot, const struct filter *filter,
                       enum scan_flags flags, void (*take)(void *, const struct slice *),
                       void *context)
{
    give_slices(snapshot, filter,
                (struct slice_taker){.flags = flags, .take_slice = take, .context = context});
}

static void each_hiccup_slice(struct snapshot *snapshot, const struct filter *filter,
                              void (*take)(void *, const struct hiccup_slice *), void *context)
{
    give_slices(snapshot, filter, (struct slice_taker){.take_hiccups = take, .context = context});
}

static void add_up(struct snapshot *snapshot, const struct filter *filter,
                   const struct grouping *groupings, size_t count)
{
    struct scan scan = scan_begin(snapshot->db, snapshot->app, filter, false);
    across_add_up(&scan, groupings, count);
    scan_end(&scan);
}

static uint64_t each_top_slice(struct snapshot *snapshot, const struct filter *filter,
                               const struct session_order *order,
                               void (*take)(void *, const struct slice *), void *context)
{
    struct scan scan = scan_begin(snapshot->db, snapshot->app, filter, false);
    uint64_t total = across_give_top(&scan, order, NULL,
                                     &(struct slice_taker){.take_slice = take, .context = context});
    scan_end(&scan);
    return total;
}

static void each_top_hiccup_slice(struct snapshot *snapshot, const struct filter *filter,
                                  const uint64_t *stack_ids, size_t stack_count, size_t limit,
                                  void (*take)(void *, const struct hiccup_slice *), void *context)
{
    struct id_map stacks = {0};
    for (size_t i = 0; i < stack_count; i++)
        id_map_put(&stacks, stack_ids[i], &stacks);
    struct scan scan = scan_begin(snapshot->db, snapshot->app, filter, false);
    across_give_top(&scan, &(struct session_order){SORT_LOST, ONLY_ANY, limit}, &stacks,
                    &(struct slice_taker){.take_hiccups = take, .context = context});
    scan_end(&scan);
    id_map_free(&stacks, NULL);
}

#define THE_SESSION "(SELECT id FROM sessions WHERE app = ?1 AND uuid = ?2)"

static void each_moment(struct snapshot *snapshot, const char *session_id, size_t limit,
                        void (*take)(void *, const struct moment *), void *context)
{
    sqlite3_stmt *rows = db_query(
        snapshot->db,
        "SELECT at_s, played_s, frames, hiccups, lost_ms, p50_ms, p99_ms, max_ms, threshold_ms,"
        " memory_mib, type, cause, scene, stack FROM moments WHERE session = " THE_SESSION
        " AND type NOT NULL ORDER BY time_ms, report_index LIMIT ?3",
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

static void each_version(struct snapshot *snapshot, const struct filter *filter, size_t limit,
                         void (*take)(void *, const struct version_info *), void *context)
{
    sqlite3_stmt *rows = db_query(
        snapshot->db,
        "SELECT version, time_ms FROM first_players WHERE app = ?1 AND version IN"
        " (SELECT id FROM versions WHERE app = ?1 ORDER BY id IN (SELECT id FROM names"
        " WHERE app = ?1 AND kind = ?2 AND text IN (SELECT version FROM marks WHERE app = ?1"
        " UNION SELECT ?3)) DESC, sessions DESC LIMIT ?4) ORDER BY version, time_ms",
        DB_INT(snapshot->app), DB_INT(DIMENSION_VERSION), DB_TEXT(filter->version), DB_INT(limit));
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
        "SELECT stack FROM (SELECT stack, last_day >= ?2 AND first_day <= ?3 AS priority, sessions,"
        " lost_ms FROM sightings WHERE app = ?1 AND stack != 0"
        " UNION ALL SELECT stack, 2, 0, 0 FROM marks WHERE app = ?1)"
        " GROUP BY stack ORDER BY max(priority) DESC, sum(sessions) DESC, sum(lost_ms) DESC"
        " LIMIT ?4",
        DB_INT(snapshot->app), DB_INT(filter->first_day), DB_INT(filter->last_day), DB_INT(limit));
}

static void each_stack(struct snapshot *snapshot, const struct filter *filter, size_t limit,
                       void (*take)(void *, uint64_t, const struct hiccup_sum *), void *context)
{
    sqlite3_stmt *rows = select_stacks(snapshot, filter, limit);
    while (db_next(snapshot->db, rows)) {
        struct hiccup_sum texts;
        cJSON *owner = stack_name_decode(names_text(snapshot->db, number_at(rows, 0)), &texts);
        if (owner)
            take(context, number_at(rows, 0), &texts);
        cJSON_Delete(owner);
    }
}

static void each_sighting(struct snapshot *snapshot, void (*take)(void *, const struct sighting *),
                          void *context)
{
    sqlite3_stmt *rows =
        db_query(snapshot->db, "SELECT stack, version, sessions FROM sightings WHERE app = ?1",
                 DB_INT(snapshot->app));
    while (db_next(snapshot->db, rows))
        take(context,
             &(struct sighting){number_at(rows, 0), number_at(rows, 1), number_at(rows, 2)});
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
    .add_up = add_up,
    .each_top_slice = each_top_slice,
    .each_top_hiccup_slice = each_top_hiccup_slice,
    .each_moment = each_moment,
    .each_version = each_version,
    .each_stack = each_stack,
    .each_sighting = each_sighting,
    .each_mark = each_mark,
    .replace_marks = replace_marks,
};
