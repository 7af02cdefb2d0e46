/* `hiccup stutters`, on made-up events that have the real stacks of real builds. */
#include "tests/support/playtest.h"
#include "tests/support/rig.h"
#include "tests/support/sampled.h"
#include "tests/support/stock.h"

#define STUTTERS(...) RUN(HICCUP, "stutters", __VA_ARGS__)
#define LINES(...) parse_lines(RUN_OK(HICCUP, "stutters", "--json", __VA_ARGS__))
#define WRITE(...) made_hiccup_write("events", (struct made_hiccup){__VA_ARGS__})
#define LIBC_FRAMES "1:cf500+45 1:d3e40+12 "

static void assert_json(const json_t *json, const char *key, const char *expected)
{
    char *found = test_keep(json_dumps(get_member(json, key), JSON_COMPACT | JSON_ENCODE_ANY));
    ck_assert_str_eq(found, expected);
}

/* A file load, a slow function and a lock, which lose 900, 500 and 200 ms. */
static void write_three(const struct sampled_build *build, const char *version)
{
    WRITE(.version = version, .build = build, .lost_ms = 200, .cause = "blocked",
          .stack = test_printf(LIBC_FRAMES "%s", sampled_stack(build, "lock", 0)),
          .more = test_printf(",\"hiccup_holder_thread\":\"saver\",\"hiccup_holder_stack\":\"%s\"",
                              sampled_stack(build, "holder", 0)));
    for (unsigned i = 0; i < 2; i++)
        WRITE(.version = version, .build = build, .lost_ms = 250,
              .stack = sampled_stack(build, "path", i));
    static const char *const scenes[] = {"town", "cave", "cave"};
    for (unsigned i = 0; i < 3; i++)
        WRITE(.version = version, .build = build, .cause = "io", .session = i ? "b" : "a",
              .count = i + 1, .lost_ms = 150,
              .stack = test_printf("%s%s", i ? LIBC_FRAMES : "", sampled_stack(build, "decode", 0)),
              .more = test_printf(",\"hiccup_file\":\"data/e1.wad\",\"scene\":\"%s\"", scenes[i]));
}

START_TEST(stutters_come_worst_first_with_function_line_file_and_holder)
{
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    write_three(&build, "1");
    json_t *lines = LINES("events", "--symbols", "v1");
    ck_assert_uint_eq(json_array_size(lines), 3);

    json_t *load = json_array_get(lines, 0);
    ck_assert_str_eq(get_text(load, "function"), "decode_texture");
    ck_assert_str_eq(get_text(load, "file"), SOURCE_DIR "/tests/support/sampled/game.c");
    ck_assert_int_eq(get_int(load, "line"), sampled_line(&build, "decode"));
    ck_assert_str_eq(get_text(load, "cause"), "io");
    ck_assert_int_eq(get_int(load, "count"), 6);
    assert_float(load, "lost_ms", 900);
    assert_float(load, "worst_ms", 200);
    ck_assert_int_eq(get_int(load, "sessions"), 2);
    assert_json(load, "versions", "[\"1\"]");
    assert_json(load, "scenes", "[\"cave\",\"town\"]");
    ck_assert_str_eq(get_text(load, "waited_file"), "data/e1.wad");
    json_t *stack = get_member(load, "stack");
    ck_assert_uint_eq(json_array_size(stack), 6);
    ck_assert_str_eq(get_text(json_array_get(stack, 0), "module"), "libc.so.6");
    assert_json(json_array_get(stack, 2), "inlined", "true");
    ck_assert_str_eq(get_text(json_array_get(stack, 3), "function"), "load_level");
    ck_assert_int_eq(get_int(json_array_get(stack, 3), "line"), sampled_line(&build, "decode") + 6);

    json_t *path = json_array_get(lines, 1);
    ck_assert_str_eq(get_text(path, "function"), "find_path");
    ck_assert_int_eq(get_int(path, "count"), 2);
    ck_assert_ptr_null(json_object_get(path, "holder"));

    json_t *holder = get_member(json_array_get(lines, 2), "holder");
    ck_assert_str_eq(get_text(holder, "thread"), "saver");
    ck_assert_str_eq(get_text(holder, "function"), "compress_save");
    ck_assert_uint_eq(json_array_size(get_member(holder, "stack")), 2);

    struct outcome outcome = STUTTERS("events", "--symbols", "v1");
    ck_assert_str_eq(outcome.err, "");
    assert_contains(
        outcome.out,
        test_printf("900       6      200        2  io          decode_texture at game.c:%ld\n",
                    sampled_line(&build, "decode")));
    assert_contains(outcome.out, "file: data/e1.wad");
    assert_contains(outcome.out, "waits for: thread saver, in compress_save at game.c:");
}

