/* `hiccup trace`: the hiccups that the flight recorder saved. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/output.h"
#include "cli/query/filter.h"
#include "common/events/trace_format.h"

struct request {
    int64_t id; /* 0 for any */
    bool json;
    const char *path;
    uint64_t found;
    int status;
};

/* The trace's "otherData", without parsing its events. */
static cJSON *read_about(const struct record *record)
{
    const char *start = strchr(record->json, ':'), *end = strstr(record->json, TRACE_EVENTS_KEY);
    cJSON *about =
        start && end > start ? json_parse_verbatim(start + 1, (size_t)(end - start - 1)) : NULL;
    return about ? about : cJSON_CreateObject();
}

static void print_row(const struct record *record, const cJSON *about, bool first)
{
    if (first)
        cli_line(stdout, "%12s  %-19s  %-8s  %8s  %-9s  %7s  %-20s  %-12s  %s", "ID", "TIME (UTC)",
                 "SESSION", "FRAME MS", "CAUSE", "ZONE MS", "ZONE", "SCENE", "GAME");
    const char *time = json_get_text(about, "timestamp", ""), *clock = strchr(time, 'T');
    const char *version = json_get_text(about, "app_version", "");
    cli_line(stdout,
             "%12" PRId64 "  %-10.10s %-8.8s  %-8.8s  %8.1f  %-9s  %7.1f  %-20s  %-12s  %s%s%s",
             record->id, time, clock ? clock + 1 : "", json_get_text(about, "session_id", ""),
             json_get_number(about, "frame_time", 0), json_get_text(about, "cause", "-"),
             json_get_number(about, "zone_time", 0), json_get_text(about, "zone", "-"),
             json_get_text(about, "scene", "-"), json_get_text(about, "app", ""),
             *version ? " " : "", version);
}

static int write_trace(const struct record *record, const char *path)
{
    int status = output_write(path, record->json, record->size);
    if (status == EXIT_DONE && strcmp(path, "-") != 0)
        cli_note("wrote trace %" PRId64 " to %s; open it in Perfetto", record->id, path);
    return status;
}

static bool visit(void *context, const struct record *record)
{
    struct request *request = context;
    if (request->id && record->id != request->id)
        return true;
    request->found++;
    if (request->path) {
        request->status = write_trace(record, request->path);
        return false;
    }
    cJSON *about = read_about(record);
    if (request->json) {
        json_add_int(about, "id", record->id);
        cli_print_json(about);
    } else {
        print_row(record, about, request->found == 1);
        cJSON_Delete(about);
    }
    return !ferror(stdout);
}

static int explain_none(const struct request *request, const struct records_filter *filter)
{
    const char *why =
        filter_is_narrowed(filter)
            ? "No saved trace matches."
            : "No traces are saved. A game built with hiccup-profile saves its hiccups.";
    if (request->id)
        return cli_fail("no trace has the id %" PRId64 "; 'hiccup trace' lists them", request->id);
    if (request->path)
        return cli_fail("%s", why);
    if (!request->json)
        puts(why);
    return EXIT_DONE;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"last", no_argument, NULL, 'l'},
        {"output", required_argument, NULL, 'o'},
        {"json", no_argument, NULL, 'j'},
        FILTER_OPTIONS,
        {0},
    };
    struct records_filter filter = {.traces = true};
    struct request request = {0};
    for (int option; (option = cli_option(argc, argv, "o:", options)) != -1;) {
        if (option == 'l')
            filter.last = 1;
        else if (option == 'o')
            request.path = optarg;
        else if (option == 'j')
            request.json = true;
        else
            filter_take_option(&filter, option);
    }
    if (optind < argc)
        request.id = (int64_t)cli_count("ID", argv[optind++], 1, INT64_MAX);
    if (optind < argc)
        return cli_misuse("unexpected argument '%s'", argv[optind]);
    if (request.id && filter.last)
        return cli_misuse("give an ID or --last, not both");
    if (request.path && !request.id && !filter.last)
        return cli_misuse("say which trace to write, with an ID or --last");

    int status = records_each(&filter, visit, &request);
    if (status != EXIT_DONE)
        return status;
    return request.found ? request.status : explain_none(&request, &filter);
}

const struct command command_trace = {
    .name = "trace",
    .summary = "List the saved hiccups, or write one as a trace for Perfetto",
    .help = "Usage: hiccup trace [OPTION]... [ID]\n"
            "List the hiccups that the flight recorder saved, oldest first, or write one in the\n"
            "Trace Event JSON format that Perfetto opens. It needs no running daemon.\n"
            "\n"
            "      --last                 in place of an ID: the newest that matches\n"
            "  -o, --output FILE          write that trace there, or with - to standard output\n"
            "      --json                 list a JSON object a line\n" FILTER_HELP "\n"
            "ZONE has the most self time on the frame thread during the hiccup.\n",
    .run = run,
};
