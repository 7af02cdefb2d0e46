/* hiccup-server's store on ClickHouse. A loop test runs on two shards, and then on chDB. */
#include "common/base/hash_set.h"
#include "tests/fleet/answers.h"
#include "tests/fleet/checks.h"
#include "tests/fleet/stores.h"
#include "tests/support/generated_game.h"
#include "tests/support/playtest.h"
#include "tests/support/sampled.h"
#include "tests/support/stock.h"

static struct server server;

static void write_game(unsigned sessions, unsigned reports)
{
    struct generated_game game = {.sessions = sessions,
                                  .reports = reports,
                                  .interval_s = 1,
                                  .hiccups_per_min = 30,
                                  .odd_names = true};
    generated_game_build(&game);
    generated_write(&game, "events");
}

static void upload_symbols(const struct server *to)
{
    setenv("HICCUP_TOKEN", to->symbols_key, 1);
    RUN_OK(HICCUP, "symbols", "upload", "--server", to->url, GENERATED_SYMBOLS_OLD,
           GENERATED_SYMBOLS_NEW);
}

static void mark_resolved(const struct server *on, const json_t *stutter)
{
    const char *id = get_text(stutter, "id");
    ck_assert_int_eq(SERVER_CALL(on, .method = "PUT", .key = on->admin_key,
                                 .path = test_printf(GAME "stutters/%s/resolved", id),
                                 .body = "{\"version\":\"1.2\"}")
                         .status,
                     200);
}

static void mark_a_stutter(const struct server *on)
{
    const json_t *list = get_member(test_keep(server_get(on, GAME "stutters")), "stutters");
    size_t index = 0;
    while (strcmp(get_text(json_array_get(list, index), "kind"), "named") != 0)
        index++;
    mark_resolved(on, json_array_get(list, index));
}

static void serve_the_game(const char *file)
{
    server = server_start("game", "");
    COMMAND_OK("import", file);
    upload_symbols(&server);
    mark_a_stutter(&server);
}

/* Leaves no data folder. */
static json_t *answers_of_sqlite(bool with_filters)
{
    serve_the_game("events");
    json_t *answers = collect_answers(&server, with_filters);
    server_stop(&server);
    RUN_OK("rm", "-r", SERVER_DATA);
    return answers;
}

/* Posts lines of a file. Returns false unless the answer is 200. */
static bool post_lines(const struct server *to, const char *lines, size_t size)
{
    char *calls = xprintf("%.*s", (int)size - 1, lines);
    for (char *at = calls; (at = strchr(at, '\n'));)
        *at = ',';
    long status = server_post(to, to->write_key, calls).status;
    free(calls);
    if (status != 200 && status != 503)
        test_fail("a batch got %ld: %s", status, server_log());
    return status == 200;
}

static size_t size_of_lines(const char *text, unsigned count)
{
    const char *end = text;
    while (*end && count-- > 0)
        end = strchr(end, '\n') + 1;
    return (size_t)(end - text);
}

/* The larger game has pooled comparisons, and estimates of players. */
START_TEST(every_answer_equals_sqlites)
{
    write_game(_i < 2 ? 200 : 4000, _i < 2 ? 6 : 1);
    json_t *expected = answers_of_sqlite(_i < 2);
    use_clickhouse(_i % 2);
    RUN_OK("sh", "-c", "{ shuf --random-source=events events; head -n 300 events; } >shuffled");
    serve_the_game("shuffled");
    assert_same_answers(&server, expected);
    server_stop(&server);
}

/* It fails at its last step for the game, which is after the events, the figures and the marks. */
static void fail_a_move(bool on_chdb)
{
    use_clickhouse(on_chdb);
    sql(server_shards(), "DROP TABLE hiccup_server.refusals");
    sql(server_shards(), "CREATE TABLE hiccup_server.refusals (other UInt8) ENGINE = Memory");
    ck_assert_int_eq(COMMAND("move").status, 1);
    ck_assert_int_gt(sum_of_shards("SELECT count() FROM hiccup_server.entries"), 0);
    sql(server_shards(), "DROP TABLE hiccup_server.refusals");
    unsetenv("HICCUP_TEST_STORE");
}

