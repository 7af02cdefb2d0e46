/* The machine, read once at start-up. Nothing here identifies it or its user, but for `boot_id`. */
#ifndef DAEMON_INGEST_MACHINE_H
#define DAEMON_INGEST_MACHINE_H

#include <sys/utsname.h>

#include "daemon/base/json.h"

/* A string is "" if it is unknown. */
struct machine {
    char cpu_model[128];
    char distribution[128];
    struct utsname kernel;
    uint64_t cores;
    uint64_t memory_bytes;
    char boot_id[PROTO_UUID_SIZE]; /* never sent */
};

void machine_read(struct machine *machine);

/* The properties of `session_start`. */
void machine_describe(const struct machine *machine, cJSON *properties);

#endif
