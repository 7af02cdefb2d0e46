/* Computes a frame's GPU busy time from the timers of its batches. */
#include <hiccup.h>

#include "client/layer/vulkan/layer.h"
#include "proto/private.h"

/* Static, under the lock, because `spans` is too big for the stack of a game's thread. */
#define MAX_BATCHES 2048 /* of one frame */
static struct tick_span spans[MAX_BATCHES];

static struct device *device_with(struct gpu_context *context)
{
    return (struct device *)((char *)context - offsetof(struct device, context));
}

/* Makes the frame's batches so far count for no frame. */
static void drop(struct gpu_context *context, uint64_t frame)
{
    for (struct batch_timer *timer = device_with(context)->running; timer; timer = timer->next)
        if (timer->frame == frame)
            timer->frame = 0;
}

struct batch_timer *gpu_time_batch(struct device *device, struct queue *queue, uint64_t frame)
{
    if (device->incomplete_frame == frame)
        return NULL;
    struct batch_timer *timer = batch_timer_take(device, queue);
    if (!timer) {
        /* Report no GPU time for this frame, rather than one that misses a batch. */
        device->incomplete_frame = frame;
        drop(&device->context, frame);
        return NULL;
    }
    timer->frame = frame;
    *device->running_end = timer;
    device->running_end = &timer->next;
    return timer;
}

/* The busy time of the batches from `first` up to `end`, on `queue` or, if it is NULL, on all. */
static bool union_ns(const struct device *device, const struct batch_timer *first,
                     const struct batch_timer *end, const struct queue *queue, uint64_t *busy_ns)
{
    struct tick_anchor anchor = {.ns = PROTO_MAX_TIME_NS};
    size_t count = 0;
    for (const struct batch_timer *batch = first; batch != end; batch = batch->next) {
        uint64_t ticks[2], length_ns;
        if (queue && batch->queue != queue)
            continue;
        if (count == MAX_BATCHES || !batch_timer_read(batch, ticks))
            return false;
        if (count == 0)
            anchor.ticks = ticks[0];
        struct tick_span *span = &spans[count++];
        if (!ticks_to_ns(device->rate, anchor, ticks[0], &span->begin_ns) ||
            !ticks_elapsed(device->rate, ticks[0], ticks[1], &length_ns))
            return false;
        span->end_ns = span->begin_ns + length_ns;
    }
    *busy_ns = tick_spans_union_ns(spans, count);
    return true;
}

/* If the queues share no clock, the busiest queue's time is reported. */
static void report(const struct device *device, const struct batch_timer *first,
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
    uint64_t presented = hiccup_private_v1.last_frame(), ticks[2];
    struct batch_timer **link = &device->running;
    while (!device->failed && *link && (*link)->frame <= presented) {
        struct batch_timer *first = *link, **after = link;
        bool finished = true;
        for (; *after && (*after)->frame == first->frame; after = &(*after)->next)
            finished = finished && batch_timer_read(*after, ticks);
        if (finished) {
            report(device, first, *after);
            retire(device, link, *after);
        } else {
            link = after;
        }
    }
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
