/*
 * For LD_PRELOAD: a disk and a wall clock that misbehave for this process alone. Each fault lasts
 * while a symbolic link of its name is in the working directory, and the link holds its number:
 *
 *   disk-error    the errno of each pwrite
 *   disk-stalled  not 0: a sync waits, and makes the file "disk-waited"
 *   clock-step    seconds added to CLOCK_REALTIME
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REAL(function, name) ((__typeof__(function) *)dlsym(RTLD_NEXT, name))

static long fault(const char *name)
{
    char number[32] = "";
    int saved = errno;
    syscall(SYS_readlinkat, AT_FDCWD, name, number, sizeof number - 1);
    errno = saved;
    return strtol(number, NULL, 10);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    int error = (int)fault("disk-error");
    if (!error)
        return REAL(pwrite64, "pwrite64")(fd, buf, n, offset);
    errno = error;
    return -1;
}

int fsync(int fd)
{
    for (; fault("disk-stalled"); usleep(10000))
        close(open("disk-waited", O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    return (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (result == 0 && clock_id == CLOCK_REALTIME)
        tp->tv_sec += fault("clock-step");
    return result;
}
