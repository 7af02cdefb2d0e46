/* The daemon's loop: sockets, sessions and rings. Nothing on it waits for a disk or a network. */
#ifndef DAEMON_SESSION_INGEST_H
#define DAEMON_SESSION_INGEST_H

#include "common/base/list.h"
#include "daemon/consent/denials.h"
#include "daemon/deliver/deliver.h"
#include "daemon/procfs/machine.h"
#include "daemon/store/queue.h"

struct ingest {
    /* Set by the owner. */
    uv_loop_t *loop;
    const struct config *config;
    struct store *store;
    struct store_queue *queue;
    struct deliver *deliver;
    const char *state_dir;
    bool system; /* it serves every user */
    /* The first connection has come, or the last one has gone. */
    void (*activity_changed)(struct ingest *ingest, bool active);

    struct machine machine;
    size_t max_connections;
    struct list listeners;
    struct list connections;
    struct list requests;
    struct list sessions;
    struct list outlets;
    size_t queued_bytes;
    struct denials denials;
    struct list orphans;
    uv_timer_t orphan_timer;
    bool closed;
};

/* Loads the sessions and denials that an earlier daemon left. Returns 0 or -errno. */
int ingest_open(struct ingest *ingest);

/* The old config may be freed afterwards. */
void ingest_configure(struct ingest *ingest, const struct config *config);

/* Takes in all that has happened so far: connections, messages, frames and games that ended. */
void ingest_catch_up(struct ingest *ingest);

/* Queues all that is not stored yet, so that running games go on with the next daemon. */
void ingest_close(struct ingest *ingest);

#endif
