/* A process's code and writable memory. Reading them can block, so only the sampler does. */
#ifndef DAEMON_PROCFS_MAPS_H
#define DAEMON_PROCFS_MAPS_H

#include <sys/types.h>

#include "common/base/base.h"

struct region {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* in the file */
    uint64_t inode;
    char *path; /* NULL unless it is executable; then a file, a name such as "[vdso]", or "" */
};

struct regions {
    struct region *items; /* ascending */
    size_t count;
};

/* All zero is empty. */
struct maps {
    struct regions regions;
    /*
     * What may be Windows modules. Each starts with a file's first page, at a multiple of 64 KiB,
     * and ends with the last code that follows without a gap. All have a path.
     */
    struct regions images;
};

/* Returns 0 or -errno. */
int maps_read(struct maps *maps, pid_t pid);
/* Takes the text of a `maps` file, which it overwrites. */
void maps_parse(struct maps *maps, char *text);
void maps_free(struct maps *maps);

const struct region *maps_find(const struct maps *maps, uint64_t address);
const struct region *maps_find_image(const struct maps *maps, uint64_t address);

/* Removes the " (deleted)" that /proc appends to the path of a file that is gone. */
void path_strip_deleted(char *path);

#endif
