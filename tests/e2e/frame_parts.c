/* Strings that change within a window, and which of their values the frames count for. */
#include <hiccup.h>

#include "common/events/histogram.h"
#include "common/events/parts.h"
#include "tests/support/own_game.h"

/* Each part's value, or ? if that is unknown, and its `field`, as in "boss:3 :2 ?:5". */
static const char *split(const json_t *properties, const char *key, const char *field)
{
    const char *text = test_keep(json_dumps(properties, 0)), *list = "";
    cJSON *event = json_parse(text, strlen(text));
    struct parts parts;
    parts_split(&parts, event, key);
    for (const struct part *part = parts.items; part < parts.items + parts.count; part++) {
        const char *value = part->value ? part->value->valuestring : "";
        list = test_printf("%s %s:%g", list, part->unknown ? "?" : value,
                           json_get_number(part->fields, field, -1));
    }
    parts_free(&parts);
    cJSON_Delete(event);
    return list + 1;
}

static const char *frames_by(const json_t *properties, const char *key)
{
    return split(properties, key, "present_samples_amount");
}

START_TEST(stalls_count_for_the_scene_in_which_they_happened)
{
    game_start("");
    hiccup_set_string("quality_level", "high");
    hiccup_set_string("scene", "boss");
    play_frames(100, MS(10));
    game_stall(HICCUP_CAUSE_IO, MS(200));
    game_stall(HICCUP_CAUSE_SHADER, MS(300));
    uint64_t last = hiccup_frame_submit(MS(10), MS(10));
    hiccup_set_string("scene", "menu");
    hiccup_frame_submit(MS(20), MS(20));
    hiccup_frame_gpu(last, MS(7));
    play_frames(49, MS(20));

    json_t *end = game_finish();
    ck_assert_str_eq(get_text(end, "scene"), "menu");
    static const char *const expected[][2] = {
        {"total_time", "boss:1.51 menu:1"},
        {"session_played_seconds", "boss:0 menu:1.51"},
        {"present_samples_amount", "boss:103 menu:50"},
        {"present_hiccups_in_thousand_frames", "boss:2 menu:0"},
        {"present_hiccups_excess_time", "boss:400 menu:0"},
        {"present_max_frame_time", "boss:300 menu:20"},
        {"hiccups_in_thousand_frames", "boss:0 menu:0"},
        {"gpu_samples_amount", "boss:1 menu:0"},
        {"hiccups_cause_io", "boss:1 menu:0"},
        {"present_hiccups_time_shader", "boss:300 menu:-1"},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_str_eq(split(end, "scene", expected[i][0]), expected[i][1]);
    ck_assert_str_eq(frames_by(end, "quality_level"), "high:153");
    ck_assert_str_eq(get_text(rig_event(&rig, "hiccup", 0), "scene"), "boss");

    json_t *menu = json_array_get(test_keep(json_loads(get_text(end, "frame_parts"), 0, NULL)), 1);
    struct histogram_range histogram = {0};
    ck_assert_int_eq(
        histogram_range_merge(&histogram, get_text(menu, "present_frame_time_histogram")), 0);
    ck_assert_uint_eq(histogram_range_total(&histogram), 50);
    ck_assert_double_eq_tol(histogram_range_percentile_ms(&histogram, 100), 20, 0.25);
    free(histogram.counts);
    assert_events_match_schema(receiver_events(rig.receiver, NULL));
}
END_TEST

START_TEST(a_string_that_changes_only_between_windows_adds_nothing)
{
    game_start("interval = 1s");
    hiccup_set_string("scene", "town");
    play_frames(100, MS(10));
    hiccup_set_string("scene", "passing");
    hiccup_set_string("scene", "cave");
    play_frames(50, MS(10));
    hiccup_set_string("scene", "credits");
    ck_assert_ptr_null(json_object_get(game_finish(), "frame_parts"));
    ck_assert_ptr_null(json_object_get(rig_event(&rig, "performance_report", 0), "frame_parts"));
}
END_TEST

START_TEST(frames_without_a_value_and_awkward_values_have_their_own_parts)
{
    game_start("");
    play_frames(1, MS(10));
    hiccup_set_string("id", "\"},{\"key\":\"id\"");
    play_frames(2, MS(10));
    hiccup_set_string("id", NULL);
    play_frames(4, MS(10));
    hiccup_set_string("id", "\xff");
    play_frames(8, MS(10));
    ck_assert_str_eq(frames_by(game_finish(), "_id"), ":5 \"},{\"key\":\"id\":2 \xef\xbf\xbd:8");
}
END_TEST

START_TEST(a_string_that_changes_in_every_frame_is_unknown_and_leaves_the_scene_alone)
{
    game_start("");
    for (int i = 0; i < 1000; i++) {
        hiccup_set_string("position", test_printf("%d", i));
        hiccup_set_string("scene", i < 300 ? "boss" : "menu");
        hiccup_frame_submit(MS(1), i == 200 ? MS(100) : MS(10));
        if (i % 100 == 0)
            ck_assert_int_eq(hiccup_flush(-1), 0);
    }
    json_t *end = game_finish();
    ck_assert_str_eq(frames_by(end, "scene"), "boss:300 menu:700");
    ck_assert_str_eq(frames_by(end, "position"), "?:1000");
    ck_assert_uint_lt(strlen(get_text(end, "frame_parts")), 1000);
    ck_assert_str_eq(get_text(rig_event(&rig, "hiccup", 0), "position"), "200");
}
END_TEST

START_TEST(values_after_the_sixteenth_are_unknown)
{
    game_start("");
    for (int i = 0; i <= 20; i++) {
        hiccup_set_string("scene", test_printf("%c", 'a' + i % 20));
        play_frames(1, MS(10));
    }
    ck_assert_str_eq(frames_by(game_finish(), "scene"),
                     "a:2 b:1 c:1 d:1 e:1 f:1 g:1 h:1 i:1 j:1 k:1 l:1 m:1 n:1 o:1 p:1 ?:4");
}
END_TEST

START_TEST(many_changing_strings_stay_within_the_limit_and_the_scene_comes_first)
{
    game_start("");
    for (unsigned i = 0; i < 12; i++) {
        for (int key = 0; key < 20; key++)
            hiccup_set_string(test_printf("key_%d", key), test_printf("%0200u", i));
        hiccup_set_string("scene", test_printf("%c", 'a' + i));
        play_frames(1 + i, MS(10));
    }
    json_t *end = game_finish();
    ck_assert_uint_lt(strlen(get_text(end, "frame_parts")), 12000 + 20 * 20);
    ck_assert_str_eq(frames_by(end, "scene"), "a:1 b:2 c:3 d:4 e:5 f:6 g:7 h:8 i:9 j:10 k:11 l:12");
    ck_assert_str_eq(frames_by(end, "key_19"), "?:78");

    /* The string that meets the limit keeps the values that were played longest. */
    const char *partly = frames_by(end, "key_1");
    assert_contains(partly, "011:12 ?:");
    assert_lacks(partly, "000:1 ");
}
END_TEST

START_TEST(frames_whose_scene_the_log_has_lost_are_unknown)
{
    game_start("");
    hiccup_set_string("scene", "boss");
    play_frames(10, MS(10));
    process_freeze(rig.daemon);
    for (int i = 0; i < 500; i++) {
        hiccup_set_string("scene", i < 100 ? "boss" : "menu");
        hiccup_set_string("position", test_printf("%d", i));
        hiccup_frame_submit(MS(10), MS(10));
    }
    kill(rig.daemon, SIGCONT);
    ck_assert_str_eq(frames_by(game_finish(), "scene"), "boss:10 menu:400 ?:100");
}
END_TEST

START_TEST(merged_cut_windows_keep_their_scenes)
{
    game_start("");
    for (unsigned i = 0; i < 6; i++) {
        hiccup_set_string("scene", i % 2 ? "cave" : "town");
        hiccup_frame_gpu(hiccup_frame_submit(MS(10), MS(10)), i % 2 ? MS(1) : MS(90));
        if (i == 2)
            game_stall(HICCUP_CAUSE_IO, MS(200));
        hiccup_end_window();
    }
    game_finish();
    json_t *merged = rig_event(&rig, "cut_report", 0);
    ck_assert_str_eq(frames_by(merged, "scene"), "town:4 cave:3");
    ck_assert_str_eq(split(merged, "scene", "hiccups_cause_io"), "town:1 cave:0");
    ck_assert_str_eq(split(merged, "scene", "gpu_max_frame_time"), "town:90 cave:1");
}
END_TEST

START_TEST(a_clean_restart_keeps_the_scenes_and_causes_of_the_open_window)
{
    game_start("");
    hiccup_set_string("scene", "boss");
    game_stall(HICCUP_CAUSE_IO, MS(200));
    hiccup_set_string("scene", "menu");
    hiccup_frame_gpu(hiccup_frame_submit(MS(1), MS(1)), MS(3));
    play_frames(1999, MS(1));
    rig_stop_daemon(&rig);
    rig_start_daemon(&rig);
    play_frames(10, MS(1));
    json_t *end = game_finish();
    ck_assert_str_eq(frames_by(end, "scene"), "boss:1 menu:2010");
    ck_assert_str_eq(split(end, "scene", "hiccups_cause_io"), "boss:1 menu:0");
    ck_assert_str_eq(split(end, "scene", "gpu_samples_amount"), "boss:0 menu:1");
    ck_assert_str_eq(get_text(rig_event(&rig, "hiccup", 0), "scene"), "boss");
}
END_TEST

START_TEST(a_list_that_a_warehouse_has_truncated_makes_strings_unknown)
{
    game_start("");
    json_t *event = test_keep(json_pack("{s:s, s:s, s:i}", "scene", "menu", "frame_parts",
                                        "[{\"key\":\"scene\",\"val", "present_samples_amount", 9));
    ck_assert_str_eq(frames_by(event, "scene"), "?:9");
    json_object_del(event, "frame_parts");
    ck_assert_str_eq(frames_by(event, "scene"), "menu:9");
    game_finish();
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_checked_fixture(quick, NULL, game_stop_rig);
    tcase_add_test(quick, stalls_count_for_the_scene_in_which_they_happened);
    tcase_add_test(quick, a_string_that_changes_only_between_windows_adds_nothing);
    tcase_add_test(quick, frames_without_a_value_and_awkward_values_have_their_own_parts);
    tcase_add_test(quick,
                   a_string_that_changes_in_every_frame_is_unknown_and_leaves_the_scene_alone);
    tcase_add_test(quick, values_after_the_sixteenth_are_unknown);
    tcase_add_test(quick, many_changing_strings_stay_within_the_limit_and_the_scene_comes_first);
    tcase_add_test(quick, frames_whose_scene_the_log_has_lost_are_unknown);
    tcase_add_test(quick, merged_cut_windows_keep_their_scenes);
    tcase_add_test(quick, a_clean_restart_keeps_the_scenes_and_causes_of_the_open_window);
    tcase_add_test(quick, a_list_that_a_warehouse_has_truncated_makes_strings_unknown);
}
