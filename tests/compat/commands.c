/*
 * What scripts depend on, against the lists in tests/compat/interface/. A line may be added to
 * them, but none changed or removed.
 */
#include <hiccup.h>

#include "common/stutters/distinct.h"
#include "tests/support/pinned.h"
#include "tests/support/playtest.h"
#include "tests/support/rig.h"
#include "tests/support/sampled.h"
#include "tests/support/stock.h"

#define CAPTURE SOURCE_DIR "/tests/fuzz/seeds/capture/presentmon1.csv"
#define OPTIONS LISTS_DIR "commands.txt"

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
    pin_output(". cli/completion/hiccup.bash; hiccup='" HICCUP "'; "
               "for command in $(\"$hiccup\" --help | awk '/^  [a-z]/ { print $1 }'); do "
               "_hiccup_options \"$hiccup\" $command | "
               "sed \"s/ ..*/ VALUE/; s/ $//; s/^/$command /\"; done");
    assert_pinned("commands.txt", "");
}

START_TEST(the_daemon_and_the_server_take_the_listed_options_and_no_other)
{
    const char *name = _i ? "hiccup-server" : "hiccupd";
    const char *program = test_printf(BUILD_DIR "/bin/%s", name);
    test_needs_file(program);
    pin_output(test_printf("tests/compat/accepted-options '%s'", program));
    assert_pinned("services.txt", test_printf("%s ", name));
    ck_assert_str_eq(RUN_OK(program, "--version"),
                     test_printf("%s " HICCUP_BUILD_VERSION "\n", name));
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

START_TEST(each_exit_status_keeps_its_meaning)
{
    playtest_write("calm", (struct playtest){.version = "1", .sessions = 9});
    playtest_write("rough", (struct playtest){.version = "2", .sessions = 9, .hiccups = 9});
    playtest_write("short", (struct playtest){.version = "3", .sessions = 1});
    static const struct {
        int status;
        const char *arguments;
    } cases[] = {
        {0, "hiccup compare --fail-on-regression calm calm"},
        {1, "hiccup compare --fail-on-regression calm rough"},
        {3, "hiccup compare --fail-on-regression calm short"},
        {0, "hiccup stutters rough"},
        {1, "hiccup stutters missing"},
        {2, "hiccup stutters --folded --json rough"},
        {1, "hiccup status"},
        {2, "hiccup supervise"},
        {2, "hiccup symbols upload calm"},
        {42, "hiccup run --no-layer -- sh -c 'exit 42'"},
        {126, "hiccup run --no-layer -- ./calm"},
        {127, "hiccup run --no-layer -- ./missing"},
        {1, "hiccupd --config missing"},
        {2, "hiccupd --nonsense"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome =
            RUN("sh", "-c", test_printf("'" BUILD_DIR "'/bin/%s", cases[i].arguments));
        ck_assert_msg(outcome.status == cases[i].status, "%s ended with %d: %s", cases[i].arguments,
                      outcome.status, outcome.err);
    }
}

/* The output is one JSON object, or one on each line. */
static void pin_command(const char *const argv[])
{
    char *lines = (char *)process_run_ok(argv);
    for (const char *line; *(line = strsep(&lines, "\n"));)
        pin_json(argv[1], parse_output(line));
}

#define PIN_COMMAND(...) pin_command(ARGV(HICCUP, __VA_ARGS__, "--json"))

/* All metrics have the members of the first. */
#define OTHER_METRICS "metrics\\.([^h]|hangs)[a-z0-9_]*\\.|groups\\[\\]\\.metrics\\."

START_TEST(the_json_of_compare_and_stutters_keeps_each_members_name_and_type)
{
    playtest_write("calm", (struct playtest){.version = "1", .sessions = 5, .hiccups = 1});
    playtest_write("slow", (struct playtest){.sessions = 5,
                                             .version = "2",
                                             .slow_percent = 50,
                                             .keys = "{\"mode\": \"duel\"}"});
    PIN_COMMAND("compare", "calm", "calm", "--by", "gpu");
    PIN_COMMAND("compare", "calm", "slow", "--by", "mode", "--family", "gpu");
    PIN_COMMAND("compare", "calm", "slow", "--by", "unset");
    pin_json(
        "compare",
        parse_output(RUN(HICCUP, "compare", "--json", "calm", "calm", "--budget=p99_ms=1").out));

    made_regression_write(5);
    PIN_COMMAND("compare", "a", "b", "--symbols", ".");
    struct sampled_build build = sampled_build("v1", "gcc", "game.c");
    const char *more =
        test_printf(",\"scene\":\"s\",\"hiccup_file\":\"f\",\"hiccup_holder_thread\":"
                    "\"t\",\"hiccup_holder_stack\":\"%s\"",
                    sampled_stack(&build, "holder", 0));
    made_hiccup_write("c", (struct made_hiccup){.build = &build,
                                                .stack = sampled_stack(&build, "lock", 0),
                                                .more = more});
    made_hiccup_write("c", (struct made_hiccup){.no_event = true, .lost_ms = 1});
    for (unsigned i = 0; i <= DISTINCT_MAX_EXACT; i++)
        made_hiccup_write("c",
                          (struct made_hiccup){
                              .session = test_printf("%u", i),
                              .more = ",\"hiccup_zone\":\"z\",\"hiccup_stack_missing\":\"late\""});
    PIN_COMMAND("stutters", "c");
    PIN_COMMAND("stutters", "c", "--symbols", "v1");

    unpin(OTHER_METRICS);
    assert_pinned("outputs.txt", "\\(compare\\|stutters\\)");
    assert_members_listed("outputs.txt", "common/compare/result_json.c common/stutters/output.c");
}

static bool status_has(const char *text)
{
    return strstr(RUN_OK(HICCUP, "status", "--json"), text);
}

static void pin_status_beside_a_private_daemon(void)
{
    const char *script = "until \"$0\" status >/dev/null; do sleep 0.05; done; "
                         "HICCUP_SOCKET=$1 \"$0\" status --json";
    pin_json("status",
             parse_output(RUN_OK(HICCUP, "run", "--private", "--no-layer", "--app", "chess", "--",
                                 "sh", "-c", script, HICCUP, getenv("HICCUP_SOCKET"))));
    /* A player's consent is stored there, so every release must choose this folder for that game.
     */
    ck_assert_int_eq(access(STOCK_DIR "/private/82d5d97636f69f2f/store.db", F_OK), 0);
}

/* The schema pins the fields of a window. The rest come or not by the machine and by the moment. */
#define UNCERTAIN "\\.window\\.|\\.last_report|\\.advice\\[\\]|\\.retry_in_s "

START_TEST(the_json_of_the_other_commands_keeps_each_members_name_and_type)
{
    struct rig rig = {.receiver = receiver_start()};
    struct receiver *host = receiver_start();
    receiver_set_fault(host, (struct receiver_fault){.status = 200, .body = "{\"stacks\": false}"});
    rig_configure(&rig,
                  test_printf("hang_after = 0\n[segment]\nsettings_url = %s", receiver_url(host)));
    rig_start_daemon(&rig);
    playtest_store(STOCK_DIR "/private/other", (struct playtest){.version = "1", .sessions = 1});
    PIN_COMMAND("replay", CAPTURE);
    PIN_COMMAND("replay", CAPTURE, "--list");
    WAIT_UNTIL(status_has("last_delivery"));
    pin_status_beside_a_private_daemon();

    ck_assert_int_eq(hiccup_init("pinned", "1"), 0);
    hiccup_set_user_id("ada");
    play_frames(2, MS(100));
    hiccup_pause(HICCUP_LOADING);
    WAIT_UNTIL(status_has("\"set_remotely\":[\"stacks\"]"));
    PIN_COMMAND("status");
    PIN_COMMAND("top");

    receiver_set_fault(host, (struct receiver_fault){.status = 404});
    receiver_set_fault(rig.receiver, (struct receiver_fault){.status = 401});
    hiccup_shutdown();
    rig_stop_daemon(&rig);
    rig_start_daemon(&rig);
    PIN_COMMAND("replay", CAPTURE);
    WAIT_UNTIL(status_has(" 404") && status_has("HTTP 401"));
    PIN_COMMAND("status");
    PIN_COMMAND("forget");
    rig_stop(&rig);
    receiver_stop(host);

    /* Only a hiccup that was sampled has these. */
    pin_output("sed -n 's/.*json_add_text(hiccup, \"\\(\\w*\\)\".*/"
               "top.games[].recent_hiccups[].\\1 string/p' daemon/probes/stacks/recent.c");
    unpin(UNCERTAIN);
    assert_pinned("outputs.txt", "\\(forget\\|replay\\|status\\|top\\)");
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
    tcase_add_loop_test(quick, the_daemon_and_the_server_take_the_listed_options_and_no_other, 0,
                        2);
    tcase_add_test(quick, an_abbreviation_or_an_empty_value_is_refused);
    tcase_add_test(quick, each_exit_status_keeps_its_meaning);
    tcase_add_test(quick, the_json_of_compare_and_stutters_keeps_each_members_name_and_type);
    tcase_add_test(quick, the_json_of_the_other_commands_keeps_each_members_name_and_type);
    tcase_add_test(quick, output_that_cannot_be_written_is_a_failure);
}
