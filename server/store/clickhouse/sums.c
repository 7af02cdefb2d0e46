/*
 * The sums of totals. One query groups by the keys of all the groupings at once, and each of its
 * rows adds to one total of each. If that makes too many rows, each grouping gets its own query.
 */
#include <stdlib.h>
#include <string.h>

#include "server/store/clickhouse/totals.h"

#define MAX_SHARED_ROWS 20000

/* The distinct keys of a job. They are called K0, K1 and so on. */
struct keys {
    char **sql;
    size_t count;
    size_t (*places)[MAX_GROUP_KEYS]; /* of each grouping's keys among them */
    bool has_histograms;
    bool has_sessions;
};

static size_t place_of(struct keys *keys, char *sql)
{
    for (size_t i = 0; i < keys->count; i++) {
        if (!strcmp(keys->sql[i], sql)) {
            free(sql);
            return i;
        }
    }
    keys->sql[keys->count] = sql;
    return keys->count++;
}

static struct keys keys_of(const struct job *job)
{
    struct keys keys = {.sql = xcalloc(job->count * MAX_GROUP_KEYS, sizeof *keys.sql),
                        .places = xcalloc(job->count, sizeof *keys.places)};
    for (size_t i = 0; i < job->count; i++) {
        const struct grouping *grouping = job->totals[i]->grouping;
        for (size_t key = 0; key < grouping->key_count; key++)
            keys.places[i][key] = place_of(&keys, job_key_sql(grouping, key));
        keys.has_histograms |= (grouping->flags & TOTAL_HISTOGRAMS) != 0;
        keys.has_sessions |= grouping_has(grouping, KEY_SESSION);
    }
    return keys;
}

static void keys_free(struct keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        free(keys->sql[i]);
    free(keys->sql);
    free(keys->places);
}

static struct rows select_sums(const struct job *job, const struct keys *keys, size_t limit)
{
    struct buffer columns = {0}, names = {0}, kept = {0};
    for (size_t i = 0; i < keys->count; i++) {
        buffer_printf(&columns, "%s AS K%zu, ", keys->sql[i], i);
        buffer_printf(&names, "%sK%zu", i ? ", " : "", i);
        if (job->count == 1)
            buffer_printf(&kept, " AND K%zu != %ju", i, (uintmax_t)ID_DROPPED);
    }
    const char *group = keys->count ? names.data : NO_KEYS;
    struct rows rows = link_select(
        job->snapshot->link, ALL_SHARDS,
        "SELECT %s%s, max(worst_ns), %s%s FROM hiccup_server.slices FINAL %s%s GROUP BY %s"
        " ORDER BY sum(%s) DESC, %s LIMIT %zu",
        buffer_text(&columns), keys->has_sessions ? "any(session_id)" : "''",
        job->kind == KIND_HICCUPS ? "sum(hiccups), sum(lost)" : "sumForEach(sums)",
        keys->has_histograms ? ", sumForEach(counts)" : "", job->where, buffer_text(&kept), group,
        job->weight, group, limit);
    buffer_free(&kept);
    buffer_free(&names);
    buffer_free(&columns);
    return rows;
}

static void add_row(const struct job *job, const struct keys *keys, struct rows *rows,
                    uint64_t *ids)
{
    for (size_t i = 0; i < keys->count; i++)
        ids[i] = rows_number(rows);
    const char *session_id = rows_text(rows);
    uint64_t worst_ns = rows_number(rows), counts[HISTOGRAM_SLOTS];
    struct cell cell = {0};
    if (job->kind == KIND_HICCUPS) {
        cell.sums[MEASURE_HICCUPS] = rows_number(rows);
        cell.sums[MEASURE_LOST_MS] = rows_number(rows);
    } else {
        read_sums(rows, &cell);
    }
    if (keys->has_histograms)
        read_histogram(rows, &cell, counts);

    for (size_t i = 0; i < job->count; i++) {
        uint64_t own[MAX_GROUP_KEYS] = {ids[keys->places[i][0]], ids[keys->places[i][1]]};
        struct total *total = job_total(job, i, own, session_id);
        if (total) {
            total->worst_ns = max_u64(total->worst_ns, worst_ns);
            cell_add(&total->cell, &cell);
        }
    }
}

/* Returns false, having added nothing, if several groupings would need too many rows. */
static bool add_together(const struct job *job)
{
    bool is_shared = job->count > 1;
    struct keys keys = keys_of(job);
    struct rows rows = select_sums(
        job, &keys, is_shared ? MAX_SHARED_ROWS : job_row_limit(job->totals[0]->grouping));
    bool fits = !is_shared || rows_count(&rows) < MAX_SHARED_ROWS;
    uint64_t *ids = xcalloc(keys.count + 1, sizeof *ids);
    while (fits && rows_next(&rows))
        add_row(job, &keys, &rows, ids);
    free(ids);
    rows_free(&rows);
    keys_free(&keys);
    return fits;
}

void job_add_sums(const struct job *job)
{
    if (add_together(job))
        return;
    struct job single = *job;
    for (single.count = 1; single.totals < job->totals + job->count; single.totals++)
        add_together(&single);
}
