/* Alerts, from events that reach a real server to the posts at a webhook. */
#include "tests/support/server_events.h"
#include "tests/support/webhook_mock.h"

#define HOUR_MS INT64_C(3600000)
#define ALERTS "/api/v1/apps/game/alerts"
#define PLAYERS 60
#define PLAY(...) play((struct play){.version = __VA_ARGS__})

static struct server server;
static struct webhook_mock *webhook;

/* Each player plays a minute. Members that are 0 have the default beside them. */
struct play {
    const char *version;
    unsigned hiccups;   /* each loses 30 ms */
    const char *zone;   /* of a `hiccup` event that explains one of them */
    unsigned hours_ago; /* 3 */
    bool hangs;
    const char *player; /* a new one for each session */
};

static void add_event(json_t *events, const char *name, const struct play *play, unsigned session,
                      json_t *properties)
{
    json_object_update_new(properties,
                           json_pack("{ss,ss,sf}", "source", "client", "session_id",
                                     test_printf("s%02x", session), "sample_rate", 1.0));
    int64_t ago_ms = (play->hours_ago ? play->hours_ago : 3) * HOUR_MS;
    json_array_append_new(
        events,
        json_pack("{ss,ss,ss,ss,ss,s{s{ss}},so}", "type", "track", "event", name, "messageId",
                  test_printf("%s%u", name, session), "timestamp", time_text(-ago_ms),
                  "anonymousId", play->player ? play->player : test_printf("p%u", session),
                  "context", "app", "version", play->version, "properties", properties));
}

/* In one batch, so that no check sees a part of it. */
static void play(struct play play)
{
    static unsigned session;
    json_t *events = json_array();
    for (unsigned i = 0; i < PLAYERS; i++) {
        add_event(events, "performance_report", &play, ++session,
                  json_pack("{sf,si,si,sf,sf}", "total_time", 60.0, "present_samples_amount", 3600,
                            "present_hiccups_in_thousand_frames", play.hiccups,
                            "present_hiccups_excess_time", 30.0 * play.hiccups,
                            "present_hiccups_time", 80.0 * play.hiccups));
        if (play.zone)
            add_event(events, "hiccup", &play, session,
                      json_pack("{si,sf,sf,sf,ss,ss}", "hiccup_count", 1, "hiccup_total_time", 80.0,
                                "hiccup_max_time", 80.0, "hiccup_lost_time", 30.0, "hiccup_cause",
                                "cpu", "hiccup_zone", play.zone));
        if (play.hangs && i % 10)
            add_event(events, "hang", &play, session, json_pack("{sf}", "duration", 5.0));
    }
    server_send(&server, events);
    json_decref(events);
    assert_lacks(server_log(), "invalid");
}

/* `more` follows [alerts]. */
static void start(const char *more)
{
    webhook = webhook_mock_start();
    server = server_start("game", test_printf("[server]\npublic_url = https://hiccup.example/\n"
                                              "[alerts]\ninterval = 50ms\nwebhook = %s\n%s",
                                              webhook_mock_url(webhook), more));
}

static void stop(void)
{
    server_stop(&server);
    assert_lacks(server_log(), WEBHOOK_SECRET);
    webhook_mock_stop(webhook);
}

static const json_t *posted(size_t index)
{
    return get_member(webhook_mock_body(webhook, index), "alert");
}

static const char *listed(void)
{
    return SERVER_CALL(&server, .path = ALERTS, .key = server.read_key).body;
}

/* Until the server has checked all that it has, and has posted whatever was due. */
static void wait_for_checks(void)
{
    for (int i = 0; i < 2; i++) {
        double now_s = (double)unix_ms() / 1e3;
        WAIT_UNTIL(server_last_check_s(&server, "game") > now_s);
    }
}

START_TEST(a_link_asks_for_no_comparison_with_sessions_that_have_no_version)
{
    start("");
    PLAY("", 2, .hours_ago = 30);
    PLAY("1.0", 4, .hours_ago = 5);
    assert_contains(get_text(posted(0), "url"), "screen=releases&since=");
    stop();
}
END_TEST

START_TEST(a_worse_version_is_posted_once_with_its_figures_and_a_link)
{
    start("");
    PLAY("1.0", 2, .hours_ago = 30);
    PLAY("1.1", 2, .hours_ago = 6);
    PLAY("1.1", 100, .hours_ago = 6, .hangs = true, .player = "forger");
    PLAY("1.2 <!here>", 9, .hours_ago = 1);
    wait_for_checks();
    ck_assert_uint_eq(webhook_mock_count(webhook), 0);

    PLAY("1.2 <!here>", 4, .hours_ago = 5);
    const json_t *alert = posted(0);
    ck_assert_str_eq(get_text(alert, "kind"), "worse_version");
    ck_assert_str_eq(get_text(alert, "version"), "1.2 <!here>");
    assert_float(get_member(get_member(alert, "rates"), "hiccups_per_hour"), "after", 240);
    assert_contains(get_text(alert, "url"), "https://hiccup.example/?app=game&screen=releases"
                                            "&a=1.1&b=1.2%20%3C%21here%3E&since=20");
    const char *text = get_text(webhook_mock_body(webhook, 0), "content");
    assert_contains(text, "`game`: version `1.2 <\uff01here>` is worse than `1.1`.\n");
    assert_contains(text, " to 240 (+");

    wait_for_checks();
    assert_contains(listed(), "\"attempts\":1,\"sent\":");
    assert_contains(listed(), get_text(alert, "id"));
    server_kill(&server);
    server_restart(&server);
    wait_for_checks();
    ck_assert_uint_eq(webhook_mock_count(webhook), 1);
    stop();
}

