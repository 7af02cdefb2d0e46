/* The real daemon on a disk, a store and a clock that misbehave. */
#include <hiccup.h>
#include <sys/mount.h>

#include "common/sqlite/db.h"
#include "tests/support/rig.h"
#include "tests/support/stock.h"

#define FRAMES_PER_REPORT 100
#define LEAD_FRAMES 20 /* a report waits for the GPU times that later frames may bring */
#define YEAR_S (365L * 86400)

static struct rig rig;
static size_t reports_played;

/* See tests/mocks/preload/machine_faults.c. */
static void set_fault(const char *name, long number)
{
    ck_assert_int_eq(symlink(test_printf("%ld", number), "next-fault"), 0);
    ck_assert_int_eq(rename("next-fault", name), 0);
}

static void start_daemon(void)
{
    rig_preload_faults(true);
    rig_start_daemon(&rig);
    rig_preload_faults(false);
}

static void start(void)
{
    rig.receiver = receiver_start();
    rig_configure(&rig, "interval = 1s");
    start_daemon();
    ck_assert_int_eq(hiccup_init("chess", "1.0"), 0);
    for (int frame = 0; frame < LEAD_FRAMES; frame++)
        hiccup_frame_submit(MS(10), MS(10));
}

static void play_stored(unsigned reports)
{
    play_frames(reports * FRAMES_PER_REPORT, MS(10));
    reports_played += reports;
}

static uint64_t frames_in_window(void)
{
    hiccup_window_stats window;
    return hiccup_window(&window, sizeof window) == 0 ? window.frames : UINT64_MAX;
}

/* A flush would wait for the disk. The open window shows that the daemon reads on without it. */
static void play_unstored(unsigned reports)
{
    for (unsigned report = 0; report < reports; report++, reports_played++) {
        for (unsigned frame = 1; frame <= FRAMES_PER_REPORT; frame++) {
            hiccup_frame_submit(MS(10), MS(10));
            if (frame % (FRAMES_PER_REPORT / 2))
                continue;
            /* A flush that does not wait still wakes the daemon. */
            WAIT_UNTIL(
                (hiccup_flush(0), frames_in_window() == (LEAD_FRAMES + frame) % FRAMES_PER_REPORT));
        }
    }
}

static void finish_with_every_frame_reported_once(void)
{
    play_stored(1);
    hiccup_shutdown();
    json_t *end = rig_event(&rig, "session_end", 0);
    assert_account_balances(end);
    ck_assert_int_eq(get_int(end, "frames_reported"), (int64_t)reports_played * FRAMES_PER_REPORT);
    ck_assert_int_eq(get_int(end, "frames_lost"), 0);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "performance_report")),
                      reports_played);
    for (size_t i = 0; i < reports_played; i++)
        ck_assert_int_eq(get_int(rig_event(&rig, "performance_report", i), "report_index"),
                         (int64_t)i);
    rig_stop(&rig);
    stock_assert_intact(STOCK_FILE);
}

static void stall_the_disk(unsigned seconds)
{
    start();
    play_stored(1);
    set_fault("disk-stalled", 1);
    play_unstored(1);
    WAIT_UNTIL(access("disk-waited", F_OK) == 0);

    /* Twice what the ring holds, and then a game in real time. */
    play_unstored(21);
    for (unsigned second = 0; second < seconds; second++) {
        play_unstored(1);
        sleep(1);
    }
    set_fault("disk-stalled", 0);
    finish_with_every_frame_reported_once();
}

START_TEST(a_stalled_disk_loses_no_frames)
{
    stall_the_disk(0);
}
END_TEST

START_TEST(a_disk_stalled_for_30_s_loses_no_frames)
{
    stall_the_disk(30);
}
END_TEST

static void play_until_logged(const char *cause)
{
    play_unstored(12);
    WAIT_UNTIL(strstr(rig_log(), cause));
}

static void finish_after_one_complaint(void)
{
    play_stored(1);
    assert_contains(rig_log(), "the store can be written again");
    ck_assert_uint_eq(count_occurrences(rig_log(), "cannot write the store"), 1);
    finish_with_every_frame_reported_once();
}

START_TEST(a_disk_that_refuses_writes_for_a_while_loses_nothing)
{
    static const int errors[] = {ENOSPC, EROFS, EDQUOT, EIO};
    int error = errors[_i / 2];
    bool from_the_start = _i % 2;
    set_fault("disk-error", from_the_start ? error : 0);
    start();
    if (!from_the_start)
        play_stored(1);
    set_fault("disk-error", error);
    play_until_logged(strerror(error));
    assert_contains(RUN(HICCUP, "status").out, strerror(error));
    RUN_OK(HICCUP, "events");
    set_fault("disk-error", 0);
    finish_after_one_complaint();
}
END_TEST