START_TEST(a_move_that_failed_starts_again_from_a_store_that_has_changed)
{
    write_game(30, 2);
    serve_the_game("events");
    server_post(&server, server.write_key, test_printf("7,%s", event_on("to-be-deleted", 0)));
    const char *key = server_add_key("read", NULL);
    server_stop(&server);
    fail_a_move(_i);

    server_restart(&server);
    COMMAND_OK("forget", "--app", "game", "player");
    COMMAND_OK("key", "remove", key);
    playtest_write("later", (struct playtest){.version = "1.1", .sessions = 3, .reports = 2});
    COMMAND_OK("import", "later");
    int64_t events = server_event_count();
    json_t *expected = collect_answers(&server, false);
    server_stop(&server);

    use_clickhouse(_i);
    COMMAND_OK("move");
    server_restart(&server);
    assert_same_answers(&server, expected);
    ck_assert_int_eq(server_event_count(), events);
    ck_assert_int_eq(SERVER_CALL(&server, .path = "/api/v1/apps", .key = key).status, 401);
    server_stop(&server);
}

START_TEST(a_move_deletes_no_events_that_came_after_a_failed_one)
{
    server = server_start("game", NULL);
    server_post(&server, server.write_key, test_printf("7,%s", event_on("a", 0)));
    server_stop(&server);
    fail_a_move(false);
    use_clickhouse(false);
    COMMAND_OK("setup");
    playtest_write("later", (struct playtest){.version = "2", .sessions = 1});
    COMMAND_OK("import", "later");
    int64_t events = server_event_count();
    assert_contains(COMMAND("move").err, "it has figures already");
    ck_assert_int_eq(server_event_count(), events);
}

START_TEST(a_move_keeps_every_answer_and_counts_no_event_again)
{
    write_game(120, 4);
    serve_the_game("events");
    server_post(&server, server.write_key, "7");
    /* As after keep_events_days: only the figures of these are left. */
    server_sql_number("DELETE FROM events WHERE id % 3 = 0");
    int64_t events = server_event_count();
    json_t *expected = collect_answers(&server, false);
    const char *keys = COMMAND_OK("key", "list");
    const char *invalid =
        SERVER_CALL(&server, .path = GAME "invalid", .key = server.admin_key).body;
    server_stop(&server);

    use_clickhouse(_i);
    const char *copied = test_printf("Copied %jd events", (intmax_t)events);
    assert_contains(COMMAND_OK("move"), copied);
    assert_contains(COMMAND("move").err, "has been moved here already");
    server_restart(&server);
    assert_contains(COMMAND_OK("import", "events"), "0 events added");
    ck_assert(
        post_lines(&server, test_read_file("events"), size_of_lines(test_read_file("events"), 30)));
    assert_same_answers(&server, expected);
    ck_assert_int_eq(server_event_count(), events);
    ck_assert_str_eq(COMMAND_OK("key", "list"), keys);
    ck_assert_str_eq(SERVER_CALL(&server, .path = GAME "invalid", .key = server.admin_key).body,
                     invalid);
    server_stop(&server);
}

static void export_the_store(void)
{
    export_store(server_shards(), "store");
    unsetenv("CLICKHOUSE_USER");
    unsetenv("CLICKHOUSE_PASSWORD");
}

static void assert_compare_agrees(void)
{
    json_t *api = server_get(&server, GAME "compare?a=1.2&b=1.3");
    json_t *tool = parse_output(
        RUN_OK(HICCUP, "compare", "1.2", "1.3", "--json", "--clickhouse", server_shards()->url));
    ck_assert_uint_gt(json_array_size(get_member(tool, "metrics")) +
                          json_object_size(get_member(tool, "metrics")),
                      0);
    ck_assert(json_equal(get_member(api, "metrics"), get_member(tool, "metrics")));
    json_decref(api);
}

