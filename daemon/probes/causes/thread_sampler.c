#include "daemon/probes/causes/thread_sampler.h"

#include "daemon/procfs/machine.h"

/* Each frame that lasts this long gets a look. It sets the daemon's wake-ups, and so its cost. */
#define GLANCE_NS (65 * NS_PER_MS)

/* Looks at one frame thin out, so that a freeze or an idle game costs next to nothing. */
#define MIN_LOOK_STEP_NS (4 * NS_PER_MS)
#define LOOK_STEP_DIVISOR 8

#define PAGING_PERIOD_NS NS_PER_S

/* How many frames, and how many baselines, the usual values remember. */
#define FRAME_MEMORY 16
#define BASELINE_MEMORY 8

void witness_init(struct witness *witness, const struct probe_host *host)
{
    *witness = (struct witness){.host = host};
    thread_init(&witness->thread, host->source == PROTO_SOURCE_REPLAY ? 0 : host->pid);
}

void witness_close(struct witness *witness)
{
    thread_close(&witness->thread);
}

static void blend(uint64_t *mean, uint64_t value, uint64_t memory)
{
    *mean = (*mean * (memory - 1) + value) / memory;
}

void witness_learn(struct witness *witness, const struct frame *frame)
{
    struct usual_frame *usual = &witness->usual;
    uint64_t memory = usual->interval_ns ? FRAME_MEMORY : 1;
    blend(&usual->interval_ns, frame->interval_ns, memory);
    blend(&usual->wait_ns, min_u64(frame->wait_ns, frame->interval_ns), memory);
}

static void follow_thread(struct witness *witness, uint64_t now_ns)
{
    if (!thread_follow(&witness->thread, proto_peek(&witness->host->shm->game.frame_tid), now_ns))
        return;
    witness->baseline = (struct witness_counters){0};
    witness->usual.thread = (struct thread_times){0};
    witness->paging_read_ns = 0;
}

static struct witness_counters read_counters(struct witness *witness)
{
    struct witness_counters counters = {.last_frame = proto_peek(&witness->host->shm->game.head)};
    if (thread_read_times(&witness->thread, &counters.times))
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

void witness_testify(struct witness *witness, uint64_t frame, struct evidence *evidence)
{
    evidence->usual = witness->usual;
    /* Of several hiccups in one reading, the counters cannot say which was which. */
    bool first = !witness->baseline_spoiled;
    witness->baseline_spoiled |= frame <= witness->host->last_frame;
    if (!first || !witness->baseline.times.total_ns ||
        witness->thread.own_tid != proto_peek(&witness->host->shm->game.frame_tid))
        return;

    struct witness_counters now = read_counters(witness);
    evidence->thread = times_between(&witness->baseline.times, &now.times);
    evidence->frames = now.last_frame - witness->baseline.last_frame;
    if (frame == witness->progress.last_frame + 1)
        evidence->looks = witness->looks;
    uint64_t major_faults = thread_read_major_faults(&witness->thread);
    evidence->major_faults = major_faults - min_u64(major_faults, witness->major_faults);
    evidence->disks_idle = witness->io_stall_us && machine_io_stall_us() == witness->io_stall_us;
}

static void renew_baseline(struct witness *witness, uint64_t now_ns)
{
    struct witness_counters now = read_counters(witness);
    struct thread_times passed = times_between(&witness->baseline.times, &now.times);
    if (passed.total_ns && !witness->baseline_spoiled) {
        struct thread_times *usual = &witness->usual.thread;
        blend(&usual->total_ns, passed.total_ns, BASELINE_MEMORY);
        blend(&usual->running_ns, passed.running_ns, BASELINE_MEMORY);
        blend(&usual->queued_ns, passed.queued_ns, BASELINE_MEMORY);
    }
    if (witness->baseline_spoiled || now_ns - witness->paging_read_ns >= PAGING_PERIOD_NS) {
        witness->paging_read_ns = now_ns;
        witness->major_faults = thread_read_major_faults(&witness->thread);
        witness->io_stall_us = machine_io_stall_us();
    }
    witness->baseline = now;
    witness->baseline_spoiled = false;
}

static void look(struct witness *witness, uint64_t now_ns)
{
    enum thread_state state = thread_read_state(&witness->thread);
    /* If the frame has ended meanwhile, that was the next one's state. */
    if (state == THREAD_UNSEEN ||
        proto_observe(&witness->host->shm->game.head) != witness->progress.last_frame)
        return;
    struct looks *looks = &witness->looks;
    uint64_t weight_ns = looks->count++ ? now_ns - witness->last_look_ns : MIN_LOOK_STEP_NS;
    witness->last_look_ns = now_ns;
    looks->sleeping_ns += state == THREAD_SLEEPING ? weight_ns : 0;
    looks->disk_ns += state == THREAD_ON_DISK ? weight_ns : 0;
    looks->stopped_ns += state == THREAD_STOPPED ? weight_ns : 0;
}

uint64_t witness_watch(struct witness *witness, uint64_t now_ns)
{
    if (!witness->thread.pid)
        return 0;
    struct progress before = witness->progress;
    bool moved = progress_follow(&witness->progress, witness->host, now_ns);
    witness->baseline_spoiled |= !before.playing || before.resume_ns != witness->progress.resume_ns;
    if (moved)
        witness->looks = (struct looks){0};
    /* No wake-up comes with the first frame, and the stalls right after it matter. */
    const struct proto_game *game = &witness->host->shm->game;
    if (!witness->host->last_frame && !proto_peek(&game->pause_reasons))
        return max_u64((now_ns - witness->progress.resume_ns) / LOOK_STEP_DIVISOR, GLANCE_NS);
    if (!witness->progress.playing)
        return 0;
    follow_thread(witness, now_ns);
    if (!witness->thread.tid)
        return 0;

    /* A baseline from within a stall would hide the stall's start. */
    uint64_t age_ns = now_ns - witness->progress.since_ns, usual_ns = witness->usual.interval_ns;
    if (witness->baseline_spoiled || !witness->baseline.times.total_ns ||
        (moved && age_ns <= usual_ns + MIN_LOOK_STEP_NS))
        renew_baseline(witness, now_ns);

    uint64_t overdue_ns = usual_ns / 2 + proto_peek(&witness->host->shm->feedback.threshold_ns) / 2;
    if (age_ns < overdue_ns)
        return max_u64(overdue_ns, GLANCE_NS) - age_ns;
    look(witness, now_ns);
    return max_u64(age_ns / LOOK_STEP_DIVISOR, MIN_LOOK_STEP_NS);
}
