#include <hiccup.h>
#include <math.h>

#include "common/compare/side.h"
#include "tests/support/playtest.h"
#include "tests/support/responder.h"
#include "tests/support/rig.h"
#include "tests/support/sampled.h"
#include "tests/support/split_window.h"
#include "tests/support/stock.h"

#define COMPARE(...) RUN(HICCUP, "compare", __VA_ARGS__)
#define COMPARE_JSON(...) parse_output(RUN_OK(HICCUP, "compare", "--json", __VA_ARGS__))
#define assert_figure(json, metric, side, value) \
    ck_assert_double_eq_tol(figure(json, metric, side, "value"), value, 1e-3)

/* A session is five windows: 1.102 s each with one hiccup, and 1.302 s with three. */
static const struct playtest calm = {.version = "1", .sessions = 8, .reports = 4, .hiccups = 1};
static const struct playtest rough = {
    .version = "2", .sessions = 8, .reports = 4, .hiccups = 3, .crashes = 2};

static void store_both(void)
{
    playtest_store(STOCK_DIR, calm);
    playtest_store(STOCK_DIR, rough);
}

START_TEST(every_figure_has_its_planted_value)
{
    store_both();
    json_t *json = COMPARE_JSON("1", "2");
    ck_assert_str_eq(get_text(json, "verdict"), "regression");
    ck_assert_int_eq(get_int(get_member(json, "b"), "sessions"), 8);
    ck_assert_int_eq(get_int(get_member(json, "b"), "frames"), 8 * 5 * 63);
    ck_assert_uint_eq(json_array_size(get_member(json, "warnings")), 0);
    assert_figure(json, "hiccups_per_hour", "a", 3600 / 1.102);
    assert_figure(json, "hiccups_per_hour", "b", 3 * 3600 / 1.302);
    assert_figure(json, "hiccups_per_hour", "change_percent", 100 * (3 * 1.102 / 1.302 - 1));
    assert_figure(json, "time_lost_s_per_hour", "b", 0.150 * 3600 / 1.302);
    assert_figure(json, "cause_shader_per_hour", "b", 3 * 3600 / 1.302);
    assert_figure(json, "cause_io_per_hour", "b", 0);
    assert_figure(json, "hangs_per_hour", "b", 2 * 3600 / (40 * 1.302));
    assert_figure(json, "abnormal_ends_percent", "a", 0);
    assert_figure(json, "abnormal_ends_percent", "b", 25);
    ck_assert_double_eq_tol(figure(json, "p50_ms", "b", "value"), 16.7, 16.7 * 0.011);
    ck_assert_double_eq_tol(figure(json, "p99_ms", "b", "value"), 100, 1.1);

    json = COMPARE_JSON("1", "2", "--family", "cpu");
    assert_figure(json, "hiccups_per_hour", "b", 0);
    /* With no hiccup seen, their number has a bound, but their length has none. */
    ck_assert_double_gt(figure(json, "hiccups_per_hour", "b", "high"), 0);
    json_t *lost = get_member(get_member(json, "metrics"), "time_lost_s_per_hour");
    ck_assert_ptr_null(json_object_get(get_member(lost, "b"), "high"));
    ck_assert_double_eq_tol(figure(json, "p99_ms", "b", "value"), 25, 25 * 0.011);
}

START_TEST(the_gate_exits_1_for_a_regression_and_3_for_too_little_data)
{
    store_both();
    playtest_store(STOCK_DIR, (struct playtest){.version = "few", .sessions = 4, .hiccups = 9});
    const char *gate = "--fail-on-regression";
    assert_outcome(COMPARE("1", "2"), 0, "Regression: B is worse than A in hiccups_per_hour");
    assert_outcome(COMPARE("1", "2", gate), 1, "WORSE");
    assert_outcome(COMPARE("2", "1", gate), 0, "B is better than A in hiccups_per_hour");
    assert_outcome(COMPARE("1", "1", gate), 0, "No regression");
    assert_outcome(COMPARE("1", "2", gate, "--min-change", "150"), 1, "Regression");
    assert_outcome(COMPARE("1", "2", gate, "--min-change", "160%"), 0, "No regression");
    assert_outcome(COMPARE("1", "few"), 0, "Too little data");
    assert_outcome(COMPARE("1", "few", gate), 3, "each side needs 5 sessions");
    assert_outcome(COMPARE("1", "3", gate), 3, "The versions are '1', '2', 'few'");
    assert_outcome(COMPARE("1", "3"), 1, "no events of version '3'");
}

