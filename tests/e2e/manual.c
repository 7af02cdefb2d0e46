/* The man pages and the Bash completion agree with the programs. */
#include <glob.h>
#include <regex.h>

#include "daemon/config/keys.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

/* As a reader sees it, and with no warning from the formatter. */
static const char *page(const char *name)
{
    test_needs_program("lowdown");
    test_needs_program("man");
    setenv("LC_ALL", "C.UTF-8", 1);
    setenv("MANWIDTH", "160", 1);
    struct outcome man = RUN("man", "--warnings", "-l", test_printf(BUILD_DIR "/gen/man/%s", name));
    ck_assert_int_eq(man.status, 0);
    ck_assert_str_eq(man.err, "");
    assert_lacks(man.out, "@markdown");
    return man.out;
}

/* Every match of the pattern's first group in `source` must be in `text`. There must be one. */
static void assert_has_all(const char *text, const char *pattern, const char *source)
{
    regex_t regex;
    regmatch_t found[2];
    size_t count = 0;
    ck_assert_int_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE), 0);
    for (; regexec(&regex, source, 2, found, REG_NOTBOL) == 0; source += found[0].rm_eo, count++)
        assert_contains(text, test_printf("%.*s", (int)(found[1].rm_eo - found[1].rm_so),
                                          source + found[1].rm_so));
    regfree(&regex);
    ck_assert_uint_gt(count, 0);
}

/* What Bash offers at the end of that line, one word a line. */
static const char *complete(const char *line)
{
    setenv("PATH", BUILD_DIR "/bin:/usr/bin:/bin", 1);
    return RUN_OK("bash", "-c",
                  ". \"$0\"; read -ra COMP_WORDS <<<\"$1\"; [[ $1 != *' ' ]] || COMP_WORDS+=(''); "
                  "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
                  "_hiccup \"${COMP_WORDS[0]}\" \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; "
                  "for word in \"${COMPREPLY[@]}\"; do echo \"$word\"; done | LC_ALL=C sort -u",
                  SOURCE_DIR "/cli/completion/hiccup.bash", line);
}

/* An option at the start of a line of --help, perhaps after its short form. */
#define LISTED_OPTION "^ +[-a-z, ]{0,4}(--[a-z-]+)"
/* The options that the source gives getopt_long. */
#define DECLARED_OPTION "\\{\"([a-z-]+)\", [a-z]+_argument"

START_TEST(every_subcommand_and_option_is_in_the_manual_and_completes)
{
    const char *manual = page("hiccup.1"), *commands = complete("hiccup ");
    glob_t sources;
    ck_assert_int_eq(glob(SOURCE_DIR "/cli/commands/*.c", 0, NULL, &sources), 0);
    for (size_t i = 0; i < sources.gl_pathc; i++) {
        const char *file = strrchr(sources.gl_pathv[i], '/') + 1;
        const char *name = test_printf("%.*s", (int)strlen(file) - 2, file);
        assert_contains(commands, test_printf("\n%s\n", name));
        const char *section = strstr(manual, test_printf("\n   %s\n", name));
        ck_assert_msg(section, "hiccup(1) has no section on %s", name);

        const char *help = RUN_OK(HICCUP, name, "--help");
        assert_has_all(section, "(--[a-z-]+)", help);
        assert_has_all(complete(test_printf("hiccup %s -", name)), LISTED_OPTION, help);
    }
    globfree(&sources);
}
END_TEST

START_TEST(every_option_of_the_daemon_is_in_its_manual_and_completes)
{
    const char *source = test_read_file(SOURCE_DIR "/daemon/options.c");
    assert_has_all(page("hiccupd.8"), DECLARED_OPTION, source);
    assert_has_all(complete("hiccupd --"), DECLARED_OPTION, source);
}
END_TEST

START_TEST(every_config_key_is_in_the_manual)
{
    const char *manual = page("hiccupd.conf.5");
    for (size_t i = 0; i < config_key_count; i++)
        assert_contains(manual,
                        test_printf(config_keys[i].section == SECTION_APP ? "%s =" : "\n       %s",
                                    config_keys[i].name));
}
END_TEST

START_TEST(every_function_of_the_client_is_in_the_manual)
{
    const char *header = test_read_file(SOURCE_DIR "/client/include/hiccup.h");
    assert_has_all(page("hiccup.3"), "^([a-z0-9_]+ hiccup_.*;)$", header);
    assert_has_all(RUN_OK("ls", BUILD_DIR "/gen/man"), "^[a-z0-9_]+ (hiccup_[a-z_]+)\\(", header);
}
END_TEST

START_TEST(in_a_cross_build_the_pages_point_to_the_programs_help)
{
    static const char *const programs[][2] = {{"hiccup", "1"}, {"hiccupd", "8"}};
    const char *name = programs[_i][0];
    /* The start of a program for no machine. */
    test_write_file(name, "\177ELF\2\1\1");
    RUN_OK("chmod", "+x", name);
    struct outcome expand = RUN("env", "-C", SOURCE_DIR, "docs/man/expand", getenv("HOME"),
                                test_printf("docs/man/%s.%s.md", name, programs[_i][1]));
    ck_assert_int_eq(expand.status, 0);
    assert_contains(expand.err, test_printf("%s cannot run here", name));
    assert_contains(expand.out, test_printf("See `%s --help`.", name));
    assert_contains(expand.out, "# SEE ALSO");
}
END_TEST

START_TEST(completion_offers_what_fits_the_place)
{
    static const char *const cases[][2] = {
        {"hiccup sta", "status\n"},
        {"hiccup events --js", "--json\n"},
        {"hiccup events --app ", ""},
        {"hiccup events --state-dir ca", "cache\n"},
        {"hiccup events --state-dir = ca", "cache\n"},
        {"hiccup replay --json ca", "cache\ncapture 1.csv\n"},
        {"hiccup run --config cap", "capture 1.csv\n"},
        {"hiccup run --app x --pri", "--private\n"},
        {"hiccup run --app x -- hiccupd", "hiccupd\n"},
        {"hiccup run --app = x hiccupd", "hiccupd\n"},
        {"hiccup run game --pri", ""},
        {"hiccup run -- game cap", "capture 1.csv\n"},
        {"hiccup nonsense --j", ""},
        {"hiccupd --config cap", "capture 1.csv\n"},
    };
    RUN_OK("mkdir", "cache");
    test_write_file("capture 1.csv", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(test_printf("%s: %s", cases[i][0], complete(cases[i][0])),
                         test_printf("%s: %s", cases[i][0], cases[i][1]));
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, every_subcommand_and_option_is_in_the_manual_and_completes);
    tcase_add_test(quick, every_option_of_the_daemon_is_in_its_manual_and_completes);
    tcase_add_test(quick, every_config_key_is_in_the_manual);
    tcase_add_test(quick, every_function_of_the_client_is_in_the_manual);
    tcase_add_loop_test(quick, in_a_cross_build_the_pages_point_to_the_programs_help, 0, 2);
    tcase_add_test(quick, completion_offers_what_fits_the_place);
}
