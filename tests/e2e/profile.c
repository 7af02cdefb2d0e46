/* The flight recorder, the daemon and `hiccup trace` together, with games that misbehave. */
#define HICCUP_PROFILE
#include <dlfcn.h>
#include <hiccup.h>
#include <hiccup_profile.h>
#include <pthread.h>
#include <setjmp.h>

#include "daemon/probes/probe.h"
#include "proto/private.h"
#include "proto/profile.h"
#include "tests/support/stock.h"
#include "tests/support/trace_file.h"

/* Every test ends its windows itself. */
#define SETTINGS "interval = 1h\npartial = true\nhiccup_floor = 20ms"
#define STALL_US 25000

static uint64_t frame_begin_ns;

static void begin_frame(void)
{
    frame_begin_ns = monotonic_ns();
}

static void flush(void)
{
    ck_assert_int_eq(hiccup_flush(PATIENCE_S * 1000), 0);
}

/* It grows on a crowded machine, so as to outweigh all else in its frame. */
static unsigned stall_us(void)
{
    return (unsigned)max_u64(STALL_US, 2 * (monotonic_ns() - frame_begin_ns) / 1000);
}

static void stall(void)
{
    HICCUP_PROFILE_FUNCTION();
    usleep(stall_us());
}

/* Ends the frame as long as it was, and then its window with one short frame. */
static void end_frame(void)
{
    uint64_t ns = monotonic_ns() - frame_begin_ns;
    hiccup_frame_submit(ns, ns);
    flush();
    hiccup_frame_submit(1, 1);
    hiccup_end_window();
}

static struct rig start(void)
{
    struct rig rig = rig_start(SETTINGS);
    ck_assert_int_eq(hiccup_init("game", "1.0"), 0);
    begin_frame();
    return rig;
}

/* Returns the session's first report, having checked that no frame was lost. */
static json_t *finish(struct rig *rig, size_t session)
{
    hiccup_shutdown();
    json_t *end = rig_event(rig, "session_end", session);
    assert_account_balances(end);
    ck_assert_int_eq(get_int(end, "frames_reported"), get_int(end, "frames_total"));
    return rig_event(rig, "performance_report", session);
}

static struct proto_profile *memory(void)
{
    return hiccup_private_v1.share(PROTO_ADDON_PROFILE, sizeof(struct proto_profile));
}

static void run_thread(void *(*body)(void *), void *context)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, body, context), 0);
    pthread_join(thread, NULL);
}

#define assert_zone(report, name) ck_assert_str_eq(get_text(report, "worst_hiccup_zone"), name)
#define assert_path(trace, name, path) \
    ck_assert_str_eq(trace_path(trace, trace_slice(trace, name)), path)

START_TEST(either_clock_names_the_stall)
{
    struct rig rig = start();
    if (_i)
        proto_publish(&memory()->clock, PROFILE_CLOCK_MONOTONIC);
    HICCUP_PROFILE_THREAD("main");
    {
        HICCUP_PROFILE_SCOPE("outer");
        stall();
    }
    end_frame();
    json_t *report = finish(&rig, 0), *trace = trace_await(1);
    assert_zone(report, "stall");
    ck_assert_double_ge(get_float(report, "worst_hiccup_zone_time"), STALL_US / 1000.0 - 0.1);
    ck_assert_ptr_null(json_object_get(report, "frame_allocations"));
    assert_path(trace, "stall", "main > outer > stall");
    rig_stop(&rig);
}
END_TEST

