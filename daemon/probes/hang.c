/* The `hang` event, for a game that is playing and finishes no frame. */
#include <stdlib.h>
#include <time.h>

#include "daemon/probes/handoff.h"
#include "daemon/probes/progress.h"

/* How many times a freeze is checked with is_exempt() before it counts as a hang. */
#define CHECKS 4

/* Readings are a second apart at most. After this long, the daemon itself was stopped or frozen. */
#define ABSENCE_NS (3 * NS_PER_S)
#define MIN_SUSPEND_NS (100 * NS_PER_MS)

struct hang {
    struct probe_host *host;
    struct thread thread;
    struct thread game_thread;
    struct stuck_thread stuck;
    struct progress progress;
    uint64_t read_ns;
    uint64_t suspended_ns;

    uint64_t frozen_since_ns;
    bool exempt; /* at the last check */
};

static void *start(struct probe_host *host, void *memory)
{
    (void)memory;
    if (host->source == PROTO_SOURCE_REPLAY)
        return NULL;
    struct hang *hang = xcalloc(1, sizeof *hang);
    hang->host = host;
    thread_init(&hang->thread, host->pid);
    thread_init(&hang->game_thread, host->pid);
    /* The freeze that an earlier daemon reported may still go on. */
    if (host->hang->since_ns)
        hang->progress = (struct progress){
            .playing = true,
            .last_frame = host->hang->frame,
            .resume_ns = proto_peek(&host->shm->game.resume_ns),
        };
    return hang;
}

/* The monotonic clock skips a suspend, but not the seconds that drivers take around it. */
static bool daemon_was_suspended(struct hang *hang, uint64_t now_ns)
{
    struct timespec boot;
    uint64_t awake_ns = monotonic_ns();
    clock_gettime(CLOCK_BOOTTIME, &boot);
    uint64_t suspended_ns = (uint64_t)boot.tv_sec * NS_PER_S + (uint64_t)boot.tv_nsec - awake_ns;
    bool suspended = (int64_t)(suspended_ns - hang->suspended_ns) > (int64_t)MIN_SUSPEND_NS ||
                     now_ns - hang->read_ns > ABSENCE_NS;
    hang->suspended_ns = suspended_ns;
    hang->read_ns = now_ns;
    return suspended;
}

/* Whether a presenter that sleeps is waiting for a thread that is at work. */
static bool waits_for_active_thread(struct hang *hang, uint64_t now_ns)
{
    const struct handoff *handoff = hang->host->handoff;
    if (!handoff)
        return false;
    thread_follow(&hang->game_thread, handoff->game_tid, now_ns);
    if (handoff->game_tid && thread_is_active(thread_read_state(&hang->game_thread)))
        return true;
    if (handoff_still_stuck(handoff, &hang->stuck, now_ns))
        return true;
    handoff_find_stuck(handoff, &hang->stuck, now_ns);
    return false;
}

/* Whether the freeze is no hang: the game is stopped, being debugged, hidden or idle. */
static bool is_exempt(struct hang *hang, uint64_t now_ns)
{
    thread_follow(&hang->thread, proto_peek(&hang->host->shm->game.frame_tid), now_ns);
    struct thread thread = hang->thread;
    enum thread_state state = thread_read_state(&thread);
    bool ended = state == THREAD_UNSEEN;
    if (ended) {
        /* SIGSTOP stops all threads, so check the main thread instead. */
        thread.tid = thread.pid;
        state = thread_read_state(&thread);
    }
    if (state == THREAD_UNSEEN || state == THREAD_STOPPED || thread_is_debugged(&thread))
        return true;
    if (hang->host->source != PROTO_SOURCE_LAYER)
        return false;

    /* Wayland blocks a present or an acquire for as long as the window is hidden. */
    struct probe_freeze freeze = {0};
    hang->host->services->describe_freeze(hang->host->context, &freeze);
    if (freeze.waits_for_display)
        return true;
    /* The layer cannot tell a pause, so a game that sleeps outside Vulkan may just be idle. */
    return !freeze.in_vulkan_call && (ended || state == THREAD_SLEEPING) &&
           !waits_for_active_thread(hang, now_ns);
}

static void report(struct hang *hang, uint64_t now_ns)
{
    struct probe_host *host = hang->host;
    *host->hang = (struct reported_hang){host->last_frame, hang->frozen_since_ns, now_ns};
    struct probe_freeze freeze = {.properties = cJSON_CreateObject()};
    host->services->describe_freeze(host->context, &freeze);
    json_add_float(freeze.properties, FIELD(duration),
                   (double)(now_ns - hang->frozen_since_ns) / 1e9);
    json_add_text(freeze.properties, FIELD(cause), cause_name(freeze.cause));
    host->services->emit_event(host->context, EVENT_HANG, freeze.properties);
}

/* False unless a freeze that was reported still goes on. */
static bool follow_reported(struct probe_host *host, bool moved, uint64_t now_ns)
{
    if (!host->hang->since_ns)
        return false;
    host->hang->seen_ns = now_ns;
    if (moved) {
        *host->hang = (struct reported_hang){0};
        host->services->save_state(host->context);
    }
    return !moved;
}

static uint64_t after_read(void *state, uint64_t now_ns)
{
    struct hang *hang = state;
    uint64_t limit_ns = hang->host->config.hang_after_ns;
    bool suspended = daemon_was_suspended(hang, now_ns),
         moved = progress_update(&hang->progress, hang->host, now_ns);
    if (moved) {
        hang->frozen_since_ns = hang->progress.since_ns;
        hang->exempt = false;
    }
    if (follow_reported(hang->host, moved, now_ns) || !limit_ns || !hang->progress.playing)
        return 0;

    /* Restart the hang timer while the thread is exempt, and once more at the check after that. */
    bool was_exempt = hang->exempt;
    if (was_exempt || now_ns - hang->frozen_since_ns >= limit_ns / (2 * CHECKS))
        hang->exempt = is_exempt(hang, now_ns);
    if (suspended || was_exempt || hang->exempt)
        hang->frozen_since_ns = now_ns;

    /* A hang takes two readings at least, because a late one may just have missed a SIGSTOP. */
    uint64_t frozen_ns = now_ns - hang->frozen_since_ns;
    if (frozen_ns < limit_ns)
        return min_u64(limit_ns - frozen_ns, limit_ns / CHECKS);
    if (moved)
        return limit_ns / CHECKS;
    report(hang, now_ns);
    return 0;
}

const struct probe probe_hang = {
    .start = start,
    .stop = free,
    .after_read = after_read,
};
