/* On ClickHouse, neither a broken shard nor forged events hold up more than they must. */
#include <pthread.h>

#include "server/store/clickhouse/link.h"
#include "tests/fleet/stores.h"
#include "tests/support/responder.h"
#include "tests/support/stock.h"

static struct server server;

static long status_of(const char *path)
{
    return SERVER_CALL(&server, .path = path, .key = server.admin_key).status;
}

/* Without the pings, the test's client would give up first. */
START_TEST(a_shard_that_hangs_fails_requests_and_loses_no_event)
{
    use_clickhouse(false);
    server = server_start("game", NULL);
    const char *events = event_on("a", 0);
    for (int i = 1; i < 20; i++)
        events = test_printf("%s,%s", events, event_on(test_printf("%d", i), 0));

    kill(server_shards()[1].pid, SIGSTOP);
    ck_assert_int_eq(_i ? server_post(&server, server.write_key, events).status
                        : status_of(GAME "overview"),
                     503);
    assert_contains(server_log(), test_printf(":%u hangs", server_shards()[1].http_port));
    kill(server_shards()[1].pid, SIGCONT);
    ck_assert_int_eq(server_post(&server, server.write_key, events).status, 200);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), INT64_C(20) * 900);
    server_stop(&server);
}

START_TEST(remote_settings_need_only_the_first_shard)
{
    use_clickhouse(false);
    server = server_start("game", NULL);
    db_server_stop(&server_shards()[1]);
    ck_assert_int_eq(status_of(GAME "overview"), 503);
    ck_assert_int_eq(SERVER_CALL(&server, .method = "PUT", .path = GAME "settings",
                                 .key = server.admin_key, .body = "{\"enabled\":false}")
                         .status,
                     200);
    ck_assert_int_eq(status_of(GAME "settings"), 200);
    ck_assert_str_eq(SERVER_CALL(&server, .path = "/v1/settings/game").body, "{\"enabled\":false}");
    server_stop(&server);
}

/* A statement with the text in the file "hold" makes the file "held", and waits for "go". */
static unsigned relay(void *shard, const char *authorization, const char *body,
                      struct buffer *answer)
{
    (void)authorization;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!strcmp(body, LINK_PING))
        return 200;
    pthread_mutex_lock(&lock);
    if (access("held", F_OK) != 0 && strstr(body, test_read_file("hold"))) {
        test_write_file("held", "");
        pthread_mutex_unlock(&lock);
        while (access("go", F_OK) != 0)
            usleep(5000);
        pthread_mutex_lock(&lock);
    }
    bool ok;
    const char *text = sql_as(NULL, shard, body, &ok);
    buffer_printf(answer, "%s%s", text, *text ? "\n" : "");
    pthread_mutex_unlock(&lock);
    return ok ? 200 : 500;
}

static void run_relay(void *proxy)
{
    struct responder responder = {.respond = relay,
                                  .context = server_shards(),
                                  .port = ((struct db_server *)proxy)->http_port,
                                  .is_concurrent = true};
    responder_start(&responder);
    pause();
}

/* Starts a server on chDB, behind a proxy that holds up the first statement with that text. */
static void start_holding(const char *text, const char *config)
{
    use_clickhouse(true);
    server_shards();
    test_write_file("hold", text);
    struct db_server proxy = db_server_prepare("proxy");
    proxy.pid = process_fork(run_relay, &proxy);
    db_server_await(&proxy);
    test_write_file("clickhouse.conf", test_printf("[clickhouse]\nshards = %s", proxy.url));
    server = server_start("game", config);
}

static void post(const char *key, const char *events)
{
    ck_assert_int_eq(server_post(&server, key, events).status, 200);
}

static void post_an_old_event(void *context)
{
    (void)context;
    _exit(server_post(&server, server.write_key, event_on("long-ago", 30)).status != 200);
}

START_TEST(a_batch_with_an_old_event_holds_up_no_recent_one)
{
    start_holding("long-ago", NULL);
    pid_t sender = process_fork(post_an_old_event, NULL);
    WAIT_UNTIL(access("held", F_OK) == 0);
    post(server.write_key, event_on("today", 0));
    ck_assert_int_eq(server_event_count(), 1);
    test_write_file("go", "");
    ck_assert_int_eq(process_wait(sender), 0);
    ck_assert_int_eq(server_figure(&server, "game", "sessions"), 2);
    server_stop(&server);
}

static void expect_no_overview(void *context)
{
    (void)context;
    _exit(status_of(GAME "overview") != 503);
}

/* The three sessions are too large to share a statement. */
START_TEST(a_game_with_a_flood_holds_up_no_other_and_catches_up_in_steps)
{
    start_holding("INSERT INTO hiccup_server.slices", "[limits]\nrequest_timeout = 5s");
    const char *other_key = server_add_key("write", "other");
    const char *events =
        test_printf("%s,%s,%s", event_on("a", 0), event_on("b", 0), event_on("c", 0));
    post(server.write_key, events);
    sql(server_shards(), "INSERT INTO hiccup_server.entries SELECT * REPLACE (Copy AS message)"
                         " FROM hiccup_server.entries ARRAY JOIN range(110000) AS Copy");
    pid_t viewer = process_fork(expect_no_overview, NULL);
    WAIT_UNTIL(access("held", F_OK) == 0);
    uint64_t deadline_ns = monotonic_ns() + 5 * NS_PER_S;

    post(other_key, event_on("a", 0));
    ck_assert_int_eq(server_figure(&server, "other", "frames"), 900);
    ck_assert_int_eq(status_of("/api/v1/apps"), 200);

    WAIT_UNTIL(monotonic_ns() > deadline_ns);
    test_write_file("go", "");
    ck_assert_int_eq(process_wait(viewer), 0);
    assert_contains(server_log(), "the figures of game are still catching up");
    WAIT_UNTIL(status_of(GAME "overview") == 200);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), INT64_C(3) * 110001 * 900);
    server_stop(&server);
}

