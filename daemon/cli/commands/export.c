#include "daemon/cli/fleet/export.h"

#include <string.h>

#include "daemon/cli/filter.h"
#include "daemon/cli/fleet/row.h"

static const char help[] =
    "Usage: hiccup export [-o FILE] [--json] [OPTIONS]\n"
    "       hiccup export --clickhouse URL [OPTIONS]\n"
    "\n"
    "Writes the stored events as rows with a warehouse's columns: as CSV, or into ClickHouse,\n"
    "where an event counts once however often it is exported.\n"
    "\n"
    "  -o, --output FILE          write there, not to the standard output\n"
    "      --json                 an object a line; the default for .json, .jsonl and "
    ".ndjson\n" FILTER_HELP "      --clickhouse URL       its HTTP interface, such as "
    "http://localhost:8123\n" CLICKHOUSE_HELP "\n" CLICKHOUSE_CREDENTIALS_HELP;

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"json", no_argument, NULL, 'j'},
        FILTER_OPTIONS,
        {"clickhouse", required_argument, NULL, 'c'},
        {"table", required_argument, NULL, 'T'},
        {"ca-file", required_argument, NULL, 'C'},
        {0},
    };
    struct records_filter filter = {0};
    struct clickhouse_options server = {0};
    const char *path = NULL;
    bool json = false;
    for (int option; (option = cli_option(argc, argv, "o:" FILTER_LETTERS, options)) != -1;) {
        switch (option) {
        case 'o':
            path = strcmp(optarg, "-") != 0 ? optarg : NULL;
            break;
        case 'j':
            json = true;
            break;
        case 'c':
            server.url = optarg;
            break;
        case 'T':
            server.table = optarg;
            break;
        case 'C':
            server.ca_file = optarg;
            break;
        default:
            filter_take_option(&filter, option);
        }
    }
    if (optind < argc)
        return cli_misuse("name a file with -o, or a server with --clickhouse");
    if (server.url && path)
        return cli_misuse("give -o or --clickhouse, not both");
    if (!server.url && (server.table || server.ca_file))
        return cli_misuse("--table and --ca-file need --clickhouse");

    if (!server.url)
        return export_to_file(&filter, path, json || (path && row_names_json_file(path)));
    if (!server.table)
        server.table = "hiccup_inbox.events";
    return export_to_clickhouse(&filter, &server, json);
}

const struct command command_export = {
    .name = "export",
    .summary = "Stored events as table rows, to a file or to ClickHouse",
    .help = help,
    .run = run,
};
