/* The systemd units as files, and the daemon's side of socket activation and notification. */
#include "proto/address.h"
#include "tests/support/steady_game.h"

static const char *const managers[] = {"system", "user"};

static void needs_libsystemd(void)
{
#ifndef HAVE_SYSTEMD
    test_skip("built without libsystemd");
#endif
}

/* Into the test's folder, naming the daemon under test. */
static void make_units(const char *manager)
{
    test_needs_plain_build();
    test_needs_program("systemd-analyze");
    const char *service = sandbox_path(test_printf("gen/systemd/%s/hiccupd.service", manager));
    RUN_OK("make", "-sC", SOURCE_DIR, test_printf("BUILD=%s", getenv("HOME")),
           "BINDIR=" BUILD_DIR "/bin", service);
    RUN_OK("cp", service, test_printf(SOURCE_DIR "/systemd/%s/hiccupd.socket", manager), ".");
}

START_TEST(systemd_finds_no_fault_in_the_units)
{
    make_units(managers[_i]);
    const char *const *verify =
        ARGV("systemd-analyze", test_printf("--%s", managers[_i]), "verify", "--man=no",
             "--recursive-errors=no", "./hiccupd.service", "./hiccupd.socket");
    process_run_ok(verify);

    test_write_file("hiccupd.socket",
                    test_printf("%sWantdBy=\n", test_read_file("hiccupd.socket")));
    ck_assert_int_ne(process_run(verify).status, 0);
}
END_TEST

START_TEST(the_system_services_exposure_is_2_0_or_better)
{
    make_units("system");
    /* Otherwise this machine's own drop-ins would count, such as lab-stacks.conf. */
    setenv("SYSTEMD_UNIT_PATH", sandbox_path("."), 1);
    RUN_OK("systemd-analyze", "security", "--offline=true", "--threshold=20", "./hiccupd.service");
}
END_TEST

START_TEST(a_games_connection_activates_the_daemon_and_loses_no_frame)
{
    needs_libsystemd();
    test_needs_program("systemd-socket-activate");
    struct rig rig = {.receiver = receiver_start()};
    rig_configure(&rig, "interval = 1s");
    const char *socket_path = sandbox_path("run/hiccup.sock");
    rig.daemon =
        process_start(ARGV("systemd-socket-activate", "--seqpacket", "--listen", socket_path,
                           "--setenv=XDG_CONFIG_HOME", "--setenv=HICCUP_SOCKET", HICCUPD),
                      "hiccupd.log", "hiccupd.log");
    WAIT_UNTIL(strstr(rig_log(), "Listening on"));
    assert_lacks(rig_log(), "hiccupd: ");

    RUN_OK("mkdir", "shared");
    pid_t game = process_start(ARGV(STEADY_GAME, STEADY_GAME_STOP), STEADY_GAME_OUTPUT, NULL);
    ck_assert_int_eq(get_int(rig_event(&rig, "performance_report", 0), "samples_amount"), 100);
    steady_game_finish(&rig, game);

    rig_stop(&rig);
    ck_assert_msg(access(socket_path, F_OK) == 0, "the socket is systemd's to remove");
}
END_TEST

static int open_notify_socket(void)
{
    struct proto_address address;
    struct sockaddr_un target;
    ck_assert(proto_address_set(&address, sandbox_path("notify"), ""));
    socklen_t size = proto_sockaddr(&address, &target);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&target, size), 0);
    setenv("NOTIFY_SOCKET", address.name, 1);
    return fd;
}

/* Passes over the watchdog's beats, unless it waits for one. */
static void expect_state(int fd, const char *wanted)
{
    char state[64];
    do {
        ssize_t size;
        WAIT_UNTIL((size = recv(fd, state, sizeof state - 1, MSG_DONTWAIT)) > 0);
        state[size] = '\0';
    } while (strcmp(state, wanted) != 0 && !strcmp(state, "WATCHDOG=1"));
    ck_assert_str_eq(state, wanted);
}

START_TEST(the_daemon_tells_systemd_each_change_of_state)
{
    needs_libsystemd();
    int fd = open_notify_socket();
    setenv("WATCHDOG_USEC", "100000", 1);
    pid_t daemon = process_start(ARGV(HICCUPD), "hiccupd.log", "hiccupd.log");
    expect_state(fd, "READY=1");
    expect_state(fd, "WATCHDOG_USEC=0");

    pid_t game = process_start(ARGV(STEADY_GAME, "stop"), STEADY_GAME_OUTPUT, NULL);
    expect_state(fd, "WATCHDOG_USEC=100000");
    expect_state(fd, "WATCHDOG=1");
    test_write_file("stop", "");
    ck_assert_int_eq(process_wait(game), 0);
    expect_state(fd, "WATCHDOG_USEC=0");

    kill(daemon, SIGHUP);
    expect_state(fd, "RELOADING=1");
    expect_state(fd, "READY=1");
    kill(daemon, SIGTERM);
    expect_state(fd, "STOPPING=1");
    ck_assert_int_eq(process_wait(daemon), 0);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, systemd_finds_no_fault_in_the_units, 0, COUNT_OF(managers));
    tcase_add_test(quick, the_system_services_exposure_is_2_0_or_better);
    tcase_add_test(quick, a_games_connection_activates_the_daemon_and_loses_no_frame);
    tcase_add_test(quick, the_daemon_tells_systemd_each_change_of_state);
}
