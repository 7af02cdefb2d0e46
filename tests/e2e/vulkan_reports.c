/* What the pool's results become in the real daemon. The mock driver makes the numbers exact. */
#include "proto/gpu.h"
#include "proto/private.h"
#include "tests/mocks/gpu/mock_gpu.h"
#include "tests/support/rig.h"

#define WINDOW_FRAMES 10

static struct rig rig;
static hiccup_vk_pool *pool;
static uint64_t next_id;

static void start_session(void)
{
    ck_assert_int_eq(hiccup_init("game", "1"), 0);
    next_id = 1;
}

static void start(hiccup_vk_desc desc)
{
    rig = rig_start("interval = 100ms");
    start_session();
    pool = mock_pool(desc);
}

static void stop(void)
{
    hiccup_vk_destroy(pool);
    hiccup_shutdown();
    rig_stop(&rig);
}

static VkCommandBuffer open_frame(void)
{
    VkCommandBuffer cmd = mock_commands(MOCK_GRAPHICS);
    hiccup_vk_next_frame(pool, next_id);
    hiccup_vk_reset(pool, 0, cmd);
    return cmd;
}

static void end_frame(void)
{
    ck_assert_uint_eq(hiccup_frame_submit(MS(1), MS(100) / WINDOW_FRAMES), next_id++);
}

static void submit_frame(VkCommandBuffer cmd)
{
    hiccup_vk_resolve(pool, 0, cmd);
    mock_run(cmd);
    end_frame();
}

static void play(unsigned frames, const char *pass, uint64_t ns)
{
    while (frames--) {
        mock_run(mock_frame(pool, next_id, pass, ns));
        end_frame();
    }
}

static json_t *report(size_t index)
{
    hiccup_vk_read(pool);
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    return rig_event(&rig, "performance_report", index);
}

static json_t *pass_at(const json_t *report, size_t index, const char *name)
{
    json_t *pass = json_array_get(get_member(report, "gpu_passes"), index);
    ck_assert_str_eq(get_text(pass, "name"), name);
    return pass;
}

static const char *live(void)
{
    hiccup_vk_read(pool);
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    return rig_ask("live");
}

static void note_barriers(unsigned needed, unsigned redundant)
{
    hiccup_vk_state reading = {VK_PIPELINE_STAGE_VERTEX_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT, 0,
                               0};
    hiccup_vk_state writing = {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, 0, 0};
    for (unsigned i = 0; i < needed + redundant; i++)
        hiccup_vk_note_barrier(pool, "skin", "bones", i < needed ? &writing : &reading, &reading,
                               0);
}

START_TEST(a_report_has_passes_barriers_memory_and_the_gpu)
{
    mock_gpu.features.pipelineStatisticsQuery = true;
    mock_gpu.memory_used_bytes = 1536 * KIB;
    mock_gpu.memory_budget_bytes = UINT64_C(8192) * KIB * KIB;
    start(mock_desc());
    hiccup_vk_enable_statistics(pool, true);
    hiccup_vk_enable_barriers(pool, true);
    for (unsigned i = 0; i < WINDOW_FRAMES; i++) {
        VkCommandBuffer cmd = open_frame();
        mock_pass(pool, 0, cmd, "cascade", MS(1));
        mock_pass(pool, 0, cmd, "cascade", MS(0.5));
        uint32_t pass =
            hiccup_vk_begin_graphics(pool, 0, cmd, "\"sky\xff", (VkExtent2D){10, 10}, false);
        mock_work(cmd, MS(i));
        mock_draw(cmd, i % 2 ? 300 : 200);
        hiccup_vk_end(pool, cmd, pass);
        if (i == 3)
            mock_pass(pool, 0, cmd, "rare", MS(12));
        note_barriers(3, i % 2);
        submit_frame(cmd);
    }

    json_t *properties = report(0);
    ck_assert_int_eq(get_int(properties, "gpu_samples_amount"), WINDOW_FRAMES);
    assert_float(properties, "gpu_max_frame_time", 16.5);
    json_t *sky = pass_at(properties, 0, "\"sky\xef\xbf\xbd");
    assert_float(sky, "mean_time", 4.5);
    assert_float(sky, "max_time", 9);
    assert_float(sky, "overdraw", 2.5);
    assert_float(pass_at(properties, 1, "cascade"), "mean_time", 1.5);
    assert_float(pass_at(properties, 1, "cascade"), "max_time", 1.5);
    assert_float(pass_at(properties, 2, "rare"), "mean_time", 12);
    ck_assert_ptr_null(json_object_get(pass_at(properties, 2, "rare"), "overdraw"));
    assert_float(properties, "gpu_barriers_per_frame", 3.5);
    assert_float(properties, "gpu_redundant_barriers_per_frame", 0.5);
    assert_float(properties, "gpu_used_memory", 1.5);
    assert_float(properties, "gpu_memory_budget", 8192);

    json_t *events = receiver_events(rig.receiver, "performance_report");
    json_t *gpu = get_member(get_member(json_array_get(events, 0), "context"), "gpu");
    ck_assert_str_eq(get_text(gpu, "name"), "Mock GPU");
    ck_assert_str_eq(get_text(gpu, "driver"), "mock 1.2.3");
    assert_events_match_schema(events);
    stop();
}
END_TEST

