/* Today's programs beside those of release 0.1.0, and on the store that its daemon wrote. */
#include <hiccup.h>

#include "tests/support/old_release.h"
#include "tests/support/playtest.h"

#define SETTINGS "interval = 1s"
#define WITH_CONSENT SETTINGS "\n[segment]\nrequire_consent = true"

/* Two windows, of which the first has one hiccup, and 30 frames of a third. */
#define FRAMES_REPORTED 191
#define FRAMES_OPEN 30

static struct old_game play_old_game(const char *app)
{
    struct old_game game = old_game_start(app);
    OLD_GAME_CALL(&game, "grant", "user ada", "string scene harbour", "int player_count 7",
                  "frames 1 100", "frames 220 10", "flush");
    return game;
}

static void assert_is_report(const json_t *event, int index)
{
    const json_t *report = get_member(event, "properties");
    ck_assert_str_eq(get_text(event, "event"), "performance_report");
    ck_assert_str_eq(get_text(event, "userId"), "ada");
    ck_assert_int_eq(get_int(report, "report_index"), index);
    ck_assert_int_eq(get_int(report, "samples_amount"), index ? 100 : 91);
    ck_assert_int_eq(get_int(report, "hiccups_in_thousand_frames"), index ? 0 : 1);
    assert_float(report, "max_frame_time", index ? 10 : 100);
    assert_float(report, "total_time", 1);
    ck_assert_str_eq(get_text(report, "scene"), "harbour");
    ck_assert_int_eq(get_int(report, "player_count"), 7);
}

static void assert_session_arrives(const struct rig *rig, const char *end_reason, int tail)
{
    json_t *end = rig_event(rig, "session_end", 0);
    ck_assert_str_eq(get_text(end, "end_reason"), end_reason);
    ck_assert_int_eq(get_int(end, "frames_reported"), FRAMES_REPORTED);
    ck_assert_int_eq(get_int(end, "frames_tail"), tail);
    ck_assert_int_eq(get_int(end, "frames_total"), FRAMES_REPORTED + tail);
    assert_account_balances(end);

    json_t *reports = receiver_wait(rig->receiver, "performance_report", 2);
    ck_assert_uint_eq(json_array_size(reports), 2);
    for (int i = 0; i < 2; i++)
        assert_is_report(json_array_get(reports, (size_t)i), i);
    assert_events_match_schema(receiver_events(rig->receiver, NULL));
}

START_TEST(an_old_game_reports_to_todays_daemon)
{
    struct rig rig = rig_start(WITH_CONSENT);
    struct old_game game = play_old_game("chess");
    (_i ? old_game_kill : old_game_exit)(&game);
    assert_session_arrives(&rig, _i ? "abnormal" : "exit", FRAMES_OPEN);
    rig_stop(&rig);
}
END_TEST

START_TEST(todays_game_reports_to_the_old_daemon)
{
    struct rig rig = old_rig_start(WITH_CONSENT);
    ck_assert_int_eq(hiccup_init("chess", "1.0"), 0);
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    hiccup_set_user_id("ada");
    hiccup_set_string("scene", "harbour");
    hiccup_set_int("player_count", 7);
    play_frames(1, MS(100));
    play_frames(220, MS(10));
    hiccup_shutdown();
    assert_session_arrives(&rig, "exit", FRAMES_OPEN);
    rig_stop(&rig);
}
END_TEST

START_TEST(an_upgrade_in_mid_game_counts_each_frame_once)
{
    struct rig rig = old_rig_start(SETTINGS);
    struct old_game game = play_old_game("chess");
    rig_stop_daemon(&rig);
    OLD_GAME_CALL(&game, "frames 5 10");
    rig_start_daemon(&rig);
    OLD_GAME_CALL(&game, "flush", "frames 5 10");
    old_game_exit(&game);
    assert_session_arrives(&rig, "exit", FRAMES_OPEN + 10);
    rig_stop(&rig);
}
END_TEST

/* Leaves a store with a denial for go, and for chess a grant, waiting events and a checkpoint. */
static struct rig write_old_store(void)
{
    struct rig rig = old_rig_start(WITH_CONSENT);
    receiver_down(rig.receiver);
    struct old_game denier = old_game_start("go");
    OLD_GAME_CALL(&denier, "deny", "frames 1 10", "flush");
    old_game_exit(&denier);
    struct old_game game = play_old_game("chess");
    rig_stop_daemon(&rig);
    old_game_kill(&game);
    receiver_up(rig.receiver);
    return rig;
}

static json_t *stored_events(const char *app)
{
    return parse_lines(RUN_OK(HICCUP, "events", "--json", "--app", app));
}

START_TEST(what_the_old_daemon_stored_is_listed_and_delivered_unchanged)
{
    struct rig rig = write_old_store();
    json_t *stored = stored_events("chess");
    ck_assert_uint_eq(json_array_size(stored), 3);
    ck_assert_str_eq(get_text(json_array_get(stored, 0), "event"), "session_start");
    for (int i = 0; i < 2; i++)
        assert_is_report(json_array_get(stored, (size_t)i + 1), i);

    /* Nothing is sent without the old grant, and the session's end comes from the checkpoint. */
    rig_start_daemon(&rig);
    assert_session_arrives(&rig, "unknown", FRAMES_OPEN);
    json_t *received = receiver_events(rig.receiver, NULL);
    ck_assert_uint_eq(json_array_size(received), 4);
    for (size_t i = 0; i < json_array_size(stored); i++) {
        json_t *sent = test_keep(json_deep_copy(json_array_get(received, i)));
        json_object_del(sent, "sentAt");
        json_object_del(sent, "originalTimestamp");
        ck_assert_msg(json_equal(sent, json_array_get(stored, i)), "event %zu has changed", i);
    }
    ck_assert_str_eq(get_text(json_array_get(received, 3), "anonymousId"),
                     get_text(json_array_get(stored, 0), "anonymousId"));
    rig_stop(&rig);
}
END_TEST

START_TEST(a_denial_that_the_old_daemon_stored_still_holds)
{
    struct rig rig = write_old_store();
    rig_configure(&rig, SETTINGS);
    rig_start_daemon(&rig);
    static const char *const apps[] = {"go", "never-asked"};
    for (size_t i = 0; i < COUNT_OF(apps); i++) {
        struct old_game game = old_game_start(apps[i]);
        OLD_GAME_CALL(&game, "frames 120 10", "flush");
        old_game_exit(&game);
    }
    rig_stop(&rig);
    ck_assert_uint_eq(json_array_size(stored_events("go")), 0);
    ck_assert_uint_ge(json_array_size(stored_events("never-asked")), 2);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, an_old_game_reports_to_todays_daemon, 0, 2);
    tcase_add_test(quick, todays_game_reports_to_the_old_daemon);
    tcase_add_test(quick, an_upgrade_in_mid_game_counts_each_frame_once);
    tcase_add_test(quick, what_the_old_daemon_stored_is_listed_and_delivered_unchanged);
    tcase_add_test(quick, a_denial_that_the_old_daemon_stored_still_holds);
}
