/*
 * Each released format of the server's store must open whole, for ever. hiccup-server 0.2.0 wrote
 * both archives from the same events, with its clock set to 2024. Never make them anew: a new
 * format gets files of its own. `make fleet-test` runs these tests on the second.
 *
 *     server-format-1.tar.gz   a backup of the data folder, with the SQLite store
 *     fleet-server-1.tar.gz    the debug files, and the rows of each table on two shards
 *
 * Both also have each key's text, and copies of four events. Of their games:
 *
 *     racer   has four versions with stacks, symbols, marks and remote settings
 *     golf    has an alert that was sent, one that waits, and a player who was deleted
 *     darts   has a block of several versions, and sessions that pass midnight
 *     chess   came from hiccupd, and still has its whole events, and an invalid one
 */
#include <math.h>
#include <sqlite3.h>

#include "tests/support/pinned.h"
#include "tests/support/playtest.h"
#include "tests/support/server_events.h"
#include "tests/support/webhook_mock.h"

#define APPS "/api/v1/apps/"
#define KEEP_EVENTS "[retention]\nkeep_events_days = 0\n"
#define ALERT_WAITING "f1414363e55bc30e"

static struct server server;

static void restore_shard(const struct db_server *shard, const char *folder)
{
    static const char *const databases[] = {"hiccup_server", "hiccup_inbox", "hiccup"};
    for (size_t i = 0; i < COUNT_OF(databases); i++)
        sql(shard, test_printf("DROP DATABASE %s", databases[i]));
    sql_file(shard, "../../tests/compat/fleet-schema-2.sql");
    sql_file(shard, "../../tests/compat/fleet-server-1.sql");

    /* The files' names put each table before those that its views fill. */
    char *files = (char *)RUN_OK("ls", folder);
    for (const char *file; *(file = strsep(&files, "\n"));) {
        const char *table = strchr(file, '-') + 1;
        sql(shard, test_printf("TRUNCATE TABLE %s", table));
        sql(shard, test_printf("INSERT INTO %s FORMAT TabSeparated\n%s", table,
                               test_read_file(test_printf("%s/%s", folder, file))));
    }
}

static void start(const char *config)
{
    const struct db_server *shards = server_shards();
    if (shards && !shards[1].url)
        test_skip("the rows are those of two shards");
    RUN_OK("tar", "-xf",
           shards ? COMPAT_DIR "fleet-server-1.tar.gz" : COMPAT_DIR "server-format-1.tar.gz");
    for (int i = 0; shards && i < SHARDS; i++)
        restore_shard(&shards[i], test_printf("rows%d", i));
    if (shards)
        RUN_OK(HICCUP_SERVER, "setup");

    test_write_file("hiccup-server.conf", config);
    server = (struct server){.has_config = true, .admin_key = test_read_file("keys/admin")};
    server_restart(&server);
}

static json_t *get(const char *path)
{
    return test_keep(server_get(&server, path));
}

/* A later release may add members. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the answer
static void assert_holds(const char *path, json_t *answer, json_t *expected)
{
    bool is_same = answer && json_typeof(answer) == json_typeof(expected) &&
                   json_array_size(answer) == json_array_size(expected);
    if (json_is_real(expected))
        is_same &= fabs(json_real_value(answer) - json_real_value(expected)) < 1e-4;
    else if (!json_is_object(expected) && !json_is_array(expected))
        is_same &= json_equal(answer, expected);
    if (!is_same)
        test_fail("%s is %.500s, not %.500s", path,
                  answer ? json_dumps(answer, JSON_ENCODE_ANY) : "missing",
                  json_dumps(expected, JSON_ENCODE_ANY));

    const char *name;
    size_t index;
    json_t *member;
    json_object_foreach (expected, name, member)
        assert_holds(test_printf("%s .%s", path, name), json_object_get(answer, name), member);
    json_array_foreach (expected, index, member)
        assert_holds(test_printf("%s [%zu]", path, index), json_array_get(answer, index), member);
}

/*
 * Each line of the file has a path and its answer, less intervals, verdicts and clock times. Change
 * a value there only to correct a wrong result.
 */
static void assert_answers(const char *except)
{
    char *lines = (char *)test_read_file(COMPAT_DIR "server-format-1.answers");
    ck_assert_str_ne(lines, "");
    for (char *line; *(line = strsep(&lines, "\n"));) {
        const char *path = strsep(&line, " ");
        if (!except || strcmp(path, except) != 0)
            assert_holds(path, get(path), parse_output(line));
    }
}

START_TEST(format_1_gives_the_answers_that_it_gave)
{
    start(KEEP_EVENTS);
    assert_answers(NULL);
    server_stop(&server);
}

START_TEST(the_figures_of_format_1_outlast_its_events)
{
    server_needs_sqlite();
    start("");
    WAIT_UNTIL(server_event_count() == 0);
    assert_answers(APPS "chess/invalid");
    server_stop(&server);
}

static long status_with(const char *key, const char *path, const char *method)
{
    return SERVER_CALL(&server, .method = method, .path = path,
                       .body = method ? "{\"batch\":[]}" : NULL,
                       .key = test_read_file(test_printf("keys/%s", key)))
        .status;
}

