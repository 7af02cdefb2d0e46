/*
 * The samples of one thread during one overdue frame. A sample of the running thread stands for one
 * period of its CPU time. A sample of the sleeping thread stands for its sleep since the last such
 * sample, as the scheduler's counters give it. Time that no sample stands for counts against every
 * stack, except for the time that the thread spent waiting for a core.
 */
#ifndef DAEMON_SAMPLER_TRACK_H
#define DAEMON_SAMPLER_TRACK_H

#include "daemon/procfs/thread.h"
#include "daemon/sampler/blame.h"
#include "daemon/sampler/messages.h"
#include "daemon/sampler/perf.h"
#include "daemon/sampler/waits.h"

struct track {
    struct game *game;
    struct thread thread;
    char name[THREAD_NAME_SIZE];
    struct perf perf;
    int perf_error;
    bool has_timer; /* the game samples it in place of perf */
    bool denied;    /* its sleeps cannot be sampled */
    bool stopped;

    struct thread_times start; /* `total_ns` is the clock */
    struct thread_times spent; /* since the start */
    uint64_t start_user_ns;    /* of the whole game; read only without perf */
    uint64_t running_sampled_ns;
    uint64_t sleep_counted_ns;
    uint64_t sleep_sought_ns; /* uncounted sleep for which every attempt at a sample failed */
    uint64_t kernel_counted_ns;
    struct stack last_sleep;
    struct thread_times at_last_sleep; /* `spent` at that sample */
    struct stack last_copy;            /* it may be torn */
    bool last_copy_repeated;           /* the thread was seen in its call after it too */
    size_t copy_bytes;                 /* of a sleeping thread's stack */

    size_t count;
    struct sample *samples;
};

struct track *track_start(struct game *game, pid_t tid);
void track_free(struct track *track);

/* Unwinds the samples that were taken of the running thread. */
void track_collect(struct track *track);

void track_add_timer_sample(struct track *track, const struct proto_stack_sample *sample);

/* Collects, and samples the thread if it is asleep. Returns that sample and its wait, or NULL. */
struct sample *track_sample(struct track *track, uint64_t frame_age_ns, struct wait *wait);

/* Takes no more samples. */
void track_stop(struct track *track);

/* Blames the samples up to `end_ns`, unless they cover too little of the `frame_ns` before it. */
enum stack_missing track_blame(struct track *track, uint64_t end_ns, uint64_t frame_ns,
                               struct blame *out);

#endif
