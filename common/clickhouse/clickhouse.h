/*
 * A client for a table of events behind ClickHouse's HTTP interface, from version 18.16 on. It logs
 * in with $CLICKHOUSE_USER and $CLICKHOUSE_PASSWORD.
 */
#ifndef COMMON_CLICKHOUSE_CLICKHOUSE_H
#define COMMON_CLICKHOUSE_CLICKHOUSE_H

#include "common/base/buffer.h"
#include "common/base/json.h"
#include "common/events/histogram.h"
#include "common/http/answer.h"

/* In a column of decoded buckets, the times of zero are the bucket of slot 0. */
#define CLICKHOUSE_ZERO_BUCKET (HISTOGRAM_FIRST_BUCKET - 1)

struct clickhouse_options {
    const char *url;
    const char *table; /* NAME or DATABASE.NAME; it goes into SQL unquoted. NULL for none. */
    const char *ca_file;
};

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
    CURL *curl;
    char *url;
    char *server; /* for messages: no more than the host and port */
    const char *table;
    struct column *columns; /* sorted by name */
    size_t column_count;
    struct http_answer answer;
    char curl_error[CURL_ERROR_SIZE];
    char why[KIB]; /* the cause of the last failure */
};

/*
 * Connects, and reads the table's columns. Returns 0, -EINVAL for a bad URL, -EPERM for one that
 * holds a password, or -EIO. Close the client even after a failure.
 */
int clickhouse_open(struct clickhouse *clickhouse, const struct clickhouse_options *options);
void clickhouse_close(struct clickhouse *clickhouse);

/* Returns NULL if the table has no column of that name. */
const struct column *clickhouse_column(const struct clickhouse *clickhouse, const char *name);

/* Returns the rows of the answer, each an array, or NULL on failure. The caller deletes them. */
cJSON *clickhouse_select(struct clickhouse *clickhouse, const char *sql);

/* Inserts rows of JSON, one a line. Returns 0 once every shard has stored its share, or -EIO. */
int clickhouse_insert(struct clickhouse *clickhouse, const struct buffer *rows);

/*
 * The two halves of a request, for a caller that runs `curl` itself. `settings` is "" or as in
 * "&name=value", and `body` must last until the end. The second returns 0 or -EIO, and leaves the
 * result in `answer`.
 */
void clickhouse_prepare(struct clickhouse *clickhouse, const char *settings, const char *body,
                        long timeout_s);
int clickhouse_conclude(struct clickhouse *clickhouse, CURLcode result);

/* Reads an integer from an answer. ClickHouse sends 64-bit integers as strings. */
uint64_t clickhouse_count(const cJSON *value);

/* Appends the number in decimal, several times faster than printf. */
void clickhouse_add_number(struct buffer *out, uint64_t number);

/* Appends any text as a string literal. */
void clickhouse_quote(struct buffer *sql, const char *text);

#endif
