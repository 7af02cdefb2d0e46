#include "daemon/probes/causes/cause.h"

/* The counters are too noisy if they cover more ordinary time than this times the lost time. */
#define MAX_DILUTION 4

/* No disk takes longer for a page, so fewer faults than this do not explain a sleep. */
#define MAX_FAULT_NS (10 * NS_PER_MS)

/* This many samples of a runnable thread, with none of a sleeping one, rule out sleep. */
#define CONVINCING_SAMPLES 8

/* A load waits for the disk for more than this part of the lost time. */
#define LOAD_DISK_DIVISOR 4

enum activity {
    ASLEEP,
    RUNNING,
    QUEUED,
    ACTIVITIES
};

static uint64_t excess(uint64_t value, uint64_t over)
{
    return value > over ? value - over : 0;
}

static uint64_t share_of(uint64_t ns, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((double)ns * (double)min_u64(part, whole) / (double)whole) : 0;
}

static uint64_t asleep_ns(const struct thread_times *times)
{
    return excess(times->total_ns, times->running_ns + times->queued_ns);
}

/*
 * The counters cover the lost time and some ordinary time around it, which is taken off in the
 * usual proportions. False if that is too much, or is not what so many ordinary frames would take.
 */
static bool split_lost_time(const struct evidence *evidence, uint64_t lost_ns,
                            uint64_t spent_ns[ACTIVITIES])
{
    const struct thread_times *seen = &evidence->thread, *usual = &evidence->usual.thread;
    uint64_t ordinary_ns = excess(seen->total_ns, lost_ns);
    uint64_t expected_ns = lost_ns + evidence->frames * evidence->usual.interval_ns;
    uint64_t surprise_ns =
        excess(seen->total_ns, expected_ns) + excess(expected_ns, seen->total_ns);
    if (!seen->total_ns || surprise_ns > lost_ns / 2 + evidence->usual.interval_ns ||
        ordinary_ns > (usual->total_ns ? lost_ns * MAX_DILUTION : lost_ns / MAX_DILUTION))
        return false;

    spent_ns[ASLEEP] =
        excess(asleep_ns(seen), share_of(ordinary_ns, asleep_ns(usual), usual->total_ns));
    spent_ns[RUNNING] =
        excess(seen->running_ns, share_of(ordinary_ns, usual->running_ns, usual->total_ns));
    spent_ns[QUEUED] =
        excess(seen->queued_ns, share_of(ordinary_ns, usual->queued_ns, usual->total_ns));
    return true;
}

/* Subtracts time that is already explained, from the longest activity: drivers sleep or spin. */
static void subtract_explained(uint64_t spent_ns[ACTIVITIES], uint64_t ns)
{
    for (unsigned round = 0; round < ACTIVITIES; round++) {
        enum activity longest = ASLEEP;
        for (enum activity activity = 0; activity < ACTIVITIES; activity++)
            if (spent_ns[activity] > spent_ns[longest])
                longest = activity;
        uint64_t taken_ns = min_u64(ns, spent_ns[longest]);
        spent_ns[longest] -= taken_ns;
        ns -= taken_ns;
    }
}

static void explain_sleep(const struct evidence *evidence, uint64_t sleep_ns,
                          uint64_t blame_ns[PROTO_CAUSES])
{
    const struct state_samples *samples = &evidence->samples;
    uint64_t caught_ns = samples->sleeping_ns + samples->disk_ns + samples->stopped_ns;
    if (caught_ns) {
        blame_ns[PROTO_CAUSE_BLOCKED] += share_of(sleep_ns, samples->sleeping_ns, caught_ns);
        blame_ns[PROTO_CAUSE_IO] += share_of(sleep_ns, samples->disk_ns, caught_ns);
    } else if (samples->count >= CONVINCING_SAMPLES) {
        /* schedstat counts a wait for a core only once it is over, and steal time never. */
        blame_ns[PROTO_CAUSE_SCHEDULER] += sleep_ns;
    } else if (evidence->disks_idle) {
        blame_ns[PROTO_CAUSE_BLOCKED] += sleep_ns;
    } else if (evidence->major_faults >= sleep_ns / MAX_FAULT_NS && evidence->major_faults) {
        blame_ns[PROTO_CAUSE_IO] += sleep_ns;
    }
}

