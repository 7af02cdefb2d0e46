#include "tests/fleet/checks.h"

#include <hiccup.h>

#include "common/events/histogram.h"
#include "daemon/store/private.h"
#include "tests/support/playtest.h"
#include "tests/support/rig.h"
#include "tests/support/sampled.h"

#define AWKWARD "it's \"\\\" ; -- ü\t%"

void export_store(const struct db_server *server, const char *state_dir)
{
    log_in_as("hiccup_writer");
    RUN_OK(HICCUP, "export", "--clickhouse", server->url, "--state-dir", state_dir);
}

static const char *compare_at(const char *option, const char *place, const char *const arguments[])
{
    const char *argv[16] = {HICCUP, "compare", "--json", option, place};
    for (size_t i = 0; arguments[i]; i++)
        argv[5 + i] = arguments[i];
    return process_run_ok(argv);
}

void assert_same_answer_to(const struct db_server *server, const char *state_dir,
                           const char *const arguments[])
{
    log_in_as("hiccup_reader");
    const char *local = compare_at("--state-dir", state_dir, arguments);
    const char *fleet = compare_at("--clickhouse", server->url, arguments);
    assert_lacks(local, "No event has the key");
    ck_assert_double_gt(figure(parse_output(local), "p50_ms", "b", "value"), 0);
    size_t same = 0;
    while (local[same] && local[same] == fleet[same])
        same++;
    size_t from = same - min_u64(same, 200);
    ck_assert_msg(local[same] == fleet[same], "locally: %.400s\nthe server: %.400s", local + from,
                  fleet + from);
}

void check_awkward_events(const struct db_server *server)
{
    struct playtest playtest = {.app = AWKWARD, .sessions = 7, .reports = 3, .scattered = true};
    playtest.version = "1";
    playtest.hiccups = 1;
    playtest.gpus = 3;
    playtest.keys = "{\"player_count\":4,\"mode\":\"it's \\\\ \\\"\",\"id\":7,\"scale\":0.75,"
                    "\"quality_level\":2,\"gc_used_memory\":66.666667,\"system_on_battery\":true}";
    playtest_store("store", playtest);
    playtest.version = AWKWARD;
    playtest.hiccups = 3;
    playtest.crashes = 3;
    playtest.threshold_ms = 67;
    playtest.keys = "{\"player_count\":\"many\",\"mode\":\"solo\",\"id\":9007199254740993,"
                    "\"scale\":1.0,\"quality_level\":\"high\",\"running_v8_engines\":1.5,"
                    "\"gc_used_memory\":\"none\",\"system_on_battery\":false}";
    playtest_store("store", playtest);
    playtest_store("store", (struct playtest){.version = "1", .sessions = 2, .seed = 1});
    playtest.seed = 2;
    playtest.days_ago = 10;
    playtest_store("store", playtest);
    export_store(server, "store");
    export_store(server, "store");

    static const char *const keys[] = {
        "scene", "gpu", "cpu",           "player_count",   "mode",
        "scale", "_id", "quality_level", "gc_used_memory", "system_on_battery",
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_same_answer(server, "store", "1", AWKWARD, "--app", AWKWARD, "--by", keys[i]);
    assert_same_answer(server, "store", "1", AWKWARD, "--app", AWKWARD, "--family", "cpu");
    assert_same_answer(server, "store", "1", AWKWARD, "--app", AWKWARD, "--family", "gpu");
    assert_same_answer(server, "store", "1", AWKWARD, "--app", AWKWARD, "--since", "5d");

    struct outcome outcome = RUN(HICCUP, "compare", "1", "2", "--clickhouse", server->url);
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, "pick one with --app");
}

void check_a_pooled_fleet(const struct db_server *server)
{
    struct playtest playtest = {.sessions = 520, .frames = 20, .scattered = true, .gpus = 40};
    playtest.version = "1";
    playtest_store("store", playtest);
    playtest.version = "2";
    playtest.sessions = 300;
    playtest.hiccups = 1;
    playtest_store("store", playtest);
    export_store(server, "store");
    assert_same_answer(server, "store", "1", "2", "--by", "gpu");
    assert_same_answer(server, "store", "1", "2", "--by", "cpu");
}

