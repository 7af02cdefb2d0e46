#include <zlib.h>

#include "cli/capture/summary.h"
#include "common/base/sort.h"
#include "tests/support/test.h"

#define PRESENTMON "Application,ProcessID,SwapChainAddress,MsBetweenPresents,Dropped\n"
#define MANGOHUD "os,cpu\nLinux,CPU\nfps,frametime,elapsed\n"
#define GENERATED                                                                              \
    "FrameType,TimeInQPC,MsBetweenPresents,MsBetweenDisplayChange,MsUntilDisplayed,MsCPUBusy," \
    "MsGPUBusy\n"
#define FRAPS "Frame, Time (ms)\n"
#define MESA "device, format, fps, frame_timing(us)\n"
#define UNREAL "EVENTS,FrameTime,GameThreadTime,GPUTime\n"

static struct capture *read_bytes(const char *bytes, size_t size, const char **cause)
{
    struct buffer why = {0};
    FILE *file = fmemopen((void *)bytes, size, "r");
    struct capture *capture = capture_read(file, "file", &why);
    fclose(file);
    *cause = test_printf("%s", buffer_text(&why));
    buffer_free(&why);
    return test_keep(capture);
}

static struct capture *read_text(const char *text)
{
    const char *cause;
    struct capture *capture = read_bytes(text, strlen(text), &cause);
    ck_assert_msg(capture, "%s", cause);
    return capture;
}

static const char *refusal(const char *text)
{
    const char *cause;
    ck_assert_ptr_null(read_bytes(text, strlen(text), &cause));
    return cause;
}

static int add_frame(void *context, const struct capture_frame *frame)
{
    buffer_printf(context, "%.9g", (double)frame->interval_ns / 1e6);
    if (frame->cpu_ns != CAPTURE_UNKNOWN)
        buffer_printf(context, "c%.9g", (double)frame->cpu_ns / 1e6);
    if (frame->gpu_ns != CAPTURE_UNKNOWN)
        buffer_printf(context, "g%.9g", (double)frame->gpu_ns / 1e6);
    buffer_add_text(context, " ");
    return 0;
}

/* Each as its interval, then c and g before the CPU and GPU times that are known, in ms. */
static const char *frames_in(struct capture_view view)
{
    struct buffer text = {0};
    ck_assert_int_eq(view_each(&view, add_frame, &text), 0);
    if (!text.size)
        return "none";
    buffer_truncate(&text, text.size - 1);
    return test_keep(text.data);
}

static const char *frames_of(const struct capture *capture, struct capture_choice choice)
{
    const struct capture_stream *stream = capture_choose(capture, &choice);
    return stream ? frames_in((struct capture_view){.capture = capture, .stream = stream}) : "none";
}

#define VIEW(read, ...) \
    ((struct capture_view){.capture = (read), .stream = (read)->streams, __VA_ARGS__})

#define FRAMES(capture, ...) frames_of(capture, (struct capture_choice){__VA_ARGS__})

