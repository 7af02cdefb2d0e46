/* From the client's calls to the events that the receiver gets. */
#include <hiccup.h>
#include <math.h>

#include "tests/support/rig.h"

static struct rig rig;

static void start(const char *settings)
{
    rig = rig_start(settings);
    ck_assert_int_eq(hiccup_init("game", "1.2"), 0);
}

/* Ends the session, and returns the properties of its session_end. */
static json_t *finish(void)
{
    hiccup_shutdown();
    json_t *end = rig_event(&rig, "session_end", 0);
    assert_account_balances(end);
    return end;
}

static json_t *report(size_t index)
{
    return rig_event(&rig, "performance_report", index);
}

static size_t report_count(void)
{
    return json_array_size(receiver_events(rig.receiver, "performance_report"));
}

static void stop(void)
{
    rig_stop(&rig);
}

START_TEST(ten_slow_frames_in_a_thousand_leave_percentile_99_alone)
{
    start("interval = 10.9s");
    play_frames(990, MS(10));
    play_frames(10, MS(100));
    finish();
    ck_assert_int_eq(get_int(report(0), "samples_amount"), 1000);
    assert_float(report(0), "frame_time_percentile_99", 10);
    ck_assert_int_eq(get_int(report(0), "hiccups_in_thousand_frames"), 10);
    assert_float(report(0), "hiccups_excess_time", 500);
    assert_float(report(0), "hiccups_time", 1000);
    assert_float(report(0), "fps_1_percent_low", 10);
}
END_TEST

START_TEST(frames_of_10_and_30_ms_make_50_fps)
{
    start("interval = 1s");
    for (int i = 0; i < 50; i++)
        play_frames(1, i % 2 ? MS(30) : MS(10));
    finish();
    assert_float(report(0), "fps", 50);
    assert_float(report(0), "total_time", 1);
}
END_TEST

START_TEST(a_hiccup_is_strictly_above_the_threshold)
{
    start("interval = 100ms");
    play_frames(2, MS(50));
    play_frames(1, MS(50));
    play_frames(1, MS(50) + 1);
    hiccup_set_target_fps(30);
    play_frames(2, MS(66));
    play_frames(1, MS(66));
    play_frames(1, MS(67));
    finish();
    static const int hiccups[] = {0, 1, 0, 1};
    for (size_t i = 0; i < COUNT_OF(hiccups); i++) {
        ck_assert_int_eq(get_int(report(i), "hiccups_in_thousand_frames"), hiccups[i]);
        assert_float(report(i), "hiccups_threshold", i < 2 ? 50 : 2000.0 / 30);
    }
}
END_TEST

START_TEST(a_stall_long_before_the_last_1024_frames_is_counted)
{
    start("");
    play_frames(100, NS_PER_S / 240);
    play_frames(1, MS(300));
    play_frames(3500, NS_PER_S / 240);
    finish();
    ck_assert_int_eq(get_int(report(0), "samples_amount"), 3530);
    ck_assert_int_eq(get_int(report(0), "present_hiccups_in_thousand_frames"), 1);
    assert_float(report(0), "hiccups_max", 300);
}
END_TEST

START_TEST(windows_of_one_and_two_frames_have_finite_numbers_only)
{
    start("interval = 100ms\npartial = true");
    hiccup_frame_gpu(hiccup_frame_submit(MS(200), MS(200)), MS(1));
    play_frames(2, MS(50));
    play_frames(1, 0);
    hiccup_end_window();
    finish();

    /* A number that is not finite would be left out, or fail the receiver's parser. */
    static const int frames[] = {1, 2, 1};
    static const double fps[] = {5, 20, 0};
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        ck_assert_int_eq(get_int(report(i), "samples_amount"), frames[i]);
        assert_float(report(i), "fps", fps[i]);
        assert_float(report(i), "fps_1_percent_low", fps[i]);
        assert_float(report(i), "hiccups_avg", i ? 0 : 200);
        ck_assert(isfinite(get_float(report(i), "frame_time_percentile_5")));
    }
    assert_events_match_schema(receiver_events(rig.receiver, NULL));
}
END_TEST

