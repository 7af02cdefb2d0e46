/* A backlog of real reports, behind a receiver that is down. */
#include <hiccup.h>

#include "tests/support/rig.h"
#include "tests/support/stock.h"

#define REPORTS_PER_HOUR 240
#define FRAMES_PER_REPORT 900
#define MAX_ANONYMOUS_KIB (8 * KIB)

/* 60 fps with far more jitter than a real game has, so that reports pack badly. Each pair of frames
 * takes 1/30 s and a little. */
static void play_reports(unsigned count)
{
    static uint64_t seed;
    for (unsigned frame = 0; frame < count * FRAMES_PER_REPORT; frame += 2) {
        uint64_t first_ns = MS(10) + test_random_below(&seed, MS(13));
        const uint64_t intervals_ns[] = {first_ns, 33333334 - first_ns};
        for (size_t i = 0; i < COUNT_OF(intervals_ns); i++) {
            uint64_t id =
                hiccup_frame_submit(test_random_below(&seed, intervals_ns[i]), intervals_ns[i]);
            hiccup_frame_gpu(id, test_random_below(&seed, MS(55)));
        }
        if ((frame + 2) % FRAMES_PER_REPORT == 0 && hiccup_flush(PATIENCE_S * 1000) != 0)
            test_fail("the daemon stopped answering:\n%s", rig_log());
    }
}

static int64_t count_in_store(const char *key)
{
    struct store *store = stock_open(STORE_READ_ONLY);
    int64_t count = stock_count(store, 0, key);
    store_close(store);
    return count;
}

/* Returns how many of the reports were evicted, having checked that those were the oldest. */
static int64_t play_offline_and_drain(const char *settings, uint64_t max_bytes, unsigned reports)
{
    struct rig rig = rig_start(test_printf("session_events = false\n%s", settings));
    receiver_down(rig.receiver);
    ck_assert_int_eq(hiccup_init("chess", "1.0"), 0);
    for (unsigned played = 0; played < reports; played += 10) {
        play_reports(10);
        ck_assert_uint_le(stock_bytes(), max_bytes);
    }
    hiccup_shutdown();
    WAIT_UNTIL(count_in_store("waiting") + count_in_store("evicted_unsent") == reports);
    rig_stop_daemon(&rig);
    int64_t evicted = count_in_store("evicted_unsent");
    ck_assert_int_eq(strstr(rig_log(), "reached max_store_size") != NULL, evicted > 0);
    printf("%u reports: %ju bytes, %jd evicted\n", reports, (uintmax_t)stock_bytes(),
           (intmax_t)evicted);

    receiver_up(rig.receiver);
    rig_start_daemon(&rig);
    uint64_t peak_kib = 0;
    for (int64_t waiting; (waiting = count_in_store("waiting"));) {
        peak_kib = max_u64(peak_kib, (uint64_t)process_status(rig.daemon, "RssAnon"));
        WAIT_UNTIL(count_in_store("waiting") < waiting);
    }
    printf("drained in at most %ju KiB\n", (uintmax_t)peak_kib);
    ck_assert(SANITIZED || peak_kib < MAX_ANONYMOUS_KIB);

    json_t *events = receiver_events(rig.receiver, "performance_report");
    ck_assert_int_eq((int64_t)json_array_size(events), reports - evicted);
    for (size_t i = 0; i < json_array_size(events); i++)
        ck_assert_int_eq(
            get_int(get_member(json_array_get(events, i), "properties"), "report_index"),
            evicted + (int64_t)i);
    rig_stop(&rig);
    return evicted;
}

START_TEST(a_backlog_past_a_small_limit_loses_only_its_oldest)
{
    int64_t evicted = play_offline_and_drain("[daemon]\nmax_store_size = 256K", 256 * KIB, 150);
    ck_assert(evicted > 0 && evicted < 120);
}
END_TEST

START_TEST(a_backlog_of_24_hours_survives_whole)
{
    ck_assert_int_eq(play_offline_and_drain("", 64 * MIB, 24 * REPORTS_PER_HOUR), 0);
}
END_TEST

START_TEST(a_backlog_past_the_default_limit_loses_only_its_oldest)
{
    unsigned reports = 160 * REPORTS_PER_HOUR;
    int64_t evicted = play_offline_and_drain("", 64 * MIB, reports);
    ck_assert_int_gt(evicted, 0);
    ck_assert_int_gt(reports - evicted, 72 * REPORTS_PER_HOUR);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, a_backlog_past_a_small_limit_loses_only_its_oldest);
    tcase_add_test(soak, a_backlog_of_24_hours_survives_whole);
    tcase_add_test(soak, a_backlog_past_the_default_limit_loses_only_its_oldest);
}
