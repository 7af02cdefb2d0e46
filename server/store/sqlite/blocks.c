#include "server/store/sqlite/blocks.h"

#define BYTES_PER_SLICE 200

/* A part's id is that of its block times this, plus its number. */
#define PARTS 256
_Static_assert(BLOCK_PARTS < PARTS, "the last number is for the keys");
/* The keys of the sessions that the block was made with. Some may have left it. */
#define PART_KEYS (PARTS - 1)

/* A value of `stale` that is behind all others of the game ?1. */
#define END_OF_QUEUE "(SELECT ifnull(max(stale), 0) + 1 FROM blocks WHERE app = ?1 AND stale)"

int64_t blocks_session_bytes(struct db *db, int64_t session)
{
    return db_number(db,
                     "SELECT total(bytes + ?2) FROM (SELECT length(amounts) AS bytes FROM slices"
                     " WHERE session = ?1 UNION ALL SELECT 0 FROM hiccup_slices WHERE session = ?1"
                     " LIMIT ?3)",
                     DB_INT(session), DB_INT(BYTES_PER_SLICE),
                     DB_INT(BLOCK_MAX_SESSION_BYTES / BYTES_PER_SLICE + 1));
}

void blocks_write_part(struct db *db, int64_t block, unsigned part, const struct buffer *bytes)
{
    db_change(db, "REPLACE INTO block_parts VALUES (?1, ?2)", DB_INT(block * PARTS + part),
              DB_BLOB(buffer_text(bytes), bytes->size));
}

void blocks_add(struct db *db, int64_t app, const struct members *members)
{
    const struct span *span = &members->span;
    int64_t block = db_number(
        db,
        "INSERT INTO blocks VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, " END_OF_QUEUE ") RETURNING id",
        DB_INT(app), DB_INT(span->last_day), DB_INT(span->first_day), DB_INT(span->version),
        DB_INT(members->count), DB_INT(members->bytes));
    struct buffer keys = {0};
    for (int64_t i = 0; i < members->count; i++) {
        db_change(db, "UPDATE sessions SET block = ?2 WHERE id = ?1", DB_INT(members->keys[i]),
                  DB_INT(block));
        varint_add(&keys, (uint64_t)members->keys[i]);
    }
    blocks_write_part(db, block, PART_KEYS, &keys);
    buffer_free(&keys);
}

static void delete_parts(struct db *db, int64_t block, unsigned end)
{
    db_change(db, "DELETE FROM block_parts WHERE id >= ?1 AND id < ?1 + ?2", DB_INT(block * PARTS),
              DB_INT(end));
}

void blocks_delete(struct db *db, int64_t block)
{
    delete_parts(db, block, PARTS);
    db_change(db, "DELETE FROM blocks WHERE id = ?1", DB_INT(block));
}

/*
 * The parts go at once, since they may hold what a player has asked to be deleted. The block goes
 * to the end of the queue even if it was stale, so one that keeps changing holds up no other.
 */
void blocks_release_session(struct db *db, int64_t session)
{
    sqlite3_stmt *row = db_query(db, "SELECT app, block FROM sessions WHERE id = ?1 AND block > 0",
                                 DB_INT(session));
    if (!db_next(db, row))
        return;
    int64_t app = sqlite3_column_int64(row, 0), block = sqlite3_column_int64(row, 1);
    sqlite3_reset(row);
    db_change(db, "UPDATE sessions SET block = 0 WHERE id = ?1", DB_INT(session));
    int64_t left = db_number(db,
                             "UPDATE blocks SET sessions = sessions - 1, bytes = bytes - ?3,"
                             " stale = " END_OF_QUEUE " WHERE id = ?2 RETURNING sessions",
                             DB_INT(app), DB_INT(block), DB_INT(blocks_session_bytes(db, session)));
    if (left > 0)
        delete_parts(db, block, PART_KEYS);
    else
        blocks_delete(db, block);
}

struct stored_block {
    struct db *db;
    int64_t id;
};

static void fail_block(void *context)
{
    const struct stored_block *block = context;
    db_fail(block->db, DB_DAMAGED, "the sums of a block of sessions are damaged");
}

static void read_part(void *context, unsigned part, struct buffer *bytes)
{
    const struct stored_block *block = context;
    sqlite3_stmt *row = db_query(block->db, "SELECT bytes FROM block_parts WHERE id = ?1",
                                 DB_INT(block->id * PARTS + part));
    if (!db_next(block->db, row)) {
        fail_block(context);
        return;
    }
    const void *blob = sqlite3_column_blob(row, 0);
    if (blob)
        buffer_add(bytes, blob, (size_t)sqlite3_column_bytes(row, 0));
    sqlite3_reset(row);
}

static void scan_members(struct scan *scan, int64_t id, struct session_visitor visitor)
{
    struct stored_block block = {scan->db, id};
    struct buffer keys = {0};
    read_part(&block, PART_KEYS, &keys);
    for (struct varints left = varints_of(&keys); left.left > 0;)
        scan_session(scan, varint_get(&left), id, visitor);
    buffer_free(&keys);
}

void blocks_each_member(struct db *db, int64_t app, int64_t block, struct session_visitor visitor)
{
    static const struct filter everything = {.last_day = INT32_MAX};
    struct scan scan = scan_begin(db, app, &everything, false);
    scan_members(&scan, block, visitor);
    scan_end(&scan);
}

void blocks_scan(struct scan *scan, const struct block_visitor *visitor)
{
    const struct filter *filter = scan->filter;
    if (filter->session_id) {
        scan_sessions(scan, visitor->loose);
        return;
    }
    sqlite3_stmt *rows =
        db_query(scan->db,
                 "SELECT id, stale, sessions FROM blocks WHERE app = ?1 AND last_day >= ?2"
                 " AND first_day <= ?3 AND (?4 = 0 OR version IN (?4, ?5))",
                 DB_INT(scan->app), DB_INT(filter->first_day), DB_INT(filter->last_day),
                 DB_INT(scan->version), DB_INT(SEVERAL_VERSIONS));
    while (db_next(scan->db, rows)) {
        struct stored_block stored = {scan->db, sqlite3_column_int64(rows, 0)};
        struct block block = {.sessions = (size_t)sqlite3_column_int64(rows, 2),
                              .read = read_part,
                              .fail = fail_block,
                              .context = &stored};
        if (sqlite3_column_int(rows, 1))
            scan_members(scan, stored.id, visitor->loose);
        else if (!visitor->visit(&block, visitor->context))
            scan_members(scan, stored.id, visitor->unanswered);
    }
    scan_loose_sessions(scan, visitor->loose);
}
