/* The state directory: its lock, and the store's files as the file system sees them. */
#ifndef DAEMON_STORE_FOLDER_H
#define DAEMON_STORE_FOLDER_H

#include <sys/stat.h>

#include "common/base/base.h"

#define FOLDER_DATABASE_NAME "store.db"

enum folder_file {
    FOLDER_DATABASE,
    FOLDER_WAL,
    FOLDER_FILES,
};

struct folder {
    char *path;
    char *files[FOLDER_FILES];
    char *reserve; /* see space.c */
    int lock_fd;
    struct stat seen[FOLDER_FILES]; /* by the last folder_refresh; all zero for a missing file */
};

void folder_init(struct folder *folder, const char *path);
void folder_free(struct folder *folder);

/*
 * Makes the folder, private, and locks it, unless that is done and the folder is still there.
 * Returns 0 or -errno: -EBUSY if another process has the lock.
 */
int folder_claim(struct folder *folder);

/*
 * Synchronizes the owner with readers, which cannot share SQLite's locks or the WAL index. A reader
 * takes LOCK_SH to prevent a WAL checkpoint, and the owner takes LOCK_EX to run one. Returns a
 * descriptor whose closing unlocks, or -errno: -ENOENT with no WAL, -EBUSY.
 */
int folder_lock_wal(const struct folder *folder, int operation);

/* Visits the path of each entry whose name fits a shell pattern. `visit` may delete that entry. */
void folder_each(const struct folder *folder, const char *pattern,
                 void (*visit)(void *context, const char *path), void *context);

/* Updates `seen`. Returns whether a file was written, truncated or replaced since the last call. */
bool folder_refresh(struct folder *folder);

static inline bool folder_has(const struct folder *folder, enum folder_file file)
{
    return folder->seen[file].st_mode != 0;
}

/* The size of both files at the last folder_refresh. */
uint64_t folder_bytes(const struct folder *folder);

/* Makes an empty, private file. Returns 0 or -errno. */
int folder_create_file(const char *path);

#endif
