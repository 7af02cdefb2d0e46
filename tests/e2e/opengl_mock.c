/* The OpenGL interposer on a mock driver. The scenes are in tests/mocks/opengl/game.c. */
#include "tests/support/rig.h"
#include "tests/support/screen.h"

#define NATIVE (8 * (int)sizeof(void *))
#define OPENGL HICCUP, "run", "--opengl", "--"

static const char *game, *folder;

static struct rig start(int bits)
{
    folder = test_printf(BUILD_DIR "/tests/mocks/opengl/%d", bits);
    game = test_printf("%s/game", folder);
    test_needs_file(game);
    return rig_start("interval = 1h");
}

static json_t *session_of(const struct rig *rig, size_t index, struct outcome outcome)
{
    ck_assert_msg(!outcome.status && strstr(outcome.out, "played\n"), "%s", outcome.err);
    assert_lacks(outcome.err, "ld.so");
    json_t *end = rig_event(rig, "session_end", index);
    assert_account_balances(end);
    ck_assert_str_eq(get_text(end, "source"), "layer");
    return end;
}

START_TEST(each_way_to_swap_has_its_exact_frames)
{
    static const char *const scenes[] = {
        "by_dlsym",           "by_proc_address", "with_damage",      "linked",
        "linked_by_a_plugin", "probing_first",   "reloading",        "stacked_drivers",
        "two_windows",        "many_windows",    "replaced_windows", "failed_swaps",
        "interposable",
    };
    struct rig rig = start(_i ? 32 : NATIVE);
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        json_t *end = session_of(&rig, i, RUN(OPENGL, game, folder, scenes[i]));
        ck_assert_msg(get_int(end, "frames_total") == 10 && get_int(end, "present_width") == 640,
                      "%s: %s", scenes[i], json_dumps(end, 0));
    }
    json_t *events = receiver_events(rig.receiver, "session_end");
    json_t *gpu = get_member(get_member(json_array_get(events, 0), "context"), "gpu");
    ck_assert_str_eq(get_text(gpu, "name"), "Mock");
    ck_assert_str_eq(get_text(gpu, "driver"), "4.6");
    rig_stop(&rig);
}
END_TEST

START_TEST(glx_works_on_a_server_without_that_extension)
{
    screen_open();
    struct rig rig = start(_i ? 32 : NATIVE);
    json_t *end = session_of(&rig, 0, RUN(OPENGL, game, folder, "emulated_glx"));
    ck_assert_int_eq(get_int(end, "frames_total"), 10);
    ck_assert_ptr_null(json_object_get(end, "present_width"));
    rig_stop(&rig);
}
END_TEST

START_TEST(an_overlay_before_or_after_the_interposer_sees_each_swap_too)
{
    test_needs_plain_build();
    struct rig rig = start(_i ? 32 : NATIVE);
    static const char *const orders[] = {
        "LD_PRELOAD=$LD_PRELOAD:$1/overlay.so exec \"$0\" \"$@\"",
        "LD_PRELOAD=\"$1/overlay.so $LD_PRELOAD\" exec \"$0\" \"$@\""};
    for (size_t i = 0; i < 4; i++) {
        if (i == 2)
            setenv("OVERLAY_DRIVER", test_printf("%s/driver.so", folder), 1);
        struct outcome outcome = RUN(OPENGL, "sh", "-c", orders[i % 2], game, folder, "linked");
        ck_assert_int_eq(get_int(session_of(&rig, i, outcome), "frames_total"), 10);
        ck_assert_str_eq(outcome.out, "11 swaps under the overlay, played\n");
    }
    rig_stop(&rig);
}
END_TEST

#ifdef __x86_64__
START_TEST(a_program_that_cannot_restart_behind_an_overlay_keeps_its_arguments)
{
    test_needs_plain_build();
    struct rig rig = start(NATIVE);
    const char *behind = test_printf("LD_PRELOAD=%s/overlay.so:$LD_PRELOAD exec \"$@\"", folder);
    test_write_file("script", "#!/bin/sh\necho \"$@\"");
    RUN_OK("chmod", "+x", "script");
    ck_assert_str_eq(RUN_OK(OPENGL, "sh", "-c", behind, "-", "./script", "a", "b"), "a b\n");
    ck_assert_str_eq(RUN_OK(OPENGL, "sh", "-c", behind, "-", "/lib64/ld-linux-x86-64.so.2",
                            "/bin/sh", "script", "a", "b"),
                     "a b\n");
    rig_stop(&rig);
}
END_TEST
#endif

