#include "cli/launch/child.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* closefrom() needs glibc 2.34, and the limit on descriptors may be below an inherited one. */
static void close_from(int first)
{
    DIR *open_fds = opendir("/proc/self/fd");
    if (!open_fds) {
        for (long fd = first, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++)
            close((int)fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(open_fds));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fd != dirfd(open_fds))
            close(fd);
    }
    closedir(open_fds);
}

void child_keep_descriptors(const int *fds, size_t count)
{
    /* Copy them all first, since one may have the number that another is to get. */
    int copies[CHILD_MAX_DESCRIPTORS];
    for (size_t i = 0; i < count; i++)
        copies[i] = fcntl(fds[i], F_DUPFD, (int)count);
    for (size_t i = 0; i < count; i++)
        dup2(copies[i], (int)i);
    close_from((int)count);
}