static const struct {
    const char *text, *frames;
} readings[] = {
    /* Each format. */
    {PRESENTMON "a,1,0x1,10.5,0\na,1,0x1,80.25,1\n", "10.5 80.25"},
    {"msGPUActive,MSBETWEENPRESENTS\n30.0,10.0\n", "10g30"},
    {"ProcessID,CPUBusy,CPUWait,GPUBusy\n1,8.25,2.0,4.5\n1,NA,2.0,1\n", "10.25c8.25g4.5"},
    {"FrameTime,CPUBusy,CPUWait,GPUBusy\n10,7,1,4\n11,NA,NA,NA\n", "10c7g4 11"},
    {"MsBetweenPresents,MsCPUBusy,MsCPUWait,MsGPUTime,MsGPUBusy\n10,7,1,9,4\n", "10c7g4"},
    {"//GameName=a, \"b\n//GPU #=1\n" PRESENTMON "a,1,0x1,10.5,0\n", "10.5"},
    {MANGOHUD "100,10,10000000\n12.5,80,90000000\n62.5,16,106000000\n", "10 80 16"},
    {MANGOHUD "100,10000,10000000\n60,80000,90000000\n62.5,16000,106000000\n", "10 80 16"},
    {"{\"Runs\": [{\"CaptureData\": {\"MsBetweenPresents\": [10, null, 11], \"CpuActive\": null,\n"
     "\"GpuActive\": [4, 5, \"NaN\"]}}, null, {\"CaptureData\": {\"MsBetweenPresents\": [12],\n"
     "\"CpuActive\": [6]}}]}",
     "10g4 11 12c6"},
    {FRAPS "  1,  0.000\n  2, 10.500\n  3, 90.750\n" FRAPS "1, 0.000\n2, 11.000\n",
     "10.5 80.25 11"},
    {MESA "0, 0, 95.24, 10500\n0, 0, 12.46, 80250\n0, 0, 0.00, 300000000", "10.5 80.25 300000"},
    {"fps, frame, frame_timing(us)\n, 100.00, 2, 10000\n, 12.50, 1, 80000\n", "10 80"},
    {"frame, frame_timing(us)\n2, 10000\n1, 80000\n", "10 80"},
    {UNREAL ",10,4,7\n[Load],80,5,8,1.5\n" UNREAL "[HasHeaderRowAtEnd],1,[a],\"b,c\"",
     "10c4g7 80c5g8"},
    {"EVENTS,FrameTime\n,10\n,11.0,4\n,12.0,5,8\n" UNREAL "[HasHeaderRowAtEnd],1\n",
     "10 11c4 12c5g8"},
    {"FrameTime,GameThreadTime\n10,4\n[platform],Linux\n", "10c4"},
    /* As tools leave them. */
    {MANGOHUD "100,10,10000000\n100,10,50000000\n20,50,70000000\n100,10,80000000\n100,10,"
              "90000000\n100,10,100000000\n",
     "10 10 50 10 10 10"},
    {MANGOHUD "100,10,0\n12.5,80,10000000\n62.5,16,90000000\n", "10 80 16"},
    {"MsBetweenPresents,GPUBusy,CPUBusy\n10,0,0\n11,0.0,2\n", "10c0 11c2"},
    {PRESENTMON "a,1,0x1,NA,0\na,1,0x1,-1,0\na,1,0x1,4e6,0\na,1,0x1,0,0\na,1\n", "0"},
    {PRESENTMON "a,1,0x1,10.5,0,extra,\"x\"\na,1,0x1,11.5,0\n", "10.5 11.5"},
    {PRESENTMON "Papers, Please,1,0x1,10.5,0\n", "10.5"},
    {PRESENTMON "a,1,0x1,10,0\nProcessID,MsBetweenPresents,SwapChainAddress\n1,11,0x1\n", "10 11"},
    {PRESENTMON "a,1,0x1,10.5,0\na,1,0x1,11.5,0", "10.5 11.5"},
    {PRESENTMON "a,1,0x1,10.5,0\na,1,0x1,1\n", "10.5"},
    {"MsBetweenPresents\n10.5\n11.5", "10.5 11.5"},
    /* As spreadsheets save them. */
    {"sep=;\r\nProcessID;MsBetweenPresents\r\n1;10,5\r\n;\r\n1;1.326,25\r\n", "10.5 1326.25"},
    {"\xef\xbb\xbf\"ProcessID\"\t Ms Between Presents \r1\t 1 326.5 \r1\t1.05E+01\r",
     "1326.5 10.5"},
    {"Note,MsBetweenPresents\n\"a,\n\"\"b\"\"\",\"1,326.5\"\n# c\nTotal,1326.5\n", "1326.5"},
    {"Frame;Time (ms)\n1;0\n2;990,5\n3;1.001,25\n", "990.5 10.75"},
    {"GPUBusy,MsBetweenPresents\n#DIV/0!,10\n#WERT!,11\n####,12\nErr:502,13\n1,14\n",
     "10 11 12 13 14g1"},
    {"MsBetweenPresents\n10,5\n16,667\n", "10.5 16.667"},
    {MANGOHUD "100,10,1E+11\n100,10,1E+11\n100,10,1E+11\n100,10,1.0003E+11\n", "10 10 10 10"},
};

