/* The waiting events of one destination. */
#include <stdlib.h>
#include <string.h>

#include "daemon/store/private.h"

/* One for each player of the route. Merging these never has to scan another route's backlog. */
struct cursor {
    int64_t player;
    int64_t next_id; /* 0 at the end */
};

static bool route_takes(const struct store_route *route, const char *app, int consent)
{
    if (route->require_consent && consent != PROTO_CONSENT_GRANTED)
        return false;
    if (route->app)
        return !strcmp(app, route->app);
    for (const char *const *other = route->except; other && *other; other++)
        if (!strcmp(app, *other))
            return false;
    return true;
}

static int64_t next_waiting(struct db *db, int64_t player, int64_t after_id)
{
    return db_number(db,
                     "SELECT min(id) FROM records "
                     "WHERE player = ?1 AND id > ?2 AND state = " WAITING,
                     DB_INT(player), DB_INT(after_id));
}

/* The caller frees the array. */
static struct cursor *open_cursors(struct store *store, const struct store_route *route,
                                   int64_t after_id, size_t *count)
{
    struct db *db = &store->db;
    struct cursor *cursors = NULL;
    *count = 0;
    sqlite3_stmt *players = db_query(db, "SELECT id, app, consent, uid FROM players WHERE waiting");
    while (db_next(db, players)) {
        struct store_player who = {(uid_t)sqlite3_column_int64(players, 3), db_text(players, 1)};
        if (!route_takes(route, who.app, sqlite3_column_int(players, 2)) ||
            consent_is_denied(store, &who))
            continue;
        int64_t player = sqlite3_column_int64(players, 0);
        cursors = xreallocarray(cursors, *count + 1, sizeof *cursors);
        cursors[(*count)++] = (struct cursor){player, next_waiting(db, player, after_id)};
    }
    return cursors;
}

static struct cursor *oldest(struct cursor *cursors, size_t count)
{
    struct cursor *found = NULL;
    for (size_t i = 0; i < count; i++)
        if (cursors[i].next_id && (!found || cursors[i].next_id < found->next_id))
            found = &cursors[i];
    return found;
}

int store_each_waiting(struct store *store, const struct store_route *route, int64_t after_id,
                       bool (*visit)(void *context, int64_t id, const char *json, size_t size),
                       void *context)
{
    struct db *db = store_begin(store, STORE_READS);
    size_t count;
    struct cursor *cursors = open_cursors(store, route, after_id, &count);
    struct buffer json = {0};
    for (struct cursor *cursor; (cursor = oldest(cursors, count));) {
        int64_t id = cursor->next_id;
        sqlite3_stmt *row =
            db_query(db, "SELECT size, body FROM records WHERE id = ?1", DB_INT(id));
        if (!db_next(db, row))
            db_fail(db, DB_DAMAGED, "a waiting event is missing");
        buffer_truncate(&json, 0);
        if (db->error || !records_unpack(db, row, 0, &json) ||
            !visit(context, id, json.data, json.size))
            break;
        cursor->next_id = next_waiting(db, cursor->player, id);
    }
    buffer_free(&json);
    free(cursors);
    return store_end(store, NULL);
}

int store_mark(struct store *store, const int64_t *ids, size_t count, enum store_outcome outcome)
{
    struct db *db = store_begin(store, STORE_WRITES);
    for (size_t i = 0; i < count; i++)
        db_change(db,
                  "UPDATE records SET state = CASE WHEN ?2 THEN " DELIVERED " ELSE " REJECTED
                  " END "
                  "WHERE id = ?1 AND state = " WAITING,
                  DB_INT(ids[i]), DB_INT(outcome == STORE_DELIVERED));
    return store_end(store, NULL);
}
