/* Games whose helper thread presents. The scenes are in tests/mocks/layer/mock_thread_scenes.c. */
#include <sys/wait.h>

#include "tests/support/rig.h"

#define BITS (sizeof(void *) == 8 ? "64" : "32")

/*
 * A game stalls until the daemon has got this many right. One that watches the wrong thread never
 * does, and one that is short of a core calls some unknown. tests/bench/causes.c has the rates.
 */
#define MIN_RIGHT 2
#define MAX_STALLS "40"

/* Seldom, because each question makes the daemon look at the game. */
#define POLL_US 300000

static pid_t start_scene(const char *scene)
{
    const char *game = test_printf(BUILD_DIR "/tests/mocks/layer/mock_game_%s", BITS);
    test_needs_file(game);
    test_needs_file("/proc/thread-self/schedstat");
    setenv("HICCUP_APP", scene, 1);
    return process_start(
        ARGV(game, test_printf(BUILD_DIR "/lib/hiccup/libVkLayer_hiccup_%s.so", BITS), scene), NULL,
        NULL);
}

static json_t *finish(struct rig *rig, pid_t game)
{
    ck_assert_int_eq(process_wait(game), 0);
    json_t *end = rig_event(rig, "session_end", 0);
    assert_account_balances(end);
    rig_stop(rig);
    return end;
}

static json_t *play(const char *scene)
{
    struct rig rig = rig_start("interval = 1h");
    return finish(&rig, start_scene(scene));
}

/* `window` may be NULL. */
static json_int_t count_of(const json_t *window, const char *const causes[])
{
    json_int_t count = 0;
    for (; *causes; causes++)
        count +=
            json_integer_value(json_object_get(window, test_printf("hiccups_cause_%s", *causes)));
    return count;
}

/* NULL while no game is connected. */
static json_t *open_window(void)
{
    json_t *live = test_keep(json_loads(rig_ask("live"), 0, NULL));
    return json_object_get(json_array_get(get_member(live, "games"), 0), "window");
}

static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

/* Fails unless MIN_RIGHT of the scene's stalls get one of those causes. */
static json_t *play_until_blamed(const char *scene, const char *const causes[])
{
    struct rig rig = rig_start("interval = 1h");
    setenv("MAX_STALLS", MAX_STALLS, 1);
    pid_t game = start_scene(scene);
    while (!has_ended(game) && count_of(open_window(), causes) < MIN_RIGHT)
        usleep(POLL_US);
    test_write_file("enough", "");
    json_t *end = finish(&rig, game);
    ck_assert_msg(count_of(end, causes) >= MIN_RIGHT, "%s", (char *)test_keep(json_dumps(end, 0)));
    return end;
}

START_TEST(a_spin_is_found_on_whichever_thread_the_frame_waits_for)
{
    static const char *const scenes[] = {"game_spins", "presenter_spins", "renderer_spins",
                                         "worker_spins"};
    /* On a busy machine, a spinning thread truly waits for a core. */
    json_t *end = play_until_blamed(scenes[_i], ARGV("cpu", "scheduler"));
    ck_assert_int_eq(get_int(end, "hiccups_cause_shader"), 0);
    if (_i < 2)
        ck_assert_double_ge(get_float(end, "max_frame_time"), 190);
}
END_TEST

START_TEST(a_sleep_is_blocked_although_other_threads_compile_or_spin)
{
    json_t *end =
        play_until_blamed(_i ? "game_sleeps_under_wined3d" : "game_sleeps", ARGV("blocked"));
    ck_assert_int_eq(get_int(end, "hiccups_cause_shader"), 0);
    /* The first frame changes presenters, so its CPU time is its interval, however long. */
    ck_assert_int_le(get_int(end, "hiccups_in_thousand_frames"), 1);
    ck_assert_str_eq(get_text(end, "bottleneck"), "present");
}
END_TEST

START_TEST(pipelines_that_the_frame_waits_for_are_shader)
{
    static const char *const scenes[] = {"game_compiles", "renderer_compiles",
                                         "awaited_worker_compiles"};
    play_until_blamed(scenes[_i], ARGV("shader"));
}
END_TEST

START_TEST(cpu_time_is_the_game_threads)
{
    json_t *end = play("game_is_cpu_bound");
    ck_assert_str_eq(get_text(end, "cpu_time_source"), "measured");
    ck_assert_double_ge(get_float(end, "min_frame_time"), 9.9);
}
END_TEST

START_TEST(a_freeze_behind_a_sleeping_presenter_is_a_hang)
{
    struct rig rig = rig_start("hang_after = 1s");
    pid_t game = start_scene(_i ? "renderer_freezes" : "game_freezes");
    const char *cause = get_text(rig_event(&rig, "hang", 0), "cause");
    ck_assert_msg(strstr("cpu scheduler unknown", cause), "the cause is %s", cause);
    kill(game, SIGKILL);
    process_wait(game);
    rig_stop(&rig);
}
END_TEST

START_TEST(neither_a_hidden_window_nor_an_idle_game_with_a_busy_compiler_hangs)
{
    struct rig rig = rig_start("hang_after = 1s");
    pid_t games[] = {start_scene("window_is_hidden"), start_scene("game_idles_while_compiling"), 0};
    receiver_wait(rig.receiver, "session_start", 2);
    /* This one stops making frames last, so its hang shows that the others have had their time. */
    usleep(500 * 1000);
    games[2] = start_scene("game_freezes");
    receiver_wait(rig.receiver, "hang", 1);
    for (size_t i = 0; i < COUNT_OF(games); i++) {
        kill(games[i], SIGKILL);
        process_wait(games[i]);
    }
    receiver_wait(rig.receiver, "session_end", COUNT_OF(games));

    json_t *hangs = receiver_events(rig.receiver, "hang");
    ck_assert_uint_eq(json_array_size(hangs), 1);
    json_t *context = get_member(json_array_get(hangs, 0), "context");
    ck_assert_str_eq(get_text(get_member(context, "app"), "name"), "game_freezes");
    rig_stop(&rig);
}
END_TEST

START_TEST(frames_go_on_while_another_thread_is_preempted_inside_the_layer)
{
    json_t *end = play("loader_is_preempted");
    ck_assert_int_eq(get_int(end, "frames_total"), 30);
    ck_assert_int_eq(get_int(end, "gpu_samples_amount"), 20);
    assert_float(end, "gpu_min_frame_time", 3);
    assert_float(end, "gpu_max_frame_time", 3);
}
END_TEST

START_TEST(skipped_time_has_no_frames)
{
    setenv("HICCUP_SKIP_SECONDS", _i ? "3600" : "1.0", 1);
    json_t *end = play("slow_start");
    ck_assert_int_eq(get_int(end, "frames_total"), _i ? 0 : 9);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, a_spin_is_found_on_whichever_thread_the_frame_waits_for, 0, 4);
    tcase_add_loop_test(quick, a_sleep_is_blocked_although_other_threads_compile_or_spin, 0, 2);
    tcase_add_loop_test(quick, pipelines_that_the_frame_waits_for_are_shader, 0, 3);
    tcase_add_test(quick, cpu_time_is_the_game_threads);
    tcase_add_loop_test(quick, a_freeze_behind_a_sleeping_presenter_is_a_hang, 0, 2);
    tcase_add_test(quick, neither_a_hidden_window_nor_an_idle_game_with_a_busy_compiler_hangs);
    tcase_add_test(quick, frames_go_on_while_another_thread_is_preempted_inside_the_layer);
    tcase_add_loop_test(quick, skipped_time_has_no_frames, 0, 2);
}
