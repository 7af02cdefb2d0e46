/* Copying what can still be read from a damaged file into the new one. */
#include "daemon/store/private.h"

#define RECORDS_AT_ONCE 128
#define MAX_ID_GAP (INT64_C(1) << 40)

/*
 * Columns go by position, since a column's name may be damaged. One that the file's format lacks is
 * NULL. Triggers rebuild the totals.
 */
static const struct {
    const char *select;
    const char *insert;
} small_tables[] = {
    {"SELECT * FROM players",
     "INSERT OR IGNORE INTO players (id, uid, app, consent, anonymous_id, evicted_unsent) "
     "VALUES (?1, ?2, ?3, ?4, ?5, ?8)"},
    {"SELECT * FROM days",
     "INSERT OR IGNORE INTO days SELECT ?1, ?2, ?3, ?4, ifnull(?5, 0) FROM players WHERE id = ?1"},
    {"SELECT * FROM checkpoints", "INSERT OR IGNORE INTO checkpoints VALUES (?1, ?2, ?3, ?4)"},
};

static void commit_and_empty_wal(struct store *store)
{
    db_commit(&store->db);
    if (!store->db.error)
        wal_empty(store);
}

struct salvage {
    struct store *store;
    struct db old;
    struct buffer json;
    int64_t uncommitted;
};

static int64_t first_id_from(struct db *old, int64_t id)
{
    old->error = 0;
    return db_number(old, "SELECT id FROM records WHERE id >= ?1 ORDER BY id", DB_INT(id));
}

/* Moves `id` to the next record, and copies that if it is whole. False if there is none to read. */
static bool copy_next(struct salvage *salvage, int64_t *id)
{
    struct db *old = &salvage->old, *db = &salvage->store->db;
    int64_t next = first_id_from(old, *id + 1);
    if (next <= *id || next > *id + MAX_ID_GAP)
        return false;
    *id = next;
    if (next > salvage->store->last_id)
        salvage->store->last_id = next;

    sqlite3_stmt *row = db_query(old, "SELECT * FROM records WHERE id = ?1", DB_INT(next));
    buffer_truncate(&salvage->json, 0);
    if (db_next(old, row) && records_unpack(old, row, 8, &salvage->json))
        salvage->uncommitted +=
            db_copy(db,
                    "INSERT OR IGNORE INTO records SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10 "
                    "FROM players WHERE id = ?2",
                    row);
    return true;
}

/* Skips unreadable ids in doubling steps. Returns the last one skipped, or -1 at the end. */
static int64_t skip_damage(struct db *old, int64_t id)
{
    for (int64_t step = 1; step <= MAX_ID_GAP; step *= 2) {
        first_id_from(old, id + 1 + step);
        if (!old->error)
            return id + 1 + step / 2;
    }
    return -1;
}

static void copy_records(struct salvage *salvage)
{
    struct db *db = &salvage->store->db;
    db_script(db, "BEGIN IMMEDIATE");
    for (int64_t id = schema_last_record_id(db); id >= 0 && !db->error;) {
        if (!copy_next(salvage, &id))
            id = salvage->old.error ? skip_damage(&salvage->old, id) : -1;
        if (salvage->uncommitted == RECORDS_AT_ONCE) {
            commit_and_empty_wal(salvage->store);
            salvage->uncommitted = 0;
            db_script(db, "BEGIN IMMEDIATE");
        }
    }
    commit_and_empty_wal(salvage->store);
}

void salvage_from(struct store *store, const char *path)
{
    /* SQLite would delete the WAL of a file that has no page. */
    struct stat status;
    if (stat(path, &status) != 0 || status.st_size < SCHEMA_PAGE_BYTES)
        return;

    struct salvage salvage = {.store = store};
    struct db *old = &salvage.old, *db = &store->db;
    db_open_alone(old, path);
    /* With this, SQLite accepts a file that is shorter than its header says. */
    db_script(old, "PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON");
    if (schema_check(old) > 0 && !old->error) {
        db_script(old, "PRAGMA cache_size = -256; BEGIN");
        /* With STORE_EDITOR, the file may still lack columns that are copied. */
        schema_migrate(db, schema_check(db));
        db_script(db, "BEGIN IMMEDIATE");
        for (size_t i = 0; i < COUNT_OF(small_tables); i++) {
            old->error = 0;
            for (sqlite3_stmt *rows = db_query(old, small_tables[i].select); db_next(old, rows);)
                db_copy(db, small_tables[i].insert, rows);
        }
        commit_and_empty_wal(store);
        copy_records(&salvage);
    }
    db_abandon(db);
    db_close(old, false);
    buffer_free(&salvage.json);
}
