/* Frozen and stopped games. tests/unit/hang.c has the exact times, and the system suspend. */
#include <hiccup.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "proto/layer.h"
#include "proto/private.h"
#include "tests/support/rig.h"

enum excuse {
    LOADING,
    UNFOCUSED,
    STOPPED,
    DEBUGGED,
    IDLE_UNDER_LAYER,
    EXCUSES
};

static void deadlock(void *context)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    hiccup_init("frozen", "1");
    hiccup_set_string(HICCUP_KEY_SCENE, "cellar");
    play_frames(1, MS(10));
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
    (void)context;
}

START_TEST(a_deadlocked_games_hang_arrives_before_it_is_killed)
{
    struct rig rig = rig_start("hang_after = 1s\n[segment]\nflush_interval = 1h");
    pid_t game = process_fork(deadlock, NULL);
    json_t *hang = rig_event(&rig, "hang", 0);
    ck_assert_int_eq(waitpid(game, NULL, WNOHANG), 0);
    ck_assert_double_ge(get_float(hang, "duration"), 1);
    ck_assert_str_eq(get_text(hang, "scene"), "cellar");
    ck_assert_str_eq(get_text(hang, "cause"), "blocked");

    kill(game, SIGKILL);
    process_wait(game);
    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_str_eq(get_text(end, "end_reason"), "abnormal");
    ck_assert_double_ge(get_float(end, "hung_for"), get_float(hang, "duration"));
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "hang")), 1);
    assert_events_match_schema(receiver_events(rig.receiver, NULL));
    rig_stop(&rig);
}
END_TEST

/* It makes one frame and no more, and gives up its excuse once the file "go" is there. */
static void freeze_with_excuse(void *context)
{
    enum excuse excuse = *(enum excuse *)context;
    bool layer = excuse == IDLE_UNDER_LAYER;
    hiccup_private_v1.init("excused", "1", layer ? PROTO_SOURCE_LAYER : PROTO_SOURCE_CLIENT);
    struct proto_layer *shm = hiccup_private_v1.share(PROTO_ADDON_LAYER, sizeof *shm);
    shm->version = PROTO_LAYER_VERSION;
    play_frames(1, MS(10));
    hiccup_pause(excuse == LOADING ? HICCUP_LOADING : excuse == UNFOCUSED ? HICCUP_UNFOCUSED : 0);
    test_write_file("frozen", "");
    test_read_file("go");
    hiccup_resume(HICCUP_LOADING | HICCUP_UNFOCUSED);
    shm->calls++;
    pause();
}

START_TEST(no_hang_comes_until_the_excuse_ends)
{
    /* Hangs are off until the excuse holds, however slowly the game gets there. */
    enum excuse excuse = (enum excuse)_i;
    struct rig rig = rig_start("hang_after = 0");
    RUN_OK("mkfifo", "go");
    pid_t game = process_fork(freeze_with_excuse, &excuse);
    WAIT_UNTIL(access("frozen", F_OK) == 0);
    WAIT_UNTIL(strstr(test_read_file(test_printf("/proc/%d/status", game)), "State:\tS"));
    if (excuse == STOPPED)
        process_freeze(game);
    if (excuse == DEBUGGED && (ptrace(PTRACE_ATTACH, game, 0, 0) || waitpid(game, NULL, 0) != game))
        test_skip("needs ptrace");
    rig_configure(&rig, "hang_after = 100ms\ninterval = 77s");
    kill(rig.daemon, SIGHUP);
    WAIT_UNTIL(strstr(rig_ask("status"), "\"interval_s\":77"));
    for (int i = 0; i < 3; i++) {
        ck_assert(strstr(rig_ask("sync"), "{}"));
        usleep(100000);
    }
    ck_assert(strstr(rig_ask("sync"), "{}"));
    assert_lacks(RUN_OK(HICCUP, "events", "--json"), "\"hang\"");

    if (excuse == DEBUGGED)
        ptrace(PTRACE_DETACH, game, 0, 0);
    kill(game, SIGCONT);
    test_write_file("go", "");
    rig_event(&rig, "hang", 0);
    rig_stop(&rig);
    assert_contains(RUN_OK(HICCUP, "events", "--json"), "\"hang\"");
}
END_TEST

/* It freezes until the file "go" is opened. Then it makes a frame, and pauses for good. */
static void freeze_for_a_while(void *context)
{
    (void)context;
    hiccup_init("frozen", "1");
    play_frames(1, MS(10));
    test_read_file("go");
    hiccup_frame_submit(MS(10), MS(10));
    hiccup_pause(HICCUP_UNFOCUSED);
    hiccup_flush(PATIENCE_S * 1000);
    test_write_file("thawed", "");
    pause();
}

