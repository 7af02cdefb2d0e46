/*
 * Deleting a player. Their sessions are found in `entries` and in hiccup.events, and `entries` is
 * emptied last, so that a second call finds whatever a failed one has left.
 */
#include <stdlib.h>

#include "server/store/clickhouse/rollup.h"

#define MESSAGES_PER_INSERT 1000000

/* The conditions that select what there is of the player. */
struct selection {
    uint64_t app;
    uint64_t first_kept_ms; /* of the game, before anything is deleted */
    char *in_events;        /* for hiccup.events */
    char *by_key;           /* for `entries` and `slices` */
};

static uint64_t select_sessions(struct selection *selection, struct link *link, const char *app,
                                const char *id)
{
    char *game = sql_text(app), *player = sql_text(id);
    struct rows rows = link_select(
        link, ALL_SHARDS,
        "SELECT DISTINCT session_id FROM hiccup_server.entries"
        " WHERE app = %ju AND (anonymous_id = %s OR user_id = %s)"
        " UNION ALL SELECT DISTINCT session_id FROM hiccup.events_shard"
        " WHERE context_app_name = %s AND (anonymous_id = %s OR ifNull(user_id, '') = %s)",
        (uintmax_t)selection->app, player, player, game, player, player);
    struct hash_set found = {0};
    struct buffer ids = {0}, keys = {0};
    while (rows_next(&rows)) {
        const char *session_id = rows_text(&rows);
        uint64_t key = house_session_key(app, session_id);
        if (hash_set_add(&found, key)) {
            buffer_printf(&keys, "%s%ju", keys.size ? ", " : "", (uintmax_t)key);
            buffer_add_text(&ids, ids.size ? ", " : "");
            clickhouse_quote(&ids, session_id);
        }
    }
    selection->in_events =
        xprintf("context_app_name = %s AND session_id IN (%s)", game, buffer_text(&ids));
    selection->by_key = xprintf("session IN (%s)", buffer_text(&keys));
    uint64_t count = found.count;
    hash_set_free(&found);
    buffer_free(&keys);
    buffer_free(&ids);
    rows_free(&rows);
    free(player);
    free(game);
    return count;
}

/* As deleted_id() in prepared.c. */
static void remember_messages(struct link *link, const struct selection *selection)
{
    uint64_t entries = link_number(
        link, ALL_SHARDS, "SELECT count() FROM hiccup_server.entries WHERE %s", selection->by_key);
    for (uint64_t page = 0, pages = 1 + entries / MESSAGES_PER_INSERT; page < pages; page++) {
        struct rows rows =
            link_select(link, ALL_SHARDS,
                        "SELECT DISTINCT bitXor(app, message), %d FROM hiccup_server.entries"
                        " WHERE %s AND intHash64(message) %% %ju = %ju",
                        DAY_FOR_EVER, selection->by_key, (uintmax_t)pages, (uintmax_t)page);
        link_insert(link, FIRST_SHARD, "known_ids", &rows.text);
        rows_free(&rows);
    }
}

/*
 * A condition for the values that a column has in the player's rows of a table. It is never true if
 * there are none. The caller frees it.
 */
static char *has_values_of(struct link *link, const struct selection *selection, const char *table,
                           const char *column)
{
    struct rows rows =
        link_select(link, ALL_SHARDS, "SELECT DISTINCT %s FROM hiccup_server.%s WHERE %s", column,
                    table, selection->by_key);
    struct ids values = {0};
    while (rows_next(&rows))
        ids_add(&values, rows_number(&rows));
    char *list = sql_list(values.items, values.count);
    char *condition = values.count ? xprintf("%s IN (%s)", column, list) : xstrdup("0");
    free(list);
    free(values.items);
    rows_free(&rows);
    return condition;
}

/* The start of the game's first day that still has figures. */
static uint64_t first_kept_ms(struct store *store, struct link *link, uint64_t app)
{
    struct rows rows = link_select(link, ALL_SHARDS,
                                   "SELECT min(day) FROM hiccup_server.usage"
                                   " WHERE app = %ju AND day >= %d GROUP BY app",
                                   (uintmax_t)app, house_first_day(store->settings, unix_ms()));
    uint64_t day = DAY_FOR_EVER;
    while (rows_next(&rows))
        day = min_u64(day, rows_number(&rows));
    rows_free(&rows);
    return day * MS_PER_DAY;
}

/*
 * A version remembers its first players after their sessions have expired, and nothing is left from
 * which to replace them. So such a time stays under a random player, or the version would seem
 * newer. `of_players` is a condition on the column `player`.
 */
