/* The differential timer on its own, with supplied times. */
#include <errno.h>
#include <hiccup_dt.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "tests/support/process.h"
#include "tests/support/test.h"

static const char example_table[] =
    "                median[ms]  mean[ms]    worst[ms]   std dev[%]\n"
    "all:            15.0        15.0        15.0        0.00\n"
    "w/o background: 10.0 (-33%) 10.0 (-33%) 10.0 (-33%) 0.00\n"
    "w/o shadows:    12.0 (-20%) 12.0 (-20%) 12.0 (-20%) 0.00\n"
    "w/o models:     8.00 (-47%) 8.00 (-47%) 8.00 (-47%) 0.00\n";

static void configure(int samples, int warmup)
{
    hiccup_dt_set_printing(false);
    ck_assert_int_eq(hiccup_dt_set_sample_count(samples), 0);
    ck_assert_int_eq(hiccup_dt_set_warmup_runs(warmup), 0);
}

static double cost(const char *zone, double ms)
{
    return hiccup_dt_zone(zone) ? ms : 0;
}

static double example_frame(void)
{
    double ms = cost("background", 5);
    ms += cost("shadows", 3);
    return ms + cost("models", 7);
}

/* Returns the number of slices. */
static unsigned finish(double (*frame)(void))
{
    unsigned slices = 0;
    for (; hiccup_dt_running(); slices++)
        hiccup_dt_slice_ms(frame());
    return slices;
}

static const char *table_of(double (*frame)(void))
{
    hiccup_dt_start();
    finish(frame);
    ck_assert(hiccup_dt_results_ready());
    return hiccup_dt_result_string();
}

/* A run with no zones. */
static const hiccup_dt_result *baseline_of(const double *times, int count)
{
    configure(count, 0);
    hiccup_dt_start();
    hiccup_dt_slice_ms(0);
    for (int i = 0; i < count; i++)
        hiccup_dt_slice_ms(times[i]);
    ck_assert(hiccup_dt_results_ready());
    return hiccup_dt_results(NULL);
}

static const char *names(void)
{
    size_t count;
    const hiccup_dt_result *results = hiccup_dt_results(&count);
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = test_printf("%s%s%s", text, i ? " " : "", results[i].name);
    return text;
}

START_TEST(the_defaults_give_the_table_for_zones_of_5_3_and_7_ms)
{
    hiccup_dt_set_printing(false);
    hiccup_dt_start();
    ck_assert_uint_eq(finish(example_frame), 1 + 4 * (10 + 100));
    ck_assert_str_eq(hiccup_dt_result_string(), example_table);
}
END_TEST

START_TEST(each_zone_is_off_in_exactly_its_frames)
{
    configure(3, 2);
    char off[26] = {0};
    for (int frame = 0; frame < 25; frame++) {
        if (frame == 1)
            hiccup_dt_start();
        ck_assert_int_eq(hiccup_dt_results_ready(), frame >= 22);
        int mask = !hiccup_dt_zone("b");
        mask |= !hiccup_dt_zone("s") << 1;
        mask |= !hiccup_dt_zone("m") << 2;
        off[frame] = ".bs?m???"[mask];
        hiccup_dt_slice_ms(frame);
    }
    ck_assert_str_eq(off, ".......bbbbbsssssmmmmm...");
    /* Each time is its frame's number, so these show which frames were warm-up. */
    const hiccup_dt_result *results = hiccup_dt_results(NULL);
    for (int config = 0; config < 4; config++)
        for (int i = 0; i < 3; i++)
            ck_assert_double_eq(results[config].sorted_times[i], 4 + 5 * config + i);
}
END_TEST

