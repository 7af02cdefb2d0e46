#include "common/sqlite/db.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/buffer.h"

/* Only another program that has the file open can make us wait. */
#define BUSY_TIMEOUT_MS 500

void db_fail(struct db *db, int error, const char *format, ...)
{
    if (db->error)
        return;
    db->error = error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(db->cause, sizeof db->cause, format, arguments);
    va_end(arguments);
}

/* SQLite does not record errno for every failed call, so prefer the thread's errno. */
static void fail_as_system(struct db *db)
{
    int number = errno ? errno : sqlite3_system_errno(db->connection);
    if (number != ENOSPC && number != EDQUOT && number != EFBIG && number != EROFS &&
        number != EACCES && number != EMFILE)
        number = EIO;
    db_fail(db, -number, "%s", strerror(number));
}

/* Turns SQLite's result into db->error. errno must have been cleared before the call. */
static void check(struct db *db, int result)
{
    switch (result & 0xff) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
        return;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        db_fail(db, DB_DAMAGED, "%s", sqlite3_errstr(result));
        return;
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
        db_fail(db, DB_REFUSED, "%s", sqlite3_errmsg(db->connection));
        return;
    case SQLITE_FULL:
        db_fail(db, -ENOSPC, "%s", strerror(ENOSPC));
        return;
    case SQLITE_READONLY:
        db_fail(db, -EROFS, "the file or its folder is read-only");
        return;
    case SQLITE_BUSY:
        db_fail(db, -EBUSY, "another program has locked the file");
        return;
    default:
        fail_as_system(db);
    }
}

#define CHECK(db, call) (errno = 0, check(db, call))

void db_open(struct db *db, const char *path, const char *options)
{
    if (db->error)
        return;
    struct buffer uri = {0};
    buffer_add_text(&uri, "file:");
    for (const char *letter = path; *letter; letter++)
        buffer_printf(&uri, "%%%02x", (unsigned char)*letter);
    buffer_printf(&uri, "?%s", options);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    CHECK(db, sqlite3_open_v2(uri.data, &db->connection, flags, NULL));
    buffer_free(&uri);
    if (db->error)
        db_close(db, false);
    else
        sqlite3_busy_timeout(db->connection, BUSY_TIMEOUT_MS);
}

void db_open_alone(struct db *db, const char *path)
{
    /* SQLite would make a missing WAL. */
    char *wal = xprintf("%s-wal", path);
    db_open(db, path, access(wal, F_OK) == 0 ? "mode=ro&vfs=unix-none" : "mode=ro&immutable=1");
    free(wal);
    db_script(db, "PRAGMA locking_mode = EXCLUSIVE");
}

void db_close(struct db *db, bool checkpoint)
{
    if (!db->connection)
        return;
    while (db->statement_count)
        sqlite3_finalize(db->statements[--db->statement_count].prepared);
    free(db->statements);
    db->statements = NULL;
    sqlite3_db_config(db->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !checkpoint, NULL);
    sqlite3_close(db->connection);
    db->connection = NULL;
}

void db_script(struct db *db, const char *sql)
{
    if (!db->error)
        CHECK(db, sqlite3_exec(db->connection, sql, NULL, NULL, NULL));
}

static void end_queries(struct db *db)
{
    for (size_t i = 0; i < db->statement_count; i++)
        sqlite3_reset(db->statements[i].prepared);
}

void db_abandon(struct db *db)
{
    end_queries(db);
    if (db->connection && !sqlite3_get_autocommit(db->connection))
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
}

void db_commit(struct db *db)
{
    end_queries(db);
    db_script(db, "COMMIT");
}

static sqlite3_stmt *prepare(struct db *db, const char *sql)
{
    for (size_t i = 0; i < db->statement_count; i++)
        if (db->statements[i].sql == sql)
            return db->statements[i].prepared;

    sqlite3_stmt *prepared = NULL;
    CHECK(db, sqlite3_prepare_v2(db->connection, sql, -1, &prepared, NULL));
    if (prepared) {
        db->statements =
            xreallocarray(db->statements, db->statement_count + 1, sizeof *db->statements);
        db->statements[db->statement_count++] = (struct db_statement){sql, prepared};
    }
    return prepared;
}

static int bind(sqlite3_stmt *statement, int place, const struct db_value *value)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): a query has a value for each parameter. */
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, place, value->integer);
    if (value->type == SQLITE_FLOAT)
        return sqlite3_bind_double(statement, place, value->real);
    if (value->type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, place, value->bytes, -1, SQLITE_STATIC);
    return sqlite3_bind_blob64(statement, place, value->bytes, value->size, SQLITE_STATIC);
}

sqlite3_stmt *db_start(struct db *db, const char *sql, const struct db_value *values)
{
    sqlite3_stmt *statement = db->error ? NULL : prepare(db, sql);
    if (!statement)
        return NULL;
    sqlite3_reset(statement);
    for (int place = 1; place <= sqlite3_bind_parameter_count(statement); place++)
        CHECK(db, bind(statement, place, &values[place]));
    return statement;
}

bool db_next(struct db *db, sqlite3_stmt *rows)
{
    if (db->error)
        return false;
    int result;
    CHECK(db, result = sqlite3_step(rows));
    return result == SQLITE_ROW;
}

int64_t db_first_number(struct db *db, sqlite3_stmt *rows)
{
    int64_t number = db_next(db, rows) ? sqlite3_column_int64(rows, 0) : 0;
    sqlite3_reset(rows);
    return number;
}

int64_t db_count_changes(struct db *db, sqlite3_stmt *statement)
{
    db_next(db, statement);
    return db->error ? 0 : sqlite3_changes(db->connection);
}

int64_t db_copy(struct db *db, const char *sql, sqlite3_stmt *row)
{
    sqlite3_stmt *statement = db->error ? NULL : prepare(db, sql);
    if (!statement)
        return 0;
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    int columns = (int)min_u64((uint64_t)sqlite3_bind_parameter_count(statement),
                               (uint64_t)sqlite3_column_count(row));
    for (int column = 0; column < columns; column++)
        CHECK(db, sqlite3_bind_value(statement, column + 1, sqlite3_column_value(row, column)));
    return db_count_changes(db, statement);
}

int64_t db_used_pages(struct db *db)
{
    return db_number(db, "PRAGMA page_count") - db_number(db, "PRAGMA freelist_count");
}

sqlite3_file *db_file(struct db *db)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(db->connection, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file;
}

int64_t db_file_bytes(struct db *db)
{
    sqlite3_int64 size = 0;
    if (!db->error)
        CHECK(db, db_file(db)->pMethods->xFileSize(db_file(db), &size));
    return size;
}

void db_extend_file(struct db *db, int64_t extra_bytes)
{
    static const char zeros[4096];
    int64_t size = db_file_bytes(db);
    for (int64_t end = size + extra_bytes; size < end && !db->error; size += (int64_t)sizeof zeros)
        CHECK(db, db_file(db)->pMethods->xWrite(db_file(db), zeros, sizeof zeros, size));
}

const char *db_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}
