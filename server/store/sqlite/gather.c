#include "server/store/sqlite/gather.h"

#include <string.h>

#include "server/store/sqlite/blocks.h"

/* A session that has not ended waits so long after its last event. */
#define QUIET_MS (10 * INT64_C(60000))
/* Fewer sessions are read as fast without a block. */
#define MIN_SESSIONS 8
/* A block is small while it is below both. */
#define SMALL_SESSIONS (BLOCK_MAX_SESSIONS / 16)
#define SMALL_BYTES (BLOCK_MAX_BYTES / 16)
/* So many quiet loose sessions and small blocks, counted together, are swept into one block. */
#define MAX_STRAYS 256

#define SELECT_BLOCKS "SELECT last_day, first_day, version, id, bytes FROM blocks"
#define THAT_ARE_SMALL " WHERE app = ?1 AND sessions < ?2 AND bytes < ?3"
#define FIRST_THAT_FITS " AND sessions <= ?4 AND bytes <= ?5 ORDER BY sessions LIMIT 1"

/* The loose sessions to gather. It is made from a snapshot, so that events need not wait. */
struct plan {
    int64_t keys[BLOCK_MAX_SESSIONS];
    size_t first;
    size_t count;
    bool sweeps;
};

/* Of a row that starts with last_day, first_day and version. */
static struct span span_of(sqlite3_stmt *row)
{
    return (struct span){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                         sqlite3_column_int64(row, 2)};
}

/* Reads the first quiet sessions, plans for their largest cohort, and returns how many it read. */
static size_t read_quiet_sessions(struct db *db, int64_t app, int64_t now_ms, struct plan *plan)
{
    sqlite3_stmt *rows =
        db_query(db,
                 "SELECT last_day, first_day, version, id FROM sessions INDEXED BY loose_sessions"
                 " WHERE app = ?1 AND block <= 0 AND block = 0 AND (end_reason != '' OR NOT EXISTS"
                 " (SELECT 1 FROM moments WHERE session = sessions.id AND time_ms > ?2))"
                 " ORDER BY 1, 2, 3 LIMIT ?3",
                 DB_INT(app), DB_INT(now_ms - QUIET_MS), DB_INT(BLOCK_MAX_SESSIONS));
    struct span cohort = {0};
    size_t count = 0, first = 0;
    while (db_next(db, rows)) {
        struct span span = span_of(rows);
        if (memcmp(&span, &cohort, sizeof span) != 0)
            first = count;
        cohort = span;
        plan->keys[count++] = sqlite3_column_int64(rows, 3);
        if (count - first > plan->count) {
            plan->first = first;
            plan->count = count - first;
        }
    }
    return count;
}

/* Returns whether there is anything to gather. */
static bool make_plan(struct db *db, int64_t app, int64_t now_ms, struct plan *plan)
{
    size_t quiet = read_quiet_sessions(db, app, now_ms, plan);
    int64_t small =
        db_number(db, "SELECT count(*) FROM (" SELECT_BLOCKS THAT_ARE_SMALL " LIMIT ?4)",
                  DB_INT(app), DB_INT(SMALL_SESSIONS), DB_INT(SMALL_BYTES), DB_INT(MAX_STRAYS));
    plan->sweeps = plan->count < SMALL_SESSIONS && quiet + (size_t)small >= MAX_STRAYS;
    if (plan->sweeps) {
        plan->first = 0;
        plan->count = quiet;
    }
    return plan->sweeps || plan->count >= MIN_SESSIONS;
}

/* Call it before the sessions of `more` are added. */
static void widen(struct members *members, struct span more)
{
    struct span *span = &members->span;
    if (members->count == 0)
        *span = more;
    if (more.last_day > span->last_day)
        span->last_day = more.last_day;
    if (more.first_day < span->first_day)
        span->first_day = more.first_day;
    if (more.version != span->version)
        span->version = SEVERAL_VERSIONS;
}

