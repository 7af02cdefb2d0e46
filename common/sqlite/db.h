/*
 * A SQLite connection whose first error sticks. After it every query does nothing and finds
 * nothing, so a series of them needs one check at its end.
 */
#ifndef COMMON_SQLITE_DB_H
#define COMMON_SQLITE_DB_H

#include <errno.h>
#include <sqlite3.h>

#include "common/base/base.h"

/* These errors need handling of their own. Any other comes from the disk and may be transient. */
#define DB_REFUSED (-EINVAL) /* the same work would fail again */
#define DB_DAMAGED (-EBADMSG)
#define DB_TOO_NEW (-EPROTONOSUPPORT)

struct db_statement {
    const char *sql;
    sqlite3_stmt *prepared;
};

struct db {
    sqlite3 *connection; /* NULL while closed */
    int error;
    char cause[256];
    size_t statement_count;
    struct db_statement *statements;
};

/* `options` is the query part of a SQLite URI. The file is never created. */
void db_open(struct db *db, const char *path, const char *options);

/* Read-only and without SQLite's locks. Meanwhile others may only append to the WAL. */
void db_open_alone(struct db *db, const char *path);

/* Without `checkpoint`, the file and its WAL stay as they are. */
void db_close(struct db *db, bool checkpoint);

/* Sets the error, unless there is one already. */
PRINTF_LIKE(3, 4) void db_fail(struct db *db, int error, const char *format, ...);

/* Any number of statements without parameters. */
void db_script(struct db *db, const char *sql);

/* Ends all queries, and rolls back an open transaction. It works after an error too. */
void db_abandon(struct db *db);
void db_commit(struct db *db);

struct db_value {
    int type;
    int64_t integer;
    const void *bytes; /* NULL binds NULL */
    size_t size;
    double real;
};

#define DB_INT(value) ((struct db_value){.type = SQLITE_INTEGER, .integer = (int64_t)(value)})
#define DB_REAL(value) ((struct db_value){.type = SQLITE_FLOAT, .real = (value)})
#define DB_TEXT(text) ((struct db_value){.type = SQLITE_TEXT, .bytes = (text)})
#define DB_BLOB(data, length) \
    ((struct db_value){.type = SQLITE_BLOB, .bytes = (data), .size = (length)})

/*
 * Starts a query with those values for ?1, ?2 and so on, which must outlast its rows. `sql` is a
 * literal: its address finds the prepared statement again.
 */
#define db_query(db, sql, ...) db_start(db, sql, (const struct db_value[]){{0}, __VA_ARGS__})
sqlite3_stmt *db_start(struct db *db, const char *sql, const struct db_value *values);

/* Moves to the next row, if there is one. */
bool db_next(struct db *db, sqlite3_stmt *rows);

/* The first column of the first row, or 0. */
#define db_number(db, ...) db_first_number(db, db_query(db, __VA_ARGS__))
int64_t db_first_number(struct db *db, sqlite3_stmt *rows);

/* Runs a statement, and returns how many rows it changed. */
#define db_change(db, ...) db_count_changes(db, db_query(db, __VA_ARGS__))
int64_t db_count_changes(struct db *db, sqlite3_stmt *statement);

/* The same, with the columns of another connection's row for ?1, ?2 and so on. */
int64_t db_copy(struct db *db, const char *sql, sqlite3_stmt *row);

/* The pages in use, with those of the open transaction. */
int64_t db_used_pages(struct db *db);

/* The main file's size, and appending zeros to it, which SQLite ignores until it needs them. */
int64_t db_file_bytes(struct db *db);
void db_extend_file(struct db *db, int64_t extra_bytes);

/* SQLite's own handle of the main file. Closing a second descriptor would drop its locks. */
sqlite3_file *db_file(struct db *db);

/* "" for NULL. */
const char *db_text(sqlite3_stmt *row, int column);

#endif
