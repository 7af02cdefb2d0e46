#include "daemon/probes/causes/thread_watch.h"

/* How many baselines the usual times remember. */
#define BASELINE_MEMORY 16

void thread_watch_init(struct thread_watch *watch, pid_t pid, const struct proto_game *game)
{
    *watch = (struct thread_watch){.game = game};
    thread_init(&watch->thread, pid);
}

void thread_watch_close(struct thread_watch *watch)
{
    thread_close(&watch->thread);
}

void thread_watch_follow(struct thread_watch *watch, uint32_t own_tid, uint64_t now_ns)
{
    if (!own_tid && watch->thread.own_tid) {
        thread_watch_close(watch);
        thread_watch_init(watch, watch->thread.pid, watch->game);
    } else if (thread_follow(&watch->thread, own_tid, now_ns)) {
        *watch = (struct thread_watch){.game = watch->game, .thread = watch->thread};
        watch->major_faults = thread_read_major_faults(&watch->thread);
    }
}

bool thread_watch_lacks_baseline(const struct thread_watch *watch)
{
    return watch->thread.tid && !watch->baseline.times.total_ns;
}

static struct thread_counters read_counters(struct thread_watch *watch)
{
    struct thread_counters counters = {.last_frame = proto_peek(&watch->game->head)};
    if (thread_read_times(&watch->thread, &counters.times))
        counters.times.total_ns = monotonic_ns();
    return counters;
}

static struct thread_times times_between(const struct thread_times *from,
                                         const struct thread_times *to)
{
    if (!from->total_ns || !to->total_ns)
        return (struct thread_times){0};
    return (struct thread_times){
        .total_ns = to->total_ns - from->total_ns,
        .running_ns = to->running_ns - from->running_ns,
        .queued_ns = to->queued_ns - from->queued_ns,
    };
}

void thread_watch_renew_baseline(struct thread_watch *watch, bool ordinary)
{
    struct thread_counters now = read_counters(watch);
    struct thread_times passed = times_between(&watch->baseline.times, &now.times);
    if (passed.total_ns && ordinary) {
        blend(&watch->usual.total_ns, passed.total_ns, BASELINE_MEMORY);
        blend(&watch->usual.running_ns, passed.running_ns, BASELINE_MEMORY);
        blend(&watch->usual.queued_ns, passed.queued_ns, BASELINE_MEMORY);
    }
    watch->baseline = now;
}

void thread_watch_add_sample(struct thread_watch *watch, enum thread_state state,
                             uint64_t weight_ns)
{
    struct state_samples *samples = &watch->samples;
    watch->state = state;
    samples->count += state != THREAD_UNSEEN;
    samples->sleeping_ns += state == THREAD_SLEEPING ? weight_ns : 0;
    samples->disk_ns += state == THREAD_ON_DISK ? weight_ns : 0;
    samples->stopped_ns += state == THREAD_STOPPED ? weight_ns : 0;
}

void thread_watch_forget_samples(struct thread_watch *watch)
{
    watch->samples = (struct state_samples){0};
    watch->state = THREAD_UNSEEN;
}

void thread_watch_add_evidence(struct thread_watch *watch, struct evidence *evidence)
{
    struct thread_counters now = read_counters(watch);
    evidence->usual.thread = watch->usual;
    evidence->thread = times_between(&watch->baseline.times, &now.times);
    evidence->frames = now.last_frame - watch->baseline.last_frame;
    evidence->samples = watch->samples;
    uint64_t major_faults = thread_read_major_faults(&watch->thread);
    evidence->major_faults = major_faults - min_u64(major_faults, watch->major_faults);
}
