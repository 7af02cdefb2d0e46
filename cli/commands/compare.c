#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/base/output.h"
#include "cli/compare/event_file.h"
#include "cli/compare/print.h"
#include "cli/query/clickhouse_options.h"
#include "cli/query/filter.h"
#include "cli/stutters/local_symbols.h"
#include "common/compare/count.h"
#include "common/compare/stutter_changes.h"

#define EXIT_TOO_LITTLE_DATA 3
#define NAMES_LISTED 10

static const char help[] =
    "Usage: hiccup compare [OPTION]... A B\n"
    "Say whether B stuttered more than A. Each is an app version, or a file from\n"
    "'hiccup events --json'.\n"
    "\n"
    "      --by KEY               also for each value of a key, such as scene or quality_level,\n"
    "                             or of gpu, driver, device, cpu or os\n"
    "      --family NAME          present (the interval between frames; the default), cpu or gpu\n"
    "      --symbols DIR          also name the stutters that are new or worse, with the debug "
    "files\n"
    "                             of both builds from there; repeatable\n"
    "      --json                 print one JSON object\n"
    "      --fail-on-regression   exit with 1 for a regression, and 3 for too little data\n"
    "      --min-change PERCENT   the smallest change that matters (default 5)\n"
    "      --budget FIGURE=MAX    the same gate, which also fails if B is above MAX; repeatable\n"
    "      --app NAME             only this game's\n" FILTER_SINCE_HELP FILTER_STATE_DIR_HELP
        CLICKHOUSE_HELP "\n"
    "A FIGURE is hiccups_per_hour, time_lost_s_per_hour, p50_ms, p95_ms, p99_ms, p99_9_ms,\n"
    "hangs_per_hour, abnormal_ends_percent, or for a cause such as io, cause_io_per_hour.\n"
    "\n" CLICKHOUSE_CREDENTIALS_HELP;

struct job {
    struct question question;
    struct gate gate;
    const char *by; /* as typed */
    bool gating;
    bool json;
    const char *state_dir;
    struct clickhouse_options fleet;
    struct clickhouse clickhouse;
    struct local_symbols symbols;
    struct side sides[2];
};

static char *column_for(const char *key)
{
    static const char *const short_names[][2] = {
        {"gpu", "context_gpu_name"},        {"driver", "context_gpu_driver"},
        {"device", "context_device_model"}, {"cpu", FIELD(system_cpu_model)},
        {"os", FIELD(system_distribution)},
    };
    for (size_t i = 0; i < COUNT_OF(short_names); i++)
        if (!strcasecmp(key, short_names[i][0]))
            return xstrdup(short_names[i][1]);
    /* "properties.KEY" names a game's own key, even if it is called "gpu" or "id". */
    if (!strncmp(key, "properties.", strlen("properties.")))
        return row_property_column(key + strlen("properties."));
    return row_column_name(key);
}

static enum family parse_family(const char *name)
{
    for (enum family family = 0; family < FAMILIES; family++)
        if (!strcmp(name, family_names[family]))
            return family;
    exit(cli_misuse("--family takes present, cpu or gpu, not '%s'", name));
}

static double parse_percent(const char *option, char *text)
{
    size_t length = strlen(text);
    if (length > 1 && text[length - 1] == '%')
        text[length - 1] = '\0';
    return cli_number(option, text, 0, 1e6);
}

static void parse_budget(struct gate *gate, char *text)
{
    size_t length = strcspn(text, "=");
    for (size_t i = 0; i < METRICS && text[length]; i++) {
        if (strlen(metrics[i].name) == length && !strncmp(text, metrics[i].name, length)) {
            char *max = text + length + 1;
            gate->has_budget[i] = true;
            gate->budgets[i] = i == METRIC_ABNORMAL_ENDS ? parse_percent("--budget", max)
                                                         : cli_number("--budget", max, 0, 1e9);
            return;
        }
    }
    exit(cli_misuse("--budget takes a figure's name and its limit, as in p99_ms=33.4, not '%s'",
                    text));
}

