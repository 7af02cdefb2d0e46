/*
 * Moving a SQLite store in. Its figures outlive its events, so they are copied and not made again:
 * each slice and each moment becomes an entry. The store may change after an attempt has failed, so
 * the next one deletes what that has left.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/clickhouse/rows.h"
#include "common/events/row.h"
#include "server/store/clickhouse/commit.h"
#include "server/store/clickhouse/records.h"
#include "server/store/clickhouse/rollup.h"
#include "server/store/sqlite/names.h"
#include "server/store/sqlite/private.h"

#define ROWS_PER_COMMIT 5000
#define ID_BYTES_PER_INSERT ((size_t)8 * MIB)
/* A moved entry's `message` is a serial number up to this. Any other entry's is a hash. */
#define MAX_MOVED_MESSAGE (UINT64_C(1) << 40)
#define BEGUN_ID ((struct document_id){"", "", "move_has_begun"})
#define DONE_ID ((struct document_id){"", "", "move_is_done"})

static const struct amounts nothing;

struct move {
    struct store *store;
    struct store *sqlite;
    struct db *db;
    struct link *link;
    struct commit commit;
    size_t unsent;

    /* The game that is being copied */
    const char *app;
    struct snapshot *snapshot;
    uint64_t copied; /* its slices and moments so far */
    struct hash_set copied_sessions;

    unsigned kind;                      /* of the slices that are being copied */
    const struct session_info *session; /* whose moments are */
    int64_t moment_ms;
    int32_t moment_day;
};

static void send_rows(struct move *move)
{
    commit_send(&move->commit, move->link);
    commit_free(&move->commit);
    move->commit = commit_new(move->store);
    move->unsent = 0;
}

static void count_row(struct move *move)
{
    if (++move->unsent == ROWS_PER_COMMIT)
        send_rows(move);
}

static void add_entry(struct move *move, const struct session_info *session, struct entry entry)
{
    entry.app = move->app;
    entry.session_id = session->id;
    entry.anonymous_id = session->player;
    entry.user_id = entry.user_id ? entry.user_id : "";
    entry.end_reason = session->end_reason;
    entry.sample_rate = session->sample_rate;
    entry.names[DIMENSION_VERSION] = session->version.text;
    entry.message = ++move->copied;
    entry.arrival = entry_next_arrival();
    commit_add_entry(&move->commit, &entry);
    count_row(move);
}

/* A moment has no time of day, so they are a millisecond apart to keep their order. */
static void copy_moment(void *context, const struct moment *moment)
{
    struct move *move = context;
    struct entry entry = {
        .time_ms = move->moment_ms++,
        .day = move->moment_day,
        .names[DIMENSION_SCENE] = moment->scene,
        .names[DIMENSION_STACK] = names_text(move->db, moment->stack_id),
        .amounts = &nothing,
        .moment = moment,
    };
    add_entry(move, move->session, entry);
}

/* Entries that add nothing, but by which delete_player() finds the session. */
static void copy_identities(struct move *move, const struct session_info *session, int32_t day)
{
    sqlite3_stmt *rows =
        db_query(move->db, "SELECT id FROM identities WHERE session = ?1 AND id != ?2",
                 DB_INT(session->key), DB_TEXT(session->player));
    while (db_next(move->db, rows))
        add_entry(move, session,
                  (struct entry){.user_id = db_text(rows, 0),
                                 .time_ms = session->started_ms,
                                 .day = day,
                                 .amounts = &nothing});
}

static void copy_session_once(struct move *move, const struct session_info *session, int32_t day)
{
    if (!hash_set_add(&move->copied_sessions, hash_set_key(session->id)))
        return;
    copy_identities(move, session, day);
    move->session = session;
    move->moment_ms = session->started_ms;
    move->moment_day = day;
    move->sqlite->queries->each_moment(move->snapshot, session->id, INT32_MAX, copy_moment, move);
}

static void copy_slice(void *context, const struct slice *slice)
{
    struct move *move = context;
    struct entry entry = {
        .time_ms = slice->session->started_ms,
        .kinds = move->kind,
        .day = slice->day,
        .amounts = &slice->amounts,
    };
    for (size_t i = 0; i < SLICE_DIMENSIONS; i++)
        entry.names[i] = slice->names[i].text;
    add_entry(move, slice->session, entry);
    copy_session_once(move, slice->session, slice->day);
}