START_TEST(a_window_closes_on_its_262144th_frame)
{
    start("");
    play_frames(262144 + 5, 1);
    ck_assert_int_eq(get_int(finish(), "frames_tail"), 5);
    ck_assert_int_eq(get_int(report(0), "samples_amount"), 262144);
}
END_TEST

START_TEST(pause_discards_the_open_window)
{
    start("interval = 1s");
    play_frames(30, MS(10));
    hiccup_pause(HICCUP_LOADING | HICCUP_UNFOCUSED);
    hiccup_resume(HICCUP_LOADING);
    ck_assert_uint_eq(hiccup_frame_submit(MS(900), MS(900)), 0);
    hiccup_resume(HICCUP_UNFOCUSED);
    play_frames(50, MS(20));
    ck_assert_int_eq(get_int(finish(), "frames_discarded"), 30);
    ck_assert_int_eq(get_int(report(0), "samples_amount"), 50);
}
END_TEST

START_TEST(a_gpu_time_may_come_16_frames_late_and_no_later)
{
    start("interval = 100ms");
    play_frames(2, MS(50));
    play_frames(15, 0);
    hiccup_frame_submit(0, 0);
    hiccup_frame_gpu(1, MS(70));
    hiccup_frame_gpu(2, MS(60));
    ck_assert_int_eq(hiccup_flush(-1), 0);
    ck_assert_int_eq(get_int(report(0), "gpu_samples_amount"), 1);
    assert_float(report(0), "gpu_hiccups_max", 60);
    ck_assert_ptr_null(json_object_get(finish(), "gpu_max_frame_time"));
}
END_TEST

START_TEST(the_gpu_time_of_a_frame_that_a_pause_cut_off_goes_to_no_other)
{
    start("");
    uint64_t id = hiccup_frame_begin();
    hiccup_pause(HICCUP_UNFOCUSED);
    ck_assert_uint_eq(hiccup_frame_end(), 0);
    hiccup_frame_gpu(id, MS(90));
    hiccup_resume(HICCUP_UNFOCUSED);
    ck_assert_uint_eq(hiccup_frame_submit(MS(10), MS(10)), id);
    ck_assert_int_eq(get_int(finish(), "gpu_samples_amount"), 0);
}
END_TEST

START_TEST(a_report_is_finished_when_frames_stop_coming)
{
    start("interval = 100ms");
    play_frames(2, MS(50));
    ck_assert_int_eq(get_int(report(0), "gpu_samples_amount"), 0);
    finish();
}
END_TEST

START_TEST(the_games_keys_keep_their_types)
{
    start("interval = 100ms");
    hiccup_set_string(HICCUP_KEY_QUALITY_LEVEL, "\"high\"\n\xff");
    hiccup_set_int(HICCUP_KEY_PLAYER_COUNT, INT64_MIN);
    hiccup_set_number("zoom", 60);
    hiccup_set_number("broken", NAN);
    hiccup_set_bytes(HICCUP_KEY_TOTAL_USED_MEMORY, 3 * MIB / 2);
    hiccup_add_bytes(HICCUP_KEY_TOTAL_GC_ALLOC, MIB);
    hiccup_add_bytes(HICCUP_KEY_TOTAL_GC_ALLOC, MIB);
    play_frames(1, MS(100));
    hiccup_set_int("zoom", 7);
    hiccup_set_string(HICCUP_KEY_QUALITY_LEVEL, NULL);
    hiccup_add_bytes(HICCUP_KEY_TOTAL_GC_ALLOC, 5 * MIB);
    play_frames(1, MS(100));
    finish();

    ck_assert_str_eq(get_text(report(0), "quality_level"), "\"high\"\n\xef\xbf\xbd");
    ck_assert_int_eq(get_int(report(0), "player_count"), INT64_MIN);
    assert_float(report(0), "total_used_memory", 1.5);
    assert_float(report(0), "total_gc_alloc", 2);
    ck_assert_ptr_null(json_object_get(report(0), "broken"));
    assert_float(report(1), "zoom", 60);
    assert_float(report(1), "total_gc_alloc", 5);
    ck_assert_ptr_null(json_object_get(report(1), "quality_level"));
}
END_TEST

