/* The options that choose stored events and traces, for the subcommands that share them. */
#ifndef CLI_QUERY_FILTER_H
#define CLI_QUERY_FILTER_H

#include "cli/base/cli.h"
#include "cli/query/records.h"

/* For a table of options and its help. The second pair is for commands that list events. */
/* clang-format off */
#define FILTER_OPTIONS                             \
    {"app", required_argument, NULL, 'a'},         \
    {"app-version", required_argument, NULL, 'v'}, \
    {"session", required_argument, NULL, 's'},     \
    {"since", required_argument, NULL, 't'},       \
    {"state-dir", required_argument, NULL, 'd'}
#define FILTER_EVENT_OPTIONS                 \
    {"event", required_argument, NULL, 'e'}, \
    {"newest", required_argument, NULL, 'n'}
/* clang-format on */
#define FILTER_SINCE_HELP \
    "      --since WHEN           only from an age (90m, 12h, 7d) or UTC (2026-01-31T12:00) on\n"
#define FILTER_STATE_DIR_HELP \
    "      --state-dir DIR        read only the store in DIR, whatever daemon is running\n"
#define FILTER_HELP                                                             \
    "      --app NAME             only this game's\n"                           \
    "      --app-version VERSION  only this version's\n"                        \
    "      --session ID           only this session's; the start of the id is " \
    "enough\n" FILTER_SINCE_HELP FILTER_STATE_DIR_HELP
#define FILTER_EVENT_HELP                                                                  \
    "      --event NAME           only these, such as performance_report or session_end\n" \
    "  -n, --newest N             only the newest N that match\n"

/* Takes one of those options, as cli_option() returned it. */
void filter_take_option(struct records_filter *filter, int option);

/*
 * The value of --since: an age such as "90m" or "7d", or a date or time in UTC such as "2026-01-31"
 * or "2026-01-31T12:00:00Z". Anything else ends the program with EXIT_USAGE.
 */
int64_t filter_since_ms(const char *text);

bool filter_is_narrowed(const struct records_filter *filter);

/* The sentence for when the filter found no event. */
const char *filter_explain_none(const struct records_filter *filter);

#endif
