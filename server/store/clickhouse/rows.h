/* Reading and writing ClickHouse's TabSeparated format. */
#ifndef SERVER_STORE_CLICKHOUSE_ROWS_H
#define SERVER_STORE_CLICKHOUSE_ROWS_H

#include "common/base/buffer.h"

/* An answer. A value that is missing or of the wrong kind fails the link. */
struct rows {
    struct link *link;
    struct buffer text;
    size_t next_row;
    char *next_value; /* NULL past the row's last */
};

bool rows_next(struct rows *rows);
/* Of those that rows_next() has yet to give. */
size_t rows_count(const struct rows *rows);
void rows_free(struct rows *rows);

/* Each of these takes the row's next value. A text lasts until rows_free(). */
uint64_t rows_number(struct rows *rows);
const char *rows_text(struct rows *rows);
/* Returns the array's length, which must be at most `capacity`. */
size_t rows_array(struct rows *rows, uint64_t *items, size_t capacity);

/* Each of these appends a value and a tab, which row_end() turns into the end of the row. */
void row_add_number(struct buffer *row, uint64_t number);
void row_add_text(struct buffer *row, const char *text);
void row_add_array(struct buffer *row, const uint64_t *items, size_t count);
void row_end(struct buffer *row);

/* A growing list of hashes. All zero is empty, and the caller frees `items`. */
struct ids {
    uint64_t *items;
    size_t count;
};

void ids_add(struct ids *ids, uint64_t id);
/* Sorts them, and drops repeats. ids_has() needs that. */
void ids_sort(struct ids *ids);
bool ids_has(const struct ids *ids, uint64_t id);

/* As in "1,2,3", for SQL. The caller frees it. */
ALLOCATES char *sql_list(const uint64_t *items, size_t count);
/* A subquery for IN (), which ClickHouse parses far faster than a long list. `count` is not 0. */
ALLOCATES char *sql_set(const uint64_t *items, size_t count);
/* As a string literal. The caller frees it. */
ALLOCATES char *sql_text(const char *text);

#endif
