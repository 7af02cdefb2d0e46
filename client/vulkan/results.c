/* Reads what the GPU wrote into finished frames, and keeps their history. */
#include "client/vulkan/pool.h"

/* The two clocks drift apart by some microseconds in this time. */
#define CALIBRATION_LIFE_NS (250 * NS_PER_MS)
#define CALIBRATION_SLACK_NS (2 * NS_PER_MS)

/* The clock of a frame's passes. */
struct timeline {
    bool chosen;
    bool calibrated;
    struct tick_anchor anchor;
};

static const struct gpu_marks *marks_of(const hiccup_vk_pool *pool, const struct frame *frame,
                                        uint32_t queue)
{
    return (const void *)(pool->queues[queue].readback.mapped + marks_offset(pool, frame->slot));
}

static bool expects_results(const hiccup_vk_pool *pool, const struct frame *frame, uint32_t queue)
{
    const struct queue_part *part = &frame->parts[queue];
    return pool->queues[queue].timestamps && part->begun && part->state == PART_RESOLVED;
}

static bool gpu_is_done(const hiccup_vk_pool *pool, const struct frame *frame)
{
    for (uint32_t queue = 0; queue < pool->desc.queue_count; queue++) {
        if (frame == pool->recording && frame->parts[queue].state != PART_RESOLVED)
            return false;
        if (expects_results(pool, frame, queue) &&
            marks_of(pool, frame, queue)->resolved != frame_mark(frame))
            return false;
    }
    return true;
}

/* Refreshes the calibration, and checks that it maps `ticks` to between the recording and now. */
static bool calibration_is_valid(hiccup_vk_pool *pool, const struct frame *frame, uint64_t ticks)
{
    if (!pool->vk.calibrate)
        return false;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), recorded_ns = frame->result.recorded_ns,
             converted_ns;
    if (now_ns > pool->calibration.ns + CALIBRATION_LIFE_NS)
        ticks_calibrate(pool->vk.calibrate, pool->desc.device, &pool->calibration);
    return now_ns <= pool->calibration.ns + 4 * CALIBRATION_LIFE_NS &&
           now_ns - recorded_ns < ticks_range_ns(pool->rate) &&
           ticks_to_ns(pool->rate, pool->calibration, ticks, &converted_ns) &&
           converted_ns + CALIBRATION_SLACK_NS >= recorded_ns &&
           converted_ns <= now_ns + CALIBRATION_SLACK_NS;
}

static struct timeline choose_timeline(hiccup_vk_pool *pool, const struct frame *frame,
                                       uint64_t ticks)
{
    if (calibration_is_valid(pool, frame, ticks))
        return (struct timeline){true, true, pool->calibration};
    /* Use the GPU's own clock, plus an hour to leave room for passes from before a wrap. */
    double own_ns = (double)(ticks & pool->rate.mask) * pool->rate.period_ns;
    uint64_t anchor_ns = PROTO_MAX_TIME_NS + (own_ns < 0x1p63 ? (uint64_t)own_ns : 0);
    return (struct timeline){true, false, {ticks, anchor_ns}};
}

static void read_counts(hiccup_vk_statistics *out, const struct gpu_counts *gpu, uint64_t pixels)
{
    _Static_assert(offsetof(hiccup_vk_statistics, overdraw) == sizeof gpu->counts, "same order");
    memcpy(out, gpu->counts, sizeof gpu->counts);
    out->overdraw = pixels ? (double)out->fragment_invocations / (double)pixels : 0;
}

/* Fills in one queue's passes, adds them to the frame's, and returns how many are timed. */
static uint32_t read_queue(hiccup_vk_pool *pool, struct frame *frame, uint32_t queue,
                           struct timeline *timeline, struct tick_span *spans)
{
    const struct queue *source = &pool->queues[queue];
    uint32_t count = part_pass_count(pool, &frame->parts[queue]), timed = 0;
    hiccup_vk_pass *passes = &frame->passes[frame->result.pass_count];
    memmove(passes, &frame->passes[queue * pool->desc.max_passes], count * sizeof *passes);
    frame->result.pass_count += count;
    frame->result.passes_left_out += frame->parts[queue].begun - count;

    if (source->timestamps && count && frame->parts[queue].state != PART_RESOLVED)
        pool_warn_once(pool, WARN_NOT_RESOLVED);
    bool fresh = expects_results(pool, frame, queue) &&
                 marks_of(pool, frame, queue)->reset == frame_mark(frame);
    const struct gpu_times *times = NULL;
    const struct gpu_counts *counts = NULL;
    if (fresh) {
        times = (const void *)(source->readback.mapped + times_offset(pool, frame->slot));
        counts = (const void *)(source->readback.mapped + counts_offset(pool, frame->slot));
    }
    const struct statistics_query *queries = &source->queries[frame->slot * pool->desc.max_passes];