START_TEST(a_stutter_keeps_its_versions_among_more_forged_stacks_than_are_read)
{
    use_clickhouse(true);
    server = server_start("game", NULL);
    for (int i = 0; i < 2; i++)
        post(server.write_key,
             event_text(test_printf("%d", i),
                        test_printf("{\"event\":\"hiccup\",\"properties\":{\"session_id\":\"%d\","
                                    "\"hiccup_count\":1,\"hiccup_total_time\":80.0,"
                                    "\"hiccup_max_time\":80.0,\"hiccup_lost_time\":30.0,"
                                    "\"hiccup_cause\":\"cpu\"}}",
                                    i)));
    const char *before =
        SERVER_CALL(&server, .path = GAME "stutters", .key = server.admin_key).body;
    assert_contains(before, "\"first_version\":");
    sql(server_shards(),
        "INSERT INTO hiccup_server.sightings SELECT app, Copy + 1 AS Stack, version,"
        " day, uniqUpToState(20)(toUInt64(1)), 1 FROM hiccup_server.slices"
        " ARRAY JOIN range(250000) AS Copy GROUP BY app, Stack, version, day");
    ck_assert_str_eq(SERVER_CALL(&server, .path = GAME "stutters", .key = server.admin_key).body,
                     before);
    server_stop(&server);
}

static void post_reports(const char *session, int first, int count)
{
    const char *events = "";
    for (int i = first; i < first + count; i++)
        events = test_printf(
            "%s%s%s", events, *events ? "," : "",
            event_text(test_printf("%s-%d", session, i),
                       test_printf("{\"properties\":{\"session_id\":\"%s\"}}", session)));
    post(server.write_key, events);
}

static void assert_reports(int64_t count)
{
    ck_assert_int_eq(server_figure(&server, "game", "frames"), count * 900);
}

START_TEST(a_session_counts_up_to_max_session_events_and_then_costs_no_more)
{
    use_clickhouse(_i);
    server = server_start("game", "[clickhouse]\nmax_session_events = 100");
    post_reports("full", 0, 100);
    post_reports("growing", 0, 60);
    for (int i = 0; i < 8; i++)
        post_reports(test_printf("short%d", i), 0, 1);
    post_reports("forged", 0, 150);
    assert_reports(100 + 60 + 8 + 100);
    post_reports("growing", 60, 60);
    assert_reports(100 + 100 + 8 + 100);
    ck_assert_uint_eq(count_occurrences(server_log(), "more than max_session_events"), 2);

    /* If its slices were made again, this would show. */
    alter_shards("ALTER TABLE hiccup_server.entries UPDATE sums = [1] WHERE session_id = 'forged'");
    post_reports("forged", 150, 1);
    post_reports("short0", 1, 1);
    assert_reports(100 + 100 + 9 + 100);
    server_stop(&server);

    test_write_file("hiccup-server.conf", "[clickhouse]\nmax_session_events = 200");
    server_restart(&server);
    post_reports("growing", 120, 1);
    assert_reports(100 + 121 + 9 + 100);
    server_stop(&server);
}

static void forget_the_player(void *context)
{
    (void)context;
    _exit(SERVER_CALL(&server, .path = GAME "forget", .key = server.admin_key,
                      .body = "{\"id\":\"player\"}")
              .status != 200);
}

START_TEST(a_player_who_plays_while_being_deleted_leaves_no_version_behind)
{
    start_holding("ALTER TABLE hiccup.events_shard DELETE", NULL);
    post_reports("a", 0, 1);
    pid_t admin = process_fork(forget_the_player, NULL);
    WAIT_UNTIL(access("held", F_OK) == 0);
    post_reports("a", 1, 1);
    assert_reports(2);
    test_write_file("go", "");
    ck_assert_int_eq(process_wait(admin), 0);

    assert_reports(0);
    const json_t *filters = test_keep(server_get(&server, GAME "filters"));
    ck_assert_uint_eq(json_array_size(get_member(filters, "versions")), 0);
    ck_assert_int_eq(sum_of_shards("SELECT count() FROM hiccup_server.first_players"), 0);
    server_stop(&server);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_set_timeout(quick, 10 * PATIENCE_S);
    tcase_add_loop_test(quick, a_shard_that_hangs_fails_requests_and_loses_no_event, 0, 2);
    tcase_add_test(quick, remote_settings_need_only_the_first_shard);
    tcase_add_test(quick, a_batch_with_an_old_event_holds_up_no_recent_one);
    tcase_add_test(quick, a_game_with_a_flood_holds_up_no_other_and_catches_up_in_steps);
    tcase_add_test(quick, a_stutter_keeps_its_versions_among_more_forged_stacks_than_are_read);
    tcase_add_loop_test(quick, a_session_counts_up_to_max_session_events_and_then_costs_no_more, 0,
                        2);
    tcase_add_test(quick, a_player_who_plays_while_being_deleted_leaves_no_version_behind);
}