START_TEST(raw_results_have_the_textbook_statistics)
{
    const hiccup_dt_result *even = baseline_of((double[]){9, 2, 4, 5, 4, 7, 4, 5}, 8);
    ck_assert_str_eq(even->name, "all");
    ck_assert_uint_eq(even->sample_count, 8);
    const double sorted[] = {2, 4, 4, 4, 5, 5, 7, 9};
    for (size_t i = 0; i < 8; i++)
        ck_assert_double_eq(even->sorted_times[i], sorted[i]);
    ck_assert_double_eq(even->median, 4.5);
    ck_assert_double_eq(even->mean, 5);
    ck_assert_double_eq(even->worst, 9);
    ck_assert_double_eq_tol(even->std_dev, sqrt(32.0 / 7), 1e-12);
    assert_contains(hiccup_dt_result_string(), "all: 4.50       5.00     9.00      42.8\n");
    ck_assert_double_eq(baseline_of((double[]){9, 1, 2}, 3)->median, 2);
}
END_TEST

START_TEST(numbers_are_rounded_to_three_digits)
{
    static const struct {
        double ms;
        const char *text;
    } cases[] = {
        {8.05, "8.05"},  {9.999, "10.0"},  {9.994, "9.99"},   {99.96, "100"},
        {999.7, "1000"}, {0.106, "0.106"}, {0.99996, "1.00"}, {0.0205, "0.0205"},
        {10.04, "10.0"}, {3e6, "3000000"}, {0, "0.00"},       {1e-300, "0.00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        baseline_of(&cases[i].ms, 1);
        assert_contains(hiccup_dt_result_string(), test_printf("all: %s ", cases[i].text));
    }
    uint64_t seed = 1;
    for (int i = 0; i < 1000; i++) {
        double ms = pow(10, (double)test_random_below(&seed, 6000000) / 1e6 - 3);
        baseline_of(&ms, 1);
        ck_assert_double_eq(strtod(strstr(hiccup_dt_result_string(), "all:") + 4, NULL),
                            strtod(test_printf("%.2e", ms), NULL));
    }
}
END_TEST

START_TEST(one_sample_and_no_zones_make_a_sane_table)
{
    ck_assert_double_eq(baseline_of((double[]){4}, 1)->std_dev, 0);
    assert_contains(hiccup_dt_result_string(), "all: 4.00       4.00     4.00      -\nNo zone");
}
END_TEST

static double only_zone_frame(void)
{
    return cost("only", 4);
}

START_TEST(fps_mode_inverts_each_time)
{
    configure(2, 0);
    ck_assert_int_eq(hiccup_dt_set_unit(HICCUP_DT_FPS), 0);
    const char *table = table_of(example_frame);
    assert_contains(table, "median[fps] mean[fps]   worst[fps]  std dev[%]\nall:            66.7 ");
    assert_contains(table, "w/o background: 100 (+50%)");
    assert_contains(table, "w/o shadows:    83.3 (+25%)");
    ck_assert_double_eq(hiccup_dt_results(NULL)->median, 15);

    hiccup_dt_factory_reset();
    assert_contains(table_of(only_zone_frame), "w/o only: -           -         -          -\n");
}
END_TEST

static double nested_frame(void)
{
    double ms = 1 + cost("twice", 2);
    if (hiccup_dt_zone("outer"))
        ms += 4 + cost("inner", 8);
    else
        ms += cost("fallback", 0.5);
    char same_name_elsewhere[] = "twice";
    return ms + cost(same_name_elsewhere, 2);
}

START_TEST(zones_nest_repeat_and_may_turn_up_late)
{
    configure(2, 1);
    table_of(nested_frame);
    ck_assert_str_eq(names(), "all twice outer inner fallback");
    const double savings[] = {0, 4, 11.5, 8, 0};
    for (size_t i = 0; i < COUNT_OF(savings); i++)
        ck_assert_double_eq(hiccup_dt_results(NULL)[i].saving, savings[i]);

    hiccup_dt_factory_reset();
    hiccup_dt_set_rounds(2);
    assert_contains(table_of(nested_frame), "too late for this run: 1.");
    ck_assert_str_eq(names(), "all twice outer inner");
    assert_lacks(table_of(nested_frame), "too late");
    ck_assert_str_eq(names(), "all twice outer inner fallback");
}
END_TEST

static int numbered_zones;

static double numbered_frame(void)
{
    double ms = 1;
    for (int i = 0; i < numbered_zones; i++) {
        char name[16];
        snprintf(name, sizeof name, "z%d", i);
        ms += cost(name, i);
    }
    return ms;
}

START_TEST(names_in_one_buffer_are_told_apart_up_to_the_limit)
{
    configure(1, 0);
    numbered_zones = 1030;
    assert_contains(table_of(numbered_frame), "Only the first 1024 zones");
    size_t count;
    const hiccup_dt_result *results = hiccup_dt_results(&count);
    ck_assert_uint_eq(count, 1025);
    for (size_t i = 1; i < count; i++)
        ck_assert_double_eq(results[i].saving, (double)i - 1);
}
END_TEST

START_TEST(zones_keep_the_order_first_seen_until_a_reset_that_keeps_the_settings)
{
    configure(2, 1);
    hiccup_dt_zone("models");
    hiccup_dt_zone("menu");
    table_of(example_frame);
    ck_assert_str_eq(names(), "all models menu background shadows");

    hiccup_dt_factory_reset();
    ck_assert(!hiccup_dt_results_ready());
    hiccup_dt_start();
    ck_assert_uint_eq(finish(example_frame), 1 + 4 * (1 + 2));
    ck_assert_str_eq(hiccup_dt_result_string(), example_table);
}
END_TEST

static double odd_names_frame(void)
{
    char long_name[301] = {0};
    for (size_t i = 0; i < 300; i++)
        long_name[i] = "\xc3\xa9"[i % 2];
    double ms = cost(NULL, 1) + cost(long_name, 1);
    long_name[298] = '\0';
    ms += cost(long_name, 2);
    return ms + cost("%s\n\033[2J\xc2\x9b", 4);
}

START_TEST(odd_names_stay_text)
{
    configure(1, 0);
    assert_contains(table_of(odd_names_frame), "w/o %s??[2J??:");
    size_t count;
    const hiccup_dt_result *results = hiccup_dt_results(&count);
    ck_assert_uint_eq(count, 4);
    ck_assert_uint_eq(strlen(results[1].name), 254);
    ck_assert_double_eq(results[1].saving, 1);
    ck_assert_double_eq(results[2].saving, 2);
}
END_TEST

START_TEST(a_start_or_a_clear_removes_the_results)
{
    configure(2, 0);
    table_of(example_frame);
    hiccup_dt_start();
    ck_assert(!hiccup_dt_results_ready());
    ck_assert_str_eq(hiccup_dt_result_string(), "");
    finish(example_frame);
    ck_assert_str_eq(hiccup_dt_result_string(), example_table);

    hiccup_dt_clear_results();
    size_t count = 1;
    ck_assert_ptr_null(hiccup_dt_results(&count));
    ck_assert_uint_eq(count, 0);
    ck_assert(!hiccup_dt_results_ready());
}
END_TEST

START_TEST(a_run_is_not_disturbed_by_a_start_or_new_settings)
{
    configure(2, 0);
    for (int slice = 0; slice < 1 + 4 * 2; slice++) {
        hiccup_dt_start();
        hiccup_dt_slice_ms(example_frame());
        hiccup_dt_set_sample_count(50);
    }
    ck_assert_str_eq(hiccup_dt_result_string(), example_table);
}
END_TEST

START_TEST(a_cancel_or_a_reset_turns_every_zone_on_at_once)
{
    configure(2, 0);
    hiccup_dt_start();
    while (example_frame() == 15)
        hiccup_dt_slice_ms(15);
    (_i ? hiccup_dt_cancel : hiccup_dt_factory_reset)();
    ck_assert_double_eq(example_frame(), 15);
    ck_assert(!hiccup_dt_running() && !hiccup_dt_results_ready());
}
END_TEST

static void start_again(const hiccup_dt_result *results, size_t count, void *context)
{
    int *calls = context;
    ck_assert(hiccup_dt_results_ready());
    if (++*calls < 3)
        hiccup_dt_start();
    ck_assert_uint_eq(count, 4);
    ck_assert_double_eq(results[3].sorted_times[1], 8);
}

START_TEST(the_callback_can_start_the_next_run_and_still_read_its_results)
{
    configure(2, 0);
    int calls = 0;
    hiccup_dt_set_done_callback(start_again, &calls);
    ck_assert_str_eq(table_of(example_frame), example_table);
    ck_assert_int_eq(calls, 3);
}
END_TEST

START_TEST(the_table_is_printed_unless_that_is_turned_off)
{
    ck_assert_ptr_nonnull(freopen("out", "w", stdout));
    table_of(example_frame);
    ck_assert_str_eq(test_read_file("out"), example_table);
    hiccup_dt_set_printing(false);
    table_of(example_frame);
    fflush(stdout);
    ck_assert_str_eq(test_read_file("out"), example_table);
}
END_TEST

START_TEST(settings_out_of_range_are_refused)
{
    configure(2, 0);
    ck_assert_int_eq(hiccup_dt_set_sample_count(0), -EINVAL);
    ck_assert_int_eq(hiccup_dt_set_sample_count(100001), -EINVAL);
    ck_assert_int_eq(hiccup_dt_set_warmup_runs(-1), -EINVAL);
    ck_assert_int_eq(hiccup_dt_set_rounds(0), -EINVAL);
    ck_assert_int_eq(hiccup_dt_set_rounds(1001), -EINVAL);
    ck_assert_int_eq(hiccup_dt_set_unit(2), -EINVAL);
    hiccup_dt_start();
    ck_assert_uint_eq(finish(example_frame), 1 + 4 * 2);
}
END_TEST

static double broken_frame(void)
{
    return NAN;
}

START_TEST(bad_times_are_ignored_and_too_many_end_the_run)
{
    configure(2, 0);
    hiccup_dt_start();
    const double times[] = {1, NAN, 3, -1, INFINITY, 4e6, 5};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        hiccup_dt_slice_ms(times[i]);
    ck_assert_double_eq(hiccup_dt_results(NULL)->mean, 4);
    assert_contains(hiccup_dt_result_string(), "no number: 4.");

    assert_contains(table_of(broken_frame), "100 frame times in a row");
    ck_assert_ptr_null(hiccup_dt_results(NULL));
}
END_TEST

static double work_ms, refresh_ms;

static double vsynced_frame(void)
{
    return ceil((work_ms + example_frame() / 4) / refresh_ms) * refresh_ms;
}

START_TEST(vsync_is_pointed_out)
{
    configure(2, 0);
    work_ms = 1, refresh_ms = 1000 / 59.94;
    assert_contains(table_of(vsynced_frame), "vsync or a frame cap seems to hold 60 Hz");
    work_ms = 4.5, refresh_ms = 1000.0 / 144;
    assert_contains(table_of(vsynced_frame), "144 Hz");
    work_ms = 1000.0 / 60 - 15.0 / 4, refresh_ms = 0.001;
    assert_lacks(table_of(vsynced_frame), "vsync");
}
END_TEST

START_TEST(the_table_ignores_the_locale)
{
    test_needs_program("localedef");
    test_write_file("comma", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\n"
                             "END LC_NUMERIC\n");
    /* It complains of the missing categories, and writes the locale all the same. */
    RUN("localedef", "-c", "-i", "./comma", "./xx_XX");
    setenv("LOCPATH", sandbox_path(""), 1);
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "xx_XX"));
    ck_assert_str_eq(test_printf("%.1f", 1.5), "1,5");
    configure(2, 0);
    ck_assert_str_eq(table_of(example_frame), example_table);
}
END_TEST

