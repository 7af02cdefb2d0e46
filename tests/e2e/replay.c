#include <math.h>

#include "common/base/buffer.h"
#include "tests/support/playtest.h"
#include "tests/support/rig.h"

#define SEEDS SOURCE_DIR "/tests/fuzz/seeds/capture/"
#define CAPTURES SHARED_DIR "/captures/"

#define REPLAY(...) parse_output(RUN_OK(HICCUP, "replay", "--json", __VA_ARGS__))

static void assert_fails(struct outcome outcome, int status, const char *cause)
{
    assert_contains(outcome.err, cause);
    ck_assert_int_eq(outcome.status, status);
    ck_assert_str_eq(outcome.out, "");
}

/* Frames of 10 ms with 4 on the CPU and 6 on the GPU. Every thousandth takes 100. */
static const char *write_long_capture(unsigned frames)
{
    struct buffer text = {0};
    buffer_add_text(&text, "FrameTime,CPUBusy,GPUBusy\n");
    for (unsigned i = 1; i <= frames; i++)
        buffer_add_text(&text, i % 1000 ? "10,4,6\n" : "100,4,6\n");
    test_write_file("long.csv", text.data);
    buffer_free(&text);
    return "long.csv";
}

static const struct {
    const char *file, *app, *cpu_time_source;
    int frames, gpu_frames;
    double played_s, max_cpu_ms;
} formats[] = {
    {SEEDS "presentmon1.csv", "game.exe", "interval", 3, 2, 1.416875, 1326.125},
    {SEEDS "presentmon2.csv", "game.exe", "measured", 2, 1, 0.09075, 80},
    {SEEDS "mangohud.csv", "mangohud", "interval", 3, 0, 0.10675, 80.5},
    {SEEDS "mangohud.csv.gz", "mangohud", "interval", 3, 0, 0.10675, 80.5},
    {SEEDS "unreal-csv-profiler.csv", "unreal-csv-profiler", "measured", 10, 10, 0.17, 4},
    {SEEDS "capframex.json", "game.exe", "measured", 3, 1, 0.10675, 80.5},
};

START_TEST(each_format_reaches_the_receiver)
{
    struct rig rig = rig_start("");
    json_t *summary = REPLAY(formats[_i].file), *end = rig_event(&rig, "session_end", 0);
    ck_assert_str_eq(get_text(summary, "app"), formats[_i].app);
    ck_assert_str_eq(get_text(end, "session_id"), get_text(summary, "session_id"));
    ck_assert_str_eq(get_text(end, "source"), "replay");
    ck_assert_str_eq(get_text(end, "end_reason"), "exit");
    ck_assert_str_eq(get_text(end, "cpu_time_source"), formats[_i].cpu_time_source);
    ck_assert_int_eq(get_int(end, "frames_tail"), formats[_i].frames);
    ck_assert_int_eq(get_int(end, "gpu_samples_amount"), formats[_i].gpu_frames);
    assert_float(end, "total_time", formats[_i].played_s);
    assert_float(end, "max_frame_time", formats[_i].max_cpu_ms);
    ck_assert_ptr_null(json_object_get(end, "system_used_memory"));
    rig_stop(&rig);
}

START_TEST(a_long_capture_through_a_pipe_loses_nothing)
{
    struct rig rig = rig_start("interval = 100.9s");
    const char *command = "cat $1 | \"$0\" replay --json -";
    json_t *summary = parse_output(RUN_OK("sh", "-c", command, HICCUP, write_long_capture(30005)));
    ck_assert_int_eq(get_int(summary, "reports"), 3);
    ck_assert_int_eq(get_int(summary, "hiccups"), 30);
    for (size_t i = 0; i < 3; i++) {
        json_t *report = rig_event(&rig, "performance_report", i);
        ck_assert_int_eq(get_int(report, "samples_amount"), 10000);
        ck_assert_int_eq(get_int(report, "gpu_samples_amount"), 10000);
        ck_assert_int_eq(get_int(report, "present_hiccups_in_thousand_frames"), 10);
        ck_assert_str_eq(get_text(report, "present_time_source"), "presented");
        assert_float(report, "mean_frame_time", 4);
        assert_float(report, "gpu_mean_frame_time", 6);
    }
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_tail"), 5);
    rig_stop(&rig);
}

