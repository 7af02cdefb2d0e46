/* The flight recorder: the zone that made a hiccup, a trace around it, and allocations. */
#include <stdio.h>
#include <stdlib.h>

#include "common/events/fields.h"
#include "daemon/probes/probe.h"
#include "daemon/probes/profile/pending_trace.h"
#include "daemon/probes/profile/tick_clock.h"
#include "daemon/report/windower.h"

#define RECENT_FRAMES WINDOWER_UNSETTLED
#define TRACE_POLL_NS (10 * NS_PER_MS)
#define CAUSE_POLL_NS (100 * NS_PER_MS)

/* Holds `burst` tokens and gains one each period. This bounds the cost of a stuttering game. */
struct token_bucket {
    unsigned burst;
    uint64_t period_ns;
    uint64_t full_at_ns;
};
static const struct token_bucket blame_limit = {.burst = 12, .period_ns = 50 * NS_PER_MS};
static const struct token_bucket trace_limit = {.burst = 5, .period_ns = 180 * NS_PER_S};

/* Shared by all games, so that many sessions together cannot starve the event loop. */
static struct token_bucket all_blames = {.burst = 48, .period_ns = 10 * NS_PER_MS};
static struct token_bucket all_traces = {.burst = 12, .period_ns = 2 * NS_PER_S};

struct blame {
    uint64_t frame_ns; /* 0 unless the frame was analyzed */
    uint64_t self_ns;  /* 0 if no zone is to blame */
    char zone[PROFILE_TEXT_SIZE];
};

struct recent_frame {
    struct trace_frame frame;
    struct blame blame;
    struct pending_trace *trace; /* its own, while that awaits the cause */
};

/* Sums over the settled frames of one window. */
struct window_sums {
    uint32_t frames;
    struct blame worst;
    bool has_allocations;
    struct allocations allocations;
};

struct profile {
    struct probe_host *host;
    struct recorder recorder;
    struct tick_clock clock;
    uint64_t now_ns;

    struct recent_frame recent[RECENT_FRAMES];
    struct window_sums sums;
    uint64_t losses;           /* since the last window */
    uint32_t game_losses_seen; /* the game's own loss counters, when last read */

    struct token_bucket blames;
    struct token_bucket spare_blames; /* for frames that may be their window's worst */
    struct token_bucket traces;
    struct pending_trace *pending;
    uint64_t longest_blamed_ns; /* since the last window */
    uint64_t longest_traced_ns;
    uint64_t trace_count;
};

static bool take_token(struct token_bucket *bucket, uint64_t now_ns)
{
    uint64_t until_ns = max_u64(bucket->full_at_ns, now_ns) + bucket->period_ns;
    if (until_ns > now_ns + bucket->burst * bucket->period_ns)
        return false;
    bucket->full_at_ns = until_ns;
    return true;
}

static uint32_t frame_tid(const struct profile *profile)
{
    return proto_peek(&profile->host->shm->game.frame_tid);
}

static const struct recorder *recorder_now(struct profile *profile)
{
    tick_clock_read(&profile->clock, &profile->recorder);
    return &profile->recorder;
}

/* Plays back the focus thread's track alone. False if it has none. */
static bool play_thread(struct profile *profile, const struct timeline_focus *focus,
                        struct timeline *out)
{
    int index = recorder_find_thread(&profile->recorder, focus->tid);
    if (index < 0)
        return false;
    struct recording recording = {0};
    recording_copy(&recording, recorder_now(profile), (uint32_t)index, PROFILE_RING_WORDS);
    timeline_play(out, &recording, &profile->recorder, focus);
    recording_free(&recording);
    return true;
}

/* A trace is emitted once it is sealed and no longer awaits its cause, in either order. */
static void emit_if_complete(struct profile *profile, struct pending_trace *trace)
{
    if (trace == profile->pending || trace->awaits_cause)
        return;
    profile->host->services->emit_trace(profile->host->context, trace);
    profile->trace_count++;
}

