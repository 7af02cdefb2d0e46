/*
 * The layer under the real loader, on lavapipe. The scenes are in tests/support/vulkan/real_game.c.
 */
#include "tests/support/rig.h"
#include "tests/support/screen.h"

#define GAME BUILD_DIR "/tests/support/vulkan/real_game"
#define OUR_MANIFESTS BUILD_DIR "/share/vulkan/implicit_layer.d"
#define SYSTEM_MANIFESTS "/usr/share/vulkan/explicit_layer.d"
#define VALIDATION "VK_LAYER_KHRONOS_validation"
#define OUR_LAYER "VK_LAYER_HICCUP_frame_times_64"
#define NEVERBALL "/usr/games/neverball"

static struct rig start(const char *settings)
{
    test_needs_file(GAME);
    screen_open();
    unsetenv("XDG_DATA_DIRS");
    return rig_start(settings);
}

/* A layer that was built with a sanitizer loads only into a program that was too. */
static void needs_foreign_program(const char *name)
{
    if (SANITIZED)
        test_skip("not under a sanitizer");
    test_needs_program(name);
}

/* Loaders stack explicit layers in the order of their folders, or else of their names. */
static void stack_layers(bool ours_above)
{
    test_needs_file(SYSTEM_MANIFESTS "/VkLayer_khronos_validation.json");
    setenv("VK_LAYER_PATH",
           ours_above ? OUR_MANIFESTS ":" SYSTEM_MANIFESTS : SYSTEM_MANIFESTS ":" OUR_MANIFESTS, 1);
    setenv("VK_INSTANCE_LAYERS", ours_above ? OUR_LAYER ":" VALIDATION : VALIDATION ":" OUR_LAYER,
           1);
    setenv("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT", 1);
    /* lavapipe makes a protected queue although it offers none: that fault is the game's. */
    setenv("VK_LAYER_MESSAGE_ID_FILTER", "0xcf632f0b:0x081e8146", 1);

    /* Make sure of the order, which is logged from the bottom up, and that validation speaks. */
    struct outcome probe = RUN("env", "VK_LOADER_DEBUG=layer", GAME, "mistake");
    assert_contains(probe.out, "VUID-vkDestroyDevice");
    const char *ours = strstr(probe.err, "Inserted device layer \"" OUR_LAYER);
    const char *theirs = strstr(probe.err, "Inserted device layer \"" VALIDATION);
    ck_assert_msg(ours && theirs && (ours > theirs) == ours_above, "%s", probe.err);
}

START_TEST(what_broke_other_layers_passes_validation_above_and_below_it)
{
    static const struct {
        const char *name;
        int gpu_frames; /* of 12 frames; 0 for no session */
        int width;
        const char *mode;
    } scenes[] = {
        {"never_presents", 0, 0, NULL},
        {"plain", 12, 160, "fifo"},
        {"queue_flags", 12, 160, "fifo"},
        {"two_devices", 12, 160, "fifo"},
        {"overlapping_instances", 12, 160, "fifo"},
        {"recreated_swapchain", 12, 100, "immediate"},
        {"bursts", 4, 160, "fifo"},
        {"many_batches", 12, 160, "fifo"},
    };
    struct rig rig = start("interval = 1h");
    stack_layers(_i);
    size_t sessions = 0;
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        struct outcome outcome = RUN(GAME, scenes[i].name);
        ck_assert_msg(!outcome.status && !*outcome.out && !*outcome.err, "%s ended with %d: %s%s",
                      scenes[i].name, outcome.status, outcome.out, outcome.err);
        if (!scenes[i].gpu_frames)
            continue;
        json_t *end = rig_event(&rig, "session_end", sessions++);
        ck_assert_msg(get_int(end, "frames_total") == 12 &&
                          get_int(end, "gpu_samples_amount") == scenes[i].gpu_frames &&
                          get_int(end, "present_width") == scenes[i].width &&
                          !strcmp(get_text(end, "present_mode"), scenes[i].mode),
                      "%s: %s", scenes[i].name, json_dumps(end, 0));
    }
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "session_start")), sessions);
    rig_stop(&rig);
}
END_TEST

