/* The differential timer in a session, and `hiccup dt`. The test's own process is the game. */
#include <hiccup.h>
#include <hiccup_dt.h>
#include <sys/wait.h>

#include "cli/query/rpc.h"
#include "tests/support/rig.h"

#define ENDLESS "--samples", "100000", "--warmup", "0", "--rounds", "1000"
#define PLAY_UNTIL(condition) WAIT_UNTIL((play(20), (condition)))

static double frame_ms(void)
{
    double ms = hiccup_dt_zone("background") ? 5 : 0;
    ms += hiccup_dt_zone("shadows") ? 3 : 0;
    return ms + (hiccup_dt_zone("\"models\"") ? 7 : 0);
}

static void play(unsigned frames)
{
    while (frames--)
        hiccup_dt_slice_ms(frame_ms());
}

static void join(const char *app, bool allow_remote)
{
    hiccup_dt_set_printing(false);
    hiccup_dt_allow_remote(allow_remote);
    ck_assert_int_eq(hiccup_init(app, "1"), 0);
    play(1);
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
}

static pid_t start_tool(const char *const argv[])
{
    unlink("out");
    unlink("err");
    return process_start(argv, "out", "err");
}

static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

static struct outcome play_until_end_of(pid_t tool)
{
    PLAY_UNTIL(has_ended(tool));
    return (struct outcome){process_wait(tool), test_read_file("out"), test_read_file("err")};
}

#define DT(...) play_until_end_of(start_tool(ARGV(HICCUP, "dt", __VA_ARGS__)))

static void assert_failed(struct outcome outcome, const char *message)
{
    assert_contains(outcome.err, message);
    ck_assert_int_eq(outcome.status, 1);
    ck_assert_str_eq(outcome.out, "");
}

/* Leaves a run under way that would outlast the test's patience, with a zone off. */
static pid_t start_endless_run(void)
{
    pid_t tool = start_tool(ARGV(HICCUP, "dt", ENDLESS, "--timeout", "600"));
    PLAY_UNTIL(frame_ms() < 15);
    return tool;
}

static void assert_run_is_given_up(void)
{
    WAIT_UNTIL((play(1), !hiccup_dt_running()));
    ck_assert_double_eq(frame_ms(), 15);
}

/* Frames of a run take 40 ms, and reach the client `lag` frames after their slice. */
START_TEST(no_frame_of_a_run_is_reported)
{
    static const struct {
        int lag;
        int init_frame;
    } cases[] = {{0, 0}, {1, 0}, {3, 0}, {0, 35}, {1, 42}};
    int lag = cases[_i].lag;
    struct rig rig = rig_start("interval = 100ms\npartial = true");
    hiccup_dt_set_printing(false);
    hiccup_dt_set_sample_count(2);
    hiccup_dt_set_warmup_runs(1);
    for (int frame = 0; frame < 80; frame++) {
        if (frame == 30)
            hiccup_dt_start();
        double ms = frame_ms();
        if (frame == cases[_i].init_frame)
            hiccup_init("game", "1");
        uint64_t ns = frame - lag > 30 && frame - lag <= 42 ? MS(40) : MS(10);
        hiccup_frame_submit(ns, ns);
        /* Play must count again even if the game never slices after the run. */
        if (!hiccup_dt_results_ready())
            hiccup_dt_slice_ms(ms);
        ck_assert_int_eq(hiccup_dt_results_ready(), frame >= 42);
    }
    hiccup_shutdown();

    json_t *end = rig_event(&rig, "session_end", 0);
    assert_account_balances(end);
    ck_assert_int_eq(get_int(end, "frames_total"), (cases[_i].init_frame ? 0 : 31) + 37 - 3);
    size_t index;
    json_t *report;
    json_array_foreach (receiver_wait(rig.receiver, "performance_report", 3), index, report) {
        assert_float(get_member(report, "properties"), "max_frame_time", 10);
    }
    rig_stop(&rig);
}
END_TEST

START_TEST(the_tool_prints_the_table_and_leaves_the_games_own_state_alone)
{
    struct rig rig = rig_start("");
    join("game", true);
    struct outcome outcome = DT("--samples", "5");
    ck_assert_int_eq(outcome.status, 0);
    assert_contains(outcome.out, "\nw/o shadows:    12.0 (-20%) 12.0 (-20%) 12.0 (-20%) 0.00\n");
    assert_contains(outcome.err, "60 of 60 frames");
    ck_assert(!hiccup_dt_results_ready() && !hiccup_dt_running());
    assert_contains(DT("--fps").out, "w/o shadows:    83.3 (+25%)");
    rig_stop(&rig);
}
END_TEST

START_TEST(the_tool_prints_json)
{
    struct rig rig = rig_start("");
    hiccup_dt_set_warmup_runs(2);
    join("game", true);
    json_t *report = json_loads(DT("--samples", "12", "--rounds", "4", "--json").out, 0, NULL);
    ck_assert_str_eq(get_text(report, "app"), "game");
    ck_assert_int_eq(get_int(report, "samples"), 12);
    ck_assert_int_eq(get_int(report, "warmup"), 2);
    ck_assert_int_eq(get_int(report, "rounds"), 4);
    json_t *results = get_member(report, "results"), *models = json_array_get(results, 3);
    ck_assert_uint_eq(json_array_size(results), 4);
    assert_float(json_array_get(results, 0), "median_ms", 15);
    ck_assert_str_eq(get_text(models, "name"), "\"models\"");
    assert_float(models, "mean_ms", 8);
    assert_float(models, "saving_low_ms", 7);
    ck_assert(json_is_true(get_member(models, "significant")));
    json_decref(report);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_game_is_measured_only_while_it_allows_it)
{
    assert_failed(DT("--json"), "is hiccupd running?");
    struct rig rig = rig_start("");
    assert_failed(DT("--json"), "no game is connected");
    join("game", false);
    assert_failed(DT("--json"), "hiccup_dt_allow_remote(true)");
    hiccup_dt_allow_remote(true);
    assert_failed(DT("--app", "other"), "no game named 'other'");
    pid_t tool = start_endless_run();
    hiccup_dt_allow_remote(false);
    assert_failed(play_until_end_of(tool), "does not allow");
    assert_run_is_given_up();
    rig_stop(&rig);
}
END_TEST