START_TEST(a_refused_key_is_logged_once_and_overwrites_nothing)
{
    start("interval = 100ms");
    for (int round = 0; round < 2; round++) {
        hiccup_set_int("fps", 1);
        hiccup_set_int("total_time", 1);
        hiccup_set_int("Bad Name", 1);
        for (int i = 0; i < 65; i++)
            hiccup_set_int(test_printf("key_%d", i), i);
        play_frames(1, MS(100));
    }
    finish();
    assert_float(report(1), "fps", 10);
    ck_assert_int_eq(get_int(report(1), "key_63"), 63);
    ck_assert_ptr_null(json_object_get(report(1), "key_64"));
    static const char *const lines[] = {"'fps': that name", "'total_time': that name",
                                        "'Bad Name': a key must", "'key_64': a session has"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_contains(rig_log(), lines[i]);
        assert_lacks(strstr(rig_log(), lines[i]) + 1, lines[i]);
    }
}
END_TEST

START_TEST(a_string_that_the_log_has_lost_is_left_out_and_never_wrong)
{
    start("interval = 1s");
    hiccup_set_string("steady", "yes");
    ck_assert_int_eq(hiccup_flush(-1), 0);
    process_freeze(rig.daemon);
    for (int frame = 1; frame <= 1000; frame++) {
        hiccup_set_string("step", test_printf("%d", frame));
        hiccup_frame_submit(MS(10), MS(10));
    }
    kill(rig.daemon, SIGCONT);
    finish();
    for (size_t i = 0; i < 10; i++) {
        ck_assert_str_eq(get_text(report(i), "steady"), "yes");
        if (i < 7)
            ck_assert_ptr_null(json_object_get(report(i), "step"));
        else
            ck_assert_str_eq(get_text(report(i), "step"), test_printf("%zu", 100 * (i + 1)));
    }
}
END_TEST

START_TEST(memory_is_read_from_outside)
{
    start("interval = 100ms");
    play_frames(1, MS(100));
    memset(test_keep(xcalloc(64, MIB)), 1, 64 * MIB);
    play_frames(1, MS(100));
    finish();
    static const char *const keys[] = {"system_used_memory", "peak_used_memory",
                                       "total_used_memory"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ck_assert_double_ge(get_float(report(1), keys[i]) - get_float(report(0), keys[i]), 60);
    ck_assert_double_gt(get_float(report(1), keys[0]), get_float(report(1), keys[2]));
}
END_TEST

START_TEST(the_envelope_has_the_games_ids_or_a_lasting_random_one)
{
    start("");
    finish();
    ck_assert_int_eq(hiccup_init("game", NULL), 0);
    hiccup_shutdown();
    receiver_wait(rig.receiver, NULL, 4);
    ck_assert_int_eq(hiccup_init("game", NULL), 0);
    hiccup_set_user_id("user-7");
    hiccup_set_anonymous_id("anonymous-7");
    hiccup_shutdown();

    json_t *events = receiver_wait(rig.receiver, NULL, 6), *first = json_array_get(events, 0);
    json_t *second = json_array_get(events, 2), *third = json_array_get(events, 4);
    ck_assert_str_eq(get_text(get_member(get_member(first, "context"), "app"), "version"), "1.2");
    ck_assert_ptr_null(json_object_get(first, "userId"));
    ck_assert_str_eq(get_text(first, "anonymousId"), get_text(second, "anonymousId"));
    ck_assert_str_ne(get_text(get_member(first, "properties"), "session_id"),
                     get_text(get_member(second, "properties"), "session_id"));
    ck_assert_str_eq(get_text(third, "userId"), "user-7");
    ck_assert_str_eq(get_text(third, "anonymousId"), "anonymous-7");
    assert_events_match_schema(events);
}
END_TEST

START_TEST(a_report_has_the_id_of_the_player_who_played_it)
{
    start("interval = 100ms");
    static const char *const players[] = {"first", NULL, "third"};
    for (size_t i = 0; i < COUNT_OF(players); i++) {
        hiccup_set_user_id(players[i]);
        hiccup_frame_submit(MS(100), MS(100));
    }
    hiccup_set_user_id("last");
    finish();
    json_t *reports = receiver_events(rig.receiver, "performance_report");
    for (size_t i = 0; i < COUNT_OF(players); i++)
        ck_assert_pstr_eq(json_string_value(json_object_get(json_array_get(reports, i), "userId")),
                          players[i]);
    json_t *end = json_array_get(receiver_events(rig.receiver, "session_end"), 0);
    ck_assert_str_eq(get_text(end, "userId"), "last");
}
END_TEST

START_TEST(settings_can_leave_out_samples_session_events_or_a_whole_game)
{
    start("interval = 100ms\nsamples = false\nsession_events = false\nhiccup_events = false\n"
          "[app:game]\nenabled = false");
    play_frames(20, MS(100));
    hiccup_shutdown();
    ck_assert_int_eq(hiccup_init("other", ""), 0);
    hiccup_frame_gpu(hiccup_frame_submit(MS(100), MS(100)), MS(1));
    ck_assert_ptr_null(json_object_get(report(0), "samples"));
    ck_assert_ptr_null(json_object_get(report(0), "gpu_samples"));
    ck_assert_int_eq(get_int(report(0), "gpu_samples_amount"), 1);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, NULL)), 1);
    hiccup_shutdown();
}
END_TEST

