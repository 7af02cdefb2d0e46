/*
 * Gathers evidence from the frame thread: its counters as frames go by, and its state while a frame
 * is overdue. The counters tell running from queued from asleep, but only a look during the sleep
 * tells a disk from a lock.
 */
#ifndef DAEMON_PROBES_CAUSES_THREAD_SAMPLER_H
#define DAEMON_PROBES_CAUSES_THREAD_SAMPLER_H

#include "daemon/probes/progress.h"
#include "daemon/procfs/thread.h"

struct witness_counters {
    struct thread_times times; /* `total_ns` is the clock, or 0 if they could not be read */
    uint64_t last_frame;
};

struct witness {
    const struct probe_host *host;
    struct thread thread;
    struct progress progress;
    struct usual_frame usual;

    struct witness_counters baseline;
    bool baseline_spoiled; /* by a hiccup or a pause since */
    struct looks looks;    /* at the frame after progress.last_frame */
    uint64_t last_look_ns;

    uint64_t paging_read_ns;
    uint64_t major_faults;
    uint64_t io_stall_us;
};

void witness_init(struct witness *witness, const struct probe_host *host);
void witness_close(struct witness *witness);

/* Learns from a frame that is no hiccup. */
void witness_learn(struct witness *witness, const struct frame *frame);

/* Adds what it knows of a hiccup that was just read, or of the frame under way. */
void witness_testify(struct witness *witness, uint64_t frame, struct evidence *evidence);

/* After each reading. Returns how soon it wants the next one, or 0. */
uint64_t witness_watch(struct witness *witness, uint64_t now_ns);

#endif
