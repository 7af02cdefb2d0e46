/* Causes, loading and context in the reports of real games. tests/bench/causes.c has the rates. */
#include <hiccup.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include "daemon/probes/causes/cause.h"
#include "tests/support/rig.h"
#include "tests/support/stalls.h"

#define SETTINGS "interval = 1h\npartial = true"

/* Each kind of stall is played this often, and this many must get their true cause. */
#define STALLS 8
#define MIN_RIGHT 6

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

struct thread_clocks {
    uint64_t total_ns;
    uint64_t running_ns;
    uint64_t queued_ns;
};

static struct thread_clocks read_own_clocks(void)
{
    struct thread_clocks now = {.total_ns = monotonic_ns()};
    char *rest;
    now.running_ns = strtoull(test_read_file("/proc/thread-self/schedstat"), &rest, 10);
    now.queued_ns = strtoull(rest, NULL, 10);
    return now;
}

/* Plays a window with one stall, and returns how the thread spent that stall. */
static struct thread_clocks play_window(void (*stall)(uint64_t ns))
{
    for (int i = 0; i < 4; i++) {
        usleep(5000);
        hiccup_frame_end();
        hiccup_flush(PATIENCE_S * 1000);
    }
    struct thread_clocks start = read_own_clocks();
    stall(MS(200));
    struct thread_clocks end = read_own_clocks();
    hiccup_frame_end();
    hiccup_flush(PATIENCE_S * 1000);
    hiccup_end_window();
    for (unsigned i = 0; i <= PROTO_GPU_LAG_FRAMES; i++)
        hiccup_frame_submit(MS(5), MS(5));
    return (struct thread_clocks){end.total_ns - start.total_ns, end.running_ns - start.running_ns,
                                  end.queued_ns - start.queued_ns};
}

static void assert_counts_add_up(const json_t *report)
{
    json_int_t sum = 0;
    for (enum proto_cause cause = 0; cause < PROTO_CAUSES; cause++)
        sum += get_int(report, test_printf("hiccups_cause_%s", cause_name(cause)));
    ck_assert_int_eq(sum, get_int(report, "present_hiccups_in_thousand_frames"));
}

static const char *worst_cause(const struct rig *rig, size_t index)
{
    json_t *report = rig_event(rig, "performance_report", index);
    assert_counts_add_up(report);
    return get_text(report, "worst_hiccup_cause");
}

/*
 * On a busy machine a spinning thread truly waits for the scheduler, so the truth comes from the
 * thread's own clocks. The daemon needs more than half of the stall for a cause. Its clocks are
 * read at other moments, so between a third and two thirds either answer is right.
 */
static bool is_true_cause(const char *cause, struct thread_clocks spent, const char *sleep_cause)
{
    uint64_t awake_ns = min_u64(spent.running_ns + spent.queued_ns, spent.total_ns);
    const struct {
        const char *cause;
        uint64_t ns;
    } parts[] = {
        {"cpu", spent.running_ns},
        {"scheduler", spent.queued_ns},
        {sleep_cause, spent.total_ns - awake_ns},
    };
    uint64_t longest_ns = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!strcmp(cause, parts[i].cause))
            return parts[i].ns > spent.total_ns / 3;
        longest_ns = max_u64(longest_ns, parts[i].ns);
    }
    return !strcmp(cause, "unknown") && longest_ns < spent.total_ns * 2 / 3;
}

static const struct stall_kind {
    const char *name;
    void (*stall)(uint64_t ns);
    const char *sleep_cause; /* of whatever time the thread is asleep */
} stall_kinds[] = {
    {"spinning", stall_spinning, "blocked"},
    {"sleeping", stall_sleeping, "blocked"},
    {"uninterruptible", stall_uninterruptibly, "io"},
    {"crowded", stall_in_crowd, "blocked"},
};

START_TEST(most_real_stalls_get_their_true_cause)
{
    test_needs_file("/proc/thread-self/schedstat");
    const struct stall_kind *kind = &stall_kinds[_i];
    struct rig rig = rig_start(SETTINGS);
    hiccup_init("game", "1");
    unsigned right = 0, crowded = 0, named_scheduler = 0;
    const char *wrong = "";
    for (size_t i = 0; i < STALLS; i++) {
        struct thread_clocks spent = play_window(kind->stall);
        const char *cause = worst_cause(&rig, i);
        crowded += spent.queued_ns > spent.total_ns * 2 / 3;
        named_scheduler += !strcmp(cause, "scheduler");
        if (is_true_cause(cause, spent, kind->sleep_cause))
            right++;
        else
            wrong = test_printf("%s\n%s for %.0f ms, of which %.0f running and %.0f queued", wrong,
                                cause, (double)spent.total_ns / 1e6, (double)spent.running_ns / 1e6,
                                (double)spent.queued_ns / 1e6);
    }
    ck_assert_msg(right >= MIN_RIGHT, "%s stalls got the wrong cause:%s", kind->name, wrong);
    if (kind->stall == stall_in_crowd && crowded < MIN_RIGHT)
        test_skip("the crowd did not take the core");
    if (kind->stall == stall_in_crowd)
        ck_assert_uint_ge(named_scheduler, crowded - (STALLS - MIN_RIGHT));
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
    unsigned right = 0;
    for (size_t i = 0; i < STALLS; i++)
        right += !strcmp(worst_cause(&rig, i), "blocked");
    ck_assert_uint_ge(right, MIN_RIGHT);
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
    const char *live = rig_ask("live");
    assert_contains(live,
                    "\"recent_hiccups\":[{\"frame\":1,\"interval_ms\":80.0,\"cause\":\"shader\"");
    assert_contains(live, "\"hiccups_cause_shader\":1");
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
    tcase_add_loop_test(quick, most_real_stalls_get_their_true_cause, 0, COUNT_OF(stall_kinds));
    tcase_add_test(quick, a_frame_thread_is_found_in_another_pid_namespace);
    tcase_add_test(quick, a_late_gpu_time_explains_one_hiccup);
    tcase_add_test(quick, counts_add_up_across_a_restart_and_a_rising_threshold);
    tcase_add_test(quick, a_live_view_has_a_hiccup_at_once);
    tcase_add_test(quick, with_causes_off_the_context_stays);
    tcase_add_loop_test(quick, the_end_tells_of_loading, 0, 2);
}
