/* Timing frames and writing them to the ring: the only code that runs in every frame. */
#include <hiccup.h>
#include <math.h>
#include <sys/syscall.h>

#include "client/core/client.h"
#include "proto/ring.h"

/* Waking the daemon when the ring is a quarter full gives it 77 ms to read, at 10,000 fps. */
#define WAKE_BACKLOG_FRAMES (PROTO_RING_FRAMES / 4)

/* Checks the connection and wakes the daemon. If the lock is busy, a later frame tries again. */
__attribute__((noinline, cold)) static void frame_slow_path(struct client *client, uint64_t id,
                                                            uint64_t now_ns, bool hiccup)
{
    struct frame_clock *clock = &client->clock;
    if (pthread_mutex_trylock(&client->lock) != 0)
        return;
    if (proto_peek(&client->serial)) {
        struct proto_session *shm = client->shm;
        bool due = now_ns >= client->link.next_probe_ns;
        /* Limit wake-ups: hiccup_frame_submit() can report a million hiccups a second. */
        hiccup = hiccup && now_ns - clock->last_wake_ns >= NS_PER_MS;
        if (id && (due || hiccup || !proto_peek(&shm->game.frame_tid)))
            proto_publish(&shm->game.frame_tid, (uint32_t)syscall(SYS_gettid));
        link_check(client, now_ns);
        clock->next_check_ns = client->link.next_probe_ns;

        uint64_t read = proto_peek(&shm->feedback.read);
        bool filling = id >= clock->next_check_frame && id >= read + WAKE_BACKLOG_FRAMES;
        if (filling || hiccup) {
            link_wake(client);
            clock->last_wake_ns = now_ns;
        }
        if (id >= clock->next_check_frame)
            clock->next_check_frame = (filling ? id : read) + WAKE_BACKLOG_FRAMES;
    }
    client_unlock(client);
}

/*
 * Stores `cuts` and `flags` as the one word that they share. With separate stores, gcc spills them
 * to the stack, and the 64-bit load that follows stalls on failed store forwarding.
 */
static inline void set_cuts(struct proto_frame *frame, uint32_t cuts)
{
    _Static_assert(offsetof(struct proto_frame, flags) == offsetof(struct proto_frame, cuts) + 4,
                   "the two share a word");
    union {
        uint32_t halves[2];
        uint64_t word;
    } both = {{cuts, frame->flags}};
    memcpy((char *)frame + offsetof(struct proto_frame, cuts), &both.word, sizeof both);
}

__attribute__((always_inline)) static inline uint64_t record_frame(struct client *client,
                                                                   struct proto_frame frame)
{
    struct frame_clock *clock = &client->clock;
    struct proto_session *shm = client->shm;
    uint64_t id = proto_peek(&shm->game.head) + 1;
    frame.target_fps = proto_peek(&shm->game.target_fps);
    set_cuts(&frame, proto_peek(&shm->game.cuts));
    proto_ring_write(shm, id, &frame);

    clock->end_ns = frame.end_ns;
    uint64_t threshold_ns = proto_peek(&shm->feedback.threshold_ns);
    bool hiccup = frame.interval_ns > threshold_ns && threshold_ns;
    if (hiccup || id >= clock->next_check_frame || frame.end_ns >= clock->next_check_ns)
        frame_slow_path(client, id, frame.end_ns, hiccup);
    return id;
}

/* Called for the first frame after the start or a resume. */
static void start_epoch(struct frame_clock *clock, uint32_t epoch, uint64_t since_ns)
{
    clock->end_epoch = epoch;
    clock->end_ns = since_ns;
    clock->next_check_frame = 0;
}

/* A paused game still checks its connection: the daemon may restart during a loading screen. */
__attribute__((noinline)) static uint64_t skip_frame(struct client *client)
{
    if (!proto_observe(&client->serial))
        return 0;
    client->clock.wait_ns = 0;
    pause_skip_frame(client);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns >= client->clock.next_check_ns)
        frame_slow_path(client, 0, now_ns, false);
    return 0;
}

uint64_t hiccup_frame_begin(void)
{
    struct client *client = proto_observe(&hiccup_client);
    uint32_t epoch = proto_observe(&client->epoch);
    if (!epoch)
        return 0;
    client->clock.begin_epoch = epoch;
    client->clock.wait_ns = 0;
    client->clock.begin_ns = clock_ns(CLOCK_MONOTONIC);
    return proto_peek(&client->shm->game.head) + 1;
}