static void unlink_expired_first_runs(struct link *link, const struct selection *selection,
                                      const char *of_players)
{
    char *expired = xprintf("app = %ju AND %s AND first_ms < %ju", (uintmax_t)selection->app,
                            of_players, (uintmax_t)selection->first_kept_ms);
    if (link_number(link, ALL_SHARDS, "SELECT count() FROM hiccup_server.first_players WHERE %s",
                    expired)) {
        uint64_t salt = link_number(link, FIRST_SHARD, "SELECT rand64()");
        link_run(link, ALL_SHARDS,
                 "INSERT INTO hiccup_server.first_players SELECT app, version,"
                 " sipHash64(player, %ju), first_ms FROM hiccup_server.first_players WHERE %s",
                 (uintmax_t)salt, expired);
        link_delete(link, "hiccup_server", "first_players", expired);
    }
    free(expired);
}

/*
 * Nothing can be subtracted from `sightings`, `first_players` and `usage`. So this deletes the rows
 * that the player had a part in, going by `table`, and runs the queries of their views over the
 * slices that are left.
 */
static void delete_figures(struct link *link, const struct selection *selection, const char *table)
{
    uintmax_t app = selection->app;
    char *versions = has_values_of(link, selection, table, "version");
    char *days = has_values_of(link, selection, table, "day");
    char *players = has_values_of(link, selection, table, "player");
    link_delete(link, "hiccup_server", "slices", selection->by_key);

    char *rows = xprintf("app = %ju AND %s AND %s", app, versions, days);
    link_delete(link, "hiccup_server", "sightings", rows);
    link_run(link, ALL_SHARDS,
             "INSERT INTO hiccup_server.sightings SELECT app, stack, version, day,"
             " uniqUpToState(20)(session), hiccups > 0 AS Has FROM hiccup_server.slices"
             " WHERE %s AND kind != %d AND events > 0 GROUP BY app, stack, version, day, Has",
             rows, KIND_BY_SCENE);
    free(rows);

    unlink_expired_first_runs(link, selection, players);
    rows = xprintf("app = %ju AND %s AND %s", app, versions, players);
    link_delete(link, "hiccup_server", "first_players", rows);
    link_run(link, ALL_SHARDS,
             "INSERT INTO hiccup_server.first_players SELECT app, version, player,"
             " min(started_ms) AS First FROM hiccup_server.slices"
             " WHERE app = %ju AND %s AND kind != %d AND events > 0 GROUP BY app, version, player"
             " ORDER BY First LIMIT %d BY version",
             app, versions, KIND_BY_SCENE, ENOUGH_PLAYERS);
    free(rows);

    rows = xprintf("app = %ju AND %s", app, days);
    link_delete(link, "hiccup_server", "usage", rows);
    link_run(link, ALL_SHARDS,
             "INSERT INTO hiccup_server.usage SELECT app, day, count() FROM hiccup_server.entries"
             " WHERE %s AND NOT (%s) GROUP BY app, day",
             rows, selection->by_key);
    free(rows);
    free(players);
    free(days);
    free(versions);
}

static void delete_sessions(struct store *store, struct link *link, const char *app,
                            const struct selection *selection)
{
    remember_messages(link, selection);
    /* Otherwise a later rollup would add the sessions to the summaries again. */
    rollup_finish(store, link, app);
    delete_figures(link, selection, "entries");
    link_delete(link, "hiccup", "events_shard", selection->in_events);
    link_delete(link, "hiccup_server", "entries", selection->by_key);

    /* If the player was playing, a rollup may have made their figures again meanwhile. */
    rollup_await(link, app);
    if (link_number(link, ALL_SHARDS, "SELECT count() FROM hiccup_server.slices WHERE %s",
                    selection->by_key))
        delete_figures(link, selection, "slices");
}

int house_delete_player(struct store *store, const char *app, const char *id, bool dry_run,
                        struct player_data *found)
{
    struct link *link = house_begin(store);
    link->timeout_s = LONG_TIMEOUT_S;
    struct selection selection = {.app = house_app_key(app)};
    *found = (struct player_data){.sessions = select_sessions(&selection, link, app, id)};
    if (found->sessions > 0)
        found->events =
            link_number(link, FIRST_SHARD, "SELECT uniqExact(id) FROM hiccup.events WHERE %s",
                        selection.in_events);
    if (!dry_run) {
        selection.first_kept_ms = first_kept_ms(store, link, selection.app);
        /* All of their sessions may have expired. */
        char *of_player = xprintf("player = %ju", (uintmax_t)hash_set_key(id));
        unlink_expired_first_runs(link, &selection, of_player);
        free(of_player);
        if (found->sessions > 0)
            delete_sessions(store, link, app, &selection);
    }
    free(selection.by_key);
    free(selection.in_events);
    return house_end(store, link);
}