START_TEST(what_is_off_or_unknown_is_not_in_a_report)
{
    hiccup_vk_desc desc = mock_desc();
    desc.api_version = 0;
    mock_gpu.memory_budget_bytes = MIB;
    start(desc);
    play(WINDOW_FRAMES, "a", MS(2));

    json_t *properties = report(0);
    ck_assert_uint_eq(json_object_size(pass_at(properties, 0, "a")), 3);
    ck_assert_ptr_null(json_object_get(properties, "gpu_barriers_per_frame"));
    ck_assert_ptr_null(json_object_get(properties, "gpu_used_memory"));
    json_t *event = json_array_get(receiver_events(rig.receiver, "performance_report"), 0);
    ck_assert_str_eq(get_text(get_member(get_member(event, "context"), "gpu"), "driver"),
                     "0x00001234");
    assert_lacks(live(), "barriers");
    stop();
}
END_TEST

/* The heavy frame is the last of its window, and its result comes when the next is half full. */
START_TEST(a_late_heavy_frame_is_a_hiccup_in_its_own_window)
{
    VkCommandBuffer queued[3 * WINDOW_FRAMES + 1];
    start(mock_desc());
    for (uint64_t id = 1; id < COUNT_OF(queued); id++) {
        bool heavy = id == WINDOW_FRAMES;
        queued[id] = mock_frame(pool, id, heavy ? "heavy" : "light", MS(heavy ? 80 : 2));
        if (id > 5)
            mock_run(queued[id - 5]);
        end_frame();
        ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    }
    ck_assert_int_eq(get_int(report(0), "gpu_hiccups_in_thousand_frames"), 1);
    assert_float(pass_at(report(0), 0, "heavy"), "max_time", 80);
    ck_assert_int_eq(get_int(report(1), "gpu_samples_amount"), WINDOW_FRAMES);
    assert_float(report(1), "gpu_max_frame_time", 2);
    ck_assert_uint_eq(json_array_size(get_member(report(1), "gpu_passes")), 1);
    for (size_t i = 1; i <= 5; i++)
        mock_skip(queued[COUNT_OF(queued) - i]);
    stop();
}
END_TEST

START_TEST(a_frame_that_a_pause_cut_off_lends_its_time_to_no_other)
{
    start(mock_desc());
    mock_run(mock_frame(pool, next_id, "cut off", MS(500)));
    hiccup_pause(HICCUP_LOADING);
    mock_run(mock_frame(pool, 0, "loading screen", MS(600)));
    hiccup_resume(HICCUP_LOADING);
    mock_skip(mock_frame(pool, next_id, "skipped", MS(700)));
    end_frame();
    play(3 * WINDOW_FRAMES, "a", MS(2));

    ck_assert_int_eq(get_int(report(0), "gpu_samples_amount"), WINDOW_FRAMES - 1);
    assert_float(report(0), "gpu_max_frame_time", 2);
    ck_assert_uint_eq(json_array_size(get_member(report(0), "gpu_passes")), 1);
    stop();
}
END_TEST

START_TEST(a_new_session_inherits_no_frame_of_the_old_one)
{
    start(mock_desc());
    play(WINDOW_FRAMES + 1, "old", MS(3));
    pass_at(report(0), 0, "old");
    VkCommandBuffer in_flight = mock_frame(pool, next_id, "old", MS(3));
    hiccup_shutdown();

    start_session();
    play_frames(2 * WINDOW_FRAMES, MS(10));
    next_id += 2 * WINDOW_FRAMES;
    mock_run(in_flight);
    play(3 * WINDOW_FRAMES, "new", MS(4));
    for (size_t i = 1; i <= 2; i++) {
        ck_assert_int_eq(get_int(report(i), "gpu_samples_amount"), 0);
        ck_assert_ptr_null(json_object_get(report(i), "gpu_passes"));
    }
    assert_float(pass_at(report(3), 0, "new"), "mean_time", 4);
    stop();
}
END_TEST

