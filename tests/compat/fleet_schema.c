/*
 * CREATE ... IF NOT EXISTS leaves a fleet's tables as they are, so a released statement must never
 * change under its version. A new version gets an upgrade, and a frozen copy beside the others.
 */
#include "tests/support/clickhouse.h"
#include "tests/support/pinned.h"

/* One statement on each line, without comments or layout. The shell expands `files`. */
static void write_statements(const char *path, const char *files)
{
    const char *script =
        test_printf("cd \"$0\"; sed 's/--.*//' %s | tr -s ' \\n' ' ' | tr ';' '\\n'", files);
    test_write_file(path, RUN_OK("bash", "-eo", "pipefail", "-c", script, SOURCE_DIR));
}

/* The number after `words` in a source file. */
static long version_in(const char *path, const char *words)
{
    const char *text = test_read_file(path);
    assert_contains(text, words);
    return strtol(strstr(text, words) + strlen(words), NULL, 10);
}

static void assert_frozen(const char *shipped, const char *frozen)
{
    write_statements("shipped", test_printf("config/fleet/%s", shipped));
    write_statements("frozen", test_printf("tests/compat/%s", frozen));
    struct outcome changes =
        RUN("sh", "-c", "tr , '\\n' <frozen >a; tr , '\\n' <shipped | diff a -");
    ck_assert_msg(changes.status == 0, "%s differs from %s, so it needs a new version:\n%.3000s",
                  shipped, frozen, changes.out);
}

START_TEST(the_tables_of_events_are_those_of_their_schema)
{
    long schema = version_in(FLEET_DIR "/schema.sql", "This is schema ");
    assert_frozen("{schema,scene_parts}.sql", test_printf("fleet-schema-%ld.sql", schema));
    for (long step = 2; step <= schema; step++)
        ck_assert_str_ne(test_read_file(test_printf(FLEET_DIR "/upgrade_to_%ld.sql", step)), "");
}

START_TEST(the_servers_tables_are_those_of_their_format)
{
    long format = version_in(SOURCE_DIR "/server/store/clickhouse/setup.c", "#define FORMAT \"");
    ck_assert_int_eq(version_in(FLEET_DIR "/server.sql", "hiccup-server, format "), format);
    assert_frozen("server.sql", test_printf("fleet-server-%ld.sql", format));
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_tables_of_events_are_those_of_their_schema);
    tcase_add_test(quick, the_servers_tables_are_those_of_their_format);
}