START_TEST(a_stopped_daemon_costs_the_game_nothing_and_counts_what_it_missed)
{
    start("interval = 1s");
    play_frames(150, MS(10));
    process_freeze(rig.daemon);
    for (uint64_t id = 151; id <= 5150; id++)
        ck_assert_uint_eq(hiccup_frame_submit(MS(10), MS(10)), id);
    ck_assert_int_eq(hiccup_flush(10), -ETIMEDOUT);
    hiccup_shutdown();
    kill(rig.daemon, SIGCONT);

    json_t *end = finish();
    ck_assert_int_eq(get_int(end, "frames_total"), 5150);
    ck_assert_int_eq(get_int(end, "frames_lost"), 5000 - 1024);
    ck_assert_str_eq(get_text(end, "end_reason"), "exit");
    ck_assert_int_eq(get_int(report(1), "frames_missed"), 5000 - 1024);
    ck_assert_int_eq(get_int(report(2), "frames_missed"), 0);
    ck_assert_uint_eq(report_count(), 11);
}
END_TEST

START_TEST(a_cut_among_lost_frames_still_cuts)
{
    start("interval = 1h");
    play_frames(50, MS(10));
    process_freeze(rig.daemon);
    for (int i = 0; i < 3000; i++) {
        if (i == 100)
            hiccup_end_window();
        hiccup_frame_submit(MS(10), MS(10));
    }
    kill(rig.daemon, SIGCONT);
    json_t *end = finish();
    ck_assert_int_eq(get_int(end, "frames_discarded"), 50);
    ck_assert_int_eq(get_int(end, "frames_tail"), 1024);
}
END_TEST

START_TEST(the_hud_shows_the_window_of_the_next_report)
{
    start("interval = 1h\npartial = true");
    hiccup_window_stats hud;
    for (int i = 1; i <= 90; i++)
        hiccup_frame_gpu(hiccup_frame_submit(MS(i), MS(i + 5)), i % 2 ? MS(i - 1) : UINT64_MAX);
    ck_assert_int_eq(hiccup_flush(-1), 0);
    hiccup_set_target_fps(25);
    play_frames(1, MS(1));
    ck_assert_int_eq(hiccup_window(&hud, sizeof hud), 0);
    hiccup_end_window();
    finish();

    ck_assert_uint_eq(hud.frames, 91);
    ck_assert_uint_eq(hud.cpu.hiccups, 10);
    assert_float(report(0), "total_time", hud.played_ms / 1000);
    assert_float(report(0), "hiccups_threshold", hud.threshold_ms);
    const struct {
        const char *prefix;
        hiccup_family_stats stats;
    } families[] = {{"", hud.cpu}, {"gpu_", hud.gpu}, {"present_", hud.present}};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const char *prefix = families[i].prefix;
        hiccup_family_stats stats = families[i].stats;
        ck_assert_int_eq(get_int(report(0), test_printf("%ssamples_amount", prefix)), stats.frames);
        ck_assert_int_eq(get_int(report(0), test_printf("%shiccups_in_thousand_frames", prefix)),
                         stats.hiccups);
        assert_float(report(0), test_printf("%smin_frame_time", prefix), stats.min_ms);
        assert_float(report(0), test_printf("%smean_frame_time", prefix), stats.mean_ms);
        assert_float(report(0), test_printf("%smax_frame_time", prefix), stats.max_ms);
    }
}
END_TEST

