/* ClickHouse's HTTP interface, from version 18.16 on. A call that fails has printed the cause. */
#ifndef CLI_FLEET_CLICKHOUSE_H
#define CLI_FLEET_CLICKHOUSE_H

#include "common/base/buffer.h"
#include "common/base/json.h"
#include "common/events/histogram.h"

/* In a column of decoded buckets, the times of zero are the bucket of slot 0. */
#define CLICKHOUSE_ZERO_BUCKET (HISTOGRAM_FIRST_BUCKET - 1)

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

struct clickhouse_options {
    const char *url;
    const char *table; /* NAME or DATABASE.NAME */
    const char *ca_file;
};

/* False unless it is one of CLICKHOUSE_OPTIONS, as cli_option() returned it. */
bool clickhouse_take_option(struct clickhouse_options *options, int option);

/* After the last option. Wrong usage ends the program. */
void clickhouse_finish_options(struct clickhouse_options *options, const char *default_table);

enum column_kind {
    COLUMN_TEXT,
    COLUMN_INTEGER,
    COLUMN_FLOAT,
    COLUMN_BOOL,
    COLUMN_TIME,
    COLUMN_ARRAY,
    COLUMN_OTHER,
};

struct column {
    char *name;
    enum column_kind kind;
};

struct clickhouse {
    void *curl;
    char *url;
    char *server; /* for messages: no more than the host and port */
    const char *table;
    struct column *columns; /* by name */
    size_t column_count;
};

/* Connects, and reads the table's columns. Returns the exit status. Close it whatever that is. */
int clickhouse_open(struct clickhouse *clickhouse, const struct clickhouse_options *options);
void clickhouse_close(struct clickhouse *clickhouse);

/* NULL if the table has none of that name. */
const struct column *clickhouse_column(const struct clickhouse *clickhouse, const char *name);

/* The rows of the answer, each an array, or NULL. The caller deletes them. */
cJSON *clickhouse_select(struct clickhouse *clickhouse, const char *sql);

/* Rows of JSON, one a line. Returns the exit status, 0 once every shard has stored its share. */
int clickhouse_insert(struct clickhouse *clickhouse, const struct buffer *rows);

/* An integer of an answer, where those of 64 bits come as strings. */
uint64_t clickhouse_count(const cJSON *value);

/* Appends any text as a string literal. */
void clickhouse_quote(struct buffer *sql, const char *text);

#endif