START_TEST(a_restart_of_the_daemon_remembers_whether_the_game_is_frozen)
{
    bool clean_stop = _i % 2, thaws = _i / 2;
    struct rig rig = rig_start("hang_after = 1s");
    RUN_OK("mkfifo", "go");
    pid_t game = process_fork(freeze_for_a_while, NULL);
    double duration = get_float(rig_event(&rig, "hang", 0), "duration");
    if (thaws) {
        test_write_file("go", "");
        WAIT_UNTIL(access("thawed", F_OK) == 0);
    }
    (clean_stop ? rig_stop_daemon : rig_kill_daemon)(&rig);
    rig_start_daemon(&rig);
    kill(game, SIGKILL);
    process_wait(game);

    json_t *end = rig_event(&rig, "session_end", 0);
    if (thaws)
        ck_assert_ptr_null(json_object_get(end, "hung_for"));
    else
        ck_assert_double_gt(get_float(end, "hung_for"), duration);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_freeze_gives_one_hang_although_the_game_connects_again)
{
    struct rig rig = rig_start("hang_after = 100ms");
    ck_assert_int_eq(hiccup_init("frozen", "1"), 0);
    play_frames(1, MS(10));
    double duration = get_float(rig_event(&rig, "hang", 0), "duration");
    rig_stop_daemon(&rig);
    rig_start_daemon(&rig);
    WAIT_UNTIL(hiccup_flush(1000) == 0);
    usleep(300000);
    hiccup_shutdown();
    ck_assert_double_gt(get_float(rig_event(&rig, "session_end", 0), "hung_for"), duration);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "hang")), 1);
    rig_stop(&rig);
}
END_TEST

/* Ten frames, one that lasts until "go" is opened, a real hiccup, and ten more frames. */
static void play_around_a_wait(void *context)
{
    (void)context;
    hiccup_init("stopped", "1");
    play_frames(10, MS(10));
    uint64_t start_ns = monotonic_ns();
    test_write_file("waiting", "");
    test_read_file("go");
    hiccup_frame_submit(MS(1), monotonic_ns() - start_ns);
    hiccup_frame_submit(MS(200), MS(200));
    play_frames(10, MS(10));
    hiccup_shutdown();
}

START_TEST(a_frame_is_left_out_only_if_the_game_was_stopped_for_most_of_it)
{
    static const struct {
        const char *settings;
        bool debugger;
        unsigned stalled_ms;
        unsigned stopped_ms;
    } cases[] = {
        {"", false, 0, 1500},
        {"", true, 0, 1500},
        {"causes = false", false, 0, 3000},
        {"", false, 2000, 100},
    };
    struct rig rig = rig_start(cases[_i].settings);
    RUN_OK("mkfifo", "go");
    pid_t game = process_fork(play_around_a_wait, NULL);
    WAIT_UNTIL(access("waiting", F_OK) == 0);
    usleep(1000 * cases[_i].stalled_ms);
    if (!cases[_i].debugger)
        process_freeze(game);
    else if (ptrace(PTRACE_ATTACH, game, 0, 0) || waitpid(game, NULL, 0) != game)
        test_skip("needs ptrace");
    usleep(1000 * cases[_i].stopped_ms);
    if (cases[_i].debugger)
        ptrace(PTRACE_DETACH, game, 0, 0);
    kill(game, SIGCONT);
    test_write_file("go", "");
    process_wait(game);

    bool left_out = !cases[_i].stalled_ms;
    json_t *end = rig_event(&rig, "session_end", 0);
    assert_account_balances(end);
    ck_assert_int_eq(get_int(end, "frames_total"), 22);
    ck_assert_int_eq(get_int(end, "frames_invalid"), left_out);
    ck_assert_int_eq(get_int(end, "present_hiccups_in_thousand_frames"), 2 - left_out);
    if (left_out)
        assert_float(end, "present_max_frame_time", 200);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_deadlocked_games_hang_arrives_before_it_is_killed);
    tcase_add_loop_test(quick, no_hang_comes_until_the_excuse_ends, 0, EXCUSES);
    tcase_add_loop_test(quick, a_restart_of_the_daemon_remembers_whether_the_game_is_frozen, 0, 4);
    tcase_add_loop_test(quick, a_frame_is_left_out_only_if_the_game_was_stopped_for_most_of_it, 0,
                        4);
    tcase_add_test(quick, a_freeze_gives_one_hang_although_the_game_connects_again);
}
