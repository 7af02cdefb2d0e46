#include "daemon/probes/profile/tick_clock.h"

#include <math.h>
#include <stdlib.h>

/* A reading is good to about 30 ns, so this measures the rate to a ten-thousandth. */
#define MIN_BASELINE_NS (NS_PER_MS / 2)

/* Bounds the times that any word can stand for. No counter is this slow. */
#define MAX_NS_PER_TICK 100.0

/* Takes the fastest of four readings, because the thread may be preempted between two clocks. */
struct tick_clock tick_clock_now(void)
{
    struct tick_clock best = {0};
    uint64_t best_ns = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        struct timespec boot;
        uint64_t before_ns = monotonic_ns(), ticks = profile_counter(), after_ns = monotonic_ns();
        clock_gettime(CLOCK_BOOTTIME, &boot);
        uint64_t taken_ns = monotonic_ns() - before_ns;
        if (taken_ns >= best_ns)
            continue;
        best_ns = taken_ns;
        best.ticks = ticks;
        best.ns = before_ns + (after_ns - before_ns) / 2;
        best.suspended_ns = boot.tv_sec * (int64_t)NS_PER_S + boot.tv_nsec - (int64_t)after_ns;
    }
    return best;
}

void tick_clock_read(struct tick_clock *base, struct recorder *recorder)
{
    struct tick_clock now = tick_clock_now();
    if (proto_peek(&recorder->shm->clock) == PROFILE_CLOCK_MONOTONIC) {
        now.ticks = now.ns;
        recorder->ns_per_tick = 1;
    } else {
        /* Recalibrate after a suspend: CLOCK_MONOTONIC stops, but the counter runs on or resets. */
        if (llabs(now.suspended_ns - base->suspended_ns) > (int64_t)NS_PER_MS)
            *base = now;
        while (now.ns - base->ns < MIN_BASELINE_NS)
            now = tick_clock_now();
        double ticks = fmax((double)(now.ticks - base->ticks), 1);
        recorder->ns_per_tick = fmin((double)(now.ns - base->ns) / ticks, MAX_NS_PER_TICK);
    }
    recorder->now_ticks = now.ticks;
    recorder->now_ns = (int64_t)now.ns;
}