START_TEST(ids_last_from_build_to_build_and_release_to_release)
{
    struct sampled_build old = sampled_build("v1", "gcc", "game.c");
    struct sampled_build new = sampled_build("v2", "gcc -DCHANGED", "game.c");
    ck_assert_str_ne(sampled_stack(&old, "path", 0), sampled_stack(&new, "path", 0));
    write_three(&old, "1");
    write_three(&new, "2");
    json_t *lines = LINES("events", "--symbols", "v1", "--symbols", "v2/symbols/game.debug");
    ck_assert_uint_eq(json_array_size(lines), 3);
    json_t *load = json_array_get(lines, 0);
    assert_json(load, "versions", "[\"1\",\"2\"]");
    ck_assert_str_eq(get_text(load, "id"), "fdceb5f07688");
    ck_assert_uint_eq(json_array_size(LINES("events")), 6);
}

START_TEST(without_symbols_it_groups_by_function_and_names_the_build_id)
{
    struct sampled_build build = {.modules = "game:elf:abcdef01:doom;game:elf::plugin.so"};
    WRITE(.build = &build, .stack = "0:4a1e0+9c 0:2b70+1f3", .lost_ms = 30);
    WRITE(.build = &build, .stack = "0:4a1e0+20 0:2b70+10", .lost_ms = 20);
    WRITE(.build = &build, .stack = "? 1:100+1", .lost_ms = 10);
    json_t *lines = LINES("events"), *first = json_array_get(lines, 0);
    ck_assert_uint_eq(json_array_size(lines), 2);
    ck_assert_str_eq(get_text(first, "function"), "doom+0x4a1e0");
    assert_json(first, "line", "null");
    assert_json(first, "missing_symbols", "[{\"module\":\"doom\",\"build_id\":\"abcdef01\"}]");
    assert_outcome(STUTTERS("events"), 0, "no symbols for doom, build id abcdef01");
    assert_outcome(STUTTERS("events"), 0, "plugin.so has no build id");
}

START_TEST(hiccups_without_a_stack_group_by_cause_and_zone)
{
    const char *physics = ",\"hiccup_zone\":\"physics\",\"hiccup_stack_missing\":\"kernel\"";
    WRITE(.more = physics, .lost_ms = 40);
    WRITE(.more = physics, .lost_ms = 40);
    WRITE(.more = physics, .lost_ms = 30, .cause = "io");
    WRITE(.lost_ms = 20);
    WRITE(.lost_ms = 10, .cause = "gpu", .build = &(struct sampled_build){.modules = "x"},
          .stack = "0:1+1");
    json_t *lines = LINES("events"), *first = json_array_get(lines, 0);
    ck_assert_uint_eq(json_array_size(lines), 4);
    ck_assert_int_eq(get_int(first, "count"), 2);
    ck_assert_str_eq(get_text(first, "zone"), "physics");
    assert_json(first, "function", "null");
    assert_json(first, "stack", "[]");
    ck_assert_str_eq(get_text(json_array_get(lines, 3), "stack_missing"), "invalid");
    assert_outcome(STUTTERS("events"), 0, "zone physics (no stack: kernel)");
}

START_TEST(hiccups_that_no_event_explains_are_shown_as_unexplained)
{
    playtest_write("events",
                   (struct playtest){.version = "0", .sessions = 3, .reports = 1, .hiccups = 2});
    json_t *rest = json_array_get(LINES("events"), 0);
    ck_assert_str_eq(get_text(rest, "cause"), "unexplained");
    ck_assert_int_eq(get_int(rest, "count"), 12);
    assert_float(rest, "lost_ms", 600);
    assert_float(rest, "worst_ms", PLAYTEST_HICCUP_MS);
    ck_assert_int_eq(get_int(rest, "sessions"), 3);

    WRITE(.lost_ms = 1);
    WRITE(.lost_ms = 100, .count = 2, .more = ",\"hiccup_stack_missing\":\"overflow\"");
    rest = json_array_get(LINES("events"), 0);
    ck_assert_int_eq(get_int(rest, "count"), 14);
    assert_float(rest, "worst_ms", 150);

    /* Of the hiccups whose events were dropped, only the sums are known. */
    WRITE(.lost_ms = 7, .count = 5, .no_event = true);
    json_t *lines = LINES("events");
    ck_assert_uint_eq(json_array_size(lines), 2);
    rest = json_array_get(lines, 0);
    ck_assert_int_eq(get_int(rest, "count"), 19);
    assert_float(rest, "lost_ms", 835);
    assert_json(rest, "worst_ms", "null");
    assert_outcome(STUTTERS("events"), 0, "Unexplained hiccups are counted in a report");
}