    for (uint32_t i = 0; i < count; i++) {
        hiccup_vk_pass *pass = &passes[i];
        bool written = fresh && pass->timed && times[i].begin.available && times[i].end.available;
        if (written && !timeline->chosen)
            *timeline = choose_timeline(pool, frame, times[i].begin.ticks);

        uint64_t begin_ns = 0, ns = 0;
        pass->timed = written &&
                      ticks_elapsed(pool->rate, times[i].begin.ticks, times[i].end.ticks, &ns) &&
                      ticks_to_ns(pool->rate, timeline->anchor, times[i].begin.ticks, &begin_ns);
        pass->begin_ns = begin_ns;
        pass->end_ns = pass->timed ? begin_ns + ns : 0;
        if (pass->timed)
            spans[timed++] = (struct tick_span){pass->begin_ns, pass->end_ns};

        if (pass->statistics && written && counts[i].available)
            read_counts(&frame->counts[queue * pool->desc.max_passes + i], &counts[i],
                        queries[i].target_pixels);
        else
            pass->statistics = NULL;
    }
    return timed;
}

static void read_passes(hiccup_vk_pool *pool, struct frame *frame)
{
    /* Vulkan promises one clock for all queues only with calibrated timestamps. */
    bool shared_clock = pool->vk.calibrate;
    struct timeline timeline = {0};
    uint32_t timed = 0, busy_queues = 0;
    for (uint32_t queue = 0; queue < pool->desc.queue_count; queue++) {
        timeline.chosen &= shared_clock;
        uint32_t count = read_queue(pool, frame, queue, &timeline, pool->spans + timed);
        timed += count;
        busy_queues += count > 0;
    }
    bool comparable = shared_clock || busy_queues <= 1;
    if (!comparable)
        pool_warn_once(pool, WARN_NOT_COMPARABLE);

    hiccup_vk_frame *result = &frame->result;
    result->passes = frame->passes;
    result->passes_left_out += frame->stray_passes;
    result->calibrated = timeline.calibrated;
    result->timed = comparable && timed && timed == result->pass_count && !result->passes_left_out;
    if (result->timed)
        result->gpu_ns = tick_spans_union_ns(pool->spans, timed);
}

static void finish(hiccup_vk_pool *pool, struct frame *frame)
{
    hiccup_vk_frame *result = &frame->result;
    frame->pending = false;
    if (frame == pool->recording)
        pool->recording = NULL;
    read_passes(pool, frame);
    result->barriers = frame->barriers;
    result->barrier_count = min_u32(frame->barriers_noted, pool->desc.max_barriers);
    result->barriers_left_out = frame->barriers_noted - result->barrier_count;
    result->redundant_barriers = frame->redundant_barriers;

    if (result->pass_count || result->passes_left_out || result->barrier_count)
        pool->finished_numbers[pool->finished_count++ % HICCUP_VK_HISTORY_FRAMES] = result->number;
    else
        frame->unpublished_id = 0;
}

/* Frames finish independently, so that one which was never submitted blocks no other. */
void results_collect(hiccup_vk_pool *pool)
{
    for (uint64_t number = pool->retired_number + 1; number <= pool->newest_number; number++) {
        struct frame *frame = frame_numbered(pool, number);
        if (frame->pending && gpu_is_done(pool, frame))
            finish(pool, frame);
        if (!frame->pending && frame->unpublished_id && publish_frame(frame))
            frame->unpublished_id = 0;
        if (!frame->pending && !frame->unpublished_id && number == pool->retired_number + 1)
            pool->retired_number = number;
    }
}

const hiccup_vk_frame *hiccup_vk_read(hiccup_vk_pool *pool)
{
    if (pool)
        results_collect(pool);
    return hiccup_vk_history(pool, 0);
}

const hiccup_vk_frame *hiccup_vk_history(const hiccup_vk_pool *pool, uint32_t age)
{
    if (!pool || age >= HICCUP_VK_HISTORY_FRAMES || age >= pool->finished_count)
        return NULL;
    uint64_t position = pool->finished_count - 1 - age;
    uint64_t number = pool->finished_numbers[position % HICCUP_VK_HISTORY_FRAMES];
    /* Unfinished frames use entries too, and may have overwritten this one. */
    const hiccup_vk_frame *result = &frame_numbered(pool, number)->result;
    return result->number == number ? result : NULL;
}

const hiccup_vk_frame *hiccup_vk_next_result(const hiccup_vk_pool *pool, uint64_t *cursor)
{
    if (!pool)
        return NULL;
    if (*cursor + HICCUP_VK_HISTORY_FRAMES < pool->finished_count)
        *cursor = pool->finished_count - HICCUP_VK_HISTORY_FRAMES;
    const hiccup_vk_frame *result = NULL;
    while (!result && *cursor < pool->finished_count)
        result = hiccup_vk_history(pool, (uint32_t)(pool->finished_count - ++*cursor));
    return result;
}