START_TEST(what_a_stop_on_a_failing_disk_gives_up_is_read_again_from_the_ring)
{
    start();
    play_stored(1);
    set_fault("disk-error", ENOSPC);
    play_unstored(3);
    rig_stop_daemon(&rig);
    assert_contains(rig_log(), "the events in memory are lost");
    rig_start_daemon(&rig);
    WAIT_UNTIL(hiccup_flush(1000) == 0);
    finish_with_every_frame_reported_once();
}
END_TEST

static void play_and_deny_on_a_full_disk(void *context)
{
    (void)context;
    hiccup_init("chess", "1.0");
    play_stored(2);
    set_fault("disk-error", ENOSPC);
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    hiccup_shutdown();
}

START_TEST(a_denial_outlasts_its_game_and_a_stop_on_a_full_disk)
{
    rig.receiver = receiver_start();
    rig_configure(&rig, "interval = 1s");
    receiver_down(rig.receiver);
    start_daemon();
    ck_assert_int_eq(process_wait(process_fork(play_and_deny_on_a_full_disk, NULL)), 0);
    rig_stop_daemon(&rig);
    assert_contains(RUN_OK(HICCUP, "events"), "waiting");

    receiver_up(rig.receiver);
    start_daemon();
    WAIT_UNTIL(strstr(rig_log(), "ended while no daemon"));
    set_fault("disk-error", 0);
    assert_lacks(RUN_OK(HICCUP, "events"), "chess");
    assert_contains(rig_log(), "the store can be written again");
    rig_stop_daemon(&rig);
    ck_assert_uint_eq(receiver_request_count(rig.receiver), 0);
    ck_assert_str_eq(RUN_OK("ls", STOCK_DIR), "store.db\nstore.db-reserve\n");
    rig_stop(&rig);
}
END_TEST

START_TEST(forgetting_drops_the_events_that_wait_in_memory)
{
    start();
    play_stored(1);
    receiver_wait(rig.receiver, "performance_report", 1);
    set_fault("disk-error", EIO);
    play_until_logged(strerror(EIO));
    ck_assert_int_eq(RUN(HICCUP, "forget").status, 1);
    set_fault("disk-error", 0);
    play_stored(1);
    json_t *reports = receiver_wait(rig.receiver, "performance_report", 2);
    ck_assert_int_eq(get_int(get_member(json_array_get(reports, 1), "properties"), "report_index"),
                     13);
    hiccup_shutdown();
    rig_stop(&rig);
}
END_TEST

START_TEST(a_file_system_that_is_really_full_loses_nothing)
{
    bool from_the_start = _i;
    stock_mount_disk("size=2m");
    if (from_the_start)
        RUN("dd", "if=/dev/zero", "of=state/ballast");
    start();
    if (!from_the_start)
        play_stored(1);
    /* Unsent events are no history, so in the end nothing is left to make room. */
    receiver_down(rig.receiver);
    RUN("dd", "if=/dev/zero", "of=state/more-ballast");
    play_unstored(400);
    play_until_logged(strerror(ENOSPC));
    receiver_up(rig.receiver);
    RUN_OK("rm", "-f", "state/ballast", "state/more-ballast");
    finish_with_every_frame_reported_once();
    umount("state");
}
END_TEST

START_TEST(a_daemon_starts_on_a_read_only_file_system_and_goes_on_with_the_session)
{
    stock_mount_disk("size=2m");
    start();
    play_stored(2);
    receiver_wait(rig.receiver, "performance_report", 2);
    (_i ? rig_kill_daemon : rig_stop_daemon)(&rig);
    ck_assert_int_eq(mount(NULL, "state", NULL, MS_REMOUNT | MS_RDONLY, NULL), 0);
    ck_assert_uint_eq(count_occurrences(RUN_OK(HICCUP, "events"), "performance_report"), 2);

    rig_start_daemon(&rig);
    play_until_logged("read-only");
    ck_assert_int_eq(mount(NULL, "state", NULL, MS_REMOUNT, NULL), 0);
    finish_after_one_complaint();
    umount("state");
}
END_TEST

