/* The OpenGL interposer on Mesa. The scenes are in tests/support/opengl/mesa_game.c. */
#include "tests/support/rig.h"
#include "tests/support/screen.h"

#define GAME BUILD_DIR "/tests/support/opengl/mesa_game"

/* Mesa's leaks and unchecked threads would drown anything that a sanitizer found. */
static struct rig start(void)
{
    test_needs_plain_build();
    test_needs_file(GAME);
    screen_open_with_glx();
    unsetenv("XDG_DATA_DIRS");
    return rig_start("interval = 1h");
}

START_TEST(a_game_keeps_its_state_and_errors_and_has_its_frames)
{
    static const char *const scenes[] = {"own_queries", "egl", "replaced_window", "resized_window"};
    struct rig rig = start();
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        RUN_OK(HICCUP, "run", "--opengl", GAME, scenes[i]);
        json_t *end = rig_event(&rig, "session_end", i);
        assert_account_balances(end);
        ck_assert_msg(get_int(end, "frames_total") == 10 && get_int(end, "present_width") == 160 &&
                          get_int(end, "present_height") == 120 &&
                          get_int(end, "gpu_samples_amount") == 0,
                      "%s: %s", scenes[i], json_dumps(end, 0));
        ck_assert_str_eq(get_text(end, "present_mode"), "opengl");
        json_t *event = json_array_get(receiver_events(rig.receiver, "session_end"), i);
        json_t *gpu = get_member(get_member(event, "context"), "gpu");
        assert_contains(get_text(gpu, "name"), "llvmpipe");
        assert_contains(get_text(gpu, "driver"), "Mesa");
    }
    rig_stop(&rig);
}
END_TEST

START_TEST(where_zink_is_the_games_own_driver_only_the_layer_counts)
{
    struct rig rig = start();
    test_needs_file(BUILD_DIR "/share/vulkan");
    setenv("MESA_LOADER_DRIVER_OVERRIDE", "zink", 1);
    RUN_OK(HICCUP, "run", "--opengl", GAME, "plain");
    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_int_eq(get_int(end, "frames_total"), 10);
    ck_assert_str_ne(get_text(end, "present_mode"), "opengl");
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "session_start")), 1);
    rig_stop(&rig);
}
END_TEST

START_TEST(zink_gets_an_egl_game_past_another_vendor)
{
    test_needs_file("/usr/share/glvnd/egl_vendor.d/50_mesa.json");
    struct rig rig = start();
    test_needs_file(BUILD_DIR "/share/vulkan");
    /* A vendor that comes first by name, and ends any game that loads it. */
    test_write_file("vendor.c", "void _exit(int); int __egl_Main(void) { _exit(9); }");
    RUN_OK("cc", "-shared", "-fPIC", "-o", "vendor.so", "vendor.c");
    test_write_file(
        "10_other.json",
        test_printf("{\"file_format_version\": \"1.0.0\", \"ICD\": {\"library_path\": \"%s\"}}",
                    sandbox_path("vendor.so")));
    setenv("__EGL_VENDOR_LIBRARY_DIRS",
           test_printf("%s:/usr/share/glvnd/egl_vendor.d", sandbox_path("")), 1);
    ck_assert_int_eq(RUN(GAME, "egl").status, 9);
    RUN_OK(HICCUP, "run", "--zink", GAME, "egl");
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_total"), 10);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_game_keeps_its_state_and_errors_and_has_its_frames);
    tcase_add_test(quick, where_zink_is_the_games_own_driver_only_the_layer_counts);
    tcase_add_test(quick, zink_gets_an_egl_game_past_another_vendor);
}