START_TEST(options_label_the_session_and_set_its_target)
{
    struct rig rig = rig_start("[app:Mine]\nhiccup_multiplier = 3\ninterval = 100ms");
    const char *file = SEEDS "presentmon1.csv";
    json_t *summary = REPLAY("--app", "Mine", "--app-version", "1.2", "--target-fps", "30", file);
    assert_float(summary, "threshold_ms", 100);
    ck_assert_int_eq(get_int(summary, "hiccups"), 1);
    json_t *event = json_array_get(receiver_wait(rig.receiver, "performance_report", 1), 0);
    assert_float(get_member(event, "properties"), "hiccups_threshold", 100);
    json_t *app = get_member(get_member(event, "context"), "app");
    ck_assert_str_eq(get_text(app, "name"), "Mine");
    ck_assert_str_eq(get_text(app, "version"), "1.2");
    rig_stop(&rig);
}

START_TEST(the_summary_says_what_was_sent)
{
    struct rig rig = rig_start("");
    assert_contains(
        RUN_OK(HICCUP, "replay", SEEDS "presentmon1.csv"),
        "Capture     PresentMon CSV of game.exe, with GPU times\n"
        "Stream      pid 40, swap chain 0x00000000000000A0; --list shows all 2\n"
        "Frames      3 in 1.42 s: 2.1 fps, 1% low 0.8 fps\n"
        "Frame time  median 80.50 ms, 95th percentile 1326.12, 99th 1326.12, longest 1326.12\n"
        "Hiccups     2 over 50 ms\n"
        "Reports     0; session_end holds the last 3 frames");

    test_write_file("odd.csv", "Application,MsBetweenPresents,Dropped\n\033[2J,10,0\n"
                               "\033[2J,NA,0\n\033[2J,1");
    struct outcome outcome = RUN(HICCUP, "replay", "odd.csv");
    ck_assert_int_eq(outcome.status, 0);
    assert_lacks(outcome.out, "\033");
    assert_contains(outcome.err, "left out the last row, which is cut short");
    assert_contains(outcome.err, "left out 1 row with no frame time");
    rig_stop(&rig);
}

static const struct {
    const char *file, *times;
    json_int_t frames;
    double fps, p99_ms;
    json_int_t hiccups;
    const char *warning;
} answers[] = {
    {"mangohud-error-cell-first-column.csv", "presented", 10, 58.8, 80, 1, NULL},
    {"frameview-dropped-frames.csv", "presented", 30, 62.5, 16, 0,
     "27 of 30 presented frames never reached the screen"},
    {"frameview-dropped-frames.csv", "displayed", 3, 6.25, 160, 3, "27 of 30"},
    {"frameview-multi-frame-generation.csv", "presented", 40, 66.7, 59, 10,
     "--times displayed gives 40 frames, 66.7 fps, 99th percentile 15.00 ms, 0 hiccups"},
    {"frameview-multi-frame-generation.csv", "displayed", 40, 66.7, 15, 0, "10 hiccups"},
    {"presentmon-generated-rows.csv", "presented", 20, 50, 20, 0, "displayed gives 40 frames"},
    {"presentmon-generated-rows.csv", "displayed", 40, 100, 10, 0, "presented gives 20 frames"},
    {"fraps-frametimes.csv", "presented", 10, 58.8, 80, 1, NULL},
    {"mesa-overlay.txt", "presented", 10, 58.8, 80, 1, NULL},
    {"unreal-csv-profiler.csv", "presented", 10, 58.8, 80, 1, NULL},
};

START_TEST(each_kind_of_capture_gives_its_known_answer)
{
    struct rig rig = rig_start("");
    json_t *summary =
        REPLAY("--times", answers[_i].times, test_printf(SEEDS "%s", answers[_i].file));
    json_t *end = rig_event(&rig, "session_end", 0), *warnings = get_member(summary, "warnings");
    ck_assert_str_eq(get_text(summary, "times"), answers[_i].times);
    ck_assert_str_eq(get_text(end, "present_time_source"), answers[_i].times);
    ck_assert_int_eq(get_int(summary, "frames"), answers[_i].frames);
    ck_assert_int_eq(get_int(end, "frames_tail"), answers[_i].frames);
    ck_assert_double_eq_tol(json_number_value(get_member(end, "fps")), answers[_i].fps, 0.05);
    assert_float(summary, "p99_ms", answers[_i].p99_ms);
    ck_assert_int_eq(get_int(summary, "hiccups"), answers[_i].hiccups);
    ck_assert_int_eq(get_int(end, "present_hiccups_in_thousand_frames"), answers[_i].hiccups);
    if (answers[_i].warning)
        assert_contains(json_string_value(json_array_get(warnings, 0)), answers[_i].warning);
    else
        ck_assert_uint_eq(json_array_size(warnings), 0);
    rig_stop(&rig);
}

