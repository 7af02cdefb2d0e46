#include "server/store/clickhouse/snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "server/store/clickhouse/commit.h"
#include "server/store/clickhouse/records.h"
#include "server/store/clickhouse/rollup.h"

/* A stack's name may have 32 KiB, and an answer 256 MiB. */
#define NAMES_PER_QUERY 5000

void snapshot_want_name(struct snapshot *snapshot, uint64_t id)
{
    if (id && !id_map_get(&snapshot->texts, id))
        ids_add(&snapshot->wanted_texts, id);
}

void snapshot_load_names(struct snapshot *snapshot)
{
    struct ids *wanted = &snapshot->wanted_texts;
    ids_sort(wanted);
    for (size_t done = 0; done < wanted->count; done += NAMES_PER_QUERY) {
        char *list = sql_list(wanted->items + done, min_u64(wanted->count - done, NAMES_PER_QUERY));
        struct rows rows = link_select(
            snapshot->link, FIRST_SHARD,
            "SELECT id, any(text) FROM hiccup_server.names WHERE id IN (%s) GROUP BY id", list);
        while (rows_next(&rows)) {
            uint64_t id = rows_number(&rows);
            if (!id_map_get(&snapshot->texts, id))
                id_map_put(&snapshot->texts, id, xstrdup(rows_text(&rows)));
        }
        rows_free(&rows);
        free(list);
    }
    wanted->count = 0;
}

struct name snapshot_name(const struct snapshot *snapshot, uint64_t id)
{
    const char *text = id_map_get(&snapshot->texts, id);
    return (struct name){id, text ? text : ""};
}

static struct buffer *next_condition(struct buffer *sql)
{
    buffer_add_text(sql, sql->size > 0 ? " AND " : "PREWHERE ");
    return sql;
}

static void add_name_condition(struct buffer *sql, const struct snapshot *snapshot,
                               enum dimension dimension, const char *text)
{
    if (text)
        buffer_printf(next_condition(sql), "%s = %ju", house_columns[dimension],
                      (uintmax_t)house_name_id(snapshot->app, dimension, text));
}

/* A slice and its successor agree in their names, so those can be tested before FINAL's work. */
char *snapshot_where(const struct snapshot *snapshot, const struct filter *filter,
                     enum slice_kind kind)
{
    struct buffer sql = {0};
    for (enum dimension i = 0; i < HICCUP_DIMENSIONS; i++)
        add_name_condition(&sql, snapshot, i, filter->names[i]);
    if (!filter->session_id)
        add_name_condition(&sql, snapshot, DIMENSION_VERSION, filter->version);
    if (filter->pools)
        buffer_printf(next_condition(&sql), "pool < %u", filter->pools);

    if (kind == KIND_WHOLE && filter->names[DIMENSION_SCENE])
        kind = KIND_BY_SCENE;
    buffer_printf(&sql, " WHERE app = %ju AND kind = %d AND day >= %d AND day <= %d AND events > 0",
                  (uintmax_t)snapshot->app_key, kind,
                  filter->first_day > snapshot->first_day ? filter->first_day : snapshot->first_day,
                  filter->last_day < DAY_FOR_EVER ? filter->last_day : DAY_FOR_EVER);
    if (filter->session_id)
        buffer_printf(&sql, " AND session = %ju",
                      (uintmax_t)house_session_key(snapshot->app, filter->session_id));
    return sql.data;
}

void read_sums(struct rows *rows, struct cell *cell)
{
    if (rows_array(rows, cell->sums, MEASURES) != MEASURES)
        link_fail(rows->link, -EBADMSG, "a session's sums are damaged");
}

void read_histogram(struct rows *rows, struct cell *cell, uint64_t counts[HISTOGRAM_SLOTS])
{
    uint64_t stored[HISTOGRAM_SLOTS];
    size_t length = rows_array(rows, stored, HISTOGRAM_SLOTS), first = HISTOGRAM_SLOTS, end = 0;
    memset(counts, 0, HISTOGRAM_SLOTS * sizeof *counts);
    for (size_t i = 0; i < length; i++) {
        size_t slot = (FIRST_STORED_SLOT + i) % HISTOGRAM_SLOTS;
        counts[slot] = stored[i];
        if (stored[i] > 0) {
            first = min_u64(first, slot);
            end = max_u64(end, slot + 1);
        }
    }
    cell->frames.first_slot = end ? first : 0;
    cell->frames.slot_count = end - cell->frames.first_slot;
    cell->frames.counts = counts + cell->frames.first_slot;
}

static struct app_info read_info(struct store *store, struct link *link, const char *table,
                                 const char *app)
{
    struct app_info info = {.name = app};
    struct rows rows = link_select(link, ALL_SHARDS,
                                   "SELECT min(day), max(day) FROM hiccup_server.%s"
                                   " WHERE app = %ju AND day >= %d GROUP BY app",
                                   table, (uintmax_t)house_app_key(app),
                                   house_first_day(store->settings, unix_ms()));
    while (rows_next(&rows)) {
        int32_t first = (int32_t)rows_number(&rows), last = (int32_t)rows_number(&rows);
        info.first_day = info.has_events && info.first_day < first ? info.first_day : first;
        info.last_day = info.last_day > last ? info.last_day : last;
        info.has_events = true;
    }
    rows_free(&rows);
    return info;
}

static struct link *begin_reading(struct store *store)
{
    struct link *link = house_begin(store);
    house_check_place(link, FIRST_SHARD);
    return link;
}

/* `usage` needs no rollup, so the list waits for no game. Its days include those of copies. */
static int each_app(struct store *store, void (*take)(void *, const struct app_info *),
                    void *context)
{
    struct link *link = begin_reading(store);
    struct rows rows = records_select(link, FIRST_SHARD, SPACE_APP, (struct document_id){0});
    for (struct stored_document record; records_next(&rows, &record);) {
        struct app_info info = read_info(store, link, "usage", record.id.app);
        take(context, &info);
    }
    rows_free(&rows);
    return house_end(store, link);
}

static int begin(struct store *store, const char *app, struct snapshot **snapshot,
                 struct app_info *info)
{
    struct link *link = begin_reading(store);
    char *record = records_get(link, FIRST_SHARD, SPACE_APP, (struct document_id){app, "", ""});
    if (!record) {
        int error = house_end(store, link);
        return error ? error : -ENOENT;
    }
    free(record);
    rollup_for_screen(store, link, app);
    *info = read_info(store, link, "sightings", app);
    *snapshot = xcalloc(1, sizeof **snapshot);
    **snapshot = (struct snapshot){
        .store = store,
        .link = link,
        .app = xstrdup(app),
        .app_key = house_app_key(app),
        .first_day = house_first_day(store->settings, unix_ms()),
    };
    return 0;
}

static int end(struct snapshot *snapshot)
{
    int error = house_end(snapshot->store, snapshot->link);
    id_map_free(&snapshot->texts, free);
    free(snapshot->wanted_texts.items);
    free(snapshot->app);
    free(snapshot);
    return error;
}

const struct query_ops house_queries = {
    .each_app = each_app,
    .begin = begin,
    .end = end,
    .each_slice = house_each_slice,
    .each_hiccup_slice = house_each_hiccup_slice,
    .add_up = house_add_up,
    .each_top_slice = house_each_top_slice,
    .each_top_hiccup_slice = house_each_top_hiccup_slice,
    .each_moment = house_each_moment,
    .each_version = house_each_version,
    .each_stack = house_each_stack,
    .each_sighting = house_each_sighting,
    .each_mark = house_each_mark,
    .replace_marks = house_replace_marks,
};
