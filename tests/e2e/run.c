/* hiccup run: the game as its child, and the daemon that it finds or starts. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cli/query/rpc.h"
#include "common/base/socket.h"
#include "tests/support/launches.h"

#define SIGNAL_COUNTER BUILD_DIR "/tests/support/programs/signal_counter"

START_TEST(streams_arguments_and_the_exit_status_pass_through)
{
    struct outcome outcome = RUN(
        "sh", "-c",
        "echo in | \"$0\" run sh -c 'cat; echo \"$1\"; echo err >&2; exit 42' - '--a b'", HICCUP);
    ck_assert_int_eq(outcome.status, 42);
    ck_assert_str_eq(outcome.out, "in\n--a b\n");
    assert_contains(outcome.err, "err\n");
    ck_assert_int_eq(RUN(HICCUP, "run", "--", GAME, "a", "crash").status, 128 + SIGKILL);

    outcome = RUN(HICCUP, "run", "--", "./no-such-game");
    ck_assert_int_eq(outcome.status, 127);
    assert_contains(outcome.err, "cannot run ./no-such-game: No such file");
    assert_lacks(outcome.err, "no frames");
    ck_assert_int_eq(RUN(HICCUP, "run", "--", "./" CONFIG).status, 126);
}
END_TEST

START_TEST(the_game_inherits_what_it_would_without_us)
{
    const char *script = "trap '' CHLD USR1; \"$@\" grep -E '^Sig(Blk|Ign)' /proc/self/status;"
                         "\"$@\" ls /proc/self/fd <&- 7</dev/null";
    ck_assert_str_eq(RUN_OK("bash", "-c", script, "-", HICCUP, "run"),
                     RUN_OK("bash", "-c", script, "-", "env"));
}
END_TEST

START_TEST(signals_reach_the_game)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1};
    signal(signals[_i], SIG_DFL);
    pid_t launcher = start_waiting_game("a", false);
    kill(launcher, signals[_i]);
    ck_assert_int_eq(process_wait(launcher), 128 + signals[_i]);
    assert_contains(test_read_file("a.log"), "a: 100 frames");
}
END_TEST

/* The names of the process's children that have that file in /proc, one a line. */
static const char *children_of(pid_t pid, const char *file)
{
    const char *script = "for child in $(cat /proc/$0/task/$0/children); do"
                         " [ ! -e /proc/$child/$1 ] || cat /proc/$child/comm; done";
    test_needs_file(test_printf("/proc/%d/task/%d/children", pid, pid));
    return RUN("sh", "-c", script, test_printf("%d", pid), file).out;
}

static bool has_pending_signals(pid_t pid)
{
    return !strstr(test_read_file(test_printf("/proc/%d/status", pid)),
                   "ShdPnd:\t0000000000000000");
}

/* Returns the signals that the game got. */
static const char *end_signal_counter(pid_t launcher)
{
    WAIT_UNTIL(!has_pending_signals(launcher));
    kill(launcher, SIGALRM);
    ck_assert_int_eq(process_wait(launcher), 0);
    return test_read_file("signals") + strlen("ready\n");
}

START_TEST(a_signal_to_the_process_group_reaches_the_game_once)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1};
    pid_t launcher = process_start(ARGV("setsid", HICCUP, "run", SIGNAL_COUNTER), "signals", "err");
    await_line("signals", "ready");
    WAIT_UNTIL(strstr(children_of(launcher, "comm"), "signal-monitor"));
    /* A copy that came before the game had taken the first would merge with it. */
    process_freeze(launcher);
    kill(-launcher, signals[_i]);
    const char *line = test_printf("signal %d\n", signals[_i]);
    await_line("signals", line);
    kill(launcher, SIGCONT);
    ck_assert_str_eq(end_signal_counter(launcher), line);
}
END_TEST

START_TEST(a_signal_to_the_group_reaches_a_game_that_has_left_it)
{
    pid_t launcher =
        process_start(ARGV("setsid", HICCUP, "run", "setsid", SIGNAL_COUNTER), "signals", "err");
    await_line("signals", "ready");
    kill(-launcher, SIGTERM);
    ck_assert_str_eq(end_signal_counter(launcher), "signal 15\n");
}
END_TEST

