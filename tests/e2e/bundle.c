/*
 * The bundle on a player's machine: a root that has glibc and nothing else. With BUNDLE_ROOT in the
 * environment, the bundle, the game and that glibc all come from there.
 */
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/support/launches.h"

#define GAME_DIR "/games/Night Drive"
#define MOVED_GAME_DIR "/games/Night Drive (moved)"

/* What shipped_game's 40 s come to. */
#define FRAMES_PER_LAUNCH 1000
#define REPORTS_PER_LAUNCH 2

static void run_on_build_system(const char *command)
{
    const char *root = getenv("BUNDLE_ROOT");
    if (root && *root)
        RUN_OK(test_printf("%s/config/bundle/in-root", SOURCE_DIR), root, "sh", "-ec", command);
    else
        RUN_OK("sh", "-ec", command);
}

/* Its certificates and its name are where Fedora and a Steam container keep them. */
static void make_bare_root(void)
{
    RUN_OK("sh", "-ec",
           "mkdir -p root/dev root/proc root/home/player root/run/host\n"
           "mkdir -p root/etc/pki/tls/certs root/usr/lib/ssl\n"
           "cp -a /dev/null root/dev\n"
           "chown 1000:1000 root/home/player\n"
           "cp " RECEIVER_CA_FILE " root/etc/pki/tls/certs/ca-bundle.crt");
    /* A bundled OpenSSL 1.1 reads the host's config, and knows no providers. */
    test_write_file("root/usr/lib/ssl/openssl.cnf",
                    "openssl_conf = init\nconfig_diagnostics = 1\n[init]\nproviders = all\n"
                    "[all]\ndefault = built_in\n[built_in]\nactivate = 1\n");
    test_write_file("root/etc/os-release", "PRETTY_NAME=\"The container\"\n");
    test_write_file("root/run/host/os-release", "PRETTY_NAME=\"The host\"\n");
    run_on_build_system(
        "for file in $(dpkg-query --listfiles libc6 | grep -v gconv | grep '[.]so')\n"
        "do [ ! -f $file ] || install -D $file root$file; done");
}

static void install_game(const char *endpoint)
{
    RUN_OK("env", "-u", "MAKEFLAGS", "make", "-sC", SOURCE_DIR, "bundle");
    RUN_OK("mkdir", "-p", "root" GAME_DIR);
    RUN_OK("cp", "-R", SOURCE_DIR "/build/bundle/hiccup", "root" GAME_DIR);
    RUN_OK("cp", SOURCE_DIR "/tests/support/programs/shipped_game.c", ".");
    run_on_build_system("cc -o 'root" GAME_DIR "/game' shipped_game.c -I'root" GAME_DIR
                        "/hiccup/client' -L'root" GAME_DIR "/hiccup/client' -lhiccup "
                        "-Wl,-rpath,'$ORIGIN/hiccup/client'");
    const char *config = "root" GAME_DIR "/hiccup/hiccupd.conf";
    test_write_file(config,
                    test_printf("%s[segment]\nendpoint = %s\n", test_read_file(config), endpoint));
    RUN_OK("chmod", "-R", "a+rX", "root");
}

static void launch(const char *folder, const char *ending, int status)
{
    struct outcome outcome =
        RUN("env", "-i", "HOME=/home/player", "unshare", "--root=root", "--mount-proc",
            "--setuid=1000", "--setgid=1000", test_printf("%s/hiccup/bin/hiccup", folder), "run",
            "--private", "--no-layer", "--app", "shipped-game", "--config",
            test_printf("%s/hiccup/hiccupd.conf", folder), "--", test_printf("%s/game", folder),
            ending);
    ck_assert_msg(outcome.status == status, "status %d: %s", outcome.status, outcome.err);
    /* As a subreaper, like Steam's, this process inherits whatever a launch leaves behind. */
    ck_assert_msg(waitpid(-1, NULL, WNOHANG) < 0, "a process outlived the launcher");
}

static void launch_directly(const char *folder, const char *ending, int status)
{
    struct outcome outcome =
        RUN("env", "-i", "HOME=/home/player", "unshare", "--root=root", "--mount-proc",
            "--setuid=1000", "--setgid=1000", test_printf("%s/game", folder), ending);
    ck_assert_msg(outcome.status == status, "status %d: %s", outcome.status, outcome.err);
    WAIT_UNTIL(no_process_is_left());
}

