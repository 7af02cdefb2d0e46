#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/cli.h"
#include "cli/base/format.h"
#include "cli/capture/playback.h"
#include "cli/capture/summary.h"
#include "cli/capture/warnings.h"
#include "common/events/fields.h"
#include "proto/session.h"

static const char help[] =
    "Usage: hiccup replay [OPTION]... FILE\n"
    "Send a capture from PresentMon, OCAT, FrameView, CapFrameX, MangoHud, FRAPS, Mesa's\n"
    "overlay or Unreal's CSV profiler through the client and the daemon, faster than real\n"
    "time. FILE may be gzipped, and - is standard input.\n"
    "\n"
    "      --app NAME             the game's name (default: the program's, else the file's)\n"
    "      --app-version VERSION  its version\n"
    "      --target-fps N         its frame cap, which can raise the hiccup threshold\n"
    "      --times KIND           presented (the default): the frames that the game rendered;\n"
    "                             displayed: those that reached the screen\n"
    "      --skip TIME            leave out the start, such as 10s, 1.5min or 500ms\n"
    "      --duration TIME        measure only this long from there\n"
    "      --json                 print the summary as one JSON object, or a stream a line\n"
    "      --list                 list the streams, and send nothing\n"
    "      --process NAME         choose among that program's streams\n"
    "      --pid PID              choose among that process's streams\n"
    "      --swap-chain ADDRESS   choose that swap chain\n"
    "\n"
    "Of several streams it takes the one with the most frames that is not the compositor.\n";

struct request {
    const char *path;
    struct capture_choice choice;
    struct capture_view view; /* without its capture and stream */
    struct playback playback;
    bool list;
    bool json;
};

static double ms(uint64_t ns)
{
    return (double)ns / 1e6;
}

static cJSON *stream_json(const struct capture_stream *stream, uint64_t frames)
{
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "process", *stream->process ? stream->process : NULL);
    if (isdigit((unsigned char)*stream->pid))
        json_add_int(json, "pid", strtoll(stream->pid, NULL, 10));
    json_add_text(json, "swap_chain", *stream->swap_chain ? stream->swap_chain : NULL);
    json_add_count(json, "frames", frames);
    return json;
}

static void list_streams(const struct capture *capture, const struct capture_stream *chosen,
                         FILE *out)
{
    cli_line(out, "  %9s  %7s  %-18s  %s", "FRAMES", "PID", "SWAP CHAIN", "PROCESS");
    for (size_t i = 0; i < capture->stream_count; i++) {
        const struct capture_stream *stream = &capture->streams[i];
        cli_line(out, "%c %9ju  %7s  %-18s  %s", stream == chosen ? '*' : ' ',
                 (uintmax_t)stream->frames, stream->pid, stream->swap_chain, stream->process);
    }
}

static void list_streams_as_json(const struct capture *capture, const struct capture_stream *chosen)
{
    for (size_t i = 0; i < capture->stream_count; i++) {
        cJSON *json = stream_json(&capture->streams[i], capture->streams[i].frames);
        json_add_bool(json, "chosen", &capture->streams[i] == chosen);
        cli_print_json(json);
    }
}

