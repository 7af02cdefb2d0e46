/* The dashboard in Chromium, against the real server. */
#include <hiccup.h>

#include "tests/support/browser.h"
#include "tests/support/generated_game.h"
#include "tests/support/server_events.h"
#include "tests/support/stalls.h"

#define PHONE_PX 360
#define DESKTOP_PX 1280

#define MARKUP "<script>alert(1)</script><img src=x>"
#define QUOTES "\"it's\" `a` \\ &amp; ?=#%2F"
/* Hebrew, after an override of the direction that nothing ends. */
#define RIGHT_TO_LEFT "\xE2\x80\xAE\xD7\xA9\xD7\x95\xD7\xA7 12"

static struct browser *browser;

static void prepare(void)
{
    test_needs_browser();
    test_needs_axe();
    test_enter_own_network();
}

static const char *evaluate(const char *expression)
{
    return browser_evaluate(browser, expression);
}

static bool holds(const char *condition)
{
    return strcmp(evaluate(condition), "true") == 0;
}

static const char *texts(const char *selector)
{
    return browser_texts(browser, selector);
}

static void wait_for_screen(void)
{
    WAIT_UNTIL(holds("!document.body.ariaBusy"));
}

static void wait_for_text(const char *selector, const char *part)
{
    WAIT_UNTIL(strstr(texts(selector), part));
    wait_for_screen();
}

/* Presses Enter on the first link or button that matches and whose text starts that way. */
static void activate(const char *selector, const char *start)
{
    evaluate(test_printf("all(`%s`).find(e => text(e).startsWith(`%s`)).focus()", selector, start));
    browser_press(browser, "Enter");
    wait_for_screen();
}

static void open_screen(const char *title)
{
    activate("header nav a", title);
    assert_contains(texts("h1"), title);
}

static void choose(const char *menu, const char *value)
{
    evaluate(test_printf("(menu => { menu.focus(); menu.value = `%s`;"
                         "menu.dispatchEvent(new Event('change')); })(all('#choose-%s')[0])",
                         value, menu));
    wait_for_screen();
}

/* The text of the card with that title. */
static const char *card(const char *title)
{
    return evaluate(
        test_printf("text(all('h2').find(e => text(e) == `%s`).closest('.card'))", title));
}

static void open_logged_in(const struct server *server, const char *key)
{
    browser = browser_open_url(test_printf("%s/#key=%s", server->url, key));
    wait_for_screen();
}

static void assert_usable_at(unsigned width_px, const char *scheme)
{
    browser_set_width(browser, width_px);
    browser_set_media(browser, "screen", scheme);
    /* Chart.js resizes a canvas in a later frame. */
    WAIT_UNTIL(holds("all('canvas').every(e => e.clientWidth <= e.parentNode.clientWidth + 1)"));
    const char *where = test_printf("%s at %u px", texts("h1"), width_px);
    const char *findings = browser_axe_findings(browser);
    ck_assert_msg(!*findings, "%s: %.1500s", where, findings);
    ck_assert_msg(holds("document.documentElement.scrollWidth <= innerWidth"),
                  "%s scrolls sideways", where);
}

static void assert_usable(void)
{
    assert_usable_at(PHONE_PX, "dark");
    assert_usable_at(DESKTOP_PX, "light");
}

/* The number of the example game's line that has this text. */
static unsigned line_of(const char *code)
{
    const char *source = test_read_file(SOURCE_DIR "/client/examples/patched_game.c");
    const char *found = strstr(source, code);
    ck_assert_ptr_nonnull(found);
    unsigned line = 1;
    for (; source < found; source++)
        line += *source == '\n';
    return line;
}

