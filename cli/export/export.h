/* Where `hiccup export` puts the stored events. Each returns the exit status. */
#ifndef CLI_EXPORT_EXPORT_H
#define CLI_EXPORT_EXPORT_H

#include "cli/query/clickhouse_options.h"
#include "cli/query/records.h"

/* As CSV, or as JSON with a row a line. Without a path, to the standard output. */
int export_to_file(const struct records_filter *filter, const char *path, bool json);

/* Prints how many were sent, in words or as JSON. */
int export_to_clickhouse(const struct records_filter *filter,
                         const struct clickhouse_options *options, bool json);

#endif
