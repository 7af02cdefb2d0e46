/*
 * A session's slices are made whole each time, and replace the earlier ones. So it does no harm if
 * a server dies halfway, or if two servers do the same work. Only the order matters, and the game's
 * lock on the shard sees to it that the later slices are from the later entries.
 */
#include "server/store/clickhouse/rollup.h"

#include <errno.h>
#include <stdlib.h>

#include "server/base/log.h"
#include "server/store/clickhouse/records.h"

#define COMMITS_PER_ROUND 2000
#define SESSIONS_PER_STEP 2000
/* A session with more has a step of its own. */
#define ENTRIES_PER_STEP 200000

/* Every server rolls up once a minute, unless another has done so within this time. */
#define BACKGROUND_LAG_S 30
#define BACKGROUND_TURN_NS (10 * NS_PER_S)

/* Those of a slice's key, but the scene. */
#define NAMES                                                                                 \
    "device, gpu, cpu, threshold, source, cpu_time_source, present_time_source, sample_rate," \
    " file, stack"

/* A shard's part in a round: some commits, and the sessions that they changed. */
struct backlog {
    struct ids commits;
    struct ids sessions;
    size_t done;   /* of the sessions */
    size_t window; /* how many sessions the next step considers */
};

/* A round that runs out of time stays here, for the next thread to go on with. */
struct game_rollup {
    struct list link;
    uint64_t app;
    pthread_mutex_t lock; /* guards the rest */
    bool is_in_round;
    struct backlog backlogs[]; /* one for each shard */
};

