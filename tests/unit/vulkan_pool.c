/* The timer pool on the mock driver: right numbers or none. */
#include <pthread.h>

#include "client/vulkan/ticks.h"
#include "tests/mocks/gpu/mock_gpu.h"

#define LAP_36 (UINT64_C(1) << 36)

static hiccup_vk_pool *pool;

static void open_pool(uint32_t queue_count, uint32_t max_passes)
{
    hiccup_vk_desc desc = mock_desc();
    desc.queue_count = queue_count;
    desc.max_passes = max_passes;
    pool = mock_pool(desc);
}

static void close_pool(void)
{
    hiccup_vk_destroy(pool);
    ck_assert_int_eq(mock_gpu.live_objects, 0);
}

static VkCommandBuffer open_queue(uint32_t queue)
{
    VkCommandBuffer cmd = mock_commands(queue);
    hiccup_vk_reset(pool, queue, cmd);
    return cmd;
}

/* As in "a=5 b=? total=?". It ends the frame, to see its results however it was recorded. */
static const char *results(void)
{
    hiccup_vk_next_frame(pool, 0);
    const hiccup_vk_frame *frame = hiccup_vk_history(pool, 0);
    if (!frame)
        return "nothing";
    const char *text = "";
    for (const hiccup_vk_pass *pass = frame->passes; pass < frame->passes + frame->pass_count;
         pass++)
        text = pass->timed ? test_printf("%s%s=%ju ", text, pass->name,
                                         (uintmax_t)(pass->end_ns - pass->begin_ns))
                           : test_printf("%s%s=? ", text, pass->name);
    return frame->timed ? test_printf("%stotal=%ju", text, (uintmax_t)frame->gpu_ns)
                        : test_printf("%stotal=?", text);
}

static void assert_one_warning(const char *part)
{
    assert_contains(mock_warnings(), part);
    ck_assert_str_eq(strchr(mock_warnings(), '\n'), "\n");
}

START_TEST(frame_time_leaves_out_gaps_and_counts_nested_passes_once)
{
    open_pool(1, 0);
    hiccup_vk_next_frame(pool, 7);
    VkCommandBuffer cmd = open_queue(0);
    uint32_t outer = hiccup_vk_begin(pool, 0, cmd, "outer");
    mock_work(cmd, 100);
    mock_pass(pool, 0, cmd, "inner", 30);
    hiccup_vk_end(pool, cmd, outer);
    mock_work(cmd, 5000);
    mock_pass(pool, 0, cmd, "last", 8);
    hiccup_vk_resolve(pool, 0, cmd);

    ck_assert_ptr_null(hiccup_vk_read(pool));
    mock_run(cmd);
    ck_assert_uint_eq(hiccup_vk_read(pool)->id, 7);
    ck_assert_uint_eq(hiccup_vk_read(pool)->passes[0].handle, outer);
    ck_assert_str_eq(results(), "outer=130 inner=30 last=8 total=138");
    ck_assert_str_eq(mock_warnings(), "");
    close_pool();
}
END_TEST

/* Graphics is busy from 0 to 1000 and from 3000 to 3100, and compute from 600 to 1500. */
static void run_overlapping_queues(uint64_t start_ticks)
{
    VkCommandBuffer graphics = open_queue(0), compute = open_queue(1);
    mock_pass(pool, 1, compute, "fluid", 900);
    mock_pass(pool, 0, graphics, "scene", 1000);
    mock_work(graphics, 2000);
    mock_pass(pool, 0, graphics, "ui", 100);
    hiccup_vk_resolve(pool, 0, graphics);
    hiccup_vk_resolve(pool, 1, compute);
    mock_run_at(graphics, start_ticks);
    ck_assert_ptr_null(hiccup_vk_read(pool));
    mock_run_at(compute, start_ticks + 600);
}

START_TEST(overlapping_queues_count_once_and_lie_on_the_cpu_clock)
{
    mock_gpu.calibrated = true;
    open_pool(2, 0);
    hiccup_vk_next_frame(pool, 1);
    uint64_t start_ns = mock_set_ticks(123456);
    run_overlapping_queues(123456);

    ck_assert_str_eq(results(), "scene=1000 ui=100 fluid=900 total=1600");
    const hiccup_vk_frame *frame = hiccup_vk_history(pool, 0);
    ck_assert(frame->calibrated);
    ck_assert_uint_eq(frame->passes[0].begin_ns, start_ns);
    ck_assert_uint_eq(frame->passes[2].begin_ns, start_ns + 600);
    ck_assert_uint_eq(frame->passes[2].queue, 1);
    close_pool();
}
END_TEST

