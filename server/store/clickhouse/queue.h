/*
 * A thread that commits batches together. An insert into the hundreds of files of hiccup.events,
 * and the merges that follow it, cost ClickHouse as much as a thousand rows do. So while batches
 * keep coming, the queue gathers them for up to a second.
 */
#ifndef SERVER_STORE_CLICKHOUSE_QUEUE_H
#define SERVER_STORE_CLICKHOUSE_QUEUE_H

#include "server/store/clickhouse/prepared.h"

/* Returns NULL if the thread cannot start. */
struct commit_queue *commit_queue_start(struct store *store);

/* Takes over the batch. The queue's thread calls its `done`. */
void commit_queue_add(struct commit_queue *queue, struct prepared_batch *batch);

/* Commits what is waiting, and frees the queue, which may be NULL. */
void commit_queue_stop(struct commit_queue *queue);

#endif
