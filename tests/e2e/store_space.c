/* The store on a disk that is smaller than max_store_size, full, or read-only. */
#include <hiccup.h>
#include <sys/mount.h>

#include "tests/support/rig.h"
#include "tests/support/stock.h"

static const char *const disk_sizes[] = {"size=1m", "size=4m"};

static struct store_player player_of(const char *app)
{
    return (struct store_player){getuid(), app};
}

static void fill_disk(void)
{
    RUN("dd", "if=/dev/zero", "of=state/ballast", "bs=4k", "oflag=append", "conv=notrunc");
}

/* Returns 0 or -errno. */
static int add_report(struct store *store, const char *app, enum store_fate fate, unsigned number)
{
    char *json = stock_report(app, number, 8000);
    int error = store_add(
        store, &(struct store_record){.fate = fate, .player = player_of(app), .json = json});
    free(json);
    return error;
}

/* Returns how many unsent reports the disk has taken. */
static unsigned fill_store(struct store *store, const char *app)
{
    unsigned count = 0;
    while (add_report(store, app, STORE_OUTBOX, count + 1) == 0)
        ck_assert_uint_lt(++count, 10000);
    fill_disk();
    return count;
}

START_TEST(a_small_disk_gives_up_history_and_every_report_is_delivered)
{
    enum {
        REPORTS = 1200
    };
    stock_mount_disk(disk_sizes[_i]);
    struct rig rig = rig_start("interval = 1s");
    ck_assert_int_eq(hiccup_init("chess", "1.0"), 0);
    uint64_t seed = 1;
    for (unsigned key = 0; key < 20; key++) {
        char noise[256] = "";
        for (size_t i = 0; i < sizeof noise - 1; i++)
            noise[i] = (char)('0' + test_random_below(&seed, 64));
        hiccup_set_string(test_printf("noise_%u", key), noise);
    }
    for (unsigned played = 40; played <= REPORTS; played += 40) {
        play_frames(40 * 25, MS(40));
        receiver_wait(rig.receiver, "performance_report", played - 1);
    }
    hiccup_shutdown();
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_reported"), REPORTS * 25);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "performance_report")),
                      REPORTS);
    ck_assert_uint_lt(count_occurrences(RUN_OK(HICCUP, "events"), "delivered"), REPORTS);
    rig_stop(&rig);
    stock_assert_intact(STOCK_FILE);
}
END_TEST

START_TEST(a_backlog_that_fills_the_disk_is_delivered_after_a_restart)
{
    stock_mount_disk(disk_sizes[_i]);
    stock_capture_log();
    struct store *store = stock_open(STORE_OWNER);
    unsigned count = fill_store(store, "chess");
    ck_assert_int_eq(stock_count(store, getuid(), "waiting"), count);
    store_close(store);
    fill_disk();

    struct rig rig = rig_start("");
    receiver_wait(rig.receiver, NULL, count);
    ck_assert_int_eq(hiccup_init("chess", "1.0"), 0);
    play_frames(10, MS(10));
    hiccup_shutdown();
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_tail"), 10);
    rig_stop(&rig);
    stock_assert_intact(STOCK_FILE);
}
END_TEST

START_TEST(history_makes_room_when_another_program_fills_the_disk_again_and_again)
{
    stock_mount_disk("size=4m");
    stock_capture_log();
    struct store *store = stock_open(STORE_OWNER);
    stock_add(store, player_of("chess"), STORE_HISTORY, 1, 1500, 8000);
    for (unsigned number = 1; number <= 3; number++) {
        store_close(store);
        fill_disk();
        store = stock_open(STORE_OWNER);
        /* The queue tries a second time too. */
        if (add_report(store, "chess", STORE_OUTBOX, number) != 0)
            ck_assert_int_eq(add_report(store, "chess", STORE_OUTBOX, number), 0);
    }
    ck_assert_str_eq(stock_waiting(store, (struct store_route){0}), "1-3");
    ck_assert_int_gt(stock_count(store, getuid(), "local"), 0);
    store_close(store);
    stock_assert_intact(STOCK_FILE);
}
END_TEST

START_TEST(a_player_is_forgotten_on_a_full_disk_and_another_keeps_their_backlog)
{
    stock_mount_disk("size=4m");
    stock_capture_log();
    struct store *store = stock_open(STORE_OWNER);
    stock_add(store, player_of("chess"), STORE_OUTBOX, 1, 400, 8000);
    unsigned kept = fill_store(store, "golf");
    struct store_player chess = player_of("chess");
    if (_i)
        store_note_denial(store, &chess);
    store_close(store);
    fill_disk();

    if (!_i)
        assert_contains(RUN_OK(HICCUP, "forget", "--app", "chess"), "400");
    store = stock_open(STORE_OWNER);
    ck_assert_int_eq(stock_count(store, getuid(), "waiting"), kept);
    store_close(store);
    stock_assert_intact(STOCK_FILE);
}
END_TEST

START_TEST(a_denial_is_stored_although_earlier_events_wait_for_a_full_disk)
{
    stock_mount_disk("size=1m");
    stock_capture_log();
    struct store *store = stock_open(STORE_OWNER);
    fill_store(store, "chess");
    store_close(store);
    fill_disk();
    struct rig rig = {.receiver = receiver_start()};
    receiver_down(rig.receiver);
    rig_configure(&rig, "interval = 1s");
    rig_start_daemon(&rig);
    fill_disk();

    ck_assert_int_eq(hiccup_init("chess", "1.0"), 0);
    for (int i = 0; i < 1000; i++)
        hiccup_frame_submit(MS(40), MS(40));
    WAIT_UNTIL(strstr(rig_log(), "events wait in memory"));
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    WAIT_UNTIL(hiccup_flush(100) == 0);
    assert_lacks(RUN_OK(HICCUP, "events"), "chess");
    hiccup_shutdown();
    rig_stop(&rig);
    stock_assert_intact(STOCK_FILE);
}
END_TEST

START_TEST(a_daemon_without_a_state_folder_waits_for_a_read_only_disk)
{
    stock_mount_disk("size=4m");
    ck_assert_int_eq(mount(NULL, "state", NULL, MS_REMOUNT | MS_RDONLY, NULL), 0);
    struct rig rig = rig_start("");
    assert_contains(RUN(HICCUP, "status").out, "Read-only");
    ck_assert_int_eq(hiccup_init("chess", "1.0"), 0);
    hiccup_frame_submit(MS(10), MS(10));
    hiccup_shutdown();
    ck_assert_int_eq(mount(NULL, "state", NULL, MS_REMOUNT, NULL), 0);
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_tail"), 1);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_loop_test(quick, a_small_disk_gives_up_history_and_every_report_is_delivered, 0, 1);
    tcase_add_loop_test(soak, a_small_disk_gives_up_history_and_every_report_is_delivered, 1, 2);
    tcase_add_loop_test(quick, a_backlog_that_fills_the_disk_is_delivered_after_a_restart, 0, 2);
    tcase_add_test(quick, history_makes_room_when_another_program_fills_the_disk_again_and_again);
    tcase_add_loop_test(quick, a_player_is_forgotten_on_a_full_disk_and_another_keeps_their_backlog,
                        0, 2);
    tcase_add_test(quick, a_denial_is_stored_although_earlier_events_wait_for_a_full_disk);
    tcase_add_test(quick, a_daemon_without_a_state_folder_waits_for_a_read_only_disk);
}
