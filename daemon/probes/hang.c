/* The `hang` event, for a game that is playing and finishes no frame. */
#include <stdlib.h>
#include <time.h>

#include "daemon/probes/progress.h"
#include "daemon/procfs/thread.h"

/* How often it looks for an excuse before a freeze is a hang. */
#define LOOKS 4

/* Readings are a second apart at most. After this long, the daemon itself was stopped or frozen. */
#define ABSENCE_NS (3 * NS_PER_S)
#define MIN_SUSPEND_NS (100 * NS_PER_MS)

struct hang {
    struct probe_host *host;
    struct thread thread;
    struct progress progress;
    uint64_t read_ns;
    uint64_t suspended_ns;

    uint64_t frozen_since_ns;
    bool excused; /* at the last look */
};

static void *start(struct probe_host *host, void *memory)
{
    (void)memory;
    if (host->source == PROTO_SOURCE_REPLAY)
        return NULL;
    struct hang *hang = xcalloc(1, sizeof *hang);
    hang->host = host;
    thread_init(&hang->thread, host->pid);
    /* The freeze that an earlier daemon reported may still go on. */
    if (host->frozen->since_ns)
        hang->progress = (struct progress){
            .playing = true,
            .last_frame = host->frozen->frame,
            .resume_ns = proto_peek(&host->shm->game.resume_ns),
        };
    return hang;
}

/* The monotonic clock skips a suspend, but not the seconds that drivers take around it. */
static bool was_away(struct hang *hang, uint64_t now_ns)
{
    struct timespec boot;
    uint64_t awake_ns = monotonic_ns();
    clock_gettime(CLOCK_BOOTTIME, &boot);
    uint64_t suspended_ns = (uint64_t)boot.tv_sec * NS_PER_S + (uint64_t)boot.tv_nsec - awake_ns;
    bool away = (int64_t)(suspended_ns - hang->suspended_ns) > (int64_t)MIN_SUSPEND_NS ||
                now_ns - hang->read_ns > ABSENCE_NS;
    hang->suspended_ns = suspended_ns;
    hang->read_ns = now_ns;
    return away;
}

static bool has_excuse(struct hang *hang, uint64_t now_ns)
{
    thread_follow(&hang->thread, proto_peek(&hang->host->shm->game.frame_tid), now_ns);
    struct thread thread = hang->thread;
    enum thread_state state = thread_read_state(&thread);
    bool ended = state == THREAD_UNSEEN;
    if (ended) {
        /* A stop holds all threads, so the main one can stand in. */
        thread.tid = thread.pid;
        state = thread_read_state(&thread);
    }
    if (state == THREAD_UNSEEN || state == THREAD_STOPPED || thread_is_examined(&thread))
        return true;
    if (hang->host->source != PROTO_SOURCE_LAYER)
        return false;

    /* The layer cannot tell a pause, so a game that sleeps outside Vulkan may just be idle. */
    struct probe_freeze freeze = {0};
    probe_describe_freeze(hang->host, &freeze);
    return !freeze.in_vulkan_call && (ended || state == THREAD_SLEEPING);
}

static void report(struct hang *hang, uint64_t now_ns)
{
    struct probe_host *host = hang->host;
    *host->frozen = (struct frozen){host->last_frame, hang->frozen_since_ns, now_ns};
    struct probe_freeze freeze = {.properties = cJSON_CreateObject()};
    probe_describe_freeze(host, &freeze);
    json_add_float(freeze.properties, "duration", (double)(now_ns - hang->frozen_since_ns) / 1e9);
    json_add_text(freeze.properties, "cause", cause_name(freeze.cause));
    probe_emit_event(host, "hang", freeze.properties);
}

/* False unless a freeze that was reported still goes on. */
static bool follow_reported(struct probe_host *host, bool moved, uint64_t now_ns)
{
    if (!host->frozen->since_ns)
        return false;
    host->frozen->seen_ns = now_ns;
    if (moved) {
        *host->frozen = (struct frozen){0};
        probe_save_state(host);
    }
    return !moved;
}

static uint64_t after_read(void *state, uint64_t now_ns)
{
    struct hang *hang = state;
    uint64_t limit_ns = hang->host->config.hang_after_ns;
    bool away = was_away(hang, now_ns),
         moved = progress_follow(&hang->progress, hang->host, now_ns);
    if (moved) {
        hang->frozen_since_ns = hang->progress.since_ns;
        hang->excused = false;
    }
    if (follow_reported(hang->host, moved, now_ns) || !limit_ns || !hang->progress.playing)
        return 0;

    /* An excuse may have held until just now, so the clock starts at the first look without one. */
    bool was_excused = hang->excused;
    if (was_excused || now_ns - hang->frozen_since_ns >= limit_ns / (2 * LOOKS))
        hang->excused = has_excuse(hang, now_ns);
    if (away || was_excused || hang->excused)
        hang->frozen_since_ns = now_ns;

    /* It takes two readings at least: one that is late may just have missed a stop. */
    uint64_t frozen_ns = now_ns - hang->frozen_since_ns;
    if (frozen_ns < limit_ns)
        return min_u64(limit_ns - frozen_ns, limit_ns / LOOKS);
    if (moved)
        return limit_ns / LOOKS;
    report(hang, now_ns);
    return 0;
}

const struct probe probe_hang = {
    .start = start,
    .stop = free,
    .after_read = after_read,
};
