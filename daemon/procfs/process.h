/*
 * What /proc says of a game. Never smaps or smaps_rollup: reading those holds the game's memory
 * map for tens of milliseconds, which is itself a hiccup.
 */
#ifndef DAEMON_PROCFS_PROCESS_H
#define DAEMON_PROCFS_PROCESS_H

#include <sys/types.h>

#include "common/base/json.h"
#include "common/events/fields.h"

#define PROCESS_STAT_SIZE KIB
#define PROCESS_STATUS_SIZE (8 * KIB)

/* As proc(5) numbers them. */
enum stat_field {
    STAT_STATE = 3,
    STAT_MAJOR_FAULTS = 12,
    STAT_START_TIME = 22,
};

/* The text of a `stat` file from that field on, or "". */
const char *process_stat_field(const char *stat, enum stat_field number);

/* The number after that label, in a file such as `status`. 0 if the label is not there. */
uint64_t number_after(const char *text, const char *label);

/* All zero is unknown. */
struct process_memory {
    uint64_t resident_bytes;
    uint64_t peak_bytes;
    uint64_t anonymous_bytes;
};

/* Leaves `memory` as it was if the process has gone. */
void process_read_memory(pid_t pid, struct process_memory *memory);

/* `keys` are the game's own. If they have `total_used_memory`, ours is left out. */
void process_describe_memory(const struct process_memory *memory, const cJSON *keys,
                             cJSON *properties);

/* Tells a process from a later one with the same id. 0 if it cannot be seen. */
uint64_t process_start_ticks(pid_t pid);

/*
 * The time that all its threads have run in user space, as the kernel's ticks have sampled it.
 * False if the process has gone.
 */
bool process_read_user_time(pid_t pid, uint64_t *user_ns);

/* A descriptor that is readable once the process has ended, or -errno. */
int process_watch(pid_t pid);

/* Uses a pidfd: /proc may hide a process, and calls it a zombie once its main thread has exited. */
bool process_has_ended(pid_t pid);

#endif
