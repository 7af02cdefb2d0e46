/*
 * The way from the loop to the store: a thread that runs jobs in order, several to a transaction.
 * While the store cannot be written, jobs wait and are tried again; whoever adds them bounds them.
 */
#ifndef DAEMON_STORE_QUEUE_H
#define DAEMON_STORE_QUEUE_H

#include <uv.h>

#include "daemon/store/store.h"

struct store_job {
    /* On the queue's thread. It returns 0 or -errno, and runs again after a rollback. */
    int (*run)(struct store_job *job, struct store *store);
    /*
     * On the loop, in order, once. `committed` is false only for a job that can never succeed,
     * which was logged, and for what store_queue_close gave up.
     */
    void (*done)(struct store_job *job, bool committed);
    struct store_job *next; /* the queue's */
    bool committed;         /* the queue's */
};

struct store_queue;

struct store_queue *store_queue_open(uv_loop_t *loop, struct store *store);

/* From the loop. It never waits. Jobs added in one turn of the loop may share a transaction. */
void store_queue_add(struct store_queue *queue, struct store_job *job);

/*
 * Waits for the jobs that are left, but gives up on a store that fails, and calls every `done`.
 * Running the loop once more frees the queue.
 */
void store_queue_close(struct store_queue *queue);

#endif
