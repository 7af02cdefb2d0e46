/* Windows that a pause cuts short, and the `cut_report` events that cover them. */
#include <hiccup.h>

#include "tests/support/own_game.h"

static json_t *cut_report(size_t index)
{
    return rig_event(&rig, "cut_report", index);
}

static size_t cut_report_count(void)
{
    return json_array_size(receiver_events(rig.receiver, "cut_report"));
}

static json_int_t sum_of(const char *event_name, const char *key)
{
    json_int_t sum = 0;
    size_t i;
    json_t *event, *events = receiver_events(rig.receiver, event_name);
    json_array_foreach (events, i, event)
        sum += get_int(get_member(event, "properties"), key);
    return sum;
}

/* Unlike play_frames(), this does not flush, which would bring out a waiting `cut_report`. */
static void submit(unsigned count, uint64_t ns)
{
    for (unsigned i = 0; i < count; i++)
        hiccup_frame_gpu(hiccup_frame_submit(ns, ns), MS(1));
}

static void load(void)
{
    hiccup_pause(HICCUP_LOADING);
    hiccup_resume(HICCUP_LOADING);
}

static void wait_until_read(unsigned frames)
{
    WAIT_UNTIL(strstr(RUN_OK(HICCUP, "status", "--json"), test_printf("\"frames\":%u,", frames)));
}

START_TEST(stutters_in_a_level_shorter_than_the_interval_are_reported)
{
    game_start("");
    hiccup_set_string("scene", "first");
    play_frames(800, MS(10));
    play_frames(10, MS(200));
    load();
    hiccup_set_string("scene", "second");
    play_frames(1000, MS(10));
    load();

    json_t *end = game_finish(), *first = cut_report(0);
    ck_assert_int_eq(get_int(end, "frames_discarded"), 1810);
    ck_assert_int_eq(get_int(first, "present_hiccups_in_thousand_frames"), 10);
    assert_float(first, "present_hiccups_excess_time", 1500);
    assert_float(first, "total_time", 10);
    ck_assert_str_eq(get_text(first, "scene"), "first");
    ck_assert_str_eq(get_text(first, "window_end"), "cut");
    ck_assert_ptr_null(json_object_get(first, "samples"));
    ck_assert_ptr_null(json_object_get(first, "report_index"));
    assert_float(cut_report(1), "session_played_seconds", 10);
    ck_assert_int_eq(sum_of("hiccup", "hiccup_count"), 10);
    assert_events_match_schema(receiver_events(rig.receiver, NULL));
}
END_TEST

START_TEST(a_cut_report_has_a_reports_other_keys)
{
    game_start("interval = 1s");
    hiccup_set_int("players", 4);
    for (int i = 0; i < 2; i++) {
        submit(1, MS(100));
        submit(i ? 10 : 90, MS(10));
    }
    load();
    game_finish();
    const char *key;
    json_t *value;
    json_object_foreach (rig_event(&rig, "performance_report", 0), key, value)
        if (strcmp(key, "samples") != 0 && strcmp(key, "gpu_samples") != 0 &&
            strcmp(key, "report_index") != 0)
            ck_assert_str_eq(type_name(get_member(cut_report(0), key)), type_name(value));
}
END_TEST

START_TEST(a_game_that_pauses_every_three_frames_sends_two_events_an_interval)
{
    game_start("");
    for (unsigned i = 1; i <= 2000; i++) {
        submit(2, MS(10));
        submit(1, i % 100 ? MS(10) : MS(70));
        load();
        if (i % 300 == 0)
            wait_until_read(3 * i);
    }
    ck_assert_int_eq(get_int(game_finish(), "frames_discarded"), 6000);
    /* 61.2 s were played. */
    ck_assert_uint_eq(cut_report_count(), 9);
    ck_assert_int_eq(sum_of("cut_report", "present_samples_amount"), 6000);
    ck_assert_int_eq(sum_of("cut_report", "gpu_samples_amount"), 6000);
    ck_assert_int_eq(sum_of("cut_report", "present_hiccups_in_thousand_frames"), 20);
    ck_assert_int_eq(sum_of("cut_report", "hiccups_cause_unknown"), 20);
    assert_float(cut_report(0), "hiccups_ms_per_second", 140 / 7.5);
}
END_TEST

START_TEST(a_flush_brings_out_a_waiting_report_that_has_no_gpu_times)
{
    game_start("interval = 1h");
    hiccup_frame_submit(MS(10), MS(10));
    hiccup_pause(HICCUP_UNFOCUSED);
    ck_assert_int_eq(hiccup_flush(-1), 0);
    assert_contains(RUN_OK(HICCUP, "events", "--json"), "\"cut_report\"");
    game_finish();
}
END_TEST

START_TEST(a_report_does_not_wait_for_a_game_that_stays_paused)
{
    game_start("interval = 1s");
    submit(3, MS(10));
    hiccup_pause(HICCUP_UNFOCUSED);
    ck_assert_int_eq(get_int(cut_report(0), "samples_amount"), 3);
    game_finish();
}
END_TEST