START_TEST(a_capture_gives_its_frames)
{
    ck_assert_str_eq(FRAMES(read_text(readings[_i].text), 0), readings[_i].frames);
}

static const struct {
    const char *text, *cause;
} refusals[] = {
    {"Application,ProcessID,SwapChainAddress,MsBetweenPres?nts,Dropped\na,1,0x1,10,0\n"
     "a,1,0x1,80,0\n\n" PRESENTMON "a,1,0x1,10,0\n",
     "frames stand above this header"},
    {"", "file: it is empty"},
    {" \r\n\n", "file: it is empty"},
    {"\xff\xd8\xff\xe0", "file: this is not text"},
    {"name,age\nAda,36\n", "file: this is no capture from PresentMon"},
    {"frametime\n16000\n", "FrameTime beside ProcessID or fps"},
    {PRESENTMON, "file: it holds no frames"},
    {PRESENTMON "a,1,0x1,1", "file: it holds no frames: it is cut short in its first row"},
    {PRESENTMON "a,1,0x1,fast,0\n", "file:2: MsBetweenPresents is \"fast\", which is not a number"},
    {PRESENTMON "a,1,0x1,1 0,0\n", "file:2: MsBetweenPresents is \"1 0\""},
    {PRESENTMON "a,1,0x1,10,5,0\n", "file:2: 6 cells stand under 5 names"},
    {PRESENTMON "a,1,0x1,1.5,0\na,1,0x1,\"1,326\",0\n", "file:3: MsBetweenPresents is \"1,326\""},
    {PRESENTMON "\"a,1,0x1,10,0\na,1,0x1,10,0\n", "file:2: a quote opens here and is not closed"},
    {PRESENTMON "a,1,0x1,10,0\na,b,fps,frametime\n", "file:3: a capture in another format"},
    {MANGOHUD "60,16667,1000\n60,16667,100001000\n60,16667,200001000\n",
     "a sample every 100 ms, not each frame, so it cannot give hiccup counts; record it again "
     "with log_interval=0"},
    {MANGOHUD "60,16.7,0\n60,16.7,20000000\n60,16.7,40000000\n", "log_interval=0"},
    {FRAPS "1, 16.5\n2, 16.25\n", "file:3: Time (ms) falls from 16.5 to 16.25"},
    {MESA "0, 0, 60.00, 500000\n", "file:2: this row of Mesa's overlay sums 30 frames"},
    {MESA "0, 0, 60.00, 16667\n0, 0, 125.00, 16000\n", "fps_sampling_period=0"},
    {"frame, frame_timing(us)\n1, 10000\n2, 20000\n", "sums 2 frames"},
    {UNREAL ",10,5,4,5,7,5\n", "file:2: 7 cells stand under 4 names"},
    {"frame_timing(us)\n500000\n", "has neither fps nor frame"},
    {"\x1f\x8b\x08", "its gzip data is cut short or damaged"},
    {"{\"Runs\": []} {}", "its JSON is cut short or damaged"},
    {"{\"Runs\": [{\"CaptureData\": {\"MsBetweenPresents\": [10 11]}}]}", "or damaged"},
    {MANGOHUD "NA,16,0\n", "no row has an fps"},
    {"{\"Runs\": [{\"CaptureData\": {\"MsBetweenPresents\": [10, 1", "its JSON is cut short"},
    {"{\"Runs\": null}", "it has no list of Runs"},
    {"{\"Runs\": [{\"CaptureData\": null}]}", "it holds no frames"},
    {"{\"Runs\": [{\"CaptureData\": {\"MsBetweenPresents\": [[]]}}]}", "other than a number"},
};

