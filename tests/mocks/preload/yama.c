/*
 * For LD_PRELOAD in all of a test's processes: a kernel with Yama's ptrace_scope at 1. The sampler
 * is no game's ancestor, so it is refused, unless PR_SET_PTRACER has named its parent.
 */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static long parent; /* the sampler's sandbox forbids getppid */

__attribute__((constructor)) static void note_parent(void)
{
    parent = getppid();
}

static const char *ptracer_file(long pid)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/ptracer-%ld", getenv("HOME"), pid);
    return path;
}

static int real_open(const char *path, int flags, int mode)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

static int is_refused(const char *path)
{
    if (strcmp(program_invocation_short_name, "hiccup-sampler") != 0 ||
        (fnmatch("/proc/*/mem", path, 0) != 0 && fnmatch("/proc/*/syscall", path, 0) != 0))
        return 0;
    int allowance = real_open(ptracer_file(parent), O_RDONLY, 0);
    return allowance < 0 || close(allowance) != 0;
}

int open64(const char *file, int oflag, ...)
{
    va_list arguments;
    va_start(arguments, oflag);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    if (!strcmp(file, "/proc/sys/kernel/yama/ptrace_scope")) {
        int fd = memfd_create("ptrace_scope", MFD_CLOEXEC);
        return pwrite(fd, "1\n", 2, 0) == 2 ? fd : -1;
    }
    if (!is_refused(file))
        return real_open(file, oflag, mode);
    errno = EACCES;
    return -1;
}

int prctl(int option, ...)
{
    va_list arguments;
    va_start(arguments, option);
    long values[4];
    for (int i = 0; i < 4; i++)
        values[i] = va_arg(arguments, long);
    va_end(arguments);
    if (option == PR_SET_PTRACER)
        return close(real_open(ptracer_file(values[0]), O_WRONLY | O_CREAT, 0600));
    return (int)syscall(SYS_prctl, option, values[0], values[1], values[2], values[3]);
}
