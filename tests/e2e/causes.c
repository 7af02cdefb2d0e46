/* Causes, loading and context in the reports of real games. tests/bench/causes.c has the rates. */
#include <hiccup.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include "cli/query/remote.h"
#include "daemon/probes/causes/cause.h"
#include "tests/support/rig.h"
#include "tests/support/stalls.h"

#define SETTINGS "interval = 1h\npartial = true"

/* A parent sleeps uninterruptibly until such a child ends, whatever the file system. */
static void stall_uninterruptibly(uint64_t ns)
{
    pid_t child = (pid_t)syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0);
    if (!child) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = (long)ns}, NULL);
        syscall(SYS_exit, 0);
    }
    process_wait(child);
}

static void play_window(void (*stall)(uint64_t ns))
{
    for (int i = 0; i < 4; i++) {
        usleep(5000);
        hiccup_frame_end();
        hiccup_flush(PATIENCE_S * 1000);
    }
    stall(MS(200));
    hiccup_frame_end();
    hiccup_flush(PATIENCE_S * 1000);
    hiccup_end_window();
    for (unsigned i = 0; i <= PROTO_GPU_LAG_FRAMES; i++)
        hiccup_frame_submit(MS(5), MS(5));
}

static void assert_counts_add_up(const json_t *report)
{
    json_int_t sum = 0;
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        sum += get_int(report, test_printf("hiccups_cause_%s", cause_name(cause)));
    ck_assert_int_eq(sum, get_int(report, "present_hiccups_in_thousand_frames"));
}

static bool worst_is(const struct rig *rig, size_t index, const char *cause)
{
    json_t *report = rig_event(rig, "performance_report", index);
    assert_counts_add_up(report);
    return !strcmp(get_text(report, "worst_hiccup_cause"), cause);
}

/* On a busy machine the scheduler can truly take most of a stall, so each is tried until it holds.
 */
START_TEST(real_stalls_get_their_cause)
{
    static const struct {
        void (*stall)(uint64_t ns);
        const char *cause;
    } kinds[] = {
        {stall_sleeping, "blocked"},
        {stall_uninterruptibly, "io"},
        {stall_in_crowd, "scheduler"},
    };
    struct rig rig = rig_start(SETTINGS);
    hiccup_init("game", "1");
    size_t reports = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        WAIT_UNTIL((play_window(kinds[i].stall), worst_is(&rig, reports++, kinds[i].cause)));
    hiccup_shutdown();
    rig_event(&rig, "session_end", 0);
    assert_events_match_schema(receiver_events(rig.receiver, NULL));
    rig_stop(&rig);
}
END_TEST

static void *sleep_now_and_then(void *context)
{
    for (;;)
        play_window(stall_sleeping);
    return context;
}

static void play_on_a_second_thread(void *context)
{
    pthread_t thread;
    hiccup_init("contained", "1");
    pthread_create(&thread, NULL, sleep_now_and_then, context);
    pthread_join(thread, NULL);
}

static void play_in_a_pid_namespace(void *context)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0)
        _exit(EXIT_FAILURE);
    _exit(context ? process_wait(process_fork(play_on_a_second_thread, NULL)) : EXIT_SUCCESS);
}

START_TEST(a_frame_thread_is_found_in_another_pid_namespace)
{
    if (process_wait(process_fork(play_in_a_pid_namespace, NULL)) != 0)
        test_skip("needs user namespaces");
    struct rig rig = rig_start(SETTINGS);
    pid_t outside = process_fork(play_in_a_pid_namespace, &rig);
    size_t reports = 0;
    WAIT_UNTIL(worst_is(&rig, reports++, "blocked"));
    kill(outside, SIGKILL);
    process_wait(outside);
    rig_stop(&rig);
}
END_TEST

static void submit_noted(int cause, uint64_t ns)
{
    hiccup_note_stall(cause, ns);
    hiccup_frame_submit(ns, ns);
}

START_TEST(a_late_gpu_time_explains_one_hiccup)
{
    struct rig rig = rig_start(SETTINGS);
    hiccup_init("game", "1");
    uint64_t slow = hiccup_frame_submit(MS(2), MS(10));
    for (int i = 0; i < 2; i++)
        hiccup_frame_submit(MS(2), MS(900000));
    play_frames(1, MS(10));
    hiccup_frame_gpu(slow, MS(900000));
    hiccup_shutdown();
    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_int_eq(get_int(end, "hiccups_cause_gpu"), 1);
    ck_assert_int_eq(get_int(end, "hiccups_cause_unknown"), 1);
    rig_stop(&rig);
}
END_TEST

