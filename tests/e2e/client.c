/* The client as a guest in the game's process. */
#include <fcntl.h>
#include <hiccup.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <locale.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common/base/socket.h"
#include "tests/support/rig.h"

static void call_everything(void)
{
    hiccup_window_stats hud;
    hiccup_frame_gpu(1, 1);
    hiccup_note_stall(HICCUP_CAUSE_SHADER, 1);
    hiccup_set_target_fps(30);
    hiccup_pause(HICCUP_LOADING);
    hiccup_resume(HICCUP_LOADING);
    hiccup_end_window();
    hiccup_set_string("scene", "x");
    hiccup_set_string(NULL, "x");
    hiccup_set_int("count", 1);
    hiccup_set_int(NULL, 1);
    hiccup_set_number("zoom", 1);
    hiccup_set_bytes("heap", 1);
    hiccup_add_bytes("allocated", 1);
    hiccup_set_user_id(NULL);
    hiccup_set_anonymous_id("x");
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    hiccup_set_sample_rate(1);
    hiccup_window(&hud, sizeof hud);
    hiccup_flush(0);
}

static bool does_nothing(void)
{
    call_everything();
    hiccup_frame_wait(1);
    hiccup_window_stats hud = {.frames = 1};
    bool nothing = !hiccup_frame_begin() && !hiccup_frame_end() && !hiccup_frame_submit(1, 1) &&
                   hiccup_window(&hud, sizeof hud) == -ENOTCONN && !hud.frames &&
                   hiccup_flush(-1) == -ENOTCONN;
    hiccup_shutdown();
    return nothing;
}

static json_t *shut_down(struct rig *rig)
{
    hiccup_shutdown();
    json_t *end = rig_event(rig, "session_end", 0);
    assert_account_balances(end);
    ck_assert_str_eq(get_text(end, "end_reason"), "exit");
    return end;
}

START_TEST(calls_outside_a_session_do_nothing)
{
    ck_assert(does_nothing());
    ck_assert_int_eq(hiccup_init(NULL, "1"), -EINVAL);
    ck_assert_int_eq(hiccup_init(test_printf("%128d", 1), "1"), -ENAMETOOLONG);
    ck_assert(does_nothing());
    ck_assert_int_eq(hiccup_init("game", NULL), 0);
    ck_assert_int_eq(hiccup_init("game", NULL), -EALREADY);
    hiccup_shutdown();
    ck_assert(does_nothing());
}
END_TEST

START_TEST(the_environment_turns_the_client_off)
{
    setenv(_i ? "DO_NOT_TRACK" : "HICCUP_DISABLE", "1", 1);
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    ck_assert(does_nothing());
}
END_TEST

START_TEST(the_environment_replaces_the_version_but_not_the_name)
{
    static const struct {
        const char *app, *version, *expected_app, *expected_version;
    } cases[] = {{"", "abc123", "game", "abc123"}, {"ci", "", "game", "1"}};
    struct rig rig = rig_start("");
    setenv("HICCUP_APP", cases[_i].app, 1);
    setenv("HICCUP_APP_VERSION", cases[_i].version, 1);
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    shut_down(&rig);
    const char *events = RUN_OK(HICCUP, "events", "--json");
    assert_contains(events, test_printf("\"app\":{\"name\":\"%s\",\"version\":\"%s\"",
                                        cases[_i].expected_app, cases[_i].expected_version));
    rig_stop(&rig);
}
END_TEST

START_TEST(with_no_daemon_the_game_runs_in_silence)
{
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    errno = EDOM;
    for (uint64_t id = 1; id <= 3000; id++) {
        bool counted = hiccup_frame_begin() == id && hiccup_frame_end() == id;
        if (!counted || errno != EDOM)
            test_fail("frame %d was not counted, or changed errno", (int)id);
        call_everything();
    }
    ck_assert_int_eq(hiccup_flush(-1), -ENOTCONN);
    hiccup_shutdown();

    ck_assert_str_eq(RUN(BUILD_DIR "/examples/pipelined_game", "--seconds", "0.01").err, "");
    setenv("HICCUP_DEBUG", "1", 1);
    assert_contains(RUN(BUILD_DIR "/examples/pipelined_game", "--seconds", "0.01").err,
                    "run/hiccup.sock: no daemon listens there");
}
END_TEST

