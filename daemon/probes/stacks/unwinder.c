#include "daemon/probes/stacks/unwinder.h"

#include <linux/capability.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/files.h"
#include "daemon/probes/stacks/sampler_process.h"
#include "daemon/procfs/process.h"
#include "daemon/sampler/perf.h"

#define MAX_READERS 16
#define MAX_ANCESTORS 32

struct reader {
    struct list link;
    pid_t launcher;
    int fd;
};

static bool may_trace_anybody(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective & CAP_TO_MASK(CAP_SYS_PTRACE);
}

void unwinder_open(struct unwinder *unwinder, uv_loop_t *loop, const char *state_dir)
{
    *unwinder = (struct unwinder){
        .loop = loop,
        .state_dir = state_dir,
        .perf_error = perf_check_access(),
        .privileged = may_trace_anybody(),
    };
    list_init(&unwinder->samplers);
    list_init(&unwinder->readers);
    list_init(&unwinder->games);
}

/* Drops those whose launcher has hung up, or all. Returns how many are left. */
static size_t drop_readers(struct unwinder *unwinder, bool all)
{
    size_t left = 0;
    LIST_EACH (struct reader, reader, &unwinder->readers) {
        if (!all && poll(&(struct pollfd){.fd = reader->fd}, 1, 0) <= 0) {
            left++;
            continue;
        }
        list_remove(&reader->link);
        close(reader->fd);
        free(reader);
    }
    return left;
}

void unwinder_close(struct unwinder *unwinder)
{
    drop_readers(unwinder, true);
    sampler_processes_reap(&unwinder->samplers);
}

bool unwinder_serves(const struct unwinder *unwinder, uid_t uid)
{
    return uid == geteuid() || unwinder->privileged;
}

void unwinder_add_reader(struct unwinder *unwinder, pid_t launcher, uid_t uid, int fd)
{
    if (uid != geteuid() || drop_readers(unwinder, false) == MAX_READERS)
        return;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return;
    struct reader *reader = xcalloc(1, sizeof *reader);
    *reader = (struct reader){.launcher = launcher, .fd = copy};
    list_append(&unwinder->readers, &reader->link);
}

int unwinder_find_reader(struct unwinder *unwinder, pid_t game)
{
    if (!drop_readers(unwinder, false))
        return -1;
    for (int i = 0; game > 1 && i < MAX_ANCESTORS; i++) {
        char stat[PROCESS_STAT_SIZE];
        file_peek(stat, sizeof stat, "/proc/%d/stat", game);
        game = (pid_t)strtol(process_stat_field(stat, STAT_PARENT), NULL, 10);
        LIST_EACH (struct reader, reader, &unwinder->readers)
            if (game && reader->launcher == game)
                return reader->fd;
    }
    return -1;
}

static const char *describe_sleeping(const struct unwinder *unwinder)
{
    char scope[8];
    file_peek(scope, sizeof scope, "/proc/sys/kernel/yama/ptrace_scope");
    if (!*scope || *scope == '0' || (unwinder->privileged && *scope != '3'))
        return "yes";
    return *scope == '1' ? "launched_only" : "ptrace_refused";
}

void unwinder_describe(const struct unwinder *unwinder, uid_t uid, cJSON *status)
{
    cJSON *stacks = json_child(status, "stacks");
    bool served = unwinder_serves(unwinder, uid);
    const char *running = unwinder->perf_error ? "perf_refused" : "yes";
    json_add_text(stacks, "running", served ? running : "other_user");
    json_add_text(stacks, "sleeping", served ? describe_sleeping(unwinder) : "other_user");
}