START_TEST(a_stall_in_the_driver_has_its_cause)
{
    static const struct {
        const char *function;
        const char *cause;
        int programs;
    } stalls[] = {
        {"glCompileShader", "hiccups_cause_shader", 0},
        {"glLinkProgram", "hiccups_cause_shader", 1},
        {"glGetProgramiv", "hiccups_cause_shader", 0},
        {"glFinish", "hiccups_cause_gpu", 0},
        {"glClientWaitSync", "hiccups_cause_gpu", 0},
    };
    struct rig rig = start(NATIVE);
    for (size_t i = 0; i < COUNT_OF(stalls); i++) {
        json_t *end = session_of(&rig, i, RUN(OPENGL, game, folder, stalls[i].function));
        ck_assert_msg(get_int(end, stalls[i].cause) >= 1 &&
                          get_int(end, "gpu_pipelines_created") == stalls[i].programs,
                      "%s: %s", stalls[i].function, json_dumps(end, 0));
    }
    rig_stop(&rig);
}
END_TEST

START_TEST(no_swap_counts_while_a_vulkan_swapchain_exists)
{
    struct rig rig = start(NATIVE);
    const char *err = RUN(OPENGL, game, folder, "vulkan_in_between").err;
    assert_contains(err, "game: 3 frames");
    assert_contains(err, "game: 10 frames");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_prefix_with_a_space_serves_both_word_sizes)
{
    struct rig rig = start(_i ? 32 : NATIVE);
    RUN_OK("sh", "-ec",
           "mkdir -p 'a b/bin' 'a b/lib'; cp \"$0/bin/hiccup\" 'a b/bin'; cp -RL \"$0/lib/hiccup\" "
           "'a b/lib'",
           BUILD_DIR);
    struct outcome outcome = RUN("a b/bin/hiccup", "run", "--opengl", game, folder, "by_dlsym");
    ck_assert_int_eq(get_int(session_of(&rig, 0, outcome), "frames_total"), 10);
    rig_stop(&rig);
}
END_TEST

START_TEST(two_copies_of_the_interposer_count_once)
{
    test_needs_plain_build();
    struct rig rig = start(NATIVE);
    RUN_OK("sh", "-ec", "mkdir bin lib; cp \"$0/bin/hiccup\" bin; cp -R \"$0/lib/hiccup\" lib",
           BUILD_DIR);
    struct outcome outcome = RUN(OPENGL, "bin/hiccup", "run", "--opengl", game, folder, "linked");
    ck_assert_int_eq(get_int(session_of(&rig, 0, outcome), "frames_total"), 10);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "session_start")), 1);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_game_with_address_sanitizer_starts)
{
    test_needs_plain_build();
    struct rig rig = start(NATIVE);
    test_write_file("empty.c", "int main(void) { return 0; }");
    if (RUN("cc", "-fsanitize=address", "-o", "checked", "empty.c").status != 0)
        test_skip("no AddressSanitizer");
    RUN_OK(OPENGL, "./checked");
    rig_stop(&rig);
}
END_TEST

START_TEST(the_interposer_obeys_the_layers_switches)
{
    test_needs_plain_build();
    struct rig rig = start(NATIVE);
    static const char *const switches[] = {"DO_NOT_TRACK=1", "HICCUP_NO_LAYER=1", "HICCUP=0"};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        ck_assert_str_eq(RUN_OK(OPENGL, "env", switches[i], game, folder, "by_dlsym"), "played\n");
    ck_assert_str_eq(RUN_OK(HICCUP, "events", "--json"), "");
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    int sizes = SANITIZED ? 1 : 2;
    tcase_add_loop_test(quick, each_way_to_swap_has_its_exact_frames, 0, sizes);
    tcase_add_loop_test(quick, glx_works_on_a_server_without_that_extension, 0, sizes);
    tcase_add_loop_test(quick, an_overlay_before_or_after_the_interposer_sees_each_swap_too, 0,
                        sizes);
#ifdef __x86_64__
    tcase_add_test(quick, a_program_that_cannot_restart_behind_an_overlay_keeps_its_arguments);
#endif
    tcase_add_test(quick, a_stall_in_the_driver_has_its_cause);
    tcase_add_test(quick, no_swap_counts_while_a_vulkan_swapchain_exists);
    tcase_add_loop_test(quick, a_prefix_with_a_space_serves_both_word_sizes, 0, sizes);
    tcase_add_test(quick, two_copies_of_the_interposer_count_once);
    tcase_add_test(quick, a_game_with_address_sanitizer_starts);
    tcase_add_test(quick, the_interposer_obeys_the_layers_switches);
}