START_TEST(make_dashboard_leads_from_the_worse_version_to_the_line_and_a_session)
{
    prepare();
    RUN_OK("mkdir", "tmp");
    pid_t demo = process_start(ARGV("env", test_printf("TMPDIR=%s", sandbox_path("tmp")),
                                    SOURCE_DIR "/server/dashboard/demo", server_build_dir()),
                               "demo.log", "demo.log");
    WAIT_UNTIL(strstr(test_read_file("demo.log"), "Ctrl-C"));
    char url[64], key[128];
    ck_assert_int_eq(
        sscanf(strstr(test_read_file("demo.log"), "    http"), " %63[^#]#key=%127s", url, key), 2);

    browser = browser_open_url(url);
    wait_for_screen();
    browser_type(browser, key);
    browser_press(browser, "Enter");
    wait_for_text("h1", "Overview");
    assert_contains(texts(".banner"), "1.1 is worse than 1.0.");
    assert_usable();

    activate(".banner a", "Compare");
    assert_contains(card("New and worse stutters"), "find_path New");
    assert_usable();

    activate(".stutter a", "find_path");
    ck_assert_str_eq(texts("h1"), "find_path New");
    ck_assert_str_eq(evaluate("document.activeElement.tagName"), "H1");
    const char *place = texts(".heading code");
    ck_assert_int_eq(strncmp(place, "patched_game.c:", strlen("patched_game.c:")), 0);
    unsigned long line = strtoul(strchr(place, ':') + 1, NULL, 10);
    ck_assert_uint_ge(line, line_of("for (unsigned cell"));
    ck_assert_uint_le(line, line_of("distances[cell] ="));
    assert_contains(texts(".stack code"), "find_path|update_crowd|play_scene|main");
    assert_contains(texts(".tiles div"), "First seen in 1.1");
    assert_usable();

    choose("scene", "harbour");
    assert_contains(texts(".caveat"), "None of its hiccups match");
    ck_assert_str_eq(evaluate("document.activeElement.id"), "choose-scene");
    choose("scene", "market");
    assert_lacks(texts(".caveat"), "None of its hiccups match");
    const char *narrowed = evaluate("location.href"), *figures = texts(".tiles div");
    assert_contains(narrowed, "&scene=market");

    activate("a[href*='screen=session&']", "");
    assert_contains(texts(".heading"), "Version 1.1");
    assert_contains(card("Worst moments"), "find_path at patched_game.c:");
    assert_usable();

    /* A colleague who is sent the link sees the same. */
    browser_go_to(browser, narrowed);
    wait_for_screen();
    ck_assert_str_eq(evaluate("all('#choose-scene')[0].value"), "market");
    ck_assert_str_eq(texts(".tiles div"), figures);
    browser_close(browser);

    kill(demo, SIGTERM);
    ck_assert_int_eq(process_wait(demo), 0);
    ck_assert_str_eq(RUN_OK("ls", "-A", "tmp"), "");
}
END_TEST

START_TEST(an_empty_server_takes_only_a_good_key_and_shows_the_lines_to_paste)
{
    prepare();
    struct server server = server_start("my game", NULL);
    browser = browser_open_url(server.url);
    wait_for_screen();
    browser_expect_error(browser, "403");
    browser_type(browser, server.write_key);
    browser_press(browser, "Enter");
    wait_for_text("[role=alert]", "needs a key with the role read");
    assert_usable();

    evaluate(test_printf("location.hash = 'key=%s'", server.admin_key));
    wait_for_text("h1", "No events from my game yet");
    assert_lacks(evaluate("location.href + document.cookie"), server.admin_key);
    assert_contains(texts("pre"), test_printf("[segment] endpoint = %s/v1/batch", server.url));
    assert_contains(texts("pre"),
                    test_printf("settings_url = %s/v1/settings/my%%20game", server.url));
    assert_contains(texts("pre"), "--role write --app 'my game'");
    assert_usable();
    activate("header a", "Admin");
    assert_contains(texts("h2"), "Remote settings");

    activate("header button", "Log out");
    wait_for_text("label", "Read or admin key");
    browser_close(browser);
    server_stop(&server);
}
END_TEST

static void play_with_odd_names(void *version)
{
    hiccup_init(MARKUP, version);
    const char *scenes[] = {MARKUP, QUOTES, RIGHT_TO_LEFT};
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        hiccup_set_string(HICCUP_KEY_SCENE, scenes[i]);
        for (int frame = 0; frame < 12; frame++) {
            hiccup_frame_begin();
            stall_sleeping(MS(frame == 10 ? 150 : 10));
            hiccup_frame_end();
        }
    }
    hiccup_shutdown();
}