START_TEST(one_stutter_is_shown_whole_or_folded)
{
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    write_three(&build, "1");
    json_t *lines = LINES("events", "--symbols", "v1");
    const char *lock = get_text(json_array_get(lines, 2), "id");
    const char *out = STUTTERS("events", "--symbols", "v1", "--id", test_printf("%.6s", lock)).out;
    assert_contains(out, "  libc.so.6+0xd3e40\n> take_lock at /");
    assert_contains(out, "What the other thread was doing:\n> compress_save at /");
    assert_lacks(out, "decode_texture");
    ck_assert_uint_eq(json_array_size(LINES("events", "--symbols", "v1", "--id", lock)), 1);

    const char *load = get_text(json_array_get(lines, 0), "id");
    ck_assert_str_eq(
        STUTTERS("events", "--symbols", "v1", "--id", load, "--folded").out,
        "main;update;load_level;decode_texture 150\n"
        "main;update;load_level;decode_texture;libc.so.6+0xd3e40;libc.so.6+0xcf500 750\n");
    assert_contains(STUTTERS("events", "--symbols", "v1", "--folded").out, "find_path 250\n");
    assert_outcome(STUTTERS("events", "--id", load), 1, "the same events and --symbols");
}

START_TEST(a_store_and_a_file_give_the_same_answer_under_each_filter)
{
    WRITE(.lost_ms = 1, .session = "abc");
    WRITE(.lost_ms = 2, .version = "2", .cause = "io");
    WRITE(.lost_ms = 4, .app = "other");
    made_events_store(STOCK_DIR, "events");
    RUN_OK("sh", "-c", "cat events events | gzip >twice");
    static const struct {
        const char *option, *value;
        size_t lines;
    } cases[] = {{"--since", "1d", 3},
                 {"--since", "2999-01-01", 0},
                 {"--app", "other", 1},
                 {"--app-version", "1", 2},
                 {"--session", "ab", 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *stored = LINES(cases[i].option, cases[i].value);
        ck_assert_uint_eq(json_array_size(stored), cases[i].lines);
        ck_assert(json_equal(stored, LINES("twice", cases[i].option, cases[i].value)));
    }
    assert_outcome(STUTTERS("events"), 0, "game: other");
    const char *id = get_text(json_array_get(LINES("events"), 0), "id");
    assert_outcome(STUTTERS("--id", id), 2, "pick one with --app");
    assert_outcome(STUTTERS("--id", id, "--app", "other"), 0, "Lost      4 ms");
}

START_TEST(a_players_text_stays_text)
{
    WRITE(.lost_ms = 1, .cause = "\\u001b[2J", .version = "\\u001b[2J",
          .more = ",\"hiccup_zone\":\"a;b\\nc "
                  "9\",\"hiccup_file\":\"\\u001b[2J\",\"hiccup_holder_thread\":\"\\u001b[2J\"");
    const char *id = get_text(json_array_get(LINES("events"), 0), "id");
    assert_lacks(STUTTERS("events").out, "\033");
    assert_lacks(STUTTERS("events", "--id", id).out, "\033");
    ck_assert_str_eq(STUTTERS("events", "--folded").out, "[\uFFFD[2J];a:b\uFFFDc 9 1\n");
}

START_TEST(bad_input_and_wrong_usage_are_refused_with_the_cause)
{
    assert_outcome(RUN(HICCUP, "stutters"), 0, "No events are stored.");
    playtest_write("calm", (struct playtest){.version = "1", .sessions = 1});
    assert_outcome(STUTTERS("calm"), 0, "no hiccups");
    WRITE(.lost_ms = -1);
    assert_outcome(STUTTERS("events"), 1, "hiccup_lost_time is '-1.000000', which is no number");
    assert_outcome(STUTTERS("gone.json"), 1, "cannot read gone.json");
    assert_outcome(STUTTERS("--symbols", "gone"), 1, "cannot read gone: No such file");
    assert_outcome(STUTTERS("--json", "--folded"), 2, "not both");
    assert_outcome(STUTTERS("calm", "calm"), 2, "unexpected argument");
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, stutters_come_worst_first_with_function_line_file_and_holder);
    tcase_add_test(quick, ids_last_from_build_to_build_and_release_to_release);
    tcase_add_test(quick, without_symbols_it_groups_by_function_and_names_the_build_id);
    tcase_add_test(quick, hiccups_without_a_stack_group_by_cause_and_zone);
    tcase_add_test(quick, hiccups_that_no_event_explains_are_shown_as_unexplained);
    tcase_add_test(quick, one_stutter_is_shown_whole_or_folded);
    tcase_add_test(quick, a_store_and_a_file_give_the_same_answer_under_each_filter);
    tcase_add_test(quick, a_players_text_stays_text);
    tcase_add_test(quick, bad_input_and_wrong_usage_are_refused_with_the_cause);
}