static void finish_trace(struct profile *profile)
{
    struct pending_trace *trace = profile->pending;
    if (!trace)
        return;
    pending_trace_seal(trace, recorder_now(profile));
    profile->pending = NULL;
    emit_if_complete(profile, trace);
}

static void stop_awaiting_cause(struct profile *profile, struct recent_frame *recent)
{
    struct pending_trace *trace = recent->trace;
    if (!trace)
        return;
    recent->trace = NULL;
    trace->awaits_cause = false;
    emit_if_complete(profile, trace);
}

/* Stops the waits whose deadline has come by then, oldest first. Returns whether any goes on. */
static bool expire_waits(struct profile *profile, int64_t now_ns)
{
    bool waiting = false;
    for (size_t i = 1; i <= RECENT_FRAMES; i++) {
        struct recent_frame *recent =
            &profile->recent[(profile->host->last_frame + i) % RECENT_FRAMES];
        if (recent->trace && now_ns >= recent->trace->deadline_ns)
            stop_awaiting_cause(profile, recent);
        waiting |= recent->trace != NULL;
    }
    return waiting;
}

static void add_blame(cJSON *object, const char *zone_key, const char *time_key,
                      const struct blame *blame)
{
    if (!blame->self_ns)
        return;
    json_add_text(object, zone_key, blame->zone);
    json_add_ms(object, time_key, blame->self_ns);
}

static cJSON *describe_hiccup(const struct profile *profile, const struct recent_frame *hiccup)
{
    char timestamp[TIMESTAMP_SIZE];
    int64_t age_ns = (int64_t)monotonic_ns() - hiccup->frame.end_ns;
    timestamp_format(unix_ms() - age_ns / (int64_t)NS_PER_MS, timestamp);

    cJSON *about = cJSON_CreateObject();
    json_add_text(about, "timestamp", timestamp);
    json_add_text(about, "app", profile->host->app);
    json_add_text(about, "app_version", profile->host->app_version);
    json_add_text(about, "session_id", profile->host->session_id);
    json_add_count(about, "frame", hiccup->frame.id);
    json_add_ms(about, "frame_time", hiccup->blame.frame_ns);
    add_blame(about, "zone", "zone_time", &hiccup->blame);
    return about;
}

static void start_trace(struct profile *profile, struct recent_frame *hiccup, bool gets_cause)
{
    uint64_t id = hiccup->frame.id, frame_ns = hiccup->blame.frame_ns;
    /* A hiccup twice as long as any traced so far bypasses the session's rate limit. */
    bool is_outlier = profile->longest_traced_ns && frame_ns / 2 >= profile->longest_traced_ns;
    bool covered = profile->pending && id <= profile->pending->last_frame;
    bool wanted = is_outlier || (!covered && take_token(&profile->traces, profile->now_ns));
    if (!wanted || !take_token(&all_traces, profile->now_ns))
        return;
    finish_trace(profile);
    profile->longest_traced_ns = max_u64(profile->longest_traced_ns, frame_ns);

    struct trace_frame frames[TRACE_FRAMES_BEFORE + 1];
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        frames[i] = profile->recent[(id - TRACE_FRAMES_BEFORE + i) % RECENT_FRAMES].frame;
    profile->pending = pending_trace_start(recorder_now(profile), frame_tid(profile), frames,
                                           describe_hiccup(profile, hiccup));
    profile->pending->awaits_cause = gets_cause;
    hiccup->trace = gets_cause ? profile->pending : NULL;
}

static uint64_t length_ns(const struct frame *frame)
{
    return max_u64(frame->interval_ns, frame->cpu_ns);
}

static bool may_blame(struct profile *profile, uint64_t frame_ns)
{
    bool longest = frame_ns > profile->longest_blamed_ns;
    profile->longest_blamed_ns = max_u64(profile->longest_blamed_ns, frame_ns);
    bool wanted = take_token(&profile->blames, profile->now_ns) ||
                  (longest && take_token(&profile->spare_blames, profile->now_ns));
    if (wanted && take_token(&all_blames, profile->now_ns))
        return true;
    profile->losses += longest;
    return false;
}