static void assert_names_are_text(const char *name)
{
    ck_assert_str_eq(evaluate("document.body.querySelectorAll('script, #content img').length"),
                     "0");
    assert_contains(texts("#content bdi"), name);
    /* An override that is not isolated would reverse the figures after it. */
    ck_assert_str_eq(evaluate("all('body *:not(bdi, option)').filter(e => [...e.childNodes]"
                              ".some(node => node.data?.includes('\\u202e'))).map(text)"),
                     "");
}

START_TEST(markup_quotes_and_right_to_left_names_from_a_game_stay_text)
{
    prepare();
    struct server server = server_start(MARKUP, NULL);
    struct rig rig = {0};
    test_write_file(sandbox_path("config/hiccup/hiccupd.conf"), server_daemon_config(&server));
    rig_start_daemon(&rig);
    ck_assert_int_eq(process_wait(process_fork(play_with_odd_names, QUOTES)), 0);
    ck_assert_int_eq(process_wait(process_fork(play_with_odd_names, RIGHT_TO_LEFT)), 0);
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "events", "--app-version", RIGHT_TO_LEFT), "session_end") &&
               !strstr(RUN_OK(HICCUP, "events"), "waiting"));

    open_logged_in(&server, server.read_key);
    ck_assert_str_eq(evaluate("document.title"), "Overview · " MARKUP " · hiccup");
    assert_names_are_text(QUOTES);
    assert_lacks(texts("header a"), "Admin");
    open_screen("Releases");
    assert_names_are_text(MARKUP);
    open_screen("Sessions");
    assert_names_are_text(RIGHT_TO_LEFT);
    activate("tbody a", "");
    assert_names_are_text(MARKUP);
    open_screen("Scenes");
    assert_names_are_text(QUOTES);
    assert_usable();

    evaluate("all('tbody tr').find(row => text(row).includes('&amp;')).querySelector('a').click()");
    wait_for_screen();
    ck_assert_str_eq(evaluate("all('#choose-scene')[0].value"), QUOTES);
    activate(".stutter a", "");
    assert_names_are_text(QUOTES);
    assert_lacks(card("Scenes"), MARKUP);
    assert_lacks(texts("button"), "Mark resolved");
    assert_usable();

    browser_close(browser);
    rig_stop_daemon(&rig);
    server_stop(&server);
}
END_TEST

static void mark_resolved(const char *version)
{
    evaluate("all('.heading input')[0].focus()");
    browser_type(browser, version);
    browser_press(browser, "Enter");
    wait_for_text(".banner", test_printf("Marked resolved in %s", version));
}

