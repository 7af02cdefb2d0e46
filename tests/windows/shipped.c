/* A Windows game that ships the bundle, started by plain `wine game.exe`. */
#include "tests/support/browser.h"
#include "tests/support/server_rig.h"
#include "tests/support/stalling_game.h"
#include "tests/windows/wine_rig.h"

#define APP "/api/v1/apps/night-drive"
#define QUICK_REPORTS "[report]\ninterval = 1s\n[segment]\nflush_interval = 100ms"

/* The first of a route's list that has that text, or NULL. */
static json_t *find(const json_t *list, const char *member, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *found = json_string_value(json_object_get(json_array_get(list, i), member));
        if (found && !strcmp(found, text))
            return json_array_get(list, i);
    }
    return NULL;
}

/* NULL while the server does not know the game. */
static json_t *get(const struct server *server, const char *path, const char *member)
{
    struct server_reply reply = SERVER_CALL(server, .path = path, .key = server->admin_key);
    return json_object_get(json_loads(reply.body, 0, NULL), member);
}

static struct server ship_with_server(void)
{
    test_needs_stacks();
    wine_install();
    wine_build_game("night_drive.c");
    struct server server = server_start("night-drive", NULL);
    wine_configure(server_daemon_config(&server));
    wine_configure(QUICK_REPORTS);
    setenv("HICCUP_TOKEN", server.symbols_key, 1);
    RUN_OK(HICCUP, "symbols", "upload", "--server", server.url, "game.debug");
    return server;
}

/* Returns the session, which must have every frame that the game made. */
static json_t *play_until_the_stall_is_named(const struct server *server, const char *arguments)
{
    pid_t game = wine_start(arguments);
    WAIT_UNTIL(find(get(server, APP "/stutters", "stutters"), "function", "rebuild_navmesh"));
    test_write_file(GAME_FOLDER "/enough", "");
    ck_assert_int_eq(wine_wait(game, server->pid), 0);
    ck_assert_str_eq(test_read_file("game.err"), "");

    json_t *session = json_array_get(get(server, APP "/sessions", "sessions"), 0);
    ck_assert_str_eq(get_text(session, "end_reason"), "exit");
    ck_assert_int_eq(get_int(session, "frames"), strtol(test_read_file("game.out"), NULL, 10));
    return session;
}

START_TEST(the_dashboard_has_the_games_scenes_and_names_its_spinning_function)
{
    test_needs_browser();
    struct server server = ship_with_server();
    json_t *session = play_until_the_stall_is_named(&server, "");
    json_t *scenes =
        get(&server, test_printf(APP "/sessions/%s", get_text(session, "id")), "scenes");
    ck_assert(find(scenes, "value", "garage") && find(scenes, "value", "harbour"));

    struct browser *browser =
        browser_open_url(test_printf("%s/#key=%s", server.url, server.admin_key));
    WAIT_UNTIL(strstr(browser_texts(browser, ".stutter"), "rebuild_navmesh"));
    assert_contains(browser_texts(browser, ".stutter"), "night_drive.c:");
    browser_close(browser);
    server_stop(&server);
}
END_TEST

START_TEST(the_timer_takes_stacks_amid_wines_own_signals)
{
    struct server server = ship_with_server();
    refuse_perf();
    play_until_the_stall_is_named(&server, "signals");
    server_stop(&server);
}
END_TEST

static struct rig ship_with_receiver(void)
{
    wine_install();
    wine_build_game("night_drive.c");
    struct rig rig = {.receiver = receiver_start()};
    wine_configure(test_printf("[segment]\nendpoint = %s", receiver_url(rig.receiver)));
    return rig;
}

static void assert_ended(const struct rig *rig, size_t launch, const char *reason)
{
    json_t *ends = receiver_events(rig->receiver, "session_end");
    ck_assert_uint_eq(json_array_size(ends), launch + 1);
    json_t *end = get_member(json_array_get(ends, launch), "properties");
    assert_account_balances(end);
    ck_assert_int_eq(get_int(end, "frames_total"), 1000);
    ck_assert_str_eq(get_text(end, "end_reason"), reason);
}

START_TEST(each_kind_of_crash_is_abnormal_and_each_exit_is_not)
{
    static const struct {
        const char *steps;
        int status;
        const char *reason;
    } endings[] = {
        {"", 0, "exit"},
        {"fail", 255, "exit"},
        {"shutdown abort", 3, "exit"},
        {"crash", 5, "abnormal"},
        {"handler crash", 5, "abnormal"},
        {"handler throw", 0x63, "abnormal"},
        {"handler break", 3, "abnormal"},
        {"abort", 3, "abnormal"},
    };
    struct rig rig = ship_with_receiver();
    /* When Wine's debugger ends any crashed program, the status is sometimes 0. */
    bool has_debugger = _i;
    if (!has_debugger)
        setenv("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=", 1);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        int status = wine_wait(wine_start(test_printf("connect submit %s", endings[i].steps)), 0);
        if (!has_debugger)
            ck_assert_int_eq(status, endings[i].status);
        assert_ended(&rig, i, endings[i].reason);
    }
    receiver_stop(rig.receiver);
}
END_TEST

START_TEST(a_bundle_that_has_lost_its_permissions_still_runs)
{
    struct rig rig = ship_with_receiver();
    RUN_OK("find", GAME_FOLDER, "-type", "f", "-exec", "chmod", "a-x", "{}", "+");
    ck_assert_int_eq(wine_wait(wine_start("connect submit"), 0), 0);
    assert_ended(&rig, 0, "exit");
    receiver_stop(rig.receiver);
}
END_TEST

START_TEST(the_game_runs_unharmed_whatever_part_of_the_linux_half_is_missing_or_broken)
{
    static const struct {
        const char *damage;
        const char *output;
    } cases[] = {
        {"echo nonsense >>hiccupd.conf", "1000 frames\r\n"},
        {"rm lib/libcurl*; echo nonsense >lib/libsqlite3.so.0", "1000 frames\r\n"},
        {"rm -r bin", "1000 frames\r\n"},
        {"echo nonsense >client/windows/hiccup_wine.dll.so", "0 frames\r\n"},
        {"rm -r ../hiccup", "0 frames\r\n"},
    };
    struct rig rig = ship_with_receiver();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        RUN_OK("env", "-C", BUNDLE, "sh", "-ec", cases[i].damage);
        ck_assert_int_eq(wine_wait(wine_start("submit"), 0), 0);
        ck_assert_str_eq(test_read_file("game.out"), cases[i].output);
        ck_assert_str_eq(test_read_file("game.err"), "");
    }
    setenv("HICCUP_DEBUG", "1", 1);
    ck_assert_int_eq(wine_wait(wine_start("submit"), 0), 0);
    assert_contains(test_read_file("game.err"), "hiccup_wine.dll.so: not found");
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 0);
    receiver_stop(rig.receiver);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)quick;
    wine_share_prefix(soak);
    tcase_add_loop_test(soak, each_kind_of_crash_is_abnormal_and_each_exit_is_not, 0, 2);
    tcase_add_test(soak, a_bundle_that_has_lost_its_permissions_still_runs);
    tcase_add_test(soak,
                   the_game_runs_unharmed_whatever_part_of_the_linux_half_is_missing_or_broken);
    tcase_add_test(soak, the_dashboard_has_the_games_scenes_and_names_its_spinning_function);
    tcase_add_test(soak, the_timer_takes_stacks_amid_wines_own_signals);
}
