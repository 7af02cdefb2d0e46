/* Consent, the sample and the daily cap, from the game to the receiver. */
#include <hiccup.h>

#include "daemon/store/policy.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

/* The bystander has no such rules, and the same receiver. */
#define BYSTANDER \
    "\n[app:bystander]\nrequire_consent = false\nsample_rate = 1\nmax_events_per_day = 0"

static struct rig rig;

static void start(const char *segment_settings)
{
    rig = rig_start(test_printf("interval = 1s\n[segment]\n%s" BYSTANDER, segment_settings));
}

/* And 20 frames more, since a report waits for the GPU times that later frames may bring. */
static void play_reports(unsigned count)
{
    play_frames(count * 100 + 20, MS(10));
}

static void launch(void)
{
    ck_assert_int_eq(hiccup_init("chess", "1.0"), 0);
}

static void restart_daemon(void)
{
    rig_stop_daemon(&rig);
    rig_start_daemon(&rig);
}

static const char *stored(void)
{
    return RUN_OK(HICCUP, "events", "--app", "chess");
}

static void play_as_bystander(void *context)
{
    (void)context;
    hiccup_init("bystander", "1.0");
    play_frames(1, MS(10));
}

static size_t count_received(const char *app, const char *name)
{
    json_t *events = receiver_events(rig.receiver, name);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *context = get_member(json_array_get(events, i), "context");
        count += !strcmp(get_text(get_member(context, "app"), "name"), app);
    }
    return count;
}

/* To see that nothing is sent: a later game's events go out, and then the daemon is stopped. */
static void give_the_daemon_its_chance(void)
{
    size_t before = count_received("bystander", "session_end");
    ck_assert_int_eq(process_wait(process_fork(play_as_bystander, NULL)), 0);
    WAIT_UNTIL(count_received("bystander", "session_end") > before);
    restart_daemon();
}

static void assert_no_request_names_the_game_from(size_t first)
{
    for (size_t i = first; i < receiver_request_count(rig.receiver); i++)
        assert_lacks(get_text(receiver_request(rig.receiver, i), "body"), "chess");
}

START_TEST(nothing_leaves_until_required_consent_is_granted)
{
    start("require_consent = true");
    launch();
    play_reports(2);
    hiccup_shutdown();
    restart_daemon();
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 0);
    give_the_daemon_its_chance();
    give_the_daemon_its_chance();
    assert_no_request_names_the_game_from(0);
    ck_assert_uint_eq(count_occurrences(stored(), "waiting"), 4);

    launch();
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    hiccup_shutdown();
    WAIT_UNTIL(count_received("chess", NULL) == 6);

    restart_daemon();
    launch();
    play_reports(1);
    WAIT_UNTIL(count_received("chess", "performance_report") == 3);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_denial_with_a_backlog_waiting_ends_all_requests_for_good)
{
    start(_i ? "require_consent = true" : "");
    launch();
    hiccup_set_user_id("secret-user");
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    play_reports(1);
    json_t *first = json_array_get(receiver_wait(rig.receiver, "performance_report", 1), 0);
    const char *id = get_text(first, "anonymousId");
    receiver_down(rig.receiver);
    play_reports(3);
    ck_assert_uint_ge(count_occurrences(stored(), "waiting"), 3);

    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    play_frames(130, MS(10));
    hiccup_window_stats window;
    ck_assert_int_eq(hiccup_window(&window, sizeof window), 0);
    ck_assert_uint_eq(window.frames, 30);
    ck_assert_int_eq(RUN("grep", "-rqaF", "-e", id, "-e", "secret-user", STOCK_DIR).status, 1);

    size_t requests = receiver_request_count(rig.receiver);
    receiver_up(rig.receiver);
    rig_kill_daemon(&rig);
    rig_start_daemon(&rig);
    WAIT_UNTIL(hiccup_flush(1000) == 0);
    play_reports(2);
    hiccup_shutdown();
    restart_daemon();
    launch();
    play_reports(2);
    ck_assert_uint_eq(receiver_request_count(rig.receiver), requests);
    give_the_daemon_its_chance();
    assert_no_request_names_the_game_from(requests);
    assert_contains(stored(), "No stored event");

    WAIT_UNTIL(hiccup_flush(1000) == 0);
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    play_reports(1);
    json_t *next = json_array_get(receiver_wait(rig.receiver, "performance_report", 2), 1);
    ck_assert_str_ne(get_text(next, "anonymousId"), id);
    rig_stop(&rig);
}
END_TEST