START_TEST(the_game_runs_under_any_limit_on_file_sizes)
{
    test_needs_plain_build(); /* ThreadSanitizer writes a file before main() */
    const char *script = test_printf("ulimit -f %d; exec \"$0\" run sh -c 'exit 42'", _i);
    ck_assert_int_eq(RUN("sh", "-c", script, HICCUP).status, 42);
    /* The launcher's own complaints then pass the limit. */
    test_write_file("full", test_printf("%2000s", ""));
    ck_assert_int_eq(process_wait(process_start(ARGV("sh", "-c", script, HICCUP), NULL, "full")),
                     42);
}
END_TEST

START_TEST(the_game_runs_with_hardly_a_descriptor_to_spare)
{
    /* The leak checker needs descriptors of its own. */
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
    const char *script = test_printf("ulimit -n %d; exec \"$0\" run sh -c 'exit 42'", _i);
    ck_assert_int_eq(RUN("sh", "-c", script, HICCUP).status, 42);
}
END_TEST

START_TEST(the_game_runs_in_the_launchers_place_if_that_cannot_fork)
{
    /* The limit does not bind root. */
    const char *as_user = geteuid() ? "" : "setpriv --reuid 60003 --regid 60003 --clear-groups";
    const char *script = test_printf("exec %s prlimit --nproc=1 \"$@\"", as_user);
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
    if (RUN("sh", "-c", script, "-", HICCUP, "--version").status != 0)
        test_skip("cannot run the launcher as an ordinary user with a limit");
    struct outcome outcome = RUN("sh", "-c", script, "-", HICCUP, "run", "sh", "-c", "exit 42");
    ck_assert_int_eq(outcome.status, 42);
    assert_contains(outcome.err, "cannot fork");
}
END_TEST

START_TEST(only_the_game_keeps_an_inherited_descriptor)
{
    enum {
        HIGH_FD = 5000
    };
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max <= HIGH_FD)
        test_skip("the limit on descriptors is too low");
    /* The launcher's limit is below the descriptor. */
    const char *script = "ulimit -Sn 5001; exec 5000</dev/null; ulimit -Sn 256; exec \"$@\"";
    pid_t launcher = process_start(
        ARGV("bash", "-c", script, "-", HICCUP, "run", GAME, "a", "wait"), "a.log", "a.log");
    await_line("a.log", "played");
    WAIT_UNTIL(RUN(HICCUP, "status").status == 0);
    WAIT_UNTIL(!strcmp(children_of(launcher, "fd/5000"), "short_game\n"));
    end_waiting_game("a", launcher);
}
END_TEST

START_TEST(ctrl_c_ends_the_game_and_spares_the_daemon)
{
    int terminal;
    pid_t launcher = forkpty(&terminal, NULL, NULL, NULL);
    if (launcher == 0) {
        signal(SIGINT, SIG_DFL);
        execlp("sh", "sh", "-c", "exec \"$0\" run \"$1\" a wait >a.log 2>&1", HICCUP, GAME, NULL);
        _exit(127);
    }
    await_line("a.log", "played");
    ck_assert_int_eq(write(terminal, "\003", 1), 1);
    int status;
    waitpid(launcher, &status, 0);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
    assert_contains(test_read_file("a.log"), "a: 100 frames");
}
END_TEST

