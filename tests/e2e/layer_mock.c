/*
 * The layer on a mock driver, where every GPU time is known. The scenes are in tests/mocks/layer/.
 */
#include "tests/support/rig.h"

#define NATIVE (8 * (int)sizeof(void *))

static const char *const *mock_game(int bits, const char *scene)
{
    static const char *argv[4];
    argv[0] = test_printf(BUILD_DIR "/tests/mocks/layer/mock_game_%d", bits);
    argv[1] = test_printf(BUILD_DIR "/lib/hiccup/libVkLayer_hiccup_%d.so", bits);
    argv[2] = scene;
    test_needs_file(argv[0]);
    return argv;
}

static json_t *play(const struct rig *rig, int bits, const char *scene)
{
    process_run_ok(mock_game(bits, scene));
    json_t *end = rig_event(rig, "session_end", 0);
    assert_account_balances(end);
    ck_assert_str_eq(get_text(end, "source"), "layer");
    ck_assert_str_eq(get_text(end, "end_reason"), "exit");
    return end;
}

static const struct {
    const char *name;
    int frames;
    int gpu_frames;
    double gpu_ms; /* of each */
    int width;
} scenes[] = {
    {"plain", 10, 10, 3, 640},
    {"wrap", 10, 10, 3, 640},
    {"submit2", 10, 10, 3, 640},
    {"calibrated_queues", 10, 10, 6, 640},
    {"two_windows", 10, 10, 3, 1920},
    {"semaphore", 10, 10, 3, 640},
    {"queue_flags", 10, 10, 3, 640},
    {"no_timestamps", 10, 0, 0, 640},
    {"device_group", 10, 0, 0, 640},
    {"two_queues", 10, 10, 4, 640},
    {"calibration_refused", 10, 10, 4, 640},
    {"untimed_batches", 10, 10, 3, 640},
    {"slow_gpu", 31, 18, 3, 640},
    {"too_many_batches", 10, 9, 3, 640},
    {"device_lost", 10, 4, 3, 640},
    {"failures", 42, 10, 3, 640},
    {"reused_timers", 100, 100, 3, 640},
    {"fence_failures", 79, 75, 3, 640},
    {"no_gpu_times", 10, 0, 0, 640},
    {"window_closed", 10, 10, 3, 100},
    {"window_left_idle", 10, 10, 3, 100},
    {"forks", 10, 10, 3, 640},
    {"busy_worker", 200, 200, 3, 640},
};

static void check_scene(int bits, int index)
{
    struct rig rig = rig_start("interval = 1h");
    json_t *end = play(&rig, bits, scenes[index].name);
    ck_assert_int_eq(get_int(end, "frames_total"), scenes[index].frames);
    ck_assert_int_eq(get_int(end, "gpu_samples_amount"), scenes[index].gpu_frames);
    if (scenes[index].gpu_frames) {
        assert_float(end, "gpu_min_frame_time", scenes[index].gpu_ms);
        assert_float(end, "gpu_max_frame_time", scenes[index].gpu_ms);
    }
    ck_assert_int_eq(get_int(end, "present_width"), scenes[index].width);
    ck_assert_int_eq(get_int(end, "present_height"), 480);
    ck_assert_str_eq(get_text(end, "present_mode"), "mailbox");
    rig_stop(&rig);
}

START_TEST(each_scene_has_its_exact_frames_and_gpu_times)
{
    check_scene(NATIVE, _i);
}
END_TEST

START_TEST(a_32_bit_game_has_the_same)
{
    check_scene(32, _i);
}
END_TEST

START_TEST(the_environment_names_the_game_and_its_target)
{
    struct rig rig = rig_start("interval = 1h");
    setenv("HICCUP_APP", "Named \"Game\"", 1);
    setenv("HICCUP_APP_VERSION", "2.1", 1);
    setenv("HICCUP_TARGET_FPS", "12.5", 1);
    assert_float(play(&rig, NATIVE, "plain"), "hiccups_threshold", 160);
    json_t *events = receiver_events(rig.receiver, NULL);
    json_t *context = get_member(json_array_get(events, json_array_size(events) - 1), "context");
    ck_assert_str_eq(get_text(get_member(context, "app"), "name"), "Named \"Game\"");
    ck_assert_str_eq(get_text(get_member(context, "app"), "version"), "2.1");
    ck_assert_str_eq(get_text(get_member(context, "gpu"), "name"), "Mock");
    ck_assert_str_eq(get_text(get_member(context, "gpu"), "driver"), "0x00001234");
    assert_events_match_schema(events);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_driver_that_spins_while_it_waits_adds_no_cpu_time)
{
    struct rig rig = rig_start("interval = 1h");
    json_t *end = play(&rig, NATIVE, "spinning_driver");
    ck_assert_double_ge(get_float(end, "present_min_frame_time"), 15);
    ck_assert_double_lt(get_float(end, "min_frame_time"), 15);
    ck_assert_str_eq(get_text(end, "cpu_time_source"), "measured");
    rig_stop(&rig);
}
END_TEST