START_TEST(the_clock_times_a_frame_from_slice_to_slice)
{
    configure(2, 0);
    uint64_t start_ns = monotonic_ns();
    for (hiccup_dt_start(); hiccup_dt_running(); hiccup_dt_slice())
        usleep(hiccup_dt_zone("nap") ? 2000 : 1000);
    double elapsed_ms = (double)(monotonic_ns() - start_ns) / 1e6;
    const hiccup_dt_result *results = hiccup_dt_results(NULL);
    /* Load cannot break these: no sleep ends early, and the samples lie inside the run. */
    ck_assert_double_ge(results[0].sorted_times[0], 2);
    ck_assert_double_ge(results[1].sorted_times[0], 1);
    ck_assert_double_le(2 * (results[0].mean + results[1].mean), elapsed_ms);
}
END_TEST

#define WORKERS 4
static pthread_barrier_t frame_edge;
static atomic_int frame_cost_ms;
static atomic_bool stopping;

static void *work_in_frames(void *name)
{
    for (pthread_barrier_wait(&frame_edge); !stopping; pthread_barrier_wait(&frame_edge)) {
        frame_cost_ms += (int)(cost(name, strtod(name, NULL)) + cost("10", 2.5 * WORKERS));
        pthread_barrier_wait(&frame_edge);
    }
    return NULL;
}