/* The parts of a frame come one after another, so these bounds hold on any machine. */
START_TEST(work_waits_and_sleep_are_booked_to_the_right_family)
{
    struct rig rig = start("interval = 1h");
    double own_gpu_ms = strtod(RUN_OK(HICCUP, "run", "--", GAME, "known_work"), NULL);
    json_t *end = rig_event(&rig, "session_end", 0);
    ck_assert_int_eq(get_int(end, "gpu_samples_amount"), 6);
    ck_assert_double_ge(get_float(end, "min_frame_time"), 10);
    ck_assert_double_lt(get_float(end, "min_frame_time"), 10 + 30);
    ck_assert_double_gt(own_gpu_ms, 0);
    ck_assert_double_ge(get_float(end, "gpu_min_frame_time"), own_gpu_ms);
    ck_assert_double_le(get_float(end, "gpu_mean_frame_time"),
                        get_float(end, "present_mean_frame_time") - 10 - 30 - 40);
    rig_stop(&rig);
}
END_TEST

START_TEST(the_layer_is_loaded_only_when_it_is_asked_for)
{
    struct rig rig = start("");
    setenv("XDG_DATA_DIRS", BUILD_DIR "/share", 1);
    setenv("VK_LOADER_DEBUG", "layer", 1);
    assert_lacks(RUN(GAME, "plain").err, "libVkLayer_hiccup");
    setenv("HICCUP", "1", 1);
    assert_lacks(RUN("env", "HICCUP_NO_LAYER=1", GAME, "plain").err, "libVkLayer_hiccup");
    assert_lacks(RUN(HICCUP, "run", "--no-layer", GAME, "plain").err, "libVkLayer_hiccup");
    assert_contains(RUN(GAME, "plain").err, "libVkLayer_hiccup");

    json_t *context =
        get_member(json_array_get(receiver_wait(rig.receiver, "session_end", 1), 0), "context");
    ck_assert_str_eq(get_text(get_member(context, "app"), "name"), "real_game");
    assert_contains(get_text(get_member(context, "gpu"), "name"), "llvmpipe");
    assert_contains(get_text(get_member(context, "gpu"), "driver"), "llvmpipe Mesa");
    ck_assert_uint_eq(json_array_size(receiver_events(rig.receiver, "session_start")), 1);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_game_that_links_the_client_is_counted_once)
{
    struct rig rig = start("interval = 1h");
    struct outcome outcome = RUN(HICCUP, "run", "--", GAME, _i ? "linked_late" : "linked");
    assert_contains(outcome.err, "linked: 12 frames");
    const char *events = RUN_OK(HICCUP, "events", "--json");
    assert_contains(events, "\"frames_total\":12");
    /* The layer's session may have begun before the client's, but it reports no frame. */
    if (strstr(outcome.err, "real_game"))
        assert_contains(outcome.err, "real_game: 0 frames");
    if (!_i)
        assert_lacks(events, "\"layer\"");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_moved_prefix_finds_its_own_daemon_and_layer_once)
{
    test_needs_file(GAME);
    screen_open();
    RUN_OK("sh", "-ec",
           "mkdir -p 'a b/bin' 'a b/lib' 'a b/share'; cp \"$0/bin/hiccup\" \"$0/bin/hiccupd\" 'a "
           "b/bin';"
           "cp -r \"$0/lib/hiccup\" 'a b/lib'; cp -r \"$0/share/vulkan\" 'a b/share'",
           BUILD_DIR);
    unsetenv("XDG_DATA_DIRS");
    const char *err =
        RUN("a b/bin/hiccup", "run", "env", "VK_LOADER_DEBUG=layer", GAME, "plain").err;
    assert_contains(strstr(err, "Inserted device layer \"" OUR_LAYER), "/a b/share/");
    assert_contains(err, "real_game: 12 frames");

    /* As if another hiccup were installed too. */
    setenv("XDG_DATA_DIRS", BUILD_DIR "/share", 1);
    err = RUN("a b/bin/hiccup", "run", GAME, "plain").err;
    assert_contains(err, "real_game: 12 frames");
    assert_lacks(strchr(err, '\n'), "real_game");
}
END_TEST

START_TEST(vulkaninfo_makes_no_session)
{
    needs_foreign_program("vulkaninfo");
    struct rig rig = start("");
    struct outcome outcome = RUN(HICCUP, "run", "--", "vulkaninfo");
    ck_assert_int_eq(outcome.status, 0);
    assert_contains(outcome.out, OUR_LAYER);
    assert_contains(outcome.err, "no frames were recorded");
    ck_assert_str_eq(RUN_OK(HICCUP, "events", "--json"), "");
    rig_stop(&rig);
}
END_TEST

struct totals {
    double frames;
    double gpu_frames;
    double ms;
};

