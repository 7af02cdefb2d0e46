#include "common/base/binary_links.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/base.h"

#define MAX_LINKS 256

static DIR *open_folder(const char *state_dir, bool create)
{
    char *path = xprintf("%s/" BINARY_LINKS_FOLDER, state_dir);
    if (create)
        mkdir(path, 0700);
    DIR *folder = opendir(path);
    free(path);
    return folder;
}

/* The next link's name, or NULL. It skips all else, since a state directory may be any folder. */
static const char *next_link(DIR *folder, struct stat *link)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!entry->d_name[strspn(entry->d_name, "0123456789abcdef")] &&
            fstatat(dirfd(folder), entry->d_name, link, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISLNK(link->st_mode))
            return entry->d_name;
    return NULL;
}

static void remove_oldest_if_full(DIR *folder)
{
    char oldest[NAME_MAX + 1];
    time_t oldest_time = 0;
    size_t count = 0;
    struct stat link;
    for (const char *name; (name = next_link(folder, &link));) {
        if (!count++ || link.st_mtime < oldest_time) {
            oldest_time = link.st_mtime;
            snprintf(oldest, sizeof oldest, "%s", name);
        }
    }
    if (count > MAX_LINKS)
        unlinkat(dirfd(folder), oldest, 0);
}

void binary_links_add(const char *state_dir, const char *build_id, const char *binary)
{
    DIR *folder = open_folder(state_dir, true);
    if (!folder)
        return;
    unlinkat(dirfd(folder), build_id, 0);
    if (symlinkat(binary, dirfd(folder), build_id) == 0)
        remove_oldest_if_full(folder);
    closedir(folder);
}

void binary_links_delete_all(const char *state_dir)
{
    DIR *folder = open_folder(state_dir, false);
    if (!folder)
        return;
    struct stat link;
    for (const char *name; (name = next_link(folder, &link));)
        unlinkat(dirfd(folder), name, 0);
    closedir(folder);
}