START_TEST(wrong_usage_starts_nothing)
{
    const char *const *const mistakes[] = {
        ARGV(HICCUP, "run"),
        ARGV(HICCUP, "run", "--target-fps", "fast", "touch", "ran"),
        ARGV(HICCUP, "run", "--skip", "soon", "touch", "ran"),
        ARGV(HICCUP, "run", "--skip", "-1s", "touch", "ran"),
        ARGV(HICCUP, "run", "--no-layer", "--skip", "1s", "touch", "ran"),
        ARGV(HICCUP, "run", "--app", "", "touch", "ran"),
        ARGV(HICCUP, "run", "--app", test_printf("%0128d", 0), "touch", "ran"),
        ARGV(HICCUP, "run", "--no-layer", "--gl", "touch", "ran"),
        ARGV(HICCUP, "run", "--no-layer", "--opengl", "touch", "ran"),
        ARGV(HICCUP, "run", "--opengl", "--zink", "touch", "ran"),
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        ck_assert_int_eq(process_run(mistakes[i]).status, 2);
    ck_assert_int_ne(access("ran", F_OK), 0);
}
END_TEST

START_TEST(a_daemon_is_started_and_its_results_outlast_it)
{
    struct rig rig = without_daemon();
    struct outcome outcome = RUN(HICCUP, "run", "--", GAME, "solo", "exit");
    assert_contains(outcome.err, "hiccup run: solo: 100 frames in 1.0 s, 100.0 fps\n"
                                 "  frame mean   10.00 ms, worst   10.00 ms, 0 hiccups\n"
                                 "  CPU   mean    4.00 ms, worst    4.00 ms, 0 hiccups\n");
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_total"), 100);
    WAIT_UNTIL(no_process_is_left());
    assert_contains(RUN_OK(HICCUP, "events", "--json"), "\"frames_total\":100");
    rig_stop(&rig);
}
END_TEST

START_TEST(launches_that_race_each_get_their_own_frames)
{
    test_needs_file(MOCK_GAME);
    /* The games start together, so that the daemon never has reason to leave in between. */
    const char *script = ": >$HICCUP_APP; until [ -e go ]; do sleep 0.05; done; exec \"$@\"";
    pid_t launchers[6];
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        launchers[i] = process_start(ARGV(HICCUP, "run", "--app", test_printf("game%zu", i),
                                          "--app-version", "7", "--target-fps", "10", "--", "sh",
                                          "-c", script, "-", MOCK_GAME, LAYER, "plain"),
                                     NULL, test_printf("%zu.log", i));
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        WAIT_UNTIL(access(test_printf("game%zu", i), F_OK) == 0);
    test_write_file("go", "");
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        ck_assert_int_eq(process_wait(launchers[i]), 0);
        const char *log = test_read_file(test_printf("%zu.log", i));
        assert_contains(log, test_printf("game%zu: 10 frames", i));
        assert_lacks(strchr(log, '\n'), "game");
    }
    const char *events = RUN_OK(HICCUP, "events", "--json");
    assert_contains(events, "\"hiccups_threshold\":200.0");
    assert_contains(events, "\"version\":\"7\"");
}
END_TEST

/* A daemon that has decided to leave still has its socket for a moment, and accepts nobody. */
static int listen_as_a_leaving_daemon(void)
{
    struct proto_address address;
    ck_assert(proto_address_set(&address, getenv("HICCUP_SOCKET"), ""));
    int fd = socket_listen(&address, 0600);
    ck_assert_int_ge(fd, 0);
    return fd;
}

static void await_caller(int listener)
{
    ck_assert_int_eq(poll(&(struct pollfd){listener, POLLIN, 0}, 1, PATIENCE_S * 1000), 1);
}

START_TEST(a_short_game_that_starts_as_the_daemon_leaves_keeps_its_frames)
{
    int listener = listen_as_a_leaving_daemon();
    uint64_t started_ns = monotonic_ns();
    pid_t launcher = process_start(ARGV(HICCUP, "run", GAME, "a", "exit"), "a.log", "a.log");
    await_caller(listener);
    /* Time enough for a game that was started at once to be over. */
    usleep(100000);
    close(listener);
    bool in_time = monotonic_ns() - started_ns < RPC_GREETING_MS * NS_PER_MS;
    ck_assert_int_eq(process_wait(launcher), 0);
    if (!in_time)
        test_skip("this machine is too busy to play a daemon that leaves");
    assert_contains(test_read_file("a.log"), "a: 100 frames");
}
END_TEST

START_TEST(a_daemon_that_never_answers_does_not_keep_the_game_from_starting)
{
    int listener = listen_as_a_leaving_daemon();
    pid_t launcher = start_waiting_game("a", false);
    close(listener);
    test_write_file("a", "");
    ck_assert_int_eq(process_wait(launcher), 0);
}
END_TEST

START_TEST(events_are_listed_although_the_daemon_leaves_as_it_is_asked)
{
    RUN_OK(HICCUP, "run", GAME, "a", "exit");
    int listener = listen_as_a_leaving_daemon();
    pid_t tool = process_start(ARGV(HICCUP, "events"), "out", "out");
    await_caller(listener);
    close(listener);
    ck_assert_int_eq(process_wait(tool), 0);
    assert_contains(test_read_file("out"), "session_end");
}
END_TEST