START_TEST(allocations_are_summed_by_window_and_not_in_a_pause)
{
    struct rig rig = rig_start("interval = 100ms");
    hiccup_init("game", "1.0");
    hiccup_pause(HICCUP_LOADING);
    HICCUP_PROFILE_ALLOC(&rig, 1000 * MIB);
    hiccup_resume(HICCUP_LOADING);
    for (unsigned frame = 0; frame < 30; frame++) {
        for (unsigned i = 0; i < 2 - frame / 10; i++)
            HICCUP_PROFILE_ALLOC(&rig, MIB / 4);
        HICCUP_PROFILE_ALLOC(NULL, MIB);
        HICCUP_PROFILE_FREE(&rig);
        HICCUP_PROFILE_FREE(NULL);
        hiccup_frame_submit(MS(10), MS(10));
    }
    hiccup_shutdown();
    for (int window = 0; window < 3; window++) {
        json_t *report = rig_event(&rig, "performance_report", (size_t)window);
        ck_assert_int_eq(get_int(report, "frame_allocations"), 20 - 10 * window);
        ck_assert_int_eq(get_int(report, "frame_frees"), 10);
        assert_float(report, "frame_allocated_memory", 5 - 2.5 * window);
        ck_assert_ptr_null(json_object_get(report, "worst_hiccup_zone"));
    }
    rig_stop(&rig);
}
END_TEST

START_TEST(a_hiccup_on_the_gpu_alone_names_a_zone_too)
{
    struct rig rig = start();
    HICCUP_PROFILE_SCOPE("stall");
    usleep(1000);
    hiccup_frame_gpu(hiccup_frame_submit(MS(19), MS(19)), MS(80));
    hiccup_end_window();
    json_t *report = finish(&rig, 0);
    rig_stop(&rig);
    ck_assert_uint_eq(trace_saved_count(), 0);
    assert_zone(report, "stall");
}
END_TEST

extern const struct probe probe_profile;

static const char *zone_of_freeze(void *probe)
{
    struct probe_freeze freeze = {.properties = test_keep(cJSON_CreateObject())};
    probe_profile.describe_freeze(probe, &freeze);
    return json_get_text(freeze.properties, "hiccup_zone", "none");
}

static void fill_ring(void)
{
    for (unsigned i = 0; i < PROFILE_RING_WORDS; i++) {
        HICCUP_PROFILE_SCOPE("filler");
    }
}

START_TEST(a_freeze_is_described_by_the_innermost_open_zone)
{
    static struct proto_session session;
    char id[PROTO_UUID_SIZE];
    hiccup_init("game", "1.0");
    hiccup_private_v1.session_id(id);
    session.game.frame_tid = (uint32_t)getpid();
    struct probe_host host = {.session_id = id, .shm = &session};
    void *probe = probe_profile.start(&host, memory());

    ck_assert_str_eq(zone_of_freeze(probe), "none");
    {
        HICCUP_PROFILE_SCOPE("outer");
        {
            HICCUP_PROFILE_SCOPE_DYNAMIC("waiting for level 3");
            ck_assert_str_eq(zone_of_freeze(probe), "waiting for level 3");
        }
        fill_ring();
        ck_assert_str_eq(zone_of_freeze(probe), "outer");
    }
    ck_assert_str_eq(zone_of_freeze(probe), "none");
    probe_profile.stop(probe);
}
END_TEST

START_TEST(new_and_delete_are_counted)
{
    if (SANITIZED)
        test_skip("a sanitizer brings its own operator new");
    struct rig rig = rig_start("interval = 1s");
    RUN_OK(BUILD_DIR "/tests/support/profile/recorder/new_delete");
    json_t *report = rig_event(&rig, "performance_report", 0);
    ck_assert_int_eq(get_int(report, "frame_allocations"), 8);
    ck_assert_int_eq(get_int(report, "frame_frees"), 8);
    assert_float(report, "frame_allocated_memory", 255.0 / 1024);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_full_ring_is_counted_and_blames_no_bystander)
{
    struct rig rig = start();
    HICCUP_PROFILE_MESSAGE("the first event");
    usleep(10 * stall_us());
    fill_ring();
    end_frame();
    json_t *report = finish(&rig, 0);
    ck_assert_ptr_null(json_object_get(report, "worst_hiccup_zone"));
    ck_assert_int_eq(get_int(report, "hiccup_profile_losses"), 1);
    ck_assert_int_eq(trace_lost(trace_await(1), "full_rings"), 1);
    rig_stop(&rig);
}
END_TEST

static jmp_buf escape;

static void jump_out(void)
{
    HICCUP_PROFILE_FUNCTION();
    longjmp(escape, 1);
}

