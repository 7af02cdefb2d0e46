#include "server/http/workers.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>

struct workers {
    void (*run)(struct job *job);
    int done_fd;
    size_t per_group;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct list waiting;
    struct list running;
    struct list finished;
    bool stopping;

    size_t count;
    pthread_t threads[];
};

static bool may_run(struct workers *workers, const struct job *job)
{
    size_t running = 0;
    LIST_EACH (struct job, other, &workers->running)
        running += other->group == job->group;
    return !job->group || running < workers->per_group;
}

static struct job *first_runnable(struct workers *workers)
{
    LIST_EACH (struct job, job, &workers->waiting)
        if (may_run(workers, job))
            return job;
    return NULL;
}

/* Takes the first job that may run, and moves its owner's other jobs behind everybody else's. */
static struct job *take_turn(struct workers *workers)
{
    struct job *first = first_runnable(workers);
    if (!first)
        return NULL;
    list_remove(&first->link);
    list_append(&workers->running, &first->link);
    struct list later;
    list_init(&later);
    LIST_EACH (struct job, job, &workers->waiting) {
        if (job->owner == first->owner) {
            list_remove(&job->link);
            list_append(&later, &job->link);
        }
    }
    LIST_EACH (struct job, job, &later)
        list_append(&workers->waiting, &job->link);
    return first;
}

static void *work(void *context)
{
    struct workers *workers = context;
    pthread_mutex_lock(&workers->lock);
    while (!workers->stopping) {
        struct job *job = take_turn(workers);
        if (!job) {
            pthread_cond_wait(&workers->changed, &workers->lock);
            continue;
        }
        pthread_mutex_unlock(&workers->lock);
        workers->run(job);
        pthread_mutex_lock(&workers->lock);
        list_remove(&job->link);
        list_append(&workers->finished, &job->link);
        eventfd_write(workers->done_fd, 1);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

struct workers *workers_start(size_t count, void (*run)(struct job *job), int done_fd)
{
    struct workers *workers = xcalloc(1, sizeof *workers + count * sizeof(pthread_t));
    workers->run = run;
    workers->per_group = (count + 1) / 2;
    workers->done_fd = done_fd;
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->changed, NULL);
    list_init(&workers->waiting);
    list_init(&workers->running);
    list_init(&workers->finished);
    for (; workers->count < count; workers->count++) {
        if (pthread_create(&workers->threads[workers->count], NULL, work, workers) != 0) {
            workers_stop(workers);
            return NULL;
        }
    }
    return workers;
}

void workers_submit(struct workers *workers, struct job *job)
{
    pthread_mutex_lock(&workers->lock);
    list_append(&workers->waiting, &job->link);
    pthread_cond_signal(&workers->changed);
    pthread_mutex_unlock(&workers->lock);
}

struct job *workers_take_finished(struct workers *workers)
{
    struct job *job = NULL;
    pthread_mutex_lock(&workers->lock);
    if (!list_empty(&workers->finished)) {
        job = CONTAINER_OF(workers->finished.next, struct job, link);
        list_remove(&job->link);
    }
    pthread_mutex_unlock(&workers->lock);
    return job;
}

void workers_stop(struct workers *workers)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->changed);
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < workers->count; i++)
        pthread_join(workers->threads[i], NULL);
    free(workers);
}
