/* The state directory: its lock, and the store's files as the file system sees them. */
#ifndef DAEMON_STORE_FOLDER_H
#define DAEMON_STORE_FOLDER_H

#include <sys/stat.h>

#include "daemon/base/base.h"

enum folder_file {
    FOLDER_DATABASE,
    FOLDER_WAL,
    FOLDER_WAL_INDEX,
    FOLDER_FILES,
};

struct folder {
    char *path;
    char *files[FOLDER_FILES];
    int lock_fd;
    struct stat seen[FOLDER_FILES]; /* by the last folder_look; all zero for a missing file */
};

void folder_init(struct folder *folder, const char *path);
void folder_free(struct folder *folder);

/*
 * Makes the folder, private, and locks it, unless that is done and the folder is still there.
 * Returns 0 or -errno: -EBUSY if another process has the lock.
 */
int folder_claim(struct folder *folder);

/* Updates `seen`. Returns whether a file was written, cut or replaced since the last look. */
bool folder_look(struct folder *folder);

static inline bool folder_has(const struct folder *folder, enum folder_file file)
{
    return folder->seen[file].st_mode != 0;
}

/* Of all the files, at the last look. */
uint64_t folder_bytes(const struct folder *folder);

/* Makes an empty, private database file. Returns 0 or -errno. */
int folder_create_database(const struct folder *folder);

/* Renames the database and its WAL. Returns 0 and a path for the caller to free, or -errno. */
int folder_move_aside(const struct folder *folder, char **new_path);

#endif
