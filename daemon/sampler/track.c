#include "daemon/sampler/track.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "daemon/procfs/process.h"
#include "proto/session.h"

#define PERIOD_NS PROTO_STACK_PERIOD_NS

/* A thread that reads a file in small pieces is asleep only in between. */
#define SLEEP_ATTEMPTS 24
#define ATTEMPT_PAUSE_NS 50000
#define FREQUENT_SWITCHES 8

/* The most that the kernel takes to start a read of the disk, and to finish it. */
#define KERNEL_PER_SLEEP_NS UINT64_C(100000)

/*
 * A game has hardly run in user space if that took at most this part of the time watched. In a
 * short hiccup, that is less than one of the kernel's ticks.
 */
#define LITTLE_USER_TIME_DIVISOR 8

/* A short copy is more likely to be done before the thread wakes. It grows if the stack is deep. */
#define FIRST_COPY_BYTES ((size_t)16 * KIB)
#define COPY_GROWTH 8
#define MAX_COPY_BYTES ((size_t)MIB)

/* The samples must stand for this part of the frame. Sampling starts about half-way. */
#define MIN_COVERAGE_DIVISOR 4

static uint64_t less(uint64_t from, uint64_t amount)
{
    return from - min_u64(from, amount);
}

static void read_times(struct track *track)
{
    struct thread_times now;
    if (track->stopped)
        return;
    if (thread_read_times(&track->thread, &now)) {
        track->spent.running_ns = now.running_ns - track->start.running_ns;
        track->spent.queued_ns = now.queued_ns - track->start.queued_ns;
        track->spent.switches = now.switches - track->start.switches;
    } else if (track->start.running_ns) {
        /* The thread has ended. Its last wait for a core would count as time without a sample. */
        return;
    }
    track->spent.total_ns = monotonic_ns() - track->start.total_ns;
}

struct track *track_start(struct game *game, pid_t tid)
{
    struct track *track = xcalloc(1, sizeof *track);
    track->game = game;
    track->copy_bytes = FIRST_COPY_BYTES;
    track->samples = xreallocarray(NULL, MAX_SAMPLES, sizeof *track->samples);
    track->perf.fd = -1;
    thread_init(&track->thread, game->pid);
    track->thread.tid = tid;

    /* This also shows that the thread is the game's. */
    if (thread_read_name(game->pid, tid, track->name))
        track->perf_error = perf_open(&track->perf, game->pid, tid, PERIOD_NS);
    thread_read_times(&track->thread, &track->start);
    track->start.total_ns = monotonic_ns();
    if (track->perf_error)
        process_read_user_time(game->pid, &track->start_user_ns);
    return track;
}

void track_stop(struct track *track)
{
    track_collect(track);
    read_times(track);
    perf_close(&track->perf);
    track->stopped = true;
}

void track_free(struct track *track)
{
    if (!track)
        return;
    perf_close(&track->perf);
    thread_close(&track->thread);
    free(track->samples);
    free(track);
}

/* The slot for the next sample. When all are used, each pair is merged into its later sample. */
static struct sample *next_sample(struct track *track)
{
    if (track->count == MAX_SAMPLES) {
        track->count /= 2;
        for (size_t i = 0; i < track->count; i++) {
            const struct sample *earlier = &track->samples[2 * i];
            struct sample *later = &track->samples[2 * i + 1];
            later->weight_ns += earlier->weight_ns;
            later->kernel_ns += earlier->kernel_ns;
            track->samples[i] = *later;
        }
    }
    struct sample *sample = &track->samples[track->count];
    sample->kernel_ns = 0;
    sample->holder = 0;
    sample->file = 0;
    return sample;
}

static void add_running(struct track *track, struct snapshot *snapshot, uint64_t time_ns,
                        uint64_t period_ns)
{
    struct sample *sample = next_sample(track);
    sample->time_ns = time_ns;
    sample->weight_ns = period_ns;
    address_space_unwind(&track->game->space, snapshot, &sample->stack);
    track->running_sampled_ns += period_ns;
    track->count++;
}

void track_collect(struct track *track)
{
    struct snapshot snapshot;
    for (uint64_t time_ns; perf_next(&track->perf, &snapshot, &time_ns);)
        add_running(track, &snapshot, time_ns, track->perf.period_ns);
}

void track_add_timer_sample(struct track *track, const struct proto_stack_sample *sample)
{
    struct snapshot snapshot = {
        .architecture = track->game->space.architecture,
        .stack = sample->stack,
        .stack_bytes = min_u64(sample->stack_bytes, sizeof sample->stack),
    };
    for (unsigned i = 0; i <= snapshot.architecture->pc; i++)
        register_set(&snapshot.registers, i, sample->registers[i]);
    track->has_timer = true;
    add_running(track, &snapshot, sample->time_ns, min_u64(sample->period_ns, PROTO_MAX_TIME_NS));
}

/* The samples stand in for the running time where the kernel keeps no counters. */
static uint64_t uncounted_sleep_ns(const struct track *track)
{
    uint64_t running_ns = max_u64(track->spent.running_ns, track->running_sampled_ns);
    return less(track->spent.total_ns,
                running_ns + track->spent.queued_ns + track->sleep_counted_ns);
}

