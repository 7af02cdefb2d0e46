/* On ClickHouse, neither a broken shard nor forged events hold up more than they must. */
#include "tests/fleet/answers.h"
#include "tests/fleet/stores.h"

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

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_set_timeout(quick, 10 * PATIENCE_S);
    tcase_add_loop_test(quick, a_shard_that_hangs_fails_requests_and_loses_no_event, 0, 2);
    tcase_add_test(quick, remote_settings_need_only_the_first_shard);
}