void check_changed_stutters(const struct db_server *server)
{
    made_regression_write(6);
    made_hiccup_write("a", (struct made_hiccup){.session = "0-1",
                                                .lost_ms = 0.123457,
                                                .more = ",\"hiccup_stack_missing\":\"overflow\""});
    made_hiccup_write("b", (struct made_hiccup){
                               .version = "2", .session = "1-1", .lost_ms = 5, .no_event = true});
    made_events_store("stutters", "a");
    made_events_store("stutters", "b");
    export_store(server, "stutters");
    export_store(server, "stutters");
    assert_same_answer(server, "stutters", "1", "2", "--app", "game", "--symbols", "v1",
                       "--symbols", "v2");
    assert_same_answer(server, "stutters", "1", "2", "--app", "game", "--symbols", "v2");
    assert_contains(compare_at("--clickhouse", server->url,
                               ARGV("1", "2", "--symbols", "v1", "--symbols", "v2")),
                    "decode_texture");
}

/* With zeros, a negative start, counts of one to four letters, long skips and a lower scale. */
void check_decoding_in_sql(const struct db_server *server)
{
    static const char *const histograms[] = {
        "5:30000:-638A400aaaA9zzZzZ123aaA",
        "5:0:129CzZ12A",
        "5:9:",
        "4:0:-3bcD60Z2A",
        "0:0:-20A40B",
        "5:0:ABC",
    };
    for (size_t i = 0; i < COUNT_OF(histograms); i++) {
        sql(server, test_printf("INSERT INTO hiccup.events_shard (id, event, session_id, "
                                "context_app_version, present_frame_time_histogram) VALUES "
                                "('%zu', 'performance_report', 's', '%zu', '%s')",
                                i, i, histograms[i]));
        struct histogram_range expected = {0};
        ck_assert_int_eq(histogram_range_merge(&expected, histograms[i]), 0);
        const char *version = test_printf("%zu", i);
        json_t *found =
            parse_output(compare_at("--clickhouse", server->url, ARGV(version, version)));
        static const char *const percents[] = {"50", "95", "99", "99.9"};
        static const char *const names[] = {"p50_ms", "p95_ms", "p99_ms", "p99_9_ms"};
        for (size_t p = 0; p < COUNT_OF(percents); p++)
            ck_assert_double_eq_tol(
                figure(found, names[p], "a", "value"),
                histogram_range_percentile_ms(&expected, strtod(percents[p], NULL)), 1e-6);
        free(expected.counts);
    }
}

/* Rounds the last column of each line, and drops the one before it. */
static const char *query_rounded(const struct db_server *server, const char *name)
{
    test_write_file("answer", sql_file(server, test_printf("queries/%s.sql", name)));
    return RUN_OK("awk", "-F\t", "{ $(NF - 1) = sprintf(\"%.0f\", $NF); NF--; print }", "answer");
}

void check_ready_queries(const struct db_server *server)
{
    sql_file(server, "scene_parts.sql");
    /* A window is 1.102 s with one hiccup, or 1.202 s with two. */
    playtest_store("store", (struct playtest){.version = "1", .sessions = 4, .hiccups = 1});
    playtest_store(
        "store",
        (struct playtest){
            .version = "2", .sessions = 2, .hiccups = 2, .reports = 1, .crashes = 1, .gpus = 2});
    export_store(server, "store");
    export_store(server, "store");
    ck_assert_str_eq(query_rounded(server, "hiccups_by_version"), "game 1 4 3267\ngame 2 2 5990\n");
    ck_assert_str_eq(query_rounded(server, "hiccups_by_scene"),
                     "game 1 town 4 3267\ngame 2 cave 2 5990\ngame 2 town 2 5990\n");
    ck_assert_str_eq(query_rounded(server, "hiccups_by_device"),
                     "game 1 Device 0 4 3267\ngame 2 Device 0 1 5990\ngame 2 Device 1 1 5990\n");
    ck_assert_str_eq(sql_file(server, "queries/abnormal_ends_by_version.sql"),
                     "game\t1\t4\t0\t0\ngame\t2\t2\t50\t0");
}