START_TEST(weeks_of_events_give_charts_with_tables_and_stutters_that_can_be_marked)
{
    prepare();
    struct generated_game game = {
        .sessions = 200, .reports = 4, .interval_s = 2, .hiccups_per_min = 20, .odd_names = true};
    generated_game_build(&game);
    generated_write(&game, "events.json");
    struct server server = server_start("game", NULL);
    RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "events.json");
    server_upload_symbols(&server, GENERATED_SYMBOLS_OLD);
    server_upload_symbols(&server, GENERATED_SYMBOLS_NEW);

    open_logged_in(&server, server.admin_key);
    browser_press(browser, "Tab");
    ck_assert_str_eq(evaluate("text(document.activeElement)"), "Skip to the content");
    browser_press(browser, "Enter");
    ck_assert_str_eq(evaluate("text(document.activeElement)"), "Overview");
    ck_assert_str_eq(evaluate("all('canvas').length"), evaluate("all('.chart summary').length"));

    choose("period", "7");
    activate(".chart summary", "Show as a table");
    WAIT_UNTIL(holds("all('.chart tbody tr').length > 0"));
    ck_assert_str_eq(evaluate("all('.chart tbody tr').length"), "7");
    json_t *overview = server_get(&server, "/api/v1/apps/game/overview");
    const json_t *days = get_member(overview, "days");
    double lost_s = json_number_value(
        get_member(json_array_get(days, json_array_size(days) - 2), "time_lost_s_per_hour"));
    const char *shown = texts(".chart tbody tr:nth-last-child(2) td:last-child");
    ck_assert_double_eq_tol(strtod(shown, NULL), lost_s, lost_s / 100);
    json_decref(overview);
    choose("period", "all");
    assert_usable();
    open_screen("Scenes");
    assert_usable();
    open_screen("Sessions");
    assert_usable();

    open_screen("Stutters");
    assert_contains(texts(".stutter"), "decode_texture New");
    activate(".stutter a", "plugin.so+0x");
    assert_contains(texts("pre"),
                    test_printf("hiccup symbols upload --server %s FILE", server.url));
    open_screen("Stutters");
    activate(".stutter a", "take_lock");
    mark_resolved("1.2");
    ck_assert_str_eq(texts("h1"), "take_lock Regressed");
    ck_assert_str_eq(texts(".banner"), "Marked resolved in 1.2, but seen again in 1.3.");
    assert_usable();
    open_screen("Stutters");
    activate(".stutter a", "decode_texture");
    mark_resolved("1.4");
    open_screen("Overview");
    assert_contains(card("Fix first"), "take_lock Regressed");
    assert_lacks(card("Fix first"), "decode_texture");
    open_screen("Stutters");
    assert_usable();
    activate(".tabs a", "Resolved");
    ck_assert_str_eq(texts(".stutter > :first-child"), "decode_texture Resolved");
    activate(".stutter a", "decode_texture");
    activate("button", "Reopen");
    wait_for_text("h1", "decode_texture New");

    browser_expect_error(browser, "404");
    browser_go_to(browser, test_printf("%s/?screen=session&id=gone", server.url));
    wait_for_text("h1", "Nothing here");
    server_stop(&server);
    browser_expect_error(browser, "ERR_CONNECTION_REFUSED");
    activate("button", "Try again");
    assert_contains(texts(".heading"), "The server cannot be reached.");
    browser_close(browser);
}
END_TEST

/* Twenty players' sessions, each of one report with these properties and a hiccup without a stack.
 */
static void post_version(const struct server *server, const char *version, const char *properties,
                         const char *cause)
{
    for (unsigned i = 0; i < 20; i++) {
        const char *id = test_printf("%s-%u", version, i);
        const char *head = test_printf("\"anonymousId\":\"%s\",\"context\":{\"app\":{\"version\":"
                                       "\"%s\"}},\"properties\":{\"session_id\":\"%s\"",
                                       id, version, id);
        const char *calls =
            test_printf("%s,{\"event\":\"hiccup\",\"messageId\":\"h%s\",%s,\"source\":\"client\","
                        "\"hiccup_count\":1,\"hiccup_total_time\":80.0,\"hiccup_max_time\":80.0,"
                        "\"hiccup_lost_time\":30.0,\"hiccup_cause\":\"%s\"}}",
                        event_text(id, test_printf("{%s%s}}", head, properties)), id, head, cause);
        assert_contains(server_post(server, server->write_key, calls).body, "\"invalid\":0");
    }
}

START_TEST(a_release_that_is_better_in_one_figure_and_worse_in_another_is_called_both)
{
    prepare();
    struct server server = server_start("game", NULL);
    post_version(&server, "1",
                 ",\"present_hiccups_time\":350.0,\"present_hiccups_excess_time\":300.0", "cpu");
    post_version(&server, "2", ",\"total_time\":5.0", "scheduler");
    /* Sessions without a version are no release, although they are the newest. */
    post_version(&server, "", "", "cpu");
    open_logged_in(&server, server.read_key);
    ck_assert_str_eq(texts(".banner.plain > span"),
                     "2 is partly better and partly worse than 1. Lost per hour: 21.6 s, against "
                     "72.0 s. Hiccups per hour: 720, against 240.");
    open_screen("Releases");
    assert_contains(card("New and worse stutters"), "Hiccups without a stack New");
    assert_contains(card("Figures"), "none in either");
    browser_close(browser);
    server_stop(&server);
}
END_TEST

