/* Descriptors that are safe to keep inside somebody else's process. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "client/core/client.h"

int descriptor_adopt(struct descriptor *descriptor, int fd)
{
    /* With a standard stream closed, the game's printf would write into our memory or socket. */
    if (fd <= STDERR_FILENO) {
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    struct stat status;
    int result = 0;
    if (fd >= 0 && fstat(fd, &status) == 0) {
        *descriptor = (struct descriptor){fd, status.st_dev, status.st_ino};
    } else {
        result = -errno;
        if (fd >= 0)
            close(fd);
    }
    return result;
}

bool descriptor_valid(const struct descriptor *descriptor)
{
    struct stat status;
    return descriptor->fd && fstat(descriptor->fd, &status) == 0 &&
           status.st_dev == descriptor->device && status.st_ino == descriptor->inode;
}

void descriptor_close(struct descriptor *descriptor)
{
    if (descriptor_valid(descriptor))
        close(descriptor->fd);
    descriptor->fd = 0;
}

void *descriptor_map_new(struct descriptor *descriptor, void *address, size_t size)
{
    /* Growing a file past this limit raises SIGXFSZ, which would kill the game. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
        errno = EFBIG;
        return NULL;
    }
    int fd = memfd_create("hiccup", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int error = fd < 0 ? -errno : descriptor_adopt(descriptor, fd);
    if (error) {
        errno = -error;
        return NULL;
    }

    void *memory = MAP_FAILED;
    if (ftruncate(descriptor->fd, (off_t)size) == 0 &&
        fcntl(descriptor->fd, F_ADD_SEALS, PROTO_SEALS) == 0)
        memory = mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | (address ? MAP_FIXED : 0),
                      descriptor->fd, 0);
    if (memory == MAP_FAILED) {
        descriptor_close(descriptor);
        return NULL;
    }
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}
