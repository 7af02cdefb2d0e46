/* hiccup_start_daemon(): a game that starts its own daemon, and must not notice it. */
#include <fcntl.h>
#include <hiccup.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/support/launches.h"

#define FOLDER "Night Drive"
#define BUNDLE FOLDER "/hiccup"

/* After this the call returns 0, as it may on a busy machine. */
#define ANSWER_TIMEOUT_NS (2 * NS_PER_S)

/* In a forked game, where Check's assertions must not be used. */
#define REQUIRE(condition) \
    ((condition) ? (void)0 : test_fail("line %d: not %s", __LINE__, #condition))

/* A stand-in for the bundle, with this build's programs. The test stands in for Steam's reaper. */
static struct rig ship(void)
{
    struct rig rig = without_daemon();
    RUN_OK("mkdir", "-p", BUNDLE "/bin");
    ck_assert_int_eq(symlink(HICCUP, BUNDLE "/bin/hiccup"), 0);
    ck_assert_int_eq(rename(CONFIG, BUNDLE "/hiccupd.conf"), 0);
    unsetenv("HICCUP_SOCKET");
    return rig;
}

static void replace_program(const char *script)
{
    ck_assert_int_eq(unlink(BUNDLE "/bin/hiccup"), 0);
    test_write_file(BUNDLE "/bin/hiccup", script);
    ck_assert_int_eq(chmod(BUNDLE "/bin/hiccup", 0755), 0);
}

static int start_daemon(void)
{
    return hiccup_start_daemon("game", sandbox_path(BUNDLE));
}

/* Waits for a connection, since a busy machine may start the daemon late. */
static void play(int frames)
{
    REQUIRE(hiccup_init("game", "1") == 0);
    for (int i = 0; i < frames; i++)
        hiccup_frame_submit(MS(4), MS(10));
    WAIT_UNTIL(hiccup_flush(-1) == 0);
}

static void await_file(const char *path)
{
    WAIT_UNTIL(access(path, F_OK) == 0);
}

static void run_game(void (*game)(void *), int status)
{
    ck_assert_int_eq(process_wait(process_fork(game, NULL)), status);
    WAIT_UNTIL(no_process_is_left());
}

static void assert_session(const struct rig *rig, size_t index, int frames, const char *end_reason)
{
    json_t *end = rig_event(rig, "session_end", index);
    assert_account_balances(end);
    ck_assert_int_eq(get_int(end, "frames_total"), frames);
    ck_assert_str_eq(get_text(end, "end_reason"), end_reason);
}

/* The child that we have besides `game`, because it was left to us. */
static pid_t adopted_child(pid_t game)
{
    const char *path = test_printf("/proc/self/task/%d/children", getpid());
    test_needs_file(path);
    char *rest;
    pid_t first = (pid_t)strtol(test_read_file(path), &rest, 10);
    return first == game ? (pid_t)strtol(rest, NULL, 10) : first;
}

START_TEST(a_game_finds_the_bundle_beside_it_and_shares_its_store_with_the_launcher)
{
    struct rig rig = ship();
    RUN_OK("cp", BUILD_DIR "/tests/support/programs/shipped_game", FOLDER "/game");
    struct outcome game = RUN(FOLDER "/game", _i ? "crash" : "exit");
    ck_assert_int_eq(game.status, _i ? 128 + SIGKILL : 0);
    ck_assert_str_eq(game.err, "");
    WAIT_UNTIL(no_process_is_left());
    assert_session(&rig, 0, 1000, _i ? "abnormal" : "exit");

    RUN_OK(HICCUP, "run", "--private", "--no-layer", "--app", "shipped-game", "--config",
           BUNDLE "/hiccupd.conf", "--", FOLDER "/game", "exit");
    json_t *ends = receiver_wait(rig.receiver, "session_end", 2);
    ck_assert_str_eq(get_text(json_array_get(ends, 0), "anonymousId"),
                     get_text(json_array_get(ends, 1), "anonymousId"));
    receiver_stop(rig.receiver);
}
END_TEST

static volatile sig_atomic_t disturbed;

static void on_fork(void)
{
    disturbed = true;
}

static void on_signal(int number)
{
    disturbed = number;
}

static void watchful_game(void *unused)
{
    (void)unused;
    pthread_atfork(on_fork, on_fork, on_fork);
    signal(SIGCHLD, on_signal);
    int pipe_ends[2];
    REQUIRE(pipe(pipe_ends) == 0);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    char **environment = environ;
    const char *folder = sandbox_path(BUNDLE);

    errno = EDOM;
    REQUIRE(hiccup_start_daemon("game", "/nowhere") == -ENOENT && errno == EDOM);
    REQUIRE(hiccup_start_daemon("game", folder) == 0 && errno == EDOM);
    play(10);

    REQUIRE(!disturbed);
    REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    REQUIRE(environ == environment && !getenv("HICCUP_SOCKET"));
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    REQUIRE(sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGTERM));
    close(pipe_ends[1]);
    REQUIRE(poll(&(struct pollfd){.fd = pipe_ends[0]}, 1, 0) == 1);
}

START_TEST(the_game_gets_no_child_signal_or_fork_and_keeps_its_descriptors_and_errno)
{
    struct rig rig = ship();
    run_game(watchful_game, 0);
    assert_session(&rig, 0, 10, "exit");
    receiver_stop(rig.receiver);
}
END_TEST

static void unusual_game(void *unused)
{
    (void)unused;
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET((size_t)sched_getcpu(), &one_core);
    REQUIRE(sched_setaffinity(0, sizeof one_core, &one_core) == 0);
    signal(SIGCHLD, SIG_IGN);
    setenv("LD_PRELOAD", "overlay.so", 1);
    setenv("LD_LIBRARY_PATH", "/steam", 1);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        close(stream);
    REQUIRE(start_daemon() == 0);
    play(10);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        REQUIRE(fcntl(stream, F_GETFD) < 0);
    test_write_file("played", "");
    await_file("go");
}

START_TEST(the_daemon_inherits_no_pinning_or_overlay_and_is_restarted)
{
    struct rig rig = ship();
    pid_t game = process_fork(unusual_game, NULL);
    await_file("played");
    pid_t supervisor = adopted_child(game), daemon = daemon_of(supervisor);
    ck_assert_int_eq(getsid(supervisor), supervisor);
    const char *environment = RUN_OK("xargs", "-0a", test_printf("/proc/%d/environ", supervisor));
    assert_contains(environment, "XDG_STATE_HOME=");
    assert_lacks(environment, "LD_PRELOAD=");
    assert_lacks(environment, "LD_LIBRARY_PATH=");
    cpu_set_t ours, theirs;
    ck_assert_int_eq(sched_getaffinity(0, sizeof ours, &ours), 0);
    ck_assert_int_eq(sched_getaffinity(daemon, sizeof theirs, &theirs), 0);
    ck_assert_int_ge(CPU_COUNT(&theirs), CPU_COUNT(&ours));

    kill(daemon, SIGKILL);
    WAIT_UNTIL(daemon_of(supervisor) && daemon_of(supervisor) != daemon);
    test_write_file("go", "");
    ck_assert_int_eq(process_wait(game), 0);
    WAIT_UNTIL(no_process_is_left());
    assert_session(&rig, 0, 10, "exit");
    receiver_stop(rig.receiver);
}
END_TEST

static void game_of_three_sessions(void *unused)
{
    (void)unused;
    REQUIRE(start_daemon() == 0);
    play(1);
    REQUIRE(hiccup_start_daemon("game", "/nowhere") == 0);
    hiccup_shutdown();
    play(2);
    hiccup_shutdown();
    pid_t child = fork();
    if (child == 0) {
        play(3);
        exit(0);
    }
    REQUIRE(process_wait(child) == 0);
}

START_TEST(one_daemon_takes_every_later_session_and_those_of_a_forked_child)
{
    struct rig rig = ship();
    run_game(game_of_three_sessions, 0);
    for (int i = 0; i < 3; i++)
        assert_session(&rig, (size_t)i, i + 1, "exit");
    receiver_stop(rig.receiver);
}
END_TEST

static void game_that_waits(void *name)
{
    REQUIRE(start_daemon() == 0);
    play(10);
    test_write_file(test_printf("%s played", (const char *)name), "");
    await_file(name);
    WAIT_UNTIL(hiccup_flush(-1) == 0);
}

static pid_t start_game_that_waits(const char *name)
{
    pid_t game = process_fork(game_that_waits, (void *)name);
    await_file(test_printf("%s played", name));
    return game;
}

START_TEST(nothing_of_a_launch_remains_while_a_second_copy_of_the_game_plays_on)
{
    struct rig rig = ship();
    pid_t first = start_game_that_waits("first");
    pid_t supervisor = adopted_child(first), daemon = daemon_of(supervisor);
    pid_t second = start_game_that_waits("second");
    test_write_file("first", "");
    ck_assert_int_eq(process_wait(first), 0);
    process_wait(supervisor);
    WAIT_UNTIL(waitpid(daemon, NULL, WNOHANG) != 0);

    test_write_file("second", "");
    ck_assert_int_eq(process_wait(second), 0);
    WAIT_UNTIL(no_process_is_left());
    assert_session(&rig, 0, 10, "exit");
    assert_session(&rig, 1, 10, "exit");
    receiver_stop(rig.receiver);
}
END_TEST

START_TEST(a_daemon_that_is_stuck_does_not_outlive_the_game_for_long)
{
    struct rig rig = ship();
    pid_t game = start_game_that_waits("game");
    kill(daemon_of(adopted_child(game)), SIGSTOP);
    kill(game, SIGKILL);
    WAIT_UNTIL(no_process_is_left());
    receiver_stop(rig.receiver);
}
END_TEST

static void game_on_a_slow_disk(void *unused)
{
    (void)unused;
    REQUIRE(start_daemon() == 0);
    REQUIRE(hiccup_init("game", "1") == 0);
    hiccup_frame_submit(MS(4), MS(10));
    REQUIRE(hiccup_flush(0) == -ENOTCONN);
    test_write_file("go", "");
    WAIT_UNTIL(hiccup_flush(-1) == 0);
}

START_TEST(a_game_does_not_wait_for_a_slow_bundle_and_connects_later)
{
    struct rig rig = ship();
    replace_program("#!/bin/sh\nuntil [ -e go ]; do sleep 0.05; done\nexec '" HICCUP "' \"$@\"\n");
    run_game(game_on_a_slow_disk, 0);
    assert_session(&rig, 0, 1, "exit");
    receiver_stop(rig.receiver);
}
END_TEST

static void game_with_bad_arguments(void *unused)
{
    (void)unused;
    REQUIRE(hiccup_start_daemon(NULL, NULL) == -EINVAL && hiccup_start_daemon("", NULL) == -EINVAL);
    REQUIRE(hiccup_start_daemon(test_printf("%128s", ""), NULL) == -ENAMETOOLONG);
    REQUIRE(hiccup_start_daemon("game", test_printf("/%4090s", "")) == -ENAMETOOLONG);
    REQUIRE(hiccup_start_daemon("game", NULL) == -ENOENT);
    uint64_t start_ns = monotonic_ns();
    REQUIRE(start_daemon() == -ENOEXEC || monotonic_ns() - start_ns >= ANSWER_TIMEOUT_NS);
}

START_TEST(a_bundle_that_is_missing_or_cannot_run_is_an_error_and_prints_nothing)
{
    test_needs_plain_build(); /* LeakSanitizer writes to a forked game's stderr */
    struct rig rig = ship();
    replace_program("#!/bin/sh\necho 'GLIBC_2.99 not found' >&2\nexit 1\n");
    ck_assert_ptr_nonnull(freopen("stderr", "w", stderr));
    run_game(game_with_bad_arguments, 0);
    ck_assert_str_eq(test_read_file("stderr"), "");
    setenv("HICCUP_DEBUG", "1", 1);
    run_game(game_with_bad_arguments, 0);
    assert_contains(test_read_file("stderr"), "/e2e/hiccup/bin/hiccup: no such file");
    assert_contains(test_read_file("stderr"), "GLIBC_2.99 not found");
    receiver_stop(rig.receiver);
}
END_TEST

START_TEST(nothing_is_started_when_turned_off_launched_given_a_socket_or_in_a_session)
{
    setenv("HICCUP_SOCKET", sandbox_path("socket"), 1);
    ck_assert_int_eq(hiccup_start_daemon("game", "/nowhere"), 0);
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    unsetenv("HICCUP_SOCKET");
    ck_assert_int_eq(hiccup_start_daemon("game", "/nowhere"), -EALREADY);
    hiccup_shutdown();
    setenv("HICCUP_LAUNCH_ID", "6f1c0000-0000-4000-8000-000000000000", 1);
    ck_assert_int_eq(hiccup_start_daemon("game", "/nowhere"), 0);
    unsetenv("HICCUP_LAUNCH_ID");
    setenv("DO_NOT_TRACK", "1", 1);
    ck_assert_int_eq(hiccup_start_daemon("game", "/nowhere"), 0);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(soak, a_daemon_that_is_stuck_does_not_outlive_the_game_for_long);
    tcase_add_loop_test(
        quick, a_game_finds_the_bundle_beside_it_and_shares_its_store_with_the_launcher, 0, 2);
    tcase_add_test(quick,
                   the_game_gets_no_child_signal_or_fork_and_keeps_its_descriptors_and_errno);
    tcase_add_test(quick, the_daemon_inherits_no_pinning_or_overlay_and_is_restarted);
    tcase_add_test(quick, one_daemon_takes_every_later_session_and_those_of_a_forked_child);
    tcase_add_test(quick, nothing_of_a_launch_remains_while_a_second_copy_of_the_game_plays_on);
    tcase_add_test(quick, a_game_does_not_wait_for_a_slow_bundle_and_connects_later);
    tcase_add_test(quick, a_bundle_that_is_missing_or_cannot_run_is_an_error_and_prints_nothing);
    tcase_add_test(quick,
                   nothing_is_started_when_turned_off_launched_given_a_socket_or_in_a_session);
}