START_TEST(generated_frames_leave_cpu_and_gpu_times_whole)
{
    struct rig rig = rig_start("");
    const char *file = SEEDS "presentmon-generated-rows.csv";
    const char *summary = RUN_OK(HICCUP, "replay", file);
    assert_contains(summary, "Times       presented, without 20 generated frames\n");
    assert_contains(summary, "Warning     presented and displayed times disagree");
    json_t *end = rig_event(&rig, "session_end", 0);
    assert_float(end, "mean_frame_time", 6);
    assert_float(end, "gpu_frame_time_percentile_50", 18);

    REPLAY("--times", "displayed", file);
    end = rig_event(&rig, "session_end", 1);
    ck_assert_str_eq(get_text(end, "cpu_time_source"), "interval");
    ck_assert_int_eq(get_int(end, "gpu_samples_amount"), 20);
    assert_float(end, "gpu_mean_frame_time", 18);
    rig_stop(&rig);
}

START_TEST(skip_and_duration_choose_the_stretch)
{
    struct rig rig = rig_start("");
    const char *file = write_long_capture(3000);
    const char *summary = RUN_OK(HICCUP, "replay", "--skip", "9s", "--duration", "2090ms", file);
    assert_contains(summary,
                    "Stretch     9.00 s to 11.09 s, of 30.27 s\nFrames      200 in 2.09 s");
    ck_assert_int_eq(get_int(rig_event(&rig, "session_end", 0), "frames_total"), 200);
    assert_contains(RUN_OK(HICCUP, "replay", "--duration", "1min", file), "ends at 30.27 s");
    assert_fails(RUN(HICCUP, "replay", "--skip", "31", file), 1, "the stream lasts 30.27 s");
    assert_fails(RUN(HICCUP, "replay", "--skip", "-1", file), 2, "--skip takes a time");
    assert_fails(RUN(HICCUP, "replay", "--skip", "1:30", file), 2, "--skip takes a time");
    assert_fails(RUN(HICCUP, "replay", "--duration", "0", file), 2, "a time above 0");
    rig_stop(&rig);
}

/* Each is the third of four rows. Only the last two are not the game's. */
static const struct {
    const char *row;
    bool warns;
} stray_rows[] = {
    {"game.exe,40,#REF!,80", true},  {"game.exe,40,0xA1,80", true}, {"game.exe,40,,80", true},
    {"game.exe,4O,0xA0,80", true},   {"game.exe,,,80", true},       {"#N/A,#N/A,0x00A0,80", true},
    {"other.exe,41,0xB0,80", false}, {"dwm.exe,8,0x0,80", false},
};

START_TEST(a_row_of_the_same_program_in_another_stream_is_not_dropped_silently)
{
    struct rig rig = rig_start("");
    test_write_file("stray.csv",
                    test_printf("Application,ProcessID,SwapChainAddress,MsBetweenPresents,Dropped\n"
                                "game.exe,40,0xA0,10,0\ngame.exe,40,0xA0,10,0\n%s,0\n"
                                "game.exe,40,0xA0,10,0\n",
                                stray_rows[_i].row));
    json_t *summary = REPLAY("stray.csv"), *warnings = get_member(summary, "warnings");
    ck_assert_int_eq(get_int(summary, "frames"), 3);
    ck_assert_uint_eq(json_array_size(warnings), stray_rows[_i].warns);
    if (stray_rows[_i].warns)
        ck_assert_str_eq(
            json_string_value(json_array_get(warnings, 0)),
            "left out 1 row of the same program in another stream (see --list), at line 4");
    rig_stop(&rig);
}

START_TEST(an_interval_that_stands_for_a_missing_cpu_time_is_named)
{
    struct rig rig = rig_start("");
    test_write_file("gap.csv", "FrameTime,CPUBusy,GPUBusy\n10,4,6\n80,NA,6\n10,4,6\n");
    assert_contains(RUN_OK(HICCUP, "replay", "gap.csv"),
                    "Warning     the interval stands for the missing CPU time of 1 frame\n");
    assert_float(rig_event(&rig, "session_end", 0), "max_frame_time", 80);
    rig_stop(&rig);
}