START_TEST(a_zone_that_never_ends_is_counted)
{
    struct rig rig = start();
    HICCUP_PROFILE_THREAD("main");
    {
        HICCUP_PROFILE_SCOPE("script");
        if (!setjmp(escape))
            jump_out();
    }
    HICCUP_PROFILE_FIBER_LEAVE();
    stall();
    end_frame();
    json_t *report = finish(&rig, 0), *trace = trace_await(1);
    assert_zone(report, "stall");
    ck_assert_int_eq(get_int(report, "hiccup_profile_losses"), 1);
    assert_path(trace, "jump_out", "main > script > jump_out");
    assert_path(trace, "stall", "main > stall");
    rig_stop(&rig);
}
END_TEST

static void *load(void *name)
{
    HICCUP_PROFILE_THREAD(name);
    HICCUP_PROFILE_SCOPE_DYNAMIC(test_printf("work of %s", (char *)name));
    return NULL;
}

START_TEST(threads_that_exit_keep_their_zones_and_hand_on_their_track)
{
    struct rig rig = start();
    for (unsigned i = 0; i < 2 * PROFILE_TRACKS; i++)
        run_thread(load, (void *)test_printf("loader %u", i));
    stall();
    ck_assert_uint_eq(memory()->tracks_used, 1);
    end_frame();
    assert_zone(finish(&rig, 0), "stall");
    json_t *trace = trace_await(1);
    assert_path(trace, "work of loader 0", "loader 0 > work of loader 0");
    assert_path(trace, "work of loader 127", "loader 127 > work of loader 127");
    assert_path(trace, "stall", test_printf("thread %d > stall", getpid()));
    rig_stop(&rig);
}
END_TEST

static void *wait_twice(void *barrier)
{
    HICCUP_PROFILE_FUNCTION();
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    return NULL;
}

