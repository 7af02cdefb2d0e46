#include "server/store/sqlite/blocks.h"

#include <stdlib.h>

#include "common/base/array.h"

/* Fewer sessions are read as fast without a block. */
#define MIN_SESSIONS 8
/* Of the slices in a block. This bounds the memory for building it. */
#define MAX_BYTES ((int64_t)8 * MIB)
#define BYTES_PER_SLICE 200
/* A session that has not ended waits so long after its last event. */
#define QUIET_MS (10 * 60000)

/* A part's id is that of its block times this, plus its number. */
#define PARTS 256
_Static_assert(BLOCK_PARTS < PARTS, "the last number is for the keys");
/* The keys of the sessions that the block was made with. Some may have left it. */
#define PART_KEYS (PARTS - 1)

static void delete_parts(struct db *db, int64_t block, unsigned end)
{
    db_change(db, "DELETE FROM block_parts WHERE id >= ?1 AND id < ?1 + ?2", DB_INT(block * PARTS),
              DB_INT(end));
}

static void delete_block(struct db *db, int64_t block)
{
    delete_parts(db, block, PARTS);
    db_change(db, "DELETE FROM blocks WHERE id = ?1", DB_INT(block));
}

/* The parts go at once, since they may hold what a player has asked to be deleted. */
void blocks_release_session(struct db *db, int64_t session)
{
    int64_t block = db_number(db, "SELECT block FROM sessions WHERE id = ?1", DB_INT(session));
    if (block <= 0)
        return;
    db_change(db, "UPDATE sessions SET block = 0 WHERE id = ?1", DB_INT(session));
    db_change(db,
              "UPDATE blocks SET stale = 1, revision = revision + 1, sessions = sessions - 1"
              " WHERE id = ?1",
              DB_INT(block));
    delete_parts(db, block, PART_KEYS);
    if (!db_number(db, "SELECT sessions FROM blocks WHERE id = ?1", DB_INT(block)))
        delete_block(db, block);
}