START_TEST(queues_without_calibration_have_pass_times_but_no_sum)
{
    open_pool(2, 0);
    hiccup_vk_next_frame(pool, 1);
    run_overlapping_queues(0);
    ck_assert_str_eq(results(), "scene=1000 ui=100 fluid=900 total=?");
    ck_assert(!hiccup_vk_history(pool, 0)->calibrated);
    assert_one_warning("VK_EXT_calibrated_timestamps");

    mock_run(mock_frame(pool, 2, "alone", 50));
    ck_assert_str_eq(results(), "alone=50 total=50");
    close_pool();
}
END_TEST

/* The counter wraps inside each pass in turn, and between them. One queue has more bits. */
START_TEST(a_wrap_at_36_bits_changes_nothing)
{
    const uint64_t before_wrap[] = {0, 1, 300, 600, 800, 1000, 1200, 2000, 3050, 3100};
    mock_gpu.calibrated = true;
    mock_gpu.period_ns = 10;
    mock_gpu.valid_bits[MOCK_GRAPHICS] = 36;
    open_pool(2, 0);
    hiccup_vk_next_frame(pool, 1);
    uint64_t start_ticks = 5 * LAP_36 - before_wrap[_i], start_ns = mock_set_ticks(start_ticks);
    run_overlapping_queues(start_ticks);

    ck_assert_str_eq(results(), "scene=10000 ui=1000 fluid=9000 total=16000");
    ck_assert_uint_lt(hiccup_vk_history(pool, 0)->passes[1].begin_ns - (start_ns + 30000), 10);
    close_pool();
}
END_TEST

START_TEST(ticks_are_scaled_by_the_period_at_any_width)
{
    const uint32_t bits[] = {36, 48, 63, 64};
    mock_gpu.period_ns = 52.083332F;
    mock_gpu.valid_bits[MOCK_GRAPHICS] = bits[_i];
    open_pool(1, 0);
    mock_run_at(mock_frame(pool, 1, "a", 192000), UINT64_MAX - 1000);
    ck_assert_str_eq(results(), "a=10000000 total=10000000");
    close_pool();
}
END_TEST

START_TEST(a_counter_that_runs_backwards_gives_no_time)
{
    mock_gpu.valid_bits[MOCK_GRAPHICS] = _i ? 36 : 64;
    open_pool(1, 0);
    mock_run(mock_frame(pool, 1, "a", (uint64_t)-5));
    ck_assert_str_eq(results(), "a=? total=?");
    close_pool();
}
END_TEST

START_TEST(a_calibration_that_cannot_be_right_is_not_used)
{
    mock_gpu.calibrated = true;
    open_pool(1, 0);
    mock_run_at(mock_frame(pool, 1, "a", 40), mock_ticks() + 1000 * NS_PER_S);
    ck_assert_str_eq(results(), "a=40 total=40");
    ck_assert(!hiccup_vk_history(pool, 0)->calibrated);
    close_pool();
}
END_TEST

START_TEST(a_queue_without_timestamps_leaves_the_frame_without_a_time)
{
    hiccup_vk_desc desc = mock_desc();
    desc.queue_count = 2;
    desc.queue_families[1] = _i ? MOCK_TRANSFER : MOCK_COMPUTE;
    mock_gpu.valid_bits[MOCK_COMPUTE] = 0;
    mock_gpu.calibrated = true;
    pool = mock_pool(desc);

    VkCommandBuffer graphics = mock_frame(pool, 1, "scene", 70);
    VkCommandBuffer other = mock_commands(desc.queue_families[1]);
    hiccup_vk_reset(pool, 1, other);
    mock_pass(pool, 1, other, "upload", 20);
    hiccup_vk_resolve(pool, 1, other);
    mock_run(graphics);
    mock_run(other);
    ck_assert_str_eq(results(), "scene=70 upload=? total=?");
    assert_one_warning("no timestamps");
    close_pool();
}
END_TEST

