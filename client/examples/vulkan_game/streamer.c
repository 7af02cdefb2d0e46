#include "streamer.h"

#include <hiccup_profile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void unload_chunk(struct streamer *streamer, struct chunk *chunk)
{
    HICCUP_PROFILE_FREE(chunk->data);
    free(chunk->data);
    streamer->loaded_bytes -= chunk->size;
    *chunk = (struct chunk){0};
}

static void load_chunk(struct streamer *streamer, unsigned number)
{
    HICCUP_PROFILE_FUNCTION();
    struct chunk *chunk = &streamer->chunks[number % STREAMER_CHUNKS];
    unload_chunk(streamer, chunk);

    size_t size = (size_t)(1 + number % 7) * 64 * 1024;
    void *data = malloc(size);
    if (!data)
        return;
    HICCUP_PROFILE_ALLOC(data, size);
    HICCUP_PROFILE_SCOPE("decode");
    *chunk = (struct chunk){memset(data, (int)number, size), size};
    streamer->loaded_bytes += size;
}

/* A wake-up with no job to go with it means "stop". */
static void *work(void *context)
{
    HICCUP_PROFILE_THREAD("streamer");
    struct streamer *streamer = context;
    for (unsigned number = 0;; number++) {
        while (sem_wait(&streamer->wake) != 0)
            continue;
        if (!streamer->queued_jobs)
            return NULL;
        load_chunk(streamer, number);
        streamer->queued_jobs--;
    }
}

void streamer_start(struct streamer *streamer)
{
    *streamer = (struct streamer){0};
    sem_init(&streamer->wake, 0, 0);
    int error = pthread_create(&streamer->thread, NULL, work, streamer);
    if (error) {
        fprintf(stderr, "vulkan_game: no thread for streaming: %s\n", strerror(error));
        exit(EXIT_FAILURE);
    }
}

void streamer_request(struct streamer *streamer, unsigned jobs)
{
    streamer->queued_jobs += jobs;
    while (jobs--)
        sem_post(&streamer->wake);
}

void streamer_stop(struct streamer *streamer)
{
    sem_post(&streamer->wake);
    pthread_join(streamer->thread, NULL);
    sem_destroy(&streamer->wake);
    for (size_t i = 0; i < STREAMER_CHUNKS; i++)
        unload_chunk(streamer, &streamer->chunks[i]);
}
