#include "server/store/clickhouse/prepared.h"

#include <stdlib.h>

#include "server/rollups/digest.h"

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

struct prepared_batch *prepared_new(struct store *store, const struct batch *batch,
                                    bool is_exported)
{
    struct prepared_batch *prepared = xcalloc(1, sizeof *prepared);
    prepared->refusals = commit_new(store);
    for (size_t i = 0; i < batch->refusal_count; i++)
        commit_add_refusal(&prepared->refusals, batch->app, &batch->refusals[i]);

    prepared->events = xcalloc(batch->event_count, sizeof *prepared->events);
    prepared->event_count = batch->event_count;
    for (size_t i = 0; i < batch->event_count; i++) {
        const struct event *event = &batch->events[i];
        prepared->events[i] = (struct prepared_event){
            .rows = commit_new(store),
            .known_ids = {moved_id(batch->app, event), deleted_id(batch->app, event)},
            .day = (int32_t)(event->time_ms / MS_PER_DAY),
        };
        if (!is_exported)
            commit_add_event(&prepared->events[i].rows, event->row);
        commit_add_entries(&prepared->events[i].rows, batch->app, event);
    }
    return prepared;
}

void prepared_free(struct prepared_batch *batch)
{
    for (size_t i = 0; i < batch->event_count; i++)
        commit_free(&batch->events[i].rows);
    free(batch->events);
    commit_free(&batch->refusals);
    free(batch);
}

/* Those of the batches' hashes that are in `known_ids`, sorted. */
static struct ids find_known(struct link *link, struct list *batches)
{
    struct ids asked = {0}, known = {0};
    int32_t first_day = INT32_MAX, last_day = 0;
    LIST_EACH (struct prepared_batch, batch, batches) {
        for (size_t i = 0; i < batch->event_count; i++) {
            const struct prepared_event *event = &batch->events[i];
            ids_add(&asked, event->known_ids[0]);
            ids_add(&asked, event->known_ids[1]);
            first_day = event->day < first_day ? event->day : first_day;
            last_day = event->day > last_day ? event->day : last_day;
        }
    }
    if (asked.count == 0)
        return known;
    /* The corrected time of a copy may fall on the other side of midnight. */
    char *set = sql_set(asked.items, asked.count);
    struct rows rows = link_select(link, FIRST_SHARD,
                                   "SELECT id FROM hiccup_server.known_ids WHERE id IN (%s)"
                                   " AND (day BETWEEN %d AND %d OR day = %d)",
                                   set, first_day - 1, last_day + 1, DAY_FOR_EVER);
    while (rows_next(&rows))
        ids_add(&known, rows_number(&rows));
    ids_sort(&known);
    rows_free(&rows);
    free(set);
    free(asked.items);
    return known;
}

void prepared_commit(struct store *store, struct link *link, struct list *batches)
{
    struct ids known = find_known(link, batches);
    struct commit commit = commit_new(store);
    LIST_EACH (struct prepared_batch, batch, batches) {
        commit_add_commit(&commit, &batch->refusals);
        for (size_t i = 0; i < batch->event_count; i++) {
            struct prepared_event *event = &batch->events[i];
            event->is_known =
                ids_has(&known, event->known_ids[0]) || ids_has(&known, event->known_ids[1]);
            if (!event->is_known)
                commit_add_commit(&commit, &event->rows);
        }
    }
    commit_send(&commit, link);
    commit_free(&commit);
    free(known.items);
}
