/* The operations of store.h that add batches, and the refusals that come with them. */
#include <stdlib.h>

#include "common/base/array.h"
#include "server/store/clickhouse/queue.h"

/* The events that the batch's sessions have already, each as its session's key ^ its `message`. */
static struct hash_set find_stored(struct link *link, const struct batch *batch)
{
    struct hash_set stored = {0};
    if (batch->event_count == 0)
        return stored;
    struct ids sessions = {0};
    for (size_t i = 0; i < batch->event_count; i++)
        ids_add(&sessions, house_session_key(batch->app, batch->events[i].session_id));
    char *list = sql_list(sessions.items, sessions.count);
    struct rows rows = link_select(
        link, ALL_SHARDS,
        "SELECT DISTINCT bitXor(session, message) FROM hiccup_server.entries WHERE session IN (%s)",
        list);
    while (rows_next(&rows))
        hash_set_add(&stored, rows_number(&rows));
    rows_free(&rows);
    free(list);
    free(sessions.items);
    return stored;
}

static int add_batch(struct store *store, struct batch *batch, bool is_exported)
{
    struct link *link = house_begin(store);
    struct hash_set stored = find_stored(link, batch);
    struct prepared_batch *prepared = prepared_new(store, batch, is_exported);
    bool *is_copy = xcalloc(batch->event_count, sizeof *is_copy);
    for (size_t i = 0; i < batch->event_count; i++) {
        uint64_t session = house_session_key(batch->app, batch->events[i].session_id);
        is_copy[i] = !hash_set_add(&stored, session ^ hash_set_key(batch->events[i].message_id));
        if (!is_copy[i])
            continue;
        /* An attempt that failed halfway may have left its entries without their note. */
        struct commit *rows = &prepared->events[i].rows;
        commit_free(rows);
        *rows = commit_new(store);
        commit_add_session(rows, house_app_key(batch->app), session);
    }
    struct list alone;
    list_init(&alone);
    list_append(&alone, &prepared->link);
    prepared_commit(store, link, &alone);

    batch->added = 0;
    for (size_t i = 0; i < batch->event_count; i++)
        batch->added += !is_copy[i] && !prepared->events[i].is_known;
    free(is_copy);
    prepared_free(prepared);
    hash_set_free(&stored);
    return house_end(store, link);
}

int house_add_batch(struct store *store, struct batch *batch)
{
    return add_batch(store, batch, false);
}

int clickhouse_store_add_exported(struct store *store, struct batch *batch)
{
    return add_batch(store, batch, true);
}

static bool has_old_events(const struct batch *batch)
{
    int64_t recent_ms = unix_ms() - DAYS_PER_PARTITION * MS_PER_DAY;
    for (size_t i = 0; i < batch->event_count; i++)
        if (batch->events[i].time_ms < recent_ms)
            return true;
    return false;
}

/*
 * An insert costs more for each week that its rows are from, and anyone can send events of hundreds
 * of weeks. So batches with old events have a queue of their own, and hold up no others.
 */
void house_submit_batch(struct store *store, const struct batch *batch,
                        void (*done)(void *context, int error), void *context)
{
    struct clickhouse_store *self = clickhouse_store_of(store);
    struct prepared_batch *prepared = prepared_new(store, batch, false);
    prepared->done = done;
    prepared->context = context;
    commit_queue_add(has_old_events(batch) ? self->old_queue : self->recent_queue, prepared);
}

int house_list_refusals(struct store *store, const char *app, struct refusal **list, size_t *count)
{
    *list = NULL;
    *count = 0;
    struct link *link = house_begin(store);
    struct rows rows = link_select(link, FIRST_SHARD,
                                   "SELECT reason, sum(events), max(last_ms) AS Last"
                                   " FROM hiccup_server.refusals WHERE app = %ju"
                                   " GROUP BY reason ORDER BY Last DESC, reason",
                                   (uintmax_t)house_app_key(app));
    while (rows_next(&rows)) {
        *list = array_grow(*list, *count, sizeof **list);
        struct refusal *refusal = &(*list)[(*count)++];
        snprintf(refusal->reason, sizeof refusal->reason, "%s", rows_text(&rows));
        refusal->count = rows_number(&rows);
        refusal->last_ms = (int64_t)rows_number(&rows);
    }
    rows_free(&rows);
    return house_end(store, link);
}
