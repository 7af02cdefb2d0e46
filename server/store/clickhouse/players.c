/*
 * Deleting a player. Their sessions are found in `entries` and in hiccup.events, and `entries` is
 * emptied last, so that a second call finds whatever a failed one has left.
 */
#include <stdlib.h>

#include "server/store/clickhouse/private.h"

/* The conditions that select what there is of the player. */
struct selection {
    uint64_t app;
    char *in_events; /* for hiccup.events */
    char *by_key;    /* for `entries` and `slices` */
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

/* As deleted_id() in batches.c. */
static void remember_messages(struct link *link, const struct selection *selection)
{
    struct rows rows =
        link_select(link, ALL_SHARDS,
                    "SELECT DISTINCT bitXor(app, message), %d FROM hiccup_server.entries WHERE %s",
                    DAY_FOR_EVER, selection->by_key);
    link_insert(link, FIRST_SHARD, "known_ids", &rows.text);
    rows_free(&rows);
}

/* The values that a column has in the player's entries, as a list for SQL. The caller frees it. */
static char *values_of(struct link *link, const struct selection *selection, const char *column)
{
    struct rows rows =
        link_select(link, ALL_SHARDS, "SELECT DISTINCT %s FROM hiccup_server.entries WHERE %s",
                    column, selection->by_key);
    struct ids values = {0};
    while (rows_next(&rows))
        ids_add(&values, rows_number(&rows));
    char *list = values.count ? sql_list(values.items, values.count) : NULL;
    free(values.items);
    rows_free(&rows);
    return list;
}

/*
 * Nothing can be subtracted from `sightings` and `first_players`. So this deletes the rows that the
 * player had a part in, and runs the queries of their views over the slices that are left.
 */
static void remake_summaries(struct link *link, const struct selection *selection)
{
    char *versions = values_of(link, selection, "version"),
         *days = values_of(link, selection, "day");
    char *players = values_of(link, selection, "player");
    if (versions && days && players) {
        char *of_versions =
            xprintf("app = %ju AND version IN (%s)", (uintmax_t)selection->app, versions);
        char *of_days = xprintf("%s AND day IN (%s)", of_versions, days);
        char *of_players = xprintf("%s AND player IN (%s)", of_versions, players);
        link_delete(link, "hiccup_server", "sightings", of_days);
        link_run(link, ALL_SHARDS,
                 "INSERT INTO hiccup_server.sightings SELECT app, stack, version, day,"
                 " uniqUpToState(20)(session), hiccups > 0 AS Has FROM hiccup_server.slices"
                 " WHERE %s AND kind != %d AND events > 0 GROUP BY app, stack, version, day, Has",
                 of_days, KIND_BY_SCENE);
        link_delete(link, "hiccup_server", "first_players", of_players);
        link_run(link, ALL_SHARDS,
                 "INSERT INTO hiccup_server.first_players SELECT app, version, player,"
                 " min(started_ms) AS First FROM hiccup_server.slices"
                 " WHERE %s AND kind != %d AND events > 0 GROUP BY app, version, player"
                 " ORDER BY First LIMIT %d BY version",
                 of_versions, KIND_BY_SCENE, ENOUGH_PLAYERS);
        free(of_players);
        free(of_days);
        free(of_versions);
    }
    free(players);
    free(days);
    free(versions);
}

static void delete_sessions(struct store *store, struct link *link,
                            const struct selection *selection)
{
    remember_messages(link, selection);
    house_roll_up(store, link, 0);
    link_delete(link, "hiccup_server", "slices", selection->by_key);
    remake_summaries(link, selection);
    link_delete(link, "hiccup", "events_shard", selection->in_events);
    link_delete(link, "hiccup_server", "entries", selection->by_key);

    /* If the player was playing, a rollup may have made their slices again meanwhile. */
    link->lock = ROLLUP_LOCK;
    link_run(link, ALL_SHARDS, "SELECT 1");
    link->lock = NULL;
    if (link_number(link, ALL_SHARDS, "SELECT count() FROM hiccup_server.slices WHERE %s",
                    selection->by_key))
        link_delete(link, "hiccup_server", "slices", selection->by_key);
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
    if (found->sessions > 0 && !dry_run)
        delete_sessions(store, link, &selection);
    free(selection.by_key);
    free(selection.in_events);
    return house_end(store, link);
}