/* Finds the zone to blame. False if the frame has no timestamps or the recorder is not ready. */
static bool analyze_hiccup(struct profile *profile, struct recent_frame *recent,
                           const struct frame *frame)
{
    recent->blame.frame_ns = length_ns(frame);
    if (!recent->frame.end_ns || !recorder_ready(profile->recorder.shm))
        return false;
    struct timeline_focus focus = {.tid = frame_tid(profile)};
    focus.to_ns = focus.frame_end_ns = recent->frame.end_ns;
    focus.from_ns = focus.frame_begin_ns = recent->frame.begin_ns;

    struct timeline timeline;
    if (may_blame(profile, length_ns(frame)) && play_thread(profile, &focus, &timeline)) {
        uint64_t self_ns;
        const char *zone = timeline_blame(&timeline, &self_ns);
        recent->blame.self_ns = zone ? self_ns : 0;
        snprintf(recent->blame.zone, sizeof recent->blame.zone, "%s", zone ? zone : "");
        profile->losses += timeline.full_rings + timeline.unbalanced;
        timeline_free(&timeline);
    }
    return true;
}

static void frame_read(void *state, const struct frame *frame)
{
    struct profile *profile = state;
    struct recent_frame *recent = &profile->recent[frame->id % RECENT_FRAMES];
    stop_awaiting_cause(profile, recent);
    *recent = (struct recent_frame){.frame.id = frame->id};
    if (frame->end_ns >= length_ns(frame) && frame->end_ns <= profile->now_ns + NS_PER_S) {
        recent->frame.begin_ns = (int64_t)(frame->end_ns - length_ns(frame));
        recent->frame.end_ns = (int64_t)frame->end_ns;
    }
    recent->frame.has_allocations =
        recorder_ready(profile->recorder.shm) &&
        recorder_allocations(&profile->recorder, frame->id, &recent->frame.allocations);
    recent->frame.hiccup = is_hiccup(length_ns(frame), frame->threshold_ns);

    if (profile->pending)
        pending_trace_add_frame(profile->pending, &recent->frame);
    if (recent->frame.hiccup && analyze_hiccup(profile, recent, frame))
        start_trace(profile, recent, is_hiccup(frame->interval_ns, frame->threshold_ns));
}

static void frame_settled(void *state, const struct frame *frame)
{
    struct profile *profile = state;
    struct window_sums *sums = &profile->sums;
    struct recent_frame *recent = &profile->recent[frame->id % RECENT_FRAMES];
    if (recent->frame.id != frame->id)
        return;
    /* A GPU hiccup needs no trace: it appears in the trace of the later frame that waits for it. */
    if (!recent->frame.hiccup && frame->has_gpu && is_hiccup(frame->gpu_ns, frame->threshold_ns))
        analyze_hiccup(profile, recent, frame);
    if (recent->blame.frame_ns > sums->worst.frame_ns)
        sums->worst = recent->blame;
    sums->frames++;
    sums->has_allocations |= recent->frame.has_allocations;
    sums->allocations.count += recent->frame.allocations.count;
    sums->allocations.frees += recent->frame.allocations.frees;
    sums->allocations.bytes += recent->frame.allocations.bytes;
}

/* The event gets the zone, and the trace gets the cause and the scene. */
static void exchange_details(void *state, const struct frame *frame, struct probe_hiccup *hiccup)
{
    struct profile *profile = state;
    struct recent_frame *recent = &profile->recent[frame->id % RECENT_FRAMES];
    if (recent->frame.id != frame->id)
        return;
    if (recent->blame.self_ns)
        json_add_text(hiccup->properties, FIELD(hiccup_zone), recent->blame.zone);
    if (recent->trace) {
        json_add_text(recent->trace->about, "cause", cause_name(hiccup->cause));
        json_add_text(recent->trace->about, "scene", json_get_text(hiccup->strings, "scene", NULL));
        stop_awaiting_cause(profile, recent);
    }
}

