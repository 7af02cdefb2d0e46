/* The threads that run the server's requests. */
#include <semaphore.h>
#include <sys/eventfd.h>

#include "server/http/workers.h"
#include "tests/support/test.h"

static int done_fd;
static sem_t started, may_end;

static struct workers *start(void (*run)(struct job *job))
{
    sem_init(&started, 0, 0);
    sem_init(&may_end, 0, 0);
    done_fd = eventfd(0, 0);
    return workers_start(1, run, done_fd);
}

/* As the event loop does, so it hangs if a job finishes without a wake-up. */
static struct job *next_finished(struct workers *workers)
{
    struct job *job;
    for (eventfd_t count; !(job = workers_take_finished(workers));)
        eventfd_read(done_fd, &count);
    return job;
}

static void run_when_allowed(struct job *job)
{
    (void)job;
    sem_post(&started);
    sem_wait(&may_end);
}

START_TEST(owners_take_turns_however_many_jobs_one_has_waiting)
{
    struct workers *workers = start(run_when_allowed);
    struct job jobs[] = {{.owner = 1}, {.owner = 1}, {.owner = 1},
                         {.owner = 1}, {.owner = 2}, {.owner = 2}};
    workers_submit(workers, &jobs[0]);
    sem_wait(&started);
    for (size_t i = 1; i < COUNT_OF(jobs); i++)
        workers_submit(workers, &jobs[i]);
    static const size_t order[] = {0, 1, 4, 2, 5, 3};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        sem_post(&may_end);
        ck_assert_ptr_eq(next_finished(workers), &jobs[order[i]]);
    }
    workers_stop(workers);
}

static void hold_if_owned(struct job *job)
{
    if (job->owner)
        workers_hold(job);
}

START_TEST(a_job_on_hold_frees_its_thread_and_finishes_when_released)
{
    struct workers *workers = start(hold_if_owned);
    struct job held = {.owner = 1}, later = {0};
    workers_submit(workers, &held);
    workers_submit(workers, &later);
    ck_assert_ptr_eq(next_finished(workers), &later);
    ck_assert_ptr_null(workers_take_finished(workers));
    workers_release(&held);
    ck_assert_ptr_eq(next_finished(workers), &held);
    workers_stop(workers);
}

static void release_early(struct job *job)
{
    workers_hold(job);
    workers_release(job);
    run_when_allowed(job);
}

START_TEST(a_job_that_is_released_while_it_runs_finishes_when_it_returns)
{
    struct workers *workers = start(release_early);
    struct job job = {0};
    workers_submit(workers, &job);
    sem_wait(&started);
    ck_assert_ptr_null(workers_take_finished(workers));
    sem_post(&may_end);
    ck_assert_ptr_eq(next_finished(workers), &job);
    workers_stop(workers);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, owners_take_turns_however_many_jobs_one_has_waiting);
    tcase_add_test(quick, a_job_on_hold_frees_its_thread_and_finishes_when_released);
    tcase_add_test(quick, a_job_that_is_released_while_it_runs_finishes_when_it_returns);
}
