/*
 * Storing batches. An insert costs ClickHouse much the same for one row as for a thousand, so the
 * batches that wait while one is under way share the next. It does cost more for each week that
 * its rows are from, and anyone can send events of hundreds of weeks. So batches with old events
 * have a queue of their own, and hold up no others.
 */
#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "server/rollups/digest.h"
#include "server/store/clickhouse/commit.h"

struct waiting_batch {
    struct list link;
    struct batch *batch;
    bool is_exported; /* its events are in hiccup.events already */
    bool done;        /* this and `error` are guarded by the store's lock */
    int error;
};

static uint64_t moved_id(const char *app, const struct event *event)
{
    uint64_t hash[2];
    if (!message_hash(app, event->message_id, hash))
        abort();
    return hash[0];
}

/* `entries` has no more of a messageId than `message`, so players.c can note only this. */
static uint64_t deleted_id(const char *app, const struct event *event)
{
    return house_app_key(app) ^ hash_set_key(event->message_id);
}

/* Those of the group's hashes that are in `known_ids`. */
static struct ids find_known(struct link *link, struct list *group)
{
    struct ids asked = {0}, known = {0};
    int64_t first_ms = INT64_MAX, last_ms = 0;
    LIST_EACH (struct waiting_batch, waiting, group) {
        const struct batch *batch = waiting->batch;
        for (const struct event *event = batch->events; event < batch->events + batch->event_count;
             event++) {
            ids_add(&asked, moved_id(batch->app, event));
            ids_add(&asked, deleted_id(batch->app, event));
            first_ms = event->time_ms < first_ms ? event->time_ms : first_ms;
            last_ms = event->time_ms > last_ms ? event->time_ms : last_ms;
        }
    }
    if (asked.count == 0)
        return known;
    /* The corrected time of a copy may fall on the other side of midnight. */
    char *list = sql_list(asked.items, asked.count);
    struct rows rows = link_select(link, FIRST_SHARD,
                                   "SELECT id FROM hiccup_server.known_ids WHERE id IN (%s)"
                                   " AND (day BETWEEN %jd AND %jd OR day = %d)",
                                   list, (intmax_t)(first_ms / MS_PER_DAY - 1),
                                   (intmax_t)(last_ms / MS_PER_DAY + 1), DAY_FOR_EVER);
    while (rows_next(&rows))
        ids_add(&known, rows_number(&rows));
    ids_sort(&known);
    rows_free(&rows);
    free(list);
    free(asked.items);
    return known;
}

/* The events that the batch's sessions have already, each as its session's key ^ its `message`. */
static struct hash_set find_stored(struct link *link, const struct batch *batch)
{
    struct hash_set stored = {0};
    if (!batch->needs_count || batch->event_count == 0)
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

static bool is_known(const struct ids *known, const char *app, const struct event *event)
{
    return known->count > 0 &&
           (ids_has(known, moved_id(app, event)) || ids_has(known, deleted_id(app, event)));
}

static void add_batch(struct commit *commit, struct link *link, const struct ids *known,
                      const struct waiting_batch *waiting)
{
    struct batch *batch = waiting->batch;
    struct hash_set stored = find_stored(link, batch);
    batch->added = 0;
    for (size_t i = 0; i < batch->event_count; i++) {
        const struct event *event = &batch->events[i];
        if (is_known(known, batch->app, event))
            continue;
        uint64_t session = house_session_key(batch->app, event->session_id);
        if (!hash_set_add(&stored, session ^ hash_set_key(event->message_id))) {
            /* An attempt that failed halfway may have left its entries without their note. */
            commit_add_session(commit, house_app_key(batch->app), session);
            continue;
        }
        if (!waiting->is_exported)
            commit_add_event(commit, event->row);
        commit_add_entries(commit, batch->app, event);
        batch->added++;
    }
    for (size_t i = 0; i < batch->refusal_count; i++)
        commit_add_refusal(commit, batch->app, &batch->refusals[i]);
    hash_set_free(&stored);
}

static void commit_waiting(struct clickhouse_store *self, struct commit_queue *queue)
{
    struct list group;
    list_init(&group);
    pthread_mutex_lock(&self->lock);
    LIST_EACH (struct waiting_batch, waiting, &queue->waiting_batches) {
        list_remove(&waiting->link);
        list_append(&group, &waiting->link);
    }
    pthread_mutex_unlock(&self->lock);

    struct link *link = house_begin(&self->store);
    struct commit commit = commit_new(&self->store);
    struct ids known = find_known(link, &group);
    LIST_EACH (struct waiting_batch, waiting, &group)
        add_batch(&commit, link, &known, waiting);
    commit_send(&commit, link);
    commit_free(&commit);
    free(known.items);
    int error = house_end(&self->store, link);

    pthread_mutex_lock(&self->lock);
    LIST_EACH (struct waiting_batch, waiting, &group) {
        waiting->error = error;
        waiting->done = true;
    }
    pthread_mutex_unlock(&self->lock);
}

static struct commit_queue *queue_of(struct clickhouse_store *self, const struct batch *batch)
{
    int64_t recent_ms = unix_ms() - DAYS_PER_PARTITION * MS_PER_DAY;
    for (size_t i = 0; i < batch->event_count; i++)
        if (batch->events[i].time_ms < recent_ms)
            return &self->old_queue;
    return &self->recent_queue;
}

/* One of the waiting threads commits for all. The others return without waiting for the next. */
static int store_batch(struct store *store, struct batch *batch, bool is_exported)
{
    struct clickhouse_store *self = clickhouse_store_of(store);
    struct commit_queue *queue = queue_of(self, batch);
    struct waiting_batch waiting = {.batch = batch, .is_exported = is_exported};
    pthread_mutex_lock(&self->lock);
    list_append(&queue->waiting_batches, &waiting.link);
    while (!waiting.done && queue->is_committing)
        pthread_cond_wait(&queue->committed, &self->lock);
    if (!waiting.done) {
        queue->is_committing = true;
        pthread_mutex_unlock(&self->lock);
        commit_waiting(self, queue);
        pthread_mutex_lock(&self->lock);
        queue->is_committing = false;
        pthread_cond_broadcast(&queue->committed);
    }
    pthread_mutex_unlock(&self->lock);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it has left the list. */
    return waiting.error;
}

int house_add_batch(struct store *store, struct batch *batch)
{
    return store_batch(store, batch, false);
}

int clickhouse_store_add_exported(struct store *store, struct batch *batch)
{
    return store_batch(store, batch, true);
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
