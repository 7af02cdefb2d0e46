/* An open window that 0.1.0's daemon saved, which has the frames' times and nothing else. */
#include "tests/support/old_release.h"

START_TEST(hiccups_from_before_an_upgrade_add_up_and_get_no_wrong_scene)
{
    struct rig rig = old_rig_start("hang_after = 0");
    struct old_game game = old_game_start("game");
    OLD_GAME_CALL(&game, "string scene boss", "frames 2 200", "string scene menu", "frames 3 10",
                  "flush");
    rig_stop_daemon(&rig);
    rig_start_daemon(&rig);
    OLD_GAME_CALL(&game, "frames 1 100", "flush");
    old_game_exit(&game);

    json_t *end = rig_event(&rig, "session_end", 0), *old = rig_event(&rig, "hiccup", 0);
    ck_assert_int_eq(get_int(old, "hiccup_count"), 2);
    ck_assert_str_eq(get_text(old, "hiccup_stack_missing"), "restart");
    ck_assert_ptr_null(json_object_get(old, "scene"));
    ck_assert_str_eq(get_text(rig_event(&rig, "hiccup", 1), "scene"), "menu");

    json_t *parts = test_keep(json_loads(get_text(end, "frame_parts"), 0, NULL));
    ck_assert_int_eq(get_int(json_array_get(parts, 0), "present_samples_amount"), 1);
    ck_assert_int_eq(get_int(json_array_get(parts, 1), "present_samples_amount"), 5);
    ck_assert_ptr_null(json_object_get(json_array_get(parts, 1), "value"));
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, hiccups_from_before_an_upgrade_add_up_and_get_no_wrong_scene);
}
