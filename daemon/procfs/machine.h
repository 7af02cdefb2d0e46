/* The machine. Nothing here identifies it or its user, but for `boot_id`. */
#ifndef DAEMON_PROCFS_MACHINE_H
#define DAEMON_PROCFS_MACHINE_H

#include <sys/utsname.h>

#include "common/base/json.h"
#include "common/events/fields.h"
#include "daemon/procfs/power.h"

/* A string is "" if it is unknown, here and below. */
struct device {
    char manufacturer[128];
    char model[128];
};

/* Read once at start-up, but for `power`. */
struct machine {
    struct device device;
    struct power power;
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

/* `sys` is where sysfs is mounted. */
void machine_read_device(struct device *device, const char *sys);
void machine_describe_device(const struct device *device, cJSON *context);

/* Reads the available memory and the pressures from `proc`, and adds those that it has. */
void machine_describe_load(const char *proc, cJSON *properties);

/* Grows whenever any thread waits for a disk. 0 if the kernel does not say. */
uint64_t machine_io_stall_us(void);

#endif