START_TEST(results_are_found_in_the_state_dir_of_the_config)
{
    test_write_file(CONFIG, test_printf("[daemon]\nstate_dir = %s\n", sandbox_path("elsewhere")));
    RUN_OK(HICCUP, "run", GAME, "a", "exit");
    WAIT_UNTIL(RUN(HICCUP, "status").status == 1);
    assert_contains(RUN_OK(HICCUP, "events"), "session_end");
    assert_contains(RUN(HICCUP, "status").out, "a: 0 waiting, 0 delivered, 0 rejected, 2 local");
}
END_TEST

/* A shipped game's backlog, anonymous id and consent are there. */
START_TEST(a_private_store_keeps_its_name)
{
    RUN_OK(HICCUP, "run", "--private", "--no-layer", "--app", "foobar", "true");
    ck_assert_str_eq(RUN_OK("ls", "state/hiccup/private"), "85944171f73967e8\n");
}
END_TEST

START_TEST(a_private_daemon_is_spared_for_a_launch_that_joins_at_the_last_moment)
{
    /* The first launch has seen no other user by the time that its summary fills this pipe. */
    ck_assert_int_eq(mkfifo("summary", 0600), 0);
    int summary = open("summary", O_RDWR | O_CLOEXEC), size = fcntl(summary, F_GETPIPE_SZ), held;
    char *bytes = test_keep(xcalloc(1, (size_t)size));
    ck_assert_int_gt(write(summary, bytes, (size_t)size - strlen("hiccup run: ")), 0);
    test_write_file(CONFIG, "");
    pid_t first = process_start(ARGV(PRIVATE, GAME, "first", "exit"), "first.log", "summary");
    WAIT_UNTIL(ioctl(summary, FIONREAD, &held) == 0 && held == size);

    pid_t daemon = daemon_of(first), second = start_waiting_game("second", true);
    /* Stopped, the second launcher cannot take over. */
    process_freeze(second);
    ck_assert_int_eq(read(summary, bytes, (size_t)size), size);
    ck_assert_int_eq(process_wait(first), 0);
    ck_assert_int_eq(kill(daemon, 0), 0);
    kill(second, SIGCONT);
    end_waiting_game("second", second);
}
END_TEST

START_TEST(a_launch_outwaits_a_daemon_that_still_holds_the_store)
{
    mkdir("state", 0700);
    mkdir("state/hiccup", 0700);
    int folder = open("state/hiccup", O_RDONLY | O_CLOEXEC);
    ck_assert_int_eq(flock(folder, LOCK_EX), 0);
    pid_t launcher = start_waiting_game("a", false), refused = daemon_of(launcher);
    WAIT_UNTIL(kill(refused, 0) != 0);
    close(folder);
    end_waiting_game("a", launcher);
}
END_TEST

START_TEST(a_sandbox_that_hides_the_runtime_dir_still_reaches_the_daemon)
{
    test_needs_file(MOCK_GAME);
    test_needs_program("bwrap");
    /* The outer one keeps this machine's own daemons out of the test. */
#define OUTER "bwrap", "--dev-bind", "/", "/", "--unshare-net", "--tmpfs", "/run"
#define INNER                                                                                   \
    "bwrap", "--dev-bind", "/", "/", "--tmpfs", sandbox_path("run"), "--unshare-pid", "--proc", \
        "/proc"
    if (RUN(OUTER, INNER, "true").status != 0)
        test_skip("bubblewrap may not nest here");
    unsetenv("HICCUP_SOCKET");
    struct outcome outcome = RUN(OUTER, HICCUP, "run", "--", INNER, MOCK_GAME, LAYER, "plain");
    assert_contains(outcome.err, "mock_game_64: 10 frames");
}
END_TEST

