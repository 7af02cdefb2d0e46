/* Whatever one game's public key sends, SQLite's upkeep stays in short steps and gets to all. */
#include "common/events/row.h"
#include "server/store/sqlite/private.h"
#include "server/store/sqlite/sqlite.h"
#include "tests/support/server_events.h"

#define DAY 20000
#define LATER_MS ((DAY + 100) * MS_PER_DAY)

static struct settings settings;
static struct store *store;

static void open_store(void)
{
    settings = (struct settings){.data_dir = SERVER_DATA, .keep_figures_days = 10};
    store = sqlite_store_open(&settings);
    ck_assert_ptr_nonnull(store);
}

/* Reports, each with a scene of its own. Their sessions and versions count up. */
struct reports {
    const char *app;
    unsigned count;
    unsigned first_session;
    unsigned per_session; /* 0 is 1 */
    unsigned per_version; /* in sessions; 0 is all */
};

static void add_reports(struct reports reports)
{
    static unsigned sent;
    struct event *events = xcalloc(reports.count, sizeof *events);
    for (unsigned i = 0; i < reports.count; i++, sent++) {
        unsigned session = reports.first_session + i / (unsigned)max_u64(reports.per_session, 1);
        const char *why = "", *id = test_printf("%u", session);
        const char *text = test_printf(
            "{\"type\":\"track\",\"messageId\":\"m\",\"timestamp\":\"2024-10-04T00:00:00.000Z\","
            "\"event\":\"cut_report\",\"context\":{\"app\":{\"version\":\"%u\"}},\"properties\":"
            "{\"scene\":\"%u\",\"total_time\":1.0,\"present_samples_amount\":60,"
            "\"present_hiccups_in_thousand_frames\":1}}",
            reports.per_version ? session / reports.per_version : 0, sent);
        events[i] = (struct event){
            .type = EVENT_CUT_REPORT,
            .time_ms = DAY * MS_PER_DAY + sent,
            .row = row_parse(text, strlen(text), &why),
            .text = (char *)text,
            .message_id = test_printf("%u", sent),
            .session_id = id,
            .anonymous_id = id,
            .user_id = "",
        };
        ck_assert_msg(events[i].row, "%s", why);
    }
    struct batch batch = {.app = reports.app, .events = events, .event_count = reports.count};
    ck_assert_int_eq(store->ops->add_batch(store, &batch), 0);
    for (unsigned i = 0; i < reports.count; i++)
        cJSON_Delete(events[i].row);
    free(events);
}

#define ADD_REPORTS(name, ...) add_reports((struct reports){.app = (name), .count = __VA_ARGS__})

static bool roll_up_once(void)
{
    int more = store->ops->roll_up(store, LATER_MS);
    ck_assert_int_ge(more, 0);
    return more;
}

/* Returns how many steps it took. */
static unsigned roll_up(void)
{
    unsigned steps = 0;
    while (roll_up_once())
        steps++;
    return steps;
}

static int64_t count_of(const char *rows)
{
    return server_sql_number(test_printf("SELECT count(*) FROM %s", rows));
}

START_TEST(a_flood_of_made_up_versions_goes_into_a_few_blocks)
{
    static const unsigned per_version[] = {1, 7, 8, 100};
    open_store();
    ADD_REPORTS("game", 2500, .per_version = per_version[_i]);
    ck_assert_uint_eq(roll_up(), 2);
    ck_assert_int_eq(server_sql_number("SELECT total(sessions) FROM blocks WHERE NOT stale"), 2500);
    store->ops->close(store);
}
END_TEST

START_TEST(a_trickle_of_made_up_versions_leaves_no_heap_of_small_blocks)
{
    open_store();
    sqlite3_exec(sqlite_store_of(store)->writer.connection, "PRAGMA synchronous = OFF", 0, 0, 0);
    for (unsigned i = 0; i < 300; i++) {
        ADD_REPORTS("game", 8, .first_session = 8 * i, .per_version = 8);
        roll_up();
    }
    ck_assert_int_lt(count_of("blocks"), 60);
    ck_assert_int_eq(server_sql_number("SELECT total(sessions) FROM blocks WHERE NOT stale"), 2400);
    store->ops->close(store);
}
END_TEST

START_TEST(blocks_that_keep_changing_hold_up_no_others)
{
    open_store();
    ADD_REPORTS("game", 600, .per_version = 200);
    roll_up();
    ADD_REPORTS("game", 1, .first_session = 400);
    ADD_REPORTS("game", 20, .first_session = 600, .per_version = 200);
    ADD_REPORTS("other", 20);
    for (unsigned i = 0; i < 3; i++) {
        ADD_REPORTS("game", 1, .first_session = i);
        ADD_REPORTS("game", 1, .first_session = 200 + i);
        ck_assert(roll_up_once());
    }
    ck_assert_int_eq(count_of("blocks WHERE app = 2 AND NOT stale"), 1);
    ck_assert_int_eq(count_of("blocks WHERE app = 1 AND NOT stale AND id > 2"), 2);
    store->ops->close(store);
}
END_TEST

START_TEST(a_huge_session_stays_out_of_blocks_and_expires_in_short_steps)
{
    open_store();
    ADD_REPORTS("game", 12000, .per_session = 12000);
    ADD_REPORTS("game", 10, .first_session = 1, .per_version = 100);
    roll_up();
    ck_assert_int_eq(count_of("sessions WHERE block > 0"), 10);

    const char *rows = "SELECT (SELECT count(*) FROM slices) + (SELECT count(*) FROM moments)"
                       " + (SELECT count(*) FROM names) + (SELECT count(*) FROM sightings)"
                       " + (SELECT count(*) FROM first_players)";
    int64_t left = server_sql_number(rows);
    while (store->ops->expire(store, LATER_MS) > 0) {
        ck_assert_int_le(left - server_sql_number(rows), 5000);
        left = server_sql_number(rows);
    }
    ck_assert_int_eq(left + count_of("events") + count_of("blocks") + count_of("versions"), 0);
    store->ops->close(store);
}
END_TEST

static int count_step(void *steps)
{
    ++*(uint64_t *)steps;
    return 0;
}

/* In instructions of SQLite's virtual machine, all of which hold the write lock. */
static uint64_t cost_of_deleting(const char *player)
{
    uint64_t steps = 0;
    sqlite3 *writer = sqlite_store_of(store)->writer.connection;
    sqlite3_progress_handler(writer, 1, count_step, &steps);
    struct player_data found;
    ck_assert_int_eq(store->ops->delete_player(store, "game", player, false, &found), 0);
    ck_assert_uint_eq(found.sessions, 1);
    sqlite3_progress_handler(writer, 0, NULL, NULL);
    return steps;
}

START_TEST(deleting_a_player_costs_the_same_among_many_more_sessions)
{
    open_store();
    ADD_REPORTS("game", 30, .per_version = 10);
    cost_of_deleting("0"); /* This one prepares the statements. */
    uint64_t among_few = cost_of_deleting("10");
    ADD_REPORTS("game", 2000, .first_session = 30, .per_version = 1);
    ck_assert_uint_le(cost_of_deleting("20"), 2 * among_few);
    store->ops->close(store);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, a_flood_of_made_up_versions_goes_into_a_few_blocks, 0, 4);
    tcase_add_test(quick, a_trickle_of_made_up_versions_leaves_no_heap_of_small_blocks);
    tcase_add_test(quick, blocks_that_keep_changing_hold_up_no_others);
    tcase_add_test(quick, a_huge_session_stays_out_of_blocks_and_expires_in_short_steps);
    tcase_add_test(quick, deleting_a_player_costs_the_same_among_many_more_sessions);
}