static void stall(int cause, uint64_t ns)
{
    hiccup_note_stall(cause, ns);
    play_frames(1, ns);
}

/* In each session: `boss` 4 s with two hiccups, `menu` 21 s with one, and 3 s of no known scene. */
static void play_levels(void *version)
{
    hiccup_init("game", version);
    hiccup_set_string("scene", "boss");
    hiccup_set_string("mode", AWKWARD "{\"key\":\"scene\"");
    play_frames(150, MS(10));
    stall(HICCUP_CAUSE_IO, MS(500));
    hiccup_set_string("scene", "menu");
    hiccup_set_string("mode", NULL);
    play_frames(100, MS(10));
    hiccup_end_window();

    play_frames(1490, MS(10));
    stall(HICCUP_CAUSE_SHADER, MS(100));
    play_frames(500, MS(10));
    hiccup_set_string("scene", "boss");
    play_frames(170, MS(10));
    stall(HICCUP_CAUSE_IO, MS(300));
    hiccup_end_window();

    for (int i = 0; i < 300; i++) {
        hiccup_set_string("scene", test_printf("%d", i));
        play_frames(1, MS(10));
    }
    hiccup_shutdown();
}

static void store_stack(struct store *store, int64_t days_ago)
{
    char id[PROTO_UUID_SIZE], timestamp[TIMESTAMP_SIZE];
    int64_t when_ms = unix_ms() - days_ago * 86400000;
    uuid_random(id);
    timestamp_format(when_ms, timestamp);
    const char *json = test_printf(
        "{\"event\":\"hiccup\",\"messageId\":\"%s\",\"timestamp\":\"%s\",\"context\":{\"app\":"
        "{\"name\":\"game\",\"version\":\"3\"}},\"properties\":{\"session_id\":\"%s\","
        "\"hiccup_cause\":\"cpu\",\"hiccup_stack_id\":\"ab\",\"hiccup_zone\":\"%s\","
        "\"hiccup_count\":3,\"hiccup_lost_time\":4000.0,\"hiccup_max_time\":2000.0,"
        "\"session_played_seconds\":0.0}}",
        id, timestamp, id, id);
    struct store_record record = {.fate = STORE_HISTORY,
                                  .player = {getuid(), "game"},
                                  .app_version = "3",
                                  .session_id = id,
                                  .name = "hiccup",
                                  .unix_ms = when_ms,
                                  .json = json};
    ck_assert_int_eq(store_add(store, &record), 0);
}

void record_levels(void)
{
    struct rig rig =
        rig_start(test_printf("stacks = false\n[daemon]\nstate_dir = %s", sandbox_path("store")));
    static char versions[][2] = {"1", "1", "2"};
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        ck_assert_int_eq(process_wait(process_fork(play_levels, versions[i])), 0);
    receiver_wait(rig.receiver, "session_end", COUNT_OF(versions));
    rig_stop(&rig);

    struct store *store;
    struct buffer why = {0};
    ck_assert_int_eq(store_open(&store, "store", STORE_OWNER, &why), 0);
    store_begin(store, STORE_WRITES);
    for (int64_t days_ago = 0; days_ago <= 8; days_ago += 4)
        store_stack(store, days_ago);
    ck_assert_int_eq(store_end(store, &why), 0);
    store_close(store);
}

/* Prints each line of a ready query's answer with that awk statement. NULL becomes "". */
static const char *query_as(query_runner *run, const void *context, const char *name,
                            const char *print)
{
    test_write_file("answer", run(context, test_printf("queries/%s.sql", name)));
    return RUN_OK("awk", "-F\t", test_printf("{ gsub(/\\\\N/, \"\"); %s }", print), "answer");
}

