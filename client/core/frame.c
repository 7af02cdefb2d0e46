/* Timing frames and writing them to the ring: the only code that runs in every frame. */
#include <hiccup.h>
#include <math.h>
#include <sys/syscall.h>

#include "client/core/client.h"
#include "proto/ring.h"

/* Waking the daemon when the ring is a quarter full gives it 77 ms to read, at 10,000 fps. */
#define WAKE_BACKLOG_FRAMES (PROTO_RING_FRAMES / 4)

static void share_thread_id(struct proto_session *shm)
{
    int saved_errno = errno;
    long tid = syscall(SYS_gettid);
    errno = saved_errno;
    if (tid > 0)
        proto_publish(&shm->game.frame_tid, (uint32_t)tid);
}

/* Checks the connection and wakes the daemon. */
static void tend_link(struct session *session, uint64_t id, uint64_t now_ns, bool hiccup)
{
    struct frame_clock *clock = &session->clock;
    struct proto_session *shm = session->shm;
    bool due = now_ns >= clock->next_check_ns;
    /* Limit wake-ups: hiccup_frame_submit() can report a million hiccups a second. */
    hiccup = hiccup && now_ns - clock->last_wake_ns >= NS_PER_MS;
    if (due || hiccup)
        share_thread_id(shm);
    link_check(session, now_ns);
    clock->next_check_ns = stacks_tend(session, now_ns) ? 0 : session->link.next_probe_ns;

    uint64_t read = proto_peek(&shm->feedback.read);
    bool filling = id >= clock->next_check_frame && id >= read + WAKE_BACKLOG_FRAMES;
    if (filling || hiccup) {
        link_wake(session);
        clock->last_wake_ns = now_ns;
    }
    if (id >= clock->next_check_frame)
        clock->next_check_frame = (filling ? id : read) + WAKE_BACKLOG_FRAMES;
}

__attribute__((noinline, cold)) static void frame_slow_path(struct session *written, uint64_t id,
                                                            uint64_t now_ns, bool hiccup)
{
    struct session *session = session_acquire();
    if (!session)
        return;
    if (session == written)
        tend_link(session, id, now_ns, hiccup);
    session_release(session);
}

/* The session that frames go to, and its epoch. `session` is NULL if they are not recorded. */
struct target {
    struct session *session;
    uint64_t epoch;
};

/* Moves `frame_session` on to the running session. */
__attribute__((noinline, cold)) static struct target follow_session(void)
{
    struct session *session = session_acquire();
    if (!session)
        return (struct target){0};
    client_get()->frame_session = session;
    uint64_t play = session->play;
    session_release(session);
    return (struct target){is_playing(play) ? session : NULL, play};
}