START_TEST(the_examples_report)
{
    rig = rig_start("interval = 200ms");
    RUN_OK(BUILD_DIR "/examples/game", "--seconds", "0.5");
    RUN_OK(BUILD_DIR "/examples/pipelined_game", "--seconds", "0.5");
    for (size_t i = 0; i < 2; i++) {
        json_t *end = rig_event(&rig, "session_end", i);
        ck_assert_int_gt(get_int(end, "frames_reported"), 0);
        assert_account_balances(end);
    }
    ck_assert_str_eq(get_text(report(0), "scene"), "orbit");
    ck_assert_int_gt(get_int(report(report_count() - 1), "gpu_samples_amount"), 0);
}
END_TEST

static void deny_and_leave(void)
{
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    hiccup_shutdown();
}

START_TEST(a_denial_from_an_earlier_launch_covers_every_frame_before_the_grant)
{
    start("interval = 1s");
    deny_and_leave();
    if (_i) {
        rig_stop_daemon(&rig);
        rig_start_daemon(&rig);
    }
    ck_assert_int_eq(hiccup_init("game", "1.2"), 0);
    hiccup_set_user_id("secret-user");
    play_frames(75, MS(20));
    ck_assert_int_eq(RUN("grep", "-rqa", "secret-user", "state").status, 1);

    /* The daemon reads these frames, the grant and the next frames at once. */
    process_freeze(rig.daemon);
    for (int i = 0; i < 105; i++) {
        if (i == 5)
            hiccup_set_consent(HICCUP_CONSENT_GRANTED);
        hiccup_frame_submit(MS(i < 5 ? 20 : 10), MS(i < 5 ? 20 : 10));
    }
    kill(rig.daemon, SIGCONT);
    json_t *end = finish();
    assert_float(report(0), "max_frame_time", 10);
    ck_assert_int_eq(get_int(report(0), "report_index"), 0);
    ck_assert_int_eq(get_int(end, "frames_discarded"), 80);
    ck_assert_int_eq(get_int(end, "frames_reported"), 100);
    stop();
}
END_TEST

START_TEST(only_frames_after_the_grant_are_sent_however_late_a_denial_is_read)
{
    bool read_in_time = _i;
    start("interval = 1s\npartial = true");
    play_frames(10, MS(20));
    if (!read_in_time)
        process_freeze(rig.daemon);
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    for (int i = 0; i < 70; i++)
        hiccup_frame_submit(MS(20), MS(20));
    if (read_in_time)
        ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    kill(rig.daemon, SIGCONT);
    play_frames(100, MS(10));
    ck_assert_int_eq(get_int(finish(), "frames_discarded"), 80);
    ck_assert_uint_eq(report_count(), 1);
    assert_float(report(0), "max_frame_time", 10);
    stop();
}
END_TEST

static void play_second_copy(void *consent)
{
    hiccup_init("game", "1.2");
    hiccup_set_consent(*(int *)consent);
    hiccup_flush(PATIENCE_S * 1000);
    hiccup_shutdown();
}

START_TEST(an_answer_holds_for_every_running_copy_of_the_game)
{
    start("interval = 1s\nsession_events = false");
    play_frames(10, MS(20));
    process_wait(process_fork(play_second_copy, &(int){HICCUP_CONSENT_DENIED}));
    play_frames(10, MS(20));
    process_wait(process_fork(play_second_copy, &(int){HICCUP_CONSENT_GRANTED}));
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    play_frames(100, MS(10));
    hiccup_shutdown();
    assert_float(report(0), "max_frame_time", 10);
    stop();
}
END_TEST

