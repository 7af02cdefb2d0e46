/*
 * Gathers evidence from the frame thread: its counters as frames go by, and its state while a frame
 * is overdue. The counters tell running from queued from asleep, but only a sample during the sleep
 * tells a disk from a lock.
 */
#ifndef DAEMON_PROBES_CAUSES_THREAD_SAMPLER_H
#define DAEMON_PROBES_CAUSES_THREAD_SAMPLER_H

#include "daemon/probes/causes/cause.h"
#include "daemon/probes/progress.h"

struct thread_counters {
    struct thread_times times; /* `total_ns` is the clock, or 0 if they could not be read */
    uint64_t last_frame;
};

struct thread_sampler {
    const struct probe_host *host;
    struct thread thread;
    struct progress progress;
    struct usual_frame usual;

    struct thread_counters baseline;
    bool baseline_stale;          /* by a hiccup or a pause since */
    struct state_samples samples; /* at the frame after progress.last_frame */
    uint64_t last_sample_ns;

    uint64_t paging_read_ns;
    uint64_t major_faults;
    uint64_t io_stall_us;
};

void thread_sampler_init(struct thread_sampler *sampler, const struct probe_host *host);
void thread_sampler_close(struct thread_sampler *sampler);

/* Learns from a frame that is not a hiccup. */
void thread_sampler_learn(struct thread_sampler *sampler, const struct frame *frame);

/* Adds what the sampler knows of a hiccup that was just read, or of the frame under way. */
void thread_sampler_add_evidence(struct thread_sampler *sampler, uint64_t frame,
                                 struct evidence *evidence);

/* Call it after each reading. Returns the longest delay until the next one, or 0 for any. */
uint64_t thread_sampler_poll(struct thread_sampler *sampler, uint64_t now_ns);

#endif