/* `condition` selects the entries. */
static void add_statement(struct buffer *sql, const char *condition)
{
    char *entries = xprintf("hiccup_server.entries PREWHERE %s", condition);
    /* With the session too, the set's keys would pass 16 bytes and take twice as long to find. */
    char *is_first = xprintf("(message, arrival) IN (SELECT message, min(arrival)"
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
    /* A session keeps the version, player and rate of the first event to arrive. */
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
}

/* The oldest commits that are not done, of those up to `until_s` by the shard's clock. */
static struct backlog read_backlog(const struct settings *settings, struct link *link, size_t shard,
                                   uint64_t app, uint64_t until_s)
{
    struct backlog backlog = {.window = SESSIONS_PER_STEP};
    struct rows rows = link_select(
        link, shard,
        "SELECT id, arrayJoin(sessions) AS Session, Session IN (SELECT toUInt64OrZero(name)"
        " FROM hiccup_server.records WHERE space = '" SPACE_CLOSED "' AND kind = '%ju')"
        " FROM hiccup_server.commits WHERE id IN (SELECT id FROM hiccup_server.commits"
        " WHERE app = %ju GROUP BY id HAVING NOT max(is_done) AND toUInt64(min(received)) <= %ju"
        " ORDER BY min(received) LIMIT %d)",
        (uintmax_t)settings->clickhouse_max_session_events, (uintmax_t)app, (uintmax_t)until_s,
        COMMITS_PER_ROUND);
    while (rows_next(&rows)) {
        ids_add(&backlog.commits, rows_number(&rows));
        uint64_t session = rows_number(&rows), is_closed = rows_number(&rows);
        if (!is_closed)
            ids_add(&backlog.sessions, session);
    }
    rows_free(&rows);
    ids_sort(&backlog.commits);
    ids_sort(&backlog.sessions);
    return backlog;
}

/*
 * For a session with too many entries. Returns the condition for its first ones, which the caller
 * frees. The record comes before their slices, so that a statement which fails is not repeated.
 */
static char *close_session(struct link *link, size_t shard, uint64_t session, uint64_t limit)
{
    struct rows rows = link_select(link, shard,
                                   "SELECT max(arrival) FROM (SELECT arrival"
                                   " FROM hiccup_server.entries WHERE session = %ju"
                                   " ORDER BY arrival LIMIT %ju)",
                                   (uintmax_t)session, (uintmax_t)limit);
    uint64_t last_arrival = rows_next(&rows) ? rows_number(&rows) : 0;
    rows_free(&rows);
    char *kind = xprintf("%ju", (uintmax_t)limit), *name = xprintf("%ju", (uintmax_t)session);
    records_put(link, shard, SPACE_CLOSED, (struct document_id){"", kind, name}, "");
    if (!link->error)
        log_warning("a session has more than max_session_events, so its later events do not count;"
                    " in hiccup_server.entries it has session = %s",
                    name);
    free(name);
    free(kind);
    return xprintf("session = %ju AND arrival <= %ju", (uintmax_t)session, (uintmax_t)last_arrival);
}

/* Takes the sessions of the next step. Returns their condition, which the caller frees. */
static char *plan_step(struct link *link, size_t shard, struct backlog *backlog, uint64_t limit)
{
    const uint64_t *sessions = backlog->sessions.items + backlog->done;
    size_t count = min_u64(backlog->sessions.count - backlog->done, backlog->window);
    char *list = sql_set(sessions, count), *condition = NULL;
    struct rows rows = link_select(link, shard,
                                   "SELECT session, count() FROM hiccup_server.entries"
                                   " WHERE session IN (%s) GROUP BY session ORDER BY session",
                                   list);
    free(list);
    uint64_t last = MAX_KEY;
    for (uint64_t total = 0; last == MAX_KEY && rows_next(&rows);) {
        uint64_t session = rows_number(&rows), entries = rows_number(&rows);
        if (entries <= limit && total + entries <= ENTRIES_PER_STEP)
            total += entries;
        else
            last = total > 0 ? session - 1 : session;
        if (entries > limit && total == 0)
            condition = close_session(link, shard, session, limit);
    }
    rows_free(&rows);
    while (count > 1 && sessions[count - 1] > last)
        count--;
    backlog->done += count;
    /* Large sessions would otherwise be counted again for each step. */
    backlog->window = min_u64(2 * count, SESSIONS_PER_STEP);
    if (!condition) {
        list = sql_set(sessions, count);
        condition = xprintf("session IN (%s)", list);
        free(list);
    }
    return condition;
}

/* The caller frees it. */
static char *lock_name(uint64_t app)
{
    return xprintf("hiccup_server_rollup_%ju", (uintmax_t)app);
}

static void run_step(const struct settings *settings, struct link *link, struct game_rollup *game)
{
    struct buffer *statements = xcalloc(link->shard_count, sizeof *statements);
    for (size_t i = 0; i < link->shard_count; i++) {
        struct backlog *backlog = &game->backlogs[i];
        if (backlog->done == backlog->sessions.count)
            continue;
        char *condition = plan_step(link, i, backlog, settings->clickhouse_max_session_events);
        add_statement(&statements[i], condition);
        free(condition);
    }
    char *lock = lock_name(game->app);
    /* The largest forged session takes minutes. Giving up would only repeat the step for ever. */
    long timeout_s = link->timeout_s;
    link->timeout_s = LONG_TIMEOUT_S;
    link->lock = lock;
    link_run_each(link, statements);
    link->lock = NULL;
    link->timeout_s = timeout_s;
    free(lock);
    for (size_t i = 0; i < link->shard_count; i++)
        buffer_free(&statements[i]);
    free(statements);
}

static bool has_steps_left(const struct game_rollup *game, size_t shard_count)
{
    for (size_t i = 0; i < shard_count; i++)
        if (game->backlogs[i].done < game->backlogs[i].sessions.count)
            return true;
    return false;
}

static void tick_off(struct link *link, size_t shard, uint64_t app, const struct ids *commits)
{
    if (commits->count == 0)
        return;
    char *list = sql_list(commits->items, commits->count);
    link_run(link, shard,
             "INSERT INTO hiccup_server.commits (app, id, is_done)"
             " SELECT toUInt64(%ju), toUInt64(arrayJoin([%s])), 1",
             (uintmax_t)app, list);
    free(list);
}

static void clear_round(struct game_rollup *game, size_t shard_count)
{
    for (size_t i = 0; i < shard_count; i++) {
        free(game->backlogs[i].commits.items);
        free(game->backlogs[i].sessions.items);
        game->backlogs[i] = (struct backlog){0};
    }
    game->is_in_round = false;
}

/*
 * Returns false if time ran out first, but always runs one step. After a failure the round is
 * dropped, and its commits are still not done.
 */
static bool finish_round(const struct settings *settings, struct link *link,
                         struct game_rollup *game, uint64_t deadline_ns)
{
    for (bool is_first = true; !link->error && has_steps_left(game, link->shard_count);
         is_first = false) {
        if (!is_first && monotonic_ns() > deadline_ns)
            return false;
        run_step(settings, link, game);
    }
    for (size_t i = 0; i < link->shard_count; i++)
        tick_off(link, i, game->app, &game->backlogs[i].commits);
    clear_round(game, link->shard_count);
    return true;
}

/* Makes `until_s` 0 for each shard that needs no further round, and returns whether any does. */
static bool begin_round(const struct settings *settings, struct link *link,
                        struct game_rollup *game, uint64_t until_s[])
{
    bool needs_another = false;
    for (size_t i = 0; i < link->shard_count; i++) {
        if (until_s[i])
            game->backlogs[i] = read_backlog(settings, link, i, game->app, until_s[i]);
        if (game->backlogs[i].commits.count < COMMITS_PER_ROUND)
            until_s[i] = 0;
        needs_another |= until_s[i] != 0;
    }
    game->is_in_round = true;
    return needs_another;
}

/* Returns false if time ran out first. */
static bool run_rounds(const struct settings *settings, struct link *link, struct game_rollup *game,
                       uint64_t until_s[], uint64_t deadline_ns)
{
    bool needs_another = true;
    if (!game->is_in_round)
        needs_another = begin_round(settings, link, game, until_s);
    while (finish_round(settings, link, game, deadline_ns)) {
        if (!needs_another || link->error)
            return true;
        if (monotonic_ns() > deadline_ns)
            break;
        needs_another = begin_round(settings, link, game, until_s);
    }
    return false;
}

static struct game_rollup *game_of(struct store *store, uint64_t app)
{
    struct clickhouse_store *self = clickhouse_store_of(store);
    struct game_rollup *game = NULL;
    pthread_mutex_lock(&self->lock);
    LIST_EACH (struct game_rollup, known, &self->rollups)
        game = known->app == app ? known : game;
    if (!game) {
        game = xcalloc(1, sizeof *game + self->shard_count * sizeof *game->backlogs);
        game->app = app;
        pthread_mutex_init(&game->lock, NULL);
        list_append(&self->rollups, &game->link);
    }
    pthread_mutex_unlock(&self->lock);
    return game;
}

void rollups_free(struct store *store)
{
    struct clickhouse_store *self = clickhouse_store_of(store);
    LIST_EACH (struct game_rollup, game, &self->rollups) {
        clear_round(game, self->shard_count);
        free(game);
    }
}

/* Sets `until_s` to the time on each shard that is behind, and returns whether any is. */
static bool is_behind(struct link *link, uint64_t app, uint64_t lag_s, uint64_t until_s[])
{
    struct rows rows = link_select(
        link, ALL_SHARDS,
        "SELECT toUInt64(now()), countIf(%ju = 0 OR toUInt64(Received) + %ju <= toUInt64(now()))"
        " FROM (SELECT min(received) AS Received FROM hiccup_server.commits WHERE app = %ju"
        " GROUP BY id HAVING NOT max(is_done))",
        (uintmax_t)lag_s, (uintmax_t)lag_s, (uintmax_t)app);
    bool any = false;
    for (size_t i = 0; i < link->shard_count; i++) {
        if (!rows_next(&rows))
            link_fail(link, -EBADMSG, "a shard did not say how far it has come");
        uint64_t now_s = rows_number(&rows);
        until_s[i] = rows_number(&rows) > 0 ? now_s : 0;
        any |= until_s[i] != 0;
    }
    rows_free(&rows);
    return any;
}

/* Returns false if the deadline came first. */
static bool roll_up(struct store *store, struct link *link, uint64_t app, uint64_t lag_s,
                    uint64_t deadline_ns)
{
    uint64_t until_s[MAX_SHARDS] = {0};
    if (!is_behind(link, app, lag_s, until_s))
        return true;
    struct game_rollup *game = game_of(store, app);
    /* The holder stops at its first step past a deadline, unless it is in rollup_finish(). */
    pthread_mutex_lock(&game->lock);
    bool is_done = run_rounds(store->settings, link, game, until_s, deadline_ns);
    pthread_mutex_unlock(&game->lock);
    return is_done;
}

void rollup_for_screen(struct store *store, struct link *link, const char *app)
{
    const struct settings *settings = store->settings;
    if (!roll_up(store, link, house_app_key(app), settings->clickhouse_max_lag_ns / NS_PER_S,
                 monotonic_ns() + settings->request_timeout_ns))
        link_fail(link, -ETIMEDOUT, "the figures of %s are still catching up with its events", app);
}

void rollup_finish(struct store *store, struct link *link, const char *app)
{
    roll_up(store, link, house_app_key(app), 0, UINT64_MAX);
}

int rollup_in_background(struct store *store)
{
    struct link *link = house_begin(store);
    struct rows rows = link_select(link, ALL_SHARDS,
                                   "SELECT DISTINCT app FROM hiccup_server.commits"
                                   " GROUP BY app, id HAVING NOT max(is_done)");
    struct ids apps = {0};
    while (rows_next(&rows))
        ids_add(&apps, rows_number(&rows));
    rows_free(&rows);
    ids_sort(&apps);
    int error = house_end(store, link);

    /* Each game has a link of its own, so that its failure does not stop the others. */
    bool is_done = true;
    for (size_t i = 0; !error && i < apps.count; i++) {
        link = house_begin(store);
        is_done &= roll_up(store, link, apps.items[i], BACKGROUND_LAG_S,
                           monotonic_ns() + BACKGROUND_TURN_NS);
        house_end(store, link);
    }
    free(apps.items);
    return error ? error : !is_done;
}

void rollup_await(struct link *link, const char *app)
{
    char *lock = lock_name(house_app_key(app));
    link->lock = lock;
    link_run(link, ALL_SHARDS, "SELECT 1");
    link->lock = NULL;
    free(lock);
}
