/* What the parts of the frame accounting need of each other. Interposers use interposer.h. */
#ifndef CLIENT_LAYER_PRIVATE_H
#define CLIENT_LAYER_PRIVATE_H

#include "client/layer/interposer.h"

#pragma GCC visibility push(hidden)

/* Returns a sum that other threads add to, and resets it. Most are 0, which needs no exchange. */
static inline uint64_t take_sum(proto_u64 *sum)
{
    return proto_peek(sum) ? atomic_exchange(sum, 0) : 0;
}

/* ---- session.c */

/* Returns the memory shared with the daemon's probe, or NULL without a session. */
struct proto_layer *session_start(void);
/* How long after the first present the first frame begins. */
uint64_t session_skip_ns(void);

/* ---- frames.c */

/* What session_start() returned, or NULL before the first present. */
struct proto_layer *frames_shm(void);

/* ---- threads.c */

struct frame_work {
    uint64_t cpu_ns;  /* of the presenter or the game thread, whichever ran for longer */
    uint64_t wait_ns; /* of the presenter, in the graphics API */
    bool measured;    /* otherwise `cpu_ns` may miss the thread that did the work */
};

bool threads_is_presenter(void);
/* Whether the caller is the thread for which a helper presents. */
bool threads_is_game_thread(void);
void threads_enter_wait(struct call *call);
void threads_leave_wait(const struct call *call);

/* The caller holds the lock. Ends one frame and begins the next, with the caller as presenter. */
struct frame_work threads_next_frame(struct proto_layer *shm, const struct call *present);
void threads_forget(void);

/* ---- pipelines.c */

struct frame_pipelines {
    uint32_t count;
    uint64_t ns;       /* summed over all threads */
    uint64_t stall_ns; /* for which they held the frame up */
};

/* Ends one frame, whose own threads worked or waited for the GPU for `busy_ns`. */
struct frame_pipelines pipelines_next_frame(uint64_t now_ns, uint64_t busy_ns);
void pipelines_publish_totals(struct proto_layer *shm);
/* For a forked child. */
void pipelines_forget(void);

#pragma GCC visibility pop
#endif
