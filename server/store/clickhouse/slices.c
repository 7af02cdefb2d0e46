/* The operations of query.h that give single sessions. */
#include <stdlib.h>
#include <string.h>

#include "server/rollups/share.h"
#include "server/store/clickhouse/snapshot.h"

/* A scan across sessions reads about so many rows at a time. */
#define ROWS_PER_PAGE 50000

#define SESSION_COLUMNS "session, session_id, anonymous_id, end_reason, rate_bits, started_ms"
/* In the order of `enum dimension`. */
#define SLICE_NAMES                                                                     \
    "scene, device, gpu, cpu, threshold, source, cpu_time_source, present_time_source," \
    " sample_rate"

/* One of the two callbacks, with what its slices need. */
struct scan {
    struct snapshot *snapshot;
    enum scan_flags flags;
    void (*take_slice)(void *context, const struct slice *slice);
    void (*take_hiccups)(void *context, const struct hiccup_slice *slice);
    void *context;
};

static double double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Loads the names in the first columns, and leaves the rows ready to be read. */
static void load_names(struct snapshot *snapshot, const struct rows *rows, size_t columns)
{
    struct rows copy = {.link = rows->link};
    buffer_add(&copy.text, rows->text.data, rows->text.size);
    while (rows_next(&copy))
        for (size_t i = 0; i < columns; i++)
            snapshot_want_name(snapshot, rows_number(&copy));
    rows_free(&copy);
    snapshot_load_names(snapshot);
}

static struct name read_name(const struct scan *scan, struct rows *rows)
{
    return snapshot_name(scan->snapshot, rows_number(rows));
}

static void read_session(struct rows *rows, struct session_info *session)
{
    session->key = rows_number(rows);
    session->id = rows_text(rows);
    session->player = rows_text(rows);
    session->end_reason = rows_text(rows);
    session->sample_rate = double_of(rows_number(rows));
    session->started_ms = (int64_t)rows_number(rows);
}

static void scan_slices(const struct scan *scan, const char *where)
{
    struct link *link = scan->snapshot->link;
    struct rows rows = link_select(link, ALL_SHARDS,
                                   "SELECT version, " SLICE_NAMES ", " SESSION_COLUMNS
                                   ", day, worst_ns, frames_total, has_start, sums%s"
                                   " FROM hiccup_server.slices FINAL %s"
                                   " ORDER BY session, day, slice",
                                   scan->flags & SCAN_HISTOGRAMS ? ", counts" : "", where);
    load_names(scan->snapshot, &rows, 1 + SLICE_DIMENSIONS);
    while (rows_next(&rows)) {
        struct session_info session = {.version = read_name(scan, &rows)};
        struct slice slice = {.session = &session};
        for (size_t i = 0; i < SLICE_DIMENSIONS; i++)
            slice.names[i] = read_name(scan, &rows);
        read_session(&rows, &session);
        slice.day = (int32_t)rows_number(&rows);
        slice.amounts.worst_ns = rows_number(&rows);
        slice.amounts.frames_total = rows_number(&rows);
        slice.amounts.has_start = rows_number(&rows);
        read_sums(&rows, &slice.amounts.cell);
        uint64_t counts[HISTOGRAM_SLOTS];
        if (scan->flags & SCAN_HISTOGRAMS)
            read_histogram(&rows, &slice.amounts.cell, counts);
        if (!link->error)
            scan->take_slice(scan->context, &slice);
    }
    rows_free(&rows);
}

static void scan_hiccups(const struct scan *scan, const char *where)
{
    struct link *link = scan->snapshot->link;
    struct rows rows = link_select(link, ALL_SHARDS,
                                   "SELECT version, scene, device, gpu, file, " SESSION_COLUMNS
                                   ", day, stack, hiccups, lost, worst_ns"
                                   " FROM hiccup_server.slices FINAL %s"
                                   " ORDER BY session, day, slice",
                                   where);
    load_names(scan->snapshot, &rows, 2 + HICCUP_DIMENSIONS);
    while (rows_next(&rows)) {
        struct session_info session = {.version = read_name(scan, &rows)};
        struct hiccup_slice slice = {.session = &session};
        for (size_t i = 0; i < HICCUP_DIMENSIONS; i++)
            slice.names[i] = read_name(scan, &rows);
        slice.file = read_name(scan, &rows);
        read_session(&rows, &session);
        slice.day = (int32_t)rows_number(&rows);
        slice.stack_id = rows_number(&rows);
        slice.count = rows_number(&rows) / MEASURE_ONE;
        slice.lost_ns = rows_number(&rows);
        slice.worst_ns = rows_number(&rows);
        if (!link->error)
            scan->take_hiccups(scan->context, &slice);
    }
    rows_free(&rows);
}

static void scan_part(const struct scan *scan, const char *where, const char *part)
{
    char *both = xprintf("%s AND %s", where, part);
    (scan->take_slice ? scan_slices : scan_hiccups)(scan, both);
    free(both);
}

/* Session keys are evenly spread, so equal ranges of them make equal pages. */
static void scan_pages(const struct scan *scan, const struct filter *filter, enum slice_kind kind)
{
    struct link *link = scan->snapshot->link;
    char *where = snapshot_where(scan->snapshot, filter, kind);
    uint64_t pages = 1;
    if (!filter->session_id)
        pages +=
            link_number(link, ALL_SHARDS, "SELECT count() FROM hiccup_server.slices %s", where) /
            ROWS_PER_PAGE;
    uint64_t width = MAX_KEY / pages + 1;
    for (uint64_t page = 0; page < pages && !link->error; page++) {
        char *range = xprintf("session > %ju AND session <= %ju", (uintmax_t)(page * width),
                              (uintmax_t)((page + 1) * width));
        scan_part(scan, where, range);
        free(range);
    }
    free(where);
}

