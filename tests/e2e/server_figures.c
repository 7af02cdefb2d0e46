/* The API's figures equal those of `hiccup compare`, `stutters` and `report`. */
#include <math.h>

#include "tests/support/generated_game.h"
#include "tests/support/playtest.h"
#include "tests/support/server_rig.h"

#define DAY_MS INT64_C(86400000)
#define SYMBOLS "--symbols", "v1", "--symbols", "v2"
#define GET(...) test_keep(server_get(&server, test_printf("/api/v1/apps/game/" __VA_ARGS__)))
#define TOOL(...) parse(RUN_OK(HICCUP, __VA_ARGS__))

static struct server server;

static json_t *parse(const char *text)
{
    json_t *json = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    ck_assert_msg(json, "not JSON: %.200s", text);
    return test_keep(json);
}

/* The API may add members. Sums that were added in another order may differ in the last digit. */
static void assert_has_all(const json_t *api, json_t *tool, const char *where)
{
    const char *key;
    json_t *item;
    if (json_is_object(tool) && json_is_object(api)) {
        json_object_foreach (tool, key, item)
            assert_has_all(json_object_get(api, key), item, test_printf("%s.%s", where, key));
    } else if (json_is_array(tool) && json_array_size(api) == json_array_size(tool)) {
        for (size_t i = 0; i < json_array_size(tool); i++)
            assert_has_all(json_array_get(api, i), json_array_get(tool, i),
                           test_printf("%s[%zu]", where, i));
    } else if (json_is_real(tool) && json_is_real(api)
                   ? fabs(json_real_value(api) - json_real_value(tool)) > 1.5e-6
                   : !json_equal(api, tool)) {
        test_fail("%s is %.1000s in the API, but %.1000s in the tool", where,
                  api ? json_dumps(api, JSON_ENCODE_ANY) : "missing",
                  json_dumps(tool, JSON_ENCODE_ANY));
    }
}

static void import(const char *path)
{
    RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, path);
}

/* The server gets the events in another order than the tools, and some of them twice. */
static void start_with_events(void)
{
    made_events_store("state/hiccup", "events");
    RUN_OK("sh", "-c", "{ shuf --random-source=events events; head -n 50 events; } >shuffled");
    server = server_start("game", NULL);
    import("shuffled");
}

static const char *day_text(int days_ago)
{
    char time[TIMESTAMP_SIZE];
    timestamp_format(unix_ms() - days_ago * DAY_MS, time);
    return test_printf("%.10s", time);
}

static json_t *check_comparison(const char *query, const char *a, const char *b, const char *option,
                                const char *value)
{
    json_t *tool = TOOL("compare", a, b, "--json", SYMBOLS, option, value);
    json_t *api = GET("compare?a=%s&b=%s%s", a, b, query);
    assert_has_all(api, tool, test_printf("compare %s %s%s", a, b, query));
    return tool;
}

static void check_stutters(const char *query, const char *const command[])
{
    json_t *lines = parse_lines(process_run_ok(command));
    ck_assert_uint_gt(json_array_size(lines), 0);
    assert_has_all(get_member(GET("stutters?%s", query), "stutters"), lines,
                   test_printf("stutters?%s", query));
    json_t *worst = json_array_get(lines, 0);
    assert_has_all(GET("stutters/%s?%s", get_text(worst, "id"), query), worst, "stutters/ID");
}

/* Against one side of a comparison, or of one of its groups. */
static void check_figures(const json_t *figures, const json_t *section, const char *side)
{
    const json_t *extent = get_member(section, side);
    ck_assert_int_eq(get_int(figures, "frames"), get_int(extent, "frames"));
    if (json_object_get(extent, "sessions"))
        ck_assert_int_eq(get_int(figures, "sessions"), get_int(extent, "sessions"));
    ck_assert_double_eq_tol(get_float(figures, "played_s") / 3600, get_float(extent, "hours"),
                            1e-6);
    const char *name;
    json_t *metric;
    json_object_foreach (get_member(section, "metrics"), name, metric) {
        json_t *value = json_object_get(get_member(metric, side), "value");
        if (strncmp(name, "cause_", strlen("cause_")) == 0)
            continue;
        if (value)
            assert_has_all(json_object_get(figures, name), value, name);
        else
            ck_assert_ptr_null(json_object_get(figures, name));
    }
}