static struct totals add_up_ours(const struct rig *rig)
{
    assert_account_balances(rig_event(rig, "session_end", 0));
    json_t *events = receiver_events(rig->receiver, NULL);
    struct totals totals = {0};
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *report = get_member(json_array_get(events, i), "properties");
        totals.frames += json_number_value(json_object_get(report, "present_samples_amount"));
        totals.gpu_frames += json_number_value(json_object_get(report, "gpu_samples_amount"));
        totals.ms += 1000 * json_number_value(json_object_get(report, "total_time"));
    }
    return totals;
}

static void add_mesa_overlay(void)
{
    test_needs_file(SYSTEM_MANIFESTS "/VkLayer_MESA_overlay.json");
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_MESA_overlay", 1);
    setenv("VK_LAYER_MESA_OVERLAY_CONFIG",
           test_printf("output_file=%s,fps_sampling_period=0,no_display=1,frame,frame_timing",
                       sandbox_path("mesa.csv")),
           1);
}

/* After a heading, each line ends with its frame's interval in microseconds. */
static void assert_mesa_agrees(struct totals ours)
{
    char *rest = test_keep(xstrdup(test_read_file("mesa.csv")));
    struct totals mesa = {0};
    strsep(&rest, "\n");
    for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
        mesa.frames++;
        mesa.ms += strtod(strrchr(line, ',') + 1, NULL) / 1000;
    }
    printf("hiccup: %.0f frames of %.3f ms, %.0f with GPU times; Mesa: %.0f of %.3f ms\n",
           ours.frames, ours.ms / ours.frames, ours.gpu_frames, mesa.frames, mesa.ms / mesa.frames);
    ck_assert_double_eq_tol(ours.frames / mesa.frames, 1, 0.01);
    ck_assert_double_eq_tol((ours.ms / ours.frames) / (mesa.ms / mesa.frames), 1, 0.01);
}

START_TEST(vkcube_has_every_frame_with_its_gpu_time)
{
    needs_foreign_program("vkcube");
    struct rig rig = start("interval = 100ms");
    assert_contains(RUN(HICCUP, "run", "--", "vkcube", "--c", "300").err, "vkcube: 299 frames");
    struct totals ours = add_up_ours(&rig);
    ck_assert_double_eq(ours.frames, 299);
    ck_assert_double_eq(ours.gpu_frames, 299);
    rig_stop(&rig);
}
END_TEST

START_TEST(mesas_overlay_agrees_on_vkcube)
{
    needs_foreign_program("vkcube");
    add_mesa_overlay();
    struct rig rig = start("interval = 1s");
    RUN_OK(HICCUP, "run", "--", "vkcube", "--c", "2000");
    assert_mesa_agrees(add_up_ours(&rig));
    rig_stop(&rig);
}
END_TEST

START_TEST(mesas_overlay_agrees_on_neverball_through_zink)
{
    needs_foreign_program("xvfb-run");
    test_needs_file(NEVERBALL);
    if (RUN("unshare", "-rn", "true").status != 0)
        test_skip("cannot take the network from a game");
    add_mesa_overlay();
    struct rig rig = start("interval = 1s");
    RUN(HICCUP, "run", "--gl", "--", "unshare", "-rn", "xvfb-run", "-a", "timeout", "30", NEVERBALL,
        "--replay", "/usr/share/games/neverball/gui/demo1.nbr");
    struct totals ours = add_up_ours(&rig);
    ck_assert_str_eq(get_text(rig_event(&rig, "performance_report", 0), "source"), "layer");
    ck_assert_double_ge(ours.gpu_frames, ours.frames - 3);
    assert_mesa_agrees(ours);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_loop_test(quick, what_broke_other_layers_passes_validation_above_and_below_it, 0, 2);
    tcase_add_test(quick, work_waits_and_sleep_are_booked_to_the_right_family);
    tcase_add_test(quick, the_layer_is_loaded_only_when_it_is_asked_for);
    tcase_add_loop_test(quick, a_game_that_links_the_client_is_counted_once, 0, 2);
    tcase_add_test(quick, a_moved_prefix_finds_its_own_daemon_and_layer_once);
    tcase_add_test(quick, vulkaninfo_makes_no_session);
    tcase_add_test(quick, vkcube_has_every_frame_with_its_gpu_time);
    tcase_add_test(soak, mesas_overlay_agrees_on_vkcube);
    tcase_add_test(soak, mesas_overlay_agrees_on_neverball_through_zink);
}
