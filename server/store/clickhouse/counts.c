/*
 * The counts of sessions and players in totals. Unlike sums, they cannot be made from finer rows.
 * So an ARRAY JOIN repeats each slice for each grouping, with its index as G and its keys as K0 and
 * K1. A session is on one shard. A player is not, so those are counted through a Distributed table.
 */
#include <stdlib.h>

#include "server/store/clickhouse/totals.h"

/* Each of these has a query of its own. */
enum count {
    COUNT_JUDGED_SESSIONS, /* all of `struct session_counts` */
    COUNT_SESSIONS,        /* only its `all` */
    COUNT_PLAYERS,
};

/* The parts of one query. */
struct query {
    char *from; /* the table, its ARRAY JOIN and its conditions; NULL if no grouping needs it */
    const char *session_id;
    size_t limit;
    size_t count; /* of its groupings */
    size_t last;  /* the index of one */
};

static bool needs(const struct grouping *grouping, enum count count)
{
    if (count == COUNT_PLAYERS)
        return grouping->flags & TOTAL_PLAYERS;
    bool is_judged = !grouping->of_hiccups && !(grouping->flags & TOTAL_ONLY_SESSION_COUNT);
    return (grouping->flags & TOTAL_SESSIONS) && is_judged == (count == COUNT_JUDGED_SESSIONS);
}

/* For the groupings that need that count. The caller frees `from`. */
static struct query plan_query(const struct job *job, const char *table, enum count count)
{
    struct query query = {.session_id = "''"};
    struct buffer indexes = {0}, keys[MAX_GROUP_KEYS] = {0};
    for (size_t i = 0; i < job->count; i++) {
        const struct grouping *grouping = job->totals[i]->grouping;
        if (!needs(grouping, count))
            continue;
        const char *comma = query.count++ > 0 ? ", " : "";
        query.last = i;
        buffer_printf(&indexes, "%s%zu", comma, i);
        for (size_t key = 0; key < MAX_GROUP_KEYS; key++) {
            char *sql = job_key_sql(grouping, key);
            buffer_printf(&keys[key], "%s%s", comma, sql);
            free(sql);
        }
        if (grouping_has(grouping, KEY_SESSION))
            query.session_id = "any(session_id)";
        query.limit = max_u64(query.limit, job_row_limit(grouping));
    }
    if (query.count > 0)
        query.from = xprintf("hiccup_server.%s ARRAY JOIN [%s] AS G, [%s] AS K0, [%s] AS K1 %s"
                             " AND K0 != %ju AND K1 != %ju",
                             table, indexes.data, keys[0].data, keys[1].data, job->where,
                             (uintmax_t)ID_DROPPED, (uintmax_t)ID_DROPPED);
    buffer_free(&indexes);
    for (size_t key = 0; key < MAX_GROUP_KEYS; key++)
        buffer_free(&keys[key]);
    return query;
}

/* The same rows for one grouping, in half the time. */
static struct rows select_alone(const struct job *job, size_t shard, const char *table,
                                size_t index, const char *columns)
{
    const struct grouping *grouping = job->totals[index]->grouping;
    char *keys[MAX_GROUP_KEYS] = {job_key_sql(grouping, 0), job_key_sql(grouping, 1)};
    static const char *const names[] = {NO_KEYS, "K0", "K0, K1"};
    const char *used = names[grouping->key_count];
    struct rows rows = link_select(
        job->snapshot->link, shard,
        "SELECT %zu AS G, %s AS K0, %s AS K1, %s, %s FROM hiccup_server.%s %s"
        " AND K0 != %ju AND K1 != %ju GROUP BY %s ORDER BY sum(%s) DESC, %s LIMIT %zu",
        index, keys[0], keys[1], grouping_has(grouping, KEY_SESSION) ? "any(session_id)" : "''",
        columns, table, job->where, (uintmax_t)ID_DROPPED, (uintmax_t)ID_DROPPED, used, job->weight,
        used, job_row_limit(grouping));
    free(keys[0]);
    free(keys[1]);
    return rows;
}

