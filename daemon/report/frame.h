/* One valid frame, copied out of the ring. */
#ifndef DAEMON_REPORT_FRAME_H
#define DAEMON_REPORT_FRAME_H

#include <stdbool.h>
#include <stdint.h>

struct frame {
    uint64_t id;
    uint64_t cpu_ns;
    uint64_t interval_ns;
    uint64_t wait_ns; /* as the game gave it: not checked */
    uint64_t end_ns;  /* likewise; CLOCK_MONOTONIC */
    uint64_t gpu_ns;
    double threshold_ns; /* of its window so far; a later frame can still raise it */
    uint32_t position;   /* in its window, from 0 */
    uint32_t flags;      /* PROTO_FRAME_* */
    bool has_gpu;
};

#endif
