#include "cli/export/export.h"

#include <string.h>

#include "cli/base/output.h"
#include "cli/query/filter.h"

static const char help[] =
    "Usage: hiccup export [OPTION]...\n"
    "Write the stored events as rows with a warehouse's columns: as CSV, as JSON, or into\n"
    "ClickHouse, where an event counts once however often it is exported.\n"
    "\n"
    "  -o, --output FILE          write there, not to standard output\n"
    "      --json                 a JSON object a line, as for .json, .jsonl and .ndjson;\n"
    "                             with --clickhouse, print {\"events\":N}\n" FILTER_HELP
        FILTER_EVENT_HELP CLICKHOUSE_HELP "\n" CLICKHOUSE_CREDENTIALS_HELP;

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"json", no_argument, NULL, 'j'},
        FILTER_OPTIONS,
        FILTER_EVENT_OPTIONS,
        CLICKHOUSE_OPTIONS,
        {0},
    };
    struct records_filter filter = {0};
    struct clickhouse_options clickhouse = {0};
    const char *path = NULL;
    bool json = false;
    for (int option; (option = cli_option(argc, argv, "o:n:", options)) != -1;) {
        if (option == 'o')
            path = optarg;
        else if (option == 'j')
            json = true;
        else if (!clickhouse_take_option(&clickhouse, option))
            filter_take_option(&filter, option);
    }
    if (optind < argc)
        return cli_misuse("name a file with -o, or a server with --clickhouse");
    if (clickhouse.url && path)
        return cli_misuse("give -o or --clickhouse, not both");
    clickhouse_finish_options(&clickhouse, "hiccup_inbox.events");

    if (clickhouse.url)
        return export_to_clickhouse(&filter, &clickhouse, json);
    if (!path || !strcmp(path, "-"))
        return export_to_file(&filter, NULL, json);
    return export_to_file(&filter, path, json || has_json_extension(path));
}

const struct command command_export = {
    .name = "export",
    .summary = "Stored events as table rows, to a file or to ClickHouse",
    .help = help,
    .run = run,
};
