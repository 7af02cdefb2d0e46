/*
 * What /proc says of a game. Never smaps or smaps_rollup: reading those holds the game's memory
 * map for tens of milliseconds, which is itself a hiccup.
 */
#ifndef DAEMON_INGEST_PROCESS_H
#define DAEMON_INGEST_PROCESS_H

#include <sys/types.h>

#include "daemon/base/json.h"

/* All zero is unknown. */
struct process_memory {
    uint64_t resident_bytes;
    uint64_t peak_bytes;
    uint64_t anonymous_bytes;
};

/* Leaves `memory` as it was if the process has gone. */
void process_read_memory(pid_t pid, struct process_memory *memory);

/* `keys` are the game's own, and its figure for the total goes before ours. */
void process_describe_memory(const struct process_memory *memory, const cJSON *keys,
                             cJSON *properties);

/* Tells a process from a later one with the same id. 0 if it has ended or cannot be seen. */
uint64_t process_start_ticks(pid_t pid);

#endif
