/* Samples the game's threads while a frame is overdue, and picks the one that held it up. */
#ifndef DAEMON_PROBES_CAUSES_THREAD_SAMPLER_H
#define DAEMON_PROBES_CAUSES_THREAD_SAMPLER_H

#include "daemon/probes/causes/thread_watch.h"
#include "daemon/probes/handoff.h"
#include "daemon/probes/progress.h"

/* What the samples of one frame showed, beyond the states of the two watched threads. */
struct overdue_frame {
    uint32_t samples;
    uint64_t first_sample_ns;
    uint64_t last_sample_ns;
    struct stuck_thread stuck;
    struct thread_times stuck_start; /* its counters when it was found */

    /* The thread that was stuck for longest, and how it spent that time. */
    pid_t longest_tid;
    enum thread_state longest_state;
    struct thread_times longest;
};

struct thread_sampler {
    const struct probe_host *host;
    struct progress progress;
    struct usual_frame usual;

    struct thread_watch frame_thread;
    struct thread_watch game_thread; /* has no thread unless the frame thread is a helper */
    bool baseline_stale;             /* a hiccup or a pause has come since it was read */
    struct overdue_frame overdue;    /* the frame after progress.last_frame */
    uint64_t on_time_since_ns;       /* the start of the last frame seen; 0 if it was overdue */

    uint64_t paging_read_ns;
    uint64_t io_stall_us;
};

void thread_sampler_init(struct thread_sampler *sampler, const struct probe_host *host);
void thread_sampler_close(struct thread_sampler *sampler);

/* Learns from a frame that is not a hiccup. */
void thread_sampler_learn(struct thread_sampler *sampler, const struct frame *frame);

/*
 * Adds what the sampler knows of a hiccup that was just read, or of the frame under way. Returns
 * the thread that held the frame up, which the evidence is about, or 0 if that is not known.
 */
pid_t thread_sampler_add_evidence(struct thread_sampler *sampler, uint64_t frame,
                                  struct evidence *evidence);

/* Call it after each reading. Returns the longest delay until the next one, or 0 for any. */
uint64_t thread_sampler_poll(struct thread_sampler *sampler, uint64_t now_ns);

/* The same without a reading, while frames come on time. Returns 0 if it takes a reading. */
uint64_t thread_sampler_check(struct thread_sampler *sampler, uint64_t now_ns);

#endif
