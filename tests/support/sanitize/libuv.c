/*
 * Linked into hiccupd under ThreadSanitizer. libuv closes descriptors with syscall(), which the
 * sanitizer does not see, so another thread's reuse of the number would look like a race.
 */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

static long (*real_syscall)(long number, ...);

__attribute__((constructor)) static void find_real_syscall(void)
{
    *(void **)&real_syscall = dlsym(RTLD_NEXT, "syscall");
}

long syscall(long sysno, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, sysno);
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    if (sysno == SYS_close)
        return close((int)arguments[0]);
    return real_syscall(sysno, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                        arguments[5]);
}
