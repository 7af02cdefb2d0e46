/* Which thread is examined, and when. */
#include "daemon/probes/causes/thread_sampler.h"
#include "daemon/probes/overdue.h"
#include "proto/ring.h"
#include "tests/support/test.h"

enum {
    MAIN = 1,
    PRESENTER,
    OTHER,
    ANOTHER,
};

#define UNKNOWN PROTO_LAYER_UNKNOWN_THREAD
/* clang-format off */
#define PACED(id, share) {.own_tid = (id), .running_share = (share), .runnable_share = (share), .paced = true}
#define NEVER_SLEEPS(id) {.own_tid = (id), .running_share = 1, .runnable_share = 1}
/* clang-format on */

START_TEST(the_game_thread_is_chosen_or_called_unknown)
{
    static const struct {
        const char *game;
        uint32_t presenter_tid;
        uint32_t device_tid;
        struct thread_activity threads[3];
        uint32_t expected;
    } cases[] = {
        {"its main thread presents", MAIN, OTHER, {PACED(OTHER, 0.9)}, MAIN},
        {"it is light", PRESENTER, MAIN, {PACED(MAIN, 0.01), PACED(OTHER, 0.6)}, MAIN},
        {"it is CPU-bound", PRESENTER, MAIN, {NEVER_SLEEPS(MAIN), NEVER_SLEEPS(OTHER)}, MAIN},
        {"main pumps events", PRESENTER, OTHER, {PACED(MAIN, 0.01), PACED(OTHER, 0.5)}, OTHER},
        {"its renderer made the device", PRESENTER, PRESENTER, {PACED(MAIN, 0.3)}, MAIN},
        {"a loader made the device", PRESENTER, OTHER, {PACED(MAIN, 0.3)}, MAIN},
        {"all runs on a second thread", PRESENTER, PRESENTER, {NEVER_SLEEPS(OTHER)}, PRESENTER},
        {"main only set it up",
         PRESENTER,
         MAIN,
         {PACED(PRESENTER, 0.4), PACED(OTHER, 0.1)},
         PRESENTER},
        {"a third thread works",
         PRESENTER,
         MAIN,
         {PACED(PRESENTER, 0.1), PACED(OTHER, 0.5)},
         OTHER},
        {"two others work", PRESENTER, MAIN, {PACED(OTHER, 0.5), PACED(ANOTHER, 0.5)}, UNKNOWN},
        {"a third thread never sleeps", PRESENTER, MAIN, {NEVER_SLEEPS(OTHER)}, UNKNOWN},
        {"main may be loading", PRESENTER, PRESENTER, {NEVER_SLEEPS(MAIN)}, UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct known_threads known = {cases[i].presenter_tid, cases[i].device_tid, MAIN};
        uint32_t chosen =
            handoff_choose_game_thread(known, cases[i].threads, COUNT_OF(cases[i].threads));
        ck_assert_msg(chosen == cases[i].expected, "%s: chose %u", cases[i].game, chosen);
    }
}
END_TEST

START_TEST(stalls_alone_never_make_a_thread_count_as_busy)
{
    static const struct {
        const char *thread;
        unsigned runnable_ms, stalled_ms; /* of a second */
        bool if_idle_before, if_busy_before;
    } cases[] = {
        {"is light", 100, 0, false, false},
        {"is heavy", 600, 0, true, true},
        {"is light while another stalls", 100, 600, false, false},
        {"compiles through stalls and frames alike", 850, 600, true, true},
        {"may be the one that stalls", 650, 600, false, true},
        {"was seen only during a stall", 0, 1100, false, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool busy = handoff_works_between_stalls(MS(cases[i].runnable_ms), MS(1000),
                                                 MS(cases[i].stalled_ms), _i);
        ck_assert_msg(busy == (_i ? cases[i].if_busy_before : cases[i].if_idle_before),
                      "wrong for a thread that %s", cases[i].thread);
    }
}
END_TEST

static void keep_sample(void *context, const struct overdue_sample *sample)
{
    *(struct overdue_sample *)context = *sample;
}

START_TEST(sampling_starts_between_the_usual_interval_and_the_threshold)
{
    static struct proto_session shm;
    struct overdue_sample sample = {0};
    struct probe_host host = {.pid = getpid(),
                              .shm = &shm,
                              .last_frame = 1,
                              .services = &(struct probe_services){.frame_overdue = keep_sample},
                              .context = &sample};
    uint64_t end_ns = monotonic_ns(), usual_ns = _i ? MS(34) : MS(6),
             first_ns = _i ? MS(42) : MS(28);
    shm.game.frame_tid = (uint32_t)getpid();
    shm.feedback.threshold_ns = MS(50);
    proto_ring_write(&shm, 1, &(struct proto_frame){.end_ns = end_ns});

    struct thread_sampler sampler;
    thread_sampler_init(&sampler, &host);
    thread_sampler_learn(&sampler, &(struct frame){.interval_ns = usual_ns});
    ck_assert_uint_eq(thread_sampler_poll(&sampler, end_ns), first_ns);
    ck_assert_uint_eq(sample.frame, 0);
    ck_assert_uint_le(thread_sampler_poll(&sampler, end_ns + first_ns), MS(6));
    ck_assert_uint_eq(sample.frame, 2);
    ck_assert_uint_eq(sample.age_ns, first_ns);
    ck_assert_int_eq(sample.tid, getpid());
    ck_assert_int_eq(sample.state, THREAD_RUNNABLE);
    ck_assert_uint_eq(thread_sampler_poll(&sampler, end_ns + MS(800)), MS(100));
    thread_sampler_close(&sampler);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_game_thread_is_chosen_or_called_unknown);
    tcase_add_loop_test(quick, stalls_alone_never_make_a_thread_count_as_busy, 0, 2);
    tcase_add_loop_test(quick, sampling_starts_between_the_usual_interval_and_the_threshold, 0, 2);
}