START_TEST(forget_with_no_daemon_leaves_nothing_of_a_session_that_was_open)
{
    start("");
    launch();
    hiccup_set_user_id("secret-user");
    play_reports(1);
    receiver_wait(rig.receiver, "performance_report", 1);
    rig_stop_daemon(&rig);
    hiccup_shutdown();
    RUN_OK(HICCUP, "forget");
    ck_assert_int_eq(RUN("grep", "-rqaF", "secret-user", STOCK_DIR).status, 1);

    size_t requests = receiver_request_count(rig.receiver);
    rig_start_daemon(&rig);
    give_the_daemon_its_chance();
    assert_no_request_names_the_game_from(requests);
    rig_stop(&rig);
}
END_TEST

START_TEST(only_players_in_the_sample_are_sent_with_the_lower_rate_on_each_event)
{
    double game_rate = _i ? 0.25 : 0.75, rate = _i ? 0.25 : 0.5;
    start("sample_rate = 0.5\n[report]\nsession_events = false");
    size_t selected = 0, players = 16;
    for (size_t player = 0; player < players; player++) {
        const char *id = test_printf("player-%zu", player);
        launch();
        hiccup_set_anonymous_id(id);
        hiccup_set_sample_rate(game_rate);
        play_reports(1);
        hiccup_shutdown();
        if (!policy_in_sample(id, rate))
            continue;
        json_t *event = json_array_get(receiver_wait(rig.receiver, NULL, selected + 1), selected);
        ck_assert_str_eq(get_text(event, "anonymousId"), id);
        assert_float(get_member(event, "properties"), "sample_rate", rate);
        selected++;
    }
    ck_assert(selected > 0 && selected < players);
    ck_assert_uint_eq(count_occurrences(stored(), "local"), players - selected);
    rig_stop(&rig);
}
END_TEST

static void play_and_crash(void *context)
{
    (void)context;
    hiccup_init("chess", "1.0");
    play_reports(1);
    raise(SIGKILL);
}

START_TEST(the_daily_cap_holds_across_a_restart_and_still_lets_a_crash_through)
{
    int64_t day = unix_ms() / 86400000;
    start("max_events_per_day = 10");
    launch();
    play_reports(5);
    hiccup_shutdown();
    restart_daemon();
    launch();
    play_reports(5);
    hiccup_shutdown();
    for (size_t crash = 1; crash <= 2; crash++) {
        process_wait(process_fork(play_and_crash, NULL));
        WAIT_UNTIL(count_occurrences(stored(), "abnormal") == crash);
    }
    WAIT_UNTIL(!strstr(stored(), "waiting"));
    if (unix_ms() / 86400000 != day)
        test_skip("ran across midnight");

    json_t *events = receiver_events(rig.receiver, NULL);
    ck_assert_uint_eq(json_array_size(events), 10);
    ck_assert_str_eq(get_text(get_member(json_array_get(events, 9), "properties"), "end_reason"),
                     "abnormal");
    ck_assert_uint_eq(count_occurrences(stored(), "local"), 10);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, nothing_leaves_until_required_consent_is_granted);
    tcase_add_loop_test(quick, a_denial_with_a_backlog_waiting_ends_all_requests_for_good, 0, 2);
    tcase_add_loop_test(
        quick, only_players_in_the_sample_are_sent_with_the_lower_rate_on_each_event, 0, 2);
    tcase_add_test(quick, forget_with_no_daemon_leaves_nothing_of_a_session_that_was_open);
    tcase_add_test(quick, the_daily_cap_holds_across_a_restart_and_still_lets_a_crash_through);
}