START_TEST(each_key_of_format_1_keeps_its_role_and_its_game)
{
    start("");
    ck_assert_int_eq(status_with("read", APPS "racer/overview", NULL), 200);
    ck_assert_int_eq(status_with("read", APPS "golf/overview", NULL), 403);
    ck_assert_int_eq(status_with("read", APPS "racer/invalid", NULL), 403);
    ck_assert_int_eq(status_with("write", "/v1/batch", "POST"), 200);
    ck_assert_int_eq(status_with("write", APPS "chess/overview", NULL), 403);
    ck_assert_int_eq(status_with("removed", APPS "racer/overview", NULL), 401);

    setenv("HICCUP_TOKEN", test_read_file("keys/symbols"), 1);
    assert_contains(
        RUN_OK(HICCUP, "symbols", "upload", "--server", server.url, COMPAT_DIR "chess.debug"),
        " of racer");
    server_stop(&server);
}

/* Two of the copies are of the deleted player. */
START_TEST(format_1_knows_its_events_and_its_names_again)
{
    start(KEEP_EVENTS);
    RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "copies");
    assert_answers(NULL);

    test_write_file("new", RUN_OK("sed", "s/-8/-new/g; /-7/d", "copies"));
    RUN_OK(HICCUP_SERVER, "import", "--data", SERVER_DATA, "new");
    assert_holds(
        "golf", get(APPS "golf/overview"),
        parse_output("{\"players\": 40, \"versions\": [{\"version\": \"1\", \"sessions\": 40},"
                     " {\"version\": \"2\", \"sessions\": 40, \"hiccups\": 160}]}"));
    server_stop(&server);
}

static json_t *forget(const char *app, const char *id)
{
    return parse_output(
        RUN_OK(HICCUP_SERVER, "forget", "--json", "--data", SERVER_DATA, "--app", app, id));
}

START_TEST(a_player_is_deleted_from_format_1_by_either_id)
{
    start(KEEP_EVENTS);
    assert_holds("ada", forget("chess", "ada"), parse_output("{\"sessions\": 1, \"events\": 11}"));
    ck_assert_int_eq(server_event_count(), 0);

    ck_assert_int_eq(get_int(forget("golf", "golfer-8"), "sessions"), 2);
    assert_holds("golf", get(APPS "golf/overview"),
                 parse_output("{\"sessions\": 76, \"players\": 38, \"hiccups\": 190}"));
    server_stop(&server);
}

START_TEST(the_alert_that_format_1_left_waiting_is_posted_and_no_other)
{
    struct webhook_mock *webhook = webhook_mock_start();
    start(test_printf("[server]\npublic_url = https://hiccup.example\n[alerts]\nwebhook = %s",
                      webhook_mock_url(webhook)));
    const json_t *body = webhook_mock_body(webhook, 0);
    ck_assert_str_eq(get_text(get_member(body, "alert"), "id"), ALERT_WAITING);
    assert_contains(get_text(body, "text"),
                    "`golf`: version `2` ends abnormally more often than `1`");
    assert_contains(get_text(body, "text"), " of 2024-03-10.");
    WAIT_UNTIL(
        !strstr(SERVER_CALL(&server, .path = APPS "golf/alerts", .key = server.admin_key).body,
                "\"failure\""));
    server_stop(&server);
    ck_assert_uint_eq(webhook_mock_count(webhook), 1);
    webhook_mock_stop(webhook);
}

/* Otherwise the statements of a released format have been edited, instead of adding a step. */
START_TEST(format_1_ends_up_with_the_tables_of_a_new_store)
{
    server_needs_sqlite();
    start("");
    server_stop(&server);
    RUN_OK(HICCUP_SERVER, "key", "add", "--data", "new", "--role", "admin");
    sqlite3 *db;
    sqlite3_stmt *row;
    sqlite3_open_v2(SERVER_DATA "/server.db", &db, SQLITE_OPEN_READWRITE, NULL);
    ck_assert_int_eq(sqlite3_exec(db, "ATTACH 'new/server.db' AS new", NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_prepare_v2(db,
                       "SELECT sql FROM (SELECT sql FROM main.sqlite_schema UNION ALL"
                       " SELECT sql FROM new.sqlite_schema) WHERE sql IS NOT NULL"
                       " GROUP BY sql HAVING count(*) = 1",
                       -1, &row, NULL);
    int step = sqlite3_step(row);
    ck_assert_msg(step == SQLITE_DONE, "only one of them has: %s", sqlite3_column_text(row, 0));
    sqlite3_finalize(row);
    sqlite3_close(db);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, format_1_gives_the_answers_that_it_gave);
    tcase_add_test(quick, the_figures_of_format_1_outlast_its_events);
    tcase_add_test(quick, each_key_of_format_1_keeps_its_role_and_its_game);
    tcase_add_test(quick, format_1_knows_its_events_and_its_names_again);
    tcase_add_test(quick, a_player_is_deleted_from_format_1_by_either_id);
    tcase_add_test(quick, the_alert_that_format_1_left_waiting_is_posted_and_no_other);
    tcase_add_test(quick, format_1_ends_up_with_the_tables_of_a_new_store);
}
