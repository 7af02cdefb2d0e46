#include "client/windows/vdso.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Proton is based on a release such as 11.0, and takes patches from the later ones. */
#define FIRST_TRAPPING_WINE 11

static atomic_bool clock_is_safe;

static bool clock_source_is_tsc(void)
{
    char name[8] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    (void)!read(fd, name, sizeof name - 1);
    close(fd);
    return !strcmp(name, "tsc\n");
}

/*
 * With the TSC, the vDSO reads the clock without a system call. That alone is not enough, because
 * the kernel may give up the TSC at any time. Nor is an old version alone, because forks backport.
 */
void vdso_use_if_safe(const char *wine_version)
{
    long major = wine_version ? strtol(wine_version, NULL, 10) : 0;
    clock_is_safe = major > 0 && major < FIRST_TRAPPING_WINE && clock_source_is_tsc();
}

int __real_clock_gettime(clockid_t clock, struct timespec *time);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    return clock_is_safe ? __real_clock_gettime(clock, time)
                         : (int)syscall(SYS_clock_gettime, clock, time);
}

/* The vDSO's makes a system call to get its seed. */
ssize_t __wrap_getrandom(void *out, size_t size, unsigned flags)
{
    return syscall(SYS_getrandom, out, size, flags);
}
