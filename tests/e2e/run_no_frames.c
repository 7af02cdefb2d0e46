/* The reason that `hiccup run` gives for a launch without frames. */
#include <fcntl.h>
#include <hiccup.h>
#include <poll.h>
#include <sys/inotify.h>

#include "tests/support/launches.h"

#define GL_FOLDER BUILD_DIR "/tests/mocks/opengl/64"
#define GL_GAME GL_FOLDER "/game", GL_FOLDER
#define REASON "no frames were recorded: "

/* Leaves the launcher stopped, unless it is in the middle of reading a process's maps. */
static bool try_to_freeze(pid_t launcher)
{
    process_freeze(launcher);
    if (!strstr(RUN_OK("ls", "-l", test_printf("/proc/%d/fd", launcher)), "/maps"))
        return true;
    kill(launcher, SIGCONT);
    return false;
}

static pid_t await_game(const char *words)
{
    const char *line;
    WAIT_UNTIL((line = strstr(test_read_file("log"), words)) && strchr(line, '\n'));
    return (pid_t)strtol(line + strlen(words), NULL, 10);
}

/*
 * `script` starts the scene "waits". The launcher is frozen while the game loads its libraries, and
 * the game is ended once the launcher has read its maps. Returns the output of both.
 */
static const char *launch_and_look(const char *hiccup, const char *option, const char *script)
{
    unlink("log");
    pid_t launcher = process_start(ARGV(hiccup, "run", option, "sh", "-c", script), "log", "log");
    pid_t game = await_game("started as ");
    const char *path = test_printf("/proc/%d/maps", game);
    int held = open(path, O_RDONLY), watcher = inotify_init(); /* /proc drops unused inodes */
    WAIT_UNTIL(try_to_freeze(launcher));
    kill(game, SIGUSR1);
    await_game("loaded as ");
    ck_assert_int_ge(inotify_add_watch(watcher, path, IN_CLOSE_NOWRITE), 0);
    kill(launcher, SIGCONT);
    ck_assert_int_eq(poll(&(struct pollfd){watcher, POLLIN, 0}, 1, PATIENCE_S * 1000), 1);
    kill(game, SIGKILL);
    process_wait(launcher);
    close(watcher);
    close(held);
    return test_read_file("log");
}

/* Any library will do, since the launcher goes by names. */
static void make_libraries(const char *folder)
{
    test_needs_plain_build();
    test_needs_file(folder);
    static const char *const names[] = {"libGLX_mesa.so.0", "libvulkan.so.1",
                                        "libVkLayer_hiccup_64.so"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        RUN_OK("cp", test_printf("%s/driver.so", folder), names[i]);
}

START_TEST(the_libraries_that_a_game_loaded_give_the_reason)
{
    static const struct {
        const char *option;
        const char *settings;
        const char *reason;
    } launches[] = {
        {"--", "LOAD=./libGLX_mesa.so.0", "game uses OpenGL, which needs --opengl"},
        {"--", "LOAD=./libGLX_mesa.so.0:./libvulkan.so.1",
         "game presented nothing through Vulkan; if it uses OpenGL, add --opengl"},
        {"--zink", "LOAD=./libGLX_mesa.so.0", "game did not present through Zink"},
        {"--opengl", "LOAD=./libGLX_mesa.so.0", "game loaded OpenGL, but was not seen to swap"},
        {"--opengl",
         "LOAD=./libGLX_mesa.so.0 LD_PRELOAD=", "game ran without the OpenGL interposer"},
        {"--", "LOAD=./libvulkan.so.1", "game ran without the Vulkan layer"},
        {"--", "LOAD=./libvulkan.so.1:./libVkLayer_hiccup_64.so",
         "game loaded Vulkan, but presented nothing"},
        {"--", "LOAD=", "the command ended before it was seen to use Vulkan or OpenGL"},
    };
    test_needs_file(LAYER);
    make_libraries(GL_FOLDER);
    struct rig rig = rig_start("");
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        const char *script =
            test_printf("%s %s/game %s waits; true", launches[i].settings, GL_FOLDER, GL_FOLDER);
        assert_contains(launch_and_look(HICCUP, launches[i].option, script),
                        test_printf(REASON "%s", launches[i].reason));
    }
    rig_stop(&rig);
}
END_TEST