/* Whether it is the same call from the same place. A file's offset or buffer may differ. */
static bool repeats(const struct system_call *call, const struct system_call *again)
{
    return call->number == again->number && call->arguments[0] == again->arguments[0] &&
           call->sp == again->sp && call->pc == again->pc;
}

/* What the thread did while its stack was copied. */
enum copy_quality {
    COPY_SLEPT,
    COPY_REPEATED, /* it ran, and is asleep in the same call on a file again */
    COPY_LEFT,     /* its call on a file has ended */
};

/* Copies a sleeping thread's stack. Returns 0, -EAGAIN if the copy is of no use, or -errno. */
static int copy_sleeping(struct track *track, struct snapshot *snapshot, struct wait *wait,
                         enum copy_quality *quality)
{
    static uint8_t stack[MAX_COPY_BYTES];
    struct game *game = track->game;
    struct system_call call, again;
    int error = game_read_system_call(game, track->thread.tid, &call);
    if (error)
        return error;
    read_times(track);
    uint64_t running_ns = track->spent.running_ns;

    /* Stay within the stack's region: the next one may be a file or a device. */
    const struct region *region = address_space_find(&game->space, call.sp);
    size_t size = region ? min_u64(track->copy_bytes, region->end - call.sp) : 0;
    *snapshot = (struct snapshot){
        .architecture = game->space.architecture,
        .stack = stack,
        .stack_bytes = game_read_memory(game, call.sp, stack, size),
    };
    register_set(&snapshot->registers, snapshot->architecture->sp, call.sp);
    register_set(&snapshot->registers, snapshot->architecture->pc, call.pc);
    wait_identify(game, &call, wait);

    /* A thread that has run and come back to the same call has a longer running time. */
    error = game_read_system_call(game, track->thread.tid, &again);
    read_times(track);
    if (error && error != -EAGAIN)
        return error;
    if (error || !repeats(&call, &again))
        *quality = COPY_LEFT;
    else if (memcmp(&call, &again, sizeof call) != 0 || track->spent.running_ns != running_ns)
        *quality = COPY_REPEATED;
    else
        *quality = COPY_SLEPT;
    return *quality == COPY_SLEPT || wait->kind == WAIT_FILE ? 0 : -EAGAIN;
}

static uint64_t weigh_sleep(struct track *track, uint64_t frame_age_ns, bool first)
{
    uint64_t sleep_ns = uncounted_sleep_ns(track);
    track->sleep_counted_ns += sleep_ns;
    track->sleep_sought_ns = 0;
    /* If we come late and the thread has run since, the earlier sleep may have been elsewhere. */
    if (track->spent.running_ns != track->at_last_sleep.running_ns)
        sleep_ns = min_u64(sleep_ns, 3 * proto_stack_period_ns(frame_age_ns));
    return first ? sleep_ns + PERIOD_NS : sleep_ns;
}

static bool is_same_stack(const struct stack *a, const struct stack *b)
{
    return a->count == b->count && !memcmp(a->frames, b->frames, a->count * sizeof *a->frames);
}

/*
 * A thread that reads a file in small pieces spends as long in the kernel as asleep. With perf, its
 * time there counts for a call in which it was seen both before and after. Otherwise that time
 * counts as far as its sleeps explain it.
 */
static uint64_t weigh_kernel(struct track *track, const struct stack *stack,
                             const struct wait *wait)
{
    uint64_t kernel_ns =
        less(track->spent.running_ns, track->running_sampled_ns + track->kernel_counted_ns);
    track->kernel_counted_ns += kernel_ns;
    if (wait->kind != WAIT_FILE)
        return 0;
    if (!track->perf_error && is_same_stack(stack, &track->last_sleep))
        return kernel_ns;
    uint64_t sleeps = track->spent.switches - track->at_last_sleep.switches;
    return min_u64(kernel_ns, sleeps * KERNEL_PER_SLEEP_NS);
}

/*
 * A fast disk answers before a stack is copied. The thread may have changed its stack during such a
 * copy, so the copy counts only if it unwinds like the last sample, or like the copy before it. Of
 * two such copies, one must lie between two sightings of the call.
 */
static bool confirm(struct track *track, const struct stack *stack, enum copy_quality quality)
{
    bool confirmed = quality == COPY_SLEPT || is_same_stack(stack, &track->last_sleep) ||
                     (is_same_stack(stack, &track->last_copy) &&
                      (quality == COPY_REPEATED || track->last_copy_repeated));
    track->last_copy = *stack;
    track->last_copy_repeated = quality == COPY_REPEATED;
    return confirmed;
}

/*
 * Whether the thread has slept since the last search for its sleep. The running time lags by up to
 * a tick, so a little time that is unaccounted for is no sleep.
 */
static bool has_new_sleep(const struct track *track)
{
    uint64_t sleep_ns = less(uncounted_sleep_ns(track), track->sleep_sought_ns);
    return sleep_ns >= PERIOD_NS ||
           (sleep_ns >= PERIOD_NS / 4 &&
            track->spent.switches - track->at_last_sleep.switches >= FREQUENT_SWITCHES);
}

