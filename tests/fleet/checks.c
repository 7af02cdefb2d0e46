#include "tests/fleet/checks.h"

#include "common/events/histogram.h"
#include "tests/support/playtest.h"
#include "tests/support/rig.h"

#define AWKWARD "it's \"\\\" ; -- ü\t%"

void export_store(const struct server *server, const char *state_dir)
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

void assert_same_answer_to(const struct server *server, const char *state_dir,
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

void check_awkward_events(const struct server *server)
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

void check_a_pooled_fleet(const struct server *server)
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

/* With zeros, a negative start, counts of one to four letters, long skips and a lower scale. */
void check_decoding_in_sql(const struct server *server)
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
        struct histogram expected = {0};
        ck_assert_int_eq(histogram_merge(&expected, histograms[i]), 0);
        const char *version = test_printf("%zu", i);
        json_t *found =
            parse_output(compare_at("--clickhouse", server->url, ARGV(version, version)));
        static const char *const percents[] = {"50", "95", "99", "99.9"};
        static const char *const names[] = {"p50_ms", "p95_ms", "p99_ms", "p99_9_ms"};
        for (size_t p = 0; p < COUNT_OF(percents); p++)
            ck_assert_double_eq_tol(figure(found, names[p], "a", "value"),
                                    histogram_percentile_ms(&expected, strtod(percents[p], NULL)),
                                    1e-6);
    }
}

/* Rounds the last column of each line, and drops the one before it. */
static const char *query_rounded(const struct server *server, const char *name)
{
    test_write_file("answer", sql_file(server, test_printf("queries/%s.sql", name)));
    return RUN_OK("awk", "-F\t", "{ $(NF - 1) = sprintf(\"%.0f\", $NF); NF--; print }", "answer");
}

void check_ready_queries(const struct server *server)
{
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

void export_old_and_new(const struct server *server)
{
    playtest_store("store", (struct playtest){.version = "old", .sessions = 6, .days_ago = 92});
    playtest_store("store", (struct playtest){.version = "new", .sessions = 6, .days_ago = 88});
    export_store(server, "store");
    ck_assert_str_eq(sql(server, "SELECT count() FROM hiccup.events"), "24");
}