/* Omits a field if the probe missed part of the window, or if the threshold has risen since. */
static void add_fields(const struct window_sums *sums, const struct window *window,
                       cJSON *properties)
{
    uint64_t longest_ns = max_u64(window->series[FAMILY_CPU].summary.max_ns,
                                  window->series[FAMILY_PRESENT].summary.max_ns);
    if (is_hiccup(longest_ns, window->threshold_ns)
            ? sums->worst.frame_ns == longest_ns
            : is_hiccup(window->series[FAMILY_GPU].summary.max_ns, window->threshold_ns))
        add_blame(properties, FIELD(worst_hiccup_zone), FIELD(worst_hiccup_zone_time),
                  &sums->worst);
    if (sums->has_allocations && sums->frames == window_frames(window)) {
        json_add_count(properties, FIELD(frame_allocations), sums->allocations.count);
        json_add_count(properties, FIELD(frame_frees), sums->allocations.frees);
        json_add_mib(properties, FIELD(frame_allocated_memory), sums->allocations.bytes);
    }
}

static void window_finished(void *state, const struct window *window, struct probe_output *out)
{
    struct profile *profile = state;
    if (out) {
        const struct proto_profile *shm = profile->recorder.shm;
        uint32_t game_losses = proto_peek(&shm->names_lost) + proto_peek(&shm->threads_lost);
        profile->losses += game_losses - profile->game_losses_seen;
        profile->game_losses_seen = game_losses;
        add_fields(&profile->sums, window, out->properties);
        if (profile->losses)
            json_add_count(out->properties, FIELD(hiccup_profile_losses), profile->losses);
        profile->losses = 0;
    }
    profile->sums = (struct window_sums){0};
    profile->longest_blamed_ns = 0;
}

static void before_read(void *state, uint64_t now_ns)
{
    ((struct profile *)state)->now_ns = now_ns;
}

static uint64_t after_read(void *state, uint64_t now_ns)
{
    struct profile *profile = state;
    bool awaits_cause = expire_waits(profile, (int64_t)now_ns);
    if (profile->pending &&
        !pending_trace_poll(profile->pending, recorder_now(profile), profile->host->last_frame))
        return TRACE_POLL_NS;
    finish_trace(profile);
    return awaits_cause ? CAUSE_POLL_NS : 0;
}

static void add_live(void *state, const struct window *open, cJSON *game)
{
    (void)open;
    struct profile *profile = state;
    cJSON *live = json_child(game, "profile");
    json_add_count(live, "threads", recorder_tracks(&profile->recorder));
    json_add_count(live, "traces", profile->trace_count);
    add_blame(live, "worst_hiccup_zone", "worst_hiccup_zone_time", &profile->sums.worst);
}

static void describe_freeze(void *state, struct probe_freeze *freeze)
{
    struct profile *profile = state;
    struct timeline_focus focus = {.from_ns = INT64_MAX, .tid = frame_tid(profile)};
    struct timeline timeline;
    if (!freeze->properties || !recorder_ready(profile->recorder.shm) ||
        !play_thread(profile, &focus, &timeline))
        return;
    if (timeline.open_zone)
        json_add_text(freeze->properties, FIELD(hiccup_zone),
                      timeline_text(&timeline, timeline.open_zone));
    timeline_free(&timeline);
}

static void *start(struct probe_host *host, void *memory)
{
    struct profile *profile = xcalloc(1, sizeof *profile);
    profile->host = host;
    profile->clock = tick_clock_now();
    profile->now_ns = profile->clock.ns;
    profile->blames = profile->spare_blames = blame_limit;
    profile->traces = trace_limit;
    profile->recorder.shm = memory;
    profile->recorder.session = profile_session_tag(host->session_id);
    return profile;
}

static void stop(void *state)
{
    expire_waits(state, INT64_MAX);
    finish_trace(state);
    free(state);
}

const struct probe probe_profile = {
    .addon = PROTO_ADDON_PROFILE,
    .memory_size = sizeof(struct proto_profile),
    .start = start,
    .stop = stop,
    .before_read = before_read,
    .frame_read = frame_read,
    .after_read = after_read,
    .frame_settled = frame_settled,
    .describe_hiccup = exchange_details,
    .window_finished = window_finished,
    .add_live = add_live,
    .describe_freeze = describe_freeze,
};