static void press_tab(unsigned times)
{
    while (times--)
        browser_press(browser, "Tab");
}

/* Tab selects a text field's contents, so this replaces them. */
static void type_after_tabs(unsigned tabs, const char *text)
{
    press_tab(tabs);
    browser_type(browser, text);
}

static void edit_settings_by_keyboard(const struct server *server)
{
    type_after_tabs(2, "0.1");
    activate("button", "Add a version");
    browser_type(browser, MARKUP);
    type_after_tabs(2, "200%");
    browser_expect_error(browser, "400");
    browser_press(browser, "Enter");
    wait_for_text("[role=alert]", "must be from 0 to 1 (in version \"" MARKUP "\")");
    assert_usable();

    evaluate("document.activeElement.select()");
    browser_type(browser, "100%");
    activate("button", "Add a version");
    browser_type(browser, MARKUP);
    browser_press(browser, "Enter");
    wait_for_text("[role=alert]", "is listed twice");
    press_tab(5);
    browser_press(browser, "Enter");
    ck_assert_str_eq(evaluate("text(document.activeElement)"), "Add a version");
    activate("button", "Save");
    wait_for_text("[role=status]", "Saved.");
    ck_assert_str_eq(SERVER_CALL(server, .path = "/v1/settings/game").body,
                     "{\"sample_rate\":0.1,\"stacks\":false,\"versions\":{\"" MARKUP
                     "\":{\"sample_rate\":\"100%\"}}}");

    browser_go_to(browser, evaluate("location.href"));
    wait_for_text("h1", "Admin");
    ck_assert_str_eq(evaluate("all('#settings :is(input, select)').map(e => e.value).join('|')"),
                     "|0.1||false|" MARKUP "||100%||");
}

static void find_player(const char *id, const char *expected)
{
    evaluate("all('#player')[0].focus(), all('#player')[0].select()");
    browser_type(browser, id);
    browser_press(browser, "Enter");
    wait_for_text("[role=status]", expected);
}

START_TEST(an_admin_turns_settings_down_and_deletes_a_player_after_seeing_what_goes)
{
    prepare();
    struct server server = server_start("game", NULL);
    server_post(&server, server.write_key, event_text("1", "{\"userId\": \"" MARKUP "\"}"));
    server_post(
        &server, server.write_key,
        event_text("2", "{\"anonymousId\": \"bob\", \"properties\": {\"session_id\": \"b\"}}"));
    SERVER_CALL(&server, .method = "PUT", .path = "/api/v1/apps/game/settings",
                .key = server.admin_key, .body = "{\"stacks\": false}");
    open_logged_in(&server, server.admin_key);
    activate("header a", "Admin");
    edit_settings_by_keyboard(&server);

    find_player("nobody", "Nothing is stored under nobody.");
    find_player(MARKUP, "has 1 session and 1 event.");
    assert_names_are_text(MARKUP);
    assert_usable();
    ck_assert_int_eq(server_figure(&server, "game", "sessions"), 2);
    press_tab(2);
    browser_press(browser, "Enter");
    wait_for_text("[role=status]", "Deleted 1 session and 1 event.");
    ck_assert_int_eq(server_figure(&server, "game", "sessions"), 1);
    browser_close(browser);
    server_stop(&server);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, make_dashboard_leads_from_the_worse_version_to_the_line_and_a_session);
    tcase_add_test(quick, an_empty_server_takes_only_a_good_key_and_shows_the_lines_to_paste);
    tcase_add_test(quick, markup_quotes_and_right_to_left_names_from_a_game_stay_text);
    tcase_add_test(quick,
                   a_release_that_is_better_in_one_figure_and_worse_in_another_is_called_both);
    tcase_add_test(quick, weeks_of_events_give_charts_with_tables_and_stutters_that_can_be_marked);
    tcase_add_test(quick, an_admin_turns_settings_down_and_deletes_a_player_after_seeing_what_goes);
}