static void summarize_as_json(const struct capture_view *view, const struct playback *playback,
                              const struct capture_summary *summary, const cJSON *warnings)
{
    const struct capture *capture = view->capture;
    const struct omitted *omitted = capture->omitted;
    cJSON *json = stream_json(view->stream, summary->counts.frames);
    json_add_text(json, "format", capture->format);
    json_add_count(json, "streams", capture->stream_count);
    json_add_count(json, "rows_skipped",
                   omitted[OMISSION_NO_TIME].rows + omitted[OMISSION_CONTRADICTED].rows);
    json_add_bool(json, "cut_short", capture->cut_short);
    json_add_bool(json, "has_cpu_times", view_has_cpu(view));
    json_add_bool(json, "has_gpu_times", view->stream->has_gpu);
    json_add_bool(json, "has_displayed_times", view->stream->has_displayed);
    json_add_text(json, "times", times_name(view->displayed));
    json_add_count(json, "frames_dropped", summary->counts.dropped);
    json_add_count(json, "frames_generated", summary->counts.generated);
    json_add_float(json, "played_s", summary->played_s);
    json_add_float(json, "fps", summary->fps);
    json_add_float(json, "fps_1_percent_low", summary->fps_1_percent_low);
    json_add_ms(json, "p50_ms", summary->percentile_50_ns);
    json_add_ms(json, "p95_ms", summary->percentile_95_ns);
    json_add_ms(json, "p99_ms", summary->percentile_99_ns);
    json_add_ms(json, "worst_ms", summary->max_ns);
    json_add_count(json, "hiccups", summary->hiccups);
    json_add_float(json, "threshold_ms", playback->threshold_ns / 1e6);
    json_add_text(json, "app", playback->app);
    json_add_text(json, "session_id", playback->session_id);
    json_add_count(json, "reports", playback->reports);
    cJSON_AddItemToObject(json, "warnings", cJSON_Duplicate(warnings, true));
    cli_print_json(json);
}

static void describe_stream(const struct capture_view *view)
{
    const struct capture *capture = view->capture;
    const struct capture_stream *stream = view->stream;
    bool has_cpu = view_has_cpu(view);
    struct buffer line = {0};
    buffer_printf(&line, "%s", capture->format);
    if (*stream->process)
        buffer_printf(&line, " of %s", stream->process);
    if (has_cpu || stream->has_gpu)
        buffer_printf(&line, ", with %s times",
                      !stream->has_gpu ? "CPU"
                      : has_cpu        ? "CPU and GPU"
                                       : "GPU");
    cli_line(stdout, "Capture     %s", line.data);
    buffer_free(&line);
    if (capture->stream_count > 1)
        cli_line(stdout, "Stream      pid %s, swap chain %s; --list shows all %zu", stream->pid,
                 stream->swap_chain, capture->stream_count);
}

static void describe_events(const struct playback *playback)
{
    printf("Reports     %ju", (uintmax_t)playback->reports);
    if (playback->frames_tail)
        printf("; session_end holds the last %ju frame%s, too few for a whole interval",
               (uintmax_t)playback->frames_tail, PLURAL(playback->frames_tail));
    putchar('\n');
    cli_line(stdout, "Session     %s, as %s", playback->session_id, playback->app);
    if (!playback->events)
        puts("The daemon kept no event of this session. `hiccupd --check-config` shows its "
             "settings.");
    else if (playback->events_local == playback->events)
        puts("The events stay on this machine. `hiccup events` shows them.");
    else
        puts("`hiccup events` shows the events, and `hiccup status` their delivery.");
}

/* Says what was measured, unless the capture and the options left no choice. */
static void describe_view(const struct capture_view *view, const struct capture_summary *summary)
{
    const struct view_counts *counts = &summary->counts;
    if (view->stream->has_displayed || counts->generated) {
        printf("Times       %s", times_name(view->displayed));
        if (counts->generated)
            printf(", %s %ju generated frame%s", view->displayed ? "with" : "without",
                   (uintmax_t)counts->generated, PLURAL(counts->generated));
        putchar('\n');
    }
    if (view->skip_ns || view->duration_ns)
        printf("Stretch     %.2f s to %.2f s, of %.2f s\n", (double)view->skip_ns / 1e9,
               (double)min_u64(view->duration_ns ? view->skip_ns + view->duration_ns : UINT64_MAX,
                               counts->stream_ns) /
                   1e9,
               (double)counts->stream_ns / 1e9);
}

