/*
 * The evidence from one thread: its counters as frames go by, and its state while a frame is
 * overdue. The counters tell running from queued from asleep, but only a sample during the sleep
 * tells a disk from a lock.
 */
#ifndef DAEMON_PROBES_CAUSES_THREAD_WATCH_H
#define DAEMON_PROBES_CAUSES_THREAD_WATCH_H

#include "daemon/probes/causes/cause.h"

struct thread_counters {
    struct thread_times times; /* `total_ns` is the clock, or 0 if they could not be read */
    uint64_t last_frame;
};

struct thread_watch {
    const struct proto_game *game;
    struct thread thread;
    struct thread_times usual;
    struct thread_counters baseline;
    uint64_t major_faults;
    struct state_samples samples; /* of the frame under way */
    enum thread_state state;      /* at the last of those */
};

void thread_watch_init(struct thread_watch *watch, pid_t pid, const struct proto_game *game);
void thread_watch_close(struct thread_watch *watch);

/* Switches to the thread that the game knows by that id, or with 0 to none. */
void thread_watch_follow(struct thread_watch *watch, uint32_t own_tid, uint64_t now_ns);

/* Whether it has a thread but no counters of it yet. */
bool thread_watch_lacks_baseline(const struct thread_watch *watch);

/* With `ordinary`, the frames since the last baseline were no hiccups, and it learns from them. */
void thread_watch_renew_baseline(struct thread_watch *watch, bool ordinary);

void thread_watch_add_sample(struct thread_watch *watch, enum thread_state state,
                             uint64_t weight_ns);
void thread_watch_forget_samples(struct thread_watch *watch);

/* Adds the counters since the baseline, and the samples. */
void thread_watch_add_evidence(struct thread_watch *watch, struct evidence *evidence);

#endif