START_TEST(threads_and_names_beyond_the_limits_are_counted)
{
    struct rig rig = start();
    stall();
    pthread_t threads[PROFILE_TRACKS + 2];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, COUNT_OF(threads) + 1);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, wait_twice, &barrier), 0);
    wait_twice(&barrier);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    /* Two are taken, and the first and the last number are not for the game. */
    for (unsigned i = 0; i < PROFILE_NAMES - 4 + 5; i++)
        HICCUP_PROFILE_FRAME(test_printf("mark %u", i));
    stall();
    end_frame();

    json_t *report = finish(&rig, 0), *trace = trace_await(1);
    assert_zone(report, "stall");
    ck_assert_int_eq(trace_lost(trace, "threads"), 3);
    ck_assert_int_eq(trace_lost(trace, "names"), 5);
    ck_assert_int_eq(get_int(report, "hiccup_profile_losses"), 8);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_name_outlives_its_library_and_is_not_added_twice)
{
    struct rig rig = start();
    const char *path = BUILD_DIR "/tests/support/profile/recorder/plugin.so";
    for (int i = 0; i < 3; i++) {
        void *library = dlopen(path, RTLD_NOW);
        ck_assert_msg(library, "%s", dlerror());
        ((void (*)(unsigned))dlsym(library, "plugin_stall"))(i == 2 ? stall_us() : 0);
        dlclose(library);
        ck_assert_ptr_null(dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    }
    ck_assert_uint_eq(memory()->name_count, 1);
    end_frame();
    assert_zone(finish(&rig, 0), "in the plug-in");
    rig_stop(&rig);
}
END_TEST

static void use_everything(const char *text)
{
    HICCUP_PROFILE_THREAD(text);
    HICCUP_PROFILE_FIBER_ENTER(text);
    {
        HICCUP_PROFILE_SCOPE_DYNAMIC(text);
        HICCUP_PROFILE_TAG(text, text);
        HICCUP_PROFILE_PLOT_CONFIG(text, HICCUP_PLOT_PERCENT);
        HICCUP_PROFILE_PLOT(text, 0.5);
        HICCUP_PROFILE_MESSAGE(text);
        HICCUP_PROFILE_FRAME(text);
        HICCUP_PROFILE_ALLOC(text, 1);
        HICCUP_PROFILE_FREE(text);
        if (text)
            usleep(stall_us());
    }
    HICCUP_PROFILE_FIBER_LEAVE();
}

START_TEST(plot_names_that_are_cut_to_the_same_text_share_a_format)
{
    struct rig rig = start();
    HICCUP_PROFILE_PLOT_CONFIG(test_printf("%0100d", 1), HICCUP_PLOT_PERCENT);
    HICCUP_PROFILE_PLOT(test_printf("%0100d", 2), 0.5);
    stall();
    end_frame();
    finish(&rig, 0);
    json_t *plot = json_array_get(trace_events(trace_await(1), "C", test_printf("%063d", 0)), 0);
    ck_assert_ptr_nonnull(get_member(get_member(plot, "args"), "percent"));
    rig_stop(&rig);
}
END_TEST

START_TEST(any_text_stays_text)
{
    struct rig rig = start();
    char text[1000] = "\"],\"traceEvents\":[\\\n\033[2J\xff";
    while (strlen(text) < sizeof text - 4)
        memcpy(text + strlen(text), "€", sizeof "€");
    errno = EDOM;
    use_everything(NULL);
    ck_assert_int_eq(errno, EDOM);
    use_everything(text);
    end_frame();
    const char *zone = get_text(finish(&rig, 0), "worst_hiccup_zone");
    assert_contains(zone, "\"],\"traceEvents\":[\\\n\033[2J\xef\xbf\xbd€");
    ck_assert_str_eq(zone + strlen(zone) - strlen("€€"), "€€");
    trace_slice(trace_await(1), zone);
    const char *list = RUN_OK(HICCUP, "trace");
    assert_contains(list, "€  -             game 1.0\n");
    assert_lacks(list, "\033");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_trace_is_exact_in_a_pipe_and_cannot_steer_a_terminal)
{
    struct rig rig = start();
    /* U+009B starts a control sequence, and JSON need not escape it. */
    use_everything("\xc2\x9bJ");
    end_frame();
    finish(&rig, 0);
    trace_await(1);
    const char *const *argv = ARGV(HICCUP, "trace", "--last", "-o", "-");
    const char *exact = process_run_ok(argv), *shown = process_run_on_terminal(argv);
    assert_contains(exact, "\"\xc2\x9bJ\"");
    assert_lacks(shown, "\xc2\x9b");
    ck_assert_uint_eq(count_occurrences(shown, "\ufffd"), count_occurrences(exact, "\xc2\x9b"));
    rig_stop(&rig);
}
END_TEST

START_TEST(zones_may_straddle_the_start_and_end_of_sessions)
{
    struct rig rig = rig_start(SETTINGS);
    HICCUP_PROFILE_THREAD("main");
    HICCUP_PROFILE_SCOPE("before any session");
    for (size_t session = 0; session < 2; session++) {
        begin_frame();
        use_everything("outside");
        hiccup_init("game", "1.0");
        begin_frame();
        HICCUP_PROFILE_SCOPE("past the shutdown");
        HICCUP_PROFILE_THREAD("main");
        HICCUP_PROFILE_ALLOC(&rig, 1);
        stall();
        end_frame();
        json_t *report = finish(&rig, session), *trace = trace_await(session + 1);
        assert_zone(report, "stall");
        ck_assert_int_eq(get_int(report, "frame_allocations"), 1);
        assert_path(trace, "stall", "main > past the shutdown > stall");
        ck_assert_int_eq(trace_lost(trace, "unbalanced_zones"), 0);
    }
    rig_stop(&rig);
}
END_TEST

/* In its own session, the child must not take the parent's number for the zone `stall`. */
static void play_in_child(void *unused)
{
    (void)unused;
    begin_frame();
    use_everything("not recorded");
    hiccup_init("child", "1.0");
    HICCUP_PROFILE_FRAME("the child's first name");
    begin_frame();
    stall();
    uint64_t ns = monotonic_ns() - frame_begin_ns;
    hiccup_frame_submit(ns, ns);
    hiccup_end_window();
}

START_TEST(a_forked_child_leaves_its_parent_alone_and_can_start_afresh)
{
    struct rig rig = start();
    stall();
    uint64_t head = memory()->tracks[0].head;
    ck_assert_int_eq(process_wait(process_fork(play_in_child, NULL)), 0);
    ck_assert_uint_eq(memory()->tracks[0].head, head);
    assert_zone(rig_event(&rig, "performance_report", 0), "stall");
    ck_assert_str_eq(get_text(get_member(trace_await(1), "otherData"), "app"), "child");
    hiccup_shutdown();
    rig_stop(&rig);
}
END_TEST

static void crash_after_a_hiccup(void *unused)
{
    play_in_child(unused);
    raise(SIGKILL);
}

START_TEST(the_hiccup_before_a_crash_is_saved)
{
    struct rig rig = rig_start(SETTINGS);
    ck_assert_int_eq(process_wait(process_fork(crash_after_a_hiccup, NULL)), 128 + SIGKILL);
    trace_slice(trace_await(1), "stall");
    rig_stop(&rig);
}
END_TEST

START_TEST(a_stuttering_game_saves_five_traces_and_then_only_a_record)
{
    struct rig rig = start();
    HICCUP_PROFILE_MESSAGE("recording");
    play_frames(200, MS(60));
    play_frames(1, MS(119));
    play_frames(1, MS(120));
    hiccup_end_window();
    finish(&rig, 0);
    rig_stop(&rig);
    ck_assert_uint_eq(trace_saved_count(), 6);
    assert_float(get_member(trace_await(6), "otherData"), "frame_time", 120);
}
END_TEST

START_TEST(traces_leave_room_for_reports_while_the_disk_stalls)
{
    rig_preload_faults(true);
    struct rig rig = start();
    rig_preload_faults(false);
    fill_ring();
    flush();
    ck_assert_int_eq(symlink("1", "disk-stalled"), 0);
    /* Each is a record, and so is worth a trace. */
    for (unsigned i = 0; i < 10; i++)
        hiccup_frame_submit(MS(21) << i, MS(21) << i);
    hiccup_end_window();
    WAIT_UNTIL(strstr(rig_log(), "left out a trace"));
    ck_assert_int_eq(unlink("disk-stalled"), 0);
    finish(&rig, 0);
    rig_stop(&rig);
    ck_assert_uint_ge(trace_saved_count(), 5);
}
END_TEST

START_TEST(scribbled_memory_loses_no_frame)
{
    struct rig rig = start();
    stall();
    struct proto_profile *shm = memory();
    uint64_t seed = 6;
    for (int round = 0; round < 3; round++) {
        proto_publish(&shm->tracks_used, round ? 2 : UINT32_MAX);
        proto_publish(&shm->pass_count, test_random(&seed));
        struct profile_track *track = &shm->tracks[0];
        for (size_t i = 0; i < PROFILE_RING_WORDS; i++)
            proto_publish(&track->ring[i], test_random(&seed));
        proto_publish(&track->head, test_random(&seed));
        proto_publish(&track->fiber, UINT32_MAX);
        proto_publish(&track->open_zone, UINT32_MAX);
        use_everything(NULL);
        play_frames(2, MS(60));
    }
    hiccup_end_window();
    ck_assert_int_eq(get_int(finish(&rig, 0), "present_samples_amount"), 6);
    trace_await(3);
    rig_stop(&rig);
}
END_TEST

static void assert_refused(struct outcome outcome, int status, const char *why)
{
    ck_assert_int_eq(outcome.status, status);
    assert_contains(outcome.err, why);
}

START_TEST(the_tool_lists_picks_and_explains)
{
    assert_contains(RUN_OK(HICCUP, "trace"), "No traces are saved");
    assert_refused(RUN(HICCUP, "trace", "--last", "-o", "none.json"), 1, "No traces are saved");
    ck_assert_int_ne(access("none.json", F_OK), 0);
    assert_refused(RUN(HICCUP, "trace", "-o", "none.json"), 2, "an ID or --last");
    assert_refused(RUN(HICCUP, "trace", "1", "--last"), 2, "not both");
    assert_refused(RUN(HICCUP, "trace", "last"), 2, "whole number");

    struct rig rig = start();
    for (int i = 0; i < 2; i++, begin_frame()) {
        use_everything(i ? "newer" : "older");
        end_frame();
    }
    finish(&rig, 0);
    trace_await(2);
    assert_lacks(test_keep(json_dumps(receiver_events(rig.receiver, NULL), 0)), "traceEvents");
    rig_stop(&rig);

    const char *list = RUN_OK(HICCUP, "trace");
    ck_assert(strstr(list, "older") && strstr(list, "newer") > strstr(list, "older"));
    assert_lacks(RUN_OK(HICCUP, "trace", "--last"), "older");
    assert_contains(RUN_OK(HICCUP, "trace", "--app", "other"), "No saved trace matches");
    json_t *first =
        test_keep(json_loads(RUN_OK(HICCUP, "trace", "--json"), JSON_DISABLE_EOF_CHECK, NULL));
    const char *id = test_printf("%lld", get_int(first, "id"));
    json_t *about = get_member(trace_parse(RUN_OK(HICCUP, "trace", id, "-o", "-")), "otherData");
    ck_assert_str_eq(get_text(about, "zone"), "older");
    assert_refused(RUN(HICCUP, "trace", "999"), 1, "no trace has the id 999");
    assert_refused(RUN(HICCUP, "trace", id, "-o", "/dev/full"), 1, "No space left");
}
END_TEST

START_TEST(the_list_of_traces_has_each_hiccups_cause_and_scene)
{
    struct rig rig = start();
    hiccup_set_string("scene", "harbour");
    use_everything("compile");
    hiccup_note_stall(HICCUP_CAUSE_SHADER, monotonic_ns() - frame_begin_ns);
    end_frame();
    hiccup_set_string("scene", "menu");
    finish(&rig, 0);
    json_t *about = get_member(trace_await(1), "otherData");
    ck_assert_str_eq(get_text(about, "cause"), "shader");
    ck_assert_str_eq(get_text(about, "scene"), "harbour");

    const char *heading = RUN_OK(HICCUP, "trace"), *row = strchr(heading, '\n') + 1;
    ck_assert_int_eq(strstr(row, "shader") - row, strstr(heading, "CAUSE") - heading);
    ck_assert_int_eq(strstr(row, "harbour") - row, strstr(heading, "SCENE") - heading);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, either_clock_names_the_stall, 0, 2);
    tcase_add_test(quick, allocations_are_summed_by_window_and_not_in_a_pause);
    tcase_add_test(quick, a_hiccup_on_the_gpu_alone_names_a_zone_too);
    tcase_add_test(quick, a_freeze_is_described_by_the_innermost_open_zone);
    tcase_add_test(quick, new_and_delete_are_counted);
    tcase_add_test(quick, a_full_ring_is_counted_and_blames_no_bystander);
    tcase_add_test(quick, a_zone_that_never_ends_is_counted);
    tcase_add_test(quick, threads_that_exit_keep_their_zones_and_hand_on_their_track);
    tcase_add_test(quick, threads_and_names_beyond_the_limits_are_counted);
    tcase_add_test(quick, a_name_outlives_its_library_and_is_not_added_twice);
    tcase_add_test(quick, plot_names_that_are_cut_to_the_same_text_share_a_format);
    tcase_add_test(quick, any_text_stays_text);
    tcase_add_test(quick, the_list_of_traces_has_each_hiccups_cause_and_scene);
    tcase_add_test(quick, a_trace_is_exact_in_a_pipe_and_cannot_steer_a_terminal);
    tcase_add_test(quick, zones_may_straddle_the_start_and_end_of_sessions);
    tcase_add_test(quick, a_forked_child_leaves_its_parent_alone_and_can_start_afresh);
    tcase_add_test(quick, the_hiccup_before_a_crash_is_saved);
    tcase_add_test(quick, a_stuttering_game_saves_five_traces_and_then_only_a_record);
    tcase_add_test(quick, traces_leave_room_for_reports_while_the_disk_stalls);
    tcase_add_test(quick, scribbled_memory_loses_no_frame);
    tcase_add_test(quick, the_tool_lists_picks_and_explains);
}