static const json_t *find(const json_t *list, const char *key, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_object_get(json_array_get(list, i), key), value))
            return json_array_get(list, i);
    test_fail("no item has the %s %s", key, json_dumps(value, JSON_ENCODE_ANY));
}

static void check_groups(const char *by)
{
    json_t *tool = check_comparison(test_printf("&by=%s", by), "1.0", "1.3", "--by", by);
    const json_t *groups = get_member(tool, "groups");
    ck_assert_uint_ge(json_array_size(groups), 4);
    const json_t *table = GET("breakdown?by=version,%s", by);
    const json_t *rows = get_member(GET("breakdown?by=%s&version=1.3", by), "rows");
    const json_t *old = find(get_member(table, "rows"), "value", test_keep(json_string("1.0")));
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        const char *key = json_object_get(group, "value") ? "value" : "rest";
        if (get_int(get_member(group, "a"), "frames") > 0)
            check_figures(find(get_member(old, "cells"), key, get_member(group, key)), group, "a");
        if (get_int(get_member(group, "b"), "frames") > 0)
            check_figures(find(rows, key, get_member(group, key)), group, "b");
    }
    const char *value = get_text(json_array_get(groups, 0), "value");
    check_figures(GET("overview?version=1.3&%s=%s", by, url_escaped(value)),
                  json_array_get(groups, 0), "b");
}

/* As the page writes a count. */
static const char *with_commas(json_int_t count)
{
    return count < 1000 ? test_printf("%lld", count)
                        : test_printf("%s,%03lld", with_commas(count / 1000), count % 1000);
}

static void check_page(const json_t *figures, const char *option, const char *value)
{
    RUN_OK(HICCUP, "report", "-o", "page.html", option, value);
    const char *page = test_read_file("page.html");
    assert_contains(page,
                    test_printf("%s frames and %s hiccup", with_commas(get_int(figures, "frames")),
                                with_commas(get_int(figures, "hiccups"))));
    const char *cause;
    json_t *count;
    json_object_foreach (get_member(figures, "causes"), cause, count) {
        const char *row = strstr(page, test_printf("</i>%s<td class='text faint'>", cause));
        ck_assert_ptr_nonnull(row);
        const char *cell = strstr(row, "<td>") + strlen("<td>");
        ck_assert_str_eq(test_printf("%.*s", (int)strcspn(cell, "<"), cell),
                         with_commas(json_integer_value(count)));
    }
}

static void check_sum(const json_t *total, const json_t *list)
{
    static const char *const keys[] = {"frames",  "played_s", "hiccups",
                                       "lost_ms", "hangs",    "abnormal_ends"};
    for (size_t key = 0; key < COUNT_OF(keys); key++) {
        double sum = 0;
        for (size_t i = 0; i < json_array_size(list); i++)
            sum += json_number_value(get_member(json_array_get(list, i), keys[key]));
        ck_assert_double_eq_tol(sum, json_number_value(get_member(total, keys[key])), 1e-4);
    }
}

static void check_sessions(const json_t *overview)
{
    const json_t *list = GET("sessions?limit=1000&sort=lost_ms");
    ck_assert_int_eq(get_int(list, "total"), get_int(overview, "sessions"));
    check_sum(overview, get_member(list, "sessions"));

    json_t *worst = json_array_get(get_member(list, "sessions"), 0);
    const json_t *session = GET("sessions/%s", get_text(worst, "id"));
    assert_has_all(session, worst, "sessions/ID");
    check_sum(session, get_member(session, "scenes"));
    RUN_OK("sh", "-c", "grep $0 events >one.json", get_text(worst, "id"));
    const json_t *tool = TOOL("compare", "one.json", "one.json", "--json");
    check_figures(session, tool, "a");
    ck_assert_int_eq(json_integer_value(json_object_get(session, "frames_not_covered")),
                     get_int(get_member(tool, "a"), "frames_not_covered"));
}

