#include "daemon/ingest/process.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/files.h"

static uint64_t bytes_after(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoull(line + strlen(label), NULL, 10) * KIB : 0;
}

void process_read_memory(pid_t pid, struct process_memory *memory)
{
    char status[8 * KIB];
    if (!pid || !file_peek(status, sizeof status, "/proc/%d/status", pid))
        return;
    uint64_t resident_bytes = bytes_after(status, "\nVmRSS:");
    if (resident_bytes)
        *memory = (struct process_memory){
            .resident_bytes = resident_bytes,
            .peak_bytes = max_u64(bytes_after(status, "\nVmHWM:"), memory->peak_bytes),
            .anonymous_bytes = bytes_after(status, "\nRssAnon:"),
        };
}

void process_describe_memory(const struct process_memory *memory, const cJSON *keys,
                             cJSON *properties)
{
    if (!memory->resident_bytes)
        return;
    json_add_mib(properties, "system_used_memory", memory->resident_bytes);
    json_add_mib(properties, "peak_used_memory", memory->peak_bytes);
    if (!json_get(keys, "total_used_memory"))
        json_add_mib(properties, "total_used_memory", memory->anonymous_bytes);
}

uint64_t process_start_ticks(pid_t pid)
{
    char stat[KIB];
    if (!pid || !file_peek(stat, sizeof stat, "/proc/%d/stat", pid))
        return 0;
    /* The second field is a name, which can hold anything. The start time is the 22nd. */
    const char *field = strrchr(stat, ')');
    if (!field || !strncmp(field, ") Z", 3))
        return 0;
    for (int number = 2; field && number < 22; number++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}
