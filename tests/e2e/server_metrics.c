/* /metrics and /healthz. `make prometheus-test` runs the soak case, with Debian's Prometheus. */
#include <math.h>

#include "server/base/counters.h"
#include "tests/support/browser.h"
#include "tests/support/playtest.h"
#include "tests/support/server_events.h"
#include "tests/support/webhook_mock.h"

#define PROMETHEUS_DIR SOURCE_DIR "/build/prometheus/usr/bin"
#define ODD_VERSION "a\"b\\c\nd"

static struct server server;

static const char *scrape(const char *key)
{
    struct server_reply reply = SERVER_CALL(&server, .path = "/metrics", .key = key);
    ck_assert_int_eq(reply.status, 200);
    assert_contains(reply.headers, "text/plain; version=0.0.4");
    return reply.body;
}

/* NaN if the text lacks that series. */
static double value_in(const char *text, const char *series)
{
    const char *line = strstr(text, test_printf("\n%s ", series));
    return line ? strtod(line + strlen(series) + 2, NULL) : NAN;
}

static void import(struct playtest playtest)
{
    static uint64_t seed;
    playtest.seed = ++seed;
    unlink("events");
    playtest_write("events", playtest);
    RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "events");
}

START_TEST(a_games_gauges_are_its_overview_of_two_days)
{
    server = server_start("game", NULL);
    import((struct playtest){.version = "old", .sessions = 5, .reports = 1, .days_ago = 3});
    import((struct playtest){
        .version = ODD_VERSION, .sessions = 8, .reports = 2, .hiccups = 3, .crashes = 2});
    const char *text = scrape(server.admin_key);
    json_t *overview = server_get(
        &server, test_printf("/api/v1/apps/game/overview?since=%.10s", time_text(-86400000)));
    static const struct {
        const char *gauge, *figure;
        double factor;
    } pairs[] = {
        {"played_seconds", "played_s", 1},
        {"hiccups_per_hour", "hiccups_per_hour", 1},
        {"lost_time_ratio", "time_lost_s_per_hour", 3600},
        {"slow_sessions_ratio", "slow_sessions_percent", 100},
        {"hangs_per_hour", "hangs_per_hour", 1},
        {"abnormal_ends_ratio", "abnormal_ends_percent", 100},
        {"frame_time_p50_seconds", "p50_ms", 1000},
        {"frame_time_p99_seconds", "p99_ms", 1000},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        double value = value_in(text, test_printf("hiccup_app_%s{app=\"game\"}", pairs[i].gauge));
        ck_assert_double_gt(value, 0);
        assert_float(overview, pairs[i].figure, value * pairs[i].factor);
    }
    assert_contains(text,
                    "\nhiccup_version_sessions{app=\"game\",version=\"a\\\"b\\\\c\\nd\"} 8\n");
    assert_lacks(text, "version=\"old\"");
    json_decref(overview);
    server_stop(&server);
}

START_TEST(neither_versions_nor_paths_add_series_without_bound)
{
    server = server_start("game", NULL);
    for (unsigned i = 1; i <= 7; i++) {
        import((struct playtest){.version = test_printf("v%u", i), .sessions = 5, .reports = i});
        SERVER_CALL(&server, .path = test_printf("/api/v1/apps/made-up-%u/overview", i));
        SERVER_CALL(&server, .path = test_printf("/made-up-%u", i), .body = "");
    }
    import((struct playtest){.version = "made-up", .sessions = 1, .reports = 100});
    const char *text = scrape(server.admin_key);
    assert_lacks(text, "made-up");
    for (unsigned i = 1; i <= 7; i++)
        ck_assert_int_eq(!strstr(text, test_printf("version=\"v%u\"", i)), i <= 2);
    assert_contains(text, "{route=\"/api/v1/apps/{app}/overview\",code=\"401\"} 7\n");
    assert_contains(text, "{route=\"none\",code=\"404\"} 7\n");
    server_stop(&server);
}

START_TEST(a_key_for_one_game_sees_only_that_game)
{
    server = server_start("game", NULL);
    server_post(&server, server.write_key,
                test_printf("%s,%s,%s,{\"event\":\"purchase\"}", event_text("a", NULL),
                            event_text("b", NULL),
                            event_text("c", "{\"properties\":{\"total_time\":-1}}")));
    server_post(&server, server_add_key("write", "secret"), event_text("a", NULL));
    ck_assert_int_eq(SERVER_CALL(&server, .path = "/metrics").status, 401);
    ck_assert_int_eq(SERVER_CALL(&server, .path = "/metrics", .key = server.write_key).status, 403);

    const char *text = scrape(server.read_key);
    assert_contains(text, "hiccup_events_total{app=\"game\",outcome=\"accepted\"} 2\n");
    assert_contains(text, "hiccup_events_total{app=\"game\",outcome=\"invalid\"} 1\n");
    assert_contains(text, "hiccup_events_total{app=\"game\",outcome=\"ignored\"} 1\n");
    for (const char *const *part = ARGV("secret", "process_", "hiccup_http"); *part; part++)
        assert_lacks(text, *part);

    text = scrape(server_add_key("read", NULL));
    assert_contains(text, "hiccup_app_sessions{app=\"secret\"} 1\n");
    assert_contains(text, "_seconds_bucket{route=\"/v1/batch\",le=\"+Inf\"} 2\n");
    for (const char *const *name = ARGV("process_resident_memory_bytes", "process_open_fds",
                                        "hiccup_http_connections", "hiccup_data_free_bytes");
         *name; name++)
        ck_assert_double_gt(value_in(text, *name), 0);
    server_stop(&server);
}

