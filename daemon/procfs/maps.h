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

/* All zero is empty. */
struct maps {
    struct region *regions; /* ascending */
    size_t count;
};

/* Returns 0 or -errno. */
int maps_read(struct maps *maps, pid_t pid);
/* Takes the text of a `maps` file, which it overwrites. */
void maps_parse(struct maps *maps, char *text);
void maps_free(struct maps *maps);

const struct region *maps_find(const struct maps *maps, uint64_t address);

#endif
