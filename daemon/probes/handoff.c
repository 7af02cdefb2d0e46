#include "daemon/probes/handoff.h"

#include <stdlib.h>

/* A survey reads two files for each thread, so the period doubles from the first to the last. */
#define FIRST_SURVEY_PERIOD_NS (125 * NS_PER_MS)
#define LAST_SURVEY_PERIOD_NS (8 * NS_PER_S)
#define MIN_SURVEY_FRAMES 8

/* A thread that is runnable for this share of the time takes part, or could, without sleeping. */
#define BUSY_SHARE 0.5
/* A thread that runs for this share of the time sets the pace, as in daemon/report/pace.c. */
#define SATURATED_SHARE 0.85

struct surveyed_thread {
    pid_t tid;
    struct thread_status status;
    struct thread_times times;
    bool works_between_stalls; /* assumed until a survey shows otherwise */
};

void handoff_init(struct handoff *handoff, const struct probe_host *host, struct proto_layer *shm)
{
    *handoff = (struct handoff){
        .host = host,
        .shm = shm,
        .known.main_tid = thread_read_status(host->pid, host->pid).own_tid,
    };
}

void handoff_free(struct handoff *handoff)
{
    free(handoff->surveyed);
}

static struct thread_activity activity_of(uint32_t own_tid, const struct thread_activity *threads,
                                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (threads[i].own_tid == own_tid)
            return threads[i];
    return (struct thread_activity){0};
}

static bool is_busy(struct thread_activity thread)
{
    return thread.runnable_share >= BUSY_SHARE;
}

void handoff_add_stall(struct handoff *handoff, uint64_t ns)
{
    handoff->stalled_ns += ns;
}

bool handoff_works_between_stalls(uint64_t runnable_ns, uint64_t passed_ns, uint64_t stalled_ns,
                                  bool earlier)
{
    if (stalled_ns >= passed_ns)
        return earlier;
    uint64_t busy_ns = (uint64_t)(BUSY_SHARE * (double)(passed_ns - stalled_ns));
    if (runnable_ns >= stalled_ns + busy_ns)
        return true;
    return runnable_ns >= busy_ns && earlier;
}

/* For a device whose creator is idle: the one thread that does much more than the presenter. */
static uint32_t choose_by_work(struct thread_activity presenter,
                               const struct thread_activity *threads, size_t count)
{
    uint32_t chosen = presenter.own_tid;
    for (size_t i = 0; i < count; i++) {
        bool works = threads[i].paced ? threads[i].running_share > 2 * presenter.running_share
                                      : is_busy(threads[i]);
        if (!works || threads[i].own_tid == presenter.own_tid)
            continue;
        /* A thread that never sleeps may as well be working in the background. */
        if (!threads[i].paced || chosen != presenter.own_tid)
            return PROTO_LAYER_UNKNOWN_THREAD;
        chosen = threads[i].own_tid;
    }
    return chosen;
}

uint32_t handoff_choose_game_thread(struct known_threads known,
                                    const struct thread_activity *threads, size_t count)
{
    if (known.presenter_tid == known.main_tid)
        return known.presenter_tid;
    bool other_made_device = known.device_tid != known.presenter_tid;
    struct thread_activity creator = activity_of(known.device_tid, threads, count),
                           main_thread = activity_of(known.main_tid, threads, count),
                           presenter = activity_of(known.presenter_tid, threads, count);
    if (other_made_device && (creator.paced || is_busy(creator)))
        return known.device_tid;
    if (main_thread.paced)
        return known.main_tid;
    if (is_busy(main_thread))
        return PROTO_LAYER_UNKNOWN_THREAD;
    presenter.own_tid = known.presenter_tid;
    return other_made_device ? choose_by_work(presenter, threads, count) : known.presenter_tid;
}

static void set_game_thread(struct handoff *handoff, uint32_t own_tid)
{
    handoff->game_thread_unknown = own_tid == PROTO_LAYER_UNKNOWN_THREAD;
    bool helper = own_tid != handoff->known.presenter_tid;
    handoff->game_tid = helper && !handoff->game_thread_unknown ? own_tid : 0;
    /* A layer that does not name the device's thread times the presenter alone. */
    handoff->cpu_doubtful = handoff->game_thread_unknown || (helper && !handoff->known.device_tid);
}

static void conclude(struct handoff *handoff, const struct thread_activity *threads, size_t count)
{
    uint32_t game_tid = handoff_choose_game_thread(handoff->known, threads, count);
    set_game_thread(handoff, game_tid);
    proto_publish(&handoff->shm->game_tid, game_tid);

    bool game_saturated = activity_of(game_tid, threads, count).running_share >= SATURATED_SHARE;
    handoff->paced_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct thread_activity *thread = &threads[i];
        if (!thread->paced || thread->own_tid == game_tid ||
            thread->own_tid == handoff->known.presenter_tid)
            continue;
        handoff->cpu_doubtful |= thread->running_share >= SATURATED_SHARE && !game_saturated;
        /* If a thread is at work most of the time, its working through a stall means nothing. */
        if (!thread->works_between_stalls && handoff->paced_count < HANDOFF_MAX_PACED)
            handoff->paced[handoff->paced_count++] = thread->tid;
    }
}

static int compare_tids(const void *a, const void *b)
{
    pid_t left = ((const struct surveyed_thread *)a)->tid,
          right = ((const struct surveyed_thread *)b)->tid;
    return (left > right) - (left < right);
}

