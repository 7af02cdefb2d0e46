/*
 * A batch whose rows have been written out, so that it needs none of its events' JSON while it
 * waits. Each event has its own rows, since ClickHouse may yet say that it must not count.
 */
#ifndef SERVER_STORE_CLICKHOUSE_PREPARED_H
#define SERVER_STORE_CLICKHOUSE_PREPARED_H

#include "server/store/clickhouse/commit.h"

struct prepared_event {
    struct commit rows;
    uint64_t known_ids[2]; /* it must not count if the table of that name has either */
    int32_t day;
    bool is_known; /* set by prepared_commit() */
};

struct prepared_batch {
    struct list link;
    struct commit refusals;
    struct prepared_event *events;
    size_t event_count;

    /* For a batch in a queue: called with the result of its commit. */
    void (*done)(void *context, int error);
    void *context;
};

/* With `is_exported` it makes no rows for hiccup.events, which has them already. */
struct prepared_batch *prepared_new(struct store *store, const struct batch *batch,
                                    bool is_exported);
void prepared_free(struct prepared_batch *batch);

/* Inserts a list of batches together. */
void prepared_commit(struct store *store, struct link *link, struct list *batches);

#endif