START_TEST(the_tools_and_the_server_share_the_events)
{
    write_game(80, 4);
    use_clickhouse(_i);
    server = server_start("game", NULL);
    COMMAND_OK("import", "events");
    assert_compare_agrees();

    /* Events that came both ways count once. */
    int64_t events = server_event_count(), frames = server_figure(&server, "game", "frames");
    made_events_store("store", "events");
    export_the_store();
    assert_contains(COMMAND_OK("sync"), test_printf("0 events added, %jd already", events));
    ck_assert_int_eq(server_event_count(), events);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), frames);
    assert_compare_agrees();
    server_stop(&server);
}

START_TEST(setup_upgrades_the_tables_of_0_1_0_and_sync_counts_their_rows)
{
    write_game(80, 4);
    made_events_store("store", "events");
    server = server_start("game", NULL);
    COMMAND_OK("import", "events");
    json_t *expected = json_object();
    static const char *const paths[] = {GAME "overview", GAME "stutters",
                                        GAME "breakdown?by=scene,gpu"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        json_object_set_new(
            expected, paths[i],
            json_pack("{s:i,s:o}", "status", 200, "body", server_get(&server, paths[i])));
    int64_t events = server_event_count();
    server_stop(&server);

    use_clickhouse(_i);
    for (size_t i = 0; i < shard_count(); i++) {
        sql(&server_shards()[i], "DROP DATABASE hiccup_server");
        sql(&server_shards()[i], "DROP DATABASE hiccup_inbox");
        sql(&server_shards()[i], "DROP DATABASE hiccup");
        sql_file(&server_shards()[i], "../../tests/compat/fleet-schema-1.sql");
    }
    export_the_store();
    assert_contains(COMMAND("key", "list").err, "run 'hiccup-server setup'");
    assert_contains(COMMAND("setup").err, "upgrading the tables of hiccup 0.1.0");
    ck_assert_str_eq(COMMAND("setup").err, "");
    assert_contains(COMMAND_OK("sync"),
                    test_printf("%jd events added, 0 already there, 0 invalid", events));
    server = server_start("game", NULL);
    assert_same_answers(&server, expected);
    assert_compare_agrees();
    server_stop(&server);
    json_decref(expected);
}

static struct server start_another(void)
{
    struct server other = server;
    other.port = 0;
    server_restart(&other);
    return other;
}

static void assert_no_figures(const struct server *from)
{
    static const char *const paths[] = {"/api/v1/apps",  GAME "overview",
                                        GAME "stutters", GAME "sessions",
                                        GAME "filters",  GAME "compare?a=1.0&b=1.1"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        ck_assert_int_eq(SERVER_CALL(from, .path = paths[i], .key = from->admin_key).status, 503);
}

static void look_until_stopped(void *context)
{
    const struct server *at = context;
    while (access("stop", F_OK) != 0)
        SERVER_CALL(at, .path = GAME "overview", .key = at->read_key);
}

/*
 * Like a daemon, it sends a batch until one server has taken it, and then moves on. Every third
 * also goes to the other server, and screens on both make slices all the while.
 */
START_TEST(two_servers_count_each_event_once_across_copies_and_a_stopped_shard)
{
    write_game(120, 4);
    json_t *expected = answers_of_sqlite(false);
    use_clickhouse(false);
    server = server_start("game", "");
    struct server servers[2] = {server, start_another()};
    pid_t viewers[2];
    for (size_t i = 0; i < 2; i++)
        viewers[i] = process_fork(look_until_stopped, &servers[i]);

    const char *lines = test_read_file("events");
    struct db_server *shard = &server_shards()[_i];
    for (size_t round = 0, size; (size = size_of_lines(lines, 40)) > 0; round++, lines += size) {
        if (round == 5) {
            db_server_stop(shard);
            ck_assert(!post_lines(&servers[0], lines, size));
            ck_assert(!post_lines(&servers[1], lines, size));
            assert_no_figures(&servers[0]);
            assert_no_figures(&servers[1]);
            shard_start(shard);
        }
        if (round == 9) {
            server_kill(&servers[1]);
            server_restart(&servers[1]);
        }
        WAIT_UNTIL(post_lines(&servers[round % 2], lines, size));
        if (round % 3 == 0)
            WAIT_UNTIL(post_lines(&servers[1 - round % 2], lines, size));
    }
    ck_assert_ptr_nonnull(strstr(server_log(), "cannot use ClickHouse"));
    test_write_file("stop", "");
    for (size_t i = 0; i < 2; i++)
        ck_assert_int_eq(process_wait(viewers[i]), 0);

    upload_symbols(&servers[0]);
    mark_a_stutter(&servers[0]);
    assert_same_answers(&servers[1], expected);
    ck_assert_int_eq(server_event_count(),
                     (int64_t)count_occurrences(test_read_file("events"), "\n"));
    for (size_t i = 0; i < 2; i++)
        server_stop(&servers[i]);
}

START_TEST(a_key_starts_and_stops_working_on_every_server_at_once)
{
    use_clickhouse(false);
    server = server_start("game", NULL);
    struct server servers[2] = {server, start_another()};
    for (size_t i = 0; i < 2; i++)
        json_decref(server_get(&servers[i], "/api/v1/apps"));
    const char *key = server_add_key("read", NULL);
    for (size_t i = 0; i < 2; i++)
        ck_assert_int_eq(SERVER_CALL(&servers[i], .path = "/api/v1/apps", .key = key).status, 200);
    COMMAND_OK("key", "remove", key);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_int_eq(SERVER_CALL(&servers[i], .path = "/api/v1/apps", .key = key).status, 401);
        server_stop(&servers[i]);
    }
}

static const char *refusal_of(const char *shards, const char *command)
{
    test_write_file("wrong.conf", test_printf("[clickhouse]\nshards = %s", shards));
    struct outcome outcome = RUN(BUILD_DIR "/bin/hiccup-server", "--config", "wrong.conf", "--data",
                                 SERVER_DATA, command);
    ck_assert_int_eq(outcome.status, 1);
    return outcome.err;
}

START_TEST(a_config_that_would_show_a_part_of_the_fleet_is_refused)
{
    use_clickhouse(false);
    const char *first = server_shards()[0].url, *second = server_shards()[1].url;
    const char *command = _i ? "setup" : "sync";
    assert_contains(refusal_of(first, command), _i ? "the config has 1 shards" : "is shard 1 of 2");
    assert_contains(refusal_of(test_printf("%s %s", second, first), command), "is shard 2 of 2");
    assert_contains(refusal_of(test_printf("%s %s", first, first), command), "makes it 2 of 2");
    assert_lacks(refusal_of("http://me:hunter2@127.0.0.1:1", command), "hunter2");
    assert_contains(refusal_of("", command), "needs shards");
    sql(server_shards(), "INSERT INTO hiccup_server.records (space, name, text)"
                         " VALUES ('setup', 'format', '99')");
    assert_contains(refusal_of(test_printf("%s %s", first, second), command), "has format 99");
}

/* A daemon with a wrong clock gets another correction each time that it sends. */
START_TEST(the_first_copy_counts_even_if_it_is_stored_last_and_on_another_day)
{
    use_clickhouse(_i);
    server = server_start("game", NULL);
    server_post(&server, server.write_key, event_on("a", 30));
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 900);
    alter_shards("ALTER TABLE hiccup_server.entries"
                 " UPDATE arrival = arrival + 3600000000000 WHERE 1");
    server_post(&server, server.write_key, event_on("a", 2));
    const json_t *days = get_member(test_keep(server_get(&server, GAME "overview")), "days");
    ck_assert_uint_eq(json_array_size(days), 1);
    ck_assert_int_eq(get_int(json_array_get(days, 0), "frames"), 900);
    assert_contains(time_text(INT64_C(-2) * 86400000), get_text(json_array_get(days, 0), "day"));
    server_stop(&server);
}

