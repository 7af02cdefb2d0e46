/* Real programs whose helper thread presents. The games are in tests/support/engines/. */
#include "tests/support/rig.h"
#include "tests/support/screen.h"

#define GAMES SOURCE_DIR "/tests/support/engines"
#define MINGW "x86_64-w64-mingw32-gcc"
#define OFFLINE "unshare", "-rn", "xvfb-run", "-a"

static struct rig start(const char *program)
{
    test_needs_plain_build();
    test_needs_program(program);
    test_needs_program("xvfb-run");
    if (RUN("unshare", "-rn", "true").status != 0)
        test_skip("cannot take the network from a game");
    screen_open();
    unsetenv("XDG_DATA_DIRS");
    setenv("FREEZE_SECONDS", "12", 1);
    return rig_start("interval = 1h");
}

/* Five spins and the freeze. On a busy machine a spinning thread truly waits for a core. */
static void assert_main_thread_is_blamed(struct rig *rig)
{
    json_t *end = rig_event(rig, "session_end", 0);
    assert_account_balances(end);
    json_int_t spins = get_int(end, "hiccups_cause_cpu") + get_int(end, "hiccups_cause_scheduler");
    ck_assert_msg(spins >= 6, "%s", (char *)test_keep(json_dumps(end, 0)));
    ck_assert_double_gt(get_float(end, "max_frame_time"), 1000);

    const char *cause = get_text(rig_event(rig, "hang", 0), "cause");
    ck_assert_msg(strstr("cpu scheduler", cause), "the hang's cause is %s", cause);
    ck_assert_uint_eq(json_array_size(receiver_events(rig->receiver, "hang")), 1);
    rig_stop(rig);
}

START_TEST(love_through_zink_has_its_spins_and_its_freeze)
{
    struct rig rig = start("love");
    RUN_OK(HICCUP, "run", "--gl", "--", OFFLINE, "love", GAMES "/love");
    assert_main_thread_is_blamed(&rig);
}
END_TEST

START_TEST(direct3d_under_wine_has_its_spins_and_its_freeze)
{
    test_needs_program(MINGW);
    struct rig rig = start("wine");
    RUN_OK(MINGW, "-O2", "-o", "game.exe", GAMES "/d3d11_game.c", "-ld3d11");
    setenv("WINEPREFIX", sandbox_path("wine"), 1);
    setenv("WINEDLLOVERRIDES", "mscoree,mshtml=", 1);
    setenv("WINE_D3D_CONFIG", "renderer=vulkan", 1);
    RUN_OK(HICCUP, "run", "--", OFFLINE, "sh", "-c",
           "wine game.exe; status=$?; wineserver -k; exit $status");
    assert_main_thread_is_blamed(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)quick;
    tcase_add_test(soak, love_through_zink_has_its_spins_and_its_freeze);
    tcase_add_test(soak, direct3d_under_wine_has_its_spins_and_its_freeze);
}
