/*
 * What scripts, dashboards and webhooks depend on in hiccup-server, against the lists in
 * tests/compat/interface/. A line may be added to them, but none changed or removed.
 */
#include "common/stutters/distinct.h"
#include "server/base/counters.h"
#include "tests/support/generated_game.h"
#include "tests/support/pinned.h"
#include "tests/support/playtest.h"
#include "tests/support/server_events.h"
#include "tests/support/stock.h"
#include "tests/support/webhook_mock.h"

#define GAME "/api/v1/apps/game/"
#define HOUR_MS INT64_C(3600000)

static struct server server;

START_TEST(each_route_stays_open_to_the_same_role)
{
    pin_output("grep -rhE '^ *\\{\"[A-Z]+\", .*ACCESS_' server | sed -E 's|GAME "
               "\"|\"/api/v1/apps/{app}/|; "
               "s/.*\"(.*)\", \"(.*)\", ACCESS_(\\w+).*/route \\1 \\2 \\L\\3/'");
    assert_pinned("routes.txt", "route ");
}

/* Links to them are in alerts, chats and bookmarks. */
START_TEST(the_dashboard_keeps_its_screens_and_their_filters)
{
    pin_output("cd server/dashboard/pages; "
               "sed -n \"s/^  { name: '\\(\\w*\\)'.*/dashboard screen=\\1/p\" main.js; "
               "grep 'const FILTERS' address.js | grep -oP \"'\\K\\w+\" | sed 's/^/dashboard /'");
    assert_pinned("routes.txt", "dashboard ");
}

/* ---- Answers ---- */

/* Pins the status, and the members under `name`. */
static json_t *pin_call(const char *name, struct server_call call)
{
    call.key = call.key ? call.key : server.admin_key;
    struct server_reply reply = server_call(&server, call);
    json_t *answer = parse_output(reply.body);
    pin("%s status %ld", name, reply.status);
    pin_json(name, answer);
    return answer;
}

#define PIN_CALL(name, ...) pin_call(name, (struct server_call){__VA_ARGS__})
#define PIN_GET(name, ...) PIN_CALL(name, .path = test_printf(GAME __VA_ARGS__))

static const char *id_where(const json_t *answer, const char *list, const char *key,
                            const char *text)
{
    size_t index;
    const json_t *item;
    json_array_foreach (get_member(answer, list), index, item)
        if (json_equal(json_object_get(item, key), test_keep(json_string(text))))
            return get_text(item, "id");
    test_fail("none of the %s has the %s %s", list, key, text);
}

static void start_with_events(const char *config)
{
    struct generated_game game = {.seed = 1, .sessions = 120, .reports = 3, .hiccups_per_min = 8};
    generated_game_build(&game);
    generated_write(&game, "events");
    server = server_start("game", config);
    RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "events");
}

static void upload_symbols(void)
{
    setenv("HICCUP_TOKEN", server.symbols_key, 1);
    static const char *const files[] = {GENERATED_SYMBOLS_OLD, GENERATED_SYMBOLS_NEW};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        pin_json("hiccup-symbols-upload", parse_output(RUN_OK(HICCUP, "symbols", "upload", "--json",
                                                              "--server", server.url, files[i])));
}

static void pin_stutters(void)
{
    PIN_GET("stutters", "stutters");
    upload_symbols();
    const char *id = id_where(PIN_GET("stutters", "stutters"), "stutters", "function", "take_lock");
    const char *mark = test_printf(GAME "stutters/%s/resolved", id);
    PIN_CALL("resolved", .method = "PUT", .path = mark, .body = "{\"version\": \"1.2\"}");
    size_t index;
    json_t *stutter, *stutters = get_member(PIN_GET("stutters", "stutters"), "stutters");
    json_array_foreach (stutters, index, stutter)
        PIN_GET("stutter", "stutters/%s", get_text(stutter, "id"));
    PIN_CALL("resolved", .method = "DELETE", .path = mark);
}

static void pin_sessions(void)
{
    size_t index;
    json_t *session, *sessions = get_member(PIN_GET("sessions", "sessions?limit=9"), "sessions");
    json_array_foreach (sessions, index, session)
        PIN_GET("session", "sessions/%s", get_text(session, "id"));
}