void house_each_slice(struct snapshot *snapshot, const struct filter *filter, enum scan_flags flags,
                      void (*take)(void *, const struct slice *), void *context)
{
    scan_pages(&(struct scan){snapshot, flags, take, NULL, context}, filter,
               flags & SCAN_SCENES ? KIND_BY_SCENE : KIND_WHOLE);
}

void house_each_hiccup_slice(struct snapshot *snapshot, const struct filter *filter,
                             void (*take)(void *, const struct hiccup_slice *), void *context)
{
    scan_pages(&(struct scan){snapshot, 0, NULL, take, context}, filter, KIND_HICCUPS);
}

/* Scans each shard's first sessions, among which are the first of all. */
static void scan_top(const struct scan *scan, const char *where, const char *having,
                     const char *rank, size_t limit)
{
    struct rows rows =
        link_select(scan->snapshot->link, ALL_SHARDS,
                    "SELECT session FROM hiccup_server.slices FINAL %s GROUP BY session HAVING %s"
                    " ORDER BY %s DESC, min(started_ms) DESC, any(session_id) LIMIT %zu",
                    where, having, rank, limit);
    struct ids sessions = {0};
    while (rows_next(&rows))
        ids_add(&sessions, rows_number(&rows));
    rows_free(&rows);
    if (sessions.count > 0) {
        char *list = sql_list(sessions.items, sessions.count);
        char *chosen = xprintf("session IN (%s)", list);
        scan_part(scan, where, chosen);
        free(chosen);
        free(list);
    }
    free(sessions.items);
}

/* share_is() in SQL. The caller frees it. */
static char *condition_of(enum session_kind kind)
{
    if (kind == ONLY_SLOW)
        return xprintf("sum(played) > 0 AND sum(lost) > %d * sum(played)", SLOW_LOST_MS_PER_S);
    if (kind == ONLY_ANY)
        return xstrdup("count() > 0");
    return xprintf("sum(sums[%d]) > 0",
                   1 + (kind == ONLY_HANGS ? MEASURE_HANGS : MEASURE_ABNORMAL_ENDS));
}

uint64_t house_each_top_slice(struct snapshot *snapshot, const struct filter *filter,
                              const struct session_order *order,
                              void (*take)(void *, const struct slice *), void *context)
{
    static const char *const ranks[] = {[SORT_STARTED] = "min(started_ms)",
                                        [SORT_LOST] = "sum(lost)",
                                        [SORT_HICCUPS] = "sum(hiccups)",
                                        [SORT_PLAYED] = "sum(played)"};
    char *where = snapshot_where(snapshot, filter, KIND_WHOLE), *having = condition_of(order->only);
    scan_top(&(struct scan){snapshot, 0, take, NULL, context}, where, having, ranks[order->sort],
             order->limit);
    uint64_t count = link_number(snapshot->link, ALL_SHARDS,
                                 "SELECT count() FROM (SELECT session FROM hiccup_server.slices"
                                 " FINAL %s GROUP BY session HAVING %s)",
                                 where, having);
    free(having);
    free(where);
    return count;
}

void house_each_top_hiccup_slice(struct snapshot *snapshot, const struct filter *filter,
                                 const uint64_t *stack_ids, size_t stack_count, size_t limit,
                                 void (*take)(void *, const struct hiccup_slice *), void *context)
{
    if (stack_count == 0)
        return;
    char *filtered = snapshot_where(snapshot, filter, KIND_HICCUPS);
    char *stacks = sql_list(stack_ids, stack_count);
    char *where = xprintf("%s AND stack IN (%s)", filtered, stacks);
    scan_top(&(struct scan){snapshot, 0, NULL, take, context}, where, "count() > 0", "sum(lost)",
             limit);
    free(where);
    free(stacks);
    free(filtered);
}

void house_each_moment(struct snapshot *snapshot, const char *session_id, size_t limit,
                       void (*take)(void *, const struct moment *), void *context)
{
    /* Events of the same instant come in the same order as from SQLite. */
    struct rows rows = link_select(
        snapshot->link, ALL_SHARDS,
        "SELECT scene, stack, moment_type, cause, moment_values FROM (SELECT scene, stack,"
        " moment_type, cause, moment_values, day, time_ms, report_index, message"
        " FROM hiccup_server.entries WHERE session = %ju AND notEmpty(moment_values)"
        " ORDER BY arrival LIMIT 1 BY message)"
        " WHERE day >= %d ORDER BY time_ms, report_index, toInt64(message) LIMIT %zu",
        (uintmax_t)house_session_key(snapshot->app, session_id), snapshot->first_day, limit);
    load_names(snapshot, &rows, 1);
    for (size_t count = 0; count < limit && rows_next(&rows); count++) {
        struct moment moment = {.scene = snapshot_name(snapshot, rows_number(&rows)).text};
        moment.stack_id = rows_number(&rows);
        moment.type = (enum moment_type)min_u64(rows_number(&rows), MOMENT_HANG);
        moment.cause = (enum proto_cause)(rows_number(&rows) % PROTO_CAUSES);
        uint64_t values[MOMENT_VALUES] = {0};
        rows_array(&rows, values, MOMENT_VALUES);
        for (size_t i = 0; i < MOMENT_VALUES; i++)
            moment.values[i] = double_of(values[i]);
        take(context, &moment);
    }
    rows_free(&rows);
}