START_TEST(a_restart_does_not_revive_a_grant_that_another_copy_has_withdrawn)
{
    start("interval = 1s");
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    play_frames(_i ? 120 : 10, MS(10));
    process_wait(process_fork(play_second_copy, &(int){HICCUP_CONSENT_DENIED}));
    play_frames(10, MS(10));
    rig_kill_daemon(&rig);
    rig_start_daemon(&rig);
    WAIT_UNTIL(hiccup_flush(1000) == 0);
    play_frames(120, MS(10));
    assert_lacks(RUN_OK(HICCUP, "events"), "performance_report");
    stop();
}
END_TEST

START_TEST(a_grant_that_no_daemon_saw_ends_a_stored_denial)
{
    start("interval = 1s");
    hiccup_set_consent(HICCUP_CONSENT_DENIED);
    play_frames(120, MS(10));
    rig_kill_daemon(&rig);
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    rig_start_daemon(&rig);
    WAIT_UNTIL(hiccup_flush(1000) == 0);
    play_frames(100, MS(10));
    json_t *end = finish();
    ck_assert_int_eq(get_int(end, "frames_discarded"), 120);
    ck_assert_int_eq(get_int(end, "frames_reported"), 100);
    stop();
}
END_TEST

START_TEST(a_first_grant_keeps_the_frames_before_it)
{
    start("interval = 1s\n[segment]\nrequire_consent = true");
    play_frames(50, MS(10));
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    play_frames(50, MS(10));
    ck_assert_int_eq(get_int(finish(), "frames_reported"), 100);
    stop();
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_checked_fixture(quick, NULL, stop);
    tcase_add_test(quick, ten_slow_frames_in_a_thousand_leave_percentile_99_alone);
    tcase_add_test(quick, frames_of_10_and_30_ms_make_50_fps);
    tcase_add_test(quick, a_hiccup_is_strictly_above_the_threshold);
    tcase_add_test(quick, a_stall_long_before_the_last_1024_frames_is_counted);
    tcase_add_test(quick, windows_of_one_and_two_frames_have_finite_numbers_only);
    tcase_add_test(quick, a_window_closes_on_its_262144th_frame);
    tcase_add_test(quick, pause_discards_the_open_window);
    tcase_add_test(quick, a_gpu_time_may_come_16_frames_late_and_no_later);
    tcase_add_test(quick, the_gpu_time_of_a_frame_that_a_pause_cut_off_goes_to_no_other);
    tcase_add_test(quick, a_report_is_finished_when_frames_stop_coming);
    tcase_add_test(quick, the_games_keys_keep_their_types);
    tcase_add_test(quick, a_refused_key_is_logged_once_and_overwrites_nothing);
    tcase_add_test(quick, a_string_that_the_log_has_lost_is_left_out_and_never_wrong);
    tcase_add_test(quick, memory_is_read_from_outside);
    tcase_add_test(quick, the_envelope_has_the_games_ids_or_a_lasting_random_one);
    tcase_add_test(quick, a_report_has_the_id_of_the_player_who_played_it);
    tcase_add_test(quick, settings_can_leave_out_samples_session_events_or_a_whole_game);
    tcase_add_test(quick, a_stopped_daemon_costs_the_game_nothing_and_counts_what_it_missed);
    tcase_add_test(quick, a_cut_among_lost_frames_still_cuts);
    tcase_add_test(quick, the_hud_shows_the_window_of_the_next_report);
    tcase_add_test(quick, the_examples_report);
    tcase_add_loop_test(quick, a_denial_from_an_earlier_launch_covers_every_frame_before_the_grant,
                        0, 2);
    tcase_add_loop_test(quick, only_frames_after_the_grant_are_sent_however_late_a_denial_is_read,
                        0, 2);
    tcase_add_test(quick, an_answer_holds_for_every_running_copy_of_the_game);
    tcase_add_loop_test(quick, a_restart_does_not_revive_a_grant_that_another_copy_has_withdrawn, 0,
                        2);
    tcase_add_test(quick, a_grant_that_no_daemon_saw_ends_a_stored_denial);
    tcase_add_test(quick, a_first_grant_keeps_the_frames_before_it);
}
