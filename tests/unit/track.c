/* The sampler's account of one thread's time. */
#include <pthread.h>
#include <semaphore.h>

#include "daemon/sampler/track.h"
#include "tests/support/stalling_game.h"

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

static void spin(void *context)
{
    (void)context;
    for (volatile unsigned i = 0;; i++)
        continue;
}

/* Blames one sample of a read, which stands for 20 ms only with its time in the kernel. */
static enum stack_missing blame_read(struct track *track)
{
    static const struct stack_module module;
    track->stopped = true;
    track->spent = (struct thread_times){.total_ns = MS(24), .running_ns = MS(16)};
    track->count = 1;
    track->samples[0] = (struct sample){.weight_ns = MS(8), .kernel_ns = MS(12)};
    track->samples[0].stack = (struct stack){.count = 1, .frames = {{.module = &module}}};
    return track_blame(track, UINT64_MAX, MS(52), &(struct blame){0});
}

START_TEST(without_perf_running_counts_for_a_read_only_if_the_game_had_no_user_time)
{
    static struct game game;
    refuse_perf();
    pid_t pid = process_fork(spin, NULL);
    process_freeze(pid);
    game_init(&game, pid, getuid());
    struct track *track = track_start(&game, pid);
    ck_assert_int_eq(blame_read(track), STACK_MISSING_NONE);

    kill(pid, SIGCONT);
    WAIT_UNTIL(blame_read(track) == STACK_MISSING_PERF_REFUSED);
    kill(pid, SIGKILL);
    process_wait(pid);
    ck_assert_int_eq(blame_read(track), STACK_MISSING_PERF_REFUSED);
    track_free(track);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_thread_that_has_ended_is_judged_by_the_time_that_its_counters_covered);
    tcase_add_test(quick, without_perf_running_counts_for_a_read_only_if_the_game_had_no_user_time);
}
