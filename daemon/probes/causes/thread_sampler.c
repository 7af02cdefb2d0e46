#include "daemon/probes/causes/thread_sampler.h"

#include "daemon/probes/overdue.h"
#include "daemon/procfs/machine.h"
#include "proto/ring.h"

/*
 * The samples of one frame thin out, so that a freeze or an idle game costs next to nothing. The
 * loop rounds each delay up to the next millisecond.
 */
#define MIN_SAMPLE_STEP_NS (4 * NS_PER_MS)
#define SAMPLE_STEP_DIVISOR 8
#define FIRST_SAMPLE_WEIGHT_NS (5 * NS_PER_MS)

/* Bounds the daemon's wake-ups, and so its cost, however low the threshold is set. */
#define MIN_OVERDUE_NS (20 * NS_PER_MS)

#define PAGING_PERIOD_NS NS_PER_S

/* How many frames the usual values remember. */
#define FRAME_MEMORY 16

void thread_sampler_init(struct thread_sampler *sampler, const struct probe_host *host)
{
    *sampler = (struct thread_sampler){.host = host};
    pid_t pid = host->source == PROTO_SOURCE_REPLAY ? 0 : host->pid;
    thread_watch_init(&sampler->frame_thread, pid, &host->shm->game);
    thread_watch_init(&sampler->game_thread, pid, &host->shm->game);
}

void thread_sampler_close(struct thread_sampler *sampler)
{
    thread_watch_close(&sampler->frame_thread);
    thread_watch_close(&sampler->game_thread);
}

void thread_sampler_learn(struct thread_sampler *sampler, const struct frame *frame)
{
    struct usual_frame *usual = &sampler->usual;
    uint64_t memory = usual->interval_ns ? FRAME_MEMORY : 1;
    blend(&usual->interval_ns, frame->interval_ns, memory);
    blend(&usual->wait_ns, min_u64(frame->wait_ns, frame->interval_ns), memory);
}

static void forget_samples(struct thread_sampler *sampler)
{
    sampler->overdue = (struct overdue_frame){0};
    thread_watch_forget_samples(&sampler->frame_thread);
    thread_watch_forget_samples(&sampler->game_thread);
}

/* ---- Which thread held the frame up */

static bool is_work(enum proto_cause cause)
{
    return cause == PROTO_CAUSE_CPU || cause == PROTO_CAUSE_SCHEDULER || cause == PROTO_CAUSE_IO;
}

/* A paced thread often goes a part of a frame without sleeping, so that proves nothing. */
static bool was_mostly_stuck(const struct thread_sampler *sampler)
{
    const struct overdue_frame *overdue = &sampler->overdue;
    return overdue->longest.total_ns > sampler->usual.interval_ns &&
           overdue->longest.total_ns > (overdue->last_sample_ns - overdue->first_sample_ns) / 2;
}

/* The stuck thread was watched for only a part of the lost time, which stands for all of it. */
static void add_stuck_evidence(const struct overdue_frame *overdue, struct evidence *evidence)
{
    uint64_t lost_ns =
        evidence->interval_ns - min_u64(evidence->interval_ns, evidence->usual.interval_ns);
    evidence->thread = (struct thread_times){.total_ns = lost_ns};
    evidence->waited_for = true;
    if (overdue->longest_state == THREAD_ON_DISK) {
        evidence->samples = (struct state_samples){.count = 1, .disk_ns = lost_ns};
        return;
    }
    double share = (double)overdue->longest.running_ns / (double)overdue->longest.total_ns;
    evidence->thread.running_ns = min_u64((uint64_t)(share * (double)lost_ns), lost_ns);
    evidence->thread.queued_ns = lost_ns - evidence->thread.running_ns;
}

/* A presenter that spins while it waits ends up asleep. One that holds the frame up does not. */
static bool presenter_worked(const struct thread_sampler *sampler, enum proto_cause cause)
{
    if (!is_work(cause))
        return false;
    return cause == PROTO_CAUSE_IO || (sampler->frame_thread.state != THREAD_SLEEPING &&
                                       !handoff_presenter_spins(sampler->host->handoff));
}

/* Of the threads that the frame passes through, at most one works while the rest wait for it. */
static pid_t add_evidence_under_layer(struct thread_sampler *sampler, struct evidence *evidence)
{
    struct evidence game = *evidence, presenter = *evidence;
    pid_t game_tid = sampler->game_thread.thread.tid;
    if (game_tid) {
        thread_watch_add_evidence(&sampler->game_thread, &game);
        if (is_work(cause_of_thread(&game))) {
            *evidence = game;
            return game_tid;
        }
    }
    const struct handoff *handoff = sampler->host->handoff;
    thread_watch_add_evidence(&sampler->frame_thread, &presenter);
    bool worked = presenter_worked(sampler, cause_of_thread(&presenter));
    if (!worked && was_mostly_stuck(sampler)) {
        add_stuck_evidence(&sampler->overdue, evidence);
        return sampler->overdue.longest_tid;
    }
    if (worked || (!handoff->game_tid && !handoff->game_thread_unknown)) {
        *evidence = presenter;
        return sampler->frame_thread.thread.tid;
    }
    *evidence = game;
    return game_tid;
}

