#include "tests/windows/wine_rig.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/support/browser.h"

#define PLAYER_ID "65534"

static char prefix_parent[] = "/tmp/hiccup-wine-XXXXXX";

/* A shell command, as the player and with this prefix. */
static const char *as_player(const char *command)
{
    return test_printf(
        "export WINEPREFIX=%s/prefix TMPDIR=%s; exec %s %s", prefix_parent, prefix_parent,
        geteuid() ? "" : "setpriv --reuid=" PLAYER_ID " --regid=" PLAYER_ID " --clear-groups",
        command);
}

static void give_to_player(const char *path)
{
    if (geteuid() == 0)
        RUN_OK("chown", "-R", PLAYER_ID ":" PLAYER_ID, path);
}

void wine_reserve_prefix(void)
{
    if (!mkdtemp(prefix_parent))
        test_fail("cannot make %s: %s", prefix_parent, strerror(errno));
}

static void stop_wine(void)
{
    RUN("sh", "-c", as_player("wineserver -k"));
}

/* Not with RUN(), which needs a test's folder. */
void wine_remove_prefix(void)
{
    process_wait(process_start(ARGV("sh", "-c", as_player("wineserver -k")), NULL, NULL));
    process_wait(process_start(ARGV("rm", "-rf", prefix_parent), NULL, NULL));
}

void wine_share_prefix(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, wine_reserve_prefix, wine_remove_prefix);
}

void wine_install(void)
{
    test_enter_own_network();
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        test_fail("cannot become a subreaper: %s", strerror(errno));
    static const char *const unwanted[] = {"HICCUP_SOCKET", "DISPLAY", "WAYLAND_DISPLAY"};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        unsetenv(unwanted[i]);
    setenv("LC_ALL", "C.UTF-8", 1);
    setenv("WINEDEBUG", "-all", 1);
    /* Or Wine offers to download Mono and Gecko, and writes desktop menus. */
    setenv("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=", 1);
    give_to_player(prefix_parent);
    /* A failed test may have left it running, in another network namespace. */
    stop_wine();

    RUN_OK("mkdir", "-p", GAME_FOLDER, "state");
    RUN_OK("cp", "-R", SOURCE_DIR "/build/bundle/hiccup", GAME_FOLDER);
    RUN_OK("cp", WINDOWS_CLIENT "/hiccup.dll", GAME_FOLDER);
    give_to_player(".");
    /* Apart from the game, whose output would otherwise hold Wine's first words. */
    if (access(test_printf("%s/prefix", prefix_parent), F_OK) != 0)
        RUN_OK("sh", "-c", as_player("sh -ec 'wineboot; wineserver -w'"));
}

const char *wine_drive_c(const char *name)
{
    return test_printf("%s/prefix/drive_c/%s", prefix_parent, name);
}

void wine_configure(const char *settings)
{
    const char *path = BUNDLE "/hiccupd.conf";
    test_write_file(path, test_printf("%s%s\n", test_read_file(path), settings));
}

void wine_build_game(const char *source)
{
    RUN_OK(MINGW_GCC, "-O2", "-g", "-Wl,--build-id", "-o", "game.debug",
           test_printf(WINDOWS_GAMES "/%s", source), "-I" BUNDLE "/client", "-L" WINDOWS_CLIENT,
           "-lhiccup");
    RUN_OK("x86_64-w64-mingw32-strip", "-o", GAME_FOLDER "/game.exe", "game.debug");
}

pid_t wine_start(const char *arguments)
{
    unlink("game.out");
    unlink("game.err");
    const char *command = as_player(test_printf("wine game.exe %s", arguments));
    return process_start(ARGV("env", "-C", GAME_FOLDER, "sh", "-c", command), "game.out",
                         "game.err");
}

static bool is_only_child(pid_t spared)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    const char *children = test_read_file(test_printf("/proc/self/task/%d/children", getpid()));
    return !strcmp(children, spared ? test_printf("%d ", spared) : "");
}

int wine_wait(pid_t game, pid_t spared)
{
    int status = process_wait(game);
    /* This ends Wine's own services, which would linger for some seconds, and nothing of ours. */
    stop_wine();
    WAIT_UNTIL(is_only_child(spared));
    return status;
}
