#include "daemon/procfs/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/base/files.h"

/* In the low bits of the id of a process's CPU clock, this selects user time. */
#define CPUCLOCK_VIRT 1U

/* Linux 5.3, with one number on all architectures. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

const char *process_stat_field(const char *stat, enum stat_field number)
{
    /* The second field is a name, which can hold anything. */
    const char *field = strrchr(stat, ')');
    for (int passed = 2; field && passed < (int)number; passed++)
        field = strchr(field + 1, ' ');
    return field ? field + 1 : "";
}

void process_read_memory(pid_t pid, struct process_memory *memory)
{
    char status[PROCESS_STATUS_SIZE];
    if (!pid || !file_peek(status, sizeof status, "/proc/%d/status", pid))
        return;
    uint64_t resident_bytes = number_after(status, "\nVmRSS:") * KIB;
    if (resident_bytes)
        *memory = (struct process_memory){
            .resident_bytes = resident_bytes,
            .peak_bytes = max_u64(number_after(status, "\nVmHWM:") * KIB, memory->peak_bytes),
            .anonymous_bytes = number_after(status, "\nRssAnon:") * KIB,
        };
}

void process_describe_memory(const struct process_memory *memory, const cJSON *keys,
                             cJSON *properties)
{
    if (!memory->resident_bytes)
        return;
    json_add_mib(properties, FIELD(system_used_memory), memory->resident_bytes);
    json_add_mib(properties, FIELD(peak_used_memory), memory->peak_bytes);
    if (!json_get(keys, FIELD(total_used_memory)))
        json_add_mib(properties, FIELD(total_used_memory), memory->anonymous_bytes);
}

uint64_t process_start_ticks(pid_t pid)
{
    char stat[PROCESS_STAT_SIZE];
    if (!pid || !file_peek(stat, sizeof stat, "/proc/%d/stat", pid))
        return 0;
    return strtoull(process_stat_field(stat, STAT_START_TIME), NULL, 10);
}

bool process_read_user_time(pid_t pid, uint64_t *user_ns)
{
    /* /proc/PID/stat rounds this to 10 ms, and clock_getcpuclockid() includes kernel time. */
    clockid_t clock = (clockid_t)(~(unsigned)pid << 3 | CPUCLOCK_VIRT);
    struct timespec used;
    if (clock_gettime(clock, &used) != 0)
        return false;
    *user_ns = (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
    return true;
}

int process_watch(pid_t pid)
{
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    return fd < 0 ? -errno : fd;
}

bool process_has_ended(pid_t pid)
{
    struct pollfd end = {.fd = process_watch(pid), .events = POLLIN};
    if (end.fd < 0)
        return kill(pid, 0) != 0 && errno == ESRCH;
    bool ended = poll(&end, 1, 0) > 0;
    close(end.fd);
    return ended;
}
