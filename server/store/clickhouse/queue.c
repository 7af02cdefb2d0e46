#include "server/store/clickhouse/queue.h"

#include <stdlib.h>

#define MAX_GATHERING_NS NS_PER_S
/* If no batch has come for this long, every sender may be waiting for its answer. */
#define MAX_SILENCE_NS (100 * NS_PER_MS)

struct commit_queue {
    struct store *store;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct list batches;
    size_t event_count;
    uint64_t first_ns; /* when the first of the batches came */
    uint64_t last_ns;
    bool stopping;
};

/* One key may keep a quarter of the connections waiting: half in a commit, and half in here. */
static bool is_full(const struct commit_queue *queue)
{
    return queue->event_count >= queue->store->settings->max_connections / 8;
}

static void gather(struct commit_queue *queue)
{
    while (!is_full(queue) && !queue->stopping) {
        uint64_t due_ns =
            min_u64(queue->first_ns + MAX_GATHERING_NS, queue->last_ns + MAX_SILENCE_NS);
        if (monotonic_ns() >= due_ns)
            return;
        struct timespec due = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)};
        pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC, &due);
    }
}

/* Releases the lock meanwhile. Returns how many batches there were. */
static size_t commit_all(struct commit_queue *queue)
{
    struct list group;
    list_init(&group);
    size_t count = 0;
    LIST_EACH (struct prepared_batch, batch, &queue->batches) {
        list_append(&group, &batch->link);
        count++;
    }
    list_init(&queue->batches);
    queue->event_count = 0;
    pthread_mutex_unlock(&queue->lock);

    struct link *link = house_begin(queue->store);
    prepared_commit(queue->store, link, &group);
    int error = house_end(queue->store, link);
    LIST_EACH (struct prepared_batch, batch, &group) {
        batch->done(batch->context, error);
        prepared_free(batch);
    }
    pthread_mutex_lock(&queue->lock);
    return count;
}

static void *run(void *context)
{
    struct commit_queue *queue = context;
    pthread_mutex_lock(&queue->lock);
    for (size_t last_count = 0; !queue->stopping || !list_empty(&queue->batches);) {
        if (list_empty(&queue->batches)) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        /* A lone sender would only be slowed down. */
        if (last_count > 1)
            gather(queue);
        last_count = commit_all(queue);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct commit_queue *commit_queue_start(struct store *store)
{
    struct commit_queue *queue = xcalloc(1, sizeof *queue);
    queue->store = store;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    list_init(&queue->batches);
    if (pthread_create(&queue->thread, NULL, run, queue) == 0)
        return queue;
    free(queue);
    return NULL;
}

void commit_queue_add(struct commit_queue *queue, struct prepared_batch *batch)
{
    pthread_mutex_lock(&queue->lock);
    bool is_first = list_empty(&queue->batches);
    list_append(&queue->batches, &batch->link);
    queue->event_count += batch->event_count;
    queue->last_ns = monotonic_ns();
    if (is_first)
        queue->first_ns = queue->last_ns;
    if (is_first || is_full(queue))
        pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

void commit_queue_stop(struct commit_queue *queue)
{
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
    free(queue);
}
