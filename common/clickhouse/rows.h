/* An event's row, as a table of events takes it. */
#ifndef COMMON_CLICKHOUSE_ROWS_H
#define COMMON_CLICKHOUSE_ROWS_H

#include "common/clickhouse/clickhouse.h"

/* It is 1 in the rows that hiccup-server has stored, and so already counted. */
#define CLICKHOUSE_VIA_SERVER "context_via_server"

/*
 * Appends a row of common/events/row.h as a line for clickhouse_insert(). What has no column, or
 * does not fit its column's type, goes into `other_names` and `other_values`.
 */
void clickhouse_add_row(const struct clickhouse *table, struct buffer *lines, const cJSON *row,
                        bool via_server);

#endif
