#include "daemon/probes/profile/timeline.h"

#include <stdlib.h>

#include "daemon/probes/profile/fiber_spans.h"

/* How many zones one longjmp may skip before the end that follows counts as unbalanced too. */
#define MAX_SKIPPED_ZONES 16

struct playback {
    struct timeline *timeline;
    const struct recorder *recorder;
    uint32_t texts[PROFILE_NAMES];
    uint32_t fiber_lanes[PROFILE_NAMES];

    /* The state of the current fiber span. Without a fiber, the two lanes are the same. */
    uint32_t lane;
    uint32_t thread_lane;
    bool in_focus;
};

static struct lane *lane_at(const struct playback *playback, uint32_t index)
{
    return TIMELINE_AT(playback->timeline->lanes, struct lane, index);
}

static struct span *span_at(const struct playback *playback, uint32_t index)
{
    return TIMELINE_AT(playback->timeline->spans, struct span, index);
}

static uint32_t append(struct buffer *array, const void *item, size_t size)
{
    buffer_add(array, item, size);
    return (uint32_t)(array->size / size - 1);
}

static uint32_t add_text(struct playback *playback, const char *text)
{
    struct buffer *texts = &playback->timeline->texts;
    uint32_t offset = (uint32_t)texts->size;
    buffer_add(texts, text, strnlen(text, PROFILE_TEXT_SIZE - 1));
    buffer_add(texts, "", 1);
    return offset;
}

static uint32_t text_of_name(struct playback *playback, uint32_t name)
{
    if (name && !playback->texts[name]) {
        char text[PROFILE_NAME_SIZE];
        recorder_name(playback->recorder, name, text);
        playback->texts[name] = add_text(playback, text);
    }
    return playback->texts[name];
}