START_TEST(the_server_is_unhealthy_while_it_cannot_store_events)
{
    server = server_start("game", NULL);
    ck_assert_str_eq(SERVER_CALL(&server, .path = "/healthz").body, "ok\n");
    server_fail_writes(&server, true);
    ck_assert_int_eq(server_post(&server, server.write_key, event_text("a", NULL)).status, 503);
    ck_assert_int_eq(SERVER_CALL(&server, .path = "/healthz").status, 503);
    assert_contains(scrape(server.admin_key), "{app=\"game\",outcome=\"failed\"} 1\n");

    server_fail_writes(&server, false);
    ck_assert_int_eq(server_post(&server, server.write_key, event_text("a", NULL)).status, 200);
    ck_assert_int_eq(SERVER_CALL(&server, .path = "/healthz").status, 200);
    server_stop(&server);
}

/* The text of the docs' code block that starts with that line. */
static const char *example(const char *first_line)
{
    const char *start = strstr(test_read_file(SOURCE_DIR "/docs/server-monitoring.md"), first_line);
    ck_assert_ptr_nonnull(start);
    return test_printf("%.*s", (int)(strstr(start, "```") - start), start);
}

/* In a network of its own, so the docs' config can keep its port and Prometheus its default. */
START_TEST(prometheus_scrapes_the_server_and_promtool_finds_no_fault)
{
    test_needs_file(PROMETHEUS_DIR "/prometheus");
    test_enter_own_network();
    struct webhook_mock *webhook = webhook_mock_start();
    server = server_start("game", test_printf("[server]\npublic_url = http://127.0.0.1\n[alerts]\n"
                                              "interval = 1s\ndelay = 0s\nwebhook = %s",
                                              webhook_mock_url(webhook)));
    server_stop(&server);
    server.port = 8480;
    server_restart(&server);
    import((struct playtest){.version = "1", .sessions = 30, .reports = 1, .days_ago = 1});
    import((struct playtest){
        .version = ODD_VERSION, .sessions = 30, .reports = 2, .hiccups = 3, .crashes = 2});
    server_post(&server, server.write_key, event_text("a", NULL));
    WAIT_UNTIL(strstr(scrape(server.admin_key), "hiccup_alert_posts_total"));

    const char *text = scrape(server.admin_key);
    test_write_file("scrape", text);
    struct outcome lint = RUN("sh", "-c", PROMETHEUS_DIR "/promtool check metrics <scrape");
    ck_assert_str_eq(test_printf("%d%s%s", lint.status, lint.out, lint.err), "0");
    size_t families = 0;
    for (const char *at = text; (at = strstr(at, "# TYPE ")); at++)
        families++;
    ck_assert_uint_eq(families, COUNTERS);

    test_write_file("hiccup.key", server_add_key("read", NULL));
    test_write_file("rules.yml", example("groups:\n"));
    test_write_file("prometheus.yml", test_printf("global: {scrape_interval: 1s}\n"
                                                  "rule_files: [rules.yml]\n%s",
                                                  example("scrape_configs:\n")));
    pid_t prometheus =
        process_start(ARGV(PROMETHEUS_DIR "/prometheus", "--config.file=prometheus.yml",
                           "--storage.tsdb.path=tsdb", "--web.listen-address=127.0.0.1:9090"),
                      "prometheus.log", "prometheus.log");
    const char *const *query = ARGV(PROMETHEUS_DIR "/promtool", "query", "instant",
                                    "http://127.0.0.1:9090", "up or hiccup_version_sessions");
    WAIT_UNTIL(strstr(process_run(query).out, "up{"));
    assert_contains(process_run_ok(query), "up{instance=\"127.0.0.1:8480\", job=\"hiccup\"} => 1 ");
    assert_contains(process_run_ok(query), "version=\"a\\\"b\\\\c\\nd\"} => 30 ");
    kill(prometheus, SIGTERM);
    ck_assert_int_eq(process_wait(prometheus), 0);
    server_stop(&server);
    webhook_mock_stop(webhook);
}

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, a_games_gauges_are_its_overview_of_two_days);
    tcase_add_test(quick, neither_versions_nor_paths_add_series_without_bound);
    tcase_add_test(quick, a_key_for_one_game_sees_only_that_game);
    tcase_add_test(quick, the_server_is_unhealthy_while_it_cannot_store_events);
    tcase_add_test(soak, prometheus_scrapes_the_server_and_promtool_finds_no_fault);
}