static void take_option(struct job *job, int option)
{
    job->gating |= option == 'F' || option == 'B';
    job->question.stutters |= option == 'y';
    if (option == 'a')
        job->question.app = optarg;
    else if (option == 'b')
        job->by = optarg;
    else if (option == 'f')
        job->question.family = parse_family(optarg);
    else if (option == 'd')
        job->question.since_s = filter_since_ms(optarg) / 1000;
    else if (option == 'j')
        job->json = true;
    else if (option == 'B')
        parse_budget(&job->gate, optarg);
    else if (option == 'm')
        job->gate.min_change_percent = parse_percent("--min-change", optarg);
    else if (option == 's')
        job->state_dir = optarg;
    else if (option == 'y')
        local_symbols_add_folder(&job->symbols, optarg);
    else
        clickhouse_take_option(&job->fleet, option);
}

static bool names_a_file(const char *name)
{
    struct stat status;
    return !strcmp(name, "-") || name[0] == '/' || !strncmp(name, "./", 2) ||
           has_json_extension(name) || (stat(name, &status) == 0 && !S_ISDIR(status.st_mode));
}

static int parse_arguments(struct job *job, int argc, char **argv)
{
    static const struct option options[] = {
        {"app", required_argument, NULL, 'a'},
        {"by", required_argument, NULL, 'b'},
        {"family", required_argument, NULL, 'f'},
        {"since", required_argument, NULL, 'd'},
        {"json", no_argument, NULL, 'j'},
        {"fail-on-regression", no_argument, NULL, 'F'},
        {"min-change", required_argument, NULL, 'm'},
        {"budget", required_argument, NULL, 'B'},
        {"state-dir", required_argument, NULL, 's'},
        SYMBOLS_OPTION,
        CLICKHOUSE_OPTIONS,
        {0},
    };
    for (int option; (option = cli_option(argc, argv, "", options)) != -1;)
        take_option(job, option);
    if (argc - optind != 2)
        return cli_misuse("name two versions or files: the old one, then the new one");
    if (!strcmp(argv[optind], "-") && !strcmp(argv[optind + 1], "-"))
        return cli_misuse("only one side can be the standard input");
    if (job->fleet.url && job->state_dir)
        return cli_misuse("give --state-dir or --clickhouse, not both");
    if (job->question.stutters && job->question.family != FAMILY_PRESENT)
        return cli_misuse("--symbols needs --family present: only those hiccups have stacks");
    clickhouse_finish_options(&job->fleet, "hiccup.events");
    for (int i = 0; i < 2; i++)
        job->sides[i] =
            (struct side){.name = argv[optind + i], .is_file = names_a_file(argv[optind + i])};
    return EXIT_DONE;
}

static bool is_in_clickhouse(const struct job *job, const struct side *side)
{
    return job->fleet.url && !side->is_file;
}

static int count_row(void *counter, const cJSON *row)
{
    struct buffer why = {0};
    return row_counter_add(counter, row, &why) ? cli_fail_with(&why) : EXIT_DONE;
}

/* Counts all of a side from a file or the store, but only the facets of one in ClickHouse. */
static int begin_side(struct job *job, struct side *side)
{
    if (is_in_clickhouse(job, side))
        return count_facets_in_clickhouse(&job->clickhouse, &job->question, side)
                   ? cli_fail("%s", job->clickhouse.why)
                   : EXIT_DONE;

    struct row_counter counter = {.question = &job->question, .side = side};
    struct records_filter filter = {
        .state_dir = job->state_dir, .app = job->question.app, .app_version = side->name};
    int status = side->is_file ? event_file_each(side->name, count_row, &counter)
                               : records_each_row(&filter, count_row, &counter);
    row_counter_finish(&counter);
    return status;
}

static void list_values(struct buffer *out, const struct value_counts *counts)
{
    for (size_t i = 0; i < counts->count && i < NAMES_LISTED; i++)
        buffer_printf(out, "%s'%s'", i ? ", " : "", counts->entries[i].value);
    buffer_add_text(out, counts->count > NAMES_LISTED ? " and more" : "");
}