START_TEST(a_game_in_steams_container_reaches_the_system_service)
{
    test_needs_file(MOCK_GAME);
    test_needs_program("bwrap");
    if (RUN(OUTER, INNER, "true").status != 0)
        test_skip("bubblewrap may not nest here");
    /* Like Steam's, it has its own /run, and mounts the paths of that variable that exist. */
    test_write_file("container", "IFS=:; for path in $PRESSURE_VESSEL_FILESYSTEMS_RW; do\n"
                                 "    set -- --bind-try \"$path\" \"$path\" \"$@\"; done\n"
                                 "echo \"$PRESSURE_VESSEL_FILESYSTEMS_RW\"\n"
                                 "exec bwrap --unshare-user --dev-bind / / --tmpfs /run \"$@\"\n");
    const char *script = "\"$0\" --system --state-dir system 2>system.log & daemon=$!\n"
                         "until grep -q 'store in' system.log; do sleep 0.02; done\n"
                         "\"$@\"; kill $daemon; wait; rm system.log";
    unsetenv("HICCUP_SOCKET");
    setenv("PRESSURE_VESSEL_FILESYSTEMS_RW", "/mods", 1);
    struct outcome outcome = RUN(OUTER, "sh", "-c", script, HICCUPD, HICCUP, "run", "sh",
                                 "container", MOCK_GAME, LAYER, "plain");
    assert_contains(outcome.out, "/mods:/run/hiccup.sock\n");
    assert_contains(outcome.err, "mock_game_64: 10 frames");
    ck_assert_int_ne(access("state/hiccup/store.db", F_OK), 0);
}
END_TEST

START_TEST(a_linked_game_takes_a_given_version_and_keeps_its_name)
{
    assert_contains(RUN(HICCUP, "run", "--no-layer", "--app-version", "7", GAME, "a", "exit").err,
                    "a: 100 frames");
    assert_contains(RUN(HICCUP, "run", "--app", "b", GAME, "a", "exit").err, "a: 100 frames");
    const char *table = RUN_OK(HICCUP, "events");
    assert_contains(table, "a 7 (exit)");
    assert_contains(table, "a 1 (exit)");
}
END_TEST

START_TEST(skip_leaves_out_the_start_of_an_unmodified_game)
{
    test_needs_file(MOCK_GAME);
    ck_assert_str_eq(
        RUN_OK(HICCUP, "run", "--skip", "1min 500ms", "printenv", "HICCUP_SKIP_SECONDS"),
        "60.500000\n");
    assert_contains(RUN(HICCUP, "run", "--skip", "1h", MOCK_GAME, LAYER, "plain").err,
                    "no frames were recorded: the game ended within the time of --skip");
}
END_TEST

START_TEST(the_summary_counts_a_cut_window_or_says_that_it_lacks_one)
{
    bool cut_reports = _i;
    test_write_file(CONFIG, cut_reports ? "" : "[report]\ncut_reports = false\n");
    const char *summary = RUN(HICCUP, "run", GAME, "a", "pause").err;
    assert_contains(summary, cut_reports ? "a: 100 frames" : "a: 60 frames");
    if (cut_reports)
        assert_lacks(summary, "not covered");
    else
        assert_contains(summary, "  not covered: 40 frames in no stored report\n");
}
END_TEST

START_TEST(a_private_launch_ignores_the_users_daemon_and_leaves_no_process)
{
    struct rig rig = without_daemon();
    rig_start_daemon(&rig);
    ck_assert_int_eq(RUN(PRIVATE, GAME, "a", _i ? "crash" : "exit").status, _i ? 128 + SIGKILL : 0);
    ck_assert_str_eq(RUN_OK(HICCUP, "events", "--json", "--state-dir", "state/hiccup"), "");
    rig_stop_daemon(&rig);
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_str_eq(get_text(end, "end_reason"), _i ? "abnormal" : "exit");
    ck_assert_int_eq(get_int(end, "frames_total"), 100);
    rig_stop(&rig);
}
END_TEST

START_TEST(status_explains_a_private_daemon_while_its_game_plays)
{
    struct rig rig = without_daemon();
    receiver_set_fault(rig.receiver, (struct receiver_fault){.status = 401});
    rig_configure(&rig, _i ? test_printf("[daemon]\nstate_dir = %s//own", sandbox_path(".")) : "");
    pid_t launcher = start_waiting_game("a", true);
    WAIT_UNTIL(strstr(RUN(HICCUP, "status").out, "Events are kept but not delivered"));
    const char *text = RUN(HICCUP, "status").out;
    assert_contains(text, "Games     a ");
    assert_contains(text, "HTTP 401");
    assert_lacks(text, "No daemon");

    json_t *status = json_loads(RUN(HICCUP, "status", "--json").out, 0, NULL);
    json_t *daemons = json_object_get(status, "private_daemons");
    ck_assert_str_eq(get_text(status, "diagnosis"), "no_daemon");
    ck_assert_uint_eq(json_array_size(daemons), 1);
    ck_assert_str_eq(get_text(json_array_get(daemons, 0), "diagnosis"), "delivery_fault");
    const char *address =
        test_printf("HICCUP_SOCKET=%s", get_text(json_array_get(daemons, 0), "socket"));
    assert_contains(RUN_OK("env", address, HICCUP, "status", "--json"), "\"private_daemons\":[]");
    json_decref(status);

    end_waiting_game("a", launcher);
    assert_contains(RUN(HICCUP, "status").out, "No daemon");
    rig_stop(&rig);
}
END_TEST

