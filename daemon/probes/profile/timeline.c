#include "daemon/probes/profile/timeline.h"

#include <stdlib.h>

#include "daemon/probes/profile/fiber_spans.h"

/* How many zones one longjmp may skip before the end that follows counts as unbalanced too. */
#define MAX_SKIPPED_ZONES 16

struct player {
    struct timeline *timeline;
    const struct recorder *recorder;
    uint32_t texts[PROFILE_NAMES];
    uint32_t fiber_lanes[PROFILE_NAMES];

    /* Of the stint being played. Without a fiber, the two lanes are the same. */
    uint32_t lane;
    uint32_t thread_lane;
    bool in_focus;
};

static struct lane *lane_at(const struct player *player, uint32_t index)
{
    return TIMELINE_AT(player->timeline->lanes, struct lane, index);
}

static struct span *span_at(const struct player *player, uint32_t index)
{
    return TIMELINE_AT(player->timeline->spans, struct span, index);
}

static uint32_t append(struct buffer *array, const void *item, size_t size)
{
    buffer_add(array, item, size);
    return (uint32_t)(array->size / size - 1);
}

static uint32_t add_text(struct player *player, const char *text)
{
    struct buffer *texts = &player->timeline->texts;
    uint32_t offset = (uint32_t)texts->size;
    buffer_add(texts, text, strnlen(text, PROFILE_TEXT_SIZE - 1));
    buffer_add(texts, "", 1);
    return offset;
}

static uint32_t text_of_name(struct player *player, uint32_t name)
{
    if (name && !player->texts[name]) {
        char text[PROFILE_NAME_SIZE];
        recorder_name(player->recorder, name, text);
        player->texts[name] = add_text(player, text);
    }
    return player->texts[name];
}

