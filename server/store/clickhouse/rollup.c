/*
 * Making slices from entries. A session's slices are made whole each time, and replace the earlier
 * ones. So it does no harm if a server dies halfway, or if two servers do the same work. Only the
 * order matters, and ROLLUP_LOCK sees to it that the later slices are from the later entries.
 */
#include <errno.h>
#include <stdlib.h>

#include "server/store/clickhouse/private.h"

/* These bound the memory of one round and of one statement. */
#define COMMITS_PER_ROUND 2000
#define SESSIONS_PER_STATEMENT 2000

/* Those of a slice's key, but the scene. */
#define NAMES                                                                                 \
    "device, gpu, cpu, threshold, source, cpu_time_source, present_time_source, sample_rate," \
    " file, stack"

/* The work that a shard has left. */
struct backlog {
    struct ids commits;
    struct ids sessions;
};

static void add_statement(struct buffer *sql, const uint64_t *sessions, size_t count)
{
    char *list = sql_list(sessions, count);
    char *entries = xprintf("hiccup_server.entries PREWHERE session IN (%s)", list);
    char *is_first = xprintf("(session, message, arrival) IN (SELECT session, message, min(arrival)"
                             " FROM %s GROUP BY session, message)",
                             entries);
    buffer_printf(sql,
                  "INSERT INTO hiccup_server.slices SELECT app, Kind, day, session,"
                  " sipHash64(Scene, " NAMES "), Scene, " NAMES
                  ", Events, Played, Lost, Hiccups, Frames,"
                  " Sums, Worst, FramesTotal, HasStart, Counts,"
                  " Version, SessionId, Pool, Player, AnonymousId, EndReason, RateBits, Started");
    /* A copy that fell on another day still makes a row, in case that one was counted earlier. */
    buffer_printf(
        sql,
        " FROM (SELECT app, Kind, day, session, Scene, " NAMES ", countIf(IsFirst) AS Events,"
        " sumIf(played, IsFirst) AS Played, sumIf(lost, IsFirst) AS Lost,"
        " sumIf(hiccups, IsFirst) AS Hiccups, sumIf(frames, IsFirst) AS Frames,"
        " sumForEachIf(sums, IsFirst) AS Sums, maxIf(worst_ns, IsFirst) AS Worst,"
        " maxIf(frames_total, IsFirst) AS FramesTotal, maxIf(has_start, IsFirst) AS HasStart,"
        " sumForEachIf(counts, IsFirst) AS Counts"
        " FROM (SELECT *, arrayJoin(bitmaskToArray(kinds)) AS Kind,"
        " scene * (Kind != %d) AS Scene, %s AS IsFirst FROM %s)"
        " GROUP BY app, Kind, day, session, Scene, " NAMES ") AS Slices",
        KIND_WHOLE, is_first, entries);
    /* Events come in any order. A session keeps the version, player and rate of the first to come.
     */
    buffer_printf(
        sql,
        " ANY LEFT JOIN (SELECT session, argMin(version, arrival) AS Version,"
        " any(session_id) AS SessionId, any(pool) AS Pool, argMin(player, arrival) AS Player,"
        " argMin(anonymous_id, arrival) AS AnonymousId, argMin(rate_bits, arrival) AS RateBits,"
        " argMinIf(end_reason, arrival, end_reason != '') AS EndReason, min(time_ms) AS Started"
        " FROM %s WHERE %s GROUP BY session) AS Sessions USING session",
        entries, is_first);
    free(is_first);
    free(entries);
    free(list);
}

/* The oldest commits that are not done, of those up to `until_s` by the shard's clock. */
static struct backlog read_backlog(struct link *link, size_t shard, uint64_t until_s)
{
    struct backlog backlog = {0};
    struct rows rows = link_select(
        link, shard,
        "SELECT id, arrayJoin(sessions) FROM hiccup_server.commits WHERE id IN (SELECT id"
        " FROM hiccup_server.commits GROUP BY id HAVING NOT max(is_done)"
        " AND toUInt64(min(received)) <= %ju ORDER BY id LIMIT %d)",
        (uintmax_t)until_s, COMMITS_PER_ROUND);
    while (rows_next(&rows)) {
        ids_add(&backlog.commits, rows_number(&rows));
        ids_add(&backlog.sessions, rows_number(&rows));
    }
    rows_free(&rows);
    ids_sort(&backlog.commits);
    ids_sort(&backlog.sessions);
    return backlog;
}

static void make_slices(struct link *link, const struct backlog *backlogs)
{
    struct buffer *statements = xcalloc(link->shard_count, sizeof *statements);
    link->lock = ROLLUP_LOCK;
    for (size_t done = 0, busy = 1; busy > 0 && !link->error; done += SESSIONS_PER_STATEMENT) {
        busy = 0;
        for (size_t i = 0; i < link->shard_count; i++) {
            const struct ids *sessions = &backlogs[i].sessions;
            if (done < sessions->count) {
                add_statement(&statements[i], sessions->items + done,
                              min_u64(sessions->count - done, SESSIONS_PER_STATEMENT));
                busy++;
            }
        }
        link_run_each(link, statements);
        for (size_t i = 0; i < link->shard_count; i++)
            buffer_free(&statements[i]);
    }
    link->lock = NULL;
    free(statements);
}

static void tick_off(struct link *link, size_t shard, const struct ids *commits)
{
    if (commits->count == 0)
        return;
    char *list = sql_list(commits->items, commits->count);
    link_run(link, shard,
             "INSERT INTO hiccup_server.commits (id, is_done)"
             " SELECT toUInt64(arrayJoin([%s])), 1",
             list);
    free(list);
}

/* Makes `until_s` 0 for each shard that is done, and returns whether any is left. */
static bool run_round(struct link *link, uint64_t until_s[])
{
    struct backlog *backlogs = xcalloc(link->shard_count, sizeof *backlogs);
    for (size_t i = 0; i < link->shard_count; i++)
        if (until_s[i])
            backlogs[i] = read_backlog(link, i, until_s[i]);
    make_slices(link, backlogs);
    bool more = false;
    for (size_t i = 0; i < link->shard_count; i++) {
        tick_off(link, i, &backlogs[i].commits);
        if (backlogs[i].commits.count < COMMITS_PER_ROUND)
            until_s[i] = 0;
        more |= until_s[i] != 0;
        free(backlogs[i].commits.items);
        free(backlogs[i].sessions.items);
    }
    free(backlogs);
    return more;
}

void house_roll_up(struct store *store, struct link *link, uint64_t lag_s)
{
    struct rows rows = link_select(
        link, ALL_SHARDS,
        "SELECT toUInt64(now()), countIf(%ju = 0 OR toUInt64(Received) + %ju <= toUInt64(now()))"
        " FROM (SELECT min(received) AS Received FROM hiccup_server.commits"
        " GROUP BY id HAVING NOT max(is_done))",
        (uintmax_t)lag_s, (uintmax_t)lag_s);
    uint64_t until_s[MAX_SHARDS] = {0};
    bool more = false;
    for (size_t i = 0; i < link->shard_count; i++) {
        if (!rows_next(&rows))
            link_fail(link, -EBADMSG, "a shard did not say how far it has come");
        uint64_t now_s = rows_number(&rows);
        until_s[i] = rows_number(&rows) > 0 ? now_s : 0;
        more |= until_s[i] != 0;
    }
    rows_free(&rows);
    if (!more)
        return;
    pthread_mutex_t *lock = &clickhouse_store_of(store)->rollup_lock;
    pthread_mutex_lock(lock);
    while (run_round(link, until_s))
        continue;
    pthread_mutex_unlock(lock);
}
