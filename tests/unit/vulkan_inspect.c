/* Creating a pool, pipeline statistics and the barrier inspector, on the mock driver. */
#include "tests/mocks/gpu/mock_gpu.h"

#define SCREEN ((VkExtent2D){100, 50})

static void assert_refused(hiccup_vk_desc desc, int error, const char *reason)
{
    hiccup_vk_pool *pool = (hiccup_vk_pool *)&desc;
    buffer_free(&mock_gpu.warnings);
    ck_assert_int_eq(hiccup_vk_create(&desc, sizeof desc, &pool), error);
    ck_assert_ptr_null(pool);
    assert_contains(mock_warnings(), reason);
    ck_assert_int_eq(mock_gpu.live_objects, 0);
}

START_TEST(a_wrong_description_is_refused_by_name)
{
    hiccup_vk_desc descs[6];
    for (size_t i = 0; i < COUNT_OF(descs); i++)
        descs[i] = mock_desc();
    descs[0].device = NULL;
    descs[1].queue_count = 5;
    descs[2].max_passes = 4097;
    descs[3].max_barriers = 16385;
    descs[4].frames_in_flight = 17;
    descs[5].queue_count = 3;
    descs[5].queue_families[2] = MOCK_FAMILIES;
    const char *const reasons[] = {"and device",   "queue_count",      "max_passes",
                                   "max_barriers", "frames_in_flight", "queue_families"};
    for (size_t i = 0; i < COUNT_OF(descs); i++)
        assert_refused(descs[i], -EINVAL, reasons[i]);
}
END_TEST

START_TEST(with_no_callback_a_warning_goes_to_stderr)
{
    ck_assert_ptr_nonnull(freopen("stderr", "w", stderr));
    ck_assert_int_eq(hiccup_vk_create(NULL, 0, &(hiccup_vk_pool *){NULL}), -EINVAL);
    assert_contains(test_read_file("stderr"), "hiccup: timer pool: a pool needs");
}
END_TEST

START_TEST(any_failure_of_vulkan_leaves_nothing_behind)
{
    hiccup_vk_desc desc = mock_desc();
    desc.queue_count = 2;
    mock_gpu.features.pipelineStatisticsQuery = true;
    for (unsigned call = 1; call <= 11; call++) {
        mock_gpu.failing_call = call;
        assert_refused(desc, -EIO, "VkResult -2");
    }
    mock_gpu.failing_call = 12;
    hiccup_vk_destroy(mock_pool(desc));
}
END_TEST

START_TEST(a_null_pool_does_nothing)
{
    hiccup_vk_enable_statistics(NULL, true);
    hiccup_vk_enable_barriers(NULL, true);
    VkCommandBuffer cmd = mock_frame(NULL, 1, "a", 1);
    ck_assert_uint_eq(hiccup_vk_begin_graphics(NULL, 0, cmd, "a", SCREEN, true), 0);
    hiccup_vk_note_barrier(NULL, "a", "b", &(hiccup_vk_state){0}, &(hiccup_vk_state){0}, 0);
    hiccup_vk_note_dependency(NULL, "a", &(VkDependencyInfo){0}, NULL);
    mock_run(cmd);
    ck_assert_uint_eq(hiccup_vk_inherited_statistics(NULL), 0);
    ck_assert_ptr_null(hiccup_vk_read(NULL));
    ck_assert_ptr_null(hiccup_vk_next_result(NULL, &(uint64_t){0}));
    ck_assert_ptr_null(hiccup_vk_next_barrier(NULL, NULL, HICCUP_VK_VERDICT_ANY));
    hiccup_vk_destroy(NULL);
}
END_TEST

/* Its passes: 0 draws 2.5 layers, 1 is nested in that, 2 is compute and 3 has secondaries. */
static const hiccup_vk_pass *draw_frame(hiccup_vk_pool *pool, enum mock_family family)
{
    VkCommandBuffer cmd = mock_commands(family);
    hiccup_vk_next_frame(pool, 1);
    hiccup_vk_reset(pool, 0, cmd);
    uint32_t outer = hiccup_vk_begin_graphics(pool, 0, cmd, "outer", SCREEN, false);
    mock_draw(cmd, 10000);
    uint32_t inner = hiccup_vk_begin_graphics(pool, 0, cmd, "inner", SCREEN, false);
    mock_draw(cmd, 2500);
    hiccup_vk_end(pool, cmd, inner);
    hiccup_vk_end(pool, cmd, outer);
    mock_pass(pool, 0, cmd, "compute", 7);
    uint32_t deferred = hiccup_vk_begin_graphics(pool, 0, cmd, "secondaries", SCREEN, true);
    mock_draw(cmd, 5000);
    hiccup_vk_end(pool, cmd, deferred);
    hiccup_vk_resolve(pool, 0, cmd);
    mock_run(cmd);

    const hiccup_vk_frame *frame = hiccup_vk_read(pool);
    ck_assert_uint_eq(frame->gpu_ns, 7);
    return frame->passes;
}

