#include "daemon/sampler/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <seccomp.h>
#include <sys/resource.h>

#include "common/base/base.h"

#define MAX_DATA_BYTES ((rlim_t)64 * MIB)

/* A sanitizer needs terabytes of address space, and both it and gcov write files. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(COVERAGE)
#define INSTRUMENTED true
#else
#define INSTRUMENTED false
#endif

/* libseccomp skips those that an architecture lacks. */
static const char *const allowed[] = {
    "read",     "pread64",    "lseek",      "close",           "getdents64",
    "readlink", "readlinkat", "stat",       "fstat",           "newfstatat",
    "statx",    "brk",        "mmap",       "munmap",          "mremap",
    "madvise",  "mprotect",   "poll",       "ppoll",           "recvmsg",
    "recvfrom", "sendmsg",    "sendto",     "clock_gettime",   "clock_nanosleep",
    "alarm",    "setitimer",  "exit_group", "restart_syscall", "perf_event_open",
};

static int add_rules(scmp_filter_ctx filter)
{
    int error = 0;
    for (size_t i = 0; !error && i < COUNT_OF(allowed); i++)
        error =
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(allowed[i]), 0);
    if (!error)
        error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
                                 SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, 0));
    if (!error)
        error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1,
                                 SCMP_A1(SCMP_CMP_EQ, PERF_EVENT_IOC_PERIOD, 0));
    return error;
}

int sandbox_confine(void)
{
    if (INSTRUMENTED)
        return 0;
    /* A core dump would hold copies of the game's stack. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){0}) != 0 ||
        (setrlimit(RLIMIT_DATA, &(struct rlimit){MAX_DATA_BYTES, MAX_DATA_BYTES}) != 0 &&
         errno != EPERM /* the limit is lower already */))
        return -errno;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    if (!filter)
        return -ENOMEM;
    int error = add_rules(filter);
    if (!error)
        error = seccomp_load(filter);
    seccomp_release(filter);
    return error;
}
