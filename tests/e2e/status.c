/* `hiccup status` on what the config and the store hold back. daemon.c follows a game's start. */
#include <hiccup.h>

#include "tests/support/playtest.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

static bool diagnosis_is(const char *word)
{
    return !strcmp(get_text(parse_output(RUN(HICCUP, "status", "--json").out), "diagnosis"), word);
}

static const struct {
    const char *settings, *diagnosis, *advice;
} policies[] = {
    {"[app:chess]\nenabled = false", "disabled", "remove 'enabled = false' from [app:chess]"},
    {"[segment]\nsample_rate = 0", "sampled_out", "raise sample_rate"},
    {"[segment]\nmax_events_per_day = 2", "capped", "raise max_events_per_day"},
};

START_TEST(a_setting_that_holds_events_back_is_named)
{
    struct rig rig = rig_start(test_printf("interval = 1s\n%s", policies[_i].settings));
    hiccup_init("chess", "1");
    play_frames(500, MS(10));
    WAIT_UNTIL(diagnosis_is(policies[_i].diagnosis));
    assert_contains(RUN_OK(HICCUP, "status"), policies[_i].advice);
    hiccup_shutdown();
    rig_stop(&rig);
}
END_TEST

START_TEST(events_that_wait_for_consent_are_named_after_the_game_has_ended)
{
    struct rig rig = rig_start("[segment]\nrequire_consent = true");
    hiccup_init("chess", "1");
    play_frames(1, MS(10));
    hiccup_shutdown();
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "status"), "chess: 2 waiting"));
    ck_assert(diagnosis_is("no_consent"));
    rig_stop(&rig);
}
END_TEST

static void play_as_nobody(void *unused)
{
    (void)unused;
    if (setgid(65534) != 0 || setuid(65534) != 0 || hiccup_init("chess", "1") != 0)
        _exit(1);
    play_frames(1, MS(10));
    pause();
}

START_TEST(root_is_not_told_one_players_consent_for_another)
{
    if (geteuid() != 0)
        test_skip("needs root");
    setenv("HICCUP_SOCKET", test_printf("@hiccup-test-%d", getpid()), 1);
    struct receiver *receiver = receiver_start();
    test_write_file("hiccupd.conf",
                    test_printf("[segment]\nrequire_consent = true\nwrite_key = key\nendpoint = %s",
                                receiver_url(receiver)));
    pid_t daemon = process_start(
        ARGV(HICCUPD, "--system", "--config", "hiccupd.conf", "--state-dir", sandbox_path("state")),
        "hiccupd.log", "hiccupd.log");
    WAIT_UNTIL(strstr(rig_log(), "store in"));
    hiccup_init("chess", "1");
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "status"), "0 local only; consent denied\n"));
    hiccup_shutdown();

    pid_t game = process_fork(play_as_nobody, NULL);
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "status"), "; played by uid 65534\n"));
    ck_assert(diagnosis_is("no_consent"));
    kill(game, SIGKILL);
    process_wait(game);
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "status"), "Games     none"));
    ck_assert(diagnosis_is("no_consent"));
    kill(daemon, SIGTERM);
    ck_assert_int_eq(process_wait(daemon), 0);
    receiver_stop(receiver);
}
END_TEST

START_TEST(status_does_not_call_a_damaged_store_empty)
{
    assert_contains(RUN(HICCUP, "status").out, "Events    none\n");
    RUN_OK("mkdir", "-p", STOCK_DIR);
    test_write_file(STOCK_FILE, "rubbish");
    assert_contains(strstr(RUN(HICCUP, "status").out, "Events    unknown: "), "is damaged");
}
END_TEST

START_TEST(a_player_is_shown_the_ids_that_were_sent_also_with_no_daemon)
{
    struct rig rig = rig_start("");
    hiccup_init("chess", "1");
    if (_i) {
        hiccup_set_anonymous_id("the-games-own");
        hiccup_set_user_id("ada");
    }
    play_frames(1, MS(10));
    hiccup_shutdown();
    json_t *sent = json_array_get(receiver_wait(rig.receiver, "session_end", 1), 0);
    const char *line = test_printf("  anonymous id %s%s\n", get_text(sent, "anonymousId"),
                                   _i ? ", user id ada" : "");
    assert_contains(RUN_OK(HICCUP, "status"), line);
    rig_stop(&rig);
    assert_contains(RUN(HICCUP, "status").out, line);
    RUN_OK(HICCUP, "forget");
    assert_lacks(RUN(HICCUP, "status").out, " id ");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, a_setting_that_holds_events_back_is_named, 0, COUNT_OF(policies));
    tcase_add_test(quick, events_that_wait_for_consent_are_named_after_the_game_has_ended);
    tcase_add_loop_test(quick, a_player_is_shown_the_ids_that_were_sent_also_with_no_daemon, 0, 2);
    tcase_add_test(quick, root_is_not_told_one_players_consent_for_another);
    tcase_add_test(quick, status_does_not_call_a_damaged_store_empty);
}