static int64_t overlap_with_frame(const struct timeline_focus *focus, int64_t from_ns,
                                  int64_t to_ns)
{
    from_ns = from_ns > focus->frame_begin_ns ? from_ns : focus->frame_begin_ns;
    to_ns = to_ns < focus->frame_end_ns ? to_ns : focus->frame_end_ns;
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

/* The innermost open zone. A fiber that has none inherits its thread's. */
static uint32_t innermost(const struct playback *playback)
{
    const struct lane *lane = lane_at(playback, playback->lane);
    return lane->top || lane->lacks_start ? lane->top
                                          : lane_at(playback, playback->thread_lane)->top;
}

/* Adds the time since the last event to the innermost zone. A lane's time never runs backwards. */
static void advance(struct playback *playback, int64_t ns)
{
    struct lane *lane = lane_at(playback, playback->lane);
    if (ns <= lane->now_ns)
        return;
    if (playback->in_focus) {
        uint32_t zone = innermost(playback);
        *(zone ? &span_at(playback, zone)->self_ns : &lane->unclaimed_ns) +=
            overlap_with_frame(&playback->timeline->focus, lane->now_ns, ns);
    }
    lane->now_ns = ns;
}

static struct span *open_zone(struct playback *playback, uint32_t site)
{
    struct lane *lane = lane_at(playback, playback->lane);
    struct span span = {
        .begin_ns = lane->now_ns,
        .name = text_of_name(playback, site),
        .site = site,
        .lane = playback->lane,
        .parent = lane->top,
    };
    lane->top = append(&playback->timeline->spans, &span, sizeof span);
    return span_at(playback, lane->top);
}

static void close_zone(struct playback *playback, struct lane *lane)
{
    struct timeline *timeline = playback->timeline;
    uint32_t index = lane->top;
    struct span *span = span_at(playback, index);
    span->end_ns = lane->now_ns;
    lane->top = span->parent;
    bool unwanted =
        span->end_ns < timeline->focus.from_ns || span->begin_ns > timeline->focus.to_ns;
    if (unwanted && index == TIMELINE_COUNT(timeline->spans, struct span) - 1)
        buffer_truncate(&timeline->spans, index * sizeof *span);
}

static void count_unbalanced(struct playback *playback, const struct lane *lane)
{
    const struct timeline_focus *focus = &playback->timeline->focus;
    playback->timeline->unbalanced +=
        lane->now_ns >= focus->from_ns && lane->now_ns <= focus->to_ns;
}

/* Closes the zones nested in `keep`, or all with 0, whose end events are missing. */
static void abandon_zones(struct playback *playback, struct lane *lane, uint32_t keep)
{
    while (lane->top != keep) {
        count_unbalanced(playback, lane);
        span_at(playback, lane->top)->partial = true;
        close_zone(playback, lane);
    }
}

static uint32_t find_open(const struct playback *playback, const struct lane *lane, uint32_t site)
{
    uint32_t index = lane->top;
    for (int depth = 0; index && depth <= MAX_SKIPPED_ZONES; depth++) {
        if (span_at(playback, index)->site == site)
            return index;
        index = span_at(playback, index)->parent;
    }
    return 0;
}

static void end_zone(struct playback *playback, uint32_t site)
{
    struct lane *lane = lane_at(playback, playback->lane);
    uint32_t zone = find_open(playback, lane, site);
    if (zone) {
        abandon_zones(playback, lane, zone);
        close_zone(playback, lane);
    } else if (lane->lacks_start && !lane->top) {
        struct span *span = open_zone(playback, site);
        span->begin_ns = lane->since_ns;
        span->self_ns = lane->unclaimed_ns;
        span->partial = true;
        lane->unclaimed_ns = 0;
        close_zone(playback, lane);
    } else {
        count_unbalanced(playback, lane);
    }
}

/* Earlier spans may be lost, so check the open zones against the one that FIBER_ENTER names. */
static void resume_fiber(struct playback *playback, const struct fiber_span *fiber_span)
{
    struct lane *lane = lane_at(playback, playback->lane);
    bool entered =
        fiber_span->count && profile_word_kind(*fiber_span->words) == PROFILE_FIBER_ENTER;
    struct payload payload = payload_read(fiber_span->words, fiber_span->words + fiber_span->count);
    uint32_t site = entered ? payload_u32(&payload) % PROFILE_NAMES : 0;
    uint32_t zone = site ? find_open(playback, lane, site) : 0;
    abandon_zones(playback, lane, zone);
    if (fiber_span->begin_ns > lane->now_ns)
        lane->now_ns = fiber_span->begin_ns;
    if (zone)
        return;
    lane->lacks_start = site || !entered;
    lane->since_ns = lane->now_ns;
    lane->unclaimed_ns = 0;
    if (site)
        open_zone(playback, site)->partial = true;
}

static void add_moment(struct playback *playback, const uint64_t *word, const uint64_t *end)
{
    struct timeline *timeline = playback->timeline;
    struct moment moment = {
        .ns = lane_at(playback, playback->lane)->now_ns,
        .kind = profile_word_kind(*word),
        .lane = playback->lane,
    };
    if (moment.ns < timeline->focus.from_ns || moment.ns > timeline->focus.to_ns)
        return;
    struct payload payload = payload_read(word, end);
    if (moment.kind == PROFILE_MESSAGE) {
        moment.style = payload_u32(&payload);
        moment.text = add_text(playback, payload.bytes + sizeof moment.style);
    } else {
        memcpy(&moment.value, payload.bytes, sizeof moment.value);
        moment.style = (unsigned char)payload.bytes[sizeof moment.value];
        moment.text = text_of_name(playback, profile_word_name(*word));
    }
    append(&timeline->moments, &moment, sizeof moment);
}

static void annotate(struct playback *playback, const uint64_t *word, const uint64_t *end)
{
    uint32_t zone = lane_at(playback, playback->lane)->top;
    if (!zone)
        return;
    struct span *span = span_at(playback, zone);
    struct payload payload = payload_read(word, end);
    uint32_t text = add_text(playback, payload.bytes);
    if (profile_word_kind(*word) == PROFILE_RENAME) {
        span->name = text;
    } else {
        struct tag tag = {text_of_name(playback, profile_word_name(*word)), text, span->last_tag};
        span->last_tag = append(&playback->timeline->tags, &tag, sizeof tag);
    }
}

static void play_words(struct playback *playback, const struct fiber_span *fiber_span)
{
    const uint64_t *end = fiber_span->words + fiber_span->count;
    for (const uint64_t *word = fiber_span->words; word < end; word++) {
        enum profile_kind kind = profile_word_kind(*word);
        if (kind == PROFILE_DATA)
            continue;
        advance(playback, recorder_time_ns(playback->recorder, *word));
        uint32_t name = profile_word_name(*word);
        if (kind == PROFILE_BEGIN && name)
            open_zone(playback, name);
        else if (kind == PROFILE_END && name)
            end_zone(playback, name);
        else if (kind == PROFILE_RENAME || kind == PROFILE_TAG)
            annotate(playback, word, end);
        else if (kind == PROFILE_MARK || kind == PROFILE_PLOT || kind == PROFILE_MESSAGE)
            add_moment(playback, word, end);
    }
    advance(playback, fiber_span->end_ns);
}

static uint32_t fiber_lane(struct playback *playback, const struct fiber_span *fiber_span)
{
    if (!playback->fiber_lanes[fiber_span->fiber]) {
        struct lane lane = {.name = text_of_name(playback, fiber_span->fiber),
                            .is_fiber = true,
                            .now_ns = fiber_span->begin_ns};
        playback->fiber_lanes[fiber_span->fiber] =
            append(&playback->timeline->lanes, &lane, sizeof lane);
    }
    return playback->fiber_lanes[fiber_span->fiber];
}

/* Shows on the thread's lane which fiber it ran. */
static void show_fiber_on_thread(struct playback *playback, const struct fiber_span *fiber_span)
{
    struct lane *thread = lane_at(playback, playback->thread_lane);
    struct span span = {
        .begin_ns = thread->now_ns,
        .end_ns = fiber_span->end_ns > thread->now_ns ? fiber_span->end_ns : thread->now_ns,
        .name = text_of_name(playback, fiber_span->fiber),
        .lane = playback->thread_lane,
        .parent = thread->top,
    };
    thread->now_ns = span.end_ns;
    if (span.end_ns >= playback->timeline->focus.from_ns)
        append(&playback->timeline->spans, &span, sizeof span);
}

/* The track's header names the open zone even if its BEGIN is lost, but knows no renames. */
static void note_open_zone(struct playback *playback, uint32_t site)
{
    const struct span *span = span_at(playback, innermost(playback));
    playback->timeline->open_zone = span->site == site ? span->name : text_of_name(playback, site);
}

static void play_fiber_span(struct playback *playback, const struct fiber_span *fiber_span,
                            const struct fiber_thread *thread)
{
    playback->thread_lane = fiber_span->thread + 1;
    playback->lane = fiber_span->fiber ? fiber_lane(playback, fiber_span) : playback->thread_lane;
    playback->in_focus = thread->tid == playback->timeline->focus.tid;
    lane_at(playback, playback->lane)->until_ns = thread->track->until_ns;
    if (fiber_span->fiber)
        resume_fiber(playback, fiber_span);
    play_words(playback, fiber_span);
    if (fiber_span->fiber)
        show_fiber_on_thread(playback, fiber_span);
    if (fiber_span->exits)
        abandon_zones(playback, lane_at(playback, playback->thread_lane), 0);
    if (playback->in_focus)
        note_open_zone(playback, thread->track->open_zone);
}

static void add_thread_lane(struct playback *playback, const struct fiber_thread *thread)
{
    struct timeline *timeline = playback->timeline;
    struct lane lane = {
        .name = text_of_name(playback, thread->name),
        .tid = thread->tid,
        .lacks_start = thread->lacks_start,
        .since_ns = thread->since_ns,
        .now_ns = thread->since_ns,
    };
    append(&timeline->lanes, &lane, sizeof lane);
    if (!thread->lacks_start)
        return;
    timeline->full_rings += thread->since_ns > timeline->focus.from_ns;
    if (thread->tid == timeline->focus.tid)
        timeline->unseen_ns = overlap_with_frame(&timeline->focus, INT64_MIN, thread->since_ns);
}

static void close_lane(struct playback *playback, struct lane *lane)
{
    if (lane->until_ns > lane->now_ns)
        lane->now_ns = lane->until_ns;
    while (lane->top) {
        span_at(playback, lane->top)->partial = true;
        close_zone(playback, lane);
    }
}

void timeline_play(struct timeline *out, const struct recording *recording,
                   const struct recorder *recorder, const struct timeline_focus *focus)
{
    *out = (struct timeline){.focus = *focus};
    buffer_add(&out->lanes, &(struct lane){0}, sizeof(struct lane));
    buffer_add(&out->spans, &(struct span){0}, sizeof(struct span));
    buffer_add(&out->tags, &(struct tag){0}, sizeof(struct tag));
    buffer_add(&out->texts, "", 1);
    struct playback *playback = xcalloc(1, sizeof *playback);
    playback->timeline = out;
    playback->recorder = recorder;

    struct fiber_spans fiber_spans;
    fiber_spans_find(&fiber_spans, recording, recorder);
    out->full_rings = fiber_spans.tracks_left_out;
    for (uint32_t i = 0; i < fiber_spans.thread_count; i++)
        add_thread_lane(playback, &fiber_spans.threads[i]);
    for (uint32_t i = 0; i < fiber_spans.count; i++)
        play_fiber_span(playback, &fiber_spans.list[i],
                        &fiber_spans.threads[fiber_spans.list[i].thread]);
    for (uint32_t i = 1; i < TIMELINE_COUNT(out->lanes, struct lane); i++)
        close_lane(playback, lane_at(playback, i));
    fiber_spans_free(&fiber_spans);
    free(playback);
}

void timeline_free(struct timeline *timeline)
{
    buffer_free(&timeline->lanes);
    buffer_free(&timeline->spans);
    buffer_free(&timeline->tags);
    buffer_free(&timeline->moments);
    buffer_free(&timeline->texts);
}

struct share {
    const char *name;
    int64_t ns;
};

static int by_name(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return a->name == b->name ? 0 : strcmp(a->name, b->name);
}

const char *timeline_blame(const struct timeline *timeline, uint64_t *self_ns)
{
    uint32_t span_count = TIMELINE_COUNT(timeline->spans, struct span), count = 0;
    struct share *shares = xreallocarray(NULL, span_count, sizeof *shares);
    for (uint32_t i = 1; i < span_count; i++) {
        const struct span *span = TIMELINE_AT(timeline->spans, struct span, i);
        if (span->self_ns)
            shares[count++] = (struct share){timeline_text(timeline, span->name), span->self_ns};
    }
    qsort(shares, count, sizeof *shares, by_name);

    struct share most = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (i && by_name(&shares[i - 1], &shares[i]) == 0)
            shares[i].ns += shares[i - 1].ns;
        if (shares[i].ns > most.ns)
            most = shares[i];
    }
    free(shares);
    *self_ns = (uint64_t)most.ns;
    return most.ns >= timeline->unseen_ns ? most.name : NULL;
}
