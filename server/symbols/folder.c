#include "server/symbols/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/access/keys.h"

#define NEW_PREFIX ".new-"
#define ABANDONED_AFTER_S 3600

char *symbols_folder(const struct settings *settings, const char *app)
{
    char hash[KEY_HASH_SIZE];
    key_hash(app, hash);
    return xprintf("%s/symbols/%.32s", settings->data_dir, hash);
}

/* Makes DATA/symbols/GAME, given its path. */
static int make_folders(const char *folder)
{
    char *parent = xstrdup(folder);
    mkdir(dirname(parent), 0700);
    free(parent);
    return mkdir(folder, 0700) == 0 || errno == EEXIST ? 0 : -errno;
}

/* Of all files but the one of that id. It also deletes uploads that a crash left behind. */
static uint64_t used_bytes(const char *folder, const char *id)
{
    uint64_t bytes = 0;
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat status;
        if (fstatat(dirfd(listing), entry->d_name, &status, 0) != 0 || !S_ISREG(status.st_mode))
            continue;
        if (*entry->d_name == '.' && status.st_ctime < unix_ms() / 1000 - ABANDONED_AFTER_S)
            unlinkat(dirfd(listing), entry->d_name, 0);
        else if (strcmp(entry->d_name, id) != 0)
            bytes += (uint64_t)status.st_size;
    }
    if (listing)
        closedir(listing);
    return bytes;
}

static int sync_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = fd < 0 || fsync(fd) != 0 ? -errno : 0;
    if (fd >= 0)
        close(fd);
    return error;
}

static int keep(const struct settings *settings, const char *folder, const char *upload,
                struct debug_file *file)
{
    struct debug_file earlier;
    char *path = xprintf("%s/%s", folder, file->id);
    int error = 0;
    if (reader_run(settings, path, &(struct symbol_request){0}, &earlier) == 0 &&
        earlier.level > file->level)
        *file = earlier;
    else if (used_bytes(folder, file->id) > settings->max_symbol_bytes)
        error = -EDQUOT;
    else
        error = rename(upload, path) == 0 ? sync_folder(folder) : -errno;
    free(path);
    return error;
}

static int copy_file(const char *from, const char *to)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return -errno;
    int target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = -1;
    while (target >= 0 && (sent = sendfile(target, source, NULL, (size_t)64 * MIB)) > 0)
        continue;
    int error = sent < 0 || fsync(target) != 0 ? -errno : 0;
    if (target >= 0)
        close(target);
    close(source);
    return error;
}

/* The folder of debug files is on another file system if several servers share it. */
static int link_or_copy(int fd, const char *path)
{
    char *source = xprintf("/proc/self/fd/%d", fd);
    int error = 0;
    if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0 || fsync(fd) != 0)
        error = errno == EXDEV ? copy_file(source, path) : -errno;
    free(source);
    return error;
}

int symbols_add(const struct settings *settings, const char *app, int fd, struct debug_file *file)
{
    char name[PROTO_UUID_SIZE];
    uuid_random(name);
    char *folder = symbols_folder(settings, app);
    char *upload = xprintf("%s/" NEW_PREFIX "%s", folder, name);
    int error = make_folders(folder);
    if (!error)
        error = link_or_copy(fd, upload);
    if (!error)
        error = reader_run(settings, upload, &(struct symbol_request){0}, file);
    if (!error)
        error = *file->id ? keep(settings, folder, upload, file) : -ENODATA;
    unlink(upload);
    free(upload);
    free(folder);
    return error;
}

static int back_up_game(const char *from, const char *to)
{
    DIR *listing = opendir(from);
    if (!listing)
        return -errno;
    int error = make_folders(to);
    for (struct dirent *entry; !error && (entry = readdir(listing));) {
        char *source = xprintf("%s/%s", from, entry->d_name),
             *target = xprintf("%s/%s", to, entry->d_name);
        if (*entry->d_name != '.' && link(source, target) != 0)
            error = copy_file(source, target);
        free(source);
        free(target);
    }
    closedir(listing);
    return error;
}

int symbols_back_up(const struct settings *settings, const char *folder)
{
    char *root = xprintf("%s/symbols", settings->data_dir);
    DIR *listing = opendir(root);
    int error = listing || errno == ENOENT ? 0 : -errno;
    for (struct dirent *entry; listing && !error && (entry = readdir(listing));) {
        char *from = xprintf("%s/%s", root, entry->d_name),
             *to = xprintf("%s/symbols/%s", folder, entry->d_name);
        if (*entry->d_name != '.')
            error = back_up_game(from, to);
        free(from);
        free(to);
    }
    if (listing)
        closedir(listing);
    free(root);
    return error;
}
