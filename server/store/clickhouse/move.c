/*
 * Moving a SQLite store in. Its figures outlive its events, so they are copied and not made again:
 * each slice and each moment becomes an entry. Those get the same `message` on every attempt, so a
 * second attempt makes only copies.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/events/row.h"
#include "server/store/clickhouse/commit.h"
#include "server/store/clickhouse/records.h"
#include "server/store/sqlite/private.h"

#define ROWS_PER_COMMIT 5000
#define ID_BYTES_PER_INSERT ((size_t)8 * MIB)
#define MOVED_ID ((struct document_id){"", "", "moved"})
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

/* It lasts until the next call. */
static const char *stack_name(const struct move *move, uint64_t id)
{
    sqlite3_stmt *row = db_query(move->db, "SELECT text FROM names WHERE id = ?1", DB_INT(id));
    return db_next(move->db, row) ? db_text(row, 0) : "";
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
        .names[DIMENSION_STACK] = stack_name(move, moment->stack_id),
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
        .names[DIMENSION_STACK] = stack_name(move, slice->stack_id),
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
                                    stack_name(move, mark->stack_id), DAY_FOR_EVER);
    send_rows(move);
    check(move, move->store->queries->replace_marks(move->store, move->app, NULL, 0, &copy));
}

/* These are counts, so an attempt that finds some must not add them again. */
static void copy_refusals(struct move *move)
{
    struct refusal *list;
    size_t count;
    check(move, house_list_refusals(move->store, move->app, &list, &count));
    free(list);
    if (count > 0)
        return;
    check(move, move->sqlite->ops->list_refusals(move->sqlite, move->app, &list, &count));
    for (size_t i = 0; i < count; i++)
        commit_add_refusal(&move->commit, move->app, &list[i]);
    free(list);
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
    copy_refusals(move);
    send_rows(move);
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

static void copy_keys(struct move *move)
{
    struct key *keys;
    size_t count;
    check(move, move->sqlite->ops->list_keys(move->sqlite, &keys, &count));
    for (size_t i = 0; i < count && !move->link->error; i++)
        check(move, house_add_key(move->store, &keys[i]));
    free(keys);
}

static void copy_document(void *rows, const struct stored_document *document)
{
    records_add(rows, SPACE_DOCUMENT, document);
}

/*
 * Entries of a store that has changed since an earlier attempt would be taken for copies. And after
 * a success, another attempt would bring back the keys and players that were deleted since.
 */
static void claim(struct move *move)
{
    char *done = records_get(move->link, FIRST_SHARD, SPACE_SETUP, DONE_ID);
    if (done)
        link_fail(move->link, -EEXIST, "a SQLite store has been moved here already");
    free(done);
    char *state =
        xprintf("%jd %jd", (intmax_t)db_number(move->db, "SELECT count(*) FROM message_ids"),
                (intmax_t)db_number(move->db, "SELECT min(high) FROM message_ids"));
    char *earlier = records_get(move->link, FIRST_SHARD, SPACE_SETUP, MOVED_ID);
    if (earlier && strcmp(earlier, state) != 0)
        link_fail(move->link, -EEXIST,
                  "another SQLite store was moved here, or this one has changed since its move");
    if (!earlier &&
        link_number(move->link, ALL_SHARDS, "SELECT count() FROM hiccup_server.entries"))
        link_fail(move->link, -EEXIST,
                  "it has figures already, which the SQLite store's might repeat; move first");
    records_put(move->link, FIRST_SHARD, SPACE_SETUP, MOVED_ID, state);
    free(earlier);
    free(state);
}

int clickhouse_store_move_in(struct store *store, struct store *sqlite, uint64_t *events)
{
    struct move move = {.store = store,
                        .sqlite = sqlite,
                        .db = sqlite_begin_read(sqlite),
                        .link = house_begin(store),
                        .commit = commit_new(store)};
    move.link->timeout_s = LONG_TIMEOUT_S;
    claim(&move);
    copy_message_ids(&move);
    *events = copy_events(&move);
    if (!move.link->error)
        check(&move, sqlite->queries->each_app(sqlite, copy_game, &move));
    struct buffer documents = {0};
    check(&move, sqlite->documents->each(sqlite, NULL, NULL, copy_document, &documents));
    records_write(move.link, FIRST_SHARD, &documents);
    copy_keys(&move);
    house_roll_up(store, move.link, 0);
    commit_free(&move.commit);
    check(&move, sqlite_end_read(sqlite, move.db));
    records_put(move.link, FIRST_SHARD, SPACE_SETUP, DONE_ID, "");
    return house_end(store, move.link);
}