/* A long wait with a fast GPU is the display's or the driver's, and has no cause of ours. */
static uint64_t gpu_delay_ns(const struct evidence *evidence, uint64_t waited_ns, uint64_t idle_ns)
{
    if (!evidence->has_gpu)
        return waited_ns;
    return min_u64(excess(evidence->gpu_ns, evidence->usual.interval_ns),
                   max_u64(waited_ns, idle_ns));
}

static enum proto_cause majority(const uint64_t blame_ns[PROTO_CAUSES], uint64_t lost_ns)
{
    enum proto_cause most = PROTO_CAUSE_CPU;
    for (enum proto_cause cause = most; cause < PROTO_CAUSES; cause++)
        if (blame_ns[cause] > blame_ns[most])
            most = cause;
    return blame_ns[most] > lost_ns / 2 ? most : PROTO_CAUSE_UNKNOWN;
}

/* Reading from a fast disk takes about as long on the CPU as asleep, so neither has a majority. */
static bool is_load(const uint64_t blame_ns[PROTO_CAUSES], uint64_t lost_ns)
{
    return blame_ns[PROTO_CAUSE_IO] > lost_ns / LOAD_DISK_DIVISOR &&
           blame_ns[PROTO_CAUSE_IO] + blame_ns[PROTO_CAUSE_CPU] > lost_ns / 2;
}

enum proto_cause cause_decide(const struct evidence *evidence)
{
    uint64_t lost_ns = excess(evidence->interval_ns, evidence->usual.interval_ns);
    enum proto_cause noted = majority(evidence->noted_ns, lost_ns);
    if (noted != PROTO_CAUSE_UNKNOWN)
        return noted;

    uint64_t spent_ns[ACTIVITIES] = {0}, blame_ns[PROTO_CAUSES] = {0};
    bool seen = split_lost_time(evidence, lost_ns, spent_ns);
    uint64_t idle_ns = seen ? spent_ns[ASLEEP] : excess(lost_ns, evidence->cpu_ns);
    if (evidence->waited_for)
        idle_ns = lost_ns;
    uint64_t waited_ns = min_u64(excess(evidence->wait_ns, evidence->usual.wait_ns), lost_ns);
    uint64_t gpu_ns = gpu_delay_ns(evidence, waited_ns, idle_ns);

    for (enum proto_cause cause = PROTO_CAUSE_CPU; cause < PROTO_CAUSES; cause++) {
        blame_ns[cause] = evidence->noted_ns[cause];
        subtract_explained(spent_ns, cause == PROTO_CAUSE_GPU ? 0 : blame_ns[cause]);
    }
    blame_ns[PROTO_CAUSE_GPU] = max_u64(blame_ns[PROTO_CAUSE_GPU], gpu_ns);
    subtract_explained(spent_ns, max_u64(blame_ns[PROTO_CAUSE_GPU], waited_ns));

    blame_ns[PROTO_CAUSE_CPU] += spent_ns[RUNNING];
    blame_ns[PROTO_CAUSE_SCHEDULER] += spent_ns[QUEUED];
    explain_sleep(evidence, spent_ns[ASLEEP], blame_ns);
    enum proto_cause most = majority(blame_ns, lost_ns);
    return most == PROTO_CAUSE_UNKNOWN && is_load(blame_ns, lost_ns) ? PROTO_CAUSE_IO : most;
}

enum proto_cause cause_of_thread(const struct evidence *evidence)
{
    struct evidence alone = *evidence;
    memset(alone.noted_ns, 0, sizeof alone.noted_ns);
    alone.wait_ns = 0;
    alone.has_gpu = false;
    return cause_decide(&alone);
}
