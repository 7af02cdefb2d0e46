/*
 * Why each hiccup happened. A game's live object gains the open window's counts in "window", and
 *
 *     "recent_hiccups": [{"frame", "interval_ms", "cause", "age_s"}]
 *         The newest 16, oldest first. A late GPU time can change a cause.
 */
#include <stdlib.h>

#include "daemon/probes/causes/hiccup_list.h"
#include "daemon/probes/causes/thread_sampler.h"
#include "daemon/report/windower.h"

/* A frame can wait for its own GPU work, or for that of the three before it. */
#define FRAMES_IN_FLIGHT 4U

struct recent_frame {
    uint64_t id;
    bool hiccup;
    bool has_gpu;
    uint64_t gpu_ns; /* 0 once it has been blamed for a hiccup */

    /* Of a hiccup. */
    enum proto_cause cause;
    char thread_name[THREAD_NAME_SIZE];
};

struct causes {
    struct probe_host *host;
    struct thread_sampler sampler;
    struct hiccup_list hiccups;
    struct recent_frame recent[WINDOWER_UNSETTLED];
    struct evidence evidence[WINDOWER_UNSETTLED]; /* of those that are hiccups */
};

static void *start(struct probe_host *host, void *memory)
{
    (void)memory;
    struct causes *causes = xcalloc(1, sizeof *causes);
    causes->host = host;
    thread_sampler_init(&causes->sampler, host);
    return causes;
}

static void stop(void *state)
{
    struct causes *causes = state;
    thread_sampler_close(&causes->sampler);
    hiccup_list_free(&causes->hiccups);
    free(causes);
}

static void read_notes(const struct proto_session *shm, uint64_t frame, struct evidence *evidence)
{
    uint64_t count = proto_observe(&shm->game.stall_count);
    for (uint64_t back = 1; back <= min_u64(count, PROTO_STALLS); back++) {
        struct proto_stall stall;
        if (!proto_record_read(shm->stalls[(count - back) % PROTO_STALLS], &stall, sizeof stall) ||
            stall.frame > frame)
            continue;
        if (stall.frame == frame)
            memcpy(evidence->noted_ns, stall.ns, sizeof stall.ns);
        return;
    }
}

static struct recent_frame *recent_frame(struct causes *causes, uint64_t id)
{
    struct recent_frame *recent = &causes->recent[id % WINDOWER_UNSETTLED];
    return id && recent->id == id ? recent : NULL;
}

/* With `final`, a slow GPU frame that is blamed now cannot be blamed again. */
static enum proto_cause decide(struct causes *causes, uint64_t id, bool final)
{
    struct recent_frame *slowest = NULL;
    for (uint64_t back = 0; back < FRAMES_IN_FLIGHT; back++) {
        struct recent_frame *recent = recent_frame(causes, id - back);
        if (recent && recent->has_gpu && (!slowest || recent->gpu_ns >= slowest->gpu_ns))
            slowest = recent;
    }
    struct evidence *evidence = &causes->evidence[id % WINDOWER_UNSETTLED];
    evidence->has_gpu = slowest;
    evidence->gpu_ns = slowest ? slowest->gpu_ns : 0;
    enum proto_cause cause = cause_decide(evidence);
    if (final && slowest && cause == PROTO_CAUSE_GPU)
        slowest->gpu_ns = 0;
    return cause;
}

static void frame_read(void *state, const struct frame *frame)
{
    struct causes *causes = state;
    if (!causes->host->config.causes)
        return;
    bool hiccup = is_hiccup(frame->interval_ns, frame->threshold_ns);
    struct recent_frame *recent = &causes->recent[frame->id % WINDOWER_UNSETTLED];
    *recent = (struct recent_frame){
        .id = frame->id, .hiccup = hiccup, .has_gpu = frame->has_gpu, .gpu_ns = frame->gpu_ns};
    if (!hiccup) {
        thread_sampler_learn(&causes->sampler, frame);
        return;
    }
    struct evidence *evidence = &causes->evidence[frame->id % WINDOWER_UNSETTLED];
    *evidence = (struct evidence){
        .interval_ns = frame->interval_ns,
        .cpu_ns = frame->cpu_ns,
        .wait_ns = frame->wait_ns,
    };
    read_notes(causes->host->shm, frame->id, evidence);
    pid_t tid = thread_sampler_add_evidence(&causes->sampler, frame->id, evidence);
    if (tid)
        thread_read_name(causes->host->pid, tid, recent->thread_name);
    hiccup_list_add(&causes->hiccups, (struct hiccup){frame->id, frame->interval_ns, monotonic_ns(),
                                                      decide(causes, frame->id, false)});
}

static void frame_settled(void *state, const struct frame *frame)
{
    struct causes *causes = state;
    struct recent_frame *recent = recent_frame(causes, frame->id);
    if (!recent)
        return;
    recent->has_gpu = frame->has_gpu;
    recent->gpu_ns = frame->gpu_ns;
    if (!recent->hiccup)
        return;
    recent->cause = decide(causes, frame->id, true);
    hiccup_list_revise(&causes->hiccups, frame->id, recent->cause);
}

static void describe_hiccup(void *state, const struct frame *frame, struct probe_hiccup *hiccup)
{
    const struct recent_frame *recent = recent_frame(state, frame->id);
    if (!recent)
        return;
    hiccup->cause = recent->cause;
    if (*recent->thread_name)
        json_add_text(hiccup->properties, FIELD(hiccup_thread), recent->thread_name);
}

static uint64_t after_read(void *state, uint64_t now_ns)
{
    struct causes *causes = state;
    if (causes->host->config.causes)
        return thread_sampler_poll(&causes->sampler, now_ns);
    /* A reload may turn causes on again, and the sampler's state would be stale. */
    thread_sampler_close(&causes->sampler);
    thread_sampler_init(&causes->sampler, causes->host);
    return 0;
}

static uint64_t instead_of_read(void *state, uint64_t now_ns)
{
    struct causes *causes = state;
    return thread_sampler_check(&causes->sampler, now_ns);
}

static void window_finished(void *state, const struct window *window, struct probe_output *out)
{
    struct causes *causes = state;
    (void)out;
    hiccup_list_forget(&causes->hiccups, window->last_frame);
}

static void add_live(void *state, const struct window *open, cJSON *game)
{
    const struct causes *causes = state;
    if (!causes->host->config.causes)
        return;
    hiccup_list_describe(&causes->hiccups, open, json_child(game, "window"));
    hiccup_list_add_recent(&causes->hiccups, monotonic_ns(),
                           json_add(game, "recent_hiccups", cJSON_CreateArray()));
}

static void describe_freeze(void *state, struct probe_freeze *freeze)
{
    struct causes *causes = state;
    const struct progress *progress = &causes->sampler.progress;
    if (!freeze->properties || !progress->playing)
        return;
    struct evidence evidence = {.interval_ns = monotonic_ns() - progress->since_ns};
    read_notes(causes->host->shm, progress->last_frame + 1, &evidence);
    thread_sampler_add_evidence(&causes->sampler, progress->last_frame + 1, &evidence);
    freeze->cause = cause_decide(&evidence);
}

const struct probe probe_causes = {
    .start = start,
    .stop = stop,
    .frame_read = frame_read,
    .after_read = after_read,
    .instead_of_read = instead_of_read,
    .frame_settled = frame_settled,
    .describe_hiccup = describe_hiccup,
    .window_finished = window_finished,
    .add_live = add_live,
    .describe_freeze = describe_freeze,
};