static int64_t overlap_with_frame(const struct timeline_focus *focus, int64_t from_ns,
                                  int64_t to_ns)
{
    from_ns = from_ns > focus->frame_begin_ns ? from_ns : focus->frame_begin_ns;
    to_ns = to_ns < focus->frame_end_ns ? to_ns : focus->frame_end_ns;
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

/* A fiber with no zone of its own runs in whichever its thread has open. */
static uint32_t innermost(const struct player *player)
{
    const struct lane *lane = lane_at(player, player->lane);
    return lane->top || lane->lacks_start ? lane->top : lane_at(player, player->thread_lane)->top;
}

/* Books the time since the last event. A lane's time never runs backwards. */
static void advance(struct player *player, int64_t ns)
{
    struct lane *lane = lane_at(player, player->lane);
    if (ns <= lane->now_ns)
        return;
    if (player->in_focus) {
        uint32_t zone = innermost(player);
        *(zone ? &span_at(player, zone)->self_ns : &lane->unclaimed_ns) +=
            overlap_with_frame(&player->timeline->focus, lane->now_ns, ns);
    }
    lane->now_ns = ns;
}

static struct span *open_zone(struct player *player, uint32_t site)
{
    struct lane *lane = lane_at(player, player->lane);
    struct span span = {
        .begin_ns = lane->now_ns,
        .name = text_of_name(player, site),
        .site = site,
        .lane = player->lane,
        .parent = lane->top,
    };
    lane->top = append(&player->timeline->spans, &span, sizeof span);
    return span_at(player, lane->top);
}

static void close_zone(struct player *player, struct lane *lane)
{
    struct timeline *timeline = player->timeline;
    uint32_t index = lane->top;
    struct span *span = span_at(player, index);
    span->end_ns = lane->now_ns;
    lane->top = span->parent;
    bool unwanted =
        span->end_ns < timeline->focus.from_ns || span->begin_ns > timeline->focus.to_ns;
    if (unwanted && index == TIMELINE_COUNT(timeline->spans, struct span) - 1)
        buffer_truncate(&timeline->spans, index * sizeof *span);
}

static void count_unbalanced(struct player *player, const struct lane *lane)
{
    const struct timeline_focus *focus = &player->timeline->focus;
    player->timeline->unbalanced += lane->now_ns >= focus->from_ns && lane->now_ns <= focus->to_ns;
}

/* Closes the zones inside `keep`, or with 0 all: their ends will not come. */
static void abandon_zones(struct player *player, struct lane *lane, uint32_t keep)
{
    while (lane->top != keep) {
        count_unbalanced(player, lane);
        span_at(player, lane->top)->partial = true;
        close_zone(player, lane);
    }
}

static uint32_t find_open(const struct player *player, const struct lane *lane, uint32_t site)
{
    uint32_t index = lane->top;
    for (int depth = 0; index && depth <= MAX_SKIPPED_ZONES; depth++) {
        if (span_at(player, index)->site == site)
            return index;
        index = span_at(player, index)->parent;
    }
    return 0;
}

static void end_zone(struct player *player, uint32_t site)
{
    struct lane *lane = lane_at(player, player->lane);
    uint32_t zone = find_open(player, lane, site);
    if (zone) {
        abandon_zones(player, lane, zone);
        close_zone(player, lane);
    } else if (lane->lacks_start && !lane->top) {
        struct span *span = open_zone(player, site);
        span->begin_ns = lane->since_ns;
        span->self_ns = lane->unclaimed_ns;
        span->partial = true;
        lane->unclaimed_ns = 0;
        close_zone(player, lane);
    } else {
        count_unbalanced(player, lane);
    }
}

/* The fiber's last stints may be lost, so its zones are checked against what it says is open. */
static void resume_fiber(struct player *player, const struct stint *stint)
{
    struct lane *lane = lane_at(player, player->lane);
    bool entered = stint->count && profile_word_kind(*stint->words) == PROFILE_FIBER_ENTER;
    struct payload payload = payload_read(stint->words, stint->words + stint->count);
    uint32_t site = entered ? payload_u32(&payload) % PROFILE_NAMES : 0;
    uint32_t zone = site ? find_open(player, lane, site) : 0;
    abandon_zones(player, lane, zone);
    if (stint->begin_ns > lane->now_ns)
        lane->now_ns = stint->begin_ns;
    if (zone)
        return;
    lane->lacks_start = site || !entered;
    lane->since_ns = lane->now_ns;
    lane->unclaimed_ns = 0;
    if (site)
        open_zone(player, site)->partial = true;
}

static void add_moment(struct player *player, const uint64_t *word, const uint64_t *end)
{
    struct timeline *timeline = player->timeline;
    struct moment moment = {
        .ns = lane_at(player, player->lane)->now_ns,
        .kind = profile_word_kind(*word),
        .lane = player->lane,
    };
    if (moment.ns < timeline->focus.from_ns || moment.ns > timeline->focus.to_ns)
        return;
    struct payload payload = payload_read(word, end);
    if (moment.kind == PROFILE_MESSAGE) {
        moment.style = payload_u32(&payload);
        moment.text = add_text(player, payload.bytes + sizeof moment.style);
    } else {
        memcpy(&moment.value, payload.bytes, sizeof moment.value);
        moment.style = (unsigned char)payload.bytes[sizeof moment.value];
        moment.text = text_of_name(player, profile_word_name(*word));
    }
    append(&timeline->moments, &moment, sizeof moment);
}

static void annotate(struct player *player, const uint64_t *word, const uint64_t *end)
{
    uint32_t zone = lane_at(player, player->lane)->top;
    if (!zone)
        return;
    struct span *span = span_at(player, zone);
    struct payload payload = payload_read(word, end);
    uint32_t text = add_text(player, payload.bytes);
    if (profile_word_kind(*word) == PROFILE_RENAME) {
        span->name = text;
    } else {
        struct tag tag = {text_of_name(player, profile_word_name(*word)), text, span->last_tag};
        span->last_tag = append(&player->timeline->tags, &tag, sizeof tag);
    }
}

static void play_words(struct player *player, const struct stint *stint)
{
    const uint64_t *end = stint->words + stint->count;
    for (const uint64_t *word = stint->words; word < end; word++) {
        enum profile_kind kind = profile_word_kind(*word);
        if (kind == PROFILE_DATA)
            continue;
        advance(player, recorder_time_ns(player->recorder, *word));
        uint32_t name = profile_word_name(*word);
        if (kind == PROFILE_BEGIN && name)
            open_zone(player, name);
        else if (kind == PROFILE_END && name)
            end_zone(player, name);
        else if (kind == PROFILE_RENAME || kind == PROFILE_TAG)
            annotate(player, word, end);
        else if (kind == PROFILE_MARK || kind == PROFILE_PLOT || kind == PROFILE_MESSAGE)
            add_moment(player, word, end);
    }
    advance(player, stint->end_ns);
}

static uint32_t fiber_lane(struct player *player, const struct stint *stint)
{
    if (!player->fiber_lanes[stint->fiber]) {
        struct lane lane = {.name = text_of_name(player, stint->fiber),
                            .is_fiber = true,
                            .now_ns = stint->begin_ns};
        player->fiber_lanes[stint->fiber] = append(&player->timeline->lanes, &lane, sizeof lane);
    }
    return player->fiber_lanes[stint->fiber];
}

/* Shows on the thread's lane which fiber it ran. */
static void add_visit(struct player *player, const struct stint *stint)
{
    struct lane *thread = lane_at(player, player->thread_lane);
    struct span span = {
        .begin_ns = thread->now_ns,
        .end_ns = stint->end_ns > thread->now_ns ? stint->end_ns : thread->now_ns,
        .name = text_of_name(player, stint->fiber),
        .lane = player->thread_lane,
        .parent = thread->top,
    };
    thread->now_ns = span.end_ns;
    if (span.end_ns >= player->timeline->focus.from_ns)
        append(&player->timeline->spans, &span, sizeof span);
}

/* The track's header has the zone even if its beginning is lost, but not what it was renamed to. */
static void note_open_zone(struct player *player, uint32_t site)
{
    const struct span *span = span_at(player, innermost(player));
    player->timeline->open_zone = span->site == site ? span->name : text_of_name(player, site);
}

static void play_stint(struct player *player, const struct stint *stint,
                       const struct stint_thread *thread)
{
    player->thread_lane = stint->thread + 1;
    player->lane = stint->fiber ? fiber_lane(player, stint) : player->thread_lane;
    player->in_focus = thread->tid == player->timeline->focus.tid;
    lane_at(player, player->lane)->until_ns = thread->track->until_ns;
    if (stint->fiber)
        resume_fiber(player, stint);
    play_words(player, stint);
    if (stint->fiber)
        add_visit(player, stint);
    if (stint->exits)
        abandon_zones(player, lane_at(player, player->thread_lane), 0);
    if (player->in_focus)
        note_open_zone(player, thread->track->open_zone);
}

static void add_thread_lane(struct player *player, const struct stint_thread *thread)
{
    struct timeline *timeline = player->timeline;
    struct lane lane = {
        .name = text_of_name(player, thread->name),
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

static void close_lane(struct player *player, struct lane *lane)
{
    if (lane->until_ns > lane->now_ns)
        lane->now_ns = lane->until_ns;
    while (lane->top) {
        span_at(player, lane->top)->partial = true;
        close_zone(player, lane);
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
    struct player *player = xcalloc(1, sizeof *player);
    player->timeline = out;
    player->recorder = recorder;

    struct stints stints;
    stints_find(&stints, recording, recorder);
    out->full_rings = stints.tracks_left_out;
    for (uint32_t i = 0; i < stints.thread_count; i++)
        add_thread_lane(player, &stints.threads[i]);
    for (uint32_t i = 0; i < stints.count; i++)
        play_stint(player, &stints.list[i], &stints.threads[stints.list[i].thread]);
    for (uint32_t i = 1; i < TIMELINE_COUNT(out->lanes, struct lane); i++)
        close_lane(player, lane_at(player, i));
    stints_free(&stints);
    free(player);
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