START_TEST(old_figures_go_and_the_events_stay)
{
    use_clickhouse(_i);
    server = server_start("game", "");
    server_post(&server, server.write_key,
                test_printf("%s,%s,%s", event_on("a", 40), event_on("b", 11), event_on("c", 9)));
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 2700);
    server_stop(&server);
    test_write_file("hiccup-server.conf", "[retention]\nkeep_figures_days = 10");
    server_restart(&server);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 900);
    WAIT_UNTIL(
        sum_of_shards(
            "SELECT count() FROM hiccup_server.entries WHERE day < toUInt16(today()) - 20") == 0);
    WAIT_UNTIL(sum_of_shards(
                   "SELECT count() FROM hiccup_server.slices WHERE day < toUInt16(today()) - 20") ==
               0);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 900);
    ck_assert_int_eq(server_event_count(), 3);
    server_stop(&server);
}

static void play(const char *version, const char *player, int days_ago)
{
    const char *id = test_printf("%s-%s-%d", version, player, days_ago);
    const char *changes = test_printf(
        "{\"timestamp\":\"%s\",\"anonymousId\":\"%s\",\"properties\":{\"session_id\":\"%s\"},"
        "\"context\":{\"app\":{\"version\":\"%s\"}}}",
        time_text(-days_ago * INT64_C(86400000)), player, id, version);
    ck_assert_int_eq(server_post(&server, server.write_key, event_text(id, changes)).status, 200);
}