START_TEST(a_game_that_starts_first_finds_the_daemon_by_itself)
{
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    hiccup_set_string("scene", "early");
    for (int i = 0; i < 100; i++)
        hiccup_frame_gpu(hiccup_frame_submit(MS(10), MS(10)), MS(1));
    struct rig rig = rig_start("interval = 1s");
    hiccup_pause(HICCUP_LOADING);
    WAIT_UNTIL(!hiccup_frame_end() && receiver_request_count(rig.receiver));
    ck_assert_str_eq(get_text(rig_event(&rig, "performance_report", 0), "scene"), "early");
    ck_assert_int_eq(get_int(shut_down(&rig), "frames_reported"), 100);
    rig_stop(&rig);
}
END_TEST

START_TEST(begin_wait_and_end_make_the_times)
{
    struct rig rig = rig_start("partial = true");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    ck_assert_uint_eq(hiccup_frame_end(), 0);
    ck_assert_uint_eq(hiccup_frame_end(), 1);

    /* A pause voids the frame that it interrupts, and no interval reaches across it. */
    ck_assert_uint_eq(hiccup_frame_begin(), 2);
    hiccup_pause(HICCUP_UNFOCUSED);
    hiccup_resume(HICCUP_UNFOCUSED);
    ck_assert_uint_eq(hiccup_frame_end(), 0);
    hiccup_pause(HICCUP_UNFOCUSED);
    hiccup_resume(HICCUP_UNFOCUSED);
    ck_assert_uint_eq(hiccup_frame_begin(), 2);
    usleep(3000);
    hiccup_frame_wait(MS(1));
    hiccup_frame_wait(MS(1));
    ck_assert_uint_eq(hiccup_frame_end(), 2);
    json_t *tail = shut_down(&rig), *first = rig_event(&rig, "performance_report", 0);

    ck_assert_str_eq(get_text(first, "cpu_time_source"), "interval");
    assert_float(first, "max_frame_time", get_float(first, "present_max_frame_time"));
    ck_assert_str_eq(get_text(tail, "cpu_time_source"), "measured");
    assert_float(tail, "max_frame_time", get_float(tail, "present_max_frame_time") - 2);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_frame_that_a_pause_voids_leaves_nothing_to_the_next)
{
    struct rig rig = rig_start("");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    hiccup_frame_gpu(hiccup_frame_begin(), MS(500));
    hiccup_note_stall(HICCUP_CAUSE_SHADER, MS(500));
    hiccup_pause(HICCUP_LOADING);
    hiccup_resume(HICCUP_LOADING);
    hiccup_note_stall(HICCUP_CAUSE_IO, MS(400));
    hiccup_frame_submit(MS(500), MS(500));
    json_t *end = shut_down(&rig);
    ck_assert_int_eq(get_int(end, "gpu_samples_amount"), 0);
    ck_assert_str_eq(get_text(end, "worst_hiccup_cause"), "io");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_german_locale_changes_no_number)
{
    if (access("/usr/share/i18n/locales/de_DE", R_OK) != 0)
        test_skip("needs the package locales");
    RUN_OK("localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de_DE");
    setenv("LOCPATH", sandbox_path(""), 1);
    setenv("LC_ALL", "de_DE", 1);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, ""));
    ck_assert_str_eq(test_printf("%.1f", 0.5), "0,5");
    /* glibc leaks this path in every program that opens a locale, as libcurl's libraries do. */
    unsetenv("LOCPATH");

    struct rig rig = rig_start("");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    hiccup_set_number("zoom", 1.5);
    hiccup_set_target_fps(12.5);
    play_frames(1, MS(16.5));
    json_t *end = shut_down(&rig);
    ck_assert_double_eq(get_float(end, "zoom"), 1.5);
    assert_float(end, "hiccups_threshold", 160);
    assert_float(end, "max_frame_time", 16.5);
    rig_stop(&rig);
}
END_TEST