START_TEST(statistics_are_off_until_switched_on)
{
    mock_gpu.features.pipelineStatisticsQuery = mock_gpu.features.inheritedQueries = true;
    hiccup_vk_pool *pool = mock_pool(mock_desc());
    ck_assert(!draw_frame(pool, MOCK_GRAPHICS)[0].statistics);

    hiccup_vk_enable_statistics(pool, true);
    const hiccup_vk_pass *passes = draw_frame(pool, MOCK_GRAPHICS);
    hiccup_vk_statistics counts = *passes[0].statistics;
    ck_assert(passes[0].statistics && !passes[1].statistics && !passes[2].statistics &&
              passes[3].statistics);
    ck_assert(counts.vertices == 30 && counts.primitives == 10 && counts.vertex_invocations == 28);
    ck_assert(counts.clipping_invocations == 9 && counts.clipping_primitives == 8);
    ck_assert_uint_eq(counts.fragment_invocations, 12500);
    ck_assert_double_eq(counts.overdraw, 2.5);
    ck_assert_double_eq(passes[3].statistics->overdraw, 1);
    ck_assert_uint_eq(hiccup_vk_inherited_statistics(pool), 0xe7);

    hiccup_vk_enable_statistics(pool, false);
    ck_assert(!draw_frame(pool, MOCK_GRAPHICS)[0].statistics);
    ck_assert_str_eq(mock_warnings(), "");
    hiccup_vk_destroy(pool);
}
END_TEST

START_TEST(secondaries_without_inherited_queries_are_only_timed)
{
    mock_gpu.features.pipelineStatisticsQuery = true;
    hiccup_vk_pool *pool = mock_pool(mock_desc());
    hiccup_vk_enable_statistics(pool, true);
    const hiccup_vk_pass *passes = draw_frame(pool, MOCK_GRAPHICS);
    ck_assert(passes[0].statistics && passes[3].timed && !passes[3].statistics);
    ck_assert_uint_eq(hiccup_vk_inherited_statistics(pool), 0);
    assert_contains(mock_warnings(), "inheritedQueries");
    hiccup_vk_destroy(pool);
}
END_TEST

START_TEST(without_the_feature_or_on_a_compute_queue_passes_are_only_timed)
{
    hiccup_vk_desc desc = mock_desc();
    desc.queue_families[0] = _i ? MOCK_COMPUTE : MOCK_GRAPHICS;
    mock_gpu.features.pipelineStatisticsQuery = _i != 0;
    hiccup_vk_pool *pool = mock_pool(desc);
    hiccup_vk_enable_statistics(pool, true);
    ck_assert(!draw_frame(pool, desc.queue_families[0])[0].statistics);
    assert_contains(mock_warnings(), "pipelineStatisticsQuery");
    hiccup_vk_destroy(pool);
}
END_TEST

#define COMPUTE(access)                                    \
    {                                                      \
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, access, 0, 0 \
    }
#define IMAGE(access, layout)                                                      \
    {                                                                              \
        VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT, access, VK_IMAGE_LAYOUT_##layout, 0 \
    }
#define READ VK_ACCESS_SHADER_READ_BIT
#define WRITE VK_ACCESS_SHADER_WRITE_BIT
#define FUTURE_ACCESS (UINT64_C(1) << 60)