static const char *oldest_version(void)
{
    const json_t *list = get_member(test_keep(server_get(&server, GAME "filters")), "versions");
    ck_assert_uint_eq(json_array_size(list), 2);
    return get_text(json_array_get(list, 0), "name");
}

/* The figures expire in ClickHouse, or else in SQLite before a move. */
START_TEST(deleting_players_whose_first_sessions_have_expired_keeps_the_order_of_versions)
{
    bool moves = _i == 2;
    if (!moves)
        use_clickhouse(_i);
    server = server_start("game", "");
    static const char *const players[] = {"ada", "bob", "cy", "di", "ed"};
    for (size_t i = 0; i < COUNT_OF(players); i++) {
        play("old", players[i], 30);
        play("new", test_printf("%s junior", players[i]), 3);
    }
    play("old", "ada", 2);
    play("old", "flo", 1);
    ck_assert_str_eq(oldest_version(), "old");
    server_stop(&server);
    test_write_file("hiccup-server.conf", "[retention]\nkeep_figures_days = 10");
    server_restart(&server);
    if (moves) {
        WAIT_UNTIL(server_figure(&server, "game", "sessions") == 7);
        server_stop(&server);
        use_clickhouse(false);
        COMMAND_OK("move");
        server_restart(&server);
    }
    WAIT_UNTIL(sum_of_shards("SELECT count() FROM hiccup_server.slices WHERE kind = 1") == 7 &&
               sum_of_shards("SELECT count() FROM hiccup_server.entries WHERE kinds % 2") == 7);

    for (size_t i = 0; i < 2; i++) {
        const char *rows = test_printf("SELECT count() FROM hiccup_server.first_players"
                                       " WHERE player = %ju",
                                       (uintmax_t)hash_set_key(players[i]));
        ck_assert_int_gt(sum_of_shards(rows), 0);
        COMMAND_OK("forget", "--app", "game", players[i]);
        ck_assert_int_eq(sum_of_shards(rows), 0);
        ck_assert_str_eq(oldest_version(), "old");
    }
    server_stop(&server);
}