static void copy_hiccup_slice(void *context, const struct hiccup_slice *slice)
{
    struct move *move = context;
    struct amounts amounts = {.worst_ns = slice->worst_ns};
    cell_add_hiccups(&amounts.cell,
                     &(struct hiccup_sum){.count = slice->count, .lost_ns = slice->lost_ns});
    struct entry entry = {
        .time_ms = slice->session->started_ms,
        .kinds = KIND_HICCUPS,
        .day = slice->day,
        .names[DIMENSION_FILE] = slice->file.text,
        .names[DIMENSION_STACK] = names_text(move->db, slice->stack_id),
        .amounts = &amounts,
    };
    for (size_t i = 0; i < HICCUP_DIMENSIONS; i++)
        entry.names[i] = slice->names[i].text;
    add_entry(move, slice->session, entry);
    copy_session_once(move, slice->session, slice->day);
}

static void check(struct move *move, int error)
{
    if (error)
        link_fail(move->link, error, "the move is not complete; run it again");
}

static void copy_mark(void *context, const struct mark *mark)
{
    struct move *move = context;
    struct mark copy = *mark;
    copy.stack_id = commit_add_name(&move->commit, move->app, DIMENSION_STACK,
                                    names_text(move->db, mark->stack_id), DAY_FOR_EVER);
    send_rows(move);
    check(move, move->store->queries->replace_marks(move->store, move->app, NULL, 0, &copy));
}

static void copy_refusals(struct move *move)
{
    struct refusal *list;
    size_t count;
    check(move, move->sqlite->ops->list_refusals(move->sqlite, move->app, &list, &count));
    for (size_t i = 0; i < count; i++)
        commit_add_refusal(&move->commit, move->app, &list[i]);
    free(list);
}

/* Some of them may have no session any more. */
static void copy_first_players(struct move *move)
{
    struct buffer players = {0};
    sqlite3_stmt *rows = db_query(move->db,
                                  "SELECT ifnull(text, ''), player, time_ms FROM first_players"
                                  " LEFT JOIN names ON id = version WHERE first_players.app = ?1",
                                  DB_INT(sqlite_find_app(move->db, move->app)));
    while (db_next(move->db, rows)) {
        row_add_number(&players, house_app_key(move->app));
        row_add_number(&players, house_name_id(move->app, DIMENSION_VERSION, db_text(rows, 0)));
        row_add_number(&players, (uint64_t)sqlite3_column_int64(rows, 1));
        row_add_number(&players, (uint64_t)sqlite3_column_int64(rows, 2));
        row_end(&players);
    }
    link_insert(move->link, FIRST_SHARD, "first_players", &players);
    buffer_free(&players);
}

static void copy_game(void *context, const struct app_info *app)
{
    struct move *move = context;
    const struct query_ops *from = move->sqlite->queries;
    struct app_info info;
    int error = from->begin(move->sqlite, app->name, &move->snapshot, &info);
    check(move, error);
    if (error)
        return;
    move->app = app->name;
    move->copied = 0;
    records_put(move->link, FIRST_SHARD, SPACE_APP, (struct document_id){app->name, "", ""}, "");
    const struct filter all = {.last_day = INT32_MAX};
    const enum scan_flags flags = SCAN_HISTOGRAMS | SCAN_ALL_NAMES;
    move->kind = KIND_WHOLE;
    from->each_slice(move->snapshot, &all, flags, copy_slice, move);
    move->kind = KIND_BY_SCENE;
    from->each_slice(move->snapshot, &all, flags | SCAN_SCENES, copy_slice, move);
    from->each_hiccup_slice(move->snapshot, &all, copy_hiccup_slice, move);
    from->each_mark(move->snapshot, copy_mark, move);
    check(move, from->end(move->snapshot));
    hash_set_free(&move->copied_sessions);
    copy_first_players(move);
    copy_refusals(move);
    send_rows(move);
    rollup_finish(move->store, move->link, app->name);
}

