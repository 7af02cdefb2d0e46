/* File descriptors that are safe to keep in the game's process. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "client/core/client.h"

int descriptor_adopt(struct descriptor *descriptor, int fd)
{
    /* Move off a closed standard stream's number, or the game's printf would write to our file. */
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

/*
 * The kernel swaps a mapping atomically, so a call on another thread finds the old memory or the
 * new. ThreadSanitizer would take the swap for a plain write to every byte.
 */
#ifdef __SANITIZE_THREAD__
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);
#else
#define AnnotateIgnoreWritesBegin(file, line)
#define AnnotateIgnoreWritesEnd(file, line)
#endif

void *map_over(void *address, size_t size, int flags, int fd)
{
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    void *memory =
        mmap(address, size, PROT_READ | PROT_WRITE, flags | (address ? MAP_FIXED : 0), fd, 0);
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    return memory;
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
        memory = map_over(address, size, MAP_SHARED, descriptor->fd);
    if (memory == MAP_FAILED) {
        descriptor_close(descriptor);
        return NULL;
    }
    return memory;
}