static void summarize(const struct capture_view *view, const struct playback *playback,
                      const struct capture_summary *summary, const cJSON *warning)
{
    describe_stream(view);
    describe_view(view, summary);
    printf("Frames      %ju in %.2f s: %.1f fps, 1%% low %.1f fps\n",
           (uintmax_t)summary->counts.frames, summary->played_s, summary->fps,
           summary->fps_1_percent_low);
    printf("Frame time  median %.2f ms, 95th percentile %.2f, 99th %.2f, longest %.2f\n",
           ms(summary->percentile_50_ns), ms(summary->percentile_95_ns),
           ms(summary->percentile_99_ns), ms(summary->max_ns));
    printf("Hiccups     %ju over %.5g ms\n", (uintmax_t)summary->hiccups,
           playback->threshold_ns / 1e6);
    for (; warning; warning = warning->next)
        printf("Warning     %s\n", warning->valuestring);
    describe_events(playback);
}

/* The program's name, or else the file's without its folder and ending. The caller frees it. */
static char *default_app(const char *path, const struct capture_stream *stream)
{
    const char *name = basename(path);
    size_t length = strlen(name), gz = strlen(".gz");
    if (length > gz && strcasecmp(name + length - gz, ".gz") == 0)
        length -= gz;
    const char *dot = memrchr(name, '.', length);
    if (dot && dot > name)
        length = (size_t)(dot - name);
    if (*stream->process)
        length = strlen(name = stream->process);
    else if (strcmp(path, "-") == 0 || strncmp(path, "/dev/", strlen("/dev/")) == 0)
        length = strlen(name = "replay");
    return xprintf("%.*s", (int)min_u64(length, PROTO_NAME_SIZE - 1), name);
}

static int fail_to_read(int error)
{
    return cli_fail("cannot read the temporary file: %s", strerror(-error));
}

/* The hiccup threshold is the daemon's, so the figures come after the playback. */
static int report(const struct request *request, const struct capture_view *view,
                  const struct playback *playback, cJSON *warnings)
{
    int already_noted = cJSON_GetArraySize(warnings);
    struct capture_summary summary;
    int error = capture_summarize(view, playback->threshold_ns, &summary);
    if (!error)
        error = warn_of_view(view, &summary, playback->threshold_ns, warnings);
    if (error)
        return fail_to_read(error);
    if (view->displayed && (playback->reports || playback->frames_tail) && !playback->times_marked)
        json_add_text(warnings, NULL,
                      "the daemon is too old to mark these events as displayed times; upgrade it");
    if (request->json)
        summarize_as_json(view, playback, &summary, warnings);
    else
        summarize(view, playback, &summary, cJSON_GetArrayItem(warnings, already_noted));
    return EXIT_DONE;
}

static int replay(const struct request *request, const struct capture_view *view, cJSON *warnings)
{
    if (view->displayed && !view->stream->has_displayed)
        return cli_fail("this stream has no displayed times, which need PresentMon's "
                        "MsBetweenDisplayChange or DisplayedTime; use --times presented");
    struct view_counts counts;
    int error = view_count(view, &counts);
    if (error)
        return fail_to_read(error);
    if (!counts.frames)
        return cli_fail("no frame starts in the stretch that --skip and --duration choose; the "
                        "stream lasts %.2f s",
                        (double)counts.stream_ns / 1e9);

    char *app = default_app(request->path, view->stream);
    struct playback playback = request->playback;
    if (!playback.app)
        playback.app = app;
    int status = playback_run(&playback, view, counts.frames);
    if (status == EXIT_DONE)
        status = report(request, view, &playback, warnings);
    free(app);
    return status;
}

static int use_capture(const struct request *request, const struct capture *capture,
                       cJSON *warnings)
{
    warn_of_rows(capture, warnings);
    for (const cJSON *warning = warnings->child; warning; warning = warning->next)
        cli_note("%s", warning->valuestring);

    const struct capture_stream *stream = capture_choose(capture, &request->choice);
    if (!stream) {
        cli_fail("no stream matches; the capture has these:");
        list_streams(capture, NULL, stderr);
        return EXIT_FAILED;
    }
    struct capture_view view = request->view;
    view.capture = capture;
    view.stream = stream;
    if (!request->list)
        return replay(request, &view, warnings);
    if (request->json)
        list_streams_as_json(capture, stream);
    else
        list_streams(capture, stream, stdout);
    return EXIT_DONE;
}