START_TEST(what_an_endpoint_never_answers_goes_out_at_the_next_launch)
{
    struct rig rig = without_daemon();
    int mute = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    ck_assert(!bind(mute, (struct sockaddr *)&address, sizeof address) && !listen(mute, 8));
    getsockname(mute, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    test_write_file(CONFIG, test_printf("[segment]\nendpoint = http://127.0.0.1:%d/\nwrite_key = k",
                                        ntohs(address.sin_port)));
    RUN_OK(PRIVATE, GAME, "a", "exit");
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);

    /* Another game's config has another store. */
    rig_configure(&rig, "");
    RUN_OK("cp", CONFIG, "other.conf");
    RUN_OK(HICCUP, "run", "--private", "--config", "other.conf", "true");
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 0);
    RUN_OK(PRIVATE, "true");
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_total"), 100);
    rig_stop(&rig);
}
END_TEST

START_TEST(the_game_runs_although_the_daemon_cannot)
{
    static const struct {
        const char *config;
        const char *complaint;
    } faults[] = {
        {"[report]\nintervall = 1s\n", "intervall"},
        {"[daemon]\nstate_dir = /dev/null/state\n", "/dev/null/state"},
        {NULL, "hiccupd.conf"},
    };
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    unlink(CONFIG);
    if (faults[_i].config)
        test_write_file(CONFIG, faults[_i].config);
    struct outcome outcome = RUN(PRIVATE, GAME, "a", "exit");
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_str_eq(outcome.out, "played\n");
    assert_contains(outcome.err, "the daemon cannot run");
    assert_contains(outcome.err, faults[_i].complaint);
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
}
END_TEST

START_TEST(a_private_daemon_that_is_stuck_is_not_left_behind)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t launcher = start_waiting_game("a", true);
    kill(daemon_of(launcher), SIGSTOP);
    test_write_file("a", "");
    ck_assert_int_eq(process_wait(launcher), 0);
    assert_contains(test_read_file("a.log"), "not answer");
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
}
END_TEST

START_TEST(steams_libraries_are_for_the_game_alone)
{
    /* Libraries that the loader would refuse, in place of those that we need. */
    mkdir("steam", 0700);
    test_write_file("steam/libcurl.so.4", "");
    test_write_file("steam/libsqlite3.so.0", "");
    const char *folder = sandbox_path("steam"), *overlay = ":/no/gameoverlayrenderer.so";
    pid_t launcher =
        process_start(ARGV("env", test_printf("LD_LIBRARY_PATH=%s", folder),
                           test_printf("LD_PRELOAD=%s", overlay), PRIVATE, "sh", "-c",
                           "echo \"<$LD_LIBRARY_PATH|$LD_PRELOAD>\"; exec \"$0\" a wait", GAME),
                      "a.log", "a.log");
    await_line("a.log", "played");
    assert_contains(test_read_file("a.log"), test_printf("<%s|%s>", folder, overlay));
    pid_t daemon = daemon_of(launcher);
    await_line(test_printf("/proc/%d/comm", daemon), "hiccupd");
    ck_assert_int_eq(RUN("grep", "-qz", "^LD_", test_printf("/proc/%d/environ", daemon)).status, 1);
    end_waiting_game("a", launcher);
}
END_TEST