/* Returns the process's threads in the order of their ids, less those of a software GPU. */
static struct surveyed_thread *read_threads(pid_t pid, size_t *count)
{
    pid_t tids[THREAD_MAX_LISTED];
    size_t listed = thread_list(pid, tids);
    struct surveyed_thread *threads = xcalloc(listed + 1, sizeof *threads);
    *count = 0;
    for (size_t i = 0; i < listed; i++) {
        struct surveyed_thread found = {
            .tid = tids[i],
            .status = thread_read_status(pid, tids[i]),
            .works_between_stalls = true,
        };
        if (found.status.state == THREAD_UNSEEN || found.status.rasterizes)
            continue;
        found.times = thread_read_times_once(pid, found.tid);
        threads[(*count)++] = found;
    }
    qsort(threads, *count, sizeof *threads, compare_tids);
    return threads;
}

/* What passed between two surveys. */
struct survey_period {
    uint64_t ns;
    uint64_t stalled_ns;
    uint64_t frames;
};

static struct thread_activity activity_between(const struct surveyed_thread *from,
                                               const struct surveyed_thread *to,
                                               struct survey_period period)
{
    uint64_t running_ns = to->times.running_ns - from->times.running_ns,
             runnable_ns = running_ns + to->times.queued_ns - from->times.queued_ns;
    return (struct thread_activity){
        .tid = to->tid,
        .own_tid = to->status.own_tid,
        .running_share = (double)running_ns / (double)period.ns,
        .runnable_share = (double)runnable_ns / (double)period.ns,
        .paced = 2 * (to->status.sleeps - from->status.sleeps) >= period.frames,
        .works_between_stalls = handoff_works_between_stalls(
            runnable_ns, period.ns, period.stalled_ns, from->works_between_stalls),
    };
}

static void survey(struct handoff *handoff, uint64_t frame, uint64_t now_ns)
{
    size_t count, compared = 0;
    struct surveyed_thread *threads = read_threads(handoff->host->pid, &count);
    struct thread_activity *activities = xcalloc(count + 1, sizeof *activities);
    struct survey_period period = {now_ns - handoff->survey_ns, handoff->stalled_ns,
                                   frame - handoff->survey_frame};
    for (size_t i = 0; handoff->surveyed && i < count; i++) {
        const struct surveyed_thread *before = bsearch(
            &threads[i], handoff->surveyed, handoff->surveyed_count, sizeof *threads, compare_tids);
        if (!before)
            continue;
        activities[compared] = activity_between(before, &threads[i], period);
        threads[i].works_between_stalls = activities[compared++].works_between_stalls;
    }
    if (compared)
        conclude(handoff, activities, compared);
    free(activities);

    free(handoff->surveyed);
    handoff->surveyed = threads;
    handoff->surveyed_count = count;
    handoff->survey_ns = now_ns;
    handoff->survey_frame = frame;
    handoff->stalled_ns = 0;
    handoff->survey_period_ns = min_u64(
        max_u64(2 * handoff->survey_period_ns, FIRST_SURVEY_PERIOD_NS), LAST_SURVEY_PERIOD_NS);
}

void handoff_update(struct handoff *handoff, uint64_t now_ns)
{
    const struct proto_game *game = &handoff->host->shm->game;
    struct known_threads *known = &handoff->known;
    uint32_t presenter_tid = proto_peek(&game->frame_tid);
    if (!known->main_tid || !presenter_tid)
        return;
    known->device_tid = proto_peek(&handoff->shm->device_tid);
    if (presenter_tid != known->presenter_tid) {
        known->presenter_tid = presenter_tid;
        handoff->paced_count = 0;
        set_game_thread(handoff, proto_layer_likely_game_tid(presenter_tid, known->device_tid,
                                                             known->main_tid));
        proto_publish(&handoff->shm->game_tid, 0);
    }

    /* A main thread that presents is nobody's helper, so most native games are never surveyed. */
    uint64_t frame = proto_peek(&game->head);
    bool due = now_ns - handoff->survey_ns >= handoff->survey_period_ns &&
               frame - handoff->survey_frame >= MIN_SURVEY_FRAMES;
    if (presenter_tid != known->main_tid && (due || !handoff->surveyed))
        survey(handoff, frame, now_ns);
    if (handoff->cpu_doubtful)
        handoff->cpu_doubtful_frame = frame;
}

bool handoff_presenter_spins(const struct handoff *handoff)
{
    return proto_peek(&handoff->shm->presenter_spins);
}

void handoff_find_stuck(const struct handoff *handoff, struct stuck_thread *stuck, uint64_t now_ns)
{
    for (size_t i = 0; i < handoff->paced_count; i++) {
        size_t index = (stuck->next_index + i) % handoff->paced_count;
        pid_t tid = handoff->paced[index];
        struct thread_status status = thread_read_status(handoff->host->pid, tid);
        if (thread_is_active(status.state)) {
            *stuck =
                (struct stuck_thread){tid, status.state, status.sleeps, now_ns, now_ns, index + 1};
            return;
        }
    }
}

bool handoff_still_stuck(const struct handoff *handoff, struct stuck_thread *stuck, uint64_t now_ns)
{
    if (!stuck->tid)
        return false;
    struct thread_status status = thread_read_status(handoff->host->pid, stuck->tid);
    if (status.state == stuck->state && status.sleeps == stuck->sleeps)
        stuck->seen_ns = now_ns;
    else
        stuck->tid = 0;
    return stuck->tid != 0;
}
