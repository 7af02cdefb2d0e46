/* The tool's requests. In each query ?1 is the user who asks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/store/private.h"

#define PAGE_BYTES MIB

#define VISIBLE "(?1 = 0 OR uid = ?1)"

/* CROSS JOIN keeps `records` outermost, so that a page is a walk along the ids with no sort. */
#define MATCHING_RECORDS                                                                   \
    " FROM records CROSS JOIN players ON players.id = player WHERE " VISIBLE               \
    " AND is_trace = ?2 AND (?3 IS NULL OR app = ?3) AND (?4 IS NULL OR app_version = ?4)" \
    " AND (?5 IS NULL OR instr(session_id, ?5) = 1) AND (?6 IS NULL OR name = ?6)"         \
    " AND (?7 = 0 OR unix_ms >= ?7) AND records.id > ?8 ORDER BY records.id"

static int64_t get_integer(const cJSON *request, const char *key)
{
    return (int64_t)min_u64(json_get_count(request, key), INT64_MAX);
}

static sqlite3_stmt *query_records(struct db *db, const char *sql, uid_t uid, const cJSON *request,
                                   int64_t after_id)
{
    return db_query(
        db, sql, DB_INT(uid), DB_INT(!strcmp(json_get_text(request, "kind", ""), "trace")),
        DB_TEXT(json_get_text(request, "app", NULL)),
        DB_TEXT(json_get_text(request, "app_version", NULL)),
        DB_TEXT(json_get_text(request, "session_id", NULL)),
        DB_TEXT(json_get_text(request, "name", NULL)), DB_INT(get_integer(request, "since_ms")),
        DB_INT(after_id), DB_INT(get_integer(request, "last")));
}

static void answer_records(struct store *store, uid_t uid, const cJSON *request, struct buffer *out)
{
    static const char newest_left_out[] =
        "SELECT records.id" MATCHING_RECORDS " DESC LIMIT 1 OFFSET ?9";
    static const char page[] =
        "SELECT records.id, CASE state WHEN " WAITING " THEN 'waiting' WHEN " DELIVERED
        " THEN 'delivered' WHEN " REJECTED " THEN 'rejected' ELSE 'local' END,"
        " size, body" MATCHING_RECORDS;

    struct db *db = &store->db;
    int64_t after_id = get_integer(request, "after");
    if (get_integer(request, "last")) {
        int64_t id =
            db_first_number(db, query_records(db, newest_left_out, uid, request, after_id));
        after_id = id ? id : after_id;
    }
    sqlite3_stmt *rows = query_records(db, page, uid, request, after_id);
    while (out->size < PAGE_BYTES && db_next(db, rows)) {
        buffer_printf(out, "%lld %s ", sqlite3_column_int64(rows, 0), db_text(rows, 1));
        records_unpack(db, rows, 2, out);
        buffer_add_text(out, "\n");
    }
}

/* The ids are read from the newest event, because a game can give its own in place of ours. */
static void add_ids(struct db *db, int64_t player, cJSON *app)
{
    /* One query for each index. */
    int64_t waiting = db_number(
        db, "SELECT max(id) FROM records WHERE player = ?1 AND state = " WAITING, DB_INT(player));
    int64_t other = db_number(db,
                              "SELECT id FROM records WHERE player = ?1 AND state <> " WAITING
                              " AND NOT is_trace ORDER BY id DESC LIMIT 1",
                              DB_INT(player));
    sqlite3_stmt *row = db_query(db, "SELECT size, body FROM records WHERE id = ?1",
                                 DB_INT(waiting > other ? waiting : other));
    struct buffer text = {0};
    cJSON *event = db_next(db, row) && records_unpack(db, row, 0, &text)
                       ? json_parse(text.data, text.size)
                       : NULL;
    json_add_text(app, "anonymous_id", json_get_text(event, "anonymousId", NULL));
    json_add_text(app, "user_id", json_get_text(event, "userId", NULL));
    cJSON_Delete(event);
    buffer_free(&text);
}