/* The GPU is `lag` frames behind, and every frame has a pass of another name and length. */
START_TEST(late_results_keep_their_frame_and_names)
{
    const uint64_t lags[] = {0, 2, 7, 18}, lag = lags[_i];
    VkCommandBuffer queued[200];
    uint64_t cursor = 0, seen = 0;
    open_pool(1, 0);
    for (uint64_t id = 1; id < COUNT_OF(queued); id++) {
        queued[id] = mock_frame(pool, id, test_printf("pass %ju", (uintmax_t)id), 1000 + id);
        for (const hiccup_vk_frame *frame; (frame = hiccup_vk_next_result(pool, &cursor));) {
            ck_assert_uint_eq(frame->id, ++seen);
            ck_assert_uint_eq(frame->id, id - 1 - lag);
            ck_assert_uint_eq(frame->gpu_ns, 1000 + seen);
            ck_assert_str_eq(frame->passes[0].name, test_printf("pass %ju", (uintmax_t)seen));
        }
        if (id > lag)
            mock_run(queued[id - lag]);
    }
    ck_assert_uint_eq(seen, COUNT_OF(queued) - 2 - lag);
    for (uint64_t i = 1; i <= lag; i++)
        mock_skip(queued[COUNT_OF(queued) - i]);
    close_pool();
}
END_TEST

/* Stalls of any length, skipped submits and a changing graph, in any mix. */
START_TEST(whatever_comes_back_is_right_and_comes_once)
{
    enum {
        FRAMES = 3000
    };
    static VkCommandBuffer queued[FRAMES + 1];
    static bool due[FRAMES + 1];
    uint64_t seed = (uint64_t)_i + 1, cursor = 0, next_to_run = 1, stall = 0, returned = 0;
    open_pool(1, 0);
    for (uint64_t id = 1; id <= FRAMES; id++) {
        queued[id] = mock_frame(pool, id, id % 3 ? "day" : "night", id * 7);
        stall = stall ? stall - 1 : test_random_below(&seed, 20) ? 0 : test_random_below(&seed, 50);
        for (; (!stall || id == FRAMES) && next_to_run <= id; next_to_run++) {
            bool skipped = test_random_below(&seed, 10) == 0;
            (skipped ? mock_skip : mock_run)(queued[next_to_run]);
            due[next_to_run] = !skipped && id - next_to_run < 19;
        }
        hiccup_vk_read(pool);
        for (const hiccup_vk_frame *frame; (frame = hiccup_vk_next_result(pool, &cursor));) {
            ck_assert(due[frame->id]);
            due[frame->id] = false;
            ck_assert_uint_eq(frame->gpu_ns, frame->id * 7);
            ck_assert_str_eq(frame->passes[0].name, frame->id % 3 ? "day" : "night");
            returned++;
        }
    }
    ck_assert_ptr_null(memchr(due, true, sizeof due));
    ck_assert_uint_gt(returned, FRAMES / 3);
    close_pool();
}
END_TEST

/* The frame has four command buffers, and one is not submitted. Every slot holds older times. */
START_TEST(a_skipped_command_buffer_never_shows_an_older_time)
{
    const char *const expected[] = {"a=? b=? total=?", "a=? b=20 total=?", "a=10 b=? total=?",
                                    "old=999 total=999"};
    open_pool(1, 0);
    for (uint64_t id = 1; id <= 40; id++)
        mock_run(mock_frame(pool, id, "old", 999));

    hiccup_vk_next_frame(pool, 41);
    VkCommandBuffer cmds[] = {open_queue(0), mock_commands(0), mock_commands(0), mock_commands(0)};
    mock_pass(pool, 0, cmds[1], "a", 10);
    mock_pass(pool, 0, cmds[2], "b", 20);
    hiccup_vk_resolve(pool, 0, cmds[3]);
    for (int i = 0; i < 4; i++)
        (i == _i ? mock_skip : mock_run)(cmds[i]);
    ck_assert_str_eq(results(), expected[_i]);

    mock_run(mock_frame(pool, 42, "next", 5));
    ck_assert_str_eq(results(), "next=5 total=5");
    close_pool();
}
END_TEST

START_TEST(a_lost_device_gives_no_more_results)
{
    mock_gpu.calibrated = true;
    open_pool(1, 0);
    mock_run(mock_frame(pool, 1, "before", 10));
    mock_gpu.lost = true;
    for (uint64_t id = 2; id < 100; id++)
        mock_run(mock_frame(pool, id, "after", 20));

    ck_assert_str_eq(results(), "before=10 total=10");
    ck_assert(!hiccup_vk_history(pool, 0)->calibrated);
    ck_assert_ptr_null(hiccup_vk_history(pool, 1));
    for (uint64_t id = 100; id < 200; id++)
        mock_run(mock_frame(pool, id, "after", 20));
    ck_assert_str_eq(results(), "nothing");
    close_pool();
}
END_TEST

