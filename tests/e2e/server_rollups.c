/* SQLite's blocks of sessions change no answer, and a deleted player leaves no trace in any. */
#include "server/store/sqlite/blocks.h"
#include "server/store/sqlite/sqlite.h"
#include "tests/support/generated_game.h"
#include "tests/support/playtest.h"
#include "tests/support/server_events.h"

#define GAME "/api/v1/apps/game/"

static struct server server;
static struct store *store;

/* Over so few days, most sessions share their version and day with enough others. */
static const struct generated_game game = {
    .sessions = 160, .reports = 3, .interval_s = 1, .days = 4, .hiccups_per_min = 60};

/* On SQLite the test does the upkeep itself, as a second process on the server's store. */
static void start(void)
{
    server = server_start("game", NULL);
    if (server_shards())
        return;
    struct buffer errors = {0};
    struct settings *settings = settings_load(NULL, &errors);
    free(settings->data_dir);
    settings->data_dir = xstrdup(sandbox_path(SERVER_DATA));
    store = sqlite_store_open(settings);
    ck_assert_ptr_nonnull(store);
}

static void stop(void)
{
    if (store) {
        struct settings *settings = (struct settings *)store->settings;
        store->ops->close(store);
        settings_free(settings);
    }
    server_stop(&server);
}

static void import(const char *command)
{
    RUN_OK("sh", "-c", test_printf("%s | \"$0\" import --data " SERVER_DATA " -", command),
           HICCUP_SERVER);
}

static void roll_up_at(int64_t now_ms)
{
    int more;
    while ((more = store->ops->roll_up(store, now_ms)) > 0)
        continue;
    ck_assert_int_eq(more, 0);
}

static int64_t sessions_in_blocks(void)
{
    return server_sql_number("SELECT total(sessions) FROM blocks WHERE NOT stale");
}

/* The server may be in the middle of a block of its own. ClickHouse has no blocks. */
static void roll_up(void)
{
    if (!store)
        return;
    roll_up_at(unix_ms() + MS_PER_DAY);
    WAIT_UNTIL(sessions_in_blocks() > game.sessions / 3);
}

static const char *first_of(const char *route, const char *list, const char *key)
{
    json_t *answer = test_keep(server_get(&server, test_printf(GAME "%s", route)));
    return get_text(json_array_get(get_member(answer, list), 0), key);
}

static const char *commonest(const char *by)
{
    return test_printf("%s=%s", by,
                       url_escaped(first_of(test_printf("breakdown?by=%s", by), "rows", "value")));
}

/* Each route with each filter. Between them they read every rollup, and do without one too. */
static json_t *questions(void)
{
    const char *scene = commonest("scene"), *device = commonest("device"), *gpu = commonest("gpu");
    const char *const filters[] = {
        "",
        test_printf("since=%.10s&until=%.10s", time_text(-3 * MS_PER_DAY),
                    time_text(-2 * MS_PER_DAY)),
        scene,
        test_printf("version=1.3&%s", device),
        test_printf("%s&%s", scene, gpu),
    };
    const char *const routes[] = {
        "overview?",
        "stutters?",
        test_printf("stutters/%s?", first_of("stutters?version=1.3", "stutters", "id")),
        "breakdown?by=scene,device&",
        "breakdown?by=gpu,version&",
        "sessions?limit=5&",
        "sessions?sort=hiccups&only=slow&limit=9&offset=3&",
        "sessions?sort=played_s&only=abnormal&",
    };
    json_t *paths = test_keep(json_array());
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        for (size_t k = 0; k < COUNT_OF(filters); k++)
            json_array_append_new(paths, json_sprintf(GAME "%s%s", routes[i], filters[k]));
    json_array_append_new(paths, json_string(GAME "filters"));
    json_array_append_new(paths, json_string(GAME "compare?a=1.2&b=1.3"));
    return paths;
}

static const char *answer_to(const json_t *path)
{
    struct server_reply reply =
        SERVER_CALL(&server, .path = json_string_value(path), .key = server.read_key);
    ck_assert_msg(reply.status == 200, "%s: %s", json_string_value(path), reply.body);
    return reply.body;
}