START_TEST(slower_frames_without_a_hiccup_are_a_regression_too)
{
    playtest_write("a", (struct playtest){.version = "1", .sessions = 5});
    playtest_write("b", (struct playtest){.version = "2", .sessions = 5, .slow_percent = 20});
    playtest_write("c", (struct playtest){.version = "3", .sessions = 5, .slow_percent = 2});
    assert_outcome(COMPARE("a", "b", "--fail-on-regression"), 1,
                   "in p50_ms, p95_ms, p99_ms, p99_9_ms.");
    assert_outcome(COMPARE("a", "c", "--fail-on-regression", "--min-change", "0"), 0, "No regr");
}

START_TEST(from_no_hiccups_to_many_is_a_regression_with_its_cause)
{
    playtest_write("a", (struct playtest){.version = "1", .sessions = 5});
    playtest_write("b", (struct playtest){.version = "2", .sessions = 5, .hiccups = 10});
    json_t *found = get_member(COMPARE_JSON("a", "b"), "metrics");
    static const char *const names[] = {"hiccups_per_hour", "time_lost_s_per_hour", "p99_ms",
                                        "cause_shader_per_hour"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_str_eq(get_text(get_member(found, names[i]), "verdict"), "regression");
    ck_assert_str_eq(get_text(get_member(found, "cause_io_per_hour"), "verdict"), "no_change");
}

/* Writes the events of the file `a` with a sed script applied. */
static void write_edited(const char *path, const char *script)
{
    test_write_file(path, RUN_OK("sed", "-E", script, "a"));
}

START_TEST(a_family_that_got_worse_unseen_is_mentioned)
{
    playtest_write("a", (struct playtest){.version = "1", .sessions = 5});
    write_edited("b", "s/\"mean_frame_time\":4.175/\"mean_frame_time\":12.525/");
    struct outcome outcome = COMPARE("a", "b", "--fail-on-regression");
    assert_outcome(outcome, 0,
                   "Warning: B's cpu times are worse: mean frame time rose from 4.2 to 12.5 ms. "
                   "Compare them with --family cpu.");
    assert_lacks(outcome.out, "gpu");
    json_t *families = get_member(COMPARE_JSON("a", "b"), "worse_families");
    ck_assert(json_equal(families, parse_output("[\"cpu\"]")));
    assert_lacks(COMPARE("b", "a").out, "Warning");

    write_edited("c", "s/(\"gpu_hiccups_in_thousand_frames\"):0/\\1:9/");
    assert_outcome(COMPARE("a", "c"), 0,
                   "gpu times are worse: hiccups per hour rose from 0.0 to 32335.3");
}

START_TEST(cpu_times_of_another_source_are_not_called_worse)
{
    playtest_write("a", (struct playtest){.version = "1", .sessions = 5});
    write_edited("b", "s/\"mean_frame_time\":4.175/\"mean_frame_time\":16.7/;"
                      "s/(\"cpu_time_source\"):\"[a-z]+/\\1:\"other/");
    assert_lacks(COMPARE("a", "b").out, "Warning");
    assert_contains(COMPARE("a", "b", "--family", "cpu").out, "The sources of CPU time differ");
}

START_TEST(a_budget_holds_whatever_a_did_and_however_few_the_sessions)
{
    store_both();
    playtest_store(STOCK_DIR, (struct playtest){.version = "one", .sessions = 1, .hiccups = 1});
    assert_outcome(
        COMPARE("2", "2", "--budget", "p99_ms=102", "--budget", "abnormal_ends_percent=25%"), 0,
        "No regression");
    assert_outcome(COMPARE("2", "2", "--budget", "abnormal_ends_percent=24"), 1,
                   "Over budget: B's abnormal_ends_percent is 25, and the budget is 24.");
    assert_outcome(COMPARE("1", "one", "--budget", "hiccups_per_hour=0"), 1, "Over budget");
    test_write_file("bare.json", RUN_OK("sh", "-c",
                                        HICCUP " events --json --app-version 2 | "
                                               "sed 's/\"present_frame_time_histogram\"/\"x\"/'"));
    struct outcome outcome = COMPARE("2", "bare.json", "--budget", "p99_ms=50");
    assert_outcome(outcome, 3, "B has no p99_ms");
    assert_contains(outcome.out, "100% of B's frames have a coarse histogram or none");
}

static json_t *group(const json_t *json, size_t index, const char *key, const char *value)
{
    json_t *found = json_array_get(get_member(json, "groups"), index);
    ck_assert_str_eq(get_text(found, key), value);
    return found;
}

START_TEST(groups_follow_a_games_key_the_gpu_or_the_machine)
{
    struct playtest playtest = calm;
    playtest.first_gpu = 1;
    playtest.keys = "{\"quality_level\":\"\\u001b[31m\"}";
    store_both();
    playtest.seed = 1;
    playtest_store(STOCK_DIR, playtest);
    playtest.version = "2";
    playtest_store(STOCK_DIR, playtest);

    static const char *const keys[][2] = {
        {"gpu", "GPU"}, {"context.gpu.name", "GPU"}, {"cpu", "CPU"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *json = COMPARE_JSON("1", "2", "--by", keys[i][0]);
        ck_assert_uint_eq(json_array_size(get_member(json, "groups")), 2);
        assert_figure(group(json, 0, "value", test_printf("%s 0", keys[i][1])), "hiccups_per_hour",
                      "b", 3 * 3600 / 1.302);
        assert_figure(group(json, 1, "value", test_printf("%s 1", keys[i][1])), "hiccups_per_hour",
                      "change_percent", 0);
    }
    json_t *cave = group(COMPARE_JSON("1", "2", "--by", "scene"), 0, "value", "cave");
    ck_assert_int_eq(get_int(get_member(cave, "a"), "frames"), 16 * 2 * 61);

    struct outcome outcome = COMPARE("1", "2", "--by", "quality_level");
    assert_outcome(outcome, 0, "quality_level (none): A ");
    assert_lacks(outcome.out, "\033");
    assert_outcome(COMPARE("1", "2", "--by", "sceen"), 0, "No event has the key sceen");
}

static const char *group_names(const json_t *json)
{
    const char *names = "";
    size_t index;
    json_t *item;
    json_array_foreach (get_member(json, "groups"), index, item)
        names = test_printf("%s %s", names,
                            get_text(item, json_object_get(item, "value") ? "value" : "rest"));
    return names;
}

START_TEST(a_split_window_counts_for_its_parts_and_its_end_for_the_last_value)
{
    playtest_write(
        "a",
        (struct playtest){
            .version = "1", .sessions = 2, .hiccups = 2, .crashes = 1, .keys = SPLIT_WINDOW_KEYS});
    json_t *json = COMPARE_JSON("a", "a", "--by", "scene");
    ck_assert_str_eq(group_names(json), " bo\"ss{\"key\": town cave none");
    json_t *boss = json_array_get(get_member(json, "groups"), 0);
    assert_figure(boss, "hiccups_per_hour", "a", 2 * 3600 / 0.367);
    assert_figure(boss, "cause_shader_per_hour", "a", 2 * 3600 / 0.367);
    json_t *town = group(json, 1, "value", "town");
    assert_figure(town, "hiccups_per_hour", "a", 0);
    assert_figure(town, "abnormal_ends_percent", "a", 50);
    ck_assert_int_eq(get_int(get_member(town, "a"), "frames"), 2 * 40);
    ck_assert(
        json_equal(get_member(json, "metrics"), get_member(COMPARE_JSON("a", "a"), "metrics")));
    ck_assert_str_eq(group_names(COMPARE_JSON("a", "a", "--by", "properties.id")), " x y none");
}

START_TEST(cut_reports_count_and_hiccup_events_do_not_count_again)
{
    playtest_write("a", calm);
    write_edited("b", "/performance_report/ { h; s//cut_report/; p; g;"
                      "s/performance_report/hiccup/; s/\"messageId\":\"/&h/; }");
    ck_assert(json_equal(get_member(COMPARE_JSON("a", "b"), "metrics"),
                         get_member(COMPARE_JSON("a", "a"), "metrics")));
}

START_TEST(frames_that_no_event_covers_are_counted_and_warned_of)
{
    playtest_write("a", calm);
    write_edited("b", "s/\"end_reason\"/\"frames_total\":405,&/");
    json_t *json = COMPARE_JSON("a", "b");
    ck_assert_int_eq(get_int(get_member(json, "a"), "frames_not_covered"), 0);
    ck_assert_int_eq(get_int(get_member(json, "b"), "frames_not_covered"), 8 * (405 - 5 * 61));
    assert_outcome(COMPARE("a", "b"), 0, "Warning: 800 frames of B are not covered");

    /* What --since leaves out of a session is not missing. */
    test_write_file("c",
                    RUN_OK("sed", "-E", "/session_end/! s/(\"timestamp\":\")[0-9]+/\\11999/", "b"));
    json = COMPARE_JSON("a", "c", "--since", "1d");
    ck_assert_int_eq(get_int(get_member(json, "b"), "frames_not_covered"), 0);
}

static const char *stutter_names(const json_t *json)
{
    const char *names = "";
    size_t index;
    json_t *item;
    json_array_foreach (get_member(json, "stutters"), index, item)
        names = test_printf("%s%s %s %s; ", names, get_text(item, "change"),
                            get_text(item, "function"), get_text(item, "verdict"));
    return names;
}

START_TEST(symbols_name_the_stutters_that_are_new_or_worse)
{
    made_regression_write(6);
    json_t *json = COMPARE_JSON("a", "b", "--symbols", ".");
    ck_assert_str_eq(stutter_names(json),
                     "new decode_texture regression; worse take_lock regression; ");
    json_t *lock = json_array_get(get_member(json, "stutters"), 1);
    assert_float(get_member(lock, "a"), "time_lost_s_per_hour", 30 * 0.010 / 180 * 3600);
    ck_assert_int_eq(get_int(get_member(lock, "b"), "count"), 30);
    assert_contains(RUN_OK(HICCUP, "stutters", "b", "--symbols", ".", "--id", get_text(lock, "id")),
                    "take_lock");
    ck_assert(
        json_equal(get_member(json, "metrics"), get_member(COMPARE_JSON("a", "b"), "metrics")));
    assert_outcome(COMPARE("a", "b", "--symbols", "."), 0, "  cpu  decode_texture at game.c:");
    assert_outcome(COMPARE("b", "b", "--symbols", "."), 0, "No stutter stands out");
    assert_outcome(COMPARE("a", "b", "--symbols", ".", "--family", "cpu"), 2,
                   "needs --family present");
}

START_TEST(a_stutter_that_a_may_have_had_unnamed_is_not_called_new)
{
    made_regression_write(6);
    struct outcome outcome = COMPARE("a", "b", "--symbols", "v2");
    assert_contains(outcome.err, "no symbols for game, build id");
    assert_lacks(outcome.out, "find_path");

    test_write_file("old", RUN_OK("grep", "-v", "hiccup_count", "a"));
    outcome = COMPARE("old", "b", "--symbols", ".");
    assert_contains(outcome.out, "66 hiccups of A have no hiccup event");
    assert_contains(outcome.out, "No stutter stands out");
}

START_TEST(one_run_of_each_build_shows_new_stutters_as_unproven)
{
    made_regression_write(1);
    ck_assert_str_eq(stutter_names(COMPARE_JSON("a", "b", "--symbols", ".")),
                     "new decode_texture too_little_data; ");
}

START_TEST(displayed_times_against_presented_ones_are_warned_of)
{
    playtest_write("a", calm);
    write_edited("b", "s/\"total_time\"/\"present_time_source\":\"presented\",&/");
    write_edited("c", "s/\"total_time\"/\"present_time_source\":\"displayed\",&/");
    assert_lacks(COMPARE("a", "b").out, "Warning");
    assert_contains(COMPARE("a", "c").out, "interval differ: A has presented; B has displayed.");
}

START_TEST(the_docs_gate_works_for_a_linked_game_that_has_its_own_version)
{
    test_write_file("gate", RUN_OK("awk", "/^```/ { if (inside++) exit; next } inside",
                                   SOURCE_DIR "/docs/gate-ci.md"));
    RUN_OK("ln", "-s", BUILD_DIR "/tests/support/programs/benchmark_game", "mygame");
    setenv("PATH", test_printf(BUILD_DIR "/bin:%s", getenv("PATH")), 1);
    test_write_file("baseline.json", "");
    assert_outcome(RUN("env", "BUILD=41", "sh", "gate"), 3, "baseline.json has no events");
    RUN_OK("mv", "new.json", "baseline.json");
    assert_outcome(RUN("env", "BUILD=42", "sh", "gate"), 0, "B: file new.json, 8 sessions");
    assert_outcome(RUN("env", "BUILD=43", "STALLS=3", "sh", "gate"), 1,
                   "B is worse than A in hiccups_per_hour");
}

struct direct_count {
    json_int_t frames;
    double hiccups;
    double seconds;
};

START_TEST(scenes_and_pauses_of_a_real_session_equal_a_direct_count)
{
    static const char *const scenes[] = {"boss", "menu", "town"};
    struct direct_count counts[COUNT_OF(scenes)] = {0};
    struct rig rig = rig_start("");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    uint64_t seed = (uint64_t)_i + 1;
    for (size_t stretch = 0; stretch < 40; stretch++) {
        size_t scene =
            stretch < COUNT_OF(scenes) ? stretch : test_random_below(&seed, COUNT_OF(scenes));
        unsigned frames = 1 + (unsigned)test_random_below(&seed, 200);
        unsigned stalls = scene == 1 ? 0 : (unsigned)test_random_below(&seed, 3);
        hiccup_set_string("scene", scenes[scene]);
        play_frames(frames, MS(16));
        play_frames(stalls, MS(200));
        counts[scene].frames += frames + stalls;
        counts[scene].hiccups += stalls;
        counts[scene].seconds += 0.016 * frames + 0.2 * stalls;
        if (test_random_below(&seed, 4) == 0) {
            hiccup_pause(HICCUP_LOADING);
            hiccup_resume(HICCUP_LOADING);
        }
    }
    hiccup_shutdown();
    rig_event(&rig, "session_end", 0);

    json_t *json = COMPARE_JSON("1", "1", "--by", "scene");
    ck_assert_int_eq(get_int(get_member(json, "a"), "frames_not_covered"), 0);
    ck_assert_str_eq(group_names(json), " boss menu town");
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        json_t *found = group(json, i, "value", scenes[i]);
        ck_assert_int_eq(get_int(get_member(found, "a"), "frames"), counts[i].frames);
        assert_figure(found, "hiccups_per_hour", "a", 3600 * counts[i].hiccups / counts[i].seconds);
        assert_figure(found, "time_lost_s_per_hour", "a",
                      3600 * 0.15 * counts[i].hiccups / counts[i].seconds);
    }
    rig_stop(&rig);
}

START_TEST(past_30_values_the_rest_share_a_group)
{
    playtest_write("a", (struct playtest){.version = "1", .sessions = 33, .gpus = 33});
    json_t *other = group(COMPARE_JSON("a", "a", "--by", "gpu"), 30, "rest", "other");
    ck_assert_int_eq(get_int(get_member(other, "a"), "frames"), 3 * 60);
}

/* The first sessions are counted singly and the later ones in pools, so the order swaps them. */
START_TEST(pooled_sessions_give_one_answer_in_any_order)
{
    struct playtest many = {
        .version = "1", .sessions = MAX_SINGLE_SESSIONS + 100, .gpus = 2, .hiccups = 1};
    playtest_write("a", many);
    many.sessions = 50, many.hiccups = 4, many.seed = 1;
    playtest_write("a", many);
    const char *command = "$1 a | \"$0\" compare --json --by $2 a -", *key = _i ? "cpu" : "gpu";
    json_t *json = parse_output(RUN_OK("sh", "-c", command, HICCUP, "cat", key));
    ck_assert(json_equal(json, parse_output(RUN_OK("sh", "-c", command, HICCUP, "tac", key))));
    json_t *half = get_member(json_array_get(get_member(json, "groups"), 0), "b");
    ck_assert_int_eq(get_int(half, "sessions"), 325);
    ck_assert_int_eq(get_int(half, "frames"), 300 * 61 + 25 * 64);
}

START_TEST(unlike_measurements_are_warned_of)
{
    playtest_write("a", (struct playtest){.version = "1", .sessions = 20, .gpus = 2});
    playtest_write("like", (struct playtest){.version = "2", .sessions = 21, .gpus = 2});
    assert_lacks(COMPARE("a", "like").out, "Warning");

    playtest_write(
        "b",
        (struct playtest){
            .version = "2", .sessions = 20, .threshold_ms = 67, .source = "layer", .app = "other"});
    playtest_write("b", (struct playtest){.version = "3", .sessions = 1, .app = "other"});
    const char *out = COMPARE("a", "b").out;
    assert_contains(out, "The games differ: A has game; B has other.");
    assert_contains(out, "thresholds (ms) differ: A has 50; B has 67 (95%), 50 (5%).");
    assert_contains(out, "The sources differ: A has client; B has layer (95%), client (5%).");
    assert_contains(out, "in GPUs: A has GPU 0 (50%), GPU 1 (50%); B has GPU 0.");
    assert_contains(out, "in CPUs");
    assert_contains(out, "in devices");
    assert_contains(out, "B holds several versions: 2 (95%), 3 (5%).");
}

START_TEST(two_games_are_never_mixed_and_since_leaves_out_the_old)
{
    store_both();
    playtest_store(STOCK_DIR,
                   (struct playtest){.app = "other", .version = "1", .sessions = 1, .seed = 1});
    playtest_store(STOCK_DIR,
                   (struct playtest){.version = "1", .sessions = 3, .days_ago = 9, .seed = 2});
    assert_outcome(COMPARE("1", "2"), 2, "the games 'game', 'other': pick one with --app");
    assert_outcome(COMPARE("1", "2", "--app", "game"), 0, "A: version 1, 11 sessions");
    assert_outcome(COMPARE("1", "2", "--app", "game", "--since", "7d"), 0,
                   "1, 8 sessions, 44.1 s,");
}

START_TEST(files_give_the_stores_answer_however_they_were_saved)
{
    store_both();
    json_t *expected = get_member(COMPARE_JSON("1", "2"), "metrics");
    test_write_file("a", RUN_OK(HICCUP, "events", "--json", "--app-version", "1"));
    test_write_file("b", RUN_OK(HICCUP, "events", "--json", "--app-version", "2"));
    static const char *const forms[] = {
        "cat b",
        "gzip <b",
        "tac b",
        "sed -E 's/(-[0-9]{2})T/\\1 /' b",
        "printf '\\357\\273\\277'; sed 's/$/\\r\\n/' b",
        "head -n 9 b; cat b",
        "echo [; sed '$!s/$/,/; s/,\"/,\\n  \"/g' b; echo ]",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *out = RUN_OK(
            "sh", "-c",
            test_printf("{ %s; } | " HICCUP " compare --json a - --state-dir none", forms[i]));
        ck_assert_msg(json_equal(get_member(parse_output(out), "metrics"), expected), "%s",
                      forms[i]);
    }
    ck_assert(json_equal(get_member(COMPARE_JSON("a", "2"), "metrics"), expected));
}

START_TEST(a_bad_file_is_refused_with_its_line)
{
    playtest_write("a", calm);
    static const char *const cases[][2] = {
        {"head -n 3 a | head -c -20",
         "line 3: not an event from 'hiccup events --json': it is cut"},
        {"echo; echo time,fps", "line 2: not an event"},
        {"echo '{\"a\":}'", "it is not valid JSON"},
        {"echo '{\"batch\":[]}'", "it has no \"event\""},
        {"sed 2s/messageId/id/ a", "it has no \"messageId\""},
        {"sed 2s/session_id/id/ a", "no session_id"},
        {"sed '4s/\"total_time\":/&-/' a", "total_time is '-1.102', which is no number"},
        {"sed '4s/1.102/\"&\"/' a", "total_time is the text '1.102'"},
        {"sed '4s/\"total_time\":/&1e99,\"x\":/' a", "that is in b, line 4"},
        {"sed '2s/present_frame_time_histogram\":\"/&x/' a", "which is no histogram"},
        {"printf '\\377\\376{\\0'", "UTF-16"},
        {"gzip <a | head -c -4", "unexpected end of file"},
        {"yes '{' | head -c 2000000", "within 1 MiB"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        RUN_OK("sh", "-c", test_printf("{ %s; } >b", cases[i][0]));
        assert_outcome(COMPARE("a", "b"), 1, cases[i][1]);
    }
    assert_outcome(COMPARE("a", "gone.json"), 1, "cannot read gone.json: No such file");
    test_write_file("b", "");
    assert_outcome(COMPARE("a", "b", "--fail-on-regression"), 3, "b has no events");
}

START_TEST(wrong_usage_exits_2)
{
    assert_outcome(COMPARE("1"), 2, "name two versions");
    assert_outcome(COMPARE("1", "2", "--budget", "fps=60"), 2, "as in p99_ms=33.4");
    assert_outcome(COMPARE("1", "2", "--budget", "p99_ms=fast"), 2, "not 'fast'");
    assert_outcome(COMPARE("1", "2", "--family", "disk"), 2, "present, cpu or gpu");
    assert_outcome(COMPARE("1", "2", "--min-change", "-1"), 2, "--min-change takes");
    assert_outcome(COMPARE("1", "2", "--state-dir", ".", "--clickhouse", "x"), 2, "not both");
    assert_outcome(COMPARE("-", "-"), 2, "only one side");
    assert_outcome(COMPARE("1", "2", "--table", "t"), 2, "need --clickhouse");
}

static void stutter_and_crash(void *context)
{
    hiccup_init("game", context);
    play_frames(100, MS(10));
    play_frames(2, MS(250));
    _exit(0);
}

START_TEST(the_seconds_before_a_crash_count)
{
    struct rig rig = rig_start("interval = 1s");
    ck_assert_int_eq(process_wait(process_fork(stutter_and_crash, "1")), 0);
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_tail"), 2);
    json_t *json = COMPARE_JSON("1", "1");
    assert_figure(json, "hiccups_per_hour", "a", 2 * 3600 / 1.5);
    assert_figure(json, "abnormal_ends_percent", "a", 100);
    ck_assert_double_eq_tol(figure(json, "p99_ms", "a", "value"), 250, 250 * 0.011);
    rig_stop(&rig);
}

/* A line of EXPECTED.tsv: file, stream, column, rows, seconds, fps, p50, p95, p99 and more. */
static double worst_error_of_stream(char *line, const char *version)
{
    char *fields[9];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strsep(&line, "\t");
    const char *path = test_printf(SHARED_DIR "/captures/%s", fields[0]);
    char *pid = strchr(fields[1], '/'), *chain = strrchr(fields[1], '/');
    if (pid) {
        *chain = '\0';
        RUN_OK(HICCUP, "replay", path, "--app-version", version, "--pid", pid + 1, "--swap-chain",
               chain + 1);
    } else {
        RUN_OK(HICCUP, "replay", path, "--app-version", version);
    }
    json_t *json = COMPARE_JSON(version, version);
    ck_assert_int_eq(get_int(get_member(json, "a"), "frames"), strtol(fields[3], NULL, 10));
    static const char *const names[] = {"p50_ms", "p95_ms", "p99_ms"};
    double worst = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        worst = fmax(worst,
                     fabs(figure(json, names[i], "a", "value") / strtod(fields[6 + i], NULL) - 1));
    return worst;
}

START_TEST(merged_percentiles_of_real_captures_are_within_1_1_percent)
{
    test_needs_file(SHARED_DIR "/captures/EXPECTED.tsv");
    struct rig rig = rig_start("interval = 1s");
    char *lines = test_keep(xstrdup(test_read_file(SHARED_DIR "/captures/EXPECTED.tsv")));
    strsep(&lines, "\n");
    double worst = 0;
    unsigned streams = 0;
    for (char *line; (line = strsep(&lines, "\n")) && *line; streams++)
        worst = fmax(worst, worst_error_of_stream(line, test_printf("v%u", streams)));
    printf("The worst of %u streams is off by %.3f%%\n", streams, 100 * worst);
    ck_assert_uint_gt(streams, 0);
    ck_assert_double_le(worst, 0.011);
    rig_stop(&rig);
}

START_TEST(a_games_key_may_have_the_name_of_a_column_of_the_envelope)
{
    playtest_write("a", (struct playtest){.version = "1",
                                          .sessions = 1,
                                          .keys = "{\"event\":\"xmas\",\"id\":7,\"os\":\"ours\"}"});
    group(COMPARE_JSON("a", "a", "--by", "properties.event"), 0, "value", "xmas");
    group(COMPARE_JSON("a", "a", "--by", "properties.id"), 0, "value", "7");
    group(COMPARE_JSON("a", "a", "--by", "properties.os"), 0, "value", "ours");
}

/* Plays ClickHouse for one session. tests/fleet/ runs the SQL itself. */
static unsigned answer_query(void *context, const char *authorization, const char *sql,
                             struct buffer *answer)
{
    (void)authorization;
    buffer_printf(context, "%s\n", sql);
    const char *rows = "[\"id\",\"String\"],[\"event\",\"String\"],[\"session_id\",\"String\"],"
                       "[\"context_app_version\",\"String\"],[\"other_names\",\"Array(String)\"]";
    if (strstr(sql, "uniqExact"))
        rows = test_printf("[%d,\"game\",\"1\"],[%d,\"it's\",\"1\"]", FACET_APP, FACET_GROUP);
    /* 1800 s, 100 frames in the bucket that ends at 32 ms, and 3 hiccups. */
    if (strstr(sql, "AS Missing") || strstr(sql, "AS Part,"))
        rows = "";
    else if (strstr(sql, "sumMap"))
        rows = "[\"s\",\"it's\",[[159],[\"100\"]],\"1800000000\",\"1800000000\",\"100000000\","
               "\"100000000\",\"3000000\"]";
    buffer_printf(answer, "{\"data\":[%s]}", rows);
    return 200;
}

START_TEST(a_servers_sums_become_figures_and_names_stay_text_in_its_sql)
{
    struct buffer sql = {0};
    struct responder responder = {.respond = answer_query, .context = &sql};
    json_t *json = COMPARE_JSON("1'--", "2\\", "--app", "a'b", "--by", "x`'y", "--clickhouse",
                                responder_start(&responder));
    responder_stop(&responder);
    assert_figure(group(json, 0, "value", "it's"), "hiccups_per_hour", "b", 6);
    ck_assert_double_eq_tol(figure(json, "p50_ms", "a", "value"), 32, 32 * 0.011);
    assert_contains(sql.data, "context_app_name = 'a\\'b' AND context_app_version = '1\\'--'");
    assert_contains(sql.data, "context_app_version = '2\\\\'");
    assert_contains(sql.data, "indexOf(other_names, 'x__y')");
    assert_contains(sql.data, " IN ('', 'it\\'s')");
    buffer_free(&sql);
}

START_TEST(groups_that_a_server_sends_unasked_are_ignored)
{
    struct buffer sql = {0};
    struct responder responder = {.respond = answer_query, .context = &sql};
    json_t *json = COMPARE_JSON("1", "2", "--clickhouse", responder_start(&responder));
    responder_stop(&responder);
    assert_figure(json, "hiccups_per_hour", "b", 6);
    ck_assert_uint_eq(json_array_size(json_object_get(json, "groups")), 0);
    buffer_free(&sql);
}

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, every_figure_has_its_planted_value);
    tcase_add_test(quick, the_gate_exits_1_for_a_regression_and_3_for_too_little_data);
    tcase_add_test(quick, slower_frames_without_a_hiccup_are_a_regression_too);
    tcase_add_test(quick, from_no_hiccups_to_many_is_a_regression_with_its_cause);
    tcase_add_test(quick, a_family_that_got_worse_unseen_is_mentioned);
    tcase_add_test(quick, cpu_times_of_another_source_are_not_called_worse);
    tcase_add_test(quick, a_budget_holds_whatever_a_did_and_however_few_the_sessions);
    tcase_add_test(quick, groups_follow_a_games_key_the_gpu_or_the_machine);
    tcase_add_test(quick, a_split_window_counts_for_its_parts_and_its_end_for_the_last_value);
    tcase_add_test(quick, cut_reports_count_and_hiccup_events_do_not_count_again);
    tcase_add_test(quick, frames_that_no_event_covers_are_counted_and_warned_of);
    tcase_add_test(quick, symbols_name_the_stutters_that_are_new_or_worse);
    tcase_add_test(quick, a_stutter_that_a_may_have_had_unnamed_is_not_called_new);
    tcase_add_test(quick, one_run_of_each_build_shows_new_stutters_as_unproven);
    tcase_add_test(quick, displayed_times_against_presented_ones_are_warned_of);
    tcase_add_test(quick, the_docs_gate_works_for_a_linked_game_that_has_its_own_version);
    tcase_add_loop_test(quick, scenes_and_pauses_of_a_real_session_equal_a_direct_count, 0, 3);
    tcase_add_test(quick, past_30_values_the_rest_share_a_group);
    tcase_add_loop_test(quick, pooled_sessions_give_one_answer_in_any_order, 0, 2);
    tcase_add_test(quick, unlike_measurements_are_warned_of);
    tcase_add_test(quick, two_games_are_never_mixed_and_since_leaves_out_the_old);
    tcase_add_test(quick, files_give_the_stores_answer_however_they_were_saved);
    tcase_add_test(quick, a_bad_file_is_refused_with_its_line);
    tcase_add_test(quick, wrong_usage_exits_2);
    tcase_add_test(quick, the_seconds_before_a_crash_count);
    tcase_add_test(soak, merged_percentiles_of_real_captures_are_within_1_1_percent);
    tcase_add_test(quick, a_games_key_may_have_the_name_of_a_column_of_the_envelope);
    tcase_add_test(quick, a_servers_sums_become_figures_and_names_stay_text_in_its_sql);
    tcase_add_test(quick, groups_that_a_server_sends_unasked_are_ignored);
}
