/* Several launches of `hiccup run` at once: their shared daemon, and their separate summaries. */
#include <sched.h>

#include "cli/query/rpc.h"
#include "tests/support/launches.h"
#include "tests/support/old_release.h"

#define PACED_GAME BUILD_DIR "/tests/support/programs/paced_game"

static pid_t start_paced_game(const char *name)
{
    const char *log = test_printf("%s.log", name);
    pid_t launcher = process_start(ARGV(HICCUP, "run", "--no-layer", PACED_GAME, name), log, log);
    await_line(log, "played");
    return launcher;
}

/* Fails unless the summary has each frame that the game submitted, and no other game. */
static void end_paced_game(const char *name, pid_t launcher)
{
    test_write_file(name, "");
    ck_assert_int_eq(process_wait(launcher), 0);
    const char *log = test_read_file(test_printf("%s.log", name));
    long frames = strtol(strstr(log, "submitted ") + strlen("submitted "), NULL, 10);
    const char *summary = strstr(log, "hiccup run: ");
    assert_contains(log, test_printf("hiccup run: %s: %ld frames", name, frames));
    assert_lacks(summary + 1, "hiccup run: ");
}

/* The pid of the daemon that answers, or 0. */
static pid_t current_daemon(void)
{
    json_t *status = json_loads(RUN(HICCUP, "status", "--json").out, 0, NULL);
    pid_t pid = (pid_t)json_integer_value(json_object_get(status, "pid"));
    json_decref(status);
    return pid;
}

static pid_t await_daemon_other_than(pid_t old)
{
    pid_t pid;
    WAIT_UNTIL((pid = current_daemon()) && pid != old);
    return pid;
}

START_TEST(a_launch_leaves_no_process_while_another_game_plays_on)
{
    bool private = _i;
    struct rig rig = without_daemon();
    pid_t first = start_waiting_game("first", private);
    pid_t second = start_waiting_game("second", private), daemon = daemon_of(first);
    end_waiting_game("first", first);
    assert_lacks(test_read_file("first.log"), "second");
    ck_assert_int_eq(process_wait(daemon), 0);
    end_waiting_game("second", second);
    assert_lacks(test_read_file("second.log"), "first");
    ck_assert(no_process_is_left());
    receiver_wait(rig.receiver, "session_end", 2);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, NULL)), 4);
    rig_stop(&rig);
}
END_TEST

START_TEST(every_frame_is_counted_once_through_a_chain_of_hand_overs)
{
    struct rig rig = without_daemon();
    /* The daemon then has two sockets to hand over. */
    bool default_addresses = _i;
    if (default_addresses) {
        if (unshare(CLONE_NEWNET) != 0)
            test_skip("needs a network namespace, to keep away from this user's own daemon");
        unsetenv("HICCUP_SOCKET");
        if (access(PROTO_SYSTEM_SOCKET, F_OK) == 0)
            test_skip("this machine runs the system service");
        test_write_file(CONFIG, "");
    }
    static const char *const names[] = {"a", "b", "c", "d"};
    pid_t launchers[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        launchers[i] = start_paced_game(names[i]);
    /* Each game ends while the daemon of the one before is handing over. */
    for (size_t i = 0; i < COUNT_OF(names); i++)
        end_paced_game(names[i], launchers[i]);
    WAIT_UNTIL(no_process_is_left());
    rig_stop(&rig);
}
END_TEST

START_TEST(a_successor_keeps_the_config_and_the_store)
{
    struct rig rig = without_daemon();
    rig_configure(&rig, test_printf("[daemon]\nstate_dir = %s", sandbox_path("chosen")));
    ck_assert_int_eq(rename(CONFIG, "chosen.conf"), 0);
    test_write_file(CONFIG, "");
    pid_t first = process_start(ARGV(HICCUP, "run", "--config", "chosen.conf", GAME, "a", "wait"),
                                "a.log", "a.log");
    await_line("a.log", "played");
    pid_t second = start_paced_game("b"), daemon = daemon_of(first);
    end_waiting_game("a", first);
    ck_assert_int_eq(process_wait(daemon), 0);
    end_paced_game("b", second);
    assert_account_balances(rig_event(&rig, "session_end", 1));
    ck_assert_int_ne(access("state/hiccup/store.db", F_OK), 0);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_daemon_stays_while_a_game_of_its_launch_plays_in_the_background)
{
    struct rig rig = without_daemon();
    RUN_OK(HICCUP, "run", "--no-layer", "sh", "-c",
           "\"$0\" a wait >a.log 2>&1 & until grep -qs played a.log; do sleep 0.01; done", GAME);
    pid_t daemon = current_daemon(), second = start_paced_game("b");
    ck_assert_int_eq(current_daemon(), daemon);
    test_write_file("a", "");
    ck_assert_int_eq(process_wait(daemon), 0);
    end_paced_game("b", second);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_daemon_stays_for_a_game_that_has_no_launcher)
{
    struct rig rig = without_daemon();
    pid_t launcher = start_waiting_game("a", false), daemon = await_daemon_other_than(0);
    pid_t game = process_start(ARGV(GAME, "b", "wait"), "b.log", NULL);
    await_line("b.log", "played");
    end_waiting_game("a", launcher);
    ck_assert_int_eq(current_daemon(), daemon);
    test_write_file("b", "");
    ck_assert_int_eq(process_wait(game), 0);
    ck_assert_int_eq(process_wait(daemon), 0);
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 1), "frames_total"), 100);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_stopped_launcher_is_not_made_the_successor)
{
    struct rig rig = without_daemon();
    pid_t first = start_waiting_game("a", false), second = start_paced_game("b");
    pid_t daemon = daemon_of(first);
    process_freeze(second);
    end_waiting_game("a", first);
    ck_assert_int_eq(current_daemon(), daemon);
    kill(second, SIGCONT);
    ck_assert_int_eq(process_wait(daemon), 0);
    end_paced_game("b", second);
    rig_stop(&rig);
}
END_TEST