/* The version expires in ClickHouse, or else in SQLite before a move. */
START_TEST(a_version_that_was_marked_before_its_release_outlasts_its_figures)
{
    bool moves = _i == 2;
    if (!moves)
        use_clickhouse(_i);
    server = server_start("game", "");
    server_post(&server, server.write_key, event_on("a", 0));
    made_hiccup_write("events",
                      (struct made_hiccup){.session = "a",
                                           .lost_ms = 5,
                                           .more = ",\"source\":\"api\",\"hiccup_total_time\":55",
                                           .no_window = true});
    COMMAND_OK("import", "events");
    const json_t *list = get_member(test_keep(server_get(&server, GAME "stutters")), "stutters");
    mark_resolved(&server, json_array_get(list, 0));
    play("1.2", "ada", 30);
    ck_assert_str_eq(oldest_version(), "1.2");
    server_stop(&server);

    test_write_file("hiccup-server.conf", "[retention]\nkeep_figures_days = 10");
    server_restart(&server);
    if (moves) {
        WAIT_UNTIL(server_figure(&server, "game", "sessions") == 1);
        server_stop(&server);
        use_clickhouse(false);
        COMMAND_OK("move");
        server_restart(&server);
    }
    WAIT_UNTIL(sum_of_shards("SELECT count() FROM hiccup_server.names"
                             " WHERE day < toUInt16(today()) - 20") == 0);
    ck_assert_str_eq(oldest_version(), "1.2");
    server_stop(&server);
}

START_TEST(a_screen_waits_only_for_events_that_are_older_than_max_lag)
{
    use_clickhouse(_i);
    server = server_start("game", "[clickhouse]\nmax_lag = 1h");
    server_post(&server, server.write_key, event_on("a", 0));
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 0);
    for (size_t i = 0; i < shard_count(); i++)
        sql(&server_shards()[i],
            "INSERT INTO hiccup_server.commits"
            " SELECT app, 1, 0, sessions, received - 3601 FROM hiccup_server.commits");
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 900);
    server_stop(&server);
}

START_TEST(damaged_sums_give_an_error_and_no_figures)
{
    use_clickhouse(_i);
    server = server_start("game", NULL);
    server_post(&server, server.write_key, event_on("a", 0));
    alter_shards("ALTER TABLE hiccup_server.entries UPDATE sums = [1] WHERE 1");
    ck_assert_int_eq(SERVER_CALL(&server, .path = GAME "overview", .key = server.read_key).status,
                     503);
    assert_contains(server_log(), "damaged");
    server_stop(&server);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_set_timeout(quick, 10 * PATIENCE_S);
    tcase_add_loop_test(quick, every_answer_equals_sqlites, 0, 4);
    tcase_add_loop_test(quick, a_move_keeps_every_answer_and_counts_no_event_again, 0, 2);
    tcase_add_loop_test(quick, a_move_that_failed_starts_again_from_a_store_that_has_changed, 0, 2);
    tcase_add_test(quick, a_move_deletes_no_events_that_came_after_a_failed_one);
    tcase_add_loop_test(quick, the_tools_and_the_server_share_the_events, 0, 2);
    tcase_add_loop_test(quick, setup_upgrades_the_tables_of_0_1_0_and_sync_counts_their_rows, 0, 2);
    tcase_add_loop_test(quick, two_servers_count_each_event_once_across_copies_and_a_stopped_shard,
                        0, SHARDS);
    tcase_add_test(quick, a_key_starts_and_stops_working_on_every_server_at_once);
    tcase_add_loop_test(quick, a_config_that_would_show_a_part_of_the_fleet_is_refused, 0, 2);
    tcase_add_loop_test(quick, the_first_copy_counts_even_if_it_is_stored_last_and_on_another_day,
                        0, 2);
    tcase_add_loop_test(quick, old_figures_go_and_the_events_stay, 0, 2);
    tcase_add_loop_test(
        quick, deleting_players_whose_first_sessions_have_expired_keeps_the_order_of_versions, 0,
        3);
    tcase_add_loop_test(quick, a_version_that_was_marked_before_its_release_outlasts_its_figures, 0,
                        3);
    tcase_add_loop_test(quick, a_screen_waits_only_for_events_that_are_older_than_max_lag, 0, 2);
    tcase_add_loop_test(quick, damaged_sums_give_an_error_and_no_figures, 0, 2);
}
