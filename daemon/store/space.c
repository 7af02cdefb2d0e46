/*
 * Keeps the store working on a disk that is nearly or completely full.
 *
 * Even deleting a record needs room in the WAL, and emptying the WAL needs room in the database. So
 * the database grows before a commit rather than at the checkpoint, and a reserve file holds some
 * blocks that are lent to the WAL for one transaction at a time.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "daemon/store/private.h"

#define RESERVE_BYTES (256 * KIB)

/* With less room than this on the disk, history is deleted and the WAL is kept empty. */
#define LOW_BYTES (256 * KIB)

/* A generous estimate of what deleting one event writes to the WAL. */
#define WAL_BYTES_PER_RECORD (32 * KIB)

/* A quota does not show in the free space, so a refused write deletes this many batches anyway. */
#define STEPS_PER_FAILURE 4

static uint64_t free_bytes(const struct store *store)
{
    struct statvfs disk;
    if (fstatvfs(store->folder.lock_fd, &disk) != 0 || !disk.f_blocks)
        return UINT64_MAX;
    return (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
}

bool space_fits(const struct store *store, size_t size_bytes)
{
    /* Once in the WAL, and once in the database. */
    return free_bytes(store) >= 2 * size_bytes + LOW_BYTES;
}

/* Returns 0 or -errno. */
static int make_reserve(const struct store *store)
{
    struct stat status;
    if (stat(store->folder.reserve, &status) == 0 && status.st_size == RESERVE_BYTES)
        return 0;
    int fd = open(store->folder.reserve, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    int error = -posix_fallocate(fd, 0, RESERVE_BYTES);
    close(fd);
    if (error)
        unlink(store->folder.reserve);
    return error;
}

/* Extends the file to the size that it will have after the open transaction's checkpoint. */
static void grow_database(struct store *store)
{
    struct db *db = &store->db;
    int64_t missing_bytes = db_used_pages(db) * SCHEMA_PAGE_BYTES - db_file_bytes(db);
    if (db->error || missing_bytes <= 0)
        return;
    /* The reserve comes first, or the database would take the blocks that were only lent. */
    int error = make_reserve(store);
    if (space_is_full_error(error))
        db_fail(db, error, "%s", strerror(-error));
    db_extend_file(db, missing_bytes);
}

void space_commit(struct store *store)
{
    struct db *db = &store->db;
    grow_database(store);
    bool low = store->disk_was_full || free_bytes(store) < LOW_BYTES;
    if (low && !db->error)
        unlink(store->folder.reserve);
    db_commit(db);
    if (!db->error)
        store->disk_was_full = false;
    else if (space_is_full_error(db->error))
        store->disk_was_full = true;
    db_abandon(db);
    if (low || store->disk_was_full) {
        wal_empty(store);
        make_reserve(store);
    }
}

/* Runs `remove` in a transaction that is small enough for the disk. Returns how many went. */
static int64_t delete_some(struct store *store,
                           int64_t (*remove)(struct store *, int64_t max_records))
{
    struct db *db = &store->db;
    uint64_t room_bytes = RESERVE_BYTES + min_u64(free_bytes(store), 4 * MIB);
    db->error = 0;
    db_script(db, "BEGIN IMMEDIATE");
    int64_t deleted = remove(store, (int64_t)(room_bytes / WAL_BYTES_PER_RECORD));
    store->disk_was_full = true; /* so that the reserve is lent */
    space_commit(store);
    return db->error ? 0 : deleted;
}

void space_make_room(struct store *store)
{
    struct db *db = &store->db;
    struct db outcome = *db;
    bool failed = space_is_full_error(db->error);
    for (int64_t deleted = 1; failed && store->forgetting && deleted;) {
        deleted = delete_some(store, forget_some);
        store->forgotten_in_steps += deleted;
    }
    for (int steps = failed && !store->forgetting ? STEPS_PER_FAILURE : 0;
         (steps > 0 || free_bytes(store) < LOW_BYTES) && delete_some(store, evict_history);)
        steps--;
    store->disk_was_full = failed;
    db->error = outcome.error;
    memcpy(db->cause, outcome.cause, sizeof db->cause);
    folder_refresh(&store->folder);
}
