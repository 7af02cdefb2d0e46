#include "tests/support/old_release.h"

/* That daemon refuses a session whose source it does not know. */
START_TEST(the_daemon_of_0_1_0_takes_an_opengl_games_frames)
{
    const char *folder = test_printf(BUILD_DIR "/tests/mocks/opengl/%zu", 8 * sizeof(void *));
    struct rig rig = old_rig_start("interval = 1h");
    RUN_OK(HICCUP, "run", "--opengl", test_printf("%s/game", folder), folder, "by_dlsym");
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_total"), 10);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_daemon_of_0_1_0_takes_an_opengl_games_frames);
}
