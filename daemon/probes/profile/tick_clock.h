/* Relates the CPU's counter, which stamps the flight recorder's events, to CLOCK_MONOTONIC. */
#ifndef DAEMON_PROBES_PROFILE_TICK_CLOCK_H
#define DAEMON_PROBES_PROFILE_TICK_CLOCK_H

#include "daemon/probes/profile/recording.h"

/* One reading of the clocks. The rate is measured from it. */
struct tick_clock {
    uint64_t ticks;
    uint64_t ns;
    int64_t suspended_ns;
};

struct tick_clock tick_clock_now(void);

/* Sets the recorder's clock members. Right after `base` or a suspend, it takes up to 0.5 ms. */
void tick_clock_read(struct tick_clock *base, struct recorder *recorder);

#endif
