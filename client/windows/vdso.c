#include "client/windows/vdso.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "client/base.h"

/* Proton is based on a release such as 11.0, and takes patches from the later ones. */
#define FIRST_TRAPPING_WINE 11

static atomic_bool clock_is_safe;

/*
 * With the TSC, the vDSO reads the clock without a system call. That alone is not enough, because
 * the kernel may give up the TSC at any time. Nor is an old version alone, because forks backport.
 */
void vdso_use_if_safe(const char *wine_version)
{
    long major = wine_version ? strtol(wine_version, NULL, 10) : 0;
    clock_is_safe = major > 0 && major < FIRST_TRAPPING_WINE && clock_source_is("tsc");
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
