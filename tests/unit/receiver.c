/* The receiver's checks guard every other test, so they must be able to fail. */
#include "tests/support/ledger.h"
#include "tests/support/test.h"

static const char *add(struct ledger *ledger, const char *id, int index, int frames, bool accept)
{
    static int attempt;
    const char *body = test_printf(
        "{\"batch\":[{\"event\":\"performance_report\",\"messageId\":\"%s\",\"sentAt\":\"%d\","
        "\"properties\":{\"session_id\":\"s\",\"report_index\":%d,\"frames\":%d}}]}",
        id, attempt++, index, frames);
    return ledger_add(ledger, body, strlen(body), accept);
}

START_TEST(an_event_sent_again_counts_once)
{
    struct ledger *ledger = ledger_open(NULL);
    ck_assert_ptr_null(add(ledger, "a", 0, 60, false));
    json_t *before = ledger_snapshot(ledger, NULL);
    ck_assert_ptr_null(add(ledger, "a", 0, 60, true));
    ck_assert_ptr_null(add(ledger, "a", 0, 60, true));
    ck_assert_ptr_null(add(ledger, "b", 1, 60, true));
    ck_assert_uint_eq(json_array_size(before), 0);
    ck_assert_uint_eq(json_array_size(ledger_snapshot(ledger, "performance_report")), 2);
    ck_assert_uint_eq(ledger_count(ledger, "session_end"), 0);
}
END_TEST

START_TEST(other_content_a_second_id_and_bad_json_are_noticed)
{
    struct ledger *ledger = ledger_open(NULL);
    ck_assert_ptr_null(add(ledger, "a", 0, 60, false));
    assert_contains(add(ledger, "a", 0, 61, true), "other content");
    assert_contains(add(ledger, "b", 0, 60, true), "came as a and as b");
    assert_contains(ledger_add(ledger, "{} x", 4, true), "not JSON");
    assert_contains(ledger_add(ledger, "{}", 2, true), "0 events");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, an_event_sent_again_counts_once);
    tcase_add_test(quick, other_content_a_second_id_and_bad_json_are_noticed);
}