START_TEST(a_stutter_is_posted_when_it_is_new_and_when_it_outlives_its_fix)
{
    start("");
    PLAY("1", 4, "old", .hours_ago = 30);
    PLAY("2", 4, "load", .hours_ago = 6);
    const json_t *alert = posted(0);
    const char *id = get_text(alert, "stutter");
    ck_assert_str_eq(get_text(alert, "kind"), "new_stutter");
    assert_contains(get_text(alert, "title"), "zone load");
    assert_float(alert, "lost_time_percent", 25);
    assert_contains(get_text(alert, "url"), test_printf("screen=stutter&id=%s", id));

    ck_assert_int_eq(SERVER_CALL(&server, .method = "PUT", .key = server.admin_key,
                                 .path = test_printf("/api/v1/apps/game/stutters/%s/resolved", id),
                                 .body = "{\"version\": \"3\"}")
                         .status,
                     200);
    PLAY("3", 4, "load");
    assert_contains(
        get_text(webhook_mock_body(webhook, 1), "text"),
        "version `3` has the stutter `zone load (no stack)`, which was resolved in `3`");
    wait_for_checks();
    ck_assert_uint_eq(webhook_mock_count(webhook), 2);
    stop();
}

START_TEST(one_player_cannot_vouch_that_a_version_would_have_told_of_a_stutter)
{
    start("");
    PLAY("1", 4, .hours_ago = 30);
    PLAY("1", 4, "forged", .hours_ago = 30, .player = "forger");
    PLAY("2", 4, "load");
    wait_for_checks();
    ck_assert_uint_eq(webhook_mock_count(webhook), 0);
    stop();
}

START_TEST(the_longest_version_keeps_a_message_within_discords_limit)
{
    start("");
    PLAY("1", 1, .hours_ago = 30);
    PLAY(test_printf("%1000s", "2"), 4);
    ck_assert_uint_le(strlen(get_text(webhook_mock_body(webhook, 0), "content")), 2000);
    stop();
}

START_TEST(a_day_with_more_hangs_is_posted)
{
    start("");
    PLAY("1", 1, .hours_ago = 72);
    PLAY("1", 1, .hangs = true);
    ck_assert_str_eq(get_text(posted(0), "kind"), "more_hangs");
    assert_contains(get_text(webhook_mock_body(webhook, 0), "text"),
                    "than in the week before.\nHangs per hour: from 0 to 54.0\n");
    assert_contains(get_text(posted(0), "url"), "screen=overview");
    stop();
}

START_TEST(an_alert_is_tried_again_under_its_id_until_the_webhook_takes_it)
{
    start("");
    webhook_mock_answer(webhook, 500, NULL);
    PLAY("1", 1, .hours_ago = 30);
    PLAY("2", 4);
    const char *id = get_text(posted(0), "id");
    ck_assert_str_eq(get_text(posted(1), "id"), id);

    webhook_mock_answer(webhook, 429, "3600");
    WAIT_UNTIL(strstr(listed(), "\"failure\":\"the webhook answered with the status 429\""));
    size_t count = webhook_mock_count(webhook);
    PLAY("3", 16);
    wait_for_checks();
    ck_assert_uint_eq(webhook_mock_count(webhook), count);
    assert_lacks(listed(), WEBHOOK_SECRET);

    server_kill(&server);
    webhook_mock_answer(webhook, 200, NULL);
    server_restart(&server);
    ck_assert_str_eq(get_text(posted(count), "version"), "3");
    ck_assert_str_eq(get_text(posted(count + 1), "id"), id);
    stop();
}

START_TEST(of_two_servers_on_one_store_one_posts_and_the_other_takes_over)
{
    start("");
    PLAY("1", 1, .hours_ago = 30);
    wait_for_checks();
    struct server second = server;
    second.port = 0;
    server_restart(&second);
    PLAY("2", 4, .hours_ago = 6);
    wait_for_checks();
    assert_lacks(SERVER_CALL(&second, .path = "/metrics", .key = server.admin_key).body,
                 "hiccup_alert_check");

    server_stop(&server);
    server = second;
    PLAY("3", 16);
    wait_for_checks();
    ck_assert_str_eq(get_text(posted(1), "version"), "3");
    ck_assert_uint_eq(webhook_mock_count(webhook), 2);
    stop();
}