START_TEST(json_is_read_in_less_memory_than_its_size)
{
    test_needs_plain_build();
    static const char *const arrays[] = {"TimeInSeconds", "MsBetweenPresents", "GpuActive"};
    struct buffer text = {0};
    buffer_add_text(&text, "{\"Runs\":[{\"CaptureData\":{\"Dropped\":[]");
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        buffer_printf(&text, ",\"%s\":[8", arrays[i]);
        for (unsigned frame = 1; frame < 250000; frame++)
            buffer_add_text(&text, ",16.666666666666668");
        buffer_add_text(&text, "]");
    }
    buffer_add_text(&text, "}}]}");
    ck_assert_uint_gt(text.size, 12 * MIB);
    test_write_file("large.json", text.data);
    buffer_free(&text);
    const char *command = "ulimit -d 8192 && exec \"$0\" replay --list --json large.json";
    ck_assert_str_eq(RUN_OK("sh", "-c", command, HICCUP), "{\"frames\":250000,\"chosen\":true}\n");
}

START_TEST(a_faulty_capture_sends_nothing)
{
    struct rig rig = rig_start("");
    const char *file = SEEDS "presentmon1.csv";
    test_write_file("bad.csv", "MsBetweenPresents\n10\n11\ntwelve\n");
    assert_fails(RUN(HICCUP, "replay", "bad.csv"), 1, "bad.csv:4: MsBetweenPresents is \"twelve\"");
    assert_fails(RUN(HICCUP, "replay", HICCUP), 1, "this is not text");
    assert_fails(RUN(HICCUP, "replay", "/dev/null"), 1, "it is empty");
    assert_fails(RUN(HICCUP, "replay", "."), 1, "Is a directory");
    assert_fails(RUN(HICCUP, "replay", "--process", "x", file), 1, "game.exe");
    assert_fails(RUN(HICCUP, "replay", "--times", "displayed", file), 1, "no displayed times");
    assert_fails(RUN(HICCUP, "replay", "--times", "seen", file), 2, "presented or displayed");
    assert_fails(RUN(HICCUP, "replay", SEEDS "mangohud-sampled-16ms-uptime-rows.csv"), 1,
                 "log_interval=0");
    ck_assert_str_eq(RUN_OK(HICCUP, "events", "--json"), "");
    rig_stop(&rig);
}

START_TEST(without_a_daemon_it_only_lists)
{
    const char *file = SEEDS "presentmon1.csv";
    assert_fails(RUN(HICCUP, "replay", file), 1, "no daemon is running");
    assert_fails(RUN(HICCUP, "replay", "none.csv"), 1, "none.csv: cannot read it: No such file");
    assert_fails(RUN(HICCUP, "replay"), 2, "name one capture file");
    assert_fails(RUN(HICCUP, "replay", "--app=", file), 2, "--app needs a value");
    assert_contains(RUN_OK(HICCUP, "replay", "--list", file),
                    "*         3       40  0x00000000000000A0  game.exe\n"
                    "          4        8  0x00000000000000B0  dwm.exe\n");
    ck_assert_str_eq(RUN_OK(HICCUP, "replay", "--list", "--json", "--pid", "8", file),
                     "{\"process\":\"game.exe\",\"pid\":40,\"swap_chain\":\"0x00000000000000A0\","
                     "\"frames\":3,\"chosen\":false}\n"
                     "{\"process\":\"dwm.exe\",\"pid\":8,\"swap_chain\":\"0x00000000000000B0\","
                     "\"frames\":4,\"chosen\":true}\n");
    ck_assert_str_eq(RUN_OK(HICCUP, "replay", "--list", "--json", SEEDS "mangohud.csv"),
                     "{\"frames\":3,\"chosen\":true}\n");
}

START_TEST(it_says_when_it_is_turned_off)
{
    struct rig rig = rig_start("[app:off]\nenabled = false");
    const char *file = SEEDS "mangohud.csv";
    assert_fails(RUN(HICCUP, "replay", "--app", "off", file), 1, "enabled = false for off");
    setenv("DO_NOT_TRACK", "1", 1);
    assert_fails(RUN(HICCUP, "replay", file), 1, "DO_NOT_TRACK is set");
    rig_stop(&rig);
}