struct sample *track_sample(struct track *track, uint64_t frame_age_ns, struct wait *wait)
{
    bool first = !track->spent.total_ns;
    track_collect(track);
    read_times(track);
    /* By the running time, so that a thread which seldom has a core still gets samples. */
    perf_set_period(&track->perf, proto_stack_period_ns(track->spent.running_ns));

    struct sample *sample = next_sample(track);
    int attempt = 0;
    for (; attempt < SLEEP_ATTEMPTS; attempt++) {
        struct snapshot snapshot;
        enum copy_quality quality;
        int error = copy_sleeping(track, &snapshot, wait, &quality);
        track->denied = error == -EACCES;
        if (error == -EAGAIN && has_new_sleep(track)) {
            nanosleep(&(struct timespec){.tv_nsec = ATTEMPT_PAUSE_NS}, NULL);
            continue;
        }
        if (error)
            break;
        address_space_unwind(&track->game->space, &snapshot, &sample->stack);
        if (snapshot.overrun && snapshot.stack_bytes == track->copy_bytes &&
            track->copy_bytes < MAX_COPY_BYTES) {
            track->copy_bytes *= COPY_GROWTH;
            continue;
        }
        if (!confirm(track, &sample->stack, quality))
            continue;
        sample->time_ns = track->start.total_ns + track->spent.total_ns;
        sample->weight_ns = weigh_sleep(track, frame_age_ns, first);
        sample->kernel_ns = weigh_kernel(track, &sample->stack, wait);
        track->last_sleep = sample->stack;
        track->at_last_sleep = track->spent;
        track->count++;
        return sample;
    }
    if (attempt == SLEEP_ATTEMPTS)
        track->sleep_sought_ns = uncounted_sleep_ns(track);
    return NULL;
}

/* Names the larger part of the time that has no sample. */
static enum stack_missing explain_gap(const struct track *track, uint64_t sampled_ns)
{
    uint64_t running_ns = less(track->spent.running_ns, track->running_sampled_ns);
    uint64_t asleep_ns =
        less(track->spent.total_ns, track->spent.queued_ns + sampled_ns + running_ns);
    if (running_ns > asleep_ns && track->perf_error && !track->has_timer)
        return STACK_MISSING_PERF_REFUSED;
    /* A period or two without a sample is only rounding. */
    if (running_ns > max_u64(asleep_ns, max_u64(sampled_ns, 2 * PERIOD_NS)))
        return STACK_MISSING_KERNEL;
    if (track->denied && asleep_ns > sampled_ns)
        return STACK_MISSING_DENIED;
    return track->spent.queued_ns > track->spent.total_ns / 2 ? STACK_MISSING_SCHEDULER
                                                              : STACK_MISSING_LATE;
}

/* The least that the samples must stand for. The wait for a core is taken to be evenly spread. */
static uint64_t least_coverage_ns(const struct track *track, uint64_t frame_ns)
{
    double unqueued = 1 - (double)min_u64(track->spent.queued_ns, track->spent.total_ns) /
                              (double)max_u64(track->spent.total_ns, 1);
    return max_u64((uint64_t)((double)frame_ns * unqueued) / MIN_COVERAGE_DIVISOR, 2 * PERIOD_NS);
}

/*
 * Whether the running time that has no sample was in the kernel. With perf it was, because perf
 * samples all time in user space. Without perf, that is known only if the whole game has hardly run
 * in user space.
 */
static bool ran_in_kernel(const struct track *track)
{
    uint64_t user_ns;
    return !track->perf_error ||
           (process_read_user_time(track->game->pid, &user_ns) &&
            user_ns - track->start_user_ns <= track->spent.total_ns / LITTLE_USER_TIME_DIVISOR);
}

enum stack_missing track_blame(struct track *track, uint64_t end_ns, uint64_t frame_ns,
                               struct blame *out)
{
    read_times(track);
    bool in_kernel = ran_in_kernel(track);
    uint64_t sampled_ns = 0;
    for (struct sample *sample = track->samples; sample < track->samples + track->count; sample++) {
        if (in_kernel) {
            sample->weight_ns += sample->kernel_ns;
            sample->kernel_ns = 0;
        }
        if (sample->time_ns > end_ns)
            sample->weight_ns = 0;
        sampled_ns += sample->weight_ns;
    }
    /* The last period is never sampled, so it does not count as missed. */
    uint64_t watched_ns = min_u64(less(end_ns, track->start.total_ns), track->spent.total_ns);
    uint64_t total_ns = max_u64(less(watched_ns, track->spent.queued_ns + PERIOD_NS), sampled_ns);
    if (sampled_ns <= total_ns / 2 || sampled_ns < least_coverage_ns(track, frame_ns)) {
        *out = (struct blame){0};
        return explain_gap(track, sampled_ns);
    }
    blame_samples(track->samples, track->count, total_ns, out);
    return out->stack.count ? STACK_MISSING_NONE : STACK_MISSING_SCATTERED;
}