/* So many that their counts are estimates, and that a breakdown has a rest. */
static void add_crowd(void)
{
    FILE *file = fopen("crowd", "we");
    ck_assert_ptr_nonnull(file);
    for (unsigned i = 0; i < 2 * DISTINCT_MAX_EXACT + 100; i++)
        fprintf(file, "%s\n",
                event_text(
                    test_printf("crowd-%u", i),
                    test_printf("{\"anonymousId\":\"%u\",\"context\":{\"app\":{\"name\":\"game\"}},"
                                "\"properties\":{\"session_id\":\"%u\",\"scene\":\"%u\"}}",
                                i, i, i % 40)));
    ck_assert_int_eq(fclose(file), 0);
    RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "crowd");
}

static void pin_administration(void)
{
    PIN_CALL("login", .path = "/api/v1/login",
             .body = test_printf("{\"key\": \"%s\"}", server.read_key));
    PIN_CALL("apps", .path = "/api/v1/apps");
    PIN_CALL("batch", .path = "/v1/batch", .key = server.write_key,
             .body = test_printf("{\"batch\": [%s]}",
                                 event_text("0", "{\"properties\": {\"total_time\": -1}}")));
    PIN_CALL("track", .path = "/v1/track", .key = server.write_key, .body = event_text("1", NULL));
    PIN_GET("invalid", "invalid");
    PIN_CALL("settings", .method = "PUT", .path = GAME "settings",
             .body = "{\"enabled\": true, \"stacks\": true, \"sample_rate\": 0.5, \"interval\": "
                     "\"1min\", \"versions\": {\"VERSION\": {\"interval\": 30}}}");
    PIN_CALL("settings", .path = "/v1/settings/game");
    PIN_CALL("forget", .path = GAME "forget", .body = "{\"id\": \"1\", \"dry_run\": true}");

    pin_json("hiccup-server-forget",
             parse_output(RUN_OK(HICCUP_SERVER, "forget", "--json", "--data", SERVER_DATA, "--app",
                                 "game", "1")));
    char *keys = (char *)RUN_OK(HICCUP_SERVER, "key", "list", "--json", "--data", SERVER_DATA);
    for (const char *line; *(line = strsep(&keys, "\n"));)
        pin_json("hiccup-server-key-list", parse_output(line));
}

static void pin_errors(void)
{
    PIN_GET("error.parameter", "overview?nonsense=1");
    PIN_GET("error.route", "nonsense");
    PIN_GET("error.stutter", "stutters/0");
    PIN_CALL("error.game", .path = "/api/v1/apps/other/overview");
    PIN_CALL("error.key", .path = GAME "overview", .key = "unknown");
    PIN_CALL("error.role", .path = GAME "overview", .key = server.write_key);
    PIN_CALL("error.method", .method = "DELETE", .path = GAME "overview");
    PIN_CALL("error.no_webhook", .method = "POST", .path = GAME "alerts/test");
}

/* outputs.txt has the members of a metric. */
#define INSIDE_METRICS "\\.metrics\\.\\w+\\.|groups\\[\\]\\.metrics\\."

START_TEST(each_answer_keeps_its_status_and_each_members_name_and_type)
{
    start_with_events("[server]\npublic_url = https://hiccup.example");
    pin_stutters();
    pin_sessions();
    PIN_GET("filters", "filters");
    PIN_GET("overview", "overview");
    PIN_GET("compare", "compare?a=1.2&b=1.3&by=scene");
    PIN_GET("breakdown", "breakdown?by=scene,device");
    add_crowd();
    PIN_GET("overview", "overview");
    PIN_GET("stutters", "stutters");
    PIN_GET("breakdown", "breakdown?by=scene,device");
    PIN_GET("breakdown", "breakdown?by=device,scene");
    pin_administration();
    pin_errors();
    server_stop(&server);

    unpin(INSIDE_METRICS "| object$");
    assert_pinned("answers.txt", "");
    assert_members_listed("answers.txt", "server/api/*.c server/admin/*.c server/commands/*.c "
                                         "server/http/*.c server/symbols/*.c");
}