START_TEST(gl_and_no_layer_set_the_games_environment)
{
    const char *script = "echo \"$HICCUP/$GALLIUM_DRIVER\"";
    unsetenv("GALLIUM_DRIVER");
    ck_assert_str_eq(RUN_OK(HICCUP, "run", "--zink", "sh", "-c", script), "1/zink\n");
    ck_assert_str_eq(RUN_OK(HICCUP, "run", "--gl", "sh", "-c", script), "1/zink\n");
    setenv("HICCUP", "1", 1);
    ck_assert_str_eq(RUN_OK(HICCUP, "run", "--no-layer", "sh", "-c", script), "/\n");
}
END_TEST

START_TEST(a_short_game_without_session_events_is_not_taken_for_an_opengl_one)
{
    test_needs_file(MOCK_GAME);
    struct rig rig = without_daemon();
    rig_configure(&rig, _i ? "[app:mock_game_64]\nsession_events = false" : "session_events = no");
    const char *err = RUN(HICCUP, "run", "--", MOCK_GAME, LAYER, "plain").err;
    assert_contains(err, "with session_events = false");
    assert_lacks(err, "OpenGL");
    if (_i)
        assert_lacks(RUN(HICCUP, "run", "--app", "other", "true").err, "session_events");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, streams_arguments_and_the_exit_status_pass_through);
    tcase_add_test(quick, the_game_inherits_what_it_would_without_us);
    tcase_add_loop_test(quick, signals_reach_the_game, 0, 4);
    tcase_add_loop_test(quick, a_signal_to_the_process_group_reaches_the_game_once, 0, 4);
    tcase_add_test(quick, a_signal_to_the_group_reaches_a_game_that_has_left_it);
    tcase_add_loop_test(quick, the_game_runs_under_any_limit_on_file_sizes, 0, 2);
    tcase_add_loop_test(quick, the_game_runs_with_hardly_a_descriptor_to_spare, 5, 9);
    tcase_add_test(quick, the_game_runs_in_the_launchers_place_if_that_cannot_fork);
    tcase_add_test(quick, only_the_game_keeps_an_inherited_descriptor);
    tcase_add_test(quick, a_game_in_steams_container_reaches_the_system_service);
    tcase_add_test(quick, a_linked_game_takes_a_given_version_and_keeps_its_name);
    tcase_add_test(quick, skip_leaves_out_the_start_of_an_unmodified_game);
    tcase_add_loop_test(quick, the_summary_counts_a_cut_window_or_says_that_it_lacks_one, 0, 2);
    tcase_add_test(quick, ctrl_c_ends_the_game_and_spares_the_daemon);
    tcase_add_test(quick, wrong_usage_starts_nothing);
    tcase_add_test(quick, a_daemon_is_started_and_its_results_outlast_it);
    tcase_add_test(quick, launches_that_race_each_get_their_own_frames);
    tcase_add_test(quick, a_short_game_that_starts_as_the_daemon_leaves_keeps_its_frames);
    tcase_add_test(quick, a_daemon_that_never_answers_does_not_keep_the_game_from_starting);
    tcase_add_test(quick, events_are_listed_although_the_daemon_leaves_as_it_is_asked);
    tcase_add_test(quick, results_are_found_in_the_state_dir_of_the_config);
    tcase_add_test(quick, a_private_store_keeps_its_name);
    tcase_add_test(quick, a_private_daemon_is_spared_for_a_launch_that_joins_at_the_last_moment);
    tcase_add_test(quick, a_launch_outwaits_a_daemon_that_still_holds_the_store);
    tcase_add_test(quick, a_sandbox_that_hides_the_runtime_dir_still_reaches_the_daemon);
    tcase_add_loop_test(quick, a_private_launch_ignores_the_users_daemon_and_leaves_no_process, 0,
                        2);
    tcase_add_loop_test(quick, status_explains_a_private_daemon_while_its_game_plays, 0, 2);
    tcase_add_test(quick, what_an_endpoint_never_answers_goes_out_at_the_next_launch);
    tcase_add_loop_test(quick, the_game_runs_although_the_daemon_cannot, 0, 3);
    tcase_add_test(quick, steams_libraries_are_for_the_game_alone);
    tcase_add_test(soak, a_private_daemon_that_is_stuck_is_not_left_behind);
    tcase_add_test(quick, gl_and_no_layer_set_the_games_environment);
    tcase_add_loop_test(quick, a_short_game_without_session_events_is_not_taken_for_an_opengl_one,
                        0, 2);
}
