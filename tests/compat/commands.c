/*
 * What scripts depend on, against the lists in tests/compat/interface/. A line may be added to
 * them, but none changed or removed.
 */
#include <hiccup.h>

#include "tests/support/playtest.h"
#include "tests/support/rig.h"
#include "tests/support/sampled.h"
#include "tests/support/stock.h"

#define OPTIONS SOURCE_DIR "/tests/compat/interface/commands.txt"
#define MEMBERS SOURCE_DIR "/tests/compat/interface/outputs.txt"

static void assert_misuse(struct outcome outcome, const char *words)
{
    assert_contains(outcome.err, words);
    ck_assert_int_eq(outcome.status, 2);
}

START_TEST(each_released_option_is_taken_with_or_without_a_value_as_before)
{
    char *lines = test_keep(xstrdup(test_read_file(OPTIONS)));
    ck_assert_str_ne(lines, "");
    for (char *line; *(line = strsep(&lines, "\n"));) {
        const char *command = strsep(&line, " "), *option = strsep(&line, " ");
        if (line)
            assert_misuse(RUN(HICCUP, command, option), test_printf("%s needs a value", option));
        else
            assert_contains(RUN_OK(HICCUP, command, option, "--help"), "Usage: ");
    }
}

START_TEST(help_shows_the_listed_options_and_no_other)
{
    const char *script =
        "export LC_ALL=C; . \"$1\"; "
        "for command in $(\"$0\" --help | awk '/^  [a-z]/ { print $1 }'); do "
        "_hiccup_options \"$0\" $command | sed \"s/ ..*/ VALUE/; s/ $//; s/^/$command /\"; "
        "done | sort | diff <(sort \"$2\") - || true";
    ck_assert_str_eq(
        RUN_OK("bash", "-c", script, HICCUP, SOURCE_DIR "/cli/completion/hiccup.bash", OPTIONS),
        "");
}

START_TEST(an_abbreviation_or_an_empty_value_is_refused)
{
    assert_misuse(RUN(HICCUP, "events", "--js"), "unknown option --js; did you mean --json?");
    assert_misuse(RUN(HICCUP, "events", "x", "--sess", "1"), "unknown option --sess;");
    assert_misuse(RUN(HICCUP, "events", "--sess=1"), "unknown option --sess;");
    assert_misuse(RUN(HICCUP, "events", "-x"), "unknown option -x");
    assert_misuse(RUN(HICCUP, "forget", "--app", ""), "--app needs a value");
    assert_misuse(RUN(HICCUP, "report", "--session="), "--session needs a value");
    assert_misuse(RUN(HICCUP, "evens"), "unknown command 'evens'");
    assert_misuse(RUN(HICCUP), "Usage: hiccup COMMAND");
    RUN_OK(HICCUP, "events", "--app-version", "", "--app=--json", "--session", "--json");
}

static void print_members(FILE *out, json_t *value, const char *path)
{
    fprintf(out, "%s %s\n", path, type_name(value));
    const char *name;
    size_t index;
    json_t *member;
    json_object_foreach (value, name, member)
        print_members(out, member, test_printf("%s.%s", path, name));
    json_array_foreach (value, index, member)
        print_members(out, member, test_printf("%s[]", path));
}

#define PRINT_MEMBERS(out, command, ...) \
    print_members(out, parse_output(RUN_OK(HICCUP, command, __VA_ARGS__)), command)

START_TEST(json_output_keeps_each_members_name_and_type)
{
    FILE *out = fopen("found", "w");
    ck_assert_ptr_nonnull(out);
    playtest_write("a", (struct playtest){.version = "1", .sessions = 5, .hiccups = 1});
    PRINT_MEMBERS(out, "compare", "--json", "a", "a", "--by", "gpu");
    made_hiccup_write(
        "b", (struct made_hiccup){.build = &(struct sampled_build){.modules = "game:elf:ab:game"},
                                  .stack = "0:10+1",
                                  .more = ",\"scene\":\"s\",\"hiccup_file\":\"f\",\"hiccup_holder_"
                                          "thread\":\"t\",\"hiccup_holder_stack\":\"0:20+1\""});
    PRINT_MEMBERS(out, "stutters", "--json", "b");
    playtest_write("calm", (struct playtest){.version = "1", .sessions = 1});
    PRINT_MEMBERS(out, "compare", "--json", "calm", "b", "--symbols", ".");

    struct rig rig = rig_start("");
    PRINT_MEMBERS(out, "replay", "--json", SOURCE_DIR "/tests/fuzz/seeds/capture/presentmon1.csv");
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "status", "--json"), "last_delivery"));
    ck_assert_int_eq(hiccup_init("pinned", "1"), 0);
    play_frames(2, MS(100));
    PRINT_MEMBERS(out, "status", "--json");
    PRINT_MEMBERS(out, "top", "--json");
    PRINT_MEMBERS(out, "forget", "--json");
    ck_assert_int_eq(fclose(out), 0);
    hiccup_shutdown();
    rig_stop(&rig);

    struct outcome missing = RUN("grep", "-vxFf", "found", MEMBERS);
    ck_assert_msg(missing.status == 1, "outputs.txt no longer holds:\n%.3000s%s", missing.out,
                  missing.err);
}

START_TEST(output_that_cannot_be_written_is_a_failure)
{
    playtest_store(STOCK_DIR, (struct playtest){.version = "1", .sessions = 1, .reports = 9});
    static const char *const lines[] = {"events", "events --json", "export", "report",
                                        "compare 1 1"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct outcome outcome = RUN("sh", "-c", "\"$0\" $1 >/dev/full", HICCUP, lines[i]);
        assert_contains(outcome.err, "No space left on device");
        ck_assert_int_eq(outcome.status, 1);
    }
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, each_released_option_is_taken_with_or_without_a_value_as_before);
    tcase_add_test(quick, help_shows_the_listed_options_and_no_other);
    tcase_add_test(quick, an_abbreviation_or_an_empty_value_is_refused);
    tcase_add_test(quick, json_output_keeps_each_members_name_and_type);
    tcase_add_test(quick, output_that_cannot_be_written_is_a_failure);
}