/* ---- Parameters ---- */

/* Adds the parameters that the route cannot do without. */
static struct server_reply get_with(const char *route, const char *name, const char *value)
{
    const char *path = test_printf(GAME "%s?%s=%s", route, name, value);
    if (!strcmp(route, "compare"))
        path = test_printf("%s%s%s", path, strcmp(name, "a") ? "&a=1" : "",
                           strcmp(name, "b") ? "&b=1" : "");
    if (!strcmp(route, "breakdown") && strcmp(name, "by") != 0)
        path = test_printf("%s&by=gpu", path);
    return SERVER_CALL(&server, .path = path, .key = server.admin_key);
}

/* The complaint about a bad value names the good ones, or their range, or an example. */
static void pin_parameter(const char *route, const char *name)
{
    struct server_reply reply = get_with(route, name, "%3F");
    if (strstr(reply.body, "no parameter"))
        return;
    pin("parameter %s %s", route, name);
    char *words = reply.status == 400 ? (char *)reply.body : NULL;
    for (const char *word; (word = strsep(&words, " ,:{}\""));)
        if (*word && get_with(route, name, word).status != 400)
            pin("parameter %s %s=%s", route, name, word);
}

START_TEST(each_route_takes_the_same_parameters_and_values)
{
    static const char *const routes[] = {
        "filters", "overview",  "stutters", "stutters/unexplained",
        "compare", "breakdown", "sessions", "sessions/session",
        "invalid", "alerts",
    };
    server = server_start("game", NULL);
    server_post(&server, server.write_key, event_text("1", NULL));
    const char *names = RUN_OK(
        "sh", "-c",
        "{ grep -ohP '(\\(call,|DIMENSION_\\w+\\] =) \"\\K\\w+(?=\")' \"$0\"/server/api/*.c; "
        "grep -oP '^parameter \\S+ \\K\\w+' \"$1\"; } | sort -u",
        SOURCE_DIR, LISTS_DIR "routes.txt");
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        char *lines = test_keep(xstrdup(names));
        for (const char *name; *(name = strsep(&lines, "\n"));)
            pin_parameter(routes[i], name);
    }
    server_stop(&server);
    assert_pinned("routes.txt", "parameter ");
}

/* ---- Alerts and metrics ---- */

struct release {
    const char *app, *version;
    unsigned hours_ago;
    bool is_bad; /* slower, with more hiccups, a stutter of its own, hangs and crashes */
};

static void write_event(FILE *file, struct release release, unsigned player, const char *name,
                        const char *properties)
{
    static unsigned count;
    fprintf(file,
            "{\"event\":\"%s\",\"messageId\":\"%u\",\"timestamp\":\"%s\",\"anonymousId\":\"%u\","
            "\"context\":{\"app\":{\"name\":\"%s\",\"version\":\"%s\"}},\"type\":\"track\","
            "\"properties\":{\"session_id\":\"%u-%u\",\"source\":\"client\",%s}}\n",
            name, ++count, time_text(-HOUR_MS * release.hours_ago), player, release.app,
            release.version, release.hours_ago, player, properties);
}

static void write_release(FILE *file, struct release release)
{
    static const char hiccup[] =
        "\"hiccup_count\":1,\"hiccup_cause\":\"cpu\",\"hiccup_lost_time\":30,"
        "\"hiccup_total_time\":80,\"hiccup_max_time\":80,\"hiccup_zone\":";
    static const char *const ends[] = {
        "\"end_reason\":\"exit\",\"total_time\":10,\"present_hiccups_in_thousand_frames\":1,"
        "\"present_hiccups_time\":80,\"present_hiccups_excess_time\":30",
        "\"end_reason\":\"abnormal\",\"total_time\":20,\"present_hiccups_in_thousand_frames\":4,"
        "\"present_hiccups_time\":320,\"present_hiccups_excess_time\":120",
    };
    static const char frames[] =
        "\"present_samples_amount\":600,\"present_frame_time_histogram\":\"5:0:129wB\"";
    for (unsigned player = 0; player < 60; player++) {
        write_event(file, release, player, "hiccup", test_printf("%s\"old\"", hiccup));
        if (release.is_bad) {
            write_event(file, release, player, "hiccup", test_printf("%s\"new\"", hiccup));
            write_event(file, release, player, "hang", "\"duration\":5.0");
        }
        write_event(file, release, player, "session_end",
                    test_printf("%s,%s", frames, ends[release.is_bad]));
    }
}

