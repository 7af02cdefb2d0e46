/* Stores events and traces as compressed rows, and reads them back. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/base/compress.h"
#include "daemon/log/log.h"
#include "daemon/store/private.h"

#define MAX_EVENT_BYTES 32000
#define MAX_TRACE_BYTES (4 * MIB)

static void insert(struct store *store, int64_t player, const struct store_record *record,
                   size_t size)
{
    struct buffer body = compress_bytes(COMPRESS_ZLIB, record->json, size);
    bool is_trace = record->kind == STORE_TRACE;
    if (is_trace && !space_fits(store, body.size))
        log_warning("%s: left out a trace: the disk is nearly full", record->player.app);
    else
        db_change(&store->db,
                  "INSERT INTO records VALUES (?1, ?2, CASE WHEN ?3 THEN " WAITING " ELSE " LOCAL
                  " END, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
                  DB_INT(++store->last_id), DB_INT(player),
                  DB_INT(record->fate == STORE_OUTBOX && !is_trace), DB_INT(is_trace),
                  DB_TEXT(record->name), DB_TEXT(record->app_version), DB_TEXT(record->session_id),
                  DB_INT(record->unix_ms), DB_INT(size), DB_BLOB(body.data, body.size));
    buffer_free(&body);
}

int store_add(struct store *store, const struct store_record *record)
{
    if (record->fate == STORE_DROP)
        return 0;
    size_t size = strlen(record->json);
    size_t max_size = record->kind == STORE_TRACE ? MAX_TRACE_BYTES : MAX_EVENT_BYTES;
    if (!size || size > max_size || memchr(record->json, '\n', size)) {
        log_error("cannot store a record of %s with %zu bytes: it must be one line of up to %zu",
                  record->player.app, size, max_size);
        return -EMSGSIZE;
    }

    struct db *db = store_begin(store, STORE_WRITES);
    int64_t player = players_find(db, &record->player);
    if (!consent_is_denied(store, &record->player)) {
        insert(store, player, record, size);
        evict_some(store);
    }
    return store_end(store, NULL);
}

int64_t records_delete_all(struct db *db, int64_t player)
{
    /* One statement for each index. */
    return db_change(db, "DELETE FROM records WHERE player = ?1 AND state = " WAITING,
                     DB_INT(player)) +
           db_change(db, "DELETE FROM records WHERE player = ?1 AND state <> " WAITING,
                     DB_INT(player));
}

bool records_unpack(struct db *db, sqlite3_stmt *row, int column, struct buffer *out)
{
    int64_t expected = sqlite3_column_int64(row, column);
    const Bytef *body = sqlite3_column_blob(row, column + 1);
    uLong body_size = (uLong)sqlite3_column_bytes(row, column + 1);

    uLongf size = expected > 0 && expected <= MAX_TRACE_BYTES ? (uLongf)expected : 0;
    Bytef *json = xreallocarray(NULL, size, 1);
    int result = size ? uncompress(json, &size, body, body_size) : Z_DATA_ERROR;
    if (result == Z_MEM_ERROR)
        db_fail(db, -ENOMEM, "%s", strerror(ENOMEM));
    else if (result != Z_OK || (int64_t)size != expected)
        db_fail(db, DB_DAMAGED, "a record fails its checksum");
    else
        buffer_add(out, json, size);
    free(json);
    return !db->error;
}