START_TEST(a_refusal_names_the_cause)
{
    assert_contains(refusal(refusals[_i].text), refusals[_i].cause);
}

START_TEST(a_file_cut_anywhere_gives_only_whole_rows)
{
    static const char *const files[] = {
        PRESENTMON "a,1,0x1,10.25,0\na,1,0x1,80.25,0\n\"a\",1,0x1,16.75,0\n",
        "ProcessID,MsBetweenPresents\n1,10.25\n1,80.25\n1,16.75\n",
    };
    const char *text = files[_i], *cause;
    size_t first_row =
        (size_t)(strstr(text, "10.25") - text) + strcspn(strstr(text, "10.25"), "\n");
    for (size_t size = first_row; size <= strlen(text); size++) {
        /* A power cut can leave zeros where the rest should be. */
        char padded[256] = "";
        memcpy(padded, text, size);
        const struct capture *capture = read_bytes(padded, size + size % 2 * 9, &cause);
        ck_assert_msg(capture, "cut at %zu: %s", size, cause);
        size_t rows = 0;
        for (size_t i = first_row; i <= size; i++)
            rows += text[i] == '\n';
        static const char *const want[] = {"", "10.25", "10.25 80.25", "10.25 80.25 16.75"};
        ck_assert_str_eq(FRAMES(capture, 0), want[rows]);
        ck_assert_int_eq(capture->cut_short, text[size - 1] != '\n' && text[size] != '\n');
    }
}

static const struct {
    const char *text, *frames;
    enum omission omission;
    uint64_t rows, first_line;
} omissions[] = {
    {PRESENTMON "a,1,0x1,10,0\na,1,0x1,#REF!,0\n", "10", OMISSION_NO_TIME, 1, 3},
    {PRESENTMON "#a,1,0x1,80,0\na,1,0x1,10,0\n\nTotal:,1,0x1,10\n", "10", OMISSION_REMARK, 2, 2},
    {FRAPS "1,0\n2,10\n4,30\n5,41\n", "10 11", OMISSION_NO_TIME, 1, 4},
    {FRAPS "1,0\n2,10\n3,#REF!\n4,30\n5,41\n", "10 11", OMISSION_NO_TIME, 2, 4},
    {MESA "0, 0, 100.00, 10000\n0, 0, 100.00, 100\n", "10", OMISSION_CONTRADICTED, 1, 3},
    {MANGOHUD "0.0005,2e6,5000000\n100,10,15000000\n", "10", OMISSION_CONTRADICTED, 1, 4},
    {MANGOHUD "100,10,10000000\n100,10,20000000\n2,500,30000000\n100,10,40000000\n", "10 10 10",
     OMISSION_CONTRADICTED, 1, 6},
    {MANGOHUD "100,10,10000000\n100,10,20000000\n100,10,530000000\n100,10,540000000\n", "10 10 10",
     OMISSION_CONTRADICTED, 1, 6},
};

START_TEST(a_row_that_is_left_out_is_counted)
{
    const struct capture *capture = read_text(omissions[_i].text);
    ck_assert_str_eq(FRAMES(capture, 0), omissions[_i].frames);
    const struct omitted *omitted = &capture->omitted[omissions[_i].omission];
    ck_assert_uint_eq(omitted->rows, omissions[_i].rows);
    ck_assert_uint_eq(omitted->first_line, omissions[_i].first_line);
}

