/* `hiccup report` keeps the details of only as many sessions as can get a chart. */
#include "tests/support/page_events.h"
#include "tests/support/sampled.h"
#include "tests/support/stock.h"

#define SESSIONS 30
#define CHARTS 24

/* The quality level shows only below a session's chart. */
static void write_report(FILE *file, unsigned session, unsigned minute)
{
    fprintf(
        file,
        "{\"messageId\":\"%u-%u\",\"event\":\"performance_report\","
        "\"timestamp\":\"2026-01-31T12:%02u:00.000Z\",\"context\":{\"app\":{\"name\":\"game\"}},"
        "\"properties\":{\"session_id\":\"%u\",\"quality_level\":\"level %u.\","
        "\"total_time\":15.0,\"present_samples_amount\":900}}\n",
        session, minute, minute, session, session);
}

/* Session N starts at minute N, and they are stored in a shuffled order. */
static FILE *write_sessions(void)
{
    FILE *file = fopen("events", "we");
    ck_assert_ptr_nonnull(file);
    for (unsigned i = 0; i < SESSIONS; i++)
        write_report(file, 1 + i * 7 % SESSIONS, 1 + i * 7 % SESSIONS);
    return file;
}

static void assert_charted(FILE *file, unsigned first)
{
    ck_assert_int_eq(fclose(file), 0);
    made_events_store(STOCK_DIR, "events");
    const char *page = page_make(NULL, NULL);
    for (unsigned session = 1; session <= SESSIONS; session++)
        ck_assert_msg(count_occurrences(page, test_printf("level %u.", session)) ==
                          (session >= first && session < first + CHARTS),
                      "session %u", session);
}

START_TEST(the_newest_sessions_get_the_charts_in_whatever_order_they_were_stored)
{
    assert_charted(write_sessions(), SESSIONS - CHARTS + 1);
}

START_TEST(a_session_whose_clock_was_set_back_leaves_its_chart_to_the_next_newest)
{
    FILE *file = write_sessions();
    write_report(file, SESSIONS, 0);
    assert_charted(file, SESSIONS - CHARTS);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_newest_sessions_get_the_charts_in_whatever_order_they_were_stored);
    tcase_add_test(quick, a_session_whose_clock_was_set_back_leaves_its_chart_to_the_next_newest);
}