static double threaded_frame(void)
{
    pthread_barrier_wait(&frame_edge);
    pthread_barrier_wait(&frame_edge);
    return atomic_exchange(&frame_cost_ms, 0);
}

START_TEST(zones_on_worker_threads_are_measured)
{
    configure(3, 1);
    pthread_barrier_init(&frame_edge, NULL, WORKERS + 1);
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, work_in_frames, (void *)test_printf("%d", i + 1));
    table_of(threaded_frame);
    stopping = true;
    pthread_barrier_wait(&frame_edge);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);

    size_t count;
    const hiccup_dt_result *results = hiccup_dt_results(&count);
    ck_assert_uint_eq(count, 1 + WORKERS + 1);
    for (size_t i = 1; i < count; i++) {
        double each_ms = strtod(results[i].name, NULL);
        ck_assert_double_eq(results[i].saving, each_ms == 10 ? WORKERS * 10 : each_ms);
    }
}
END_TEST

static void *meddle(void *seed)
{
    static void (*const calls[])(void) = {hiccup_dt_start, hiccup_dt_cancel,
                                          hiccup_dt_clear_results, hiccup_dt_factory_reset};
    for (int i = 0; i < 300; i++) {
        numbered_frame();
        hiccup_dt_results(NULL);
        calls[test_random_below(seed, COUNT_OF(calls))]();
    }
    stopping = true;
    return NULL;
}