static const struct {
    const char *text, *presented, *displayed;
    uint64_t dropped, generated;
} screens[] = {
    {"Dropped,MsBetweenPresents,MsBetweenDisplayChange\n0,9,0\n1,10,0\n0,11,21\n", "9 10 11", "21",
     1, 0},
    {"FrameTime,CPUBusy,DisplayedTime\n10,4,21\n11,5,NA\n", "10c4 11c5", "21c4", 1, 0},
    {"MsBetweenPresents,MsBetweenDisplayChange\n10,0\n11,NA\n", "10 11", "none", 0, 0},
    {"{\"Runs\": [{\"CaptureData\": {\"Dropped\": [true, false], \"MsBetweenPresents\": [10, 11],"
     "\"MsBetweenDisplayChange\": [0, 21]}}]}",
     "10 11", "21", 1, 0},
    {"FrameTime,CPUBusy,DisplayedTime\n0,0,10\n20,6,10\n", "20c6", "10 10", 0, 1},
    /* Generated frames that are presents of their own. */
    {GENERATED
     "Intel XeSS-FG,1,10,10,5,0,0\nApplication,2,10,10,5,6,18\nIntel XeSS-FG,3,7,7,5,0,0\n"
     "Intel XeSS-FG,4,7,7,5,0,0\nApplication,5,8,8,5,6,18\n",
     "20c6g18 22c6g18", "10 10g18 7 7 8g18", 0, 3},
    /*
     * Generated frames that share a present: before it, after it, and as PresentMon 2.4 times them.
     */
    {GENERATED "AMD AFMF,1,20,10,5,0,0\nApplication,1,20,10,15,6,18\n", "20c6g18", "10 10g18", 0,
     1},
    {GENERATED "Application,1,20,10,5,6,18\nAMD AFMF,1,20,10,15,0,0\nApplication,2,21,11,5,6,18\n",
     "20c6g18 21c6g18", "10g18 10 11g18", 0, 1},
    {GENERATED "AMD AFMF,1,20,10,5,0,0\nApplication,1,20,20,15,6,18\n", "20c6g18", "10 10g18", 0,
     1},
};

START_TEST(presented_and_displayed_frames_each_count_once)
{
    const struct capture *capture = read_text(screens[_i].text);
    ck_assert_str_eq(frames_in(VIEW(capture)), screens[_i].presented);
    ck_assert_str_eq(frames_in(VIEW(capture, .displayed = true)), screens[_i].displayed);
    struct view_counts counts;
    ck_assert_int_eq(view_count(&VIEW(capture), &counts), 0);
    ck_assert_uint_eq(counts.dropped, screens[_i].dropped);
    ck_assert_uint_eq(counts.generated, screens[_i].generated);
}

START_TEST(a_stretch_holds_the_frames_that_start_in_it)
{
    const struct capture *capture = read_text("MsBetweenPresents\n10\n20\n30\n40\n");
    ck_assert_str_eq(frames_in(VIEW(capture, .duration_ns = MS(30))), "10 20");
    ck_assert_str_eq(frames_in(VIEW(capture, .skip_ns = MS(30))), "30 40");
    ck_assert_str_eq(frames_in(VIEW(capture, .skip_ns = MS(5), .duration_ns = MS(26))), "20 30");
    ck_assert_str_eq(frames_in(VIEW(capture, .skip_ns = MS(61))), "none");
}

#define LOGGED_FRAMES 300

/*
 * A game with that frame time and jitter, as MangoHud logs it: by a timer that overshoots by 0.1
 * ms, or, if `interval_ms` is 0, in each frame and up to `delay_ms` late.
 */
static const char *mangohud_log(uint64_t seed, double frame_ms, double jitter_ms,
                                double interval_ms, double delay_ms)
{
    struct buffer text = {0};
    buffer_add_text(&text, MANGOHUD);
    double now_ms = 0, timer_ms = 0, last_ms = frame_ms;
    for (int i = 0; i < LOGGED_FRAMES; i++) {
        double ms = frame_ms + jitter_ms * ((double)test_random_below(&seed, 2001) / 1000 - 1);
        ms += i == LOGGED_FRAMES / 2 ? 100 : 0;
        now_ms += ms;
        while (interval_ms > 0 && timer_ms < now_ms) {
            buffer_printf(&text, "%g,%g,%.0f\n", 1000 / last_ms, last_ms, timer_ms * 1e6);
            timer_ms += interval_ms + 0.1;
        }
        double logged_ms = now_ms + delay_ms * (double)test_random_below(&seed, 1000) / 1000;
        if (interval_ms == 0)
            buffer_printf(&text, "%g,%g,%.0f\n", 1000 / ms, ms, logged_ms * 1e6);
        last_ms = ms;
    }
    return test_keep(text.data);
}

