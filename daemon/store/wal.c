/* WAL checkpoints. SQLite's automatic ones are off, because none may run during a read. */
#include <sys/file.h>
#include <unistd.h>

#include "daemon/store/private.h"

bool wal_empty(struct store *store)
{
    int lock_fd = folder_lock_wal(&store->folder, LOCK_EX);
    if (lock_fd < 0)
        return false;
    int result = sqlite3_wal_checkpoint_v2(store->db.connection, NULL, SQLITE_CHECKPOINT_TRUNCATE,
                                           NULL, NULL);
    close(lock_fd);
    return result == SQLITE_OK;
}

void wal_empty_if_due(struct store *store)
{
    folder_refresh(&store->folder);
    if (!store->must_scrub && !evict_wal_is_full(store))
        return;
    if (wal_empty(store) && store->must_scrub)
        store->must_scrub = !scrub_file(&store->db);
    folder_refresh(&store->folder);
}

void wal_close(struct store *store)
{
    wal_empty_if_due(store);
    /* A WAL that is left tells the next owner to scrub. */
    int lock_fd = store->must_scrub ? -1 : folder_lock_wal(&store->folder, LOCK_EX);
    db_close(&store->db, lock_fd >= 0);
    if (lock_fd >= 0)
        close(lock_fd);
}
