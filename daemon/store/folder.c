#include "daemon/store/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define DATABASE_NAME "store.db"

/* A daemon that was just killed keeps its lock until the kernel has cleared it away. */
#define LOCK_PATIENCE_NS (1 * NS_PER_S)

static const char *const suffixes[FOLDER_FILES] = {"", "-wal", "-shm"};

void folder_init(struct folder *folder, const char *path)
{
    *folder = (struct folder){.path = xstrdup(path), .lock_fd = -1};
    for (int file = 0; file < FOLDER_FILES; file++)
        folder->files[file] = xprintf("%s/" DATABASE_NAME "%s", path, suffixes[file]);
}

static void unlock(struct folder *folder)
{
    if (folder->lock_fd >= 0)
        close(folder->lock_fd);
    folder->lock_fd = -1;
}

void folder_free(struct folder *folder)
{
    unlock(folder);
    for (int file = 0; file < FOLDER_FILES; file++)
        free(folder->files[file]);
    free(folder->path);
}

static int make_with_parents(char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return 0;
    char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return -errno;
    *slash = '\0';
    int error = make_with_parents(path);
    *slash = '/';
    if (!error && mkdir(path, 0700) != 0 && errno != EEXIST)
        error = -errno;
    return error;
}

static int is_foreign(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
           strncmp(entry->d_name, DATABASE_NAME, strlen(DATABASE_NAME)) != 0;
}

static void make_private(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & 077) && !(status.st_mode & S_ISVTX))
        chmod(path, status.st_mode & 0700);
}

/* A folder that also holds other things, such as a home or /tmp, is not ours to close. */
static void make_all_private(const struct folder *folder)
{
    struct dirent **foreign = NULL;
    int count = scandir(folder->path, &foreign, is_foreign, NULL);
    if (count == 0)
        make_private(folder->path);
    while (count > 0)
        free(foreign[--count]);
    free(foreign);
    for (int file = 0; file < FOLDER_FILES; file++)
        make_private(folder->files[file]);
}

static bool still_locked(const struct folder *folder)
{
    struct stat locked, named;
    return folder->lock_fd >= 0 && fstat(folder->lock_fd, &locked) == 0 &&
           stat(folder->path, &named) == 0 && locked.st_dev == named.st_dev &&
           locked.st_ino == named.st_ino;
}

/* The lock is on the folder itself: that needs no room on the disk, and outlasts a moved file. */
int folder_claim(struct folder *folder)
{
    if (still_locked(folder))
        return 0;
    unlock(folder);
    int error = make_with_parents(folder->path);
    if (error)
        return error;
    folder->lock_fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->lock_fd < 0)
        return -errno;

    uint64_t deadline_ns = monotonic_ns() + LOCK_PATIENCE_NS;
    while (flock(folder->lock_fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || monotonic_ns() > deadline_ns) {
            error = errno == EWOULDBLOCK ? -EBUSY : -errno;
            unlock(folder);
            return error;
        }
        usleep(10000);
    }
    make_all_private(folder);
    return 0;
}

bool folder_look(struct folder *folder)
{
    bool changed = false;
    for (int file = 0; file < FOLDER_FILES; file++) {
        struct stat now, *before = &folder->seen[file];
        if (stat(folder->files[file], &now) != 0)
            now = (struct stat){0};
        changed |= now.st_ino != before->st_ino || now.st_size != before->st_size;
        /* Readers write to the index too. */
        if (file != FOLDER_WAL_INDEX)
            changed |= now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
                       now.st_mtim.tv_nsec != before->st_mtim.tv_nsec;
        *before = now;
    }
    return changed;
}

uint64_t folder_bytes(const struct folder *folder)
{
    uint64_t bytes = 0;
    for (int file = 0; file < FOLDER_FILES; file++)
        bytes += (uint64_t)folder->seen[file].st_size;
    return bytes;
}

/* SQLite gives the WAL and its index the mode of this file. */
int folder_create_database(const struct folder *folder)
{
    int fd = open(folder->files[FOLDER_DATABASE], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    close(fd);
    return 0;
}

static char *unused_name(const struct folder *folder)
{
    for (unsigned number = 1;; number++) {
        char *path = xprintf("%s.damaged-%u", folder->files[FOLDER_DATABASE], number);
        if (access(path, F_OK) != 0)
            return path;
        free(path);
    }
}

int folder_move_aside(const struct folder *folder, char **new_path)
{
    char *path = unused_name(folder);
    int error = 0;
    /* The WAL goes first, since SQLite deletes one that it finds beside a new file. */
    for (int file = FOLDER_WAL; file >= FOLDER_DATABASE && !error; file--) {
        char *target = xprintf("%s%s", path, suffixes[file]);
        if (rename(folder->files[file], target) != 0 && errno != ENOENT)
            error = -errno;
        free(target);
    }
    if (error) {
        free(path);
        return error;
    }
    unlink(folder->files[FOLDER_WAL_INDEX]);
    *new_path = path;
    return 0;
}
