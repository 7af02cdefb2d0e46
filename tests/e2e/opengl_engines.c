/* Engines and toolkits under `hiccup run --opengl`. The games are in tests/support/opengl/. */
#include <glob.h>

#include "tests/support/opengl/script.h"
#include "tests/support/rig.h"

#define SOURCES SOURCE_DIR "/tests/support/opengl"
#define BUILT BUILD_DIR "/tests/support/opengl"
/* A scene also ends at its duration, by default 10 s. */
#define GLMARK2(program)                                        \
    "LD_PRELOAD=$LD_PRELOAD:" BUILT "/stall_events.so " program \
    " -s 160x120 -b clear:nframes=130:duration=600"

/* MangoHud's limiter shows that it still sees the swaps. */
#define MANGOHUD_FPS 40

static const struct {
    const char *needs;
    const char *command;
} games[] = {
    {"/usr/bin/love", "love " SOURCES "/love"},
    {"/usr/bin/godot3",
     "cp -r " SOURCES "/godot . && godot3 --audio-driver Dummy --path godot -s game.gd"},
    {"/usr/bin/glmark2", GLMARK2("glmark2")},
    {"/usr/bin/glmark2-es2", GLMARK2("glmark2-es2")},
    {BUILT "/glfw_game", BUILT "/glfw_game glx"},
    {BUILT "/glfw_game", BUILT "/glfw_game egl"},
    {BUILT "/sdl_game", BUILT "/sdl_game"},
};

static const char *find_mangohud(void)
{
    glob_t found;
    if (glob("/usr/lib/*/mangohud/libMangoHud_dlsym.so", 0, NULL, &found) != 0)
        test_skip("needs MangoHud");
    const char *hook = found.gl_pathv[found.gl_pathc - 1];
    const char *both = test_printf("%s:%.*s.so", hook, (int)(strrchr(hook, '_') - hook), hook);
    globfree(&found);
    return both;
}

/* `preload` is the game's LD_PRELOAD, for a shell. Returns the end of its session. */
static json_t *play(int index, const char *preload)
{
    test_needs_plain_build();
    test_needs_file(games[index].needs);
    test_needs_program("xvfb-run");
    if (RUN("unshare", "-rn", "true").status != 0)
        test_skip("cannot take the network from a game");
    unsetenv("WAYLAND_DISPLAY");
    struct rig rig = rig_start("interval = 1h");
    const char *out =
        RUN_OK(HICCUP, "run", "--opengl", "--", "unshare", "-rn", "xvfb-run", "-a", "sh", "-c",
               test_printf("export LD_PRELOAD=%s; %s", preload, games[index].command));
    json_t *end = rig_event(&rig, "session_end", 0);
    assert_account_balances(end);
    const char *count = strstr(out, "swaps: ");
    long swaps = count ? strtol(count + strlen("swaps: "), NULL, 10) : SCRIPT_FRAMES;
    ck_assert_int_eq(get_int(end, "frames_total"), swaps - 1);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "session_start")), 1);

    /* On a busy machine a spinning thread truly waits for a core. */
    json_int_t spins = get_int(end, "hiccups_cause_cpu") + get_int(end, "hiccups_cause_scheduler");
    ck_assert_msg(spins >= 2 && get_int(end, "hiccups_cause_blocked") >= 2, "%s",
                  (char *)test_keep(json_dumps(end, 0)));
    rig_stop(&rig);
    return end;
}

START_TEST(each_game_has_its_own_frame_count_and_true_causes)
{
    play(_i, "$LD_PRELOAD");
}
END_TEST

static void play_with_mangohud(int index, const char *preload)
{
    setenv("MANGOHUD_CONFIG", test_printf("no_display,fps_limit=%d", MANGOHUD_FPS), 1);
    json_t *end = play(index, preload);
    ck_assert_double_ge(get_float(end, "present_frame_time_percentile_50"),
                        0.8 * 1000 / MANGOHUD_FPS);
}

START_TEST(the_same_with_mangohud_preloaded_after_the_interposer)
{
    play_with_mangohud(_i, test_printf("$LD_PRELOAD:%s", find_mangohud()));
}
END_TEST

START_TEST(the_same_with_mangohud_preloaded_before_it)
{
    play_with_mangohud(_i, test_printf("%s:$LD_PRELOAD", find_mangohud()));
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)quick;
    tcase_add_loop_test(soak, each_game_has_its_own_frame_count_and_true_causes, 0,
                        COUNT_OF(games));
    tcase_add_loop_test(soak, the_same_with_mangohud_preloaded_after_the_interposer, 0,
                        COUNT_OF(games));
    tcase_add_loop_test(soak, the_same_with_mangohud_preloaded_before_it, 0, COUNT_OF(games));
}
