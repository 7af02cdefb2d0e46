/* The options that choose stored events, for the subcommands that share them. */
#ifndef DAEMON_CLI_FILTER_H
#define DAEMON_CLI_FILTER_H

#include "daemon/cli/cli.h"
#include "daemon/cli/records.h"

/* For a table of options, its letters and its help. */
/* clang-format off */
#define FILTER_OPTIONS                             \
    {"app", required_argument, NULL, 'a'},         \
    {"app-version", required_argument, NULL, 'v'}, \
    {"session", required_argument, NULL, 's'},     \
    {"event", required_argument, NULL, 'e'},       \
    {"since", required_argument, NULL, 't'},       \
    {"last", required_argument, NULL, 'n'},        \
    {"state-dir", required_argument, NULL, 'd'}
/* clang-format on */
#define FILTER_LETTERS "n:"
#define FILTER_HELP                                                                        \
    "      --app NAME             only this game's\n"                                      \
    "      --app-version VERSION  only this version's\n"                                   \
    "      --session ID           only this session's; the start of the id is enough\n"    \
    "      --event NAME           only these, such as performance_report or session_end\n" \
    "      --since WHEN           an age (90m, 12h, 7d), or UTC (2026-01-31T12:00)\n"      \
    "  -n, --last N               only the newest N that match\n"                          \
    "      --state-dir DIR        read the store in DIR, whatever daemon is running\n"

/* Takes one of FILTER_OPTIONS, as cli_option() returned it. */
void filter_take_option(struct records_filter *filter, int option);

/* The sentence for when the filter found nothing. */
const char *filter_explain_none(const struct records_filter *filter);

#endif
