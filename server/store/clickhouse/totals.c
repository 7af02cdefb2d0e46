/*
 * add_up(). Each shard groups its own slices, and the server adds the shards' rows. That also gives
 * counts of sessions, since a session is on one shard. A player is not, so those are counted
 * through a Distributed table.
 */
#include "server/rollups/totals.h"

#include <stdlib.h>

#include "server/store/clickhouse/snapshot.h"

/* A shard gives at least so many rows. Only a total that is further down on one can lack a part. */
#define MIN_ROWS 10000

/* The SQL that the queries of one grouping share. Its keys are called K0 and K1. */
struct plan {
    struct snapshot *snapshot;
    struct totals totals;
    struct buffer keys;
    struct buffer where;
    const char *text;   /* of the key that is a session, if one is */
    const char *weight; /* the column by which totals are kept */
    size_t limit;
};

static void add_key(struct plan *plan, const struct group_key *key, size_t index)
{
    struct buffer *sql = &plan->keys;
    const char *column = key ? house_columns[key->dimension] : NULL;
    buffer_add_text(sql, index > 0 ? ", " : "");
    if (key && !key->is_mapped) {
        buffer_printf(sql, "toUInt64(%s)", column);
    } else if (key && key->count > 0) {
        char *from = sql_list(key->from, key->count), *to = sql_list(key->to, key->count);
        buffer_printf(sql,
                      "transform(toUInt64(%s), CAST([%s] AS Array(UInt64)),"
                      " CAST([%s] AS Array(UInt64)), toUInt64(%ju))",
                      column, from, to, (uintmax_t)key->otherwise);
        free(from);
        free(to);
    } else {
        /* A constant would give one row even for no slices. */
        buffer_printf(sql, "bitOr(bitAnd(kind, %d), toUInt64(%ju))", index ? 16 : 8,
                      (uintmax_t)(key ? key->otherwise : 0));
    }
    buffer_printf(sql, " AS K%zu", index);
    if (key && key->is_mapped)
        buffer_printf(&plan->where, " AND K%zu != %ju", index, (uintmax_t)ID_DROPPED);
    else if (key && key->dimension == KEY_SESSION)
        plan->text = "any(session_id)";
}

static void plan_begin(struct plan *plan, struct snapshot *snapshot, const struct filter *filter,
                       const struct grouping *grouping)
{
    *plan = (struct plan){
        .snapshot = snapshot,
        .text = "''",
        .weight = grouping->of_hiccups ? "lost" : "played",
        .limit = max_u64(MIN_ROWS, min_u64(grouping->limit, UINT32_MAX)),
    };
    totals_begin(&plan->totals, grouping);
    char *where = snapshot_where(snapshot, filter,
                                 grouping->of_hiccups                      ? KIND_HICCUPS
                                 : grouping_has(grouping, DIMENSION_SCENE) ? KIND_BY_SCENE
                                                                           : KIND_WHOLE);
    buffer_add_text(&plan->where, where);
    free(where);
    for (size_t i = 0; i < MAX_GROUP_KEYS; i++)
        add_key(plan, i < grouping->key_count ? &grouping->keys[i] : NULL, i);
}

static bool has_stored_text(const struct grouping *grouping, size_t key)
{
    return key < grouping->key_count && !grouping->keys[key].is_mapped &&
           grouping->keys[key].dimension < DIMENSIONS;
}

/* Reads a row's keys and text. */
static struct total *read_total(struct plan *plan, struct rows *rows)
{
    const struct grouping *grouping = plan->totals.grouping;
    struct name names[MAX_GROUP_KEYS] = {0};
    for (size_t i = 0; i < MAX_GROUP_KEYS; i++)
        names[i].id = rows_number(rows);
    const char *text = rows_text(rows);
    for (size_t i = 0; i < grouping->key_count; i++) {
        if (has_stored_text(grouping, i))
            snapshot_want_name(plan->snapshot, names[i].id);
        else if (grouping->keys[i].dimension == KEY_SESSION && !grouping->keys[i].is_mapped)
            names[i].text = text;
    }
    return &totals_row(&plan->totals, names)->total;
}

static struct rows select_totals(const struct plan *plan, size_t shard, const char *columns,
                                 const char *table)
{
    return link_select(plan->snapshot->link, shard,
                       "SELECT %s, %s, %s FROM hiccup_server.%s WHERE %s"
                       " GROUP BY K0, K1 ORDER BY sum(%s) DESC, K0, K1 LIMIT %zu",
                       plan->keys.data, plan->text, columns, table, plan->where.data, plan->weight,
                       plan->limit);
}