START_TEST(a_32_bit_game_needs_the_32_bit_libraries)
{
    const char *folder = BUILD_DIR "/tests/mocks/opengl/32";
    make_libraries(folder);
    struct rig rig = rig_start("");
    RUN_OK("sh", "-ec",
           "mkdir bin lib; cp \"$0/bin/hiccup\" bin; cp -R \"$0/lib/hiccup\" lib; rm -r "
           "lib/hiccup/i686",
           BUILD_DIR);
    const char *script = test_printf("LOAD=./libGLX_mesa.so.0 %s/game %s waits", folder, folder);
    assert_contains(launch_and_look("bin/hiccup", "--opengl", script),
                    REASON "game is a 32-bit program, and this hiccup lacks");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_game_that_cannot_reach_the_daemon_is_told_apart)
{
    make_libraries(GL_FOLDER);
    struct rig rig = rig_start("");
    const char *script = "SWAP=1 HICCUP_SOCKET=/nowhere " GL_FOLDER "/game " GL_FOLDER " waits";
    assert_contains(launch_and_look(HICCUP, "--opengl", script),
                    REASON "game was measured, but did not reach the daemon");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_setting_that_holds_frames_back_is_named)
{
    static const struct {
        const char *config;
        const char *reason;
    } settings[] = {
        {"[app:game]\nenabled = false", "has enabled = false for this game"},
        {"[app:game]\nsession_events = false", REASON "with session_events = false"},
    };
    test_needs_file(GL_FOLDER);
    struct rig rig = rig_start(settings[_i].config);
    assert_contains(RUN(HICCUP, "run", "--opengl", GL_GAME, "by_dlsym").err, settings[_i].reason);
    assert_contains(RUN(HICCUP, "run", "--opengl", "--app", "other", GL_GAME, "one_swap").err,
                    REASON "the game presented only once");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_linked_game_without_frame_marks_is_not_said_to_have_presented)
{
    test_needs_file(LAYER);
    struct rig rig = rig_start("");
    assert_contains(RUN(HICCUP, "run", GAME, "game", "idle").err,
                    REASON "the game links the client, but marked no frame");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_denial_of_consent_is_named)
{
    test_needs_file(GL_FOLDER);
    struct rig rig = rig_start("");
    hiccup_init("game", "1");
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    hiccup_shutdown();
    WAIT_UNTIL(strstr(RUN(HICCUP, "status", "--json").out, "\"denied\""));
    assert_contains(RUN(HICCUP, "run", "--opengl", GL_GAME, "by_dlsym").err,
                    REASON "the player has denied consent for game");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_switch_in_the_environment_is_named)
{
    test_needs_file(LAYER);
    struct rig rig = rig_start("");
    assert_contains(RUN("env", "DO_NOT_TRACK=1", HICCUP, "run", "true").err,
                    REASON "DO_NOT_TRACK is set");
    assert_contains(RUN("env", "HICCUP_NO_LAYER=1", HICCUP, "run", "true").err,
                    REASON "HICCUP_NO_LAYER is set");
    assert_lacks(RUN("env", "DO_NOT_TRACK=0", HICCUP, "run", "true").err, "DO_NOT_TRACK");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_game_that_was_left_in_the_background_is_named)
{
    test_needs_file(LAYER);
    struct rig rig = rig_start("");
    struct outcome outcome = RUN(HICCUP, "run", "sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!");
    long pid = strtol(outcome.out, NULL, 10);
    kill((pid_t)pid, SIGKILL);
    assert_contains(outcome.err,
                    test_printf(REASON "the command has ended, but process %ld goes on", pid));
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_libraries_that_a_game_loaded_give_the_reason);
    tcase_add_test(quick, a_32_bit_game_needs_the_32_bit_libraries);
    tcase_add_test(quick, a_game_that_cannot_reach_the_daemon_is_told_apart);
    tcase_add_loop_test(quick, a_setting_that_holds_frames_back_is_named, 0, 2);
    tcase_add_test(quick, a_linked_game_without_frame_marks_is_not_said_to_have_presented);
    tcase_add_test(quick, a_denial_of_consent_is_named);
    tcase_add_test(quick, a_switch_in_the_environment_is_named);
    tcase_add_test(quick, a_game_that_was_left_in_the_background_is_named);
}
