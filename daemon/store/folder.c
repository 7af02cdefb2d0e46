#include "daemon/store/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/binary_links.h"
#include "common/base/files.h"

/* A daemon that was just killed holds its lock until the kernel has cleaned up the process. */
#define CLAIM_TIMEOUT_NS (1 * NS_PER_S)

/* A reader may have to wait out a slow disk. The owner can retry after its next commit. */
#define READER_TIMEOUT_NS (10 * NS_PER_S)
#define OWNER_TIMEOUT_NS (500 * NS_PER_MS)

void folder_init(struct folder *folder, const char *path)
{
    *folder = (struct folder){.path = xstrdup(path), .lock_fd = -1};
    folder->files[FOLDER_DATABASE] = xprintf("%s/" FOLDER_DATABASE_NAME, path);
    folder->files[FOLDER_WAL] = xprintf("%s/" FOLDER_DATABASE_NAME "-wal", path);
    folder->reserve = xprintf("%s/" FOLDER_DATABASE_NAME "-reserve", path);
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
    free(folder->reserve);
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
           strcmp(entry->d_name, BINARY_LINKS_FOLDER) != 0 &&
           strncmp(entry->d_name, REMOTE_SETTINGS_PREFIX, strlen(REMOTE_SETTINGS_PREFIX)) != 0 &&
           strncmp(entry->d_name, FOLDER_DATABASE_NAME, strlen(FOLDER_DATABASE_NAME)) != 0;
}

static void make_private(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & 077) && !(status.st_mode & S_ISVTX))
        chmod(path, status.st_mode & 0700);
}

/* Leaves the mode of a folder that also holds other files, such as a home directory or /tmp. */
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

static int open_and_lock(const char *path, int flags, int operation, uint64_t timeout_ns)
{
    int fd = open(path, O_CLOEXEC | flags);
    if (fd < 0)
        return -errno;
    uint64_t deadline_ns = monotonic_ns() + timeout_ns;
    while (flock(fd, operation | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || monotonic_ns() > deadline_ns) {
            int error = errno == EWOULDBLOCK ? -EBUSY : -errno;
            close(fd);
            return error;
        }
        usleep(2000);
    }
    return fd;
}

/* Locks the folder itself, which needs no disk space and survives a rename of the database. */
int folder_claim(struct folder *folder)
{
    if (still_locked(folder))
        return 0;
    unlock(folder);
    int error = make_with_parents(folder->path);
    if (error)
        return error;
    int fd = open_and_lock(folder->path, O_RDONLY | O_DIRECTORY, LOCK_EX, CLAIM_TIMEOUT_NS);
    if (fd < 0)
        return fd;
    folder->lock_fd = fd;
    make_all_private(folder);
    return 0;
}

/* Locks the WAL, because closing a second descriptor of the database would drop SQLite's locks. */
int folder_lock_wal(const struct folder *folder, int operation)
{
    const char *wal = folder->files[FOLDER_WAL];
    if (operation == LOCK_SH)
        return open_and_lock(wal, O_RDONLY, LOCK_SH, READER_TIMEOUT_NS);
    /* NFS gives an exclusive lock only on a file that is open for writing. */
    return open_and_lock(wal, O_RDWR, LOCK_EX, OWNER_TIMEOUT_NS);
}

void folder_each(const struct folder *folder, const char *pattern,
                 void (*visit)(void *context, const char *path), void *context)
{
    struct dirent **entries = NULL;
    int count = scandir(folder->path, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char *path = xprintf("%s/%s", folder->path, entries[i]->d_name);
        if (fnmatch(pattern, entries[i]->d_name, 0) == 0)
            visit(context, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

bool folder_refresh(struct folder *folder)
{
    bool changed = false;
    for (int file = 0; file < FOLDER_FILES; file++) {
        struct stat now, *before = &folder->seen[file];
        if (stat(folder->files[file], &now) != 0)
            now = (struct stat){0};
        changed |= now.st_ino != before->st_ino || now.st_size != before->st_size ||
                   now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
                   now.st_mtim.tv_nsec != before->st_mtim.tv_nsec;
        *before = now;
    }
    return changed;
}

uint64_t folder_bytes(const struct folder *folder)
{
    return (uint64_t)(folder->seen[FOLDER_DATABASE].st_size + folder->seen[FOLDER_WAL].st_size);
}

int folder_create_file(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    close(fd);
    return 0;
}
