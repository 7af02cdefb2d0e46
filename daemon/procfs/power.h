/* Whether the machine runs on its battery. Firmware can take a second to say, so a worker asks. */
#ifndef DAEMON_PROCFS_POWER_H
#define DAEMON_PROCFS_POWER_H

#include <uv.h>

#include "common/base/json.h"
#include "common/events/fields.h"

enum power_source {
    POWER_UNKNOWN,
    POWER_MAINS,
    POWER_BATTERY,
};

struct power {
    const char *folder;
    bool has_battery;
    enum power_source source;

    uint64_t next_read_ns;
    bool reading;
    uv_work_t work;
    enum power_source answer; /* the worker's, while `reading` */
};

/* `folder` is /sys/class/power_supply, and must outlive `power`. It asks no firmware. */
void power_init(struct power *power, const char *folder);

/* Starts a reading if the last one is old. `power` must last until the loop has finished. */
void power_refresh(struct power *power, uv_loop_t *loop, uint64_t now_ns);

void power_describe(const struct power *power, cJSON *properties);

#endif