static void be_a_forked_child(void *unused)
{
    (void)unused;
    if (!does_nothing())
        test_fail("a call did something in the child");
}

START_TEST(a_forked_child_leaves_the_session_untouched)
{
    struct rig rig = rig_start("");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    play_frames(10, MS(10));
    ck_assert_int_eq(process_wait(process_fork(be_a_forked_child, NULL)), 0);
    const char *inherited = RUN_OK("ls", "-l", "/proc/self/fd");
    assert_lacks(inherited, "memfd:hiccup");
    play_frames(10, MS(10));
    ck_assert_int_eq(get_int(shut_down(&rig), "frames_tail"), 20);
    rig_stop(&rig);
}
END_TEST

static void replace_every_descriptor(void *unused)
{
    (void)unused;
    hiccup_init("game", "1");
    int file = open("save-game", O_WRONLY | O_CREAT, 0600);
    for (int fd = 3; fd < 64; fd++)
        dup2(file, fd);
    call_everything();
    hiccup_shutdown();
    for (int fd = 3; fd < 64; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            test_fail("the client closed the game's descriptor %d", fd);
    _exit(0);
}

START_TEST(descriptors_that_the_game_reused_are_left_alone)
{
    struct rig rig = rig_start("");
    ck_assert_int_eq(process_wait(process_fork(replace_every_descriptor, NULL)), 0);
    ck_assert_str_eq(test_read_file("save-game"), "");
    rig_stop(&rig);
}
END_TEST

static uint64_t made_up_ns; /* 0 while the real clock is used */

int real_clock(clockid_t clock, struct timespec *out) __asm__("__real_clock_gettime");
int made_up_clock(clockid_t clock, struct timespec *out) __asm__("__wrap_clock_gettime");
int made_up_clock(clockid_t clock, struct timespec *out)
{
    if (!made_up_ns)
        return real_clock(clock, out);
    *out = (struct timespec){(time_t)(made_up_ns / NS_PER_S), (long)(made_up_ns % NS_PER_S)};
    return 0;
}

static void play_without_system_calls(void *unused)
{
    (void)unused;
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT_OF(only_exit), only_exit};
    size_t allocated = mallinfo2().uordblks;
    hiccup_init("game", "1");
    play_frames(1, MS(1));
    /* This frame makes the once-a-second check of the connection. The 200 after it take 0.8 s. */
    made_up_ns = monotonic_ns() + NS_PER_S;
    hiccup_frame_submit(MS(1), MS(1));
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        _exit(1);
    for (int i = 0; i < 200; i++) {
        hiccup_window_stats hud;
        hiccup_frame_begin();
        hiccup_set_int("count", i);
        hiccup_set_string("scene", "same");
        hiccup_window(&hud, sizeof hud);
        made_up_ns += MS(4);
        hiccup_frame_gpu(hiccup_frame_end(), 1);
    }
    _exit(mallinfo2().uordblks == allocated ? 0 : 2);
}

START_TEST(a_normal_frame_makes_no_system_call_and_allocates_nothing)
{
    if (SANITIZED)
        test_skip("a sanitizer makes system calls of its own");
    struct rig rig = rig_start("hiccup_floor = 60s");
    ck_assert_int_eq(process_wait(process_fork(play_without_system_calls, NULL)), 0);
    rig_stop(&rig);
}
END_TEST

static void *keep_calling(void *stop)
{
    while (!atomic_load((atomic_bool *)stop))
        call_everything();
    return NULL;
}

