#include "daemon/session/mapping.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

const char *mapping_open(struct mapping *mapping, int fd, size_t size)
{
    /* Huge pages can be sealed too, but touching one raises SIGBUS when their pool is empty. */
    struct statfs filesystem;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || fstatfs(fd, &filesystem) != 0 || filesystem.f_type != TMPFS_MAGIC)
        return "sent a descriptor that is not a memfd";
    if (!(seals & F_SEAL_SHRINK))
        return "sent memory that is not sealed against shrinking";
    struct stat status;
    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size < size)
        return "sent memory that is too short";

    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return "sent memory that cannot be mapped for writing";
    *mapping = (struct mapping){memory, size};
    return NULL;
}

void mapping_close(struct mapping *mapping)
{
    if (mapping->memory)
        munmap(mapping->memory, mapping->size);
    *mapping = (struct mapping){0};
}
