/* Deleting old data, in steps so short that the collector never waits long. */
#include "server/store/sqlite/rollup.h"

#define EVENTS_PER_STEP 500
#define IDS_PER_STEP 5000

/* Events go by their arrival, so the oldest are the table's first. */
static bool expire_events(struct db *db, int64_t before_ms)
{
    return db_change(db,
                     "DELETE FROM events WHERE received_ms < ?1"
                     " AND id IN (SELECT id FROM events ORDER BY id LIMIT ?2)",
                     DB_INT(before_ms), DB_INT(EVENTS_PER_STEP)) > 0;
}

/* An index by day would double the table, so this walks through all of it once a day. */
static bool expire_ids(struct sqlite_store *self, struct db *db, int64_t day)
{
    if (self->expiry_day != day) {
        self->expiry_day = day;
        self->expiry_cursor = INT64_MIN;
    }
    if (self->expiry_cursor == INT64_MAX)
        return false;
    int64_t end = db_number(db,
                            "SELECT ifnull((SELECT high FROM message_ids WHERE high > ?1"
                            " ORDER BY high LIMIT 1 OFFSET ?2), ?3)",
                            DB_INT(self->expiry_cursor), DB_INT(IDS_PER_STEP), DB_INT(INT64_MAX));
    db_change(db, "DELETE FROM message_ids WHERE high BETWEEN ?1 AND ?2 AND day < ?3",
              DB_INT(self->expiry_cursor), DB_INT(end), DB_INT(day));
    if (!db->error)
        self->expiry_cursor = end;
    return end != INT64_MAX;
}

int sqlite_expire(struct store *store, int64_t now_ms)
{
    const struct settings *settings = store->settings;
    struct db *db = sqlite_begin_write(store);
    bool more = false;
    if (settings->keep_events_days) {
        int64_t before_ms = now_ms - (int64_t)settings->keep_events_days * MS_PER_DAY;
        more |= expire_events(db, before_ms);
        db_change(db, "DELETE FROM refusals WHERE last_ms < ?1", DB_INT(before_ms));
    }
    if (settings->keep_figures_days) {
        int64_t day = now_ms / MS_PER_DAY - (int64_t)settings->keep_figures_days;
        more |= rollup_expire(db, day);
        /* A day longer: the corrected time of a copy may fall on the other side of midnight. */
        more |= expire_ids(sqlite_store_of(store), db, day - 1);
    }
    int error = sqlite_end_write(store, db);
    return error ? error : more;
}
