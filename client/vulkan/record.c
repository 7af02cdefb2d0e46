/* The commands that the pool puts into the engine's command buffers. */
#include "client/vulkan/pool.h"

/*
 * Both of a pass's timestamps wait for all earlier work. One at the top of the pipe would also
 * count the end of the pass before, and the wait for a swapchain image.
 */
#define TIMESTAMP_STAGE VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT

/* A handle includes its frame's number, so that a stale one ends no pass. It is never 0. */
static uint32_t handle_of(const struct frame *frame, uint32_t position)
{
    return (uint32_t)frame->result.number << 16 | (position + 1);
}

static uint32_t position_of(uint32_t handle)
{
    return (handle & 0xffff) - 1;
}

/* The index of a pass among its queue's passes in all slots. */
static uint32_t query_of(const hiccup_vk_pool *pool, const struct frame *frame, uint32_t index)
{
    return frame->slot * pool->desc.max_passes + index;
}

static struct queue_part *find_part(hiccup_vk_pool *pool, uint32_t queue)
{
    return pool && pool->recording && queue < pool->desc.queue_count
               ? &pool->recording->parts[queue]
               : NULL;
}

static void write_mark(const hiccup_vk_pool *pool, const struct queue *queue, VkCommandBuffer cmd,
                       size_t member)
{
    const struct frame *frame = pool->recording;
    pool->vk.CmdFillBuffer(cmd, queue->readback.buffer, marks_offset(pool, frame->slot) + member,
                           sizeof(uint32_t), frame_mark(frame));
}

void hiccup_vk_reset(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd)
{
    struct queue_part *part = find_part(pool, queue);
    if (!part || part->state != PART_IDLE)
        return;
    const struct queue *target = &pool->queues[queue];
    uint32_t first = query_of(pool, pool->recording, 0), count = pool->desc.max_passes;
    if (target->timestamps) {
        pool->vk.CmdResetQueryPool(cmd, target->timestamps, 2 * first, 2 * count);
        /* This mark shows that the reset ran, so the queries hold no older frame's times. */
        write_mark(pool, target, cmd, offsetof(struct gpu_marks, reset));
    }
    if (target->statistics && pool->recording->statistics) {
        pool->vk.CmdResetQueryPool(cmd, target->statistics, first, count);
        memset(&target->queries[first], 0, count * sizeof *target->queries);
    }
    atomic_store_explicit(&part->state, PART_OPEN, memory_order_release);
}

uint32_t hiccup_vk_begin(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd,
                         const char *name)
{
    if (!pool)
        return 0;
    struct frame *frame = pool->recording;
    struct queue_part *part = find_part(pool, queue);
    if (!part || part->state != PART_OPEN) {
        if (frame)
            frame->stray_passes++;
        pool_warn_once(pool, WARN_NOT_RESET);
        return 0;
    }
    uint32_t index = atomic_fetch_add_explicit(&part->begun, 1, memory_order_relaxed);
    if (index >= pool->desc.max_passes) {
        pool_warn_once(pool, WARN_TOO_MANY_PASSES);
        return 0;
    }

    uint32_t position = queue * pool->desc.max_passes + index;
    hiccup_vk_pass *pass = &frame->passes[position];
    name_copy(pass->name, name);
    pass->handle = handle_of(frame, position);
    pass->queue = (uint16_t)queue;
    pass->timed = false;
    pass->statistics = NULL;

    VkQueryPool timestamps = pool->queues[queue].timestamps;
    if (timestamps)
        pool->vk.CmdWriteTimestamp(cmd, TIMESTAMP_STAGE, timestamps,
                                   2 * query_of(pool, frame, index));
    else
        pool_warn_once(pool, WARN_NO_TIMESTAMPS);
    return pass->handle;
}

/* The pass of the frame being recorded that has this handle, or NULL. */
static hiccup_vk_pass *find_pass(const hiccup_vk_pool *pool, uint32_t handle)
{
    uint32_t position = position_of(handle);
    if (!pool || !pool->recording || handle != handle_of(pool->recording, position) ||
        position >= pool->desc.queue_count * pool->desc.max_passes)
        return NULL;
    hiccup_vk_pass *pass = &pool->recording->passes[position];
    return pass->handle == handle ? pass : NULL;
}

