/*
 * Each released format must open whole, for ever. store-format-1.db was written by hiccupd 0.1.0,
 * stopped in mid-session with every table and state in use; only its boot id was zeroed since.
 * Never make it anew: a new format gets a file of its own.
 */
#include <zlib.h>

#include "tests/support/old_release.h"
#include "tests/support/stock.h"

static void install_format_1(void)
{
    RUN_OK("install", "-D", "-m", "600", SOURCE_DIR "/tests/compat/store-format-1.db", STOCK_FILE);
}

static uLong checksum_of_records(struct store *store, const char *kind)
{
    const char *page = stock_ask(store, 0, test_printf("{'command':'records','kind':'%s'}", kind));
    return crc32_z(0, (const Bytef *)page, strlen(page));
}

static void check_checkpoint(void *context, const struct store_checkpoint *checkpoint)
{
    ++*(int *)context;
    ck_assert_str_eq(checkpoint->session_id, "562fbbb4-c321-4915-877e-60f869b5ec84");
    assert_contains(checkpoint->json, "\"reported\":500");
    ck_assert_uint_eq(checkpoint->frames_size, 392);
}

START_TEST(format_1_opens_whole)
{
    install_format_1();
    struct store *store = stock_open(_i ? STORE_READ_ONLY : STORE_OWNER);
    ck_assert_uint_eq(checksum_of_records(store, "event"), 0x16c2fae8);
    ck_assert_uint_eq(checksum_of_records(store, "trace"), 0x214c3b5f);
    const char *summary = stock_ask(store, 0, "{'command':'summary'}");
    assert_contains(summary, "\"app\":\"chess\",\"uid\":0,\"waiting\":2,\"delivered\":2,"
                             "\"rejected\":1,\"local\":0,\"consent\":\"granted\"");
    assert_contains(summary, "\"consent\":\"denied\"");
    int checkpoints = 0;
    ck_assert_int_eq(store_each_checkpoint(store, check_checkpoint, &checkpoints), 0);
    ck_assert_int_eq(checkpoints, 1);
    store_close(store);
    stock_assert_intact(STOCK_FILE);
}
END_TEST

START_TEST(format_1_keeps_the_anonymous_id_and_the_count_of_its_day)
{
    install_format_1();
    struct store *store = stock_open(STORE_OWNER);
    struct store_candidate sixth = {
        {0, "chess"}, {true, 1, 6}, .urgent = true, .unix_ms = 1798178053818};
    struct store_admission admission;
    ck_assert_int_eq(store_admit(store, &sixth, &admission), 0);
    ck_assert_str_eq(admission.anonymous_id, "de053718-7506-4039-8eeb-6b828e44a05c");
    ck_assert_int_eq(admission.fate, STORE_OUTBOX);
    ck_assert_int_eq(store_admit(store, &sixth, &admission), 0);
    ck_assert_int_eq(admission.fate, STORE_HISTORY);
    store_close(store);
}
END_TEST

START_TEST(the_daemon_delivers_what_format_1_left_waiting)
{
    install_format_1();
    struct rig rig = rig_start("[segment]\nrequire_consent = true");
    ck_assert_int_eq(get_int(rig_event(&rig, "performance_report", 0), "report_index"), 3);
    ck_assert_int_eq(get_int(rig_event(&rig, "performance_report", 1), "report_index"), 4);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_damaged_store_of_format_1_is_salvaged_whole)
{
    install_format_1();
    stock_capture_log();
    ck_assert_int_eq(rename(STOCK_FILE, STOCK_FILE ".damaged-1"), 0);
    test_write_file(STOCK_FILE ".damaged-1.unread", "");
    struct store *store = stock_open(STORE_OWNER);
    ck_assert_uint_eq(checksum_of_records(store, "event"), 0x16c2fae8);
    assert_contains(stock_ask(store, 0, "{'command':'summary'}"), "\"consent\":\"denied\"");
    struct store_candidate sixth = {
        {0, "chess"}, {true, 1, 5}, .urgent = true, .unix_ms = 1798178053818};
    struct store_admission admission;
    ck_assert_int_eq(store_admit(store, &sixth, &admission), 0);
    ck_assert_int_eq(admission.fate, STORE_HISTORY);
    store_close(store);
}
END_TEST

/* A game that bundles 0.1.0 has such a store, and would refuse a newer format from then on. */
START_TEST(forget_leaves_a_store_that_0_1_0_can_still_open)
{
    install_format_1();
    assert_contains(RUN_OK(HICCUP, "forget", "--app", "chess"), "Deleted 5 ");
    assert_lacks(RUN_OK(HICCUP, "events"), "chess");
    stock_assert_intact(STOCK_FILE);
    struct rig rig = old_rig_start("");
    assert_lacks(rig_log(), "format");
    rig_stop(&rig);
}
END_TEST

START_TEST(forget_salvages_other_games_beside_a_store_of_format_1)
{
    install_format_1();
    ck_assert_int_eq(rename(STOCK_FILE, STOCK_FILE ".damaged-1"), 0);
    test_write_file(STOCK_FILE ".damaged-1.unread", "");
    install_format_1();
    RUN_OK(HICCUP, "forget", "--app", "golf");
    assert_contains(RUN_OK(HICCUP, "events"), "chess");
    stock_assert_intact(STOCK_FILE);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, format_1_opens_whole, 0, 2);
    tcase_add_test(quick, format_1_keeps_the_anonymous_id_and_the_count_of_its_day);
    tcase_add_test(quick, a_damaged_store_of_format_1_is_salvaged_whole);
    tcase_add_test(quick, the_daemon_delivers_what_format_1_left_waiting);
    tcase_add_test(quick, forget_leaves_a_store_that_0_1_0_can_still_open);
    tcase_add_test(quick, forget_salvages_other_games_beside_a_store_of_format_1);
}
