/* The Debian packages, from `make deb` to their purge, in a throw-away root. */
#include "tests/support/container.h"
#include "tests/support/steady_game.h"

#define INSTALL "dpkg --install /shared/*.deb"
#define PURGE "dpkg --purge hiccup hiccup-server libhiccup-dev libhiccup0"
#define LIST_OURS "find /etc /usr/bin /usr/include /usr/lib /usr/share /var /run -name '*hiccup*'"

static void build_packages(void)
{
    test_needs_program("dh");
    test_needs_program("lintian");
    RUN_OK("make", "-sC", SOURCE_DIR, "deb", test_printf("DEB_DIR=%s", sandbox_path("shared")));
    RUN_OK("sh", "-c", "lintian --display-info --fail-on error,warning,info shared/*.changes");
}

static void assert_is_ready_for_developers(void)
{
    assert_lacks(container_run("cat /usr/lib/*/pkgconfig/hiccup*.pc"), "rpath");
    RUN_OK("cp", SOURCE_DIR "/tests/support/programs/steady_game.c", "shared");
    container_run(
        "cd /shared; cc -o steady_game steady_game.c $(pkg-config --cflags --libs hiccup)");
    assert_contains(container_run("ldd /shared/steady_game"), "libhiccup.so.0 => /");
    container_run("zcat /usr/share/man/man3/hiccup_init.3.gz | grep -q hiccup_shutdown");
    container_run("cd /usr/share/vulkan/implicit_layer.d; for manifest in hiccup_*.json; do "
                  "test -f \"$(awk -F '\"' '/library_path/ { print $4 }' $manifest)\"; done");
    assert_contains(container_run("hiccup run --opengl cat /proc/self/maps"),
                    "libhiccup-opengl.so");
#ifdef __x86_64__
    container_run(
        "cd /usr/lib/*/hiccup; test -f libVkLayer_hiccup_32.so -a -f i686/libhiccup-opengl.so");
#endif
}

/* Within its sandbox, with a key that root has added. */
static void assert_server_takes_symbols(void)
{
    WAIT_UNTIL(strstr(container_run("journalctl -u hiccup-server"), "listening on"));
    assert_contains(container_run("HICCUP_TOKEN=$(hiccup-server key add --role symbols --app game) "
                                  "hiccup symbols upload --server http://127.0.0.1:8480 "
                                  "/shared/steady_game"),
                    "of game");
}

START_TEST(the_packages_install_report_upgrade_and_purge_cleanly)
{
    test_needs_container();
    build_packages();
    container_boot();
    struct rig rig = {.receiver = receiver_start()};
    container_run(PURGE);
    const char *before = container_run(LIST_OURS);

    assert_lacks(container_run(INSTALL " 2>&1"), "warning");
    ck_assert_str_eq(container_run("systemctl is-enabled hiccupd.socket hiccupd.service"),
                     "enabled\nenabled\n");
    ck_assert_str_eq(container_try("systemctl --global is-enabled hiccupd.socket").out,
                     "disabled\n");
    assert_is_ready_for_developers();
    assert_server_takes_symbols();

    container_configure("/etc", receiver_url(rig.receiver), "1s");
    container_run("echo key >/etc/hiccup/write_key; systemctl reload hiccupd");
    pid_t game = container_start(AS_PLAYER CONTAINER_GAME, STEADY_GAME_OUTPUT);
    steady_game_next_report(&rig);
    const char *first_pid = container_service("MainPID");
    container_run(INSTALL);
    ck_assert_str_ne(container_service("MainPID"), first_pid);
    steady_game_next_report(&rig);
    steady_game_finish(&rig, game);

    container_run("dpkg --remove hiccup");
    ck_assert_str_eq(container_service("MainPID"), "0");
    container_run("test -s /var/lib/hiccup/store.db; test -s /etc/hiccup/write_key");
    assert_lacks(container_run(PURGE " 2>&1"), "warning");
    /* A studio's data outlasts the package. */
    container_run("test -s /var/lib/hiccup-server/server.db; "
                  "rm -r /var/lib/hiccup-server /var/lib/private/hiccup-server");
    ck_assert_str_eq(container_run(LIST_OURS), before);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)quick;
    tcase_add_test(soak, the_packages_install_report_upgrade_and_purge_cleanly);
}
