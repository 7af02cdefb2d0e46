#include "daemon/store/queue.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/log/log.h"
#include "daemon/store/private.h"

/* A transaction holds the store's lock, and all its pages must fit into the WAL. */
#define MAX_JOBS_AT_ONCE 32

#define FIRST_RETRY_NS (50 * NS_PER_MS)
#define LONGEST_RETRY_NS (5 * NS_PER_S)

struct job_list {
    struct store_job *first;
    struct store_job *last;
};

struct store_queue {
    struct store *store;
    uv_thread_t thread;
    uv_async_t finished_signal;

    uv_mutex_t lock; /* guards the members below */
    uv_cond_t changed;
    struct job_list urgent; /* a job stays in its list while it runs */
    struct job_list waiting;
    struct job_list finished;
    bool closing;
};

static void append(struct job_list *list, struct store_job *job)
{
    job->next = NULL;
    *(list->first ? &list->last->next : &list->first) = job;
    list->last = job;
}

/* The list whose jobs run next, or NULL if there is no job. */
static struct job_list *next_list(struct store_queue *queue)
{
    return queue->urgent.first ? &queue->urgent : queue->waiting.first ? &queue->waiting : NULL;
}

static void finish_first(struct store_queue *queue, struct job_list *list, bool committed)
{
    struct store_job *job = list->first;
    list->first = job->next;
    job->committed = committed;
    append(&queue->finished, job);
}

static int run_in_transaction(struct store *store, struct store_job *const *jobs, size_t count)
{
    struct db *db = store_begin(store, STORE_WRITES);
    for (size_t i = 0; i < count && !db->error; i++) {
        int error = jobs[i]->run(jobs[i], store);
        /* If the store has no error of its own, the job itself is at fault. */
        if (error)
            db_fail(db, DB_REFUSED, "%s", strerror(-error));
    }
    return store_end(store, NULL);
}

/* Called with the lock, and releases it meanwhile. Returns an error only if it is transient. */
static int run_next(struct store_queue *queue, struct job_list *list, size_t *suspects)
{
    struct store_job *jobs[MAX_JOBS_AT_ONCE];
    size_t count = 0, max_count = *suspects ? 1 : MAX_JOBS_AT_ONCE;
    for (struct store_job *job = list->first; job && count < max_count; job = job->next)
        jobs[count++] = job;

    uv_mutex_unlock(&queue->lock);
    int error = run_in_transaction(queue->store, jobs, count);
    uv_mutex_lock(&queue->lock);

    /* Running them one by one finds the job at fault, and needs less room on the disk. */
    if (count > 1 && (error == DB_REFUSED || space_is_full_error(error))) {
        *suspects = count;
        return 0;
    }
    if (error && error != DB_REFUSED)
        return error;
    if (*suspects)
        --*suspects;
    while (count--)
        finish_first(queue, list, !error);
    uv_async_send(&queue->finished_signal);
    return 0;
}

static void sleep_unless_closing(struct store_queue *queue, uint64_t duration_ns)
{
    uint64_t end_ns = monotonic_ns() + duration_ns;
    for (uint64_t now_ns; !queue->closing && (now_ns = monotonic_ns()) < end_ns;)
        uv_cond_timedwait(&queue->changed, &queue->lock, end_ns - now_ns);
}

static void work(void *argument)
{
    struct store_queue *queue = argument;
    uint64_t retry_ns = FIRST_RETRY_NS;
    size_t suspects = 0;
    /* Try twice when closing: the first attempt may find the file damaged and replace it. */
    int last_tries = 2;

    uv_mutex_lock(&queue->lock);
    while (last_tries && (next_list(queue) || !queue->closing)) {
        struct job_list *list = next_list(queue);
        if (!list) {
            uv_cond_wait(&queue->changed, &queue->lock);
        } else if (run_next(queue, list, &suspects) == 0) {
            retry_ns = FIRST_RETRY_NS;
        } else {
            last_tries -= queue->closing;
            sleep_unless_closing(queue, retry_ns);
            retry_ns = min_u64(2 * retry_ns, LONGEST_RETRY_NS);
        }
    }
    if (queue->waiting.first)
        log_error("stopping while the store cannot be written: the events in memory are lost");
    for (struct job_list *list; (list = next_list(queue));)
        finish_first(queue, list, false);
    uv_mutex_unlock(&queue->lock);
}

static void call_done(uv_async_t *signal)
{
    struct store_queue *queue = signal->data;
    uv_mutex_lock(&queue->lock);
    struct store_job *job = queue->finished.first;
    queue->finished.first = NULL;
    uv_mutex_unlock(&queue->lock);

    while (job) {
        struct store_job *next = job->next;
        job->done(job, job->committed);
        job = next;
    }
}

struct store_queue *store_queue_open(uv_loop_t *loop, struct store *store)
{
    struct store_queue *queue = xcalloc(1, sizeof *queue);
    queue->store = store;
    queue->finished_signal.data = queue;
    /* These fail only for lack of memory, which ends the process everywhere. */
    if (uv_mutex_init(&queue->lock) != 0 || uv_cond_init(&queue->changed) != 0 ||
        uv_async_init(loop, &queue->finished_signal, call_done) != 0 ||
        uv_thread_create(&queue->thread, work, queue) != 0)
        abort();
    return queue;
}

static void add(struct store_queue *queue, struct job_list *list, struct store_job *job)
{
    uv_mutex_lock(&queue->lock);
    append(list, job);
    uv_cond_signal(&queue->changed);
    uv_mutex_unlock(&queue->lock);
}

void store_queue_add(struct store_queue *queue, struct store_job *job)
{
    add(queue, &queue->waiting, job);
}

void store_queue_add_urgent(struct store_queue *queue, struct store_job *job)
{
    add(queue, &queue->urgent, job);
}

static void free_queue(uv_handle_t *signal)
{
    struct store_queue *queue = signal->data;
    uv_cond_destroy(&queue->changed);
    uv_mutex_destroy(&queue->lock);
    free(queue);
}

void store_queue_close(struct store_queue *queue)
{
    uv_mutex_lock(&queue->lock);
    queue->closing = true;
    uv_cond_signal(&queue->changed);
    uv_mutex_unlock(&queue->lock);
    uv_thread_join(&queue->thread);

    /* A `done` may add another job, which then runs here. */
    call_done(&queue->finished_signal);
    while (next_list(queue)) {
        work(queue);
        call_done(&queue->finished_signal);
    }
    uv_close((uv_handle_t *)&queue->finished_signal, free_queue);
}