START_TEST(performance_reports_keep_their_index_and_their_counters)
{
    game_start("interval = 1s");
    hiccup_add_bytes("allocated", MIB);
    submit(5, MS(10));
    load();
    hiccup_add_bytes("allocated", 2 * MIB);
    submit(100, MS(10));
    game_finish();
    json_t *report = rig_event(&rig, "performance_report", 0);
    ck_assert_int_eq(get_int(report, "report_index"), 0);
    ck_assert_int_eq(get_int(report, "samples_amount"), 100);
    assert_float(report, "allocated", 3);
    ck_assert_ptr_null(json_object_get(cut_report(0), "allocated"));
    ck_assert_str_eq(get_text(json_array_get(receiver_events(rig.receiver, NULL), 1), "event"),
                     "cut_report");
}
END_TEST

START_TEST(partial_or_the_setting_leaves_no_cut_report)
{
    game_start(_i ? "partial = true" : "cut_reports = false");
    submit(5, MS(100));
    load();
    ck_assert_int_eq(get_int(game_finish(), _i ? "frames_reported" : "frames_discarded"), 5);
    ck_assert_uint_eq(cut_report_count(), 0);
    ck_assert_int_eq(sum_of("hiccup", "hiccup_count"), _i ? 5 : 0);
}
END_TEST

START_TEST(a_higher_threshold_after_a_pause_hides_no_hiccup_of_a_level)
{
    game_start("");
    submit(400, MS(10));
    submit(1, MS(60));
    load();
    hiccup_set_target_fps(30);
    submit(1, MS(60));
    load();
    game_finish();
    ck_assert_int_eq(get_int(cut_report(0), "present_hiccups_in_thousand_frames"), 1);
    ck_assert_int_eq(get_int(cut_report(1), "present_hiccups_in_thousand_frames"), 0);
}
END_TEST

START_TEST(a_denial_takes_the_waiting_report_with_it)
{
    game_start("");
    submit(5, MS(100));
    load();
    wait_until_read(5);
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    submit(7, MS(100));
    load();
    if (_i)
        wait_until_read(12);
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    submit(3, MS(100));
    load();
    ck_assert_int_eq(get_int(game_finish(), "frames_discarded"), 15);
    ck_assert_int_eq(sum_of("cut_report", "samples_amount"), 3);
    ck_assert_int_eq(sum_of("hiccup", "hiccup_count"), 3);
}
END_TEST

START_TEST(a_waiting_report_outlasts_a_restart_and_counts_once)
{
    game_start("hang_after = 100ms");
    submit(5, MS(10));
    load();
    submit(2, MS(10));
    /* The event stores a checkpoint while the cut window waits. */
    rig_event(&rig, "hang", 0);
    (_i ? rig_stop_daemon : rig_kill_daemon)(&rig);
    rig_start_daemon(&rig);
    WAIT_UNTIL(hiccup_flush(1000) == 0);
    json_t *end = game_finish();
    ck_assert_int_eq(get_int(end, "frames_tail"), 2);
    ck_assert_int_eq(get_int(end, "frames_lost"), 0);
    ck_assert_int_eq(sum_of("cut_report", "samples_amount"), 5);
}
END_TEST

START_TEST(cut_reports_and_hiccups_take_a_quarter_of_the_daily_cap)
{
    game_start("interval = 1s\n[segment]\nmax_events_per_day = 40");
    for (int i = 0; i < 20; i++) {
        submit(1, MS(600));
        load();
    }
    submit(5, MS(1000));
    game_finish();
    ck_assert_uint_eq(cut_report_count() + json_array_size(receiver_events(rig.receiver, "hiccup")),
                      10);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "performance_report")), 5);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_checked_fixture(quick, NULL, game_stop_rig);
    tcase_add_test(quick, stutters_in_a_level_shorter_than_the_interval_are_reported);
    tcase_add_test(quick, a_cut_report_has_a_reports_other_keys);
    tcase_add_test(quick, a_game_that_pauses_every_three_frames_sends_two_events_an_interval);
    tcase_add_test(quick, a_flush_brings_out_a_waiting_report_that_has_no_gpu_times);
    tcase_add_test(quick, a_report_does_not_wait_for_a_game_that_stays_paused);
    tcase_add_test(quick, performance_reports_keep_their_index_and_their_counters);
    tcase_add_loop_test(quick, partial_or_the_setting_leaves_no_cut_report, 0, 2);
    tcase_add_test(quick, a_higher_threshold_after_a_pause_hides_no_hiccup_of_a_level);
    tcase_add_loop_test(quick, a_denial_takes_the_waiting_report_with_it, 0, 2);
    tcase_add_loop_test(quick, a_waiting_report_outlasts_a_restart_and_counts_once, 0, 2);
    tcase_add_test(quick, cut_reports_and_hiccups_take_a_quarter_of_the_daily_cap);
}