START_TEST(any_launcher_replaces_a_daemon_that_has_gone)
{
    bool started_by_hand = _i;
    struct rig rig = without_daemon();
    if (started_by_hand)
        rig_start_daemon(&rig);
    pid_t first = start_waiting_game("a", false), second = start_paced_game("b");
    pid_t daemon = current_daemon();
    process_freeze(first);
    kill(daemon, SIGKILL);
    kill(first, SIGKILL);
    test_write_file("a", "");
    rig.daemon = 0;
    /* More often than a daemon that cannot run is tried. */
    for (int i = 0; i < 4; i++) {
        daemon = await_daemon_other_than(daemon);
        kill(daemon, SIGTERM);
    }
    await_daemon_other_than(daemon);
    test_write_file("b", "");
    ck_assert_int_eq(process_wait(second), 0);

    const char *log = test_read_file("b.log");
    long frames = strtol(strstr(log, "submitted ") + strlen("submitted "), NULL, 10);
    assert_contains(RUN_OK(HICCUP, "events", "--json", "--app", "b"),
                    test_printf("\"frames_total\":%ld,", frames));
    assert_contains(log, "hiccup run: b: ");
    assert_lacks(log, "hiccup run: a: ");
    rig_stop(&rig);
}
END_TEST

START_TEST(forget_finds_the_store_of_a_daemon_that_replaced_one_of_0_1_0)
{
    struct rig rig = old_rig_start("");
    test_write_file("chosen.conf",
                    test_printf("[daemon]\nstate_dir = %s\n", sandbox_path("chosen")));
    pid_t launcher =
        process_start(ARGV(HICCUP, "run", "--no-layer", "--config", "chosen.conf", PACED_GAME, "a"),
                      "a.log", "a.log");
    await_line("a.log", "played");
    rig_kill_daemon(&rig);
    WAIT_UNTIL(access("chosen/store.db", F_OK) == 0);
    test_write_file("a", "");
    ck_assert_int_eq(process_wait(launcher), 0);
    assert_contains(RUN_OK(HICCUP, "events", "--state-dir", "chosen"), "session_end");
    RUN_OK(HICCUP, "forget");
    assert_lacks(RUN_OK(HICCUP, "events", "--state-dir", "chosen"), "session_end");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_summary_has_only_the_sessions_of_its_own_launch)
{
    struct rig rig = rig_start("");
    /* Without the variable, the game is as one of 0.1.0, which does not name its launch. */
    const char *script = _i ? "unset HICCUP_LAUNCH_ID; \"$0\" own; :" : "\"$0\" own; :";
    pid_t launcher = process_start(
        ARGV(HICCUP, "run", "--no-layer", "sh", "-c", script, PACED_GAME), "own.log", "own.log");
    await_line("own.log", "played");
    RUN_OK(GAME, "unlaunched", "exit");
    RUN_OK(HICCUP, "run", "--no-layer", GAME, "launched", "exit");
    end_paced_game("own", launcher);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_game_that_does_not_name_its_launch_is_known_after_its_end)
{
    assert_contains(RUN(HICCUP, "run", "env", "-u", "HICCUP_LAUNCH_ID", GAME, "a", "exit").err,
                    "a: 100 frames");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, a_launch_leaves_no_process_while_another_game_plays_on, 0, 2);
    tcase_add_loop_test(quick, every_frame_is_counted_once_through_a_chain_of_hand_overs, 0, 2);
    tcase_add_test(quick, a_successor_keeps_the_config_and_the_store);
    tcase_add_test(quick, a_daemon_stays_while_a_game_of_its_launch_plays_in_the_background);
    tcase_add_test(quick, a_daemon_stays_for_a_game_that_has_no_launcher);
    tcase_add_test(quick, a_stopped_launcher_is_not_made_the_successor);
    tcase_add_loop_test(quick, any_launcher_replaces_a_daemon_that_has_gone, 0, 2);
    tcase_add_test(quick, forget_finds_the_store_of_a_daemon_that_replaced_one_of_0_1_0);
    tcase_add_loop_test(quick, a_summary_has_only_the_sessions_of_its_own_launch, 0, 2);
    tcase_add_test(quick, a_game_that_does_not_name_its_launch_is_known_after_its_end);
}