static inline struct target find_target(void)
{
    struct session *session = proto_peek(&client_get()->frame_session);
    uint64_t play = session ? proto_observe(&session->play) : 0;
    return is_playing(play) ? (struct target){session, play} : follow_session();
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

__attribute__((always_inline)) static inline uint64_t record_frame(struct session *session,
                                                                   struct proto_frame frame)
{
    struct frame_clock *clock = &session->clock;
    struct proto_session *shm = session->shm;
    uint64_t id = proto_peek(&shm->game.head) + 1;
    if (__builtin_expect(proto_peek(&session->has_stalls), 0))
        stalls_publish(session, clock->end_epoch, id);
    frame.target_fps = proto_peek(&shm->game.target_fps);
    set_cuts(&frame, proto_peek(&shm->game.cuts));
    proto_ring_write(shm, id, &frame);

    clock->end_ns = frame.end_ns;
    uint64_t threshold_ns = proto_peek(&shm->feedback.threshold_ns);
    bool hiccup = frame.interval_ns > threshold_ns && threshold_ns;
    if (hiccup || id >= clock->next_check_frame || frame.end_ns >= clock->next_check_ns)
        frame_slow_path(session, id, frame.end_ns, hiccup);
    return id;
}

/* Called for the first frame after the start or a resume. */
static void start_epoch(struct frame_clock *clock, uint64_t epoch, uint64_t since_ns)
{
    clock->end_epoch = epoch;
    clock->end_ns = since_ns;
    clock->next_check_frame = 0;
}

/* A paused game still checks its connection: the daemon may restart during a loading screen. */
__attribute__((noinline)) static uint64_t skip_frame(void)
{
    struct session *session = session_acquire();
    if (!session)
        return 0;
    session->clock.wait_ns = 0;
    pause_skip_frame(session);
    link_check(session, clock_ns(CLOCK_MONOTONIC));
    session_release(session);
    return 0;
}

uint64_t hiccup_frame_begin(void)
{
    struct target target = find_target();
    if (!target.session)
        return 0;
    struct frame_clock *clock = &target.session->clock;
    clock->begin_epoch = target.epoch;
    clock->wait_ns = 0;
    uint64_t id = proto_peek(&target.session->shm->game.head) + 1;
    /* Read last and converted later: the next clock read waits for all the work before it. */
    clock_gettime(CLOCK_MONOTONIC, &clock->begin);
    return id;
}

void hiccup_frame_wait(uint64_t ns)
{
    struct session *session = find_target().session;
    if (session && __builtin_add_overflow(session->clock.wait_ns, ns, &session->clock.wait_ns))
        session->clock.wait_ns = UINT64_MAX;
}

uint64_t hiccup_frame_end(void)
{
    struct target target = find_target();
    if (!target.session)
        return skip_frame();

    struct frame_clock *clock = &target.session->clock;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), begin_ns = timespec_to_ns(clock->begin);
    struct proto_frame frame = {.end_ns = now_ns, .wait_ns = clock->wait_ns};
    bool begun = clock->begin_epoch == target.epoch;
    clock->begin_epoch = 0;
    clock->wait_ns = 0;
    if (clock->end_epoch != target.epoch) {
        start_epoch(clock, target.epoch, begun ? begin_ns : now_ns);
        if (!begun)
            return 0;
    }

    frame.cpu_ns = frame.interval_ns = now_ns - clock->end_ns;
    if (begun) {
        uint64_t busy_ns = now_ns - begin_ns;
        frame.cpu_ns = busy_ns > frame.wait_ns ? busy_ns - frame.wait_ns : 0;
        frame.flags = PROTO_FRAME_CPU_MEASURED;
    }
    return record_frame(target.session, frame);
}

uint64_t frame_submit(uint64_t cpu_ns, uint64_t interval_ns, uint64_t wait_ns, uint64_t end_ns,
                      uint32_t flags)
{
    struct target target = find_target();
    if (!target.session)
        return skip_frame();
    struct proto_frame frame = {
        .cpu_ns = cpu_ns,
        .interval_ns = interval_ns,
        .wait_ns = wait_ns,
        .end_ns = end_ns ? end_ns : clock_ns(CLOCK_MONOTONIC),
        .flags = flags,
    };
    if (target.session->clock.end_epoch != target.epoch)
        start_epoch(&target.session->clock, target.epoch, frame.end_ns);
    return record_frame(target.session, frame);
}

uint64_t hiccup_frame_submit(uint64_t cpu_ns, uint64_t interval_ns)
{
    return frame_submit(cpu_ns, interval_ns, 0, 0, PROTO_FRAME_CPU_MEASURED);
}

/*
 * Takes no reference, to keep frames cheap. The next session uses another slot, so a write that
 * comes after hiccup_shutdown() does not land in it.
 */
void hiccup_frame_gpu(uint64_t frame, uint64_t gpu_ns)
{
    struct session *session = proto_observe(&client_get()->current);
    if (!session || !frame || gpu_ns > PROTO_MAX_TIME_NS)
        return;
    /* Drop a late time here, so that reports do not depend on when the daemon happens to read. */
    uint64_t head = proto_peek(&session->shm->game.head);
    if (frame <= head + 1 && frame + PROTO_GPU_LAG_FRAMES >= head)
        proto_gpu_write(session->shm, frame, gpu_ns);
}

void hiccup_set_target_fps(double fps)
{
    struct session *session = session_acquire();
    if (!session)
        return;
    proto_publish(&session->shm->game.target_fps,
                  proto_from_double(fps > 0 && isfinite(fps) ? fps : 0));
    session_release(session);
}