START_TEST(a_second_pool_reports_once_the_first_is_gone)
{
    start(mock_desc());
    hiccup_vk_pool *second = mock_pool(mock_desc());
    for (int i = 0; i < WINDOW_FRAMES; i++) {
        mock_run(mock_frame(second, next_id, "second", MS(9)));
        play(1, "first", MS(1));
        ck_assert_uint_eq(hiccup_vk_read(second)->gpu_ns, MS(9));
    }
    hiccup_vk_destroy(pool);
    pool = second;
    play(WINDOW_FRAMES, "second", MS(9));
    assert_float(report(0), "gpu_max_frame_time", 1);
    pass_at(report(0), 0, "first");
    assert_float(pass_at(report(1), 0, "second"), "mean_time", 9);
    stop();
}
END_TEST

static void go_on_in_a_child(void *context)
{
    (void)context;
    for (uint64_t id = 1; id <= WINDOW_FRAMES; id++)
        mock_run(mock_frame(pool, id, "child", MS(90)));
    hiccup_vk_destroy(pool);
}

START_TEST(a_forked_child_leaves_the_session_alone)
{
    start(mock_desc());
    play(WINDOW_FRAMES, "parent", MS(1));
    ck_assert_int_eq(process_wait(process_fork(go_on_in_a_child, NULL)), 0);
    assert_float(report(0), "gpu_max_frame_time", 1);
    ck_assert_uint_eq(json_array_size(get_member(report(0), "gpu_passes")), 1);
    stop();
}
END_TEST

START_TEST(a_report_has_the_16_costliest_of_any_number_of_names)
{
    hiccup_vk_desc desc = mock_desc();
    desc.max_passes = 1100;
    start(desc);
    for (int frame = 0; frame < WINDOW_FRAMES; frame++) {
        VkCommandBuffer cmd = open_frame();
        for (uint64_t i = 1; i <= desc.max_passes; i++) {
            char name[16];
            snprintf(name, sizeof name, "light %ju", (uintmax_t)i);
            mock_pass(pool, 0, cmd, name, i < PROTO_GPU_NAMES ? i * 7 % 1023 * 1000 : 20000);
        }
        submit_frame(cmd);
    }
    json_t *properties = report(0), *passes = get_member(properties, "gpu_passes");
    ck_assert_uint_eq(json_array_size(passes), 16);
    assert_float(pass_at(properties, 0, "(other)"), "mean_time", 77 * 0.02);
    pass_at(properties, 1, "light 146");
    for (size_t i = 1; i < 16; i++)
        assert_float(json_array_get(passes, i), "mean_time", (double)(1023 - i) / 1000);
    stop();
}
END_TEST

/* The daemon stands still while the log laps: it must not take new passes for the old ones. */
START_TEST(passes_that_were_overwritten_are_left_out)
{
    hiccup_vk_desc desc = mock_desc();
    desc.max_passes = 4096;
    start(desc);
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    process_freeze(rig.daemon);
    play(WINDOW_FRAMES, "early", MS(1));
    for (int frame = 0; frame < WINDOW_FRAMES; frame++) {
        VkCommandBuffer cmd = open_frame();
        for (uint32_t i = 0; i < desc.max_passes; i++)
            mock_pass(pool, 0, cmd, "late", 1000);
        submit_frame(cmd);
    }
    kill(rig.daemon, SIGCONT);
    ck_assert_int_eq(get_int(report(0), "gpu_samples_amount"), WINDOW_FRAMES);
    ck_assert_ptr_null(json_object_get(report(0), "gpu_passes"));
    assert_float(pass_at(report(1), 0, "late"), "mean_time", 4.096);
    stop();
}
END_TEST

START_TEST(the_live_view_has_passes_and_the_barrier_table)
{
    start(mock_desc());
    hiccup_vk_enable_barriers(pool, true);
    VkCommandBuffer cmd = open_frame();
    mock_pass(pool, 0, cmd, "skin", MS(2));
    note_barriers(1, 299);
    submit_frame(cmd);

    const char *text = live();
    assert_contains(text, "\"gpu_passes\":[{\"name\":\"skin\",\"mean_time\":2.0");
    assert_contains(text, "\"barriers\":[{\"pass\":\"skin\",\"resource\":\"bones\","
                          "\"before\":\"TRANSFER_WRITE @ALL_TRANSFER\","
                          "\"after\":\"SHADER_READ @VERTEX_SHADER\","
                          "\"reason\":\"RAW\",\"verdict\":\"changes_state\"},");
    assert_contains(text, "\"reason\":\"\",\"verdict\":\"redundant\"}],\"barriers_left_out\":44");

    hiccup_vk_enable_barriers(pool, false);
    WAIT_UNTIL((play(1, "a", 1), !strstr(live(), "\"barriers\"")));
    stop();
}
END_TEST

