/* Threads that run jobs for the event loop. */
#ifndef SERVER_HTTP_WORKERS_H
#define SERVER_HTTP_WORKERS_H

#include "common/base/list.h"

struct job {
    struct list link;
    uint64_t owner; /* owners take turns, so that one cannot keep the others waiting */
    uint64_t group; /* unless it is 0, its jobs get at most half of the threads, however slow */
};

/* Each finished job adds to the eventfd `done_fd`. Returns NULL if a thread cannot start. */
struct workers *workers_start(size_t count, void (*run)(struct job *job), int done_fd);

void workers_submit(struct workers *workers, struct job *job);

/* A job that has run, or NULL. */
struct job *workers_take_finished(struct workers *workers);

/* Every job must have been taken back. */
void workers_stop(struct workers *workers);

#endif