static const struct {
    hiccup_vk_state before, after;
    const char *reason;
    uint32_t verdict;
} barriers[] = {
    {COMPUTE(WRITE), COMPUTE(READ), "RAW", HICCUP_VK_VERDICT_CHANGES_STATE},
    {COMPUTE(READ), COMPUTE(WRITE), "WAR", HICCUP_VK_VERDICT_CHANGES_STATE},
    {COMPUTE(WRITE), COMPUTE(WRITE), "WAW", HICCUP_VK_VERDICT_GUARDS_WRITE},
    {COMPUTE(READ | WRITE), COMPUTE(READ | WRITE), "RAW", HICCUP_VK_VERDICT_GUARDS_WRITE},
    {COMPUTE(0), COMPUTE(0), "WAR", HICCUP_VK_VERDICT_GUARDS_WRITE},
    {COMPUTE(FUTURE_ACCESS), COMPUTE(FUTURE_ACCESS), "WAW", HICCUP_VK_VERDICT_GUARDS_WRITE},
    {COMPUTE(READ), COMPUTE(READ), "", HICCUP_VK_VERDICT_REDUNDANT},
    {{0}, {0}, "", HICCUP_VK_VERDICT_REDUNDANT},
    {COMPUTE(READ), IMAGE(READ, UNDEFINED), "", HICCUP_VK_VERDICT_CHANGES_STATE},
    {IMAGE(READ, GENERAL), IMAGE(READ, READ_ONLY_OPTIMAL), "WAR", HICCUP_VK_VERDICT_CHANGES_STATE},
    {IMAGE(WRITE, GENERAL), IMAGE(0, PRESENT_SRC_KHR), "FINAL", HICCUP_VK_VERDICT_CHANGES_STATE},
    {COMPUTE(WRITE), {.queue_family = 1}, "FINAL", HICCUP_VK_VERDICT_CHANGES_STATE},
    /* An engine that tracks layouts alone: these say whether the image can be written. */
    {{.layout = VK_IMAGE_LAYOUT_GENERAL},
     {.layout = VK_IMAGE_LAYOUT_GENERAL},
     "",
     HICCUP_VK_VERDICT_GUARDS_WRITE},
    {{.layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL},
     {.layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL},
     "",
     HICCUP_VK_VERDICT_REDUNDANT},
};

static hiccup_vk_pool *start_inspecting(uint32_t max_barriers)
{
    hiccup_vk_desc desc = mock_desc();
    desc.max_barriers = max_barriers;
    hiccup_vk_pool *pool = mock_pool(desc);
    hiccup_vk_enable_barriers(pool, true);
    mock_run(mock_frame(pool, 1, "a", 1));
    return pool;
}

static void note_all(hiccup_vk_pool *pool)
{
    for (size_t i = 0; i < COUNT_OF(barriers); i++)
        hiccup_vk_note_barrier(pool, "pass", test_printf("%zu", i), &barriers[i].before,
                               &barriers[i].after, HICCUP_VK_REASON_NONE);
}

static const char *filtered(const hiccup_vk_frame *frame, uint32_t filter)
{
    const char *text = "";
    for (const hiccup_vk_barrier *at = NULL; (at = hiccup_vk_next_barrier(frame, at, filter));)
        text = test_printf("%s%s ", text, at->resource);
    return text;
}

START_TEST(a_barrier_that_guards_a_write_is_not_redundant)
{
    hiccup_vk_pool *pool = start_inspecting(0);
    note_all(pool);
    const hiccup_vk_frame *frame = hiccup_vk_read(pool);
    ck_assert_uint_eq(frame->barrier_count, COUNT_OF(barriers));
    for (size_t i = 0; i < COUNT_OF(barriers); i++) {
        ck_assert_msg(frame->barriers[i].verdict == barriers[i].verdict, "verdict of %zu", i);
        ck_assert_str_eq(hiccup_vk_reason_text(frame->barriers[i].reason), barriers[i].reason);
    }
    ck_assert_uint_eq(frame->redundant_barriers, 3);
    ck_assert_str_eq(filtered(frame, HICCUP_VK_VERDICT_REDUNDANT), "6 7 13 ");
    ck_assert_str_eq(filtered(frame, HICCUP_VK_VERDICT_UNCHANGED), "2 3 4 5 6 7 12 13 ");
    hiccup_vk_destroy(pool);
}
END_TEST

START_TEST(the_reason_that_an_engine_gives_is_kept_and_believed)
{
    hiccup_vk_pool *pool = start_inspecting(0);
    hiccup_vk_state none = {0};
    hiccup_vk_note_barrier(pool, "blur", "scratch", &none, &none, HICCUP_VK_REASON_WAW);
    const hiccup_vk_barrier *barrier = hiccup_vk_read(pool)->barriers;
    ck_assert_str_eq(barrier->pass, "blur");
    ck_assert_int_eq(barrier->reason, HICCUP_VK_REASON_WAW);
    ck_assert_uint_eq(barrier->verdict, HICCUP_VK_VERDICT_GUARDS_WRITE);
    hiccup_vk_destroy(pool);
}
END_TEST

