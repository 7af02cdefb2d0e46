/* Leaves out a frame that the game spent stopped, by a signal or a debugger. */
#include <stdlib.h>

#include "daemon/probes/progress.h"
#include "daemon/procfs/thread.h"

/* While the game is stopped, it is sampled after each such fraction of the frame's age. */
#define STEP_DIVISOR 8

struct stopped {
    const struct probe_host *host;
    struct thread thread;
    struct progress progress;

    /* Of the frame after progress.last_frame. A sample stands for the time since the one before. */
    uint64_t sampled_ns;
    uint64_t stopped_ns;
};

static void *start(struct probe_host *host, void *memory)
{
    (void)memory;
    if (host->source == PROTO_SOURCE_REPLAY || !host->pid)
        return NULL;
    struct stopped *stopped = xcalloc(1, sizeof *stopped);
    stopped->host = host;
    thread_init(&stopped->thread, host->pid);
    return stopped;
}

/*
 * Asks for wake-ups only while the thread is stopped. To notice a stop, it relies on the regular
 * readings and on those that the causes probe asks for while a frame is overdue.
 */
static uint64_t after_read(void *state, uint64_t now_ns)
{
    struct stopped *stopped = state;
    const struct proto_session *shm = stopped->host->shm;
    if (progress_update(&stopped->progress, stopped->host, now_ns))
        stopped->sampled_ns = stopped->stopped_ns = 0;
    uint64_t age_ns = now_ns - stopped->progress.since_ns;
    if (!stopped->progress.playing || age_ns < proto_peek(&shm->feedback.threshold_ns) / 2)
        return 0;

    thread_follow(&stopped->thread, proto_peek(&shm->game.frame_tid), now_ns);
    bool is_stopped = thread_read_state(&stopped->thread) == THREAD_STOPPED &&
                      proto_observe(&shm->game.head) == stopped->progress.last_frame;
    if (is_stopped)
        stopped->stopped_ns += age_ns - stopped->sampled_ns;
    stopped->sampled_ns = age_ns;
    return is_stopped ? age_ns / STEP_DIVISOR : 0;
}

/* A long stall with a short stop in it is still the game's hiccup. */
static bool excludes_frame(void *state, const struct frame *frame)
{
    const struct stopped *stopped = state;
    return frame->id == stopped->progress.last_frame + 1 &&
           stopped->stopped_ns > frame->interval_ns / 2;
}

const struct probe probe_stopped = {
    .start = start,
    .stop = free,
    .excludes_frame = excludes_frame,
    .after_read = after_read,
};
