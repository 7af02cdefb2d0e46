/* Where most of a slow frame's lost time went. docs/causes-internals.md explains the rules. */
#ifndef DAEMON_PROBES_CAUSES_CAUSE_H
#define DAEMON_PROBES_CAUSES_CAUSE_H

#include "common/events/fields.h"
#include "daemon/procfs/thread.h"

/* Moving averages of the game's frames that are not hiccups. All zero until there were some. */
struct usual_frame {
    uint64_t interval_ns;
    uint64_t wait_ns;
    struct thread_times thread; /* only its proportions matter */
};

/* Moves an average towards `value`. It remembers about `memory` values. */
static inline void blend(uint64_t *mean, uint64_t value, uint64_t memory)
{
    *mean = (*mean * (memory - 1) + value) / memory;
}

/* The thread's state while the frame was overdue. A sample weighs the time since the one before. */
struct state_samples {
    uint32_t count;
    uint64_t sleeping_ns;
    uint64_t disk_ns;
    uint64_t stopped_ns;
};

/* What is not known is zero. */
struct evidence {
    uint64_t interval_ns;
    uint64_t cpu_ns;
    uint64_t wait_ns;
    struct usual_frame usual;
    uint64_t noted_ns[PROTO_CAUSES];

    bool has_gpu;
    uint64_t gpu_ns; /* of the slowest frame that this one can have waited for */

    /* From some time before the frame until some time after it, and the frames that ended then. */
    struct thread_times thread;
    uint64_t frames;
    /* The frame's own threads slept, and this is the thread that they waited for. */
    bool waited_for;
    struct state_samples samples;
    /* For a frame that no sample caught asleep. Both reach up to a second further back. */
    uint64_t major_faults;
    bool disks_idle; /* no thread on the machine waited for a disk */
};

/*
 * The cause that explains more than half of the lost time, or else PROTO_CAUSE_UNKNOWN. A load's
 * running time can count as I/O.
 */
enum proto_cause cause_decide(const struct evidence *evidence);

/* The same by the thread's counters and samples alone: no notes, waits or GPU times. */
enum proto_cause cause_of_thread(const struct evidence *evidence);

#endif
