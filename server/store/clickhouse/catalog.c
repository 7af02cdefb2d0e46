/* The operations of query.h on a game's versions, stacks and marks. */
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "server/rollups/digest.h"
#include "server/store/clickhouse/records.h"
#include "server/store/clickhouse/snapshot.h"

/* `sightings` counts a shard's sessions up to 21. Past that, more days stand for more sessions. */
#define WEIGHT "uniqUpToMerge(20)(sessions) AS Sessions, uniqExact(day) AS Days"
#define BY_RANKS "ORDER BY Priority DESC, Sessions DESC, Days DESC, Id"

/* From each shard. Forged stacks could make millions, and all are held in memory. */
#define MAX_SIGHTINGS 200000

/* A version or a stack that may be chosen. The higher ranks come first. */
struct candidate {
    uint64_t id;
    uint64_t ranks[3]; /* its priority, and then the sums of WEIGHT */
};

enum priority {
    PRIORITY_OTHER,
    PRIORITY_FILTERED,
    PRIORITY_NEEDED,
};

struct candidates {
    struct id_map by_id;
    struct candidate **items;
    size_t count;
};

static struct candidate *candidate_of(struct candidates *all, uint64_t id)
{
    struct candidate *candidate = id_map_get(&all->by_id, id);
    if (candidate)
        return candidate;
    candidate = id_map_put(&all->by_id, id, xcalloc(1, sizeof *candidate));
    candidate->id = id;
    all->items = array_grow(all->items, all->count, sizeof(void *));
    return all->items[all->count++] = candidate;
}

/* Takes rows of an id and its three ranks, and frees them. */
static void add_candidates(struct candidates *all, struct rows rows)
{
    while (rows_next(&rows)) {
        uint64_t *ranks = candidate_of(all, rows_number(&rows))->ranks;
        ranks[0] = max_u64(ranks[0], rows_number(&rows));
        ranks[1] += rows_number(&rows);
        ranks[2] += rows_number(&rows);
    }
    rows_free(&rows);
}

static int highest_first(const void *a, const void *b)
{
    const struct candidate *x = *(struct candidate *const *)a, *y = *(struct candidate *const *)b;
    for (size_t i = 0; i < COUNT_OF(x->ranks); i++)
        if (x->ranks[i] != y->ranks[i])
            return x->ranks[i] > y->ranks[i] ? -1 : 1;
    return (x->id > y->id) - (x->id < y->id);
}

/* Returns the first `limit` with their names loaded, and frees the candidates. */
static struct ids choose(struct snapshot *snapshot, struct candidates *all, size_t limit)
{
    if (all->count > 0)
        qsort(all->items, all->count, sizeof(void *), highest_first);
    struct ids chosen = {0};
    for (size_t i = 0; i < all->count && i < limit; i++) {
        ids_add(&chosen, all->items[i]->id);
        snapshot_want_name(snapshot, all->items[i]->id);
    }
    snapshot_load_names(snapshot);
    id_map_free(&all->by_id, free);
    free(all->items);
    return chosen;
}

void house_each_mark(struct snapshot *snapshot, void (*take)(void *, const struct mark *),
                     void *context)
{
    struct rows rows = records_select_by_age(snapshot->link, SPACE_MARK,
                                             (struct document_id){snapshot->app, NULL, NULL});
    for (struct stored_document record; records_next(&rows, &record);) {
        char *version;
        uint64_t stack_id = strtoull(record.text, &version, 10);
        take(context, &(struct mark){record.id.name, version + (*version == ' '), stack_id});
    }
    rows_free(&rows);
}

/*
 * A mark's stack and version decide whether it has regressed, so their names must not expire. The
 * version may have no events yet, or none any more.
 */
static void keep_names(struct link *link, const char *app, const struct mark *mark)
{
    link_run(link, FIRST_SHARD,
             "INSERT INTO hiccup_server.names SELECT id, %d, any(text)"
             " FROM hiccup_server.names WHERE id = %ju GROUP BY id",
             DAY_FOR_EVER, (uintmax_t)mark->stack_id);
    struct buffer row = {0};
    row_add_number(&row, house_name_id(app, DIMENSION_VERSION, mark->version));
    row_add_number(&row, DAY_FOR_EVER);
    row_add_text(&row, mark->version);
    row_end(&row);
    link_insert(link, FIRST_SHARD, "names", &row);
    buffer_free(&row);
}

