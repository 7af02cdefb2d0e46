/* Deleting a player's data from every place that holds it. */
#include <stdlib.h>

#include "common/base/binary_links.h"
#include "daemon/store/private.h"

/* Keeps the answer on consent, and the day's count of events, so that the daily cap still holds. */
int64_t forget_players(struct store *store, int64_t uid, const char *app)
{
    struct db *db = &store->db;
    free(store->forget_app);
    store->forgetting = true;
    store->forget_uid = uid;
    store->forget_app = app ? xstrdup(app) : NULL;

    int64_t deleted = 0, player = 0;
    while ((player = db_number(db,
                               "SELECT min(id) FROM players WHERE (?1 < 0 OR uid = ?1)"
                               " AND (?2 IS NULL OR app = ?2) AND id > ?3",
                               DB_INT(uid), DB_TEXT(app), DB_INT(player)))) {
        /* History too, since each of its events holds the id. */
        deleted += records_delete_all(db, player);
        db_change(db, "UPDATE players SET anonymous_id = NULL, sampled_out = 0 WHERE id = ?1",
                  DB_INT(player));
    }
    checkpoints_forget(db, uid, app);
    if (!db->error) {
        /* One player's data cannot be cut out of a damaged file, so all such files go. */
        damaged_delete_all(store);
        /* Their paths may hold the player's name, and nothing says whose each one is. */
        binary_links_delete_all(store->folder.path);
        store->must_scrub = true;
    }
    return deleted;
}

int64_t forget_some(struct store *store, int64_t max_records)
{
    /* Newest first: those are at the end of the file, so that no other page has to move. */
    return db_change(
        &store->db,
        "DELETE FROM records WHERE id IN (SELECT records.id FROM records CROSS JOIN players "
        "ON players.id = player WHERE (?1 < 0 OR uid = ?1) AND (?2 IS NULL OR app = ?2) "
        "ORDER BY records.id DESC LIMIT ?3)",
        DB_INT(store->forget_uid), DB_TEXT(store->forget_app), DB_INT(max_records));
}