static int use_file(struct request *request, FILE *file)
{
    /* Before reading, since a pipe cannot be read again. */
    if (!request->list && playback_connect(&request->playback) != EXIT_DONE)
        return EXIT_FAILED;

    struct buffer why = {0};
    struct capture *capture =
        capture_read(file, file == stdin ? "standard input" : request->path, &why);
    cJSON *warnings = cJSON_CreateArray();
    int status =
        capture ? use_capture(request, capture, warnings) : cli_fail("%s", buffer_text(&why));
    cJSON_Delete(warnings);
    capture_free(capture);
    buffer_free(&why);
    return status;
}

/* These two end the program with EXIT_USAGE on a wrong value, as cli_number() does. */
static bool is_displayed(const char *times)
{
    bool displayed = strcmp(times, times_name(true)) == 0;
    if (!displayed && strcmp(times, times_name(false)) != 0)
        exit(cli_misuse("--times takes presented or displayed, not \"%s\"", times));
    return displayed;
}

static uint64_t time_ns(const char *option, const char *text, double min_ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    char *unit;
    double number = strtod(text, &unit);
    for (size_t i = 0; i < COUNT_OF(units) && unit != text; i++) {
        double ns = round(number * units[i].ns);
        if (strcmp(unit + strspn(unit, " "), units[i].name) == 0 && ns >= min_ns && ns < 1e18)
            return (uint64_t)ns;
    }
    exit(cli_misuse("%s takes a time%s, such as 10s, 1.5min or 500ms, not \"%s\"", option,
                    min_ns > 0 ? " above 0" : "", text));
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"list", no_argument, NULL, 'l'},
        {"process", required_argument, NULL, 'p'},
        {"pid", required_argument, NULL, 'i'},
        {"swap-chain", required_argument, NULL, 's'},
        {"app", required_argument, NULL, 'a'},
        {"app-version", required_argument, NULL, 'v'},
        {"target-fps", required_argument, NULL, 't'},
        {"times", required_argument, NULL, 'k'},
        {"skip", required_argument, NULL, 'b'},
        {"duration", required_argument, NULL, 'd'},
        {"json", no_argument, NULL, 'j'},
        {0},
    };
    struct request request = {.playback.daemon_fd = -1};
    for (int option; (option = cli_option(argc, argv, "", options)) != -1;) {
        if (option == 'l')
            request.list = true;
        else if (option == 'p')
            request.choice.process = optarg;
        else if (option == 'i')
            request.choice.pid = optarg;
        else if (option == 's')
            request.choice.swap_chain = optarg;
        else if (option == 'a')
            request.playback.app = cli_name("--app", optarg);
        else if (option == 'v')
            request.playback.app_version = cli_name("--app-version", optarg);
        else if (option == 't')
            request.playback.target_fps = cli_number("--target-fps", optarg, 0, 100000);
        else if (option == 'k')
            request.view.displayed = is_displayed(optarg);
        else if (option == 'b')
            request.view.skip_ns = time_ns("--skip", optarg, 0);
        else if (option == 'd')
            request.view.duration_ns = time_ns("--duration", optarg, 1);
        else
            request.json = true;
    }
    if (argc - optind != 1)
        return cli_misuse("name one capture file, or - for standard input");

    request.path = argv[optind];
    FILE *file = strcmp(request.path, "-") == 0 ? stdin : fopen(request.path, "re");
    if (!file)
        return cli_fail("%s: cannot read it: %s", request.path, strerror(errno));
    int status = use_file(&request, file);
    fclose(file);
    if (request.playback.daemon_fd >= 0)
        close(request.playback.daemon_fd);
    return status;
}

const struct command command_replay = {
    .name = "replay",
    .summary = "Send a frame-time capture through the client and the daemon",
    .help = help,
    .run = run,
};
