/* Debian's ClickHouse, as two shards. */
#include <hiccup.h>

#include "daemon/store/private.h"
#include "tests/fleet/checks.h"
#include "tests/support/playtest.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

#define MACHINES 3
#define SESSIONS 6

static struct db_server shards[SHARDS];

static void start(void)
{
    shards_start(shards);
}

static void stop(void)
{
    shards_stop(shards);
}

/* Odd sessions are of version 2, which stutters more. Some die with half a window unreported. */
static void play(void *context)
{
    unsigned number = *(const unsigned *)context;
    hiccup_init("lab", number % 2 ? "2" : "1");
    for (unsigned i = 0; i < 4; i++) {
        hiccup_set_string("scene", i % 2 ? "cave" : "town");
        play_frames(70 + number, MS(10 + number % 5));
        play_frames(1 + 2 * (number % 2), MS(60 + 7 * number));
    }
    if (number % 4 == 3)
        _exit(0);
    hiccup_shutdown();
}

/* Runs a real daemon on that machine's own store, and returns the events that it delivered. */
static json_t *run_machine(unsigned machine)
{
    struct rig rig = rig_start(
        test_printf("interval = 1s\n[daemon]\nstate_dir = %s%u", sandbox_path("machine"), machine));
    for (unsigned i = 0; i < SESSIONS; i++)
        ck_assert_int_eq(process_wait(process_fork(play, &(unsigned){machine * SESSIONS + i})), 0);
    receiver_wait(rig.receiver, "session_end", SESSIONS);
    json_t *events = test_keep(json_deep_copy(receiver_events(rig.receiver, NULL)));
    rig_stop(&rig);
    return events;
}

static void store_together(const json_t *events)
{
    struct store *store = stock_open(STORE_OWNER);
    store_begin(store, STORE_WRITES);
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        const char *version = get_text(get_member(get_member(event, "context"), "app"), "version");
        store_add(store, &(struct store_record){STORE_EVENT,
                                                STORE_HISTORY,
                                                {getuid(), "lab"},
                                                version,
                                                "",
                                                get_text(event, "event"),
                                                unix_ms(),
                                                test_keep(json_dumps(event, JSON_COMPACT))});
    }
    struct buffer why = {0};
    ck_assert_int_eq(store_end(store, &why), 0);
    store_close(store);
}

START_TEST(real_stores_exported_twice_and_with_a_shard_down_count_once)
{
    size_t events = 0;
    for (unsigned machine = 0; machine < MACHINES; machine++) {
        json_t *delivered = run_machine(machine);
        events += json_array_size(delivered);
        store_together(delivered);
    }

    /* Unmerged, so that it is the query that must see through the copies. */
    for (int i = 0; i < SHARDS; i++)
        sql(&shards[i], "SYSTEM STOP MERGES");
    export_store(&shards[0], "machine0");
    db_server_stop(&shards[1]);
    struct outcome outcome =
        RUN(HICCUP, "export", "--clickhouse", shards[0].url, "--state-dir", STOCK_DIR);
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "Export again");
    log_in_as("hiccup_reader");
    outcome = RUN(HICCUP, "compare", "1", "2", "--clickhouse", shards[0].url);
    ck_assert_int_eq(outcome.status, 1);
    ck_assert_str_eq(outcome.out, "");

    shard_start(&shards[1]);
    sql(&shards[1], "SYSTEM STOP MERGES");
    for (unsigned i = 0; i < 2 * MACHINES; i++)
        export_store(&shards[i % SHARDS], test_printf("machine%u", i % MACHINES));

    const char *count = test_printf("%zu", events);
    ck_assert_str_eq(sql(&shards[0], "SELECT count() FROM hiccup.events FINAL"), count);
    ck_assert_str_eq(sql(&shards[0], "SELECT uniqExact(id) FROM hiccup.events"), count);
    ck_assert_str_ne(sql(&shards[0], "SELECT count() FROM hiccup.events"), count);
    ck_assert_str_eq(sql(&shards[0], "SELECT groupUniqArray(arrayJoin(other_names)) FROM "
                                     "hiccup.events"),
                     "[]");
    for (int i = 0; i < SHARDS; i++) {
        ck_assert_str_ne(sql(&shards[i], "SELECT count() FROM hiccup.events_shard"), "0");
        assert_same_answer(&shards[i], STOCK_DIR, "1", "2");
        assert_same_answer(&shards[i], STOCK_DIR, "1", "2", "--by", "scene");
    }
    outcome =
        RUN(HICCUP, "compare", "1", "2", "--clickhouse", shards[0].url, "--fail-on-regression");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.out, "B is worse than A in hiccups_per_hour");
}