/* Rubbish under whole stamps, as a game with a wild pointer could leave it. */
START_TEST(rubbish_in_the_shared_memory_harms_neither_daemon_nor_events)
{
    start(mock_desc());
    play(WINDOW_FRAMES, "a", 1);
    report(0);
    struct proto_gpu *shm = hiccup_private_v1.share(PROTO_ADDON_GPU, sizeof *shm);
    struct proto_gpu_frame real;
    proto_record_read(shm->frames[1], &real, sizeof real);

    uint64_t seed = 4;
    for (proto_u64 *word = shm->device; word < (proto_u64 *)(shm + 1); word++)
        *word = test_random(&seed) >>
                (word >= shm->log[0] && word < shm->table ? test_random_below(&seed, 64) : 0);
    proto_record_write(shm->table, 5, &(struct proto_gpu_table){real.session, 256, 0}, 16);
    for (size_t i = 0; i < PROTO_GPU_BARRIERS; i++)
        shm->barriers[i][0] = 5;
    for (int i = 0; i < 3 * WINDOW_FRAMES; i++) {
        struct proto_gpu_frame frame = {real.session,
                                        0,
                                        (uint32_t)test_random(&seed) >> (i % 2 * 19),
                                        1,
                                        5,
                                        (uint32_t)i,
                                        UINT64_MAX,
                                        UINT64_MAX};
        proto_record_write(shm->frames[next_id], next_id, &frame, sizeof frame);
        hiccup_frame_gpu(next_id, MS(1));
        end_frame();
    }
    assert_contains(live(), "\"verdict\"");
    ck_assert_int_eq(get_int(report(3), "gpu_samples_amount"), WINDOW_FRAMES);
    get_member(report(3), "gpu_passes");
    assert_events_match_schema(receiver_events(rig.receiver, NULL));
    stop();
}
END_TEST

START_TEST(a_pool_made_while_the_socket_is_full_still_reports)
{
    rig = rig_start("interval = 100ms");
    start_session();
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
    process_freeze(rig.daemon);
    for (int i = 0; i < 2000; i++)
        hiccup_flush(0);
    pool = mock_pool(mock_desc());
    kill(rig.daemon, SIGCONT);
    size_t reports = 0;
    WAIT_UNTIL(
        (play(3 * WINDOW_FRAMES, "late", MS(1)), json_object_get(report(reports++), "gpu_passes")));
    pass_at(report(reports - 1), 0, "late");
    stop();
}
END_TEST

START_TEST(an_event_that_is_too_big_loses_its_passes_before_the_games_keys)
{
    start(mock_desc());
    char escaped[256] = "";
    memset(escaped, '\1', sizeof escaped - 1);
    for (int i = 0; i < 64; i++)
        hiccup_set_string(test_printf("key_%d", i), escaped);
    play(WINDOW_FRAMES, "sky", MS(1));
    json_t *properties = report(0);
    get_member(properties, "key_0");
    ck_assert_ptr_null(json_object_get(properties, "gpu_passes"));
    stop();
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_test(quick, a_pool_made_while_the_socket_is_full_still_reports);
    tcase_add_test(quick, a_report_has_passes_barriers_memory_and_the_gpu);
    tcase_add_test(quick, what_is_off_or_unknown_is_not_in_a_report);
    tcase_add_test(quick, a_late_heavy_frame_is_a_hiccup_in_its_own_window);
    tcase_add_test(quick, a_frame_that_a_pause_cut_off_lends_its_time_to_no_other);
    tcase_add_test(quick, a_new_session_inherits_no_frame_of_the_old_one);
    tcase_add_test(quick, a_second_pool_reports_once_the_first_is_gone);
    tcase_add_test(quick, a_forked_child_leaves_the_session_alone);
    tcase_add_test(quick, a_report_has_the_16_costliest_of_any_number_of_names);
    tcase_add_test(quick, passes_that_were_overwritten_are_left_out);
    tcase_add_test(quick, the_live_view_has_passes_and_the_barrier_table);
    tcase_add_test(quick, rubbish_in_the_shared_memory_harms_neither_daemon_nor_events);
    tcase_add_test(quick, an_event_that_is_too_big_loses_its_passes_before_the_games_keys);
}