uint32_t hiccup_vk_begin_graphics(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd,
                                  const char *name, VkExtent2D target, bool secondaries)
{
    uint32_t handle = hiccup_vk_begin(pool, queue, cmd, name);
    if (!handle || !pool->recording->statistics)
        return handle;
    VkQueryPool statistics = pool->queues[queue].statistics;
    if (!statistics || (secondaries && !pool->inherits_queries)) {
        pool_warn_once(pool, statistics ? WARN_NO_INHERITED_QUERIES : WARN_NO_STATISTICS);
        return handle;
    }

    /* A command buffer allows one active statistics query, so the outermost pass gets it. */
    uint32_t position = position_of(handle), index = position - queue * pool->desc.max_passes;
    uint32_t first = query_of(pool, pool->recording, 0);
    struct statistics_query *queries = &pool->queues[queue].queries[first];
    for (uint32_t i = 0; i < index; i++)
        if (queries[i].active_in == cmd)
            return handle;

    queries[index].active_in = cmd;
    queries[index].target_pixels = (uint64_t)target.width * target.height;
    pool->recording->passes[position].statistics = &pool->recording->counts[position];
    pool->vk.CmdBeginQuery(cmd, statistics, first + index, 0);
    return handle;
}

VkQueryPipelineStatisticFlags hiccup_vk_inherited_statistics(const hiccup_vk_pool *pool)
{
    return pool && pool->inherits_queries ? STATISTIC_BITS : 0;
}

void hiccup_vk_end(hiccup_vk_pool *pool, VkCommandBuffer cmd, uint32_t pass)
{
    hiccup_vk_pass *ending = find_pass(pool, pass);
    if (!ending || ending->timed)
        return;
    const struct queue *queue = &pool->queues[ending->queue];
    uint32_t index = position_of(pass) - ending->queue * pool->desc.max_passes;
    uint32_t query = query_of(pool, pool->recording, index);
    if (ending->statistics && queue->queries[query].active_in) {
        pool->vk.CmdEndQuery(cmd, queue->statistics, query);
        queue->queries[query].active_in = NULL;
    }
    if (queue->timestamps && pool->recording->parts[ending->queue].state == PART_OPEN) {
        ending->timed = true;
        pool->vk.CmdWriteTimestamp(cmd, TIMESTAMP_STAGE, queue->timestamps, 2 * query + 1);
    }
}

/* Makes our later transfers wait for `stages`, and makes their writes visible to the host. */
static void transfer_barrier(const hiccup_vk_pool *pool, VkCommandBuffer cmd,
                             VkPipelineStageFlags stages)
{
    static const VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT,
    };
    pool->vk.CmdPipelineBarrier(cmd, stages,
                                VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                                &barrier, 0, NULL, 0, NULL);
}

static bool was_recorded(const hiccup_vk_pass *pass, bool counts)
{
    return pass->timed && (!counts || pass->statistics);
}

/*
 * Copies the times or the counts of each run of passes that have them. With the WAIT bit, the GPU
 * would hang on a pass whose command buffer was skipped.
 */
static void copy_results(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd, bool counts)
{
    const struct frame *frame = pool->recording;
    const struct queue *source = &pool->queues[queue];
    const hiccup_vk_pass *passes = &frame->passes[queue * pool->desc.max_passes];
    uint32_t pass_count = part_pass_count(pool, &frame->parts[queue]);
    uint32_t per_pass = counts ? 1 : 2;
    size_t stride = counts ? sizeof(struct gpu_counts) : sizeof(struct gpu_timestamp);
    size_t offset = counts ? counts_offset(pool, frame->slot) : times_offset(pool, frame->slot);

    for (uint32_t first = 0, end = 0; first < pass_count; first = ++end) {
        while (end < pass_count && was_recorded(&passes[end], counts))
            end++;
        if (end < pass_count && !counts)
            pool_warn_once(pool, WARN_NOT_ENDED);
        if (end > first)
            pool->vk.CmdCopyQueryPoolResults(
                cmd, counts ? source->statistics : source->timestamps,
                query_of(pool, frame, first) * per_pass, (end - first) * per_pass,
                source->readback.buffer, offset + stride * per_pass * first, stride,
                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);
    }
}

void hiccup_vk_resolve(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd)
{
    struct queue_part *part = find_part(pool, queue);
    if (!part || part->state != PART_OPEN)
        return;
    atomic_store_explicit(&part->state, PART_RESOLVED, memory_order_release);
    const struct queue *source = &pool->queues[queue];
    if (!source->timestamps)
        return;

    /* Needed even without passes: it orders this slot's next mark after this frame's. */
    transfer_barrier(pool, cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    if (!part->begun)
        return;
    copy_results(pool, queue, cmd, false);
    if (pool->recording->statistics)
        copy_results(pool, queue, cmd, true);
    transfer_barrier(pool, cmd, VK_PIPELINE_STAGE_TRANSFER_BIT);
    write_mark(pool, source, cmd, offsetof(struct gpu_marks, resolved));
    transfer_barrier(pool, cmd, VK_PIPELINE_STAGE_TRANSFER_BIT);
}
