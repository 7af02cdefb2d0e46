/* Games whose helper thread presents. The scenes are in tests/mocks/layer/mock_thread_scenes.c. */
#include "tests/support/rig.h"

#define BITS (sizeof(void *) == 8 ? "64" : "32")

/*
 * Of each scene's five stalls. A daemon that watches the wrong thread gets none right, and one that
 * is slow or short of a core calls some unknown. tests/bench/causes.c has the rates.
 */
#define MIN_RIGHT (SANITIZED ? 1 : 2)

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

static json_t *play(const char *scene)
{
    struct rig rig = rig_start("interval = 1h");
    ck_assert_int_eq(process_wait(start_scene(scene)), 0);
    json_t *end = json_incref(rig_event(&rig, "session_end", 0));
    assert_account_balances(end);
    rig_stop(&rig);
    return end;
}

static json_int_t count_of(const json_t *end, const char *cause)
{
    return get_int(end, test_printf("hiccups_cause_%s", cause));
}

START_TEST(a_spin_is_found_on_whichever_thread_the_frame_waits_for)
{
    static const char *const scenes[] = {"game_spins", "presenter_spins", "renderer_spins",
                                         "worker_spins"};
    json_t *end = play(scenes[_i]);
    /* On a busy machine, a spinning thread truly waits for a core. */
    ck_assert_int_ge(count_of(end, "cpu") + count_of(end, "scheduler"), MIN_RIGHT);
    ck_assert_int_eq(count_of(end, "shader"), 0);
    if (_i < 2)
        ck_assert_double_ge(get_float(end, "max_frame_time"), 190);
    json_decref(end);
}
END_TEST

START_TEST(a_sleep_is_blocked_although_other_threads_compile_or_spin)
{
    json_t *end = play(_i ? "game_sleeps_under_wined3d" : "game_sleeps");
    ck_assert_int_ge(count_of(end, "blocked"), MIN_RIGHT);
    ck_assert_int_eq(count_of(end, "shader"), 0);
    /* The first frame changes presenters, so its CPU time is its interval, however long. */
    ck_assert_int_le(get_int(end, "hiccups_in_thousand_frames"), 1);
    ck_assert_str_eq(get_text(end, "bottleneck"), "present");
    json_decref(end);
}
END_TEST

START_TEST(pipelines_that_the_frame_waits_for_are_shader)
{
    static const char *const scenes[] = {"game_compiles", "renderer_compiles",
                                         "awaited_worker_compiles"};
    json_t *end = play(scenes[_i]);
    ck_assert_int_ge(count_of(end, "shader"), MIN_RIGHT);
    json_decref(end);
}
END_TEST

START_TEST(cpu_time_is_the_game_threads)
{
    json_t *end = play("game_is_cpu_bound");
    ck_assert_str_eq(get_text(end, "cpu_time_source"), "measured");
    ck_assert_double_ge(get_float(end, "min_frame_time"), 9.9);
    json_decref(end);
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
    json_decref(end);
}
END_TEST

START_TEST(skipped_time_has_no_frames)
{
    setenv("HICCUP_SKIP_SECONDS", _i ? "3600" : "1.0", 1);
    json_t *end = play("slow_start");
    ck_assert_int_eq(get_int(end, "frames_total"), _i ? 0 : 9);
    json_decref(end);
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