pid_t thread_sampler_add_evidence(struct thread_sampler *sampler, uint64_t frame,
                                  struct evidence *evidence)
{
    const struct probe_host *host = sampler->host;
    struct thread_watch *frame_thread = &sampler->frame_thread;
    evidence->usual = sampler->usual;
    /* Of several hiccups in one reading, the counters cannot say which was which. */
    bool first = !sampler->baseline_stale;
    sampler->baseline_stale |= frame <= host->last_frame;
    if (!first || !frame_thread->baseline.times.total_ns ||
        frame_thread->thread.own_tid != proto_peek(&host->shm->game.frame_tid))
        return 0;

    if (frame != sampler->progress.last_frame + 1)
        forget_samples(sampler);
    evidence->disks_idle = sampler->io_stall_us && machine_io_stall_us() == sampler->io_stall_us;
    if (host->handoff)
        return add_evidence_under_layer(sampler, evidence);
    thread_watch_add_evidence(frame_thread, evidence);
    return frame_thread->thread.tid;
}

/* ---- Sampling */

static void sample_paced_threads(struct thread_sampler *sampler, uint64_t now_ns)
{
    struct overdue_frame *overdue = &sampler->overdue;
    struct stuck_thread *stuck = &overdue->stuck;
    if (!handoff_still_stuck(sampler->host->handoff, stuck, now_ns)) {
        /* A search is costly, so only the samples 1, 2, 4, 8 and so on make one. */
        if (!(overdue->samples & (overdue->samples - 1)))
            handoff_find_stuck(sampler->host->handoff, stuck, now_ns);
        if (stuck->tid)
            overdue->stuck_start = thread_read_times_once(sampler->host->pid, stuck->tid);
        return;
    }
    struct thread_times now = thread_read_times_once(sampler->host->pid, stuck->tid);
    if (!now.running_ns || now_ns - stuck->since_ns <= overdue->longest.total_ns)
        return;
    overdue->longest_tid = stuck->tid;
    overdue->longest_state = stuck->state;
    overdue->longest = (struct thread_times){
        .total_ns = now_ns - stuck->since_ns,
        .running_ns = now.running_ns - overdue->stuck_start.running_ns,
    };
}

/* The same choice as add_evidence_under_layer() makes, by the latest states alone. */
static void name_thread(const struct thread_sampler *sampler, struct overdue_sample *sample)
{
    const struct handoff *handoff = sampler->host->handoff;
    const struct thread_watch *presenter = &sampler->frame_thread, *chosen = &sampler->game_thread;
    const struct stuck_thread *stuck = &sampler->overdue.stuck;
    if (!handoff) {
        chosen = presenter;
    } else if (!thread_is_active(chosen->state)) {
        bool works = thread_is_active(presenter->state) && !handoff_presenter_spins(handoff);
        if (!works && stuck->tid && stuck->seen_ns - stuck->since_ns > sampler->usual.interval_ns) {
            sample->tid = stuck->tid;
            sample->state = stuck->state;
            return;
        }
        if (works || (!handoff->game_tid && !handoff->game_thread_unknown))
            chosen = presenter;
    }
    sample->tid = chosen->thread.tid;
    sample->state = chosen->state;
}

static void take_sample(struct thread_sampler *sampler, uint64_t now_ns)
{
    const struct probe_host *host = sampler->host;
    const struct thread *game_thread = &sampler->game_thread.thread;
    enum thread_state state = thread_read_state(&sampler->frame_thread.thread),
                      game_state =
                          game_thread->tid ? thread_read_state(game_thread) : THREAD_UNSEEN;
    /* If the frame has ended meanwhile, the states belong to the next frame. */
    if (state == THREAD_UNSEEN ||
        proto_observe(&host->shm->game.head) != sampler->progress.last_frame)
        return;

    struct overdue_frame *overdue = &sampler->overdue;
    struct overdue_sample sample = {
        .frame = sampler->progress.last_frame + 1,
        .age_ns = now_ns - sampler->progress.since_ns,
        .weight_ns = overdue->samples ? now_ns - overdue->last_sample_ns : FIRST_SAMPLE_WEIGHT_NS,
    };
    if (!overdue->samples++)
        overdue->first_sample_ns = now_ns;
    overdue->last_sample_ns = now_ns;
    thread_watch_add_sample(&sampler->frame_thread, state, sample.weight_ns);
    thread_watch_add_sample(&sampler->game_thread, game_state, sample.weight_ns);
    if (host->handoff && !thread_is_active(game_state))
        sample_paced_threads(sampler, now_ns);
    name_thread(sampler, &sample);
    host->services->frame_overdue(host->context, &sample);
}

