/*
 * Which threads make the frames of a game under the layer. DXVK, vkd3d-proton, wined3d and Zink
 * present from a helper thread, which only waits while the game's own thread stalls.
 *
 * The kernel does not say which thread a sleeper waits for. But a thread that takes part in frames
 * either never sleeps or sleeps about once a frame, and a survey of /proc shows that. The latter
 * are called paced. docs/causes-internals.md has the rules.
 */
#ifndef DAEMON_PROBES_HANDOFF_H
#define DAEMON_PROBES_HANDOFF_H

#include "daemon/probes/probe.h"
#include "daemon/procfs/thread.h"
#include "proto/layer.h"

#define HANDOFF_MAX_PACED 64U

/* What one thread did between two surveys. */
struct thread_activity {
    pid_t tid;
    uint32_t own_tid;
    double running_share; /* of the time */
    double runnable_share;
    bool paced;
    bool works_between_stalls;
};

/* Three threads that may be one and the same, by the ids that the game knows. */
struct known_threads {
    uint32_t presenter_tid;
    uint32_t device_tid; /* it created the Vulkan device */
    uint32_t main_tid;
};

struct handoff {
    /*
     * The game thread, by the id that the game knows. 0 if the presenter makes its own frames, and
     * if the game thread is unknown.
     */
    uint32_t game_tid;
    bool game_thread_unknown;
    /* The last frame whose CPU time may miss the thread that sets the pace, or 0. */
    uint64_t cpu_doubtful_frame;

    /* The rest is private. */
    const struct probe_host *host;
    struct proto_layer *shm;
    struct known_threads known;
    bool cpu_doubtful;
    pid_t paced[HANDOFF_MAX_PACED]; /* other than the presenter and the game thread */
    size_t paced_count;

    struct surveyed_thread *surveyed;
    size_t surveyed_count;
    uint64_t survey_ns;
    uint64_t survey_frame;
    uint64_t survey_period_ns;
    uint64_t stalled_ns; /* since the last survey */
};

/* A paced thread that has stopped sleeping, and so is what the others wait for. Starts as zeros. */
struct stuck_thread {
    pid_t tid; /* in the daemon's PID namespace; 0 for none */
    enum thread_state state;
    uint64_t sleeps;
    uint64_t since_ns;
    uint64_t seen_ns;
    size_t next_index; /* searches take turns, so that one busy thread cannot hide another */
};

void handoff_init(struct handoff *handoff, const struct probe_host *host, struct proto_layer *shm);
void handoff_free(struct handoff *handoff);

/* Call it at each reading. Now and then it surveys the threads, and tells the layer the result. */
void handoff_update(struct handoff *handoff, uint64_t now_ns);

/* Call it with the weight of each sample of an overdue frame. */
void handoff_add_stall(struct handoff *handoff, uint64_t ns);

/*
 * Whether a thread is busy even when no frame stalls. The counters don't say how much of its
 * runnable time fell into the stalls, so where that decides it, the `earlier` answer stands.
 */
bool handoff_works_between_stalls(uint64_t runnable_ns, uint64_t passed_ns, uint64_t stalled_ns,
                                  bool earlier);

/* Returns the game thread, which may be the presenter, or PROTO_LAYER_UNKNOWN_THREAD. */
uint32_t handoff_choose_game_thread(struct known_threads known,
                                    const struct thread_activity *threads, size_t count);

/* Whether running may just be the presenter's way of waiting. */
bool handoff_presenter_spins(const struct handoff *handoff);

/* Looks for a paced thread that is active now. It reads a file for each, so call it sparingly. */
void handoff_find_stuck(const struct handoff *handoff, struct stuck_thread *stuck, uint64_t now_ns);

/* True if the thread that was found has not slept since. Otherwise it is forgotten. */
bool handoff_still_stuck(const struct handoff *handoff, struct stuck_thread *stuck,
                         uint64_t now_ns);

#endif
