/* The body of one request. Events are spliced in as text, so that their numbers keep their form. */
#ifndef DAEMON_DELIVER_BATCH_H
#define DAEMON_DELIVER_BATCH_H

#include "common/base/buffer.h"

/* Segment refuses 500 KB, and silently drops a batch of more than 2,500 events. */
#define BATCH_MAX_BYTES 475000
#define BATCH_MAX_EVENTS 2500

struct batch {
    struct buffer body;
    int64_t *ids;
    size_t count;
    bool full; /* an event did not fit */

    size_t max_events;
    int64_t max_id; /* the caller may lower it after batch_start */
    char sent_at[TIMESTAMP_SIZE];
};

/* An empty `write_key` is left out. */
void batch_start(struct batch *batch, const char *write_key, int64_t sent_at_ms, size_t max_events);

/* False if the event does not fit. The first always does. */
bool batch_add(struct batch *batch, int64_t id, const char *json, size_t size);

void batch_finish(struct batch *batch, bool gzip);
void batch_free(struct batch *batch);

#endif
