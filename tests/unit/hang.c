/* When a freeze is a hang: the probe on made-up clocks, watching a real process. */
#include <time.h>

#include "daemon/probes/probe.h"
#include "daemon/procfs/thread.h"
#include "proto/ring.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

extern const struct probe probe_hang;

static struct proto_session shm;
static struct reported_hang frozen;
static void *probe;
static uint64_t now_ns = 1000 * NS_PER_S, suspended_ns;
static bool in_vulkan_call;
static int hangs;
static double duration_s;

int made_up_clock(clockid_t clock, struct timespec *out) __asm__("__wrap_clock_gettime");
int made_up_clock(clockid_t clock, struct timespec *out)
{
    uint64_t ns = now_ns + (clock == CLOCK_BOOTTIME ? suspended_ns : 0);
    *out = (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
    return 0;
}

static void emit_event(void *context, enum event_type type, cJSON *properties)
{
    (void)context, (void)type;
    hangs++;
    duration_s = json_get_number(properties, "duration", 0);
    cJSON_Delete(properties);
}

static void save_state(void *context)
{
    (void)context;
}

static void describe_freeze(void *context, struct probe_freeze *freeze)
{
    (void)context;
    freeze->in_vulkan_call = in_vulkan_call;
}

static const struct probe_services services = {
    .emit_event = emit_event, .save_state = save_state, .describe_freeze = describe_freeze};
static struct probe_host game = {
    .shm = &shm, .hang = &frozen, .config.hang_after_ns = 5 * NS_PER_S, .services = &services};

static void await_state(enum thread_state state)
{
    struct thread thread = {.pid = game.pid, .tid = game.pid};
    WAIT_UNTIL(thread_read_state(&thread) == state);
}

static void idle(void *context)
{
    (void)context;
    pause();
}

static void start(enum proto_source source)
{
    game.source = source;
    game.pid = process_fork(idle, NULL);
    await_state(THREAD_SLEEPING);
    shm.game.frame_tid = (uint32_t)game.pid;
    probe = test_keep(probe_hang.start(&game, NULL));
    probe_hang.after_read(probe, now_ns);
}

static uint64_t finish_frame(void)
{
    proto_ring_write(&shm, ++game.last_frame, &(struct proto_frame){.end_ns = now_ns});
    return probe_hang.after_read(probe, now_ns);
}

/* Returns the hangs so far. */
static int pass_seconds(int seconds)
{
    while (seconds--)
        probe_hang.after_read(probe, now_ns += NS_PER_S);
    return hangs;
}

static double hung_for(void)
{
    return (double)(frozen.seen_ns - frozen.since_ns) / 1e9;
}

START_TEST(each_freeze_gives_one_hang_on_time)
{
    start(PROTO_SOURCE_CLIENT);
    ck_assert_uint_gt(finish_frame(), NS_PER_S); /* it costs no wake-up */
    ck_assert_int_eq(pass_seconds(4), 0);
    ck_assert_uint_eq(probe_hang.after_read(probe, now_ns + MS(900)), MS(100));
    ck_assert_int_eq(pass_seconds(1), 1);
    ck_assert_double_eq(duration_s, 5);
    process_freeze(game.pid);
    ck_assert_int_eq(pass_seconds(20), 1);
    ck_assert_double_eq(hung_for(), 25);

    kill(game.pid, SIGCONT);
    finish_frame();
    ck_assert_double_eq(hung_for(), 0);
    ck_assert_int_eq(pass_seconds(5), 2);
}
END_TEST

START_TEST(play_starts_with_a_frame_or_a_resume)
{
    start(PROTO_SOURCE_CLIENT);
    shm.game.frame_tid = 0;
    ck_assert_int_eq(pass_seconds(20), 0);
    shm.game.pause_reasons = PROTO_PAUSE_LOADING;
    shm.game.cuts++;
    ck_assert_int_eq(pass_seconds(20), 0);
    shm.game.pause_reasons = 0;
    shm.game.resume_ns = now_ns;
    ck_assert_int_eq(pass_seconds(4), 0);
    ck_assert_int_eq(pass_seconds(1), 1);
}
END_TEST

START_TEST(a_suspend_or_the_daemons_own_absence_starts_the_clock_again)
{
    start(PROTO_SOURCE_CLIENT);
    finish_frame();
    pass_seconds(4);
    *(_i ? &now_ns : &suspended_ns) += 60 * NS_PER_S;
    ck_assert_int_eq(pass_seconds(5), 0);
    ck_assert_int_eq(pass_seconds(1), 1);
}
END_TEST

START_TEST(a_game_that_was_stopped_gets_the_whole_time_to_go_on)
{
    start(PROTO_SOURCE_CLIENT);
    finish_frame();
    process_freeze(game.pid);
    ck_assert_int_eq(pass_seconds(20), 0);
    kill(game.pid, SIGCONT);
    ck_assert_int_eq(pass_seconds(5), 0);
    ck_assert_int_eq(pass_seconds(1), 1);
}
END_TEST

START_TEST(a_sleeping_layer_game_hangs_only_inside_vulkan)
{
    start(PROTO_SOURCE_LAYER);
    finish_frame();
    ck_assert_int_eq(pass_seconds(20), 0);
    in_vulkan_call = true;
    ck_assert_int_eq(pass_seconds(5), 0);
    ck_assert_int_eq(pass_seconds(1), 1);
}
END_TEST

START_TEST(a_running_layer_game_hangs)
{
    start(PROTO_SOURCE_LAYER);
    game.pid = getpid();
    shm.game.frame_tid = (uint32_t)getpid();
    probe = test_keep(probe_hang.start(&game, NULL));
    finish_frame();
    ck_assert_int_eq(pass_seconds(5), 1);
}
END_TEST

START_TEST(a_replay_a_dead_game_and_a_limit_of_0_never_hang)
{
    start(PROTO_SOURCE_CLIENT);
    ck_assert_ptr_null(probe_hang.start(&(struct probe_host){.source = PROTO_SOURCE_REPLAY}, NULL));
    game.config.hang_after_ns = 0;
    finish_frame();
    ck_assert_int_eq(pass_seconds(20), 0);
    game.config.hang_after_ns = 5 * NS_PER_S;
    kill(game.pid, SIGKILL);
    process_wait(game.pid);
    ck_assert_int_eq(pass_seconds(20), 0);
}
END_TEST

START_TEST(a_clock_from_another_time_namespace_is_not_believed)
{
    start(PROTO_SOURCE_CLIENT);
    uint64_t end_ns = _i ? now_ns - 100 * NS_PER_S : now_ns + 100 * NS_PER_S;
    proto_ring_write(&shm, ++game.last_frame, &(struct proto_frame){.end_ns = end_ns});
    ck_assert_int_eq(pass_seconds(5), 0);
    ck_assert_int_eq(pass_seconds(1), 1);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, each_freeze_gives_one_hang_on_time);
    tcase_add_test(quick, play_starts_with_a_frame_or_a_resume);
    tcase_add_loop_test(quick, a_suspend_or_the_daemons_own_absence_starts_the_clock_again, 0, 2);
    tcase_add_test(quick, a_game_that_was_stopped_gets_the_whole_time_to_go_on);
    tcase_add_test(quick, a_sleeping_layer_game_hangs_only_inside_vulkan);
    tcase_add_test(quick, a_running_layer_game_hangs);
    tcase_add_test(quick, a_replay_a_dead_game_and_a_limit_of_0_never_hang);
    tcase_add_loop_test(quick, a_clock_from_another_time_namespace_is_not_believed, 0, 2);
}