static void write_part(struct db *db, int64_t block, unsigned part, const struct buffer *bytes)
{
    db_change(db, "REPLACE INTO block_parts VALUES (?1, ?2)", DB_INT(block * PARTS + part),
              DB_BLOB(buffer_text(bytes), bytes->size));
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

void blocks_scan(struct scan *scan, const struct block_visitor *visitor)
{
    const struct filter *filter = scan->filter;
    if (filter->session_id) {
        scan_sessions(scan, visitor->loose);
        return;
    }
    sqlite3_stmt *rows =
        db_query(scan->db,
                 "SELECT id, stale, version, sessions FROM blocks WHERE app = ?1 AND last_day >= ?2"
                 " AND first_day <= ?3 AND ?4 IN (0, version)",
                 DB_INT(scan->app), DB_INT(filter->first_day), DB_INT(filter->last_day),
                 DB_INT(scan->version));
    while (db_next(scan->db, rows)) {
        struct stored_block stored = {scan->db, sqlite3_column_int64(rows, 0)};
        struct block block = {.version = (uint64_t)sqlite3_column_int64(rows, 2),
                              .sessions = (size_t)sqlite3_column_int64(rows, 3),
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

/* The sessions that may share a block. */
struct cohort {
    int64_t app;
    int64_t last_day;
    int64_t first_day;
    int64_t version;
};

#define COHORT(cohort)                                                              \
    DB_INT((cohort)->app), DB_INT((cohort)->last_day), DB_INT((cohort)->first_day), \
        DB_INT((cohort)->version)
#define IN_COHORT " AND (app, last_day, first_day, version) = (?2, ?3, ?4, ?5)"

#define QUIET_SESSIONS                                                        \
    " FROM sessions INDEXED BY loose_sessions WHERE block <= 0 AND block = 0" \
    " AND (end_reason != '' OR NOT EXISTS"                                    \
    " (SELECT 1 FROM moments WHERE session = sessions.id AND time_ms > ?1))"

static bool find_cohort(struct db *db, int64_t now_ms, struct cohort *cohort)
{
    sqlite3_stmt *row = db_query(db,
                                 "SELECT app, last_day, first_day, version" QUIET_SESSIONS
                                 " GROUP BY 1, 2, 3, 4 HAVING count(*) >= ?2 LIMIT 1",
                                 DB_INT(now_ms - QUIET_MS), DB_INT(MIN_SESSIONS));
    if (!db_next(db, row))
        return false;
    *cohort = (struct cohort){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                              sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3)};
    return true;
}

/* The sessions for a new block. */
struct members {
    int64_t *keys;
    int64_t count;
    int64_t bytes;
};

static void add_member(struct members *members, int64_t key)
{
    members->keys = array_grow(members->keys, (size_t)members->count, sizeof key);
    members->keys[members->count++] = key;
}

static int64_t session_bytes(struct db *db, int64_t session)
{
    return db_number(db,
                     "SELECT (SELECT total(length(amounts) + ?2) FROM slices WHERE session = ?1)"
                     " + (SELECT count(*) * ?2 FROM hiccup_slices WHERE session = ?1)",
                     DB_INT(session), DB_INT(BYTES_PER_SLICE));
}

static void take_quiet_sessions(struct db *db, const struct cohort *cohort, int64_t now_ms,
                                struct members *members)
{
    sqlite3_stmt *rows =
        db_query(db, "SELECT id" QUIET_SESSIONS IN_COHORT " LIMIT ?6", DB_INT(now_ms - QUIET_MS),
                 COHORT(cohort), DB_INT(BLOCK_MAX_SESSIONS));
    struct members quiet = {0};
    while (db_next(db, rows))
        add_member(&quiet, sqlite3_column_int64(rows, 0));
    for (int64_t i = 0; i < quiet.count; i++) {
        int64_t bytes = session_bytes(db, quiet.keys[i]);
        if (bytes > MAX_BYTES / MIN_SESSIONS) {
            db_change(db, "UPDATE sessions SET block = -1 WHERE id = ?1", DB_INT(quiet.keys[i]));
            continue;
        }
        if (members->bytes + bytes > MAX_BYTES)
            break;
        add_member(members, quiet.keys[i]);
        members->bytes += bytes;
    }
    free(quiet.keys);
}

static void take_member(struct scan *scan, const struct session_info *session, void *members)
{
    (void)scan;
    add_member(members, (int64_t)session->key);
}

static const struct filter everything = {.last_day = INT32_MAX};

/*
 * Takes over the cohort's blocks that are at most twice as large. So a cohort has few small blocks,
 * and each session is added up only a logarithmic number of times.
 */
static void take_small_blocks(struct db *db, const struct cohort *cohort, struct members *members)
{
    struct scan scan = scan_begin(db, cohort->app, &everything, false);
    for (;;) {
        int64_t most = (int64_t)min_u64(2 * (uint64_t)members->count,
                                        (uint64_t)(BLOCK_MAX_SESSIONS - members->count));
        sqlite3_stmt *row =
            db_query(db,
                     "SELECT id, bytes FROM blocks WHERE sessions <= ?1" IN_COHORT
                     " AND bytes <= ?6 ORDER BY sessions LIMIT 1",
                     DB_INT(most), COHORT(cohort), DB_INT(MAX_BYTES - members->bytes));
        if (!db_next(db, row))
            break;
        int64_t block = sqlite3_column_int64(row, 0);
        members->bytes += sqlite3_column_int64(row, 1);
        sqlite3_reset(row);
        scan_members(&scan, block, (struct session_visitor){take_member, members});
        delete_block(db, block);
    }
    scan_end(&scan);
}

/* The new block is stale. */
static void add_block(struct db *db, const struct cohort *cohort, const struct members *members)
{
    int64_t block = db_number(db,
                              "INSERT INTO blocks (app, last_day, first_day, version, sessions,"
                              " bytes) VALUES (?1, ?2, ?3, ?4, ?5, ?6) RETURNING id",
                              COHORT(cohort), DB_INT(members->count), DB_INT(members->bytes));
    struct buffer keys = {0};
    for (int64_t i = 0; i < members->count; i++) {
        db_change(db, "UPDATE sessions SET block = ?2 WHERE id = ?1", DB_INT(members->keys[i]),
                  DB_INT(block));
        varint_add(&keys, (uint64_t)members->keys[i]);
    }
    write_part(db, block, PART_KEYS, &keys);
    buffer_free(&keys);
}

static int gather(struct store *store, const struct cohort *cohort, int64_t now_ms)
{
    struct db *db = sqlite_begin_write(store);
    int64_t pages = db_used_pages(db);
    struct members members = {0};
    take_quiet_sessions(db, cohort, now_ms, &members);
    take_small_blocks(db, cohort, &members);
    if (members.count > 0)
        add_block(db, cohort, &members);
    free(members.keys);
    sqlite_charge(db, cohort->app, pages);
    return sqlite_end_write(store, db);
}

/* A block that is being built from a snapshot, while events go on being stored. */
struct building {
    struct store *store;
    int64_t id;
    int64_t app;
    int64_t revision;
    struct block_builder *builder;
};

static void build_from_session(struct scan *scan, const struct session_info *session, void *context)
{
    struct block_builder *builder = context;
    enum scan_flags flags = SCAN_HISTOGRAMS | SCAN_ALL_NAMES;
    block_builder_add_session(builder, session);
    scan_slices(scan, session, flags, block_builder_add_whole, builder);
    scan_slices(scan, session, flags | SCAN_SCENES, block_builder_add_split, builder);
    scan_hiccup_slices(scan, session, block_builder_add_hiccups, builder);
}

/* Returns whether a block is stale, and then reads its sessions. */
static bool read_stale_block(struct db *db, struct building *building)
{
    sqlite3_stmt *row = db_query(db, "SELECT id, app, revision FROM blocks WHERE stale"
                                     " ORDER BY revision LIMIT 1");
    if (!db_next(db, row))
        return false;
    building->id = sqlite3_column_int64(row, 0);
    building->app = sqlite3_column_int64(row, 1);
    building->revision = sqlite3_column_int64(row, 2);
    building->builder = block_builder_new();
    struct scan scan = scan_begin(db, building->app, &everything, false);
    scan_members(&scan, building->id,
                 (struct session_visitor){build_from_session, building->builder});
    scan_end(&scan);
    return true;
}

/* Returns -ESTALE, and writes nothing, if a session of the block has changed meanwhile. */
static int write_parts(const struct building *building, struct buffer parts[BLOCK_PARTS],
                       bool are_last)
{
    struct db *db = sqlite_begin_write(building->store);
    int64_t pages = db_used_pages(db);
    bool is_current =
        db_change(db, "UPDATE blocks SET stale = ?3 WHERE id = ?1 AND revision = ?2",
                  DB_INT(building->id), DB_INT(building->revision), DB_INT(!are_last));
    for (unsigned i = 0; i < BLOCK_PARTS; i++) {
        if (is_current && parts[i].data)
            write_part(db, building->id, i, &parts[i]);
        buffer_free(&parts[i]);
    }
    sqlite_charge(db, building->app, pages);
    int error = sqlite_end_write(building->store, db);
    return error ? error : is_current ? 0 : -ESTALE;
}

/* Writes a few parts at a time, which bounds the memory and how long events wait. */
static int write_block(const struct building *building)
{
    struct buffer parts[BLOCK_PARTS] = {0};
    int error = 0;
    for (bool more = true; more && !error;) {
        more = block_builder_make(building->builder, parts, MIB);
        error = write_parts(building, parts, !more);
    }
    return error == -ESTALE ? 0 : error;
}

int sqlite_roll_up(struct store *store, int64_t now_ms)
{
    struct building building = {.store = store};
    struct cohort cohort = {0};
    struct db *db = sqlite_begin_read(store);
    bool has_stale = read_stale_block(db, &building);
    bool has_cohort = !has_stale && find_cohort(db, now_ms, &cohort);
    int error = sqlite_end_read(store, db);
    if (!error && has_stale)
        error = write_block(&building);
    if (!error && has_cohort)
        error = gather(store, &cohort, now_ms);
    block_builder_free(building.builder);
    return error ? error : has_stale || has_cohort;
}