START_TEST(a_sampled_log_is_refused_at_any_interval_and_a_log_of_frames_is_not)
{
    static const double frames_ms[] = {6.944, 11.111, 16.1, 16.667, 25, 33.333};
    static const double intervals_ms[] = {1, 7, 11, 16, 17, 25, 33, 100};
    static const double jitters_ms[] = {0, 0.05, 0.5, 4};
    uint64_t seed = (uint64_t)_i;
    for (size_t i = 0; i < COUNT_OF(frames_ms); i++) {
        double frame_ms = frames_ms[i], jitter_ms = jitters_ms[_i];
        for (size_t j = 0; j < COUNT_OF(intervals_ms); j++) {
            assert_contains(refusal(mangohud_log(seed, frame_ms, jitter_ms, intervals_ms[j], 0)),
                            "log_interval=0");
        }
        for (int delay_ms = 0; delay_ms <= 1; delay_ms++)
            ck_assert_uint_eq(
                read_text(mangohud_log(seed, frame_ms, jitter_ms, 0, delay_ms))->streams->frames,
                LOGGED_FRAMES);
    }
}

START_TEST(a_mangohud_log_that_cannot_be_checked_says_so)
{
    assert_contains(read_text("fps,frametime\n100,10\n100,10\n")->doubt, "may be samples");
    ck_assert_ptr_null(read_text(MANGOHUD "100,10,10000000\n100,10,20000000\n")->doubt);
}

START_TEST(a_last_row_that_is_cut_is_left_out_in_each_format)
{
    static const char *const files[] = {
        FRAPS "1, 0.000\n2, 10.000\n3, 20.0",
        MESA "0, 0, 100.00, 10000\n0, 0, 100.00, 100",
        "frame, frame_timing(us)\n1, 10000\n1, 100",
        "EVENTS,FrameTime\n,10.0,1\n,1",
    };
    const struct capture *capture = read_text(files[_i]);
    ck_assert_str_eq(FRAMES(capture, 0), "10");
    ck_assert(capture->cut_short);
}

START_TEST(gzip_is_read_whole_or_refused)
{
    static const char *const members[] = {"MsBetweenPresents\n10\n1", "1\n12\n"};
    uint8_t packed[256];
    size_t size = 0, first_size = 0;
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        z_stream stream = {.next_in = (Bytef *)members[i],
                           .avail_in = (uInt)strlen(members[i]),
                           .next_out = packed + size,
                           .avail_out = sizeof packed / 2};
        ck_assert_int_eq(deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
        ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
        first_size = size;
        size += stream.total_out;
        deflateEnd(&stream);
    }
    const char *cause;
    ck_assert_str_eq(FRAMES(read_bytes((char *)packed, size, &cause), 0), "10 11 12");
    for (size_t cut = 1; cut < size; cut++)
        ck_assert(cut == first_size || !read_bytes((char *)packed, cut, &cause));
    packed[size - 5] ^= 1;
    ck_assert_ptr_null(read_bytes((char *)packed, size, &cause));
    assert_contains(cause, "its gzip data is cut short or damaged");
}

START_TEST(json_cut_anywhere_is_refused)
{
    static const char text[] =
        "{\"a\": [{\"b\\\"\": \"]\"}, []], \"Runs\": [{\"CaptureData\":\n"
        "{\"MsBetweenPresents\": [10.5]}}], \"Info\": {\"ProcessName\": \"sp\\u00e9l\"}}";
    ck_assert_str_eq(FRAMES(read_text(text), .process = "spél"), "10.5");
    for (int size = 1; size < (int)strlen(text); size++)
        assert_contains(refusal(test_printf("%.*s", size, text)), "its JSON is cut short");
}