int house_replace_marks(struct store *store, const char *app, char *const *old_ids,
                        size_t old_count, const struct mark *mark)
{
    struct link *link = house_begin(store);
    struct buffer rows = {0};
    for (size_t i = 0; i < old_count; i++)
        if (!mark || strcmp(old_ids[i], mark->stutter_id) != 0)
            records_add(&rows, SPACE_MARK, &(struct stored_document){.id = {app, "", old_ids[i]}});
    if (mark) {
        keep_names(link, app, mark);
        char *text = xprintf("%ju %s", (uintmax_t)mark->stack_id, mark->version);
        records_add(&rows, SPACE_MARK,
                    &(struct stored_document){{app, "", mark->stutter_id}, text, unix_ms()});
        free(text);
    }
    records_write(link, FIRST_SHARD, &rows);
    return house_end(store, link);
}

struct marked {
    const char *app;
    struct candidates *candidates;
};

static void need_version(void *context, const struct mark *mark)
{
    const struct marked *marked = context;
    candidate_of(marked->candidates, house_name_id(marked->app, DIMENSION_VERSION, mark->version))
        ->ranks[0] = PRIORITY_NEEDED;
}

static void need_stack(void *candidates, const struct mark *mark)
{
    candidate_of(candidates, mark->stack_id)->ranks[0] = PRIORITY_NEEDED;
}

struct first_players {
    struct version_info info;
    uint64_t players[ENOUGH_PLAYERS];
};

/* A player may be among the first on several shards. */
static void add_first_player(struct first_players *first, uint64_t player, int64_t time_ms)
{
    int64_t *times = first->info.first_run_ms;
    size_t at = 0;
    while (at < first->info.players && first->players[at] != player)
        at++;
    if (at == first->info.players && at < ENOUGH_PLAYERS)
        first->info.players++;
    else if (time_ms >= times[at = min_u64(at, ENOUGH_PLAYERS - 1)])
        return;
    for (; at > 0 && times[at - 1] > time_ms; at--) {
        times[at] = times[at - 1];
        first->players[at] = first->players[at - 1];
    }
    times[at] = time_ms;
    first->players[at] = player;
}

static struct id_map read_first_players(struct snapshot *snapshot, const struct ids *versions)
{
    struct id_map by_version = {0};
    if (versions->count == 0)
        return by_version;
    char *list = sql_list(versions->items, versions->count);
    struct rows rows = link_select(
        snapshot->link, ALL_SHARDS,
        "SELECT version, player, min(first_ms) AS First FROM hiccup_server.first_players"
        " WHERE app = %ju AND version IN (%s) GROUP BY version, player"
        " ORDER BY First LIMIT %d BY version",
        (uintmax_t)snapshot->app_key, list, ENOUGH_PLAYERS);
    while (rows_next(&rows)) {
        uint64_t version = rows_number(&rows), player = rows_number(&rows);
        struct first_players *first = id_map_get(&by_version, version);
        if (!first)
            first = id_map_put(&by_version, version, xcalloc(1, sizeof *first));
        add_first_player(first, player, (int64_t)rows_number(&rows));
    }
    rows_free(&rows);
    free(list);
    return by_version;
}

void house_each_version(struct snapshot *snapshot, const struct filter *filter, size_t limit,
                        void (*take)(void *, const struct version_info *), void *context)
{
    struct candidates all = {0};
    house_each_mark(snapshot, need_version, &(struct marked){snapshot->app, &all});
    uint64_t wanted =
        filter->version ? house_name_id(snapshot->app, DIMENSION_VERSION, filter->version) : 0;
    add_candidates(
        &all, link_select(snapshot->link, ALL_SHARDS,
                          "SELECT version AS Id, %d * (Id = %ju AND Id != 0) AS Priority, " WEIGHT
                          " FROM hiccup_server.sightings WHERE app = %ju AND day >= %d"
                          " GROUP BY Id " BY_RANKS " LIMIT %zu",
                          PRIORITY_NEEDED, (uintmax_t)wanted, (uintmax_t)snapshot->app_key,
                          snapshot->first_day, limit));
    struct ids chosen = choose(snapshot, &all, limit);
    struct id_map by_version = read_first_players(snapshot, &chosen);
    for (size_t i = 0; i < chosen.count; i++) {
        struct first_players *first = id_map_get(&by_version, chosen.items[i]);
        if (first) {
            first->info.name = snapshot_name(snapshot, chosen.items[i]);
            take(context, &first->info);
        }
    }
    id_map_free(&by_version, free);
    free(chosen.items);
}