static void add_windows(struct plan *plan)
{
    bool has_histograms = plan->totals.grouping->flags & TOTAL_HISTOGRAMS;
    struct rows rows =
        select_totals(plan, ALL_SHARDS,
                      has_histograms ? "max(worst_ns), sumForEach(sums), sumForEach(counts)"
                                     : "max(worst_ns), sumForEach(sums)",
                      "slices FINAL");
    while (rows_next(&rows)) {
        struct total *total = read_total(plan, &rows);
        total->worst_ns = max_u64(total->worst_ns, rows_number(&rows));
        struct cell cell = {0};
        uint64_t counts[HISTOGRAM_SLOTS];
        read_sums(&rows, &cell);
        if (has_histograms)
            read_histogram(&rows, &cell, counts);
        cell_add(&total->cell, &cell);
    }
    rows_free(&rows);
}

static void add_hiccups(struct plan *plan)
{
    struct rows rows =
        select_totals(plan, ALL_SHARDS,
                      plan->totals.grouping->flags & TOTAL_SESSIONS
                          ? "max(worst_ns), sum(hiccups), sum(lost), uniqExact(session)"
                          : "max(worst_ns), sum(hiccups), sum(lost), 0",
                      "slices FINAL");
    while (rows_next(&rows)) {
        struct total *total = read_total(plan, &rows);
        total->worst_ns = max_u64(total->worst_ns, rows_number(&rows));
        total->cell.sums[MEASURE_HICCUPS] += rows_number(&rows);
        total->cell.sums[MEASURE_LOST_MS] += rows_number(&rows);
        total->sessions.all += rows_number(&rows);
    }
    rows_free(&rows);
}

/* session_counts_add_share() in SQL. */
static void add_sessions(struct plan *plan)
{
    struct rows rows = link_select(
        plan->snapshot->link, ALL_SHARDS,
        "SELECT K0, K1, any(Text), count(), countIf(Played > 0), countIf(Hiccups > 0),"
        " countIf(Played > 0 AND Lost > %d * Played), sum(Uncovered), sumIf(Uncovered, Started)"
        " FROM (SELECT %s, %s AS Text, sum(played) AS Played, sum(lost) AS Lost,"
        " sum(hiccups) AS Hiccups, max(has_start) AS Started,"
        " max(frames_total) - least(max(frames_total), intDiv(sum(frames), %d)) AS Uncovered"
        " FROM hiccup_server.slices FINAL WHERE %s GROUP BY K0, K1, session)"
        " GROUP BY K0, K1 ORDER BY sum(Played) DESC, K0, K1 LIMIT %zu",
        SLOW_LOST_MS_PER_S, plan->keys.data, plan->text, MEASURE_ONE, plan->where.data,
        plan->limit);
    while (rows_next(&rows)) {
        struct session_counts *counts = &read_total(plan, &rows)->sessions;
        counts->all += rows_number(&rows);
        counts->with_frames += rows_number(&rows);
        counts->with_hiccups += rows_number(&rows);
        counts->slow += rows_number(&rows);
        counts->uncovered_frames += rows_number(&rows);
        counts->uncovered_frames_if_started += rows_number(&rows);
    }
    rows_free(&rows);
}

/*
 * uniq() is within 1%. It is exact for small counts unless two of its 32-bit hashes collide, which
 * they will not also do for a second hash. A replaced slice changes no count, so it needs no FINAL.
 */
static void add_players(struct plan *plan)
{
    struct rows rows =
        select_totals(plan, FIRST_SHARD, "uniq(player), uniq(intHash64(player))", "all_slices");
    while (rows_next(&rows)) {
        struct total *total = read_total(plan, &rows);
        uint64_t one = rows_number(&rows), other = rows_number(&rows);
        total->players_estimated = max_u64(one, other) > DISTINCT_MAX_EXACT;
        total->players = total->players_estimated ? (one + other + 1) / 2 : max_u64(one, other);
    }
    rows_free(&rows);
}

static const char *text_of(void *snapshot, enum dimension dimension, uint64_t id)
{
    (void)dimension;
    return snapshot_name(snapshot, id).text;
}

static void add_up(struct plan *plan)
{
    const struct grouping *grouping = plan->totals.grouping;
    if (grouping->of_hiccups)
        add_hiccups(plan);
    else
        add_windows(plan);
    if (!grouping->of_hiccups && (grouping->flags & TOTAL_SESSIONS))
        add_sessions(plan);
    if (grouping->flags & TOTAL_PLAYERS)
        add_players(plan);
}

void house_add_up(struct snapshot *snapshot, const struct filter *filter,
                  const struct grouping *groupings, size_t count)
{
    struct plan *plans = xcalloc(count, sizeof *plans);
    for (size_t i = 0; i < count; i++) {
        plan_begin(&plans[i], snapshot, filter, &groupings[i]);
        add_up(&plans[i]);
    }
    snapshot_load_names(snapshot);
    for (size_t i = 0; i < count; i++) {
        totals_finish(&plans[i].totals, &(struct name_source){text_of, snapshot});
        buffer_free(&plans[i].keys);
        buffer_free(&plans[i].where);
    }
    free(plans);
}
