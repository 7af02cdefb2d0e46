#include "cli/capture/summary.h"
#include "common/base/sort.h"
#include "tests/support/test.h"

#define PRESENTMON "Application,ProcessID,SwapChainAddress,MsBetweenPresents,Dropped\n"
#define MANGOHUD "os,cpu\nLinux,CPU\nfps,frametime,elapsed\n"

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
static const char *frames_of(const struct capture *capture, struct capture_choice choice)
{
    const struct capture_stream *stream = capture_choose(capture, &choice);
    if (!stream)
        return "none";
    struct buffer text = {0};
    ck_assert_int_eq(capture_each(capture, stream, add_frame, &text), 0);
    buffer_truncate(&text, text.size - 1);
    return test_keep(text.data);
}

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
    /* As tools leave them. */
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
                    "file:2: the line is longer than 64 KiB");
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
    ck_assert_int_eq(capture_summarize(capture, capture->streams, 50e6, &summary), 0);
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
    tcase_add_test(quick, zeros_inside_a_file_are_damage);
    tcase_add_test(quick, utf16_from_powershell_is_read);
    tcase_add_test(quick, the_longest_stream_that_is_not_the_compositor_is_chosen);
    tcase_add_test(quick, limits_are_named);
    tcase_add_loop_test(quick, the_summary_agrees_with_sorting, 0, 10);
}
