#include "daemon/probes/causes/thread_sampler.h"

#include "daemon/procfs/machine.h"

/* Each frame that lasts this long is sampled. This sets the daemon's wake-ups, and so its cost. */
#define FIRST_SAMPLE_NS (65 * NS_PER_MS)

/* The samples of one frame thin out, so that a freeze or an idle game costs next to nothing. */
#define MIN_SAMPLE_STEP_NS (4 * NS_PER_MS)
#define SAMPLE_STEP_DIVISOR 8

#define PAGING_PERIOD_NS NS_PER_S

/* How many frames, and how many baselines, the usual values remember. */
#define FRAME_MEMORY 16
#define BASELINE_MEMORY 8

void thread_sampler_init(struct thread_sampler *sampler, const struct probe_host *host)
{
    *sampler = (struct thread_sampler){.host = host};
    thread_init(&sampler->thread, host->source == PROTO_SOURCE_REPLAY ? 0 : host->pid);
}

void thread_sampler_close(struct thread_sampler *sampler)
{
    thread_close(&sampler->thread);
}

static void blend(uint64_t *mean, uint64_t value, uint64_t memory)
{
    *mean = (*mean * (memory - 1) + value) / memory;
}

void thread_sampler_learn(struct thread_sampler *sampler, const struct frame *frame)
{
    struct usual_frame *usual = &sampler->usual;
    uint64_t memory = usual->interval_ns ? FRAME_MEMORY : 1;
    blend(&usual->interval_ns, frame->interval_ns, memory);
    blend(&usual->wait_ns, min_u64(frame->wait_ns, frame->interval_ns), memory);
}

static void follow_thread(struct thread_sampler *sampler, uint64_t now_ns)
{
    if (!thread_follow(&sampler->thread, proto_peek(&sampler->host->shm->game.frame_tid), now_ns))
        return;
    sampler->baseline = (struct thread_counters){0};
    sampler->usual.thread = (struct thread_times){0};
    sampler->paging_read_ns = 0;
}

static struct thread_counters read_counters(struct thread_sampler *sampler)
{
    struct thread_counters counters = {.last_frame = proto_peek(&sampler->host->shm->game.head)};
    if (thread_read_times(&sampler->thread, &counters.times))
        counters.times.total_ns = monotonic_ns();
    return counters;
}

static struct thread_times times_between(const struct thread_times *from,
                                         const struct thread_times *to)
{
    if (!from->total_ns || !to->total_ns)
        return (struct thread_times){0};
    return (struct thread_times){to->total_ns - from->total_ns, to->running_ns - from->running_ns,
                                 to->queued_ns - from->queued_ns};
}

void thread_sampler_add_evidence(struct thread_sampler *sampler, uint64_t frame,
                                 struct evidence *evidence)
{
    evidence->usual = sampler->usual;
    /* Of several hiccups in one reading, the counters cannot say which was which. */
    bool first = !sampler->baseline_stale;
    sampler->baseline_stale |= frame <= sampler->host->last_frame;
    if (!first || !sampler->baseline.times.total_ns ||
        sampler->thread.own_tid != proto_peek(&sampler->host->shm->game.frame_tid))
        return;

    struct thread_counters now = read_counters(sampler);
    evidence->thread = times_between(&sampler->baseline.times, &now.times);
    evidence->frames = now.last_frame - sampler->baseline.last_frame;
    if (frame == sampler->progress.last_frame + 1)
        evidence->samples = sampler->samples;
    uint64_t major_faults = thread_read_major_faults(&sampler->thread);
    evidence->major_faults = major_faults - min_u64(major_faults, sampler->major_faults);
    evidence->disks_idle = sampler->io_stall_us && machine_io_stall_us() == sampler->io_stall_us;
}

static void renew_baseline(struct thread_sampler *sampler, uint64_t now_ns)
{
    struct thread_counters now = read_counters(sampler);
    struct thread_times passed = times_between(&sampler->baseline.times, &now.times);
    if (passed.total_ns && !sampler->baseline_stale) {
        struct thread_times *usual = &sampler->usual.thread;
        blend(&usual->total_ns, passed.total_ns, BASELINE_MEMORY);
        blend(&usual->running_ns, passed.running_ns, BASELINE_MEMORY);
        blend(&usual->queued_ns, passed.queued_ns, BASELINE_MEMORY);
    }
    if (sampler->baseline_stale || now_ns - sampler->paging_read_ns >= PAGING_PERIOD_NS) {
        sampler->paging_read_ns = now_ns;
        sampler->major_faults = thread_read_major_faults(&sampler->thread);
        sampler->io_stall_us = machine_io_stall_us();
    }
    sampler->baseline = now;
    sampler->baseline_stale = false;
}

static void sample_state(struct thread_sampler *sampler, uint64_t now_ns)
{
    enum thread_state state = thread_read_state(&sampler->thread);
    /* If the frame has ended meanwhile, the state belongs to the next frame. */
    if (state == THREAD_UNSEEN ||
        proto_observe(&sampler->host->shm->game.head) != sampler->progress.last_frame)
        return;
    struct state_samples *samples = &sampler->samples;
    uint64_t weight_ns = samples->count++ ? now_ns - sampler->last_sample_ns : MIN_SAMPLE_STEP_NS;
    sampler->last_sample_ns = now_ns;
    samples->sleeping_ns += state == THREAD_SLEEPING ? weight_ns : 0;
    samples->disk_ns += state == THREAD_ON_DISK ? weight_ns : 0;
    samples->stopped_ns += state == THREAD_STOPPED ? weight_ns : 0;
}

uint64_t thread_sampler_poll(struct thread_sampler *sampler, uint64_t now_ns)
{
    if (!sampler->thread.pid)
        return 0;
    struct progress before = sampler->progress;
    bool moved = progress_update(&sampler->progress, sampler->host, now_ns);
    sampler->baseline_stale |= !before.playing || before.resume_ns != sampler->progress.resume_ns;
    if (moved)
        sampler->samples = (struct state_samples){0};
    /* Poll for the first frame: the game does not wake us for it, and stalls often follow it. */
    const struct proto_game *game = &sampler->host->shm->game;
    if (!sampler->host->last_frame && !proto_peek(&game->pause_reasons))
        return max_u64((now_ns - sampler->progress.resume_ns) / SAMPLE_STEP_DIVISOR,
                       FIRST_SAMPLE_NS);
    if (!sampler->progress.playing)
        return 0;
    follow_thread(sampler, now_ns);
    if (!sampler->thread.tid)
        return 0;

    /* A baseline from within a stall would hide the stall's start. */
    uint64_t age_ns = now_ns - sampler->progress.since_ns, usual_ns = sampler->usual.interval_ns;
    if (sampler->baseline_stale || !sampler->baseline.times.total_ns ||
        (moved && age_ns <= usual_ns + MIN_SAMPLE_STEP_NS))
        renew_baseline(sampler, now_ns);

    uint64_t overdue_ns = usual_ns / 2 + proto_peek(&sampler->host->shm->feedback.threshold_ns) / 2;
    if (age_ns < overdue_ns)
        return max_u64(overdue_ns, FIRST_SAMPLE_NS) - age_ns;
    sample_state(sampler, now_ns);
    return max_u64(age_ns / SAMPLE_STEP_DIVISOR, MIN_SAMPLE_STEP_NS);
}