static void check_everything(struct generated_game game)
{
    generated_game_build(&game);
    generated_write(&game, "events");
    start_with_events();
    check_stutters("", ARGV(HICCUP, "stutters", "--json", "events"));
    server_upload_symbols(&server, GENERATED_SYMBOLS_OLD);
    server_upload_symbols(&server, GENERATED_SYMBOLS_NEW);
    check_stutters("", ARGV(HICCUP, "stutters", "--json", SYMBOLS, "events"));
    check_stutters("version=1.0", ARGV(HICCUP, "stutters", "--json", "--app-version", "1.0"));
    const char *since = day_text(10);
    check_stutters(test_printf("since=%s", since),
                   ARGV(HICCUP, "stutters", "--json", SYMBOLS, "--since", since, "events"));

    json_t *tool = check_comparison("", "1.2", "1.3", NULL, NULL);
    ck_assert_uint_gt(json_array_size(get_member(tool, "stutters")), 0);
    check_figures(GET("overview?version=1.2"), tool, "a");
    tool = check_comparison(test_printf("&since=%s", since), "1.2", "1.3", "--since", since);
    check_figures(GET("overview?version=1.2&since=%s", since), tool, "a");
    check_groups("scene");
    check_groups("device");
    check_groups("gpu");

    const json_t *overview = GET("overview");
    check_figures(overview, TOOL("compare", "./events", "./events", "--json"), "a");
    check_sum(overview, get_member(overview, "days"));
    check_sum(overview, get_member(overview, "versions"));
    check_page(overview, NULL, NULL);
    check_page(GET("overview?version=1.0"), "--app-version", "1.0");
    check_sessions(overview);
    server_stop(&server);
}

START_TEST(every_figure_equals_the_tools)
{
    check_everything((struct generated_game){.seed = (uint64_t)_i,
                                             .sessions = _i ? 400 : 120,
                                             .reports = _i ? 8 : 3,
                                             .interval_s = 2,
                                             .hiccups_per_min = 40,
                                             .odd_names = true});
}
END_TEST

static void write_line(void *file, const char *json)
{
    fprintf(file, "%s\n", json);
}

START_TEST(a_comparison_of_pooled_sessions_equals_the_tools)
{
    struct generated_game game = {
        .sessions = 2400, .reports = 1, .interval_s = 1, .hiccups_per_min = 20};
    generated_game_build(&game);
    /* These are all of the sessions of 1.2, and some of 1.3. */
    FILE *file = fopen("events", "we");
    for (unsigned i = game.sessions / 2; i < game.sessions * 5 / 6; i++)
        generated_session(&game, i, write_line, file);
    fclose(file);
    start_with_events();
    server_upload_symbols(&server, GENERATED_SYMBOLS_OLD);
    server_upload_symbols(&server, GENERATED_SYMBOLS_NEW);
    json_t *tool = check_comparison("", "1.2", "1.3", NULL, NULL);
    ck_assert_int_gt(get_int(get_member(tool, "a"), "sessions"), 500);
    check_comparison("&by=scene", "1.3", "1.2", "--by", "scene");
    server_stop(&server);
}
END_TEST

START_TEST(the_events_that_0_1_0_stored_give_the_tools_figures)
{
    RUN_OK("install", "-D", "-m600", SOURCE_DIR "/tests/compat/store-format-1.db", "old/store.db");
    const char *events = RUN_OK(HICCUP, "events", "--json", "--state-dir", "old");
    test_write_file("events", events);
    const char *app = get_text(get_member(get_member(parse(events), "context"), "app"), "name");
    server = server_start(app, NULL);
    import("events");
    json_t *overview = test_keep(server_get(&server, test_printf("/api/v1/apps/%s/overview", app)));
    ck_assert_int_gt(get_int(overview, "frames"), 0);
    check_figures(overview, TOOL("compare", "./events", "./events", "--json", "--app", app), "a");
    server_stop(&server);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_loop_test(quick, every_figure_equals_the_tools, 0, 1);
    tcase_add_test(quick, a_comparison_of_pooled_sessions_equals_the_tools);
    tcase_add_test(quick, the_events_that_0_1_0_stored_give_the_tools_figures);
    tcase_add_loop_test(soak, every_figure_equals_the_tools, 1, 9);
}