/* The line comes in pieces, and with some paddings a cut meets a surrogate pair. */
START_TEST(json_in_one_long_line_of_utf16_is_read)
{
    static const uint16_t head[] = u"\ufeff{\"a\":[",
                          item[] = u"\"\U0001f600\U0001f600\U0001f600\",";
    static const uint16_t tail[] =
        u"0],\"Runs\":[{\"CaptureData\":{\"MsBetweenPresents\":[10.5]}}]}";
    struct buffer wide = {0};
    buffer_add(&wide, head, sizeof head - 2);
    buffer_add(&wide, u"   ", 2 * (size_t)_i);
    while (wide.size < 3 * (size_t)CAPTURE_MAX_ROW_BYTES)
        buffer_add(&wide, item, sizeof item - 2);
    buffer_add(&wide, tail, sizeof tail - 2);
    const char *cause;
    const struct capture *capture = read_bytes(test_keep(wide.data), wide.size, &cause);
    ck_assert_msg(capture, "%s", cause);
    ck_assert_str_eq(FRAMES(capture, 0), "10.5");
}

START_TEST(zeros_inside_a_file_are_damage)
{
    static const char text[] = "MsBetweenPresents\n10\n1\0\0\0.5\n";
    const char *cause;
    ck_assert_ptr_null(read_bytes(text, sizeof text - 1, &cause));
    assert_contains(cause, "file:3: the file is damaged");
}

START_TEST(utf16_from_powershell_is_read)
{
    static const uint16_t wide[] = u"\ufeffApplication,MsBetweenPresents\r\nspél.exe,10.5\r\n";
    const char *cause;
    const struct capture *capture = read_bytes((const char *)wide, sizeof wide - 2, &cause);
    ck_assert_str_eq(FRAMES(capture, .process = "spél"), "10.5");
}

START_TEST(the_longest_stream_that_is_not_the_compositor_is_chosen)
{
    const struct capture *capture = read_text(
        PRESENTMON "DWM.exe,1,0xA,1,0\nDWM.exe,1,0xA,1,0\nDWM.exe,1,0xA,1,0\n<error>,2,0xB,2,0\n"
                   "game.exe,2,0x000C,4,0\ngame.exe,2,0xB,3,0\ngame.exe,3.0,0xB,5,0\n");
    ck_assert_uint_eq(capture->stream_count, 4);
    ck_assert_str_eq(FRAMES(capture, 0), "2 3");
    ck_assert_str_eq(FRAMES(capture, .process = "GAME"), "2 3");
    ck_assert_str_eq(FRAMES(capture, .process = "dwm.exe"), "1 1 1");
    ck_assert_str_eq(FRAMES(capture, .pid = "3"), "5");
    ck_assert_str_eq(FRAMES(capture, .pid = "2", .swap_chain = "0xc"), "4");
    ck_assert_str_eq(FRAMES(capture, .process = "gam"), "none");
}

START_TEST(limits_are_named)
{
    struct buffer text = {0};
    buffer_add_text(&text, PRESENTMON);
    for (int pid = 0; pid <= CAPTURE_MAX_STREAMS; pid++)
        buffer_printf(&text, "a,%d,0x1,10,0\n", pid);
    assert_contains(refusal(test_keep(text.data)), "file:1026: it has more than 1024 streams");
    assert_contains(refusal(test_printf(PRESENTMON "%*s\n", CAPTURE_MAX_ROW_BYTES + 1, "")),
                    "file:2: the line is longer than 1 MiB");
    char deep[100] = "{\"a\":";
    memset(strchr(deep, '\0'), '[', 70);
    assert_contains(refusal(deep), "nested over 64 deep");
    setenv("TMPDIR", "missing", 1);
    assert_contains(refusal(PRESENTMON), "temporary file: No such file or directory; set TMPDIR");
}

