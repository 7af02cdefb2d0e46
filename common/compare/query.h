/*
 * Pieces of the SQL that reads one side's events. It works on both ClickHouse 18.16 and current
 * versions. Aliases are capitalized, because one with the name of a column would hide that column.
 */
#ifndef COMMON_COMPARE_QUERY_H
#define COMMON_COMPARE_QUERY_H

#include "common/clickhouse/clickhouse.h"
#include "common/compare/side.h"

struct query {
    struct clickhouse *clickhouse;
    const struct question *question;
    const struct side *side;
    struct buffer sql;
};

/* For functions that have a `struct query *query`. */
#define ADD(...) buffer_printf(&query->sql, __VA_ARGS__)

/* A warehouse adds a column only once an event has that property. */
bool query_has_column(const struct query *query, const char *name);

/* A column's value as row_label() gives it. `name` is snake case, so it is safe. */
void query_add_label(struct query *query, const char *name);

/*
 * The same for a column that schema 2 added. Rows that were exported before that have its value in
 * `other_values`.
 */
void query_add_later_label(struct query *query, const char *name);

/* "… AS Unit". Count the side's facets first. */
void query_add_unit(struct query *query);

/* The WHERE clause for either the side's `hiccup` events, or those that its totals count. */
void query_add_where(struct query *query, bool hiccup_events);

/* Frees the SQL. Returns as clickhouse_select() does. */
cJSON *query_run(struct query *query);

/* An item of an answer's row as text, or "". */
const char *query_text_at(const cJSON *row, int index);

#endif
