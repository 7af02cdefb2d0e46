/* `hiccup stutters`: the code behind the hiccups. */
#include <stdlib.h>
#include <string.h>

#include "cli/compare/event_file.h"
#include "cli/query/filter.h"
#include "cli/stutters/local_symbols.h"
#include "cli/stutters/print.h"
#include "common/events/fields.h"

static const char help[] =
    "Usage: hiccup stutters [OPTION]... [EVENTS_FILE]\n"
    "List the code that caused hiccups, the most lost time first. It reads the stored events, or\n"
    "a file from 'hiccup events --json'; - is the standard input.\n"
    "\n" SYMBOLS_HELP
    "      --id ID                show that stutter whole; the start of the id is enough\n"
    "      --folded               print stacks and their lost ms, for flame-graph tools\n"
    "      --json                 print each stutter as JSON, one a line\n" FILTER_HELP "\n"
    "Symbols are found by build id: under --symbols, in the binary itself if it ran on this\n"
    "machine, in /usr/lib/debug, and through the servers in DEBUGINFOD_URLS.\n";

struct job {
    struct records_filter filter;
    const char *path; /* or NULL for the stores */
    const char *id;   /* or NULL */
    bool json;
    bool folded;
    struct local_symbols symbols;

    struct hiccup_set set;
    struct hash_set event_ids; /* of a file's events that have hiccups */
    bool any_event;
};

static int parse_arguments(struct job *job, int argc, char **argv)
{
    static const struct option options[] = {
        {"id", required_argument, NULL, 'i'},
        {"folded", no_argument, NULL, 'f'},
        {"json", no_argument, NULL, 'j'},
        SYMBOLS_OPTION,
        FILTER_OPTIONS,
        {0},
    };
    for (int option; (option = cli_option(argc, argv, "", options)) != -1;) {
        if (option == 'i')
            job->id = optarg;
        else if (option == 'f')
            job->folded = true;
        else if (option == 'j')
            job->json = true;
        else if (option == 'y')
            local_symbols_add_folder(&job->symbols, optarg);
        else
            filter_take_option(&job->filter, option);
    }
    job->path = optind < argc ? argv[optind++] : NULL;
    if (optind < argc)
        return cli_misuse("unexpected argument '%s'", argv[optind]);
    if (job->json && job->folded)
        return cli_misuse("give --json or --folded, not both");
    return EXIT_DONE;
}

static int add_row(void *context, const cJSON *row)
{
    struct job *job = context;
    struct buffer why = {0};
    job->any_event = true;
    return hiccup_set_add_row(&job->set, row, &why) ? cli_fail_with(&why) : EXIT_DONE;
}

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool matches(const struct records_filter *filter, const cJSON *row)
{
    return (!filter->app || json_has_text(row, "context_app_name", filter->app)) &&
           (!filter->app_version ||
            json_has_text(row, "context_app_version", filter->app_version)) &&
           (!filter->session_id ||
            starts_with(json_get_text(row, FIELD(session_id), ""), filter->session_id)) &&
           row_time_s(json_get_text(row, "timestamp", "")) >= filter->since_ms / 1000;
}

/* Unlike a store, a file has not been filtered, and may repeat an event. */
static int add_row_of_file(void *context, const cJSON *row)
{
    struct job *job = context;
    if (!matches(&job->filter, row) ||
        (hiccup_row_matters(row) &&
         !hash_set_add(&job->event_ids, hash_set_key(json_get_text(row, "id", "")))))
        return EXIT_DONE;
    return add_row(job, row);
}

static void print_one(const struct job *job, const struct stutter *stutter)
{
    if (job->json) {
        cli_print_json(stutter_json(stutter));
    } else if (job->folded) {
        struct buffer lines = {0};
        stutter_add_folded(&lines, stutter, job->symbols.cache);
        fputs(lines.data, stdout);
        buffer_free(&lines);
    } else {
        stutter_print_whole(stutter);
    }
}

static int print_by_id(const struct job *job, const struct stutters *stutters)
{
    const struct stutter *found = NULL;
    for (size_t i = 0; i < stutters->count; i++) {
        const struct stutter *stutter = &stutters->items[i];
        if (!starts_with(stutter->id, job->id))
            continue;
        if (found && !strcmp(found->id, stutter->id))
            return cli_misuse("the games '%s' and '%s' both have stutter %s: pick one with --app",
                              found->app, stutter->app, found->id);
        if (found)
            return cli_misuse("both %s and %s start with '%s'", found->id, stutter->id, job->id);
        found = stutter;
    }
    if (!found) {
        local_symbols_explain(&job->symbols, stutters->items, stutters->count);
        return cli_fail("no stutter has the id '%s'. Ids depend on the symbols, so give the same "
                        "events and --symbols as for the list",
                        job->id);
    }
    print_one(job, found);
    local_symbols_explain(&job->symbols, found, 1);
    return EXIT_DONE;
}

static void print_all(const struct job *job, const struct stutters *stutters)
{
    size_t shown = stutters->count;
    if (job->json || job->folded) {
        for (size_t i = 0; i < stutters->count; i++)
            print_one(job, &stutters->items[i]);
    } else if (stutters->count > 0) {
        shown = stutters_print_list(stutters);
    } else if (job->any_event) {
        puts("These events have no hiccups.");
    } else {
        puts(job->path ? "No event of the file matches." : filter_explain_none(&job->filter));
    }
    local_symbols_explain(&job->symbols, stutters->items, shown);
}

static int run(int argc, char **argv)
{
    struct job job = {0};
    int status = parse_arguments(&job, argc, argv);
    if (status == EXIT_DONE)
        status = job.path ? event_file_each(job.path, add_row_of_file, &job)
                          : records_each_row(&job.filter, add_row, &job);
    hash_set_free(&job.event_ids);
    if (status == EXIT_DONE) {
        struct stutters stutters =
            stutters_group(&job.set, local_symbols_open(&job.symbols, job.filter.state_dir, true));
        if (job.id)
            status = print_by_id(&job, &stutters);
        else
            print_all(&job, &stutters);
        stutters_free(&stutters);
    }
    hiccup_set_free(&job.set);
    local_symbols_close(&job.symbols);
    return status;
}

const struct command command_stutters = {
    .name = "stutters",
    .summary = "Which code caused the hiccups?",
    .help = help,
    .run = run,
};
