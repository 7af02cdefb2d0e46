/* The remote settings that hiccup-server keeps for each game. */
#include <hiccup.h>

#include "tests/support/server_events.h"

#define API "/api/v1/apps/game/settings"
#define FILE_TEXT "{\"sample_rate\": 0.1, \"versions\": {\"1.4\": {\"sample_rate\": 1}}}"

static struct server server;

static struct server_reply put(const char *path, const char *key, const char *body)
{
    return SERVER_CALL(&server, .method = "PUT", .path = path, .key = key, .body = body);
}

static const char *served(const char *app)
{
    struct server_reply reply = SERVER_CALL(&server, .path = test_printf("/v1/settings/%s", app));
    ck_assert_int_eq(reply.status, 200);
    return reply.body;
}

START_TEST(anyone_gets_the_file_that_an_admin_saved_for_that_game_also_after_a_crash)
{
    server = server_start("game", NULL);
    server_add_key("write", "other/game");
    ck_assert_str_eq(served("game"), "{}");
    ck_assert_int_eq(put(API, server.admin_key, FILE_TEXT).status, 200);
    ck_assert_int_eq(
        put("/api/v1/apps/other%2Fgame/settings", server.admin_key, "{\"stacks\":false}").status,
        200);
    server_kill(&server);
    server_restart(&server);
    ck_assert_str_eq(served("game"), FILE_TEXT);
    ck_assert_str_eq(served("other%2Fgame"), "{\"stacks\":false}");
    ck_assert_str_eq(served("unknown%FF'"), "{}");
    ck_assert_str_eq(SERVER_CALL(&server, .path = API, .key = server.read_key).body,
                     "{\"sample_rate\":0.1,\"versions\":{\"1.4\":{\"sample_rate\":1}}}");
    server_stop(&server);
}
END_TEST

START_TEST(a_refused_change_names_its_cause_and_leaves_the_file)
{
    server = server_start("game", NULL);
    ck_assert_int_eq(put(API, server.admin_key, FILE_TEXT).status, 200);
    const struct {
        const char *path, *key, *body;
        long status;
        const char *cause;
    } cases[] = {
        {API, NULL, "{}", 401, "a key is needed"},
        {API, server.write_key, "{}", 403, "role admin"},
        {API, server.read_key, "{}", 403, "role admin"},
        {"/v1/settings/game", server.admin_key, "{}", 405, "method"},
        {"/api/v1/apps/gamma/settings", server.admin_key, "{}", 404, "no such game"},
        {API, server.admin_key, "", 400, "not a JSON object"},
        {API, server.admin_key, "{\"endpoint\": \"\"}", 400, "cannot be set"},
        {API, server.admin_key, test_printf("{}%*s", 32 * KIB, ""), 400, "larger than 32 KiB"},
        {API, server.admin_key, "{\"sample_rate\": 0.001}", 400, "min_sample_rate of 0.01"},
        {API, server.admin_key, "{\"versions\": {\"1\": {\"sample_rate\": \"0.5%\"}}}", 400,
         "min_sample_rate"},
        {API, server.admin_key, "{\"interval\": 301}", 400, "max_hiccup_time of 300 s"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct server_reply reply = put(cases[i].path, cases[i].key, cases[i].body);
        assert_contains(reply.body, cases[i].cause);
        ck_assert_int_eq(reply.status, cases[i].status);
    }
    ck_assert_str_eq(served("game"), FILE_TEXT);
    ck_assert_int_eq(put(API, server.admin_key, "{\"sample_rate\": 0}").status, 200);
    ck_assert_int_eq(put(API, server.admin_key, "{\"sample_rate\": \"1%\"}").status, 200);
    ck_assert_int_eq(put(API, server.admin_key, "{\"interval\": \"5min\"}").status, 200);
    server_stop(&server);
}
END_TEST

START_TEST(a_daemon_follows_the_servers_file)
{
    server = server_start("game", NULL);
    put(API, server.admin_key, "{\"enabled\": false, \"versions\": {\"2\": {\"enabled\": true}}}");
    struct rig rig = {0};
    test_write_file(sandbox_path("config/hiccup/hiccupd.conf"),
                    test_printf("%s\nsettings_url = %s/v1/settings/game\n",
                                server_daemon_config(&server), server.url));
    rig_start_daemon(&rig);
    for (unsigned version = 1; version <= 2; version++) {
        hiccup_init("game", test_printf("%u", version));
        hiccup_frame_submit(MS(10), MS(10));
        WAIT_UNTIL(strstr(RUN_OK(HICCUP, "status"), "last good file: 2"));
        play_frames(9 * version, MS(10));
        hiccup_shutdown();
    }
    WAIT_UNTIL(server_figure(&server, "game", "frames") > 0);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 19);
    ck_assert_int_eq(server_figure(&server, "game", "sessions"), 1);
    rig_stop_daemon(&rig);
    server_stop(&server);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick,
                   anyone_gets_the_file_that_an_admin_saved_for_that_game_also_after_a_crash);
    tcase_add_test(quick, a_refused_change_names_its_cause_and_leaves_the_file);
    tcase_add_test(quick, a_daemon_follows_the_servers_file);
}
