/* Computes a frame's GPU busy time from the timers of its batches. */
#include <hiccup.h>

#include "client/layer/vulkan/layer.h"
#include "proto/private.h"

/* A holder that has a core needs far less than this. One that has none can take half a second. */
#define LOCK_PATIENCE_NS 100000

static struct device *device_with(struct gpu_context *context)
{
    return (struct device *)((char *)context - offsetof(struct device, context));
}

/* Such a frame gets no GPU time, rather than one that misses a batch. */
static void mark_incomplete(struct device *device, uint64_t frame)
{
    if (frame)
        device->incomplete_frames[frame % INCOMPLETE_FRAMES] = frame;
}

static bool is_incomplete(const struct device *device, uint64_t frame)
{
    return device->incomplete_frames[frame % INCOMPLETE_FRAMES] == frame;
}

static bool take_lock(struct device *device)
{
    return !atomic_flag_test_and_set_explicit(&device->timers_locked, memory_order_acquire);
}

bool gpu_time_try_lock(struct device *device)
{
    if (take_lock(device))
        return true;
    uint64_t frame = frames_id_to_time(&device->context), start_ns = clock_ns(CLOCK_MONOTONIC);
    while (!is_incomplete(device, frame) && clock_ns(CLOCK_MONOTONIC) - start_ns < LOCK_PATIENCE_NS)
        if (take_lock(device))
            return true;
    mark_incomplete(device, frames_id_to_time(&device->context));
    return false;
}

void gpu_time_unlock(struct device *device)
{
    atomic_flag_clear_explicit(&device->timers_locked, memory_order_release);
}

/* Makes the frame's batches so far count for no frame. */
static void drop(struct gpu_context *context, uint64_t frame)
{
    struct device *device = device_with(context);
    if (!gpu_time_try_lock(device))
        return;
    for (struct batch_timer *timer = device->running; timer; timer = timer->next)
        if (timer->frame == frame)
            timer->frame = 0;
    gpu_time_unlock(device);
}

struct batch_timer *gpu_time_batch(struct device *device, struct queue *queue, uint64_t frame)
{
    struct batch_timer *timer =
        is_incomplete(device, frame) ? NULL : batch_timer_take(device, queue);
    if (!timer) {
        mark_incomplete(device, frame);
        return NULL;
    }
    timer->frame = frame;
    *device->running_end = timer;
    device->running_end = &timer->next;
    return timer;
}

/* The busy time of the batches from `first` up to `end`, on `queue` or, if it is NULL, on all. */
static bool union_ns(struct device *device, const struct batch_timer *first,
                     const struct batch_timer *end, const struct queue *queue, uint64_t *busy_ns)
{
    struct tick_anchor anchor = {.ns = PROTO_MAX_TIME_NS};
    size_t count = 0;
    for (const struct batch_timer *batch = first; batch != end; batch = batch->next) {
        uint64_t ticks[2], length_ns;
        if (queue && batch->queue != queue)
            continue;
        if (count == MAX_FRAME_BATCHES || !batch_timer_read(batch, ticks))
            return false;
        if (count == 0)
            anchor.ticks = ticks[0];
        struct tick_span *span = &device->spans[count++];
        if (!ticks_to_ns(device->rate, anchor, ticks[0], &span->begin_ns) ||
            !ticks_elapsed(device->rate, ticks[0], ticks[1], &length_ns))
            return false;
        span->end_ns = span->begin_ns + length_ns;
    }
    *busy_ns = tick_spans_union_ns(device->spans, count);
    return true;
}

/* If the queues share no clock, the busiest queue's time is reported. */
static void report(struct device *device, const struct batch_timer *first,
                   const struct batch_timer *end)
{
    uint64_t most_ns = 0, busy_ns;
    for (const struct queue *queue = device->queues; queue; queue = queue->next) {
        if (!union_ns(device, first, end, device->shared_clock ? NULL : queue, &busy_ns))
            return;
        if (busy_ns > most_ns)
            most_ns = busy_ns;
        if (device->shared_clock)
            break;
    }
    hiccup_frame_gpu(first->frame, most_ns);
}

/* Recycles the running timers from `*link` up to `end`. */
static void retire(struct device *device, struct batch_timer **link, const struct batch_timer *end)
{
    while (*link != end) {
        struct batch_timer *timer = *link;
        *link = timer->next;
        batch_timer_recycle(timer);
    }
    if (!end)
        device->running_end = link;
}

/* Reports the presented frames whose batches have all finished. It never waits. */
static void collect(struct gpu_context *context)
{
    struct device *device = device_with(context);
    if (!take_lock(device))
        return;
    uint64_t presented = hiccup_private_v1.last_frame(), ticks[2];
    struct batch_timer **link = &device->running;
    while (!device->failed && *link && (*link)->frame <= presented) {
        struct batch_timer *first = *link, **after = link;
        bool finished = true;
        for (; *after && (*after)->frame == first->frame; after = &(*after)->next)
            finished = finished && batch_timer_read(*after, ticks);
        if (finished) {
            if (!is_incomplete(device, first->frame))
                report(device, first, *after);
            retire(device, link, *after);
        } else {
            link = after;
        }
    }
    gpu_time_unlock(device);
}

void gpu_time_init(struct device *device)
{
    device->context.collect_gpu_times = collect;
    device->context.drop_gpu_time = drop;
    device->running_end = &device->running;
}

void gpu_time_finish(struct device *device)
{
    collect(&device->context);
    retire(device, &device->running, NULL);
}
