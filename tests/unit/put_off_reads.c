/* While frames come on time, the wake-ups that look for an overdue one leave the frames unread. */
#include "daemon/probes/causes/thread_sampler.h"
#include "daemon/session/probe_set.h"
#include "proto/ring.h"
#include "tests/support/test.h"

static struct proto_session shm;
static struct probe_host host;
static struct thread_sampler sampler;
static uint64_t start_ns;

static void ignore_sample(void *context, const struct overdue_sample *sample)
{
    (void)context, (void)sample;
}

static void end_frame(uint64_t at_ns)
{
    proto_ring_write(&shm, shm.game.head + 1, &(struct proto_frame){.end_ns = start_ns + at_ns});
}

/* Reads the first frame of a game whose frames take 6 ms, and are overdue at 28 ms. */
static void start(void)
{
    static const struct probe_services services = {.frame_overdue = ignore_sample};
    host =
        (struct probe_host){.pid = getpid(), .shm = &shm, .last_frame = 1, .services = &services};
    start_ns = monotonic_ns();
    shm.game.frame_tid = (uint32_t)getpid();
    shm.feedback.threshold_ns = MS(50);
    end_frame(0);
    thread_sampler_init(&sampler, &host);
    thread_sampler_learn(&sampler, &(struct frame){.interval_ns = MS(6)});
    ck_assert_uint_eq(thread_sampler_poll(&sampler, start_ns), MS(28));
}

static uint64_t check(uint64_t at_ns)
{
    return thread_sampler_check(&sampler, start_ns + at_ns);
}

START_TEST(a_check_renews_the_baseline_until_a_frame_is_overdue)
{
    start();
    end_frame(MS(26));
    ck_assert_uint_eq(check(MS(28)), MS(26));
    ck_assert_uint_eq(sampler.frame_thread.baseline.last_frame, 2);

    /* This frame may be the start of a stall. */
    end_frame(MS(34));
    ck_assert_uint_eq(check(MS(54)), MS(8));
    ck_assert_uint_eq(check(MS(62)), 0);
    ck_assert_uint_eq(sampler.frame_thread.baseline.last_frame, 2);
    thread_sampler_close(&sampler);
}

START_TEST(a_late_check_keeps_the_baseline_for_a_hiccup_that_it_may_have_missed)
{
    start();
    end_frame(MS(51));
    ck_assert_uint_eq(check(MS(52)), 0);
    ck_assert_uint_eq(sampler.frame_thread.baseline.last_frame, 1);
    thread_sampler_close(&sampler);
}

START_TEST(a_frame_that_was_sampled_is_read_as_soon_as_it_has_ended)
{
    start();
    ck_assert_uint_ne(thread_sampler_poll(&sampler, start_ns + MS(28)), 0);
    end_frame(MS(30));
    ck_assert_uint_eq(check(MS(33)), 0);
    thread_sampler_close(&sampler);
}

START_TEST(a_pause_a_resume_and_another_frame_thread_each_take_a_reading)
{
    start();
    end_frame(MS(26));
    shm.game.pause_reasons = _i == 0;
    shm.game.resume_ns = _i == 1;
    shm.game.frame_tid += _i == 2;
    ck_assert_uint_eq(check(MS(28)), 0);
    thread_sampler_close(&sampler);
}

static uint64_t ask_for_delay(void *delay_ns, uint64_t now_ns)
{
    (void)now_ns;
    return *(const uint64_t *)delay_ns;
}

START_TEST(another_probe_still_gets_the_reading_that_it_asked_for)
{
    struct running_probe running[] = {
        {.probe = &(struct probe){.after_read = ask_for_delay, .instead_of_read = ask_for_delay},
         .state = &(uint64_t){MS(30)}},
        {.probe = &(struct probe){.after_read = ask_for_delay}, .state = &(uint64_t){MS(70)}},
    };
    struct probes probes = {.running = running, .count = COUNT_OF(running)};
    ck_assert_uint_eq(probes_after_read(&probes, 0, NS_PER_S), MS(30));
    ck_assert_uint_eq(probes_instead_of_read(&probes, MS(30), NS_PER_S), MS(30));
    ck_assert_uint_eq(probes_instead_of_read(&probes, MS(60), NS_PER_S), MS(10));
    ck_assert_uint_eq(probes_instead_of_read(&probes, MS(70), NS_PER_S), 0);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_check_renews_the_baseline_until_a_frame_is_overdue);
    tcase_add_test(quick, a_late_check_keeps_the_baseline_for_a_hiccup_that_it_may_have_missed);
    tcase_add_test(quick, a_frame_that_was_sampled_is_read_as_soon_as_it_has_ended);
    tcase_add_loop_test(quick, a_pause_a_resume_and_another_frame_thread_each_take_a_reading, 0, 3);
    tcase_add_test(quick, another_probe_still_gets_the_reading_that_it_asked_for);
}