START_TEST(the_summary_agrees_with_sorting)
{
    uint64_t seed = (uint64_t)_i, ns[1000], sum_ns = 0, slow_ns = 0, hiccups = 0;
    size_t count = _i < 2 ? (size_t)_i + 1 : 1 + (size_t)test_random_below(&seed, COUNT_OF(ns));
    struct buffer text = {0};
    buffer_add_text(&text, "MsBetweenPresents\n");
    for (size_t i = 0; i < count; i++) {
        ns[i] = _i % 2 ? MS(25) * (1 + test_random_below(&seed, 3))
                       : 1 + test_random_below(&seed, UINT64_C(2) << test_random_below(&seed, 41));
        buffer_printf(&text, "%.6f\n", (double)ns[i] / 1e6);
        sum_ns += ns[i];
        hiccups += ns[i] > MS(50);
    }
    sort_u64(ns, count);
    size_t slow = (count + 99) / 100;
    for (size_t i = count - slow; i < count; i++)
        slow_ns += ns[i];

    const struct capture *capture = read_text(test_keep(text.data));
    struct capture_summary summary;
    ck_assert_int_eq(capture_summarize(&VIEW(capture), 50e6, &summary), 0);
    ck_assert_uint_eq(summary.percentile_50_ns, ns[(count * 50 + 99) / 100 - 1]);
    ck_assert_uint_eq(summary.percentile_95_ns, ns[(count * 95 + 99) / 100 - 1]);
    ck_assert_uint_eq(summary.percentile_99_ns, ns[(count * 99 + 99) / 100 - 1]);
    ck_assert_uint_eq(summary.max_ns, ns[count - 1]);
    ck_assert_uint_eq(summary.hiccups, hiccups);
    ck_assert_double_eq_tol(summary.fps * (double)sum_ns / 1e9, (double)count, 1e-6);
    ck_assert_double_eq_tol(summary.fps_1_percent_low * (double)slow_ns / 1e9, (double)slow, 1e-6);
}

void add_tests(TCase *quick, TCase *soak)
{
    (void)soak;
    tcase_add_loop_test(quick, a_capture_gives_its_frames, 0, COUNT_OF(readings));
    tcase_add_loop_test(quick, a_refusal_names_the_cause, 0, COUNT_OF(refusals));
    tcase_add_loop_test(quick, a_file_cut_anywhere_gives_only_whole_rows, 0, 2);
    tcase_add_loop_test(quick, a_row_that_is_left_out_is_counted, 0, COUNT_OF(omissions));
    tcase_add_loop_test(quick, presented_and_displayed_frames_each_count_once, 0,
                        COUNT_OF(screens));
    tcase_add_test(quick, a_stretch_holds_the_frames_that_start_in_it);
    tcase_add_loop_test(quick, a_sampled_log_is_refused_at_any_interval_and_a_log_of_frames_is_not,
                        0, 4);
    tcase_add_test(quick, a_mangohud_log_that_cannot_be_checked_says_so);
    tcase_add_loop_test(quick, a_last_row_that_is_cut_is_left_out_in_each_format, 0, 4);
    tcase_add_test(quick, gzip_is_read_whole_or_refused);
    tcase_add_test(quick, json_cut_anywhere_is_refused);
    tcase_add_loop_test(quick, json_in_one_long_line_of_utf16_is_read, 0, 4);
    tcase_add_test(quick, zeros_inside_a_file_are_damage);
    tcase_add_test(quick, utf16_from_powershell_is_read);
    tcase_add_test(quick, the_longest_stream_that_is_not_the_compositor_is_chosen);
    tcase_add_test(quick, limits_are_named);
    tcase_add_loop_test(quick, the_summary_agrees_with_sorting, 0, 10);
}