static json_t *answers_to(const json_t *paths)
{
    json_t *answers = test_keep(json_array());
    for (size_t i = 0; i < json_array_size(paths); i++)
        json_array_append_new(answers, json_string(answer_to(json_array_get(paths, i))));
    return answers;
}

static void assert_answers(const json_t *paths, const json_t *answers)
{
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *now = answer_to(json_array_get(paths, i));
        const char *before = json_string_value(json_array_get(answers, i));
        size_t at = 0;
        while (now[at] && now[at] == before[at])
            at++;
        size_t from = at - min_u64(at, 80);
        ck_assert_msg(now[at] == before[at], "%s has %.160s\ninstead of %.160s",
                      json_string_value(json_array_get(paths, i)), now + from, before + from);
    }
}

START_TEST(blocks_change_no_answer_however_their_events_came)
{
    generated_write(&game, "events");
    server_needs_sqlite();
    start();
    import("cat events");
    const json_t *paths = questions(), *answers = answers_to(paths);
    roll_up();
    assert_answers(paths, answers);
    stop();

    /* Now blocks are merged, and then late events take sessions out of them. */
    RUN_OK("rm", "-r", SERVER_DATA);
    start();
    import("awk 'NR % 97' events | grep '\"session_id\":\"[0-7]'");
    roll_up_at(unix_ms() + MS_PER_DAY);
    import("awk 'NR % 97' events");
    roll_up();
    /* The server's own upkeep may run at any time, but it puts no session back in an old block. */
    const char *in_old_blocks =
        test_printf("SELECT count(*) FROM sessions WHERE block BETWEEN 1 AND %jd",
                    (intmax_t)server_sql_number("SELECT max(id) FROM blocks"));
    int64_t before = server_sql_number(in_old_blocks);
    import("cat events");
    ck_assert_int_lt(server_sql_number(in_old_blocks), before);
    assert_answers(paths, answers);
    roll_up();
    assert_answers(paths, answers);
    stop();
}
END_TEST

static void post_sessions(unsigned count, const char *properties)
{
    static unsigned sent;
    struct buffer calls = {0};
    for (unsigned i = 0; i < count; i++, sent++) {
        const char *id =
            test_printf("%s%02x", sent % 2 ? "odd" : "even", sent * 7 % 256 + sent / 256 * 256);
        const char *changes = test_printf(
            "{\"anonymousId\":\"%s\",\"properties\":{\"session_id\":\"%s\",\"scene\":\"s%u\"%s}}",
            id, id, sent % 3, properties);
        buffer_printf(&calls, "%s%s", i ? "," : "", event_text(id, changes));
    }
    ck_assert_int_eq(server_post(&server, server.write_key, calls.data).status, 200);
    buffer_free(&calls);
}

START_TEST(blocks_change_no_comparison_of_pooled_sessions)
{
    server_needs_sqlite();
    start();
    post_sessions(400, "");
    post_sessions(200, ",\"present_hiccups_excess_time\":20.0");
    const json_t *paths = test_keep(json_pack("[sss]", GAME "compare?a=1&b=1&by=scene",
                                              GAME "compare?a=1&b=1&by=gpu", GAME "overview"));
    const json_t *answers = answers_to(paths);
    roll_up();
    assert_answers(paths, answers);
    stop();
}
END_TEST

START_TEST(blocks_of_several_versions_and_days_change_no_answer)
{
    struct generated_game sparse = game;
    sparse.sessions = 280;
    sparse.reports = 1;
    sparse.days = 70;
    generated_write(&sparse, "events");
    server_needs_sqlite();
    start();
    import("cat events");
    const json_t *paths = questions(), *answers = answers_to(paths);
    roll_up();
    ck_assert_int_eq(server_sql_number("SELECT min(version) FROM blocks"), SEVERAL_VERSIONS);
    assert_answers(paths, answers);

    /* Its sessions are then read one by one. */
    server_sql_number("UPDATE blocks SET stale = 1");
    assert_answers(paths, answers);
    stop();
}
END_TEST

START_TEST(a_session_that_is_being_played_stays_out_of_blocks)
{
    server_needs_sqlite();
    start();
    post_sessions(20, "");
    roll_up_at(unix_ms());
    ck_assert_int_eq(sessions_in_blocks(), 0);
    roll_up_at(unix_ms() + MS_PER_DAY);
    ck_assert_int_gt(sessions_in_blocks(), 0);
    stop();
}
END_TEST

