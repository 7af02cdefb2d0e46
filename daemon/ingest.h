/* Wires up the parts that run on the loop. None of them waits for a disk or a network. */
#ifndef DAEMON_INGEST_H
#define DAEMON_INGEST_H

#include "daemon/ipc/request.h"
#include "daemon/probes/stacks/unwinder.h"

struct ingest {
    /* Set by the owner. */
    uv_loop_t *loop;
    struct store *store;
    struct store_queue *queue;
    struct deliver *deliver;
    const char *state_dir;
    bool system;   /* the daemon serves every user */
    bool launched; /* `hiccup run` started it */
    /* Called when the first connection has opened, and when the last one has closed. */
    void (*activity_changed)(void *context, bool active);
    void *context;

    /* Each part uses only those above it. */
    struct machine machine;
    struct unwinder unwinder;
    struct consent_registry consent;
    struct remote remote;
    struct store_writers writers;
    struct orphans orphans;
    struct sessions sessions;
    struct connections connections;
    struct listeners listeners;
    struct requests requests;
};

/* Loads what an earlier daemon left: sessions, consent and remote settings. Returns 0 or -errno. */
int ingest_open(struct ingest *ingest, const struct config *config);

/* Follows a reload. The old config may be freed afterwards. */
void ingest_configure(struct ingest *ingest, const struct config *config);

/* Queues all that is not stored yet, so that running games go on with the next daemon. */
void ingest_close(struct ingest *ingest);

#endif