START_TEST(counts_add_up_across_a_restart_and_a_rising_threshold)
{
    struct rig rig = rig_start(SETTINGS);
    hiccup_init("game", "1");
    submit_noted(HICCUP_CAUSE_IO, MS(300));
    play_frames(1, MS(10));
    rig_stop_daemon(&rig);
    rig_start_daemon(&rig);
    submit_noted(HICCUP_CAUSE_BLOCKED, MS(60));
    submit_noted(HICCUP_CAUSE_SHADER, MS(400));
    hiccup_set_target_fps(20);
    play_frames(1, MS(10));
    hiccup_shutdown();

    json_t *end = rig_event(&rig, "session_end", 0);
    assert_counts_add_up(end);
    ck_assert_int_eq(get_int(end, "present_hiccups_in_thousand_frames"), 2);
    ck_assert_int_eq(get_int(end, "hiccups_cause_unknown"), 1);
    ck_assert_str_eq(get_text(end, "worst_hiccup_cause"), "shader");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_live_view_has_a_hiccup_at_once)
{
    struct rig rig = rig_start(SETTINGS);
    hiccup_init("game", "1");
    submit_noted(HICCUP_CAUSE_SHADER, MS(80));
    play_frames(1, MS(10));
    struct buffer answer = {0};
    cJSON *request = remote_request("live");
    ck_assert_int_eq(remote_ask(remote_connect(NULL), request, PATIENCE_S * 1000, &answer), 0);
    assert_contains(answer.data,
                    "\"recent_hiccups\":[{\"frame\":1,\"interval_ms\":80.0,\"cause\":\"shader\"");
    assert_contains(answer.data, "\"hiccups_cause_shader\":1");
    cJSON_Delete(request);
    buffer_free(&answer);
    rig_stop(&rig);
}
END_TEST

START_TEST(with_causes_off_the_context_stays)
{
    struct rig rig = rig_start("causes = false");
    hiccup_init("game", "1");
    play_frames(90, MS(10));
    submit_noted(HICCUP_CAUSE_IO, MS(100));
    hiccup_shutdown();
    json_t *end = rig_event(&rig, "session_end", 0);
    assert_lacks(test_keep(json_dumps(end, 0)), "cause");
    assert_float(end, "hiccups_ms_per_second", 100);
    ck_assert_str_eq(get_text(end, "bottleneck"), "cpu");
    ck_assert_double_gt(get_float(end, "system_available_memory"), 0);
    rig_stop(&rig);
}
END_TEST

START_TEST(the_end_tells_of_loading)
{
    struct rig rig = rig_start("");
    uint64_t start_ns = monotonic_ns();
    hiccup_init("game", "1");
    for (int i = 0; i < 2; i++) {
        hiccup_resume(HICCUP_LOADING);
        hiccup_pause(HICCUP_LOADING | HICCUP_UNFOCUSED);
        usleep(20000);
    }
    if (!_i)
        hiccup_resume(HICCUP_LOADING);
    hiccup_shutdown();
    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_int_eq(get_int(end, "session_loading_pauses"), 2);
    ck_assert_double_ge(get_float(end, "session_loading_seconds"), 0.04);
    ck_assert_double_le(get_float(end, "session_loading_seconds"),
                        (double)(monotonic_ns() - start_ns) / 1e9);
    ck_assert_int_eq(json_is_true(get_member(end, "session_quit_while_loading")), _i);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, real_stalls_get_their_cause);
    tcase_add_test(quick, a_frame_thread_is_found_in_another_pid_namespace);
    tcase_add_test(quick, a_late_gpu_time_explains_one_hiccup);
    tcase_add_test(quick, counts_add_up_across_a_restart_and_a_rising_threshold);
    tcase_add_test(quick, a_live_view_has_a_hiccup_at_once);
    tcase_add_test(quick, with_causes_off_the_context_stays);
    tcase_add_loop_test(quick, the_end_tells_of_loading, 0, 2);
}
