/* The calls that a game makes in every frame do not wait for a thread that is frozen in another. */
#include <hiccup_dt.h>

#include "tests/support/freezer.h"

static void set_seed(void)
{
    hiccup_dt_set_seed(1);
}

static void enter_new_zone(void)
{
    hiccup_dt_zone("theirs");
}

START_TEST(a_frame_does_not_wait_for_a_frozen_thread)
{
    freezer_prepare();
    hiccup_dt_set_printing(false);
    hiccup_dt_set_warmup_runs(1);
    hiccup_dt_set_sample_count(2);
    for (unsigned steps = 0, inside = true; inside; steps++) {
        hiccup_dt_factory_reset();
        hiccup_dt_start();
        freeze(_i ? enter_new_zone : set_seed, steps);
        EXPECT(hiccup_dt_zone("ours"));
        hiccup_dt_slice_ms(10);
        EXPECT(hiccup_dt_running() && !hiccup_dt_results_ready() && !*hiccup_dt_result_string());
        inside = thaw();

        while (hiccup_dt_running())
            hiccup_dt_slice_ms(hiccup_dt_zone("ours") ? 10 : 4);
        EXPECT(strstr(hiccup_dt_result_string(), "ours"));
    }
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, a_frame_does_not_wait_for_a_frozen_thread, 0, 2);
}
