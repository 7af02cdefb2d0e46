/* What administrators depend on: config keys, environment variables and installed paths. */
#include "tests/support/pinned.h"
#include "tests/support/process.h"

/* Pins the keys of a config as "PROGRAM [section] key = value". */
static void pin_settings(const char *name, const char *config)
{
    pin_output(test_printf("'" BUILD_DIR "/bin/%s' --config '%s' --check-config | awk "
                           "'/^\\[/ { section = $0 } / =/ { print \"%s\", section, $0 }'",
                           name, config, name));
}

/*
 * The list is also the config, and gives each key a value of its type that is not the default. So
 * a key that has gone is refused, and a new one comes back unlisted.
 */
START_TEST(each_config_key_is_read_as_before)
{
    const char *name = _i ? "hiccup-server" : "hiccupd";
    test_needs_file(test_printf(BUILD_DIR "/bin/%s", name));
    const char *to_config = "$1 == name { print $2; sub(/^[^]]*\\] /, \"\"); "
                            "sub(/\\*\\*\\*/, \"https://secret.example\"); print }";
    test_write_file("all.conf", RUN_OK("awk", "-v", test_printf("name=%s", name), to_config,
                                       LISTS_DIR "settings.txt"));
    pin_settings(name, sandbox_path("all.conf"));
    assert_pinned("settings.txt", test_printf("%s ", name));
}

START_TEST(the_programs_and_libraries_read_the_same_variables)
{
    pin_output("grep -rohE --include='*.[ch]' '\"(HICCUP|CLICKHOUSE)(_[A-Z_]+)?\"' "
               "proto client common daemon cli server | tr -d '\"'");
    assert_pinned("environment.txt", "");
}

/* A part that needs an optional package, which is named before each path, is all there or not. */
START_TEST(make_install_puts_each_file_where_it_did)
{
    test_needs_plain_build();
    if (strcmp(RUN_OK("uname", "-m"), "x86_64\n") != 0)
        test_skip("the list is of x86-64");
    const char *script =
        "env -u MAKEFLAGS -u MAKELEVEL make -s -C \"$0\" PREFIX=/usr/local BUILD=\"$PWD/unused\" "
        "--eval 'paths: ; @echo $(CONFIG_NAMES:%=$(CONFIG_DIR)/%) $(INSTALLS)' paths | "
        "tr ' ' '\\n' | "
        "sed 's/.*://; s/\\.so\\." HICCUP_BUILD_VERSION "$/.so.VERSION/; /man3.hiccup_/d' >found; "
        "awk 'FNR == NR { found[$1] = 1; next } /^\\/\\// { next } "
        "{ part[$2] = $1; if ($2 in found || $1 == \"always\") is_built[$1] = 1 } "
        "END { for (path in part) if (!(part[path] in is_built)) found[path] = 1; "
        "for (path in found) print path in part ? part[path] : \"PART\", path }' found \"$1\"";
    pin("%s", RUN_OK("bash", "-eo", "pipefail", "-c", script, SOURCE_DIR, LISTS_DIR "paths.txt"));
    unpin("^$");
    assert_pinned("paths.txt", "");
}

START_TEST(the_packages_state_the_version_of_the_build)
{
    assert_contains(test_read_file(SOURCE_DIR "/debian/changelog"),
                    "hiccup (" HICCUP_BUILD_VERSION ")");
    const char *line = "\nversion = \"" HICCUP_BUILD_VERSION "\"\n";
    assert_contains(test_read_file(SOURCE_DIR "/bindings/rust/Cargo.toml"), line);
    assert_contains(test_read_file(SOURCE_DIR "/bindings/rust/Cargo.lock"), line);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, each_config_key_is_read_as_before, 0, 2);
    tcase_add_test(quick, the_programs_and_libraries_read_the_same_variables);
    tcase_add_test(quick, make_install_puts_each_file_where_it_did);
    tcase_add_test(quick, the_packages_state_the_version_of_the_build);
}
