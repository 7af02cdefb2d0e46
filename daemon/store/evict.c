/* Keeping the files under the size limit. Age is the order of ids, never a clock's reading. */
#include <inttypes.h>

#include "daemon/log/log.h"
#include "daemon/store/private.h"

#define MAX_WAL_BYTES (2 * MIB)
#define RECORDS_AT_ONCE 32
#define LOG_EVERY_NS (3600 * NS_PER_S)

/* The part of the limit that is left to the WAL. */
static uint64_t wal_share(uint64_t max_bytes)
{
    return min_u64(max_bytes / 4, MAX_WAL_BYTES);
}

/* Keeps half of the WAL's share for the next transaction. Only a checkpoint shrinks the file. */
bool evict_wal_is_full(const struct store *store)
{
    uint64_t max_bytes = store->max_bytes;
    return (uint64_t)store->folder.seen[FOLDER_WAL].st_size > wal_share(max_bytes) / 2 ||
           folder_bytes(&store->folder) > max_bytes;
}

static bool is_too_large(struct store *store)
{
    struct db *db = &store->db;
    uint64_t max_bytes = store->max_bytes, allowed = max_bytes - wal_share(max_bytes);
    uint64_t used = (uint64_t)db_used_pages(db) * SCHEMA_PAGE_BYTES;
    if (db->error || used <= allowed)
        return false;
    /* Frames in checkpoints last for just one restart, so evict no report to make room for them. */
    return used > allowed + (uint64_t)db_number(db, "SELECT sum(length(frames)) FROM checkpoints");
}

#define OLDEST_OF_ALL(condition)                                                       \
    "SELECT min((SELECT min(id) FROM records WHERE player = players.id AND " condition \
    ")) FROM players"
#define OLDEST_OF_USER(condition) OLDEST_OF_ALL(condition) " WHERE uid = ?1"

/* A `hiccup` only adds detail to its window, and a `cut_report` covers few frames. */
static int64_t next_unsent_to_evict(struct db *db, int64_t uid)
{
    static const char *const queries[] = {
        OLDEST_OF_USER("state = " WAITING " AND name = 'hiccup'"),
        OLDEST_OF_USER("state = " WAITING " AND name = 'cut_report'"),
        OLDEST_OF_USER("state = " WAITING),
    };
    int64_t id = 0;
    for (size_t i = 0; i < COUNT_OF(queries) && !id; i++)
        id = db_number(db, queries[i], DB_INT(uid));
    return id;
}

/*
 * Evicts from the user with the most data, which leaves each user an equal share. A trace is as
 * large as hundreds of reports, so traces go first while they are over a quarter of that share.
 */
static bool evict_one(struct store *store)
{
    struct db *db = &store->db;
    int64_t uid = db_number(db, "SELECT uid FROM players GROUP BY uid ORDER BY sum(bytes) DESC");
    bool too_many_traces = db_number(
        db, "SELECT sum(trace_bytes) * 4 > sum(bytes) FROM players WHERE uid = ?1", DB_INT(uid));
    int64_t id = db_number(
        db, too_many_traces ? OLDEST_OF_USER("is_trace") : OLDEST_OF_USER("state <> " WAITING),
        DB_INT(uid));
    if (!id) {
        id = next_unsent_to_evict(db, uid);
        store->transaction.evicted_unsent +=
            (uint64_t)db_change(db,
                                "UPDATE players SET evicted_unsent = evicted_unsent + 1 "
                                "WHERE id = (SELECT player FROM records WHERE id = ?1)",
                                DB_INT(id));
    }
    return db_change(db, "DELETE FROM records WHERE id = ?1", DB_INT(id));
}

void evict_some(struct store *store)
{
    int evicted = 0;
    while (evicted < RECORDS_AT_ONCE && is_too_large(store) && evict_one(store))
        evicted++;
    store->over_limit = evicted == RECORDS_AT_ONCE;
}

int64_t evict_history(struct store *store, int64_t max_records)
{
    struct db *db = &store->db;
    int64_t deleted = 0, id;
    /* Deleting a trace moves many pages, so the small records must make room for that first. */
    while (deleted < max_records &&
           (id = db_number(db, OLDEST_OF_ALL("state <> " WAITING " AND NOT is_trace"))))
        deleted += db_change(db, "DELETE FROM records WHERE id = ?1", DB_INT(id));
    return deleted
               ? deleted
               : db_change(db, "DELETE FROM records WHERE id = (" OLDEST_OF_ALL("is_trace") ")");
}

void evict_report(struct store *store)
{
    if (!store->transaction.evicted_unsent)
        return;
    bool is_first = !store->evicted_unsent;
    store->evicted_unsent += store->transaction.evicted_unsent;
    uint64_t now_ns = monotonic_ns();
    if (!is_first && now_ns - store->eviction_logged_ns < LOG_EVERY_NS)
        return;
    store->eviction_logged_ns = now_ns;
    log_warning("the store has reached max_store_size, so the oldest unsent events are being "
                "deleted: %" PRIu64 " so far, and 'hiccup status' keeps count",
                store->evicted_unsent);
}
