/* `hiccup report`: the store as one HTML page. */
#include <string.h>
#include <unistd.h>

#include "cli/base/output.h"
#include "cli/page/page.h"
#include "cli/query/filter.h"
#include "cli/stutters/local_symbols.h"

#define DEFAULT_FILE "hiccup-report.html"

static int write_page(struct history *history, struct local_symbols *symbols, const char *state_dir,
                      const char *path)
{
    struct stutters stutters =
        stutters_group(&history->hiccups, local_symbols_open(symbols, state_dir, true));
    struct buffer page = {0};
    page_write(&page, history, &stutters);
    int status = output_write(path, page.data, page.size);
    if (status == EXIT_DONE && strcmp(path, "-") != 0)
        cli_note("wrote %s; open it in a browser", path);
    local_symbols_explain(symbols, stutters.items, stutters.count);
    buffer_free(&page);
    stutters_free(&stutters);
    return status;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        SYMBOLS_OPTION,
        FILTER_OPTIONS,
        {0},
    };
    struct records_filter filter = {0};
    struct local_symbols symbols = {0};
    const char *path = isatty(STDOUT_FILENO) ? DEFAULT_FILE : "-";
    for (int option; (option = cli_option(argc, argv, "o:", options)) != -1;) {
        if (option == 'o')
            path = optarg;
        else if (option == 'y')
            local_symbols_add_folder(&symbols, optarg);
        else
            filter_take_option(&filter, option);
    }
    if (optind < argc)
        return cli_misuse("unexpected argument '%s'; name the page's file with -o", argv[optind]);

    struct history history = {0};
    int status = history_read(&history, &filter);
    if (status == EXIT_DONE)
        status = history.events ? write_page(&history, &symbols, filter.state_dir, path)
                                : cli_fail("%s", filter_explain_none(&filter));
    history_free(&history);
    local_symbols_close(&symbols);
    return status;
}

const struct command command_report = {
    .name = "report",
    .summary = "Write the stored sessions as one HTML page",
    .help =
        "Usage: hiccup report [OPTION]...\n"
        "Write the stored events as one HTML page that works offline: sessions, frame times,\n"
        "hiccups by cause, the top stutters, percentiles, memory and the worst scenes. It needs\n"
        "no running daemon.\n"
        "\n"
        "  -o, --output FILE          write there, or with - to standard output\n" SYMBOLS_HELP
            FILTER_HELP "\n"
        "Without -o it writes " DEFAULT_FILE ", or to standard output if that is no terminal.\n",
    .run = run,
};