static uint64_t copy_events(struct move *move)
{
    uint64_t count = 0;
    sqlite3_stmt *rows = db_query(move->db, "SELECT json FROM events ORDER BY id");
    for (; !move->link->error && db_next(move->db, rows); count++) {
        const char *text = db_text(rows, 0), *why;
        cJSON *row = row_parse(text, strlen(text), &why);
        if (row)
            commit_add_event(&move->commit, row);
        else
            link_fail(move->link, -EBADMSG, "an event in the SQLite store is damaged: %s", why);
        cJSON_Delete(row);
        count_row(move);
    }
    send_rows(move);
    return count;
}

static void copy_message_ids(struct move *move)
{
    struct buffer ids = {0};
    sqlite3_stmt *rows = db_query(move->db, "SELECT high, day FROM message_ids");
    for (bool more = true; more && !move->link->error; buffer_truncate(&ids, 0)) {
        while (ids.size < ID_BYTES_PER_INSERT && (more = db_next(move->db, rows))) {
            row_add_number(&ids, (uint64_t)sqlite3_column_int64(rows, 0));
            row_add_number(&ids, min_u64((uint64_t)sqlite3_column_int64(rows, 1), DAY_FOR_EVER));
            row_end(&ids);
        }
        link_insert(move->link, FIRST_SHARD, "known_ids", &ids);
    }
    buffer_free(&ids);
}

static void copy_document(void *rows, const struct stored_document *document)
{
    records_add(rows, SPACE_DOCUMENT, document);
}

/* One insert ends the move, so a failed one leaves no key with which a server would take events. */
static void finish(struct move *move)
{
    struct buffer rows = {0};
    check(move, move->sqlite->documents->each(move->sqlite, NULL, NULL, copy_document, &rows));
    struct key *keys;
    size_t count;
    check(move, move->sqlite->ops->list_keys(move->sqlite, &keys, &count));
    for (size_t i = 0; i < count; i++)
        records_add_key(&rows, &keys[i], true);
    free(keys);
    records_add(&rows, SPACE_SETUP, &(struct stored_document){DONE_ID, "", unix_ms()});
    records_write(move->link, FIRST_SHARD, &rows);
}

static bool has_record(struct link *link, struct document_id id)
{
    char *text = records_get(link, FIRST_SHARD, SPACE_SETUP, id);
    bool exists = text != NULL;
    free(text);
    return exists;
}

static void delete_failed_attempt(struct link *link)
{
    static const char *const tables[] = {"commits",       "entries", "slices",    "sightings",
                                         "first_players", "usage",   "known_ids", "refusals"};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        link_run(link, ALL_SHARDS, "TRUNCATE TABLE hiccup_server.%s", tables[i]);
    link_delete(link, "hiccup_server", "records",
                "space IN ('" SPACE_MARK "', '" SPACE_CLOSED "')");
    link_delete(link, "hiccup", "events_shard", CLICKHOUSE_VIA_SERVER " = 1");
}

/* After a success, another attempt would bring back keys and players that were deleted since. */
static void begin(struct link *link)
{
    if (has_record(link, DONE_ID))
        link_fail(link, -EEXIST, "a SQLite store has been moved here already");
    if (link_number(link, ALL_SHARDS,
                    "SELECT count() FROM hiccup_server.entries WHERE message > %ju",
                    (uintmax_t)MAX_MOVED_MESSAGE))
        link_fail(link, -EEXIST,
                  "it has figures already, which the SQLite store's might repeat; move first");
    if (has_record(link, BEGUN_ID))
        delete_failed_attempt(link);
    records_put(link, FIRST_SHARD, SPACE_SETUP, BEGUN_ID, "");
}

int clickhouse_store_move_in(struct store *store, struct store *sqlite, uint64_t *events)
{
    struct move move = {.store = store,
                        .sqlite = sqlite,
                        .db = sqlite_begin_read(sqlite),
                        .link = house_begin(store),
                        .commit = commit_new(store)};
    move.link->timeout_s = LONG_TIMEOUT_S;
    begin(move.link);
    copy_message_ids(&move);
    *events = copy_events(&move);
    if (!move.link->error)
        check(&move, sqlite->queries->each_app(sqlite, copy_game, &move));
    commit_free(&move.commit);
    check(&move, sqlite_end_read(sqlite, move.db));
    finish(&move);
    return house_end(store, move.link);
}
