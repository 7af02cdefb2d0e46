/* Storing batches. Those that wait while another is synced share the next commit. */
#include <stdlib.h>

#include "common/base/array.h"
#include "server/rollups/digest.h"
#include "server/store/sqlite/rollup.h"

struct waiting_batch {
    struct list link;
    struct batch *batch;
    bool done; /* this and `error` are guarded by the store's batch_lock */
    int error;
};

/* Returns whether the game has not sent that messageId before. */
static bool remember_id(struct db *db, const char *app, const struct event *event)
{
    uint64_t hash[2];
    if (!message_hash(app, event->message_id, hash))
        db_fail(db, -ENOSYS, "SHA-256 is not available");
    return db_change(db, "INSERT OR IGNORE INTO message_ids VALUES (?1, ?2, ?3)", DB_INT(hash[0]),
                     DB_INT(hash[1]), DB_INT(event->time_ms / MS_PER_DAY));
}

static void insert_batch(struct db *db, struct batch *batch)
{
    int64_t app = sqlite_add_app(db, batch->app), now_ms = unix_ms();
    int64_t pages = db_used_pages(db);
    struct new_event *added = xcalloc(batch->event_count, sizeof *added);
    batch->added = 0;
    for (size_t i = 0; i < batch->event_count; i++) {
        const struct event *event = &batch->events[i];
        if (!remember_id(db, batch->app, event))
            continue;
        db_change(db, "INSERT INTO events VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6)", DB_INT(app),
                  DB_TEXT(event->session_id), DB_TEXT(EVENT_NAME(event->type)),
                  DB_INT(event->time_ms), DB_INT(now_ms), DB_TEXT(event->text));
        if (!db->error)
            added[batch->added++] =
                (struct new_event){event, sqlite3_last_insert_rowid(db->connection)};
    }
    if (batch->added && !db->error)
        rollup_add(db, app, added, batch->added);
    free(added);
    sqlite_charge(db, app, pages);

    for (size_t i = 0; i < batch->refusal_count; i++)
        db_change(db,
                  "INSERT INTO refusals VALUES (?1, ?2, ?3, ?4)"
                  " ON CONFLICT DO UPDATE SET count = count + ?3, last_ms = ?4",
                  DB_INT(app), DB_TEXT(batch->refusals[i].reason), DB_INT(batch->refusals[i].count),
                  DB_INT(now_ms));
}

static int commit_alone(struct store *store, struct batch *batch)
{
    struct db *db = sqlite_begin_write(store);
    insert_batch(db, batch);
    return sqlite_end_write(store, db);
}

static void commit_waiting(struct sqlite_store *self)
{
    struct list group;
    list_init(&group);
    pthread_mutex_lock(&self->list_lock);
    LIST_EACH (struct waiting_batch, waiting, &self->waiting_batches) {
        list_remove(&waiting->link);
        list_append(&group, &waiting->link);
    }
    pthread_mutex_unlock(&self->list_lock);

    struct db *db = sqlite_begin_write(&self->store);
    LIST_EACH (struct waiting_batch, waiting, &group)
        insert_batch(db, waiting->batch);
    int error = sqlite_end_write(&self->store, db);

    /* If SQLite refused one batch, that must not fail the others. */
    bool separately = error == DB_REFUSED && group.next != group.previous;
    LIST_EACH (struct waiting_batch, waiting, &group) {
        waiting->error = separately ? commit_alone(&self->store, waiting->batch) : error;
        waiting->done = true;
    }
}

int sqlite_add_batch(struct store *store, struct batch *batch)
{
    struct sqlite_store *self = sqlite_store_of(store);
    struct waiting_batch waiting = {.batch = batch};
    pthread_mutex_lock(&self->list_lock);
    list_append(&self->waiting_batches, &waiting.link);
    pthread_mutex_unlock(&self->list_lock);

    pthread_mutex_lock(&self->batch_lock);
    if (!waiting.done)
        commit_waiting(self);
    pthread_mutex_unlock(&self->batch_lock);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it has left the list. */
    return waiting.error;
}

int sqlite_list_refusals(struct store *store, const char *app, struct refusal **list, size_t *count)
{
    *list = NULL;
    *count = 0;
    struct db *db = sqlite_begin_read(store);
    sqlite3_stmt *rows = db_query(
        db, "SELECT reason, count, last_ms FROM refusals WHERE app = ?1 ORDER BY last_ms DESC",
        DB_INT(sqlite_find_app(db, app)));
    while (db_next(db, rows)) {
        *list = array_grow(*list, *count, sizeof **list);
        struct refusal *refusal = &(*list)[(*count)++];
        snprintf(refusal->reason, sizeof refusal->reason, "%s", db_text(rows, 0));
        refusal->count = (uint64_t)sqlite3_column_int64(rows, 1);
        refusal->last_ms = sqlite3_column_int64(rows, 2);
    }
    return sqlite_end_read(store, db);
}
