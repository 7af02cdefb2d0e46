/* The decision, and the counts that a window gets from it. */
#include "daemon/probes/causes/cause.h"
#include "daemon/probes/causes/hiccup_list.h"
#include "daemon/report/pace.h"
#include "tests/support/test.h"

#define assert_cause(evidence, name) ck_assert_str_eq(cause_name(cause_decide(&(evidence))), name)

/*
 * A game that runs for 6 ms of each 10 ms loses 100 ms. The counters also cover 50 ms of ordinary
 * frames, and the thread sleeps for the part of the loss that is not given.
 */
static struct evidence losing(double running_ms, double queued_ms)
{
    return (struct evidence){
        .interval_ns = MS(110),
        .cpu_ns = MS(106),
        .usual = {.interval_ns = MS(10), .thread = {.total_ns = MS(10), .running_ns = MS(6)}},
        .thread = {.total_ns = MS(150),
                   .running_ns = MS(30 + running_ms),
                   .queued_ns = MS(queued_ms)},
        .frames = 5,
    };
}

static struct evidence asleep(void)
{
    struct evidence evidence = losing(0, 0);
    evidence.samples = (struct state_samples){.count = 1, .sleeping_ns = MS(4)};
    return evidence;
}

START_TEST(a_cause_needs_more_than_half_of_the_lost_time)
{
    static const struct {
        double running_ms, queued_ms;
        const char *cause;
    } cases[] = {
        {100, 0, "cpu"},       {51, 49, "cpu"},     {50, 50, "unknown"},
        {49, 51, "scheduler"}, {25, 24, "blocked"}, {34, 33, "unknown"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct evidence evidence = losing(cases[i].running_ms, cases[i].queued_ms);
        evidence.samples = asleep().samples;
        assert_cause(evidence, cases[i].cause);
    }
}
END_TEST

START_TEST(a_load_that_both_runs_and_waits_for_the_disk_is_io)
{
    static const struct {
        double running_ms, queued_ms;
        const char *cause;
    } cases[] = {
        {45, 15, "io"}, {50, 24, "io"}, {50, 26, "unknown"}, {60, 0, "cpu"}, {10, 60, "scheduler"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct evidence evidence = losing(cases[i].running_ms, cases[i].queued_ms);
        evidence.samples = (struct state_samples){.count = 8, .disk_ns = MS(20)};
        assert_cause(evidence, cases[i].cause);
    }
}
END_TEST

START_TEST(ordinary_frames_in_the_counters_are_not_blamed)
{
    struct evidence evidence = asleep();
    evidence.thread = (struct thread_times){.total_ns = MS(500), .running_ns = MS(240)};
    evidence.frames = 40;
    assert_cause(evidence, "blocked");
    evidence.thread.total_ns += MS(10);
    evidence.frames++;
    assert_cause(evidence, "unknown");
}
END_TEST

START_TEST(counters_that_do_not_fit_the_frames_say_nothing)
{
    struct evidence evidence = losing(100, 0);
    evidence.frames = 15; /* made-up times */
    assert_cause(evidence, "unknown");
    evidence = losing(200, 0);
    evidence.thread.total_ns += MS(100); /* a second stall */
    assert_cause(evidence, "unknown");
    evidence = losing(100, 0);
    evidence.usual.thread = (struct thread_times){0};
    assert_cause(evidence, "unknown");
    evidence.thread = (struct thread_times){.total_ns = MS(110), .running_ns = MS(106)};
    evidence.frames = 1;
    assert_cause(evidence, "cpu");
    evidence.thread = (struct thread_times){0};
    assert_cause(evidence, "unknown");
}
END_TEST

START_TEST(samples_tell_a_disk_from_a_lock)
{
    static const struct {
        struct state_samples samples;
        const char *cause;
    } cases[] = {
        {{3, 1, 2, 0}, "io"},      {{3, 2, 1, 0}, "blocked"}, {{2, 1, 1, 0}, "unknown"},
        {{3, 1, 0, 2}, "unknown"}, {{7, 0, 0, 0}, "unknown"}, {{8, 0, 0, 0}, "scheduler"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct evidence evidence = losing(0, 0);
        evidence.samples = cases[i].samples;
        assert_cause(evidence, cases[i].cause);
    }
}
END_TEST

START_TEST(without_a_sample_only_faults_or_idle_disks_explain_a_sleep)
{
    struct evidence evidence = losing(0, 0);
    assert_cause(evidence, "unknown");
    evidence.major_faults = 9;
    assert_cause(evidence, "unknown");
    evidence.major_faults = 10;
    assert_cause(evidence, "io");
    evidence.disks_idle = true;
    assert_cause(evidence, "blocked");
}
END_TEST

START_TEST(a_slow_gpu_frame_is_blamed_only_if_the_thread_waited)
{
    struct evidence waiting = asleep(), working = losing(100, 0);
    waiting.has_gpu = working.has_gpu = true;
    waiting.gpu_ns = working.gpu_ns = MS(100);
    assert_cause(waiting, "gpu");
    assert_cause(working, "cpu");
    working.wait_ns = MS(100); /* a driver that spins */
    assert_cause(working, "gpu");
    waiting.gpu_ns = MS(59);
    assert_cause(waiting, "blocked");
}
END_TEST

START_TEST(a_long_wait_for_a_fast_gpu_is_unknown)
{
    struct evidence evidence = asleep();
    evidence.usual.wait_ns = MS(4);
    evidence.wait_ns = MS(104);
    assert_cause(evidence, "gpu");
    evidence.has_gpu = true;
    evidence.gpu_ns = MS(5);
    assert_cause(evidence, "unknown");
}
END_TEST

START_TEST(without_a_thread_a_gpu_frame_explains_time_outside_the_games_work)
{
    struct evidence evidence = {.interval_ns = MS(110),
                                .cpu_ns = MS(6),
                                .usual.interval_ns = MS(10),
                                .has_gpu = true,
                                .gpu_ns = MS(100)};
    assert_cause(evidence, "gpu");
    evidence.cpu_ns = MS(106);
    assert_cause(evidence, "unknown");
}
END_TEST

START_TEST(the_games_notes_go_before_the_counters)
{
    struct evidence evidence = losing(100, 0);
    evidence.noted_ns[PROTO_CAUSE_SHADER] = MS(51);
    assert_cause(evidence, "shader");
    evidence.noted_ns[PROTO_CAUSE_SHADER] = MS(49);
    assert_cause(evidence, "cpu");
    evidence.noted_ns[PROTO_CAUSE_IO] = MS(20);
    assert_cause(evidence, "unknown");
    evidence.noted_ns[PROTO_CAUSE_IO] = UINT64_MAX;
    assert_cause(evidence, "io");
}
END_TEST

static const char *printed(cJSON *object)
{
    const char *text = test_keep(json_print(object));
    cJSON_Delete(object);
    return text;
}

START_TEST(counts_add_up_when_the_threshold_rises_or_hiccups_were_missed)
{
    struct window *window = xcalloc(1, sizeof *window);
    *window = (struct window){.threshold_ns = 50e6, .first_frame = 2, .last_frame = 5};
    struct hiccup_list hiccups = {0};
    for (uint64_t frame = 1; frame <= 6; frame++) {
        if (frame >= window->first_frame && frame <= window->last_frame)
            window_add(window, FAMILY_PRESENT, frame * MS(30));
        if (frame != 3)
            hiccup_list_add(&hiccups, (struct hiccup){frame, frame * MS(30), 0, PROTO_CAUSE_CPU});
    }
    hiccup_list_revise(&hiccups, 5, PROTO_CAUSE_GPU);
    window_raise_threshold(window, 60e6);
    window_recount(window);

    cJSON *properties = cJSON_CreateObject();
    hiccup_list_describe(&hiccups, window, properties);
    ck_assert_str_eq(printed(properties),
                     "{\"hiccups_cause_unknown\":1,\"hiccups_cause_cpu\":1,"
                     "\"hiccups_cause_scheduler\":0,\"hiccups_cause_io\":0,"
                     "\"hiccups_cause_blocked\":0,\"hiccups_cause_gpu\":1,"
                     "\"hiccups_cause_shader\":0,\"worst_hiccup_cause\":\"gpu\"}");
    hiccup_list_free(&hiccups);
    window_free(window);
}
END_TEST

START_TEST(the_newest_16_outlast_their_window)
{
    struct hiccup_list hiccups = {0};
    for (uint64_t frame = 1; frame <= 40; frame++)
        hiccup_list_add(&hiccups, (struct hiccup){frame, MS(60), frame * NS_PER_S, PROTO_CAUSE_IO});
    hiccup_list_forget(&hiccups, 10);
    ck_assert_uint_eq(hiccups.count, 30);
    hiccup_list_forget(&hiccups, 40);
    ck_assert_uint_eq(hiccups.count, HICCUP_LIST_RECENT);
    cJSON *list = cJSON_CreateArray();
    hiccup_list_add_recent(&hiccups, 41 * NS_PER_S, list);
    assert_contains(printed(list),
                    "[{\"frame\":25,\"interval_ms\":60.0,\"cause\":\"io\",\"age_s\":16.0},");
    hiccup_list_free(&hiccups);
}
END_TEST

START_TEST(the_bottleneck_is_whatever_fills_the_interval)
{
    /* Of frames of 100 ms. 0 is not measured. */
    static const struct {
        double cpu_ms, gpu_ms;
        const char *bottleneck;
    } cases[] = {
        {86, 84, "cpu"}, {84, 86, "gpu"}, {86, 86, "balanced"}, {84, 84, "present"},
        {86, 0, "cpu"},  {84, 0, "none"}, {0, 86, "gpu"},       {0, 84, "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct window *window = xcalloc(1, sizeof *window);
        *window = (struct window){.threshold_ns = 100e6, .cpu_measured = cases[i].cpu_ms > 0};
        window_add(window, FAMILY_PRESENT, MS(75));
        window_add(window, FAMILY_PRESENT, MS(125));
        window_add(window, FAMILY_CPU, window->cpu_measured ? MS(cases[i].cpu_ms) : MS(100));
        if (cases[i].gpu_ms > 0)
            window_add(window, FAMILY_GPU, MS(cases[i].gpu_ms));
        cJSON *properties = cJSON_CreateObject();
        pace_describe(window, properties);
        ck_assert_str_eq(json_get_text(properties, "bottleneck", "none"), cases[i].bottleneck);
        assert_contains(printed(properties), "\"hiccups_ms_per_second\":625.0");
        window_free(window);
    }
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_cause_needs_more_than_half_of_the_lost_time);
    tcase_add_test(quick, a_load_that_both_runs_and_waits_for_the_disk_is_io);
    tcase_add_test(quick, ordinary_frames_in_the_counters_are_not_blamed);
    tcase_add_test(quick, counters_that_do_not_fit_the_frames_say_nothing);
    tcase_add_test(quick, samples_tell_a_disk_from_a_lock);
    tcase_add_test(quick, without_a_sample_only_faults_or_idle_disks_explain_a_sleep);
    tcase_add_test(quick, a_slow_gpu_frame_is_blamed_only_if_the_thread_waited);
    tcase_add_test(quick, a_long_wait_for_a_fast_gpu_is_unknown);
    tcase_add_test(quick, without_a_thread_a_gpu_frame_explains_time_outside_the_games_work);
    tcase_add_test(quick, the_games_notes_go_before_the_counters);
    tcase_add_test(quick, counts_add_up_when_the_threshold_rises_or_hiccups_were_missed);
    tcase_add_test(quick, the_newest_16_outlast_their_window);
    tcase_add_test(quick, the_bottleneck_is_whatever_fills_the_interval);
}
