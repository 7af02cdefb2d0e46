/*
 * Runs the event loop's writes on a thread, in order, with several jobs in each transaction. While
 * the store cannot be written, jobs wait and are retried. The caller must bound their number.
 */
#ifndef DAEMON_STORE_QUEUE_H
#define DAEMON_STORE_QUEUE_H

#include <uv.h>

#include "daemon/store/store.h"

struct store_job {
    /* On the queue's thread. It returns 0 or -errno, and runs again after a rollback. */
    int (*run)(struct store_job *job, struct store *store);
    /*
     * Called once on the event loop, in order. `committed` is false only for a job that can never
     * succeed, which was logged, and for the jobs that store_queue_close gave up.
     */
    void (*done)(struct store_job *job, bool committed);
    struct store_job *next; /* the queue's */
    bool committed;         /* the queue's */
};

struct store_queue;

struct store_queue *store_queue_open(uv_loop_t *loop, struct store *store);

/* Call it on the event loop. It never blocks. Jobs added together may share a transaction. */
void store_queue_add(struct store_queue *queue, struct store_job *job);

/* The same, but the job runs ahead of those that store_queue_add() has left waiting. */
void store_queue_add_urgent(struct store_queue *queue, struct store_job *job);

/*
 * Waits for the jobs that are left, but gives up on a store that fails, and calls every `done`.
 * Running the loop once more frees the queue.
 */
void store_queue_close(struct store_queue *queue);

#endif