static void add_app(struct db *db, cJSON *apps, sqlite3_stmt *row)
{
    static const char *const counts[] = {"uid", "waiting", "delivered", "rejected", "local"};
    cJSON *app = json_add(apps, NULL, cJSON_CreateObject());
    int column = 0;
    json_add_text(app, "app", db_text(row, column++));
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        json_add_int(app, counts[i], sqlite3_column_int64(row, column++));
    int consent = sqlite3_column_int(row, column++);
    json_add_text(app, "consent",
                  consent == PROTO_CONSENT_GRANTED  ? "granted"
                  : consent == PROTO_CONSENT_DENIED ? "denied"
                                                    : "unset");
    json_add_bool(app, "sampled_out", sqlite3_column_int(row, column++));
    json_add_bool(app, "capped", sqlite3_column_int(row, column++));
    const char *stored_id = db_text(row, column++);
    json_add_text(app, "anonymous_id", *stored_id ? stored_id : NULL);
    add_ids(db, sqlite3_column_int64(row, column), app);
}

static void answer_summary(struct store *store, uid_t uid, const cJSON *request, struct buffer *out)
{
    (void)request;
    struct db *db = &store->db;
    cJSON *summary = cJSON_CreateObject();
    json_add_count(summary, "size_bytes", folder_bytes(&store->folder));
    json_add_int(
        summary, "evicted_unsent",
        db_number(db, "SELECT sum(evicted_unsent) FROM players WHERE " VISIBLE, DB_INT(uid)));
    json_add_text(summary, "error", store->write_error);

    cJSON *apps = json_add(summary, "apps", cJSON_CreateArray());
    sqlite3_stmt *rows = db_query(
        db,
        "SELECT app, uid, waiting, delivered, rejected, local, consent, sampled_out,"
        " capped_day IS ?2, anonymous_id, id FROM players WHERE " VISIBLE " ORDER BY app, uid",
        DB_INT(uid), DB_INT(players_day(unix_ms())));
    while (db_next(db, rows))
        add_app(db, apps, rows);
    char *text = json_print(summary);
    buffer_add_text(out, text);
    free(text);
    cJSON_Delete(summary);
}

static void answer_forget(struct store *store, uid_t uid, const cJSON *request, struct buffer *out)
{
    int64_t deleted =
        store->forgotten_in_steps +
        forget_players(store, uid ? (int64_t)uid : EVERY_USER, json_get_text(request, "app", NULL));
    buffer_printf(out, "{\"deleted\":%" PRId64 "}", deleted);
}

static const struct request_type {
    const char *command;
    enum store_access access;
    void (*answer)(struct store *store, uid_t uid, const cJSON *request, struct buffer *out);
} request_types[] = {
    {"records", STORE_READS, answer_records},
    {"summary", STORE_READS, answer_summary},
    {"forget", STORE_WRITES, answer_forget},
};

static int answer_once(struct store *store, const struct request_type *type, uid_t uid,
                       const cJSON *request, struct buffer *out)
{
    struct buffer why = {0};
    buffer_truncate(out, 0);
    store_begin(store, type->access);
    type->answer(store, uid, request, out);
    int error = store_end(store, &why);
    if (error) {
        buffer_free(out);
        *out = why;
    }
    return error;
}

/* A filter of the wrong type is an error. Ignoring it would make "forget" delete too much. */
static const char *find_wrong_member(const cJSON *request)
{
    static const char *const texts[] = {"kind", "app", "app_version", "session_id", "name"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (json_get(request, texts[i]) && !json_get_text(request, texts[i], NULL))
            return texts[i];
    return NULL;
}

int store_answer(struct store *store, uid_t uid, const cJSON *request, struct buffer *out)
{
    buffer_truncate(out, 0);
    const char *wrong = find_wrong_member(request);
    if (wrong) {
        buffer_printf(out, "the request's \"%s\" is not a string", wrong);
        return -EINVAL;
    }
    const char *command = json_get_text(request, "command", "");
    for (size_t i = 0; i < COUNT_OF(request_types); i++) {
        if (strcmp(command, request_types[i].command) != 0)
            continue;
        pthread_mutex_lock(&store->lock);
        store->forgotten_in_steps = 0;
        int error = answer_once(store, &request_types[i], uid, request, out);
        /* Retry once: the file was replaced, a reader raced a starting daemon, or room was made. */
        if (error == DB_DAMAGED || space_is_full_error(error))
            error = answer_once(store, &request_types[i], uid, request, out);
        pthread_mutex_unlock(&store->lock);
        return error;
    }
    buffer_printf(out, "unknown command '%s'", command);
    return -EINVAL;
}
