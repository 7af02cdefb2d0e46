/* A thread that runs a queue of jobs. Each job loads a chunk of the world over the oldest one. */
#ifndef STREAMER_H
#define STREAMER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stddef.h>

#define STREAMER_CHUNKS 16

struct streamer {
    pthread_t thread;
    sem_t wake;
    _Atomic unsigned queued_jobs;
    _Atomic size_t loaded_bytes;
    struct chunk {
        void *data;
        size_t size;
    } chunks[STREAMER_CHUNKS];
};

void streamer_start(struct streamer *streamer);
void streamer_request(struct streamer *streamer, unsigned jobs);
/* Finishes the jobs first. */
void streamer_stop(struct streamer *streamer);

#endif