START_TEST(too_many_passes_warn_once_and_those_that_fit_are_timed)
{
    open_pool(1, 2);
    for (uint64_t id = 1; id <= 3; id++) {
        hiccup_vk_next_frame(pool, id);
        VkCommandBuffer cmd = open_queue(0);
        for (uint64_t i = 1; i <= 5; i++)
            mock_pass(pool, 0, cmd, "p", i);
        hiccup_vk_resolve(pool, 0, cmd);
        mock_run(cmd);
    }
    ck_assert_str_eq(results(), "p=1 p=2 total=?");
    ck_assert_uint_eq(hiccup_vk_history(pool, 0)->passes_left_out, 3);
    assert_one_warning("max_passes");
    close_pool();
}
END_TEST

START_TEST(calls_out_of_order_are_named_and_give_no_wrong_time)
{
    enum {
        NO_END,
        LATE_END,
        NO_RESOLVE,
        LATE_BEGIN,
        NO_SUCH_QUEUE
    };
    const char *const expected[][2] = {
        [NO_END] = {"a=? b=20 total=?", "hiccup_vk_end"},
        [LATE_END] = {"a=? b=20 total=?", "hiccup_vk_end"},
        [NO_RESOLVE] = {"a=? b=? total=?", "no hiccup_vk_resolve"},
        [LATE_BEGIN] = {"a=0 b=20 total=?", "left out"},
        [NO_SUCH_QUEUE] = {"a=0 b=20 total=?", "queue_families"},
    };
    open_pool(1, 0);
    hiccup_vk_next_frame(pool, 1);
    VkCommandBuffer cmd = open_queue(0);
    uint32_t pass = hiccup_vk_begin(pool, 0, cmd, "a");
    if (_i > LATE_END)
        hiccup_vk_end(pool, cmd, pass);
    mock_pass(pool, 0, cmd, "b", 20);
    if (_i != NO_RESOLVE)
        hiccup_vk_resolve(pool, 0, cmd);
    if (_i == LATE_END)
        hiccup_vk_end(pool, cmd, pass);
    if (_i >= LATE_BEGIN)
        mock_pass(pool, _i == LATE_BEGIN ? 0 : 9, cmd, "c", 30);
    mock_run(cmd);

    ck_assert_str_eq(results(), expected[_i][0]);
    assert_one_warning(expected[_i][1]);
    close_pool();
}
END_TEST

START_TEST(repeated_calls_and_foreign_handles_do_nothing)
{
    open_pool(1, 0);
    mock_run(mock_frame(pool, 1, "old", 1));
    uint32_t stale = hiccup_vk_read(pool)->passes[0].handle;

    hiccup_vk_next_frame(pool, 2);
    VkCommandBuffer cmd = open_queue(0);
    uint32_t pass = hiccup_vk_begin(pool, 0, cmd, NULL);
    const uint32_t foreign[] = {0, stale, pass + 1, pass - 1, pass + 5000, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        hiccup_vk_end(pool, cmd, foreign[i]);
    hiccup_vk_reset(pool, 0, cmd);
    mock_work(cmd, 44);
    for (int i = 0; i < 2; i++)
        hiccup_vk_end(pool, cmd, pass);
    for (int i = 0; i < 2; i++)
        hiccup_vk_resolve(pool, 0, cmd);
    mock_run(cmd);
    ck_assert_str_eq(results(), "=44 total=44");
    close_pool();
}
END_TEST

START_TEST(a_name_is_copied_and_cut_between_characters)
{
    char name[80];
    snprintf(name, sizeof name, "%045d€ and more", 0);
    open_pool(1, 0);
    VkCommandBuffer cmd = mock_frame(pool, 1, name, 1);
    name[0] = 'x';
    mock_run(cmd);
    ck_assert_str_eq(hiccup_vk_read(pool)->passes[0].name, test_printf("%045d", 0));
    close_pool();
}
END_TEST

START_TEST(the_history_has_the_last_120_frames)
{
    open_pool(1, 0);
    for (uint64_t id = 1; id <= 300; id++)
        mock_run(mock_frame(pool, id, "a", id));
    hiccup_vk_next_frame(pool, 301);
    for (uint32_t age = 0; age < 120; age++)
        ck_assert_uint_eq(hiccup_vk_history(pool, age)->gpu_ns, 300 - age);
    ck_assert_ptr_null(hiccup_vk_history(pool, 120));
    ck_assert_uint_eq(hiccup_vk_next_result(pool, &(uint64_t){0})->id, 181);
    close_pool();
}
END_TEST

static void *record_passes(void *cmd)
{
    for (uint64_t i = 1; i <= 100; i++) {
        char name[8];
        snprintf(name, sizeof name, "%ju", (uintmax_t)i);
        uint32_t pass = hiccup_vk_begin_graphics(pool, 0, cmd, name, (VkExtent2D){1, 1}, false);
        hiccup_vk_note_barrier(pool, name, name, &(hiccup_vk_state){0}, &(hiccup_vk_state){0}, 0);
        mock_work(cmd, i);
        mock_draw(cmd, i);
        hiccup_vk_end(pool, cmd, pass);
    }
    return NULL;
}

START_TEST(threads_record_side_by_side)
{
    mock_gpu.features.pipelineStatisticsQuery = true;
    open_pool(1, 400);
    hiccup_vk_enable_statistics(pool, true);
    hiccup_vk_enable_barriers(pool, true);
    hiccup_vk_next_frame(pool, 1);
    mock_run(open_queue(0));

    pthread_t threads[4];
    VkCommandBuffer cmds[4], last = mock_commands(0);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, record_passes, cmds[i] = mock_commands(0));
    for (unsigned i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        mock_run_at(cmds[i], 10000 * i);
    }
    hiccup_vk_resolve(pool, 0, last);
    mock_run(last);

    const hiccup_vk_frame *frame = hiccup_vk_read(pool);
    ck_assert_uint_eq(frame->gpu_ns, 4 * 5050);
    ck_assert_uint_eq(frame->redundant_barriers, 400);
    for (const hiccup_vk_pass *pass = frame->passes; pass < frame->passes + 400; pass++) {
        ck_assert_uint_eq(pass->end_ns - pass->begin_ns, strtoul(pass->name, NULL, 10));
        ck_assert_uint_eq(pass->statistics->fragment_invocations, pass->end_ns - pass->begin_ns);
    }
    close_pool();
}
END_TEST