START_TEST(a_damaged_block_gives_an_error_and_no_figures)
{
    server_needs_sqlite();
    start();
    post_sessions(20, "");
    roll_up_at(unix_ms() + MS_PER_DAY);
    server_sql_number("UPDATE block_parts SET bytes = substr(bytes, 1, length(bytes) - 1)"
                      " WHERE length(bytes) > 1");
    static const char *const routes[] = {"overview", "sessions", "breakdown?by=scene"};
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        ck_assert_int_eq(
            SERVER_CALL(&server, .path = test_printf(GAME "%s", routes[i]), .key = server.read_key)
                .status,
            503);
    assert_contains(server_log(), "damaged");
    stop();
}
END_TEST

static struct player_data delete_player(const char *id, bool dry_run)
{
    json_t *found = parse_output(RUN_OK(HICCUP_SERVER, "forget", "--json", "--data", SERVER_DATA,
                                        "--app", "game", dry_run ? "--dry-run" : "--", id));
    return (struct player_data){.sessions = (uint64_t)get_int(found, "sessions"),
                                .events = (uint64_t)get_int(found, "events")};
}

START_TEST(a_deleted_player_is_as_if_they_had_never_played)
{
    generated_write(&game, "events");
    /* This one was the first to run a version. */
    const char *player =
        RUN_OK("sh", "-c",
               "head -n 1 events | sed 's/.*\"anonymousId\":\"\\([^\"]*\\).*/\\1/' | tr -d '\\n'");
    start();
    import(test_printf("grep -v %s events", player));
    const json_t *paths = questions(), *answers = answers_to(paths);
    int64_t others = server_event_count(), sessions = server_figure(&server, "game", "sessions");
    import("cat events");
    roll_up();

    int64_t events = server_event_count() - others;
    ck_assert_int_gt(events, 0);
    ck_assert_int_eq((int64_t)delete_player(player, true).events, events);
    ck_assert_int_eq(server_event_count(), others + events);
    ck_assert_int_eq((int64_t)delete_player(player, false).sessions, game.sessions - sessions);
    ck_assert_int_eq(server_event_count(), others);
    assert_answers(paths, answers);

    import("cat events");
    roll_up();
    assert_answers(paths, answers);
    stop();
    ck_assert_int_eq(RUN("grep", "-r", player, SERVER_DATA).status, 1);
}
END_TEST

START_TEST(a_user_id_finds_whole_sessions_of_its_own_game)
{
    start();
    const char *other_key = server_add_key("write", "other");
    server_post(&server, server.write_key, event_text("before the login", NULL));
    server_post(&server, server.write_key, event_text("a", "{\"userId\":\"ann\"}"));
    server_post(&server, server.write_key, event_text("b", "{\"userId\":\"bob\"}"));
    server_post(&server, server.write_key,
                event_text("c", "{\"properties\":{\"session_id\":\"2\"}}"));
    server_post(&server, other_key, event_text("a", "{\"userId\":\"ann\"}"));

    struct player_data found = delete_player("ann", false);
    ck_assert_uint_eq(found.sessions, 1);
    ck_assert_uint_eq(found.events, 3);
    ck_assert_int_eq(server_figure(&server, "game", "frames"), 900);
    ck_assert_int_eq(server_figure(&server, "other", "frames"), 900);
    ck_assert_uint_eq(delete_player("bob", false).sessions, 0);
    stop();
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, blocks_change_no_answer_however_their_events_came);
    tcase_add_test(quick, blocks_change_no_comparison_of_pooled_sessions);
    tcase_add_test(quick, blocks_of_several_versions_and_days_change_no_answer);
    tcase_add_test(quick, a_session_that_is_being_played_stays_out_of_blocks);
    tcase_add_test(quick, a_damaged_block_gives_an_error_and_no_figures);
    tcase_add_test(quick, a_deleted_player_is_as_if_they_had_never_played);
    tcase_add_test(quick, a_user_id_finds_whole_sessions_of_its_own_game);
}