void hiccup_frame_wait(uint64_t ns)
{
    struct client *client = proto_observe(&hiccup_client);
    if (proto_observe(&client->epoch) &&
        __builtin_add_overflow(client->clock.wait_ns, ns, &client->clock.wait_ns))
        client->clock.wait_ns = UINT64_MAX;
}

uint64_t hiccup_frame_end(void)
{
    struct client *client = proto_observe(&hiccup_client);
    uint32_t epoch = proto_observe(&client->epoch);
    if (!epoch)
        return skip_frame(client);

    struct frame_clock *clock = &client->clock;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), begin_ns = clock->begin_ns;
    struct proto_frame frame = {.end_ns = now_ns, .wait_ns = clock->wait_ns};
    bool begun = clock->begin_epoch == epoch;
    clock->begin_epoch = 0;
    clock->wait_ns = 0;
    if (clock->end_epoch != epoch) {
        start_epoch(clock, epoch, begun ? begin_ns : now_ns);
        if (!begun)
            return 0;
    }

    frame.cpu_ns = frame.interval_ns = now_ns - clock->end_ns;
    if (begun) {
        uint64_t busy_ns = now_ns - begin_ns;
        frame.cpu_ns = busy_ns > frame.wait_ns ? busy_ns - frame.wait_ns : 0;
        frame.flags = PROTO_FRAME_CPU_MEASURED;
    }
    return record_frame(client, frame);
}

uint64_t frame_submit(uint64_t cpu_ns, uint64_t interval_ns, uint64_t wait_ns, uint64_t end_ns,
                      uint32_t flags)
{
    struct client *client = proto_observe(&hiccup_client);
    uint32_t epoch = proto_observe(&client->epoch);
    if (!epoch)
        return skip_frame(client);
    struct proto_frame frame = {
        .cpu_ns = cpu_ns,
        .interval_ns = interval_ns,
        .wait_ns = wait_ns,
        .end_ns = end_ns ? end_ns : clock_ns(CLOCK_MONOTONIC),
        .flags = flags,
    };
    if (client->clock.end_epoch != epoch)
        start_epoch(&client->clock, epoch, frame.end_ns);
    return record_frame(client, frame);
}

uint64_t hiccup_frame_submit(uint64_t cpu_ns, uint64_t interval_ns)
{
    return frame_submit(cpu_ns, interval_ns, 0, 0, PROTO_FRAME_CPU_MEASURED);
}

void hiccup_frame_gpu(uint64_t frame, uint64_t gpu_ns)
{
    struct client *client = proto_observe(&hiccup_client);
    if (!proto_observe(&client->serial) || !frame || gpu_ns > PROTO_MAX_TIME_NS)
        return;
    /* Drop a late time here, so that reports do not depend on when the daemon happens to read. */
    uint64_t head = proto_peek(&client->shm->game.head);
    if (frame <= head + 1 && frame + PROTO_GPU_LAG_FRAMES >= head)
        proto_gpu_write(client->shm, frame, gpu_ns);
}

void hiccup_set_target_fps(double fps)
{
    struct client *client = proto_observe(&hiccup_client);
    if (proto_observe(&client->serial))
        proto_publish(&client->shm->game.target_fps,
                      proto_from_double(fps > 0 && isfinite(fps) ? fps : 0));
}

void hiccup_note_stall(int cause, uint64_t ns)
{
    if (cause <= PROTO_CAUSE_UNKNOWN || cause >= PROTO_CAUSES || ns > PROTO_MAX_TIME_NS)
        return;
    struct client *client = client_lock();
    if (!client)
        return;
    struct proto_session *shm = client->shm;
    if (proto_peek(&client->epoch)) {
        uint64_t frame = proto_peek(&shm->game.head) + 1;
        uint64_t count = proto_peek(&shm->game.stall_count);
        struct proto_stall stall;
        proto_record_read(shm->stalls[(count - 1) % PROTO_STALLS], &stall, sizeof stall);
        if (stall.frame != frame) {
            stall = (struct proto_stall){.frame = frame};
            count++;
        }
        stall.ns[cause] += ns;
        proto_record_write(shm->stalls[(count - 1) % PROTO_STALLS], ++client->stall_writes, &stall,
                           sizeof stall);
        proto_publish(&shm->game.stall_count, count);
    }
    client_unlock(client);
}