START_TEST(the_union_of_spans_is_the_time_that_any_covers)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct tick_span spans[12];
        bool covered[128] = {0};
        uint64_t count = test_random_below(&seed, 13), expected = 0;
        for (size_t i = 0; i < count; i++) {
            spans[i].begin_ns = test_random_below(&seed, 100);
            spans[i].end_ns = spans[i].begin_ns + test_random_below(&seed, 28);
            for (uint64_t ns = spans[i].begin_ns; ns < spans[i].end_ns; covered[ns++] = true)
                expected += !covered[ns];
        }
        ck_assert_uint_eq(tick_spans_union_ns(spans, count), expected);
    }
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, frame_time_leaves_out_gaps_and_counts_nested_passes_once);
    tcase_add_test(quick, overlapping_queues_count_once_and_lie_on_the_cpu_clock);
    tcase_add_test(quick, queues_without_calibration_have_pass_times_but_no_sum);
    tcase_add_loop_test(quick, a_wrap_at_36_bits_changes_nothing, 0, 10);
    tcase_add_loop_test(quick, ticks_are_scaled_by_the_period_at_any_width, 0, 4);
    tcase_add_loop_test(quick, a_counter_that_runs_backwards_gives_no_time, 0, 2);
    tcase_add_test(quick, a_calibration_that_cannot_be_right_is_not_used);
    tcase_add_loop_test(quick, a_queue_without_timestamps_leaves_the_frame_without_a_time, 0, 2);
    tcase_add_loop_test(quick, late_results_keep_their_frame_and_names, 0, 4);
    tcase_add_loop_test(quick, whatever_comes_back_is_right_and_comes_once, 0, 3);
    tcase_add_loop_test(quick, a_skipped_command_buffer_never_shows_an_older_time, 0, 4);
    tcase_add_test(quick, a_lost_device_gives_no_more_results);
    tcase_add_test(quick, too_many_passes_warn_once_and_those_that_fit_are_timed);
    tcase_add_loop_test(quick, calls_out_of_order_are_named_and_give_no_wrong_time, 0, 5);
    tcase_add_test(quick, repeated_calls_and_foreign_handles_do_nothing);
    tcase_add_test(quick, a_name_is_copied_and_cut_between_characters);
    tcase_add_test(quick, the_history_has_the_last_120_frames);
    tcase_add_test(quick, threads_record_side_by_side);
    tcase_add_test(quick, the_union_of_spans_is_the_time_that_any_covers);
}
