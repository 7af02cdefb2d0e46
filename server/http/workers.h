/* Threads that run jobs for the event loop. */
#ifndef SERVER_HTTP_WORKERS_H
#define SERVER_HTTP_WORKERS_H

#include "common/base/list.h"

struct job {
    struct list link;
    uint64_t owner; /* owners take turns, so that one cannot keep the others waiting */
    uint64_t group; /* unless it is 0, its jobs get at most half of the threads, however slow */

    /* The rest belongs to workers.c. */
    struct workers *workers;
    unsigned holds;
};

/*
 * The eventfd `done_fd` becomes readable when jobs have finished; read it, and then take them all.
 * Returns NULL if a thread cannot start.
 */
struct workers *workers_start(size_t count, void (*run)(struct job *job), int done_fd);

void workers_submit(struct workers *workers, struct job *job);

/* A running job that calls workers_hold() finishes only once any thread has released it. */
void workers_hold(struct job *job);
void workers_release(struct job *job);

/* A job that has run, or NULL. */
struct job *workers_take_finished(struct workers *workers);

/* Waits for the jobs that are running. The others never run. No job may be on hold. */
void workers_stop(struct workers *workers);

#endif
