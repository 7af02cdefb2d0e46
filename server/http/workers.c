#include "server/http/workers.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>

/* The waiting jobs of one owner. */
struct turn {
    struct list link;
    uint64_t owner;
    struct list jobs; /* never empty */
};

struct workers {
    void (*run)(struct job *job);
    int done_fd;
    size_t per_group;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct list turns;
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

static struct job *first_runnable(struct workers *workers, struct turn *turn)
{
    LIST_EACH (struct job, job, &turn->jobs)
        if (may_run(workers, job))
            return job;
    return NULL;
}

/* Takes the first job that may run, and moves its owner's other jobs behind everybody else's. */
static struct job *take_turn(struct workers *workers)
{
    LIST_EACH (struct turn, turn, &workers->turns) {
        struct job *job = first_runnable(workers, turn);
        if (!job)
            continue;
        list_remove(&job->link);
        list_append(&workers->running, &job->link);
        list_remove(&turn->link);
        if (list_empty(&turn->jobs))
            free(turn);
        else
            list_append(&workers->turns, &turn->link);
        return job;
    }
    return NULL;
}

/* The caller has the lock. */
static void release(struct job *job)
{
    struct workers *workers = job->workers;
    if (--job->holds > 0)
        return;
    /* The event loop takes all finished jobs at once. */
    if (list_empty(&workers->finished))
        eventfd_write(workers->done_fd, 1);
    list_append(&workers->finished, &job->link);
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
        release(job);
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
    list_init(&workers->turns);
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

static struct turn *turn_of(struct workers *workers, uint64_t owner)
{
    LIST_EACH (struct turn, turn, &workers->turns)
        if (turn->owner == owner)
            return turn;
    struct turn *turn = xcalloc(1, sizeof *turn);
    turn->owner = owner;
    list_init(&turn->jobs);
    list_append(&workers->turns, &turn->link);
    return turn;
}

void workers_submit(struct workers *workers, struct job *job)
{
    job->workers = workers;
    job->holds = 1;
    pthread_mutex_lock(&workers->lock);
    list_append(&turn_of(workers, job->owner)->jobs, &job->link);
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->changed);
}

void workers_hold(struct job *job)
{
    pthread_mutex_lock(&job->workers->lock);
    job->holds++;
    pthread_mutex_unlock(&job->workers->lock);
}

void workers_release(struct job *job)
{
    struct workers *workers = job->workers;
    pthread_mutex_lock(&workers->lock);
    release(job);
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
