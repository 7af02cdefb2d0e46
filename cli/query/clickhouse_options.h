/* The options that name a ClickHouse table, for the subcommands that share them. */
#ifndef CLI_QUERY_CLICKHOUSE_OPTIONS_H
#define CLI_QUERY_CLICKHOUSE_OPTIONS_H

#include "common/clickhouse/clickhouse.h"

/* For a table of options and its help. */
/* clang-format off */
#define CLICKHOUSE_OPTIONS                        \
    {"clickhouse", required_argument, NULL, 'U'}, \
    {"table", required_argument, NULL, 'T'},      \
    {"ca-file", required_argument, NULL, 'C'}
/* clang-format on */
#define CLICKHOUSE_HELP                                                                      \
    "      --clickhouse URL       a fleet's HTTP interface, such as http://localhost:8123\n" \
    "      --table DB.TABLE       another table than that of fleet/schema.sql\n"             \
    "      --ca-file FILE         the certificates to trust for https\n"
#define CLICKHOUSE_CREDENTIALS_HELP \
    "ClickHouse's user and password come from $CLICKHOUSE_USER and $CLICKHOUSE_PASSWORD.\n"

/* Takes an option as cli_option() returned it. Returns false if it is not one of these. */
bool clickhouse_take_option(struct clickhouse_options *options, int option);

/* Call it after the last option. Wrong usage ends the program. */
void clickhouse_finish_options(struct clickhouse_options *options, const char *default_table);

/* clickhouse_open() that prints the cause of a failure, and returns the exit status. */
int cli_open_clickhouse(struct clickhouse *clickhouse, const struct clickhouse_options *options);

#endif