static void renew_baselines(struct thread_sampler *sampler, uint64_t now_ns)
{
    bool paging = sampler->baseline_stale || now_ns - sampler->paging_read_ns >= PAGING_PERIOD_NS;
    if (paging) {
        sampler->paging_read_ns = now_ns;
        sampler->io_stall_us = machine_io_stall_us();
    }
    struct thread_watch *watches[] = {&sampler->frame_thread, &sampler->game_thread};
    for (size_t i = 0; i < COUNT_OF(watches) && watches[i]->thread.tid; i++) {
        thread_watch_renew_baseline(watches[i], !sampler->baseline_stale);
        if (paging)
            watches[i]->major_faults = thread_read_major_faults(&watches[i]->thread);
    }
    sampler->baseline_stale = false;
}

/* A baseline from within a stall would hide the stall's start. */
static bool is_fit_for_baseline(const struct thread_sampler *sampler, uint64_t age_ns)
{
    return age_ns <= sampler->usual.interval_ns + MIN_SAMPLE_STEP_NS;
}

static uint64_t overdue_age_ns(const struct thread_sampler *sampler)
{
    uint64_t threshold_ns = proto_peek(&sampler->host->shm->feedback.threshold_ns);
    return max_u64(sampler->usual.interval_ns / 2 + threshold_ns / 2, MIN_OVERDUE_NS);
}

uint64_t thread_sampler_poll(struct thread_sampler *sampler, uint64_t now_ns)
{
    const struct probe_host *host = sampler->host;
    sampler->on_time_since_ns = 0;
    if (!sampler->frame_thread.thread.pid)
        return 0;
    struct progress before = sampler->progress;
    bool moved = progress_update(&sampler->progress, host, now_ns);
    sampler->baseline_stale |= !before.playing || before.resume_ns != sampler->progress.resume_ns;
    if (moved) {
        /* A frame that the game spent stopped is left out, and so never came as a hiccup. */
        sampler->baseline_stale |= sampler->frame_thread.samples.stopped_ns != 0;
        forget_samples(sampler);
    }
    /* Poll for the first frame: the game does not wake us for it, and stalls often follow it. */
    const struct proto_game *game = &host->shm->game;
    if (!host->last_frame && !proto_peek(&game->pause_reasons))
        return max_u64((now_ns - sampler->progress.resume_ns) / SAMPLE_STEP_DIVISOR,
                       MIN_OVERDUE_NS);
    if (!sampler->progress.playing)
        return 0;
    thread_watch_follow(&sampler->frame_thread, proto_peek(&game->frame_tid), now_ns);
    thread_watch_follow(&sampler->game_thread, host->handoff ? host->handoff->game_tid : 0, now_ns);
    if (!sampler->frame_thread.thread.tid)
        return 0;

    uint64_t age_ns = now_ns - sampler->progress.since_ns, overdue_ns = overdue_age_ns(sampler);
    if (sampler->baseline_stale || thread_watch_lacks_baseline(&sampler->frame_thread) ||
        (moved && is_fit_for_baseline(sampler, age_ns)))
        renew_baselines(sampler, now_ns);
    if (age_ns < overdue_ns) {
        sampler->on_time_since_ns = sampler->progress.since_ns;
        return overdue_ns - age_ns;
    }
    take_sample(sampler, now_ns);
    return max_u64(age_ns / SAMPLE_STEP_DIVISOR, MIN_SAMPLE_STEP_NS);
}

uint64_t thread_sampler_check(struct thread_sampler *sampler, uint64_t now_ns)
{
    const struct proto_session *shm = sampler->host->shm;
    const struct proto_game *game = &shm->game;
    /* If we come a threshold late, an unread frame may be a hiccup that needs the old baseline. */
    if (!sampler->on_time_since_ns ||
        now_ns - sampler->on_time_since_ns >= proto_peek(&shm->feedback.threshold_ns))
        return 0;
    struct proto_frame newest;
    if (proto_peek(&game->pause_reasons) ||
        proto_peek(&game->resume_ns) != sampler->progress.resume_ns ||
        proto_peek(&game->frame_tid) != sampler->frame_thread.thread.own_tid ||
        !proto_ring_read(shm, proto_observe(&game->head), &newest))
        return 0;
    uint64_t age_ns = now_ns - newest.end_ns, overdue_ns = overdue_age_ns(sampler);
    if (age_ns >= overdue_ns)
        return 0;
    if (is_fit_for_baseline(sampler, age_ns))
        renew_baselines(sampler, now_ns);
    sampler->on_time_since_ns = newest.end_ns;
    return overdue_ns - age_ns;
}