START_TEST(barriers_over_the_limit_are_counted_and_none_while_off)
{
    hiccup_vk_pool *pool = start_inspecting(2);
    hiccup_vk_enable_barriers(pool, false);
    note_all(pool);
    const hiccup_vk_frame *frame = hiccup_vk_read(pool);
    ck_assert(frame->has_barriers && frame->barrier_count == 2 && frame->redundant_barriers == 3);
    ck_assert_uint_eq(frame->barriers_left_out, COUNT_OF(barriers) - 2);
    assert_contains(mock_warnings(), "max_barriers");

    mock_run(mock_frame(pool, 2, "a", 1));
    note_all(pool);
    frame = hiccup_vk_read(pool);
    ck_assert(frame->id == 2 && !frame->has_barriers && !frame->barrier_count);
    hiccup_vk_destroy(pool);
}
END_TEST

static const char *text_of(hiccup_vk_state state, size_t size)
{
    return hiccup_vk_state_text(&state, test_keep(xcalloc(1, size)), size);
}

START_TEST(a_dependency_info_gives_one_barrier_for_each_of_its_own)
{
    VkMemoryBarrier2 memory = {.srcAccessMask = WRITE, .dstAccessMask = READ};
    VkBufferMemoryBarrier2 buffers[] = {{.dstQueueFamilyIndex = 2}, {.buffer = (VkBuffer)0xabc}};
    VkImageMemoryBarrier2 image = {
        .srcStageMask = VK_PIPELINE_STAGE_2_COPY_BIT | VK_PIPELINE_STAGE_2_BLIT_BIT,
        .srcAccessMask = VK_ACCESS_2_TRANSFER_WRITE_BIT,
        .oldLayout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
        .dstStageMask = VK_PIPELINE_STAGE_2_FRAGMENT_SHADER_BIT,
        .dstAccessMask = VK_ACCESS_2_SHADER_SAMPLED_READ_BIT,
        .newLayout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
    };
    VkDependencyInfo info = {
        VK_STRUCTURE_TYPE_DEPENDENCY_INFO, NULL, 0, 1, &memory, 2, buffers, 1, &image};
    hiccup_vk_pool *pool = start_inspecting(0);
    hiccup_vk_note_dependency(pool, "pass", &info,
                              (const char *[]){NULL, "lights", NULL, "albedo"});

    const hiccup_vk_frame *frame = hiccup_vk_read(pool);
    ck_assert_str_eq(filtered(frame, HICCUP_VK_VERDICT_CHANGES_STATE), "memory lights albedo ");
    ck_assert_str_eq(filtered(frame, HICCUP_VK_VERDICT_REDUNDANT), "buffer 0xabc ");
    ck_assert_str_eq(text_of(frame->barriers[3].before, 99),
                     "TRANSFER_DST TRANSFER_WRITE @COPY|BLIT");
    ck_assert_str_eq(text_of(frame->barriers[3].after, 99),
                     "SHADER_READ_ONLY SHADER_SAMPLED_READ @FRAGMENT_SHADER");
    hiccup_vk_destroy(pool);
}
END_TEST

START_TEST(a_state_in_words_shows_unknown_values_and_fits_its_buffer)
{
    hiccup_vk_state state = {0, FUTURE_ACCESS | READ, (VkImageLayout)77, 0};
    ck_assert_str_eq(text_of(state, 99), "0x4d SHADER_READ|0x1000000000000000 @NONE");
    ck_assert_str_eq(text_of(state, 9), "0x4d SHA");
    ck_assert_str_eq(text_of(state, 1), "");
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_wrong_description_is_refused_by_name);
    tcase_add_test(quick, with_no_callback_a_warning_goes_to_stderr);
    tcase_add_test(quick, any_failure_of_vulkan_leaves_nothing_behind);
    tcase_add_test(quick, a_null_pool_does_nothing);
    tcase_add_test(quick, statistics_are_off_until_switched_on);
    tcase_add_test(quick, secondaries_without_inherited_queries_are_only_timed);
    tcase_add_loop_test(quick, without_the_feature_or_on_a_compute_queue_passes_are_only_timed, 0,
                        2);
    tcase_add_test(quick, a_barrier_that_guards_a_write_is_not_redundant);
    tcase_add_test(quick, the_reason_that_an_engine_gives_is_kept_and_believed);
    tcase_add_test(quick, barriers_over_the_limit_are_counted_and_none_while_off);
    tcase_add_test(quick, a_dependency_info_gives_one_barrier_for_each_of_its_own);
    tcase_add_test(quick, a_state_in_words_shows_unknown_values_and_fits_its_buffer);
}