void check_queries_of_levels(query_runner *run, const void *context)
{
    ck_assert_str_eq(
        query_as(run, context, "hiccups_by_version", "printf \"%s %.1f %.0f,\", $2, $4 * 3600, $5"),
        "1 56.0 386,2 28.0 386,");
    ck_assert_str_eq(
        query_as(run, context, "hiccups_by_device", "printf \"%s %.1f %.0f,\", $2, $5 * 3600, $6"),
        "1 56.0 386,2 28.0 386,");
    ck_assert_str_eq(query_as(run, context, "hiccups_by_scene",
                              "if ($2 == 1) printf \"%s %.1f %.0f,\", $3, $5 * 3600, $6"),
                     "boss 8.0 1800,menu 42.0 171, 6.0 0,");
    ck_assert_str_eq(query_as(run, context, "top_stutters_of_the_week",
                              "printf \"%s %s %s %d %d %.2f %d,\", $2, $3, $4, $6, $7, $8, $9"),
                     "3 cpu ab 2 6 8.00 2000,1 io  2 4 1.40 500,2 io  1 2 0.70 500,"
                     "1 shader  2 2 0.10 100,2 shader  1 1 0.05 100,");
}

static const char *run_on_server(const void *server, const char *file)
{
    return sql_file(server, file);
}

static void assert_same_answers_of_levels(const struct db_server *server)
{
    assert_same_answer(server, "store", "1", "2");
    assert_same_answer(server, "store", "1", "2", "--by", "scene");
    assert_same_answer(server, "store", "1", "2", "--by", "mode", "--family", "cpu");
}

void check_levels(const struct db_server *server)
{
    sql_file(server, "scene_parts.sql");
    assert_same_answers_of_levels(server);
    check_queries_of_levels(run_on_server, server);
}

void check_a_rate_of_zero(const struct db_server *server)
{
    sql_file(server, "scene_parts.sql");
    sql(server, "INSERT INTO hiccup.events_shard (id, event, session_id, sample_rate, total_time, "
                "present_hiccups_in_thousand_frames) VALUES ('a', 'cut_report', 's', 1, 10, 1), "
                "('b', 'cut_report', 's', 0, 10, 1)");
    static const char *const names[] = {"version", "scene", "device"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_contains(sql_file(server, test_printf("queries/hiccups_by_%s.sql", names[i])),
                        "\t1\t\\N\t360");
}

void check_the_upgrade(const struct db_server *servers, size_t count)
{
    static const char columns[] = "SELECT table, name, type FROM system.columns WHERE database "
                                  "LIKE 'hiccup%' ORDER BY database, table, name";
    const char *fresh = sql(servers, columns);
    for (size_t i = 0; i < count; i++) {
        sql(&servers[i], "DROP DATABASE hiccup_inbox");
        sql(&servers[i], "DROP DATABASE hiccup");
        sql_file(&servers[i], "../../tests/compat/fleet-schema-1.sql");
    }
    check_changed_stutters(servers);
    for (size_t i = 0; i < count; i++)
        sql(&servers[i], "TRUNCATE TABLE hiccup.events_shard");
    record_levels();
    export_store(servers, "store");
    assert_same_answers_of_levels(servers);

    for (size_t i = 0; i < count; i++)
        sql_file(&servers[i], "upgrade_to_2.sql");
    for (size_t i = 0; i < count; i++) {
        sql_file(&servers[i], "schema.sql");
        WAIT_UNTIL(!strcmp(sql(&servers[i], "SELECT min(is_done) FROM system.mutations"), "1"));
    }
    ck_assert(!strcmp(sql(servers, columns), fresh));
    check_levels(servers);
    export_store(servers, "store");
    check_levels(servers);
}

void export_old_and_new(const struct db_server *server)
{
    playtest_store("store", (struct playtest){.version = "old", .sessions = 6, .days_ago = 92});
    playtest_store("store", (struct playtest){.version = "new", .sessions = 6, .days_ago = 88});
    export_store(server, "store");
    ck_assert_str_eq(sql(server, "SELECT count() FROM hiccup.events"), "24");
}