/* In "game" a version gets worse, and in "other" a day does. */
static void import_releases(void)
{
    FILE *file = fopen("events", "we");
    ck_assert_ptr_nonnull(file);
    write_release(file, (struct release){"game", "1", 30, false});
    write_release(file, (struct release){"game", "2", 3, true});
    write_release(file, (struct release){"other", "1", 72, false});
    write_release(file, (struct release){"other", "1", 3, true});
    ck_assert_int_eq(fclose(file), 0);
    RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "events");
}

static const char *get_body(const char *path)
{
    return SERVER_CALL(&server, .path = path, .key = server.admin_key).body;
}

static size_t count_sent(const char *app)
{
    return count_occurrences(get_body(test_printf("/api/v1/apps/%s/alerts", app)), "\"sent\":");
}

/* Each family's type, and the labels of its series. Only `outcome` has a fixed set of values. */
static void assert_metrics_pinned(void)
{
    const char *text = get_body("/metrics");
    ck_assert_uint_eq(count_occurrences(text, "# TYPE "), COUNTERS);
    test_write_file("metrics", text);
    pin_output(test_printf("sed -E '/^# HELP/d; s/^# TYPE //; t; s/ [^ ]*$//; "
                           "s/\\b(app|code|le|route|version)=\"[^\"]*\"/\\1/g' '%s'",
                           sandbox_path("metrics")));
    assert_pinned("metrics.txt", "");
}

START_TEST(alerts_and_metrics_keep_their_names_and_types)
{
    server_add_key("write", "other");
    import_releases();
    struct webhook_mock *webhook = webhook_mock_start();
    server = server_start("game", test_printf("[server]\npublic_url = https://hiccup.example\n"
                                              "[alerts]\ninterval = 200ms\nwebhook = %s",
                                              webhook_mock_url(webhook)));
    WAIT_UNTIL(count_sent("game") >= 4 && count_sent("other") >= 2);
    PIN_CALL("test", .method = "POST", .path = GAME "alerts/test");

    webhook_mock_answer(webhook, 500, NULL);
    json_t *stutters = test_keep(server_get(&server, GAME "stutters"));
    const char *id = id_where(stutters, "stutters", "zone", "old");
    SERVER_CALL(&server, .method = "PUT", .path = test_printf(GAME "stutters/%s/resolved", id),
                .key = server.admin_key, .body = "{\"version\": \"2\"}");
    WAIT_UNTIL(strstr(get_body(GAME "alerts"), "\"failure\""));
    PIN_GET("alerts", "alerts");
    PIN_CALL("alerts", .path = "/api/v1/apps/other/alerts");
    PIN_CALL("error.webhook", .method = "POST", .path = GAME "alerts/test");
    for (size_t i = 0, count = webhook_mock_count(webhook); i < count; i++) {
        const json_t *body = webhook_mock_body(webhook, i);
        pin_json("webhook", body);
        pin("webhook.alert.kind = %s", get_text(get_member(body, "alert"), "kind"));
    }
    unpin(" object$");
    assert_pinned("alerts.txt", "");
    assert_members_listed("alerts.txt", "server/alerts/alert.c server/alerts/message.c "
                                        "server/alerts/routes.c");

    server_post(&server, server.write_key, event_text("accepted", NULL));
    assert_metrics_pinned();
    server_stop(&server);
    webhook_mock_stop(webhook);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, each_route_stays_open_to_the_same_role);
    tcase_add_test(quick, the_dashboard_keeps_its_screens_and_their_filters);
    tcase_add_test(quick, each_answer_keeps_its_status_and_each_members_name_and_type);
    tcase_add_test(quick, each_route_takes_the_same_parameters_and_values);
    tcase_add_test(quick, alerts_and_metrics_keep_their_names_and_types);
}
