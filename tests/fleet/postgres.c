/* The ready queries in a PostgreSQL warehouse. The server listens only in the test's folder. */
#include <glob.h>
#include <sys/stat.h>

#include "tests/fleet/checks.h"

/* PostgreSQL refuses to run as root. */
static const char *as_ordinary_user(const char *command)
{
    return test_printf(
        "exec %s %s",
        geteuid() ? "" : "setpriv --reuid=65534 --regid=65534 --clear-groups --pdeathsig=keep",
        command);
}

#define PSQL                                                                                \
    "psql", "-XqAt", "-F\t", "-v", "ON_ERROR_STOP=1", "-h", sandbox_path("postgres"), "-U", \
        "postgres"

static pid_t start_server(void)
{
    glob_t found;
    if (glob("/usr/lib/postgresql/*/bin", 0, NULL, &found) != 0)
        test_skip("needs PostgreSQL, from `make fleet-deps`");
    const char *bin = test_printf("%s", found.gl_pathv[0]), *folder = sandbox_path("postgres");
    globfree(&found);
    ck_assert(mkdir(folder, 0700) == 0 && chmod(".", 0711) == 0);
    if (!geteuid())
        ck_assert_int_eq(chown(folder, 65534, 65534), 0);
    RUN_OK("sh", "-c",
           as_ordinary_user(test_printf("%s/initdb -N -E UTF8 -U postgres %s", bin, folder)));
    const char *server = test_printf("%s/postgres -F -h '' -D %s -k %s", bin, folder, folder);
    pid_t pid = process_start(ARGV("sh", "-c", as_ordinary_user(server)), "log", "log");
    WAIT_UNTIL(RUN(PSQL, "-c", "SELECT 1").status == 0);
    return pid;
}

static const char *run_file(const void *context, const char *file)
{
    (void)context;
    return RUN_OK(PSQL, "-f", test_printf(FLEET_DIR "/%s", file));
}

START_TEST(the_ready_queries_count_cut_windows_and_scenes)
{
    pid_t server = start_server();
    run_file(NULL, "warehouse_postgres.sql");
    run_file(NULL, "warehouse_postgres.sql");
    record_levels();
    RUN_OK(HICCUP, "export", "--state-dir", "store", "-o", "rows.json");
    RUN_OK(PSQL, "-c", "CREATE TABLE rows (row json)", "-c",
           "\\copy rows FROM rows.json (FORMAT csv, QUOTE e'\\1', DELIMITER e'\\2')");
    static const char *const events[] = {"performance_report", "cut_report", "session_end",
                                         "hiccup"};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        RUN_OK(PSQL, "-c",
               test_printf("INSERT INTO hiccup.%1$s SELECT event.* FROM rows, json_populate_record("
                           "NULL::hiccup.%1$s, rows.row) AS event WHERE event.event = '%1$s'",
                           events[i]));
    check_queries_of_levels(run_file, NULL);
    assert_contains(run_file(NULL, "queries/abnormal_ends_by_version.sql"), "game\t1\t2\t0.0");
    kill(server, SIGINT);
    ck_assert_int_eq(process_wait(server), 0);
}

START_TEST(tables_that_a_sync_made_of_0_1_0_get_the_newer_columns)
{
    static const char columns[] =
        "SELECT table_name, column_name, data_type FROM information_schema.columns"
        " WHERE table_schema = 'hiccup' ORDER BY 1, 2";
    pid_t server = start_server();
    run_file(NULL, "warehouse_postgres.sql");
    const char *expected = RUN_OK(PSQL, "-c", columns);
    RUN_OK(PSQL, "-c", "DROP TABLE hiccup.cut_report, hiccup.hiccup CASCADE", "-c",
           "ALTER TABLE hiccup.hang DROP COLUMN session_played_seconds");
    for (const char *const *table = ARGV("performance_report", "session_end"); *table; table++)
        RUN_OK(
            PSQL, "-c",
            test_printf("ALTER TABLE hiccup.%s DROP COLUMN scene, DROP COLUMN frame_parts,"
                        " DROP COLUMN session_played_seconds, DROP COLUMN present_hiccups_time_io",
                        *table));
    run_file(NULL, "warehouse_postgres.sql");
    ck_assert(strcmp(RUN_OK(PSQL, "-c", columns), expected) == 0);
    kill(server, SIGINT);
    ck_assert_int_eq(process_wait(server), 0);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_ready_queries_count_cut_windows_and_scenes);
    tcase_add_test(quick, tables_that_a_sync_made_of_0_1_0_get_the_newer_columns);
}