START_TEST(frames_of_changing_threads_have_only_their_interval)
{
    struct rig rig = rig_start("interval = 1h");
    json_t *end = play(&rig, NATIVE, "changing_threads");
    ck_assert_int_eq(get_int(end, "gpu_samples_amount"), 10);
    ck_assert_str_eq(get_text(end, "cpu_time_source"), "interval");
    assert_float(end, "mean_frame_time", get_float(end, "present_mean_frame_time"));
    rig_stop(&rig);
}
END_TEST

START_TEST(pipelines_are_booked_to_their_window_and_to_the_session)
{
    struct rig rig = rig_start("interval = 1h");
    json_t *end = play(&rig, NATIVE, "pipelines");
    double window_ms = get_float(end, "gpu_pipeline_creation_time");
    ck_assert_int_eq(get_int(end, "gpu_pipelines_created"), 2);
    ck_assert_double_ge(window_ms, 300);
    ck_assert_double_le(window_ms, get_float(end, "present_max_frame_time"));
    ck_assert_int_eq(get_int(end, "session_pipelines_created"), 7);
    ck_assert_double_ge(get_float(end, "session_pipeline_creation_time"), window_ms + 300);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_frame_lost_to_pipelines_has_the_cause_shader)
{
    struct rig rig = rig_start("interval = 1h");
    ck_assert_int_ge(get_int(play(&rig, NATIVE, "pipelines"), "hiccups_cause_shader"), 1);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_worker_that_compiles_is_the_cause_only_if_it_is_waited_for)
{
    struct rig rig = rig_start("interval = 1h");
    json_t *end = play(&rig, NATIVE, "worker_compiles");
    ck_assert_int_eq(get_int(end, "hiccups_cause_shader"), 1);
    ck_assert_int_ge(get_int(end, "hiccups_cause_gpu"), 1);
    rig_stop(&rig);
}
END_TEST

START_TEST(pipelines_before_a_takeover_are_no_cause_after_it)
{
    struct rig rig = rig_start("interval = 1h");
    json_t *end = play(&rig, NATIVE, "compiles_before_takeover");
    ck_assert_int_eq(get_int(end, "present_hiccups_in_thousand_frames"), 1);
    ck_assert_int_eq(get_int(end, "hiccups_cause_shader"), 0);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_game_hangs_inside_a_vulkan_call_but_may_idle_outside)
{
    struct rig rig = rig_start("hang_after = 1s");
    setenv("HICCUP_APP", "idle", 1);
    pid_t idle = process_start(mock_game(NATIVE, "idle"), NULL, NULL);
    receiver_wait(rig.receiver, "session_start", 1);
    setenv("HICCUP_APP", "stuck", 1);
    pid_t stuck = process_start(mock_game(NATIVE, "hang"), NULL, NULL);
    receiver_wait(rig.receiver, "hang", 1);
    kill(idle, SIGKILL);
    kill(stuck, SIGKILL);
    receiver_wait(rig.receiver, "session_end", 2);

    json_t *hangs = receiver_events(rig.receiver, "hang");
    ck_assert_uint_eq(json_array_size(hangs), 1);
    json_t *context = get_member(json_array_get(hangs, 0), "context");
    ck_assert_str_eq(get_text(get_member(context, "app"), "name"), "stuck");
    rig_stop(&rig);
}
END_TEST

START_TEST(batches_are_left_alone_once_nobody_listens)
{
    /* The scene itself counts the layer's command buffers. */
    process_run_ok(mock_game(NATIVE, "unheard"));
}
END_TEST

START_TEST(do_not_track_leaves_no_session)
{
    struct rig rig = rig_start("interval = 1h");
    setenv("DO_NOT_TRACK", "1", 1);
    process_run_ok(mock_game(NATIVE, "two_queues"));
    unsetenv("DO_NOT_TRACK");
    ck_assert_int_eq(get_int(play(&rig, NATIVE, "slow_gpu"), "frames_total"), 31);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "session_start")), 1);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, each_scene_has_its_exact_frames_and_gpu_times, 0, COUNT_OF(scenes));
    tcase_add_loop_test(quick, a_32_bit_game_has_the_same, 0, SANITIZED ? 0 : 5);
    tcase_add_test(quick, the_environment_names_the_game_and_its_target);
    tcase_add_test(quick, a_driver_that_spins_while_it_waits_adds_no_cpu_time);
    tcase_add_test(quick, frames_of_changing_threads_have_only_their_interval);
    tcase_add_test(quick, pipelines_are_booked_to_their_window_and_to_the_session);
    tcase_add_test(quick, a_frame_lost_to_pipelines_has_the_cause_shader);
    tcase_add_test(quick, a_worker_that_compiles_is_the_cause_only_if_it_is_waited_for);
    tcase_add_test(quick, pipelines_before_a_takeover_are_no_cause_after_it);
    tcase_add_test(quick, a_game_hangs_inside_a_vulkan_call_but_may_idle_outside);
    tcase_add_test(quick, batches_are_left_alone_once_nobody_listens);
    tcase_add_test(quick, do_not_track_leaves_no_session);
}