/* The sessions may have changed or gone since the plan was made. */
static void take_loose_sessions(struct db *db, int64_t app, const struct plan *plan,
                                struct members *members)
{
    int64_t examined_bytes = 0;
    for (size_t i = plan->first; i < plan->first + plan->count; i++) {
        int64_t key = plan->keys[i], bytes = blocks_session_bytes(db, key);
        sqlite3_stmt *row = db_query(db,
                                     "SELECT last_day, first_day, version FROM sessions"
                                     " WHERE id = ?1 AND app = ?2 AND block = 0",
                                     DB_INT(key), DB_INT(app));
        if (!db_next(db, row))
            continue;
        struct span span = span_of(row);
        sqlite3_reset(row);
        if (bytes > BLOCK_MAX_SESSION_BYTES)
            db_change(db, "UPDATE sessions SET block = -1 WHERE id = ?1", DB_INT(key));
        examined_bytes += bytes;
        if (examined_bytes > BLOCK_MAX_BYTES)
            return;
        if (bytes <= BLOCK_MAX_SESSION_BYTES) {
            widen(members, span);
            members->keys[members->count++] = key;
            members->bytes += bytes;
        }
    }
}

/*
 * The smallest block that the new one may take over. A sweep takes any small ones. Otherwise it
 * takes its cohort's that are at most twice as large. So a cohort has few blocks, and each session
 * is added up only a logarithmic number of times.
 */
static sqlite3_stmt *select_block(struct db *db, int64_t app, const struct members *members,
                                  bool sweeps)
{
    int64_t room = BLOCK_MAX_SESSIONS - members->count;
    int64_t room_bytes = BLOCK_MAX_BYTES - members->bytes;
    if (sweeps)
        return db_query(db, SELECT_BLOCKS THAT_ARE_SMALL FIRST_THAT_FITS, DB_INT(app),
                        DB_INT(SMALL_SESSIONS), DB_INT(SMALL_BYTES), DB_INT(room),
                        DB_INT(room_bytes));
    const struct span *span = &members->span;
    return db_query(db,
                    SELECT_BLOCKS
                    " INDEXED BY blocks_by_days WHERE (app, last_day, first_day, version)"
                    " = (?1, ?2, ?3, ?6)" FIRST_THAT_FITS,
                    DB_INT(app), DB_INT(span->last_day), DB_INT(span->first_day),
                    DB_INT(min_u64(2 * (uint64_t)members->count, (uint64_t)room)),
                    DB_INT(room_bytes), DB_INT(span->version));
}

static void take_member(struct scan *scan, const struct session_info *session, void *context)
{
    struct members *members = context;
    if (members->count < BLOCK_MAX_SESSIONS)
        members->keys[members->count++] = (int64_t)session->key;
    else
        db_fail(scan->db, DB_DAMAGED, "a block has more sessions than it says");
}

static void take_blocks(struct db *db, int64_t app, bool sweeps, struct members *members)
{
    for (sqlite3_stmt *row; db_next(db, row = select_block(db, app, members, sweeps));) {
        int64_t block = sqlite3_column_int64(row, 3);
        widen(members, span_of(row));
        members->bytes += sqlite3_column_int64(row, 4);
        sqlite3_reset(row);
        blocks_each_member(db, app, block, (struct session_visitor){take_member, members});
        blocks_delete(db, block);
    }
}

static int carry_out(struct store *store, int64_t app, const struct plan *plan)
{
    struct members members = {0};
    struct db *db = sqlite_begin_write(store);
    int64_t pages = db_used_pages(db);
    take_loose_sessions(db, app, plan, &members);
    take_blocks(db, app, plan->sweeps, &members);
    if (members.count > 0)
        blocks_add(db, app, &members);
    sqlite_charge(db, app, pages);
    return sqlite_end_write(store, db);
}

int gather_block(struct store *store, int64_t app, int64_t now_ms)
{
    struct plan plan = {0};
    struct db *db = sqlite_begin_read(store);
    bool has_work = make_plan(db, app, now_ms, &plan);
    int error = sqlite_end_read(store, db);
    if (!error && has_work)
        error = carry_out(store, app, &plan);
    return error ? error : has_work;
}