START_TEST(of_a_large_game_a_sample_is_checked)
{
    start("[app:game]\nwebhook =");
    for (int i = 0; i < 1000; i++) {
        PLAY("1", 1, .hours_ago = 30);
        PLAY("2", 2);
    }
    server_stop(&server);
    char *config = (char *)test_read_file("hiccup-server.conf");
    *strstr(config, "[app:game]") = '\0';
    test_write_file("hiccup-server.conf", config);
    server_restart(&server);
    ck_assert_double_eq_tol((double)get_int(posted(0), "players"), 1000.0 * PLAYERS / 2, 1000);
    stop();
}

static struct server_reply post_test(const char *app, const char *key)
{
    return SERVER_CALL(&server, .method = "POST", .body = "", .key = key,
                       .path = test_printf("/api/v1/apps/%s/alerts/test", app));
}

START_TEST(an_admin_can_test_each_games_webhook)
{
    struct webhook_mock *own = webhook_mock_start();
    test_write_file("url", test_printf("%s\n", webhook_mock_url(own)));
    start("[app:other]\nwebhook_file = url\n[app:quiet]\nwebhook =\n");
    const char *other_key = server_add_key("read", "other");
    server_add_key("write", "quiet");
    ck_assert_int_eq(post_test("game", server.read_key).status, 403);
    ck_assert_int_eq(SERVER_CALL(&server, .path = ALERTS, .key = other_key).status, 403);
    ck_assert_int_eq(post_test("unknown", server.admin_key).status, 404);
    ck_assert_int_eq(post_test("quiet", server.admin_key).status, 409);
    ck_assert_int_eq(post_test("other", server.admin_key).status, 200);
    assert_contains(get_text(webhook_mock_body(own, 0), "text"), "`other`: this is a test");
    ck_assert_uint_eq(webhook_mock_count(webhook), 0);

    webhook_mock_answer(webhook, 404, NULL);
    struct server_reply reply = post_test("game", server.admin_key);
    ck_assert_int_eq(reply.status, 502);
    ck_assert_str_eq(reply.body, "{\"error\":\"the webhook answered with the status 404\"}");
    ck_assert_str_eq(listed(), "{\"has_webhook\":true,\"alerts\":[]}");
    webhook_mock_stop(own);
    stop();
}

static const char *run_with(const char *config, const char *option)
{
    test_write_file("a.conf", config);
    struct outcome outcome = RUN(HICCUP_SERVER, "--config", "a.conf", "--data", "data", option);
    const char *text = test_printf("%s%s", outcome.out, outcome.err);
    assert_lacks(text, "s3cr3t");
    return text;
}

#define PUBLIC "[server]\npublic_url = http://127.0.0.1\n"

START_TEST(faults_of_the_config_are_named_without_the_url)
{
    assert_contains(run_with("[alerts]\nwebhook = http://127.0.0.1/s3cr3t", "--check-config"),
                    "a webhook needs public_url");
    assert_contains(run_with("[alerts]\nwebhook = 127.0.0.1/s3cr3t", "--check-config"),
                    "a.conf:2: webhook must be a full URL");
    assert_contains(run_with("[app:a]\ninterval = 1h", "--check-config"),
                    "interval belongs under [alerts]");
    assert_contains(run_with(PUBLIC "[app:a]\nwebhook = http://127.0.0.1/s3cr3t\nwebhook_file = f",
                             "--check-config"),
                    "[app:a] sets both");
    assert_contains(run_with(PUBLIC "[app:a]\nmin_rise = 50%\n"
                                    "[alerts]\nwebhook = http://127.0.0.1/s3cr3t",
                             "--check-config"),
                    "[app:a]\nwebhook = ***\nwebhook_file =\nmin_rise = 0.5\n");
    assert_contains(
        run_with(PUBLIC "[app:a]\nwebhook_file = http://127.0.0.1/s3cr3t", "--listen=127.0.0.1:0"),
        "[app:a]: cannot read webhook_file: No such file");
}

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, a_link_asks_for_no_comparison_with_sessions_that_have_no_version);
    tcase_add_test(quick, a_worse_version_is_posted_once_with_its_figures_and_a_link);
    tcase_add_test(quick, a_stutter_is_posted_when_it_is_new_and_when_it_outlives_its_fix);
    tcase_add_test(quick, one_player_cannot_vouch_that_a_version_would_have_told_of_a_stutter);
    tcase_add_test(quick, the_longest_version_keeps_a_message_within_discords_limit);
    tcase_add_test(quick, a_day_with_more_hangs_is_posted);
    tcase_add_test(quick, an_alert_is_tried_again_under_its_id_until_the_webhook_takes_it);
    tcase_add_test(quick, of_two_servers_on_one_store_one_posts_and_the_other_takes_over);
    tcase_add_test(quick, an_admin_can_test_each_games_webhook);
    tcase_add_test(quick, faults_of_the_config_are_named_without_the_url);
    tcase_add_test(soak, of_a_large_game_a_sample_is_checked);
}
