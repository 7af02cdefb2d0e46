/* Deleting a player from hiccup-server, through its API and its command. */
#include <hiccup.h>

#include "tests/support/playtest.h"
#include "tests/support/server_events.h"

#define FORGET(...) RUN(HICCUP_SERVER, "forget", "--data", SERVER_DATA, __VA_ARGS__)

static struct server server;

static void send_session(const char *key, const char *session, const char *ids)
{
    const char *changes =
        test_printf("{%s, \"properties\": {\"session_id\": \"%s\"}}", ids, session);
    ck_assert_int_eq(server_post(&server, key, event_text(session, changes)).status, 200);
}

/* Ada plays on two machines, and has the same ids in another game. */
static void start(void)
{
    server = server_start("game", NULL);
    send_session(server.write_key, "a", "\"anonymousId\": \"desk\", \"userId\": \"ada'\"");
    send_session(server.write_key, "b", "\"anonymousId\": \"deck\", \"userId\": \"ada'\"");
    send_session(server.write_key, "c", "\"anonymousId\": \"bob\"");
    send_session(server_add_key("write", "other"), "d",
                 "\"anonymousId\": \"desk\", \"userId\": \"ada'\"");
}

static struct server_reply forget(const char *key, const char *body)
{
    return SERVER_CALL(&server, .path = "/api/v1/apps/game/forget", .key = key, .body = body);
}

static void assert_sessions(int64_t count)
{
    ck_assert_int_eq(server_figure(&server, "game", "sessions"), count);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 900 * count);
    ck_assert_int_eq(server_figure(&server, "other", "sessions"), 1);
}

START_TEST(an_admin_deletes_a_player_by_either_id_and_a_resent_event_stays_deleted)
{
    start();
    ck_assert_str_eq(forget(server.admin_key, "{\"id\": \"ada'\", \"dry_run\": true}").body,
                     "{\"sessions\":2,\"events\":2,\"dry_run\":true}");
    assert_sessions(3);
    ck_assert_str_eq(forget(server.admin_key, "{\"id\": \"ada'\"}").body,
                     "{\"sessions\":2,\"events\":2,\"dry_run\":false}");
    assert_sessions(1);
    send_session(server.write_key, "b", "\"anonymousId\": \"deck\", \"userId\": \"ada'\"");
    assert_sessions(1);
    ck_assert_int_eq(forget(server.admin_key, "{\"id\": \"bob\", \"dry_run\": false}").status, 200);
    assert_sessions(0);
    assert_contains(server_log(), "deleted 2 sessions of a player");
    assert_lacks(server_log(), "ada'");
    server_stop(&server);
}
END_TEST

START_TEST(a_request_that_is_not_an_admins_or_not_clear_deletes_nothing)
{
    start();
    ck_assert_int_eq(forget(NULL, "{\"id\": \"bob\"}").status, 401);
    ck_assert_int_eq(forget(server.write_key, "{\"id\": \"bob\"}").status, 403);
    ck_assert_int_eq(forget(server.read_key, "{\"id\": \"bob\"}").status, 403);
    const char *const bodies[] = {
        "bob",
        "{\"id\": \"\"}",
        "{\"id\": 7}",
        "{\"id\": \"bob\", \"dryrun\": true}",
        "{\"id\": \"bob\", \"dry_run\": \"true\"}",
        test_printf("{\"id\": \"%01025d\"}", 0),
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        ck_assert_int_eq(forget(server.admin_key, bodies[i]).status, 400);
    assert_contains(forget(server.admin_key, "{\"id\": \"%\"}").body, "\"sessions\":0");

    ck_assert_int_eq(FORGET("bob").status, 2);
    ck_assert_int_eq(FORGET("--app", "game", "").status, 2);
    struct outcome misspelt = FORGET("--app", "gamma", "bob");
    assert_contains(misspelt.err, "there is no game 'gamma'");
    ck_assert_int_eq(misspelt.status, 1);
    ck_assert_str_eq(FORGET("--app", "game", "--dry-run", "--json", "bob").out,
                     "{\"sessions\":1,\"events\":1,\"dry_run\":true}\n");
    assert_sessions(3);
    server_stop(&server);
}
END_TEST

START_TEST(the_id_that_status_shows_a_player_deletes_them_from_a_running_server)
{
    server = server_start("game", NULL);
    send_session(server.write_key, "c", "\"anonymousId\": \"bob\"");
    struct rig rig = {0};
    test_write_file(sandbox_path("config/hiccup/hiccupd.conf"), server_daemon_config(&server));
    rig_start_daemon(&rig);
    hiccup_init("game", "1");
    play_frames(10, MS(10));
    hiccup_shutdown();
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "status"), "0 waiting, 2 delivered"));
    json_t *apps =
        get_member(get_member(parse_output(RUN_OK(HICCUP, "status", "--json")), "store"), "apps");
    const char *id = get_text(json_array_get(apps, 0), "anonymous_id");

    ck_assert_str_eq(FORGET("--app", "game", id).out, "Deleted 1 session and 2 events.\n");
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 900);
    ck_assert_str_eq(FORGET("--app", "game", id).out, "Nothing is stored under that id.\n");
    rig_stop_daemon(&rig);
    server_stop(&server);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, an_admin_deletes_a_player_by_either_id_and_a_resent_event_stays_deleted);
    tcase_add_test(quick, a_request_that_is_not_an_admins_or_not_clear_deletes_nothing);
    tcase_add_test(quick, the_id_that_status_shows_a_player_deletes_them_from_a_running_server);
}