START_TEST(any_call_may_race_with_the_slices)
{
    configure(1, 0);
    numbered_zones = 5;
    pthread_t threads[WORKERS];
    uint64_t seeds[WORKERS] = {1, 2, 3, 4};
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, meddle, &seeds[i]);
    while (!stopping)
        hiccup_dt_slice_ms(example_frame());
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    hiccup_dt_factory_reset();
    configure(2, 0);
    ck_assert_str_eq(table_of(example_frame), example_table);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, the_defaults_give_the_table_for_zones_of_5_3_and_7_ms);
    tcase_add_test(quick, each_zone_is_off_in_exactly_its_frames);
    tcase_add_test(quick, raw_results_have_the_textbook_statistics);
    tcase_add_test(quick, numbers_are_rounded_to_three_digits);
    tcase_add_test(quick, one_sample_and_no_zones_make_a_sane_table);
    tcase_add_test(quick, fps_mode_inverts_each_time);
    tcase_add_test(quick, zones_nest_repeat_and_may_turn_up_late);
    tcase_add_test(quick, names_in_one_buffer_are_told_apart_up_to_the_limit);
    tcase_add_test(quick, zones_keep_the_order_first_seen_until_a_reset_that_keeps_the_settings);
    tcase_add_test(quick, odd_names_stay_text);
    tcase_add_test(quick, a_start_or_a_clear_removes_the_results);
    tcase_add_test(quick, a_run_is_not_disturbed_by_a_start_or_new_settings);
    tcase_add_loop_test(quick, a_cancel_or_a_reset_turns_every_zone_on_at_once, 0, 2);
    tcase_add_test(quick, the_callback_can_start_the_next_run_and_still_read_its_results);
    tcase_add_test(quick, the_table_is_printed_unless_that_is_turned_off);
    tcase_add_test(quick, settings_out_of_range_are_refused);
    tcase_add_test(quick, bad_times_are_ignored_and_too_many_end_the_run);
    tcase_add_test(quick, vsync_is_pointed_out);
    tcase_add_test(quick, the_table_ignores_the_locale);
    tcase_add_test(quick, the_clock_times_a_frame_from_slice_to_slice);
    tcase_add_test(quick, zones_on_worker_threads_are_measured);
    tcase_add_test(quick, any_call_may_race_with_the_slices);
}