static void assert_delivered(struct receiver *receiver, size_t launches, const char *last_reason)
{
    json_t *ends = receiver_events(receiver, "session_end");
    ck_assert_uint_eq(json_array_size(ends), launches);
    ck_assert_uint_eq(json_array_size(receiver_events(receiver, "performance_report")),
                      launches * REPORTS_PER_LAUNCH);
    for (size_t i = 0; i < launches; i++) {
        const json_t *event = json_array_get(ends, i), *end = get_member(event, "properties");
        assert_account_balances(end);
        ck_assert_int_eq(get_int(end, "frames_reported") + get_int(end, "frames_tail"),
                         FRAMES_PER_LAUNCH);
        ck_assert_ptr_null(json_object_get(end, "samples"));
        ck_assert_str_eq(get_text(event, "anonymousId"),
                         get_text(json_array_get(ends, 0), "anonymousId"));
        if (i == launches - 1)
            ck_assert_str_eq(get_text(end, "end_reason"), last_reason);
    }
}

START_TEST(the_bundle_delivers_from_a_bare_root_after_an_exit_a_crash_and_a_launch_offline)
{
    if (geteuid() != 0 || RUN("unshare", "--mount-proc", "true").status != 0)
        test_skip("a bare root needs root's rights");
    test_needs_program("dpkg-query");
    struct rig rig = {.receiver = receiver_start_with((struct receiver_options){.tls = true})};
    make_bare_root();
    install_game(receiver_url(rig.receiver));
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);

    launch(GAME_DIR, "exit", 0);
    assert_delivered(rig.receiver, 1, "exit");
    ck_assert_str_eq(get_text(rig_event(&rig, "session_start", 0), "system_distribution"),
                     "The host");

    launch(GAME_DIR, "crash", 128 + SIGKILL);
    assert_delivered(rig.receiver, 2, "abnormal");

    receiver_down(rig.receiver);
    launch(GAME_DIR, "exit", 0);
    receiver_up(rig.receiver);
    assert_delivered(rig.receiver, 2, "abnormal");

    ck_assert_int_eq(rename("root" GAME_DIR, "root" MOVED_GAME_DIR), 0);
    launch(MOVED_GAME_DIR, "exit", 0);
    assert_delivered(rig.receiver, 4, "exit");

    launch_directly(MOVED_GAME_DIR, "exit", 0);
    assert_delivered(rig.receiver, 5, "exit");
    launch_directly(MOVED_GAME_DIR, "crash", 128 + SIGKILL);
    assert_delivered(rig.receiver, 6, "abnormal");
    receiver_stop(rig.receiver);
}
END_TEST

START_TEST(a_game_builds_and_runs_against_every_library_of_the_bundle)
{
    RUN_OK("env", "-u", "MAKEFLAGS", "make", "-sC", SOURCE_DIR, "bundle");
    RUN_OK("cp", "-R", SOURCE_DIR "/build/bundle/hiccup", ".");
    test_needs_file("hiccup/client/libhiccup-vulkan.a");
    test_write_file("game.c", "#include <hiccup_dt.h>\n#include <hiccup_profile_vulkan.h>\n"
                              "int main(void) {\nHICCUP_PROFILE_FUNCTION();\n"
                              "void (*volatile used)(void) = (void (*)(void))hiccup_vk_end;\n"
                              "return hiccup_init(\"game\", 0) + hiccup_dt_running() + !used; }\n");
    RUN_OK("sh", "-ec",
           "cc -DHICCUP_PROFILE game.c -Ihiccup/client -Lhiccup/client -lhiccup-vulkan "
           "-lhiccup-profile -lhiccup-dt -lhiccup -Wl,-rpath,'$ORIGIN/hiccup/client'; ./a.out\n"
           "cc -DHICCUP_PROFILE game.c -Ihiccup/client "
           "hiccup/client/libhiccup-vulkan.a hiccup/client/libhiccup-profile.a "
           "hiccup/client/libhiccup-dt.a hiccup/client/libhiccup.a -pthread; ./a.out");
    ck_assert_str_eq(RUN_OK("find", "hiccup", "-type", "l"), "");
    /* It has each layer and interposer that this machine builds, for 32-bit games too. */
    ck_assert_str_eq(RUN_OK("sh", "-c", "cd hiccup/lib/hiccup && ls *.so */lib*.so"),
                     RUN_OK("sh", "-c", "cd '" BUILD_DIR "/lib/hiccup' && ls *.so */lib*.so"));
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)quick;
    tcase_add_test(soak, a_game_builds_and_runs_against_every_library_of_the_bundle);
    tcase_add_test(soak,
                   the_bundle_delivers_from_a_bare_root_after_an_exit_a_crash_and_a_launch_offline);
}