/* The capture takes hundreds of flushes and thousands of reports, and the first report ends it. */
START_TEST(it_says_when_the_daemon_goes_away)
{
    struct rig rig = rig_start("interval = 100ms");
    pid_t pid = process_start(ARGV(HICCUP, "replay", write_long_capture(500000)), "out", "err");
    rig_event(&rig, "performance_report", 0);
    rig_kill_daemon(&rig);
    ck_assert_int_eq(process_wait(pid), 1);
    assert_contains(test_read_file("err"), "the daemon went away after ");
    assert_contains(test_read_file("err"), " of 500000 frames");
    rig_stop(&rig);
}

static void assert_replays_to(const struct rig *rig, size_t index, char *row)
{
    /* The row's columns: each one's name in the summary, and in session_end if that differs. */
    static const char *const keys[][2] = {
        {"frames", "frames_tail"},
        {"played_s", "total_time"},
        {"fps"},
        {"p50_ms", "present_frame_time_percentile_50"},
        {"p95_ms", "present_frame_time_percentile_95"},
        {"p99_ms", "present_frame_time_percentile_99"},
        {"worst_ms", "present_max_frame_time"},
        {"hiccups", "present_hiccups_in_thousand_frames"},
        {"fps_1_percent_low"},
    };
    const char *file = test_printf(CAPTURES "%s", strsep(&row, "\t"));
    char *stream = strsep(&row, "\t");
    strsep(&stream, "/");
    const char *pid = strsep(&stream, "/");
    json_t *summary = pid ? REPLAY("--pid", pid, "--swap-chain", stream, file) : REPLAY(file);
    json_t *end = rig_event(rig, "session_end", index);

    strsep(&row, "\t");
    for (size_t i = 0; row && i < COUNT_OF(keys); i++) {
        double want = strtod(row, &row);
        double told = json_number_value(get_member(summary, keys[i][0]));
        double sent = json_number_value(get_member(end, keys[i][keys[i][1] != NULL]));
        ck_assert_msg(fabs(told - want) < 1e-4 && fabs(sent - want) < 1e-4,
                      "%s, row %zu: %s is %f and %f, not %f", file, index, keys[i][0], told, sent,
                      want);
    }
    ck_assert_str_eq(row, "");
}

START_TEST(real_captures_give_their_known_statistics)
{
    test_needs_file(CAPTURES "EXPECTED.tsv");
    struct rig rig = rig_start("interval = 1h\nsamples = false");
    char *rows = test_keep(xstrdup(test_read_file(CAPTURES "EXPECTED.tsv")));
    strsep(&rows, "\n");
    size_t count = 0;
    for (char *row; (row = strsep(&rows, "\n")) && *row; count++)
        assert_replays_to(&rig, count, strsep(&row, "\r"));
    ck_assert_uint_gt(count, 0);
    assert_fails(RUN(HICCUP, "replay", CAPTURES "mangohud-us-sampled-glxgears.csv"), 1,
                 "log_interval=0");
    rig_stop(&rig);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, each_format_reaches_the_receiver, 0, COUNT_OF(formats));
    tcase_add_test(quick, a_long_capture_through_a_pipe_loses_nothing);
    tcase_add_test(quick, options_label_the_session_and_set_its_target);
    tcase_add_test(quick, the_summary_says_what_was_sent);
    tcase_add_loop_test(quick, each_kind_of_capture_gives_its_known_answer, 0, COUNT_OF(answers));
    tcase_add_test(quick, generated_frames_leave_cpu_and_gpu_times_whole);
    tcase_add_test(quick, skip_and_duration_choose_the_stretch);
    tcase_add_loop_test(quick, a_row_of_the_same_program_in_another_stream_is_not_dropped_silently,
                        0, COUNT_OF(stray_rows));
    tcase_add_test(quick, an_interval_that_stands_for_a_missing_cpu_time_is_named);
    tcase_add_test(quick, json_is_read_in_less_memory_than_its_size);
    tcase_add_test(quick, a_faulty_capture_sends_nothing);
    tcase_add_test(quick, without_a_daemon_it_only_lists);
    tcase_add_test(quick, it_says_when_it_is_turned_off);
    tcase_add_test(quick, it_says_when_the_daemon_goes_away);
    tcase_add_test(quick, real_captures_give_their_known_statistics);
}