START_TEST(awkward_names_and_types_give_the_local_answer)
{
    check_awkward_events(&shards[0]);
}

START_TEST(a_pooled_fleet_gives_the_local_answer)
{
    check_a_pooled_fleet(&shards[0]);
}

START_TEST(new_and_worse_stutters_are_the_local_ones)
{
    check_changed_stutters(shards);
}

START_TEST(sql_decodes_histograms_as_c_does)
{
    check_decoding_in_sql(&shards[0]);
}

START_TEST(cut_windows_and_scenes_count_on_the_server)
{
    record_levels();
    export_store(shards, "store");
    check_levels(shards);
}

START_TEST(a_sample_rate_of_zero_gives_no_hours)
{
    check_a_rate_of_zero(shards);
}

START_TEST(the_tables_of_0_1_0_work_before_and_after_their_upgrade)
{
    check_the_upgrade(shards, SHARDS);
}

START_TEST(ready_queries_give_the_planted_rates)
{
    check_ready_queries(&shards[0]);
}

START_TEST(retention_removes_only_old_events)
{
    export_old_and_new(&shards[0]);
    for (int i = 0; i < SHARDS; i++) {
        sql_file(&shards[i], "schema.sql");
        sql_file(&shards[i], "retention.sql");
        WAIT_UNTIL(!strcmp(sql(&shards[i], "SELECT min(is_done) FROM system.mutations"), "1"));
    }
    ck_assert_str_eq(sql(&shards[0], "SELECT context_app_version, count() FROM hiccup.events "
                                     "GROUP BY context_app_version"),
                     "new\t12");
}

START_TEST(the_writer_can_only_insert_and_the_reader_only_read)
{
    export_old_and_new(&shards[0]);
    static const char *const refused[][2] = {
        {"hiccup_writer", "SELECT count() FROM hiccup.events"},
        {"hiccup_writer", "SELECT count() FROM hiccup.events_shard"},
        {"hiccup_writer", "SELECT count() FROM hiccup_inbox.forward"},
        {"hiccup_writer", "DROP TABLE hiccup_inbox.events"},
        {"hiccup_writer", "ALTER TABLE hiccup.events_shard DELETE WHERE 1"},
        {"hiccup_reader", "INSERT INTO hiccup.events (id) VALUES ('x')"},
        {"hiccup_reader", "DROP TABLE hiccup.events"},
    };
    bool ok;
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        const char *answer = sql_as(refused[i][0], &shards[0], refused[i][1], &ok);
        ck_assert_msg(!ok && (strstr(answer, "denied") || strstr(answer, "prohibited") ||
                              strstr(answer, "readonly")),
                      "%s: %s", refused[i][1], answer);
    }
    ck_assert_str_eq(
        sql_as("hiccup_writer", &shards[0], "SELECT count() FROM hiccup_inbox.events", &ok), "0");

    setenv("CLICKHOUSE_PASSWORD", "mistyped", 1);
    struct outcome outcome = RUN(HICCUP, "export", "--clickhouse", shards[0].url);
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "check CLICKHOUSE_USER and CLICKHOUSE_PASSWORD");
    assert_lacks(outcome.err, "mistyped");
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_checked_fixture(quick, start, stop);
    tcase_add_test(quick, real_stores_exported_twice_and_with_a_shard_down_count_once);
    tcase_add_test(quick, awkward_names_and_types_give_the_local_answer);
    tcase_add_test(quick, a_pooled_fleet_gives_the_local_answer);
    tcase_add_test(quick, new_and_worse_stutters_are_the_local_ones);
    tcase_add_test(quick, sql_decodes_histograms_as_c_does);
    tcase_add_test(quick, cut_windows_and_scenes_count_on_the_server);
    tcase_add_test(quick, a_sample_rate_of_zero_gives_no_hours);
    tcase_add_test(quick, the_tables_of_0_1_0_work_before_and_after_their_upgrade);
    tcase_add_test(quick, ready_queries_give_the_planted_rates);
    tcase_add_test(quick, retention_removes_only_old_events);
    tcase_add_test(quick, the_writer_can_only_insert_and_the_reader_only_read);
}