static void explain_empty(struct job *job, const struct side *side)
{
    struct buffer text = {0};
    buffer_printf(&text, side->is_file ? "%s has no events" : "no events of version '%s'",
                  side->name);
    if (job->question.app)
        buffer_printf(&text, " for the game '%s'", job->question.app);
    if (job->question.since_s > 0)
        buffer_add_text(&text, " since that time");
    struct side all = {0};
    if (!side->is_file && begin_side(job, &all) == EXIT_DONE) {
        buffer_add_text(&text, ", and no file of that name");
        buffer_add_text(&text, all.facets[FACET_VERSION].count ? ". The versions are " : "");
        list_values(&text, &all.facets[FACET_VERSION]);
    }
    cli_note("%s", text.data);
    side_free(&all);
    buffer_free(&text);
}

static int finish_side(struct job *job, struct side *side, const struct value_counts *groups)
{
    if (!is_in_clickhouse(job, side))
        return EXIT_DONE;
    int error = count_cells_in_clickhouse(&job->clickhouse, &job->question, groups, side);
    if (!error && job->question.stutters)
        error = count_stutters_in_clickhouse(&job->clickhouse, &job->question, side);
    return error ? cli_fail("%s", job->clickhouse.why) : EXIT_DONE;
}

static int count_sides(struct job *job)
{
    int status = job->fleet.url ? cli_open_clickhouse(&job->clickhouse, &job->fleet) : EXIT_DONE;
    for (size_t i = 0; i < 2 && status == EXIT_DONE; i++) {
        struct side *side = &job->sides[i];
        status = begin_side(job, side);
        if (status == EXIT_DONE && side_sessions(side) == 0)
            explain_empty(job, side);
        if (status == EXIT_DONE && side->facets[FACET_APP].count > 1) {
            struct buffer apps = {0};
            list_values(&apps, &side->facets[FACET_APP]);
            status = cli_misuse("'%s' has events of the games %s: pick one with --app", side->name,
                                apps.data);
            buffer_free(&apps);
        }
    }

    struct value_counts groups = commonest_groups(job->sides);
    for (size_t i = 0; i < 2 && status == EXIT_DONE; i++)
        status = finish_side(job, &job->sides[i], &groups);
    value_counts_free(&groups);
    return status;
}

static void explain_symbols(const struct job *job, const struct stutters sides[2])
{
    struct stutter both[2 * MAX_STUTTERS_COMPARED];
    size_t count = 0;
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < sides[side].count && i < MAX_STUTTERS_COMPARED; i++)
            both[count++] = sides[side].items[i];
    local_symbols_explain(&job->symbols, both, count);
}

static int compare(struct job *job)
{
    struct comparison *comparison = comparison_make(&job->question, &job->gate, job->sides);
    if (job->question.stutters)
        comparison_find_stutters(comparison,
                                 local_symbols_open(&job->symbols, job->state_dir, true));
    if (job->json)
        cli_print_json(comparison_json(comparison));
    else
        comparison_print(comparison);
    if (comparison->stutters)
        explain_symbols(job, comparison->stutters->sides);
    enum verdict verdict = comparison->verdict;
    comparison_free(comparison);

    if (!job->gating)
        return side_sessions(&job->sides[0]) && side_sessions(&job->sides[1]) ? EXIT_DONE
                                                                              : EXIT_FAILED;
    if (verdict == VERDICT_TOO_LITTLE_DATA)
        return EXIT_TOO_LITTLE_DATA;
    return verdict == VERDICT_REGRESSION ? EXIT_FAILED : EXIT_DONE;
}

static int run(int argc, char **argv)
{
    struct job job = {
        .question.family = FAMILY_PRESENT,
        .gate.min_change_percent = DEFAULT_MIN_CHANGE_PERCENT,
    };
    int status = parse_arguments(&job, argc, argv);
    char *by = job.by ? column_for(job.by) : NULL;
    job.question.by = by;

    if (status == EXIT_DONE)
        status = count_sides(&job);
    if (status == EXIT_DONE)
        status = compare(&job);
    side_free(&job.sides[0]);
    side_free(&job.sides[1]);
    local_symbols_close(&job.symbols);
    clickhouse_close(&job.clickhouse);
    free(by);
    return status;
}

const struct command command_compare = {
    .name = "compare",
    .summary = "Did version B stutter more than A?",
    .help = help,
    .run = run,
};
