/* The sampler's account of one thread's time. */
#include <pthread.h>
#include <semaphore.h>

#include "daemon/sampler/track.h"
#include "tests/support/test.h"

static sem_t started, may_end;
static pid_t worker_tid;

static void *work(void *context)
{
    worker_tid = gettid();
    usleep(1); /* which brings its counters up to date */
    sem_post(&started);
    sem_wait(&may_end);
    return context;
}

/* A lock's holder on a busy machine mostly waits for a core, and its end hides its last wait. */
START_TEST(a_thread_that_has_ended_is_judged_by_the_time_that_its_counters_covered)
{
    static struct game game;
    pthread_t worker;
    sem_init(&started, 0, 0);
    sem_init(&may_end, 0, 0);
    ck_assert_int_eq(pthread_create(&worker, NULL, work, NULL), 0);
    sem_wait(&started);
    game_init(&game, getpid(), getuid());
    struct track *track = track_start(&game, worker_tid);
    bool has_counters = track->start.running_ns;
    track_sample(track, 0, &(struct wait){0});
    uint64_t covered_ns = track->spent.total_ns;

    sem_post(&may_end);
    pthread_join(worker, NULL);
    WAIT_UNTIL(access(test_printf("/proc/self/task/%d", worker_tid), F_OK) != 0);
    track_stop(track);
    uint64_t judged_ns = track->spent.total_ns;
    track_free(track);
    if (!has_counters)
        test_skip("this kernel keeps no schedstat");
    ck_assert_uint_gt(covered_ns, 0);
    ck_assert_uint_eq(judged_ns, covered_ns);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_thread_that_has_ended_is_judged_by_the_time_that_its_counters_covered);
}