static struct rows select_counts(const struct job *job, size_t shard, const char *table,
                                 enum count count, const char *columns)
{
    struct query query = plan_query(job, table, count);
    struct rows rows = {.link = job->snapshot->link};
    if (query.count == 1)
        rows = select_alone(job, shard, table, query.last, columns);
    else if (query.count > 1)
        rows = link_select(rows.link, shard,
                           "SELECT G, K0, K1, %s, %s FROM %s GROUP BY G, K0, K1"
                           " ORDER BY sum(%s) DESC, K0, K1 LIMIT %zu BY G",
                           query.session_id, columns, query.from, job->weight, query.limit);
    free(query.from);
    return rows;
}

/* Reads the next row up to its counts. Returns NULL at the end. */
static struct total *next_total(const struct job *job, struct rows *rows)
{
    if (!rows_next(rows))
        return NULL;
    size_t index = min_u64(rows_number(rows), job->count - 1);
    uint64_t ids[MAX_GROUP_KEYS];
    for (size_t i = 0; i < MAX_GROUP_KEYS; i++)
        ids[i] = rows_number(rows);
    return job_total(job, index, ids, rows_text(rows));
}

/* session_counts_add_share() in SQL. */
static void add_judged_sessions(const struct job *job)
{
    struct query query = plan_query(job, "slices FINAL", COUNT_JUDGED_SESSIONS);
    if (!query.from)
        return;
    struct rows rows = link_select(
        job->snapshot->link, ALL_SHARDS,
        "SELECT G, K0, K1, any(Text), count(), countIf(Played > 0), countIf(Hiccups > 0),"
        " countIf(Played > 0 AND Lost > %d * Played), sum(Uncovered), sumIf(Uncovered, Started)"
        " FROM (SELECT G, K0, K1, %s AS Text, sum(played) AS Played, sum(lost) AS Lost,"
        " sum(hiccups) AS Hiccups, max(has_start) AS Started,"
        " max(frames_total) - least(max(frames_total), intDiv(sum(frames), %d)) AS Uncovered"
        " FROM %s GROUP BY G, K0, K1, session)"
        " GROUP BY G, K0, K1 ORDER BY sum(Played) DESC, K0, K1 LIMIT %zu BY G",
        SLOW_LOST_MS_PER_S, query.session_id, MEASURE_ONE, query.from, query.limit);
    for (struct total *total; (total = next_total(job, &rows));) {
        struct session_counts *counts = &total->sessions;
        counts->all += rows_number(&rows);
        counts->with_frames += rows_number(&rows);
        counts->with_hiccups += rows_number(&rows);
        counts->slow += rows_number(&rows);
        counts->uncovered_frames += rows_number(&rows);
        counts->uncovered_frames_if_started += rows_number(&rows);
    }
    rows_free(&rows);
    free(query.from);
}

/* A slice that was replaced has the same session as its successor, so this needs no FINAL. */
static void add_sessions(const struct job *job)
{
    struct rows rows =
        select_counts(job, ALL_SHARDS, "slices", COUNT_SESSIONS, "uniqExact(session)");
    for (struct total *total; (total = next_total(job, &rows));)
        total->sessions.all += rows_number(&rows);
    rows_free(&rows);
}

/*
 * Nor does this. uniq() is within 1%. It is exact for small counts unless two of its 32-bit hashes
 * collide, which they will not also do for a second hash.
 */
static void add_players(const struct job *job)
{
    struct rows rows = select_counts(job, FIRST_SHARD, "all_slices", COUNT_PLAYERS,
                                     "uniq(player), uniq(intHash64(player))");
    for (struct total *total; (total = next_total(job, &rows));) {
        uint64_t one = rows_number(&rows), other = rows_number(&rows);
        total->players_estimated = max_u64(one, other) > DISTINCT_MAX_EXACT;
        total->players = total->players_estimated ? (one + other + 1) / 2 : max_u64(one, other);
    }
    rows_free(&rows);
}

void job_add_counts(const struct job *job)
{
    add_judged_sessions(job);
    add_sessions(job);
    add_players(job);
}