static struct rows select_stacks(struct snapshot *snapshot, const struct filter *filter,
                                 size_t limit)
{
    if (!filter->session_id)
        return link_select(
            snapshot->link, ALL_SHARDS,
            "SELECT stack AS Id, %d * max(day BETWEEN %d AND %d) AS Priority, " WEIGHT
            " FROM hiccup_server.sightings WHERE app = %ju AND stack != 0"
            " AND day >= %d GROUP BY Id " BY_RANKS " LIMIT %zu",
            PRIORITY_FILTERED, filter->first_day, filter->last_day, (uintmax_t)snapshot->app_key,
            snapshot->first_day, limit);
    char *where = snapshot_where(
        snapshot, &(struct filter){.last_day = INT32_MAX, .session_id = filter->session_id},
        KIND_HICCUPS);
    struct rows rows = link_select(snapshot->link, ALL_SHARDS,
                                   "SELECT stack, 0 AS Priority, sum(lost) AS Lost, count()"
                                   " FROM hiccup_server.slices FINAL %s"
                                   " GROUP BY stack ORDER BY Lost DESC, stack LIMIT %zu",
                                   where, limit);
    free(where);
    return rows;
}

void house_each_stack(struct snapshot *snapshot, const struct filter *filter, size_t limit,
                      void (*take)(void *, uint64_t, const struct hiccup_sum *), void *context)
{
    struct candidates all = {0};
    if (!filter->session_id)
        house_each_mark(snapshot, need_stack, &all);
    add_candidates(&all, select_stacks(snapshot, filter, limit));
    struct ids chosen = choose(snapshot, &all, limit);
    for (size_t i = 0; i < chosen.count; i++) {
        struct hiccup_sum texts;
        cJSON *owner = stack_name_decode(snapshot_name(snapshot, chosen.items[i]).text, &texts);
        if (owner)
            take(context, chosen.items[i], &texts);
        cJSON_Delete(owner);
    }
    free(chosen.items);
}

static int by_stack_and_version(const void *a, const void *b)
{
    const struct sighting *x = a, *y = b;
    if (x->stack_id != y->stack_id)
        return x->stack_id < y->stack_id ? -1 : 1;
    return (x->version_id > y->version_id) - (x->version_id < y->version_id);
}

void house_each_sighting(struct snapshot *snapshot, void (*take)(void *, const struct sighting *),
                         void *context)
{
    struct rows rows =
        link_select(snapshot->link, ALL_SHARDS,
                    "SELECT stack, version, uniqUpToMerge(20)(sessions) AS Sessions"
                    " FROM hiccup_server.sightings WHERE app = %ju AND day >= %d"
                    " AND has_hiccups GROUP BY stack, version"
                    " ORDER BY Sessions DESC, stack, version LIMIT %d",
                    (uintmax_t)snapshot->app_key, snapshot->first_day, MAX_SIGHTINGS);
    struct sighting *all = NULL;
    size_t count = 0;
    for (; rows_next(&rows); count++) {
        all = array_grow(all, count, sizeof *all);
        all[count].stack_id = rows_number(&rows);
        all[count].version_id = rows_number(&rows);
        all[count].sessions = rows_number(&rows);
    }
    if (count > 0)
        qsort(all, count, sizeof *all, by_stack_and_version);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && by_stack_and_version(&all[i], &all[i + 1]) == 0)
            all[i + 1].sessions += all[i].sessions;
        else
            take(context, &all[i]);
    }
    free(all);
    rows_free(&rows);
}
