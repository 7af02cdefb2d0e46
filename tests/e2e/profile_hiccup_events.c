/* The flight recorder's zones in `hiccup` events. */
#define HICCUP_PROFILE
#include <hiccup.h>
#include <hiccup_profile.h>

#include "tests/support/rig.h"

static void load_level(void)
{
    HICCUP_PROFILE_FUNCTION();
    usleep(300000);
}

static void save_game(void)
{
    HICCUP_PROFILE_FUNCTION();
    usleep(300000);
}

START_TEST(hiccups_without_a_stack_are_told_apart_by_their_zone)
{
    struct rig rig = rig_start("causes = false");
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    for (int i = 0; i < 3; i++) {
        uint64_t begin_ns = monotonic_ns();
        (i == 1 ? save_game : load_level)();
        hiccup_frame_submit(MS(1), monotonic_ns() - begin_ns);
        ck_assert_int_eq(hiccup_flush(-1), 0);
    }
    hiccup_shutdown();
    rig_event(&rig, "session_end", 0);
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "hiccup")), 2);
    for (size_t i = 0; i < 2; i++) {
        json_t *hiccup = rig_event(&rig, "hiccup", i);
        ck_assert_str_eq(get_text(hiccup, "hiccup_zone"),
                         get_int(hiccup, "hiccup_count") == 2 ? "load_level" : "save_game");
    }
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, hiccups_without_a_stack_are_told_apart_by_their_zone);
}
