/* A current ClickHouse: chDB's library, behind just enough HTTP for the tool. Nobody logs in. */
#include "tests/fleet/checks.h"
#include "tests/support/playtest.h"

static struct db_server server;

static void start(void)
{
    chdb_start(&server);
    sql_file(&server, "schema.sql");
}

static void stop(void)
{
    db_server_stop(&server);
}

START_TEST(awkward_names_and_types_give_the_local_answer)
{
    check_awkward_events(&server);
}

START_TEST(a_pooled_fleet_gives_the_local_answer)
{
    check_a_pooled_fleet(&server);
}

START_TEST(new_and_worse_stutters_are_the_local_ones)
{
    check_changed_stutters(&server);
}

START_TEST(sql_decodes_histograms_as_c_does)
{
    check_decoding_in_sql(&server);
}

START_TEST(cut_windows_and_scenes_count_on_the_server)
{
    record_levels();
    export_store(&server, "store");
    check_levels(&server);
}

START_TEST(a_sample_rate_of_zero_gives_no_hours)
{
    check_a_rate_of_zero(&server);
}

START_TEST(the_tables_of_0_1_0_work_before_and_after_their_upgrade)
{
    check_the_upgrade(&server, 1);
}

START_TEST(ready_queries_give_the_planted_rates)
{
    check_ready_queries(&server);
}

START_TEST(the_ttl_removes_only_old_events)
{
    export_old_and_new(&server);
    sql_file(&server, "schema.sql");
    sql_file(&server, "ttl.sql");
    WAIT_UNTIL(!strcmp(sql(&server, "SELECT count() FROM hiccup.events"), "12"));
    ck_assert_str_eq(sql(&server, "SELECT DISTINCT context_app_version FROM hiccup.events"), "new");
}

/* chDB has nowhere to keep a role, so this goes no further than the parser. */
START_TEST(the_roles_are_valid_sql)
{
    const char *text = test_read_file(FLEET_DIR "/roles.sql"), *parsed = "";
    for (const char *end; (end = strstr(text, ";\n")); text = end + 2)
        parsed = sql(&server, test_printf("EXPLAIN AST %.*s", (int)(end - text), text));
    assert_contains(parsed, "GrantQuery");
}

/* As RudderStack's docs describe them: nullable, and with only the columns that were ever sent. */
static void sync_to_warehouse(const char *event)
{
    const char *file = sandbox_path(test_printf("%s.json", event));
    RUN_OK(HICCUP, "export", "--state-dir", "store", "--event", event, "-o", file);
    sql(&server, test_printf("CREATE TABLE hiccup.%s ENGINE = ReplacingMergeTree ORDER BY id "
                             "SETTINGS allow_nullable_key = 1 AS SELECT * FROM file('%s', "
                             "JSONEachRow)",
                             event, file));
}

START_TEST(a_warehouses_tables_give_the_local_answer)
{
    struct playtest playtest = {.sessions = 6, .reports = 2, .crashes = 1, .scattered = true};
    playtest.version = "1";
    playtest_store("store", playtest);
    playtest.version = "2";
    playtest.hiccups = 2;
    playtest.gpus = 2;
    playtest_store("store", playtest);
    export_store(&server, "store");
    static const char query[] = "queries/abnormal_ends_by_version.sql";
    const char *expected = sql_file(&server, query);

    sql(&server, "DROP DATABASE hiccup_inbox SYNC");
    sql(&server, "DROP DATABASE hiccup SYNC");
    sql(&server, "CREATE DATABASE hiccup");
    static const char *const events[] = {"performance_report", "session_start", "session_end",
                                         "hang"};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        sync_to_warehouse(events[i]);
    sql_file(&server, "warehouse.sql");
    ck_assert_str_eq(sql(&server,
                         "SELECT count() FROM system.columns WHERE database = 'hiccup'"
                         " AND table IN ('performance_report', 'cut_report', 'session_end')"
                         " AND name IN ('frame_parts', 'present_hiccups_time_io')"),
                     "6");
    assert_same_answer(&server, "store", "1", "2", "--by", "scene", "--since", "1d");
    assert_same_answer(&server, "store", "1", "2", "--by", "cpu");
    ck_assert_str_eq(sql_file(&server, query), expected);
    assert_contains(sql_file(&server, "queries/hiccups_by_device.sql"), "game\t2\tDevice 1\t3\t");
}

/* As a sync does: it keeps the columns that exist, and adds the others. */
static void sync_into_tables(const char *event)
{
    const char *file = sandbox_path(test_printf("%s.json", event));
    RUN_OK(HICCUP, "export", "--state-dir", "store", "--event", event, "-o", file);
    const char *rows = test_printf("file('%s', JSONEachRow)", file);
    char *columns = test_keep(xstrdup(sql(&server, test_printf("DESCRIBE %s", rows))));
    const char *additions = "", *names = "";
    for (char *line; (line = strsep(&columns, "\n"));) {
        const char *name = strsep(&line, "\t"), *type = strsep(&line, "\t");
        additions = test_printf("%s, ADD COLUMN IF NOT EXISTS %s %s", additions, name, type);
        names = test_printf("%s, %s", names, name);
    }
    sql(&server, test_printf("ALTER TABLE hiccup.%s%s", event, additions + 1));
    sql(&server,
        test_printf("INSERT INTO hiccup.%s (%s) SELECT * FROM %s", event, names + 1, rows));
}

START_TEST(tables_made_before_the_first_sync_serve_compare_and_the_queries)
{
    sql(&server, "DROP DATABASE hiccup_inbox SYNC");
    sql(&server, "DROP DATABASE hiccup SYNC");
    sql_file(&server, "warehouse.sql");
    record_levels();
    static const char *const events[] = {"performance_report", "cut_report", "session_start",
                                         "session_end", "hiccup"};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        sync_into_tables(events[i]);
    sql_file(&server, "warehouse.sql");
    check_levels(&server);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_checked_fixture(quick, start, stop);
    tcase_add_test(quick, awkward_names_and_types_give_the_local_answer);
    tcase_add_test(quick, a_pooled_fleet_gives_the_local_answer);
    tcase_add_test(quick, new_and_worse_stutters_are_the_local_ones);
    tcase_add_test(quick, sql_decodes_histograms_as_c_does);
    tcase_add_test(quick, cut_windows_and_scenes_count_on_the_server);
    tcase_add_test(quick, a_sample_rate_of_zero_gives_no_hours);
    tcase_add_test(quick, the_tables_of_0_1_0_work_before_and_after_their_upgrade);
    tcase_add_test(quick, ready_queries_give_the_planted_rates);
    tcase_add_test(quick, the_ttl_removes_only_old_events);
    tcase_add_test(quick, the_roles_are_valid_sql);
    tcase_add_test(quick, a_warehouses_tables_give_the_local_answer);
    tcase_add_test(quick, tables_made_before_the_first_sync_serve_compare_and_the_queries);
}