START_TEST(a_truncated_or_zeroed_store_is_moved_aside_and_the_game_reports_on)
{
    static const char *const damages[] = {
        "truncate -s 0 $0*",
        "truncate -s 3000 $0*",
        "for file in $0*; do dd if=/dev/zero of=$file conv=notrunc bs=$(wc -c <$file) count=1; "
        "done",
    };
    bool while_running = _i % 2;
    start();
    play_stored(2);
    WAIT_UNTIL(count_occurrences(RUN_OK(HICCUP, "events"), "delivered") == 3);
    if (!while_running)
        rig_stop_daemon(&rig);
    else
        process_freeze(rig.daemon);
    RUN_OK("sh", "-c", damages[_i / 2], STOCK_FILE);
    if (!while_running)
        rig_start_daemon(&rig);
    else
        kill(rig.daemon, SIGCONT);

    WAIT_UNTIL(hiccup_flush(1000) == 0);
    play_stored(2);
    ck_assert_uint_eq(count_occurrences(rig_log(), "is damaged"), 1);
    assert_contains(rig_log(), "store.db.damaged-1");
    ck_assert_int_eq(access(STOCK_FILE ".damaged-1", F_OK), 0);
    finish_with_every_frame_reported_once();
}
END_TEST

START_TEST(a_daemon_starts_although_the_checkpoints_are_damaged)
{
    start();
    play_stored(2);
    rig_stop_daemon(&rig);
    struct db db = {0};
    db_open_alone(&db, STOCK_FILE);
    int64_t page = db_number(&db, "SELECT rootpage FROM sqlite_master WHERE name = 'checkpoints'");
    db_close(&db, false);
    RUN_OK("dd", "if=/dev/zero", "of=" STOCK_FILE, "conv=notrunc", "bs=4096", "count=1",
           test_printf("seek=%d", (int)page - 1));
    rig_start_daemon(&rig);
    WAIT_UNTIL(hiccup_flush(1000) == 0);
    assert_contains(rig_log(), "is damaged");
    finish_with_every_frame_reported_once();
}
END_TEST

static long year_of_report(size_t index)
{
    json_t *reports = receiver_wait(rig.receiver, "performance_report", index + 1);
    return strtol(get_text(json_array_get(reports, index), "timestamp"), NULL, 10);
}

START_TEST(a_wall_clock_that_steps_by_years_delays_and_loses_nothing)
{
    static const long steps_years[] = {0, 10, -10, 0};
    start();
    receiver_down(rig.receiver);
    for (size_t i = 0; i < COUNT_OF(steps_years); i++) {
        set_fault("clock-step", steps_years[i] * YEAR_S);
        play_stored(1);
    }
    set_fault("clock-step", -20 * YEAR_S);
    receiver_up(rig.receiver);
    ck_assert_int_ge(year_of_report(1), year_of_report(0) + 9);
    ck_assert_int_le(year_of_report(2), year_of_report(0) - 9);
    finish_with_every_frame_reported_once();
}
END_TEST

START_TEST(a_second_daemon_on_the_same_state_directory_says_so_and_harms_nothing)
{
    start();
    play_stored(1);
    struct outcome second = RUN(HICCUPD, "--socket", sandbox_path("run/second.sock"));
    ck_assert_int_eq(second.status, 1);
    assert_contains(second.err, "another hiccupd is using this state directory");
    assert_contains(second.err, STOCK_DIR);
    finish_with_every_frame_reported_once();
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, a_stalled_disk_loses_no_frames);
    tcase_add_test(soak, a_disk_stalled_for_30_s_loses_no_frames);
    tcase_add_loop_test(quick, a_disk_that_refuses_writes_for_a_while_loses_nothing, 0, 4);
    tcase_add_loop_test(soak, a_disk_that_refuses_writes_for_a_while_loses_nothing, 4, 8);
    tcase_add_test(quick, what_a_stop_on_a_failing_disk_gives_up_is_read_again_from_the_ring);
    tcase_add_test(quick, a_denial_outlasts_its_game_and_a_stop_on_a_full_disk);
    tcase_add_test(quick, forgetting_drops_the_events_that_wait_in_memory);
    tcase_add_loop_test(quick, a_file_system_that_is_really_full_loses_nothing, 0, 2);
    tcase_add_loop_test(
        quick, a_daemon_starts_on_a_read_only_file_system_and_goes_on_with_the_session, 0, 2);
    tcase_add_loop_test(quick, a_truncated_or_zeroed_store_is_moved_aside_and_the_game_reports_on,
                        0, 6);
    tcase_add_test(quick, a_daemon_starts_although_the_checkpoints_are_damaged);
    tcase_add_test(quick, a_wall_clock_that_steps_by_years_delays_and_loses_nothing);
    tcase_add_test(quick, a_second_daemon_on_the_same_state_directory_says_so_and_harms_nothing);
}
