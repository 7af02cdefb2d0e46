#include "common/base/stack_access.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/files.h"

bool stack_access_has_perf(void)
{
    /* An event for no thread on no core is invalid, but the kernel checks our rights first. */
    struct perf_event_attr event = {
        .size = sizeof event, .type = PERF_TYPE_SOFTWARE, .exclude_kernel = true};
    return syscall(SYS_perf_event_open, &event, -1, -1, -1, 0UL) < 0 && errno == EINVAL;
}

static bool may_trace_anybody(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective & CAP_TO_MASK(CAP_SYS_PTRACE);
}

bool stack_access_covers(uid_t uid)
{
    return uid == geteuid() || may_trace_anybody();
}

static const char *describe_sleeping(void)
{
    char scope[8];
    file_peek(scope, sizeof scope, "/proc/sys/kernel/yama/ptrace_scope");
    if (!*scope || *scope == '0' || (*scope != '3' && may_trace_anybody()))
        return "yes";
    return *scope == '1' ? "launched_only" : "ptrace_refused";
}

bool stack_access_needs_ptracer(void)
{
    return !strcmp(describe_sleeping(), "launched_only");
}

void stack_access_describe(uid_t uid, cJSON *status)
{
    cJSON *stacks = json_child(status, "stacks");
    bool covered = stack_access_covers(uid);
    const char *running = stack_access_has_perf() ? "yes" : "perf_refused";
    json_add_text(stacks, "running", covered ? running : "other_user");
    json_add_text(stacks, "sleeping", covered ? describe_sleeping() : "other_user");
}