START_TEST(other_threads_may_call_during_shutdown)
{
    struct rig rig = rig_start("");
    atomic_bool stop = false;
    pthread_t threads[2];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, keep_calling, &stop), 0);
    json_int_t recorded = 0;
    for (int session = 0; session < 30; session++) {
        ck_assert_int_eq(hiccup_init("game", "1"), 0);
        for (int frame = 0; frame < 200; frame++)
            recorded += hiccup_frame_submit(1, 1) != 0;
        hiccup_shutdown();
    }
    stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    for (size_t session = 0; session < 30; session++) {
        json_t *end = rig_event(&rig, "session_end", session);
        assert_account_balances(end);
        recorded -= get_int(end, "frames_total");
    }
    ck_assert_int_eq(recorded, 0);
    rig_stop(&rig);
}
END_TEST

static void *pause_while_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    hiccup_pause(HICCUP_LOADING);
    return unused;
}

START_TEST(a_cancelled_thread_leaves_no_lock_held)
{
    struct rig rig = rig_start("");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    pthread_t thread;
    void *result;
    ck_assert_int_eq(pthread_create(&thread, NULL, pause_while_cancelled, NULL), 0);
    pthread_join(thread, &result);
    ck_assert_ptr_null(result);
    shut_down(&rig);
    rig_stop(&rig);
}
END_TEST

static void hang_up_on_everybody(void *listener)
{
    for (struct pollfd waiting = {*(int *)listener, POLLIN, 0}; poll(&waiting, 1, -1) == 1;)
        close(accept(waiting.fd, NULL, NULL));
}

START_TEST(a_flush_ends_when_the_daemon_refuses_the_game)
{
    struct proto_address address;
    proto_address_set(&address, sandbox_path("run/hiccup.sock"), "");
    int listener = socket_listen(&address, 0600);
    process_fork(hang_up_on_everybody, &listener);
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    ck_assert_int_eq(hiccup_flush(-1), -ENOTCONN);
}
END_TEST

START_TEST(a_struct_of_another_size_gets_what_fits)
{
    struct rig rig = rig_start("");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    play_frames(3, MS(10));
    hiccup_window_stats huds[2];
    memset(huds, 0xff, sizeof huds);
    ck_assert_int_eq(hiccup_window(huds, sizeof huds[0].frames), 0);
    ck_assert_uint_eq(huds[0].frames, 3);
    ck_assert_uint_eq(huds[0].cpu.frames, UINT32_MAX);
    ck_assert_int_eq(hiccup_window(huds, sizeof huds), 0);
    ck_assert_uint_eq(huds[1].present.frames, 0);
    hiccup_shutdown();
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, calls_outside_a_session_do_nothing);
    tcase_add_loop_test(quick, the_environment_turns_the_client_off, 0, 2);
    tcase_add_loop_test(quick, the_environment_replaces_the_version_but_not_the_name, 0, 2);
    tcase_add_test(quick, with_no_daemon_the_game_runs_in_silence);
    tcase_add_test(quick, a_game_that_starts_first_finds_the_daemon_by_itself);
    tcase_add_test(quick, begin_wait_and_end_make_the_times);
    tcase_add_test(quick, a_frame_that_a_pause_voids_leaves_nothing_to_the_next);
    tcase_add_test(quick, a_german_locale_changes_no_number);
    tcase_add_test(quick, a_forked_child_leaves_the_session_untouched);
    tcase_add_test(quick, descriptors_that_the_game_reused_are_left_alone);
    tcase_add_test(quick, a_normal_frame_makes_no_system_call_and_allocates_nothing);
    tcase_add_test(quick, other_threads_may_call_during_shutdown);
    tcase_add_test(quick, a_cancelled_thread_leaves_no_lock_held);
    tcase_add_test(quick, a_flush_ends_when_the_daemon_refuses_the_game);
    tcase_add_test(quick, a_struct_of_another_size_gets_what_fits);
}