START_TEST(interrupting_the_tool_turns_every_zone_on)
{
    struct rig rig = rig_start("");
    join("game", true);
    pid_t tool = start_endless_run();
    ck_assert_uint_eq(hiccup_frame_submit(1, 1), 0);
    assert_failed(RUN(HICCUP, "dt"), "another 'hiccup dt'");
    kill(tool, _i ? SIGKILL : SIGINT);
    process_wait(tool);
    assert_run_is_given_up();
    WAIT_UNTIL(hiccup_frame_submit(1, 1));
    ck_assert_int_eq(DT("--samples", "1").status, 0);
    rig_stop(&rig);
}
END_TEST

START_TEST(losing_the_daemon_turns_every_zone_on)
{
    struct rig rig = rig_start("");
    join("game", true);
    pid_t tool = start_endless_run();
    rig_kill_daemon(&rig);
    ck_assert_int_eq(process_wait(tool), 1);
    /* The second time, the game finds a new daemon before it misses the old one. */
    if (_i)
        rig_start_daemon(&rig);
    assert_run_is_given_up();
    rig_stop(&rig);
}
END_TEST

START_TEST(the_games_own_run_comes_first)
{
    struct rig rig = rig_start("");
    join("game", true);
    pid_t tool = start_endless_run();
    hiccup_dt_set_sample_count(100000);
    hiccup_dt_start();
    assert_failed(play_until_end_of(tool), "the game cancelled the run");
    assert_failed(DT("--json"), "a run of its own");
    ck_assert(hiccup_dt_running());
    rig_stop(&rig);
}
END_TEST

START_TEST(a_run_ends_with_its_session_and_the_next_one_can_be_measured)
{
    struct rig rig = rig_start("");
    join("game", true);
    pid_t tool = start_endless_run();
    hiccup_shutdown();
    assert_run_is_given_up();
    assert_failed(play_until_end_of(tool), "cannot measure game");
    join("again", true);
    ck_assert_int_eq(DT("--app", "again", "--samples", "1").status, 0);
    rig_stop(&rig);
}
END_TEST

START_TEST(the_tool_gives_up_on_a_game_that_makes_no_frames)
{
    struct rig rig = rig_start("");
    join("game", true);
    assert_failed(RUN(HICCUP, "dt", "--timeout", "0.1"), "no frame for 0.1 s");
    rig_stop(&rig);
}
END_TEST

static void be_second_game(void *unused)
{
    (void)unused;
    play(1);
    if (hiccup_dt_running() || hiccup_init("second", "1") != 0)
        exit(1);
    play(1);
    hiccup_flush(PATIENCE_S * 1000);
    test_write_file("joined", "yes");
    for (;; usleep(1000))
        play(20);
}

START_TEST(a_forked_child_leaves_the_run_and_can_be_picked_as_a_game_of_its_own)
{
    struct rig rig = rig_start("");
    join("game", true);
    start_endless_run();
    pid_t second = process_fork(be_second_game, NULL);
    WAIT_UNTIL(*test_read_file("joined"));
    struct outcome outcome = RUN(HICCUP, "dt");
    assert_failed(outcome, "several games");
    assert_contains(outcome.err, test_printf("second (pid %d): allows runs", second));
    assert_contains(RUN_OK(HICCUP, "dt", "--json", "--pid", test_printf("%d", second)), "second");
    play(1);
    ck_assert(hiccup_dt_running());
    kill(second, SIGKILL);
    process_wait(second);
    rig_stop(&rig);
}
END_TEST

START_TEST(wrong_options_are_named)
{
    static const char *const wrong[][2] = {
        {"--samples", "0"}, {"--rounds", "1001"}, {"--warmup", "-1"}, {"--json", "stray"}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        struct outcome outcome = RUN(HICCUP, "dt", wrong[i][0], wrong[i][1]);
        ck_assert_int_eq(outcome.status, 2);
        assert_contains(outcome.err, test_printf("'%s'", wrong[i][1]));
    }
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, no_frame_of_a_run_is_reported, 0, 5);
    tcase_add_test(quick, the_tool_prints_the_table_and_leaves_the_games_own_state_alone);
    tcase_add_test(quick, the_tool_prints_json);
    tcase_add_test(quick, a_game_is_measured_only_while_it_allows_it);
    tcase_add_loop_test(quick, interrupting_the_tool_turns_every_zone_on, 0, 2);
    tcase_add_loop_test(quick, losing_the_daemon_turns_every_zone_on, 0, 2);
    tcase_add_test(quick, the_games_own_run_comes_first);
    tcase_add_test(quick, a_run_ends_with_its_session_and_the_next_one_can_be_measured);
    tcase_add_test(quick, the_tool_gives_up_on_a_game_that_makes_no_frames);
    tcase_add_test(quick, a_forked_child_leaves_the_run_and_can_be_picked_as_a_game_of_its_own);
    tcase_add_test(quick, wrong_options_are_named);
}
