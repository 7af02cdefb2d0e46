/*
 * Times one batch. The GPU copies its timestamps to a readback buffer, which the layer polls.
 *
 * A timer's command buffers may still be pending when its result is in. SIMULTANEOUS_USE would
 * allow submitting them again, but RADV and ANV do not chain such buffers to the game's. So
 * finished timers are collected, and reused once a fence of our own has signalled behind them.
 */
#include <stdlib.h>

#include "client/layer/vulkan/layer.h"

/* Of one queue. */
#define MAX_RUNNING 512
#define MAX_TIMERS (4 * MAX_RUNNING)
#define MIN_TIMERS_PER_FENCE 32

struct timer_result {
    uint64_t ticks[2];
    proto_u32 done;
    uint32_t padding;
};

static struct timer_result *result_of(const struct batch_timer *timer)
{
    return (struct timer_result *)timer->queue->results.mapped + timer->index;
}

/* A failed call leaves its output undefined, so each handle is stored only on success. */
static bool create_objects(struct device *device, struct queue *queue)
{
    VkCommandPoolCreateInfo command_info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .queueFamilyIndex = queue->family,
    };
    VkCommandPool commands;
    if (device->next.CreateCommandPool(device->handle, &command_info, NULL, &commands) !=
        VK_SUCCESS)
        return false;
    queue->commands = commands;

    VkQueryPoolCreateInfo query_info = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = 2 * MAX_TIMERS,
    };
    VkQueryPool queries;
    if (device->next.CreateQueryPool(device->handle, &query_info, NULL, &queries) != VK_SUCCESS)
        return false;
    queue->queries = queries;

    VkFenceCreateInfo fence_info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence;
    if (device->next.CreateFence(device->handle, &fence_info, NULL, &fence) != VK_SUCCESS)
        return false;
    queue->fence = fence;
    return readback_create(&queue->results, &device->readback_device,
                           MAX_TIMERS * sizeof(struct timer_result)) == VK_SUCCESS;
}

static bool start_recording(struct device *device, const struct queue *queue, VkCommandBuffer *out)
{
    VkCommandBufferAllocateInfo allocate_info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = queue->commands,
        .commandBufferCount = 1,
    };
    VkCommandBufferBeginInfo begin_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    /* Layers below us find their state through the loader's data in the handle. */
    return device->next.AllocateCommandBuffers(device->handle, &allocate_info, out) == VK_SUCCESS &&
           device->set_loader_data(device->handle, *out) == VK_SUCCESS &&
           device->next.BeginCommandBuffer(*out, &begin_info) == VK_SUCCESS;
}

/* Makes later transfers wait for the stages in `after`, and makes writes visible to the host. */
static void barrier(struct device *device, VkCommandBuffer commands, VkPipelineStageFlags after)
{
    VkMemoryBarrier memory = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT,
    };
    device->next.CmdPipelineBarrier(commands, after,
                                    VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0,
                                    1, &memory, 0, NULL, 0, NULL);
}

/*
 * Both timestamps are at the bottom of the pipe. A batch's semaphores block only the stages in
 * their masks and later ones, so a timestamp at the top would count a vsync wait as GPU time.
 */
static bool record(struct device *device, struct batch_timer *timer)
{
    const struct queue *queue = timer->queue;
    const VkPipelineStageFlagBits bottom = VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
    uint32_t query = 2 * timer->index;
    VkDeviceSize offset = timer->index * sizeof(struct timer_result);

    if (!start_recording(device, queue, &timer->begin))
        return false;
    device->next.CmdResetQueryPool(timer->begin, queue->queries, query, 2);
    device->next.CmdWriteTimestamp(timer->begin, bottom, queue->queries, query);
    if (device->next.EndCommandBuffer(timer->begin) != VK_SUCCESS ||
        !start_recording(device, queue, &timer->end))
        return false;

    VkCommandBuffer end = timer->end;
    device->next.CmdWriteTimestamp(end, bottom, queue->queries, query + 1);
    barrier(device, end, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    device->next.CmdCopyQueryPoolResults(end, queue->queries, query, 2, queue->results.buffer,
                                         offset, sizeof(uint64_t),
                                         VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    barrier(device, end, VK_PIPELINE_STAGE_TRANSFER_BIT);
    device->next.CmdFillBuffer(end, queue->results.buffer,
                               offset + offsetof(struct timer_result, done), sizeof(uint32_t), 1);
    barrier(device, end, VK_PIPELINE_STAGE_TRANSFER_BIT);
    return device->next.EndCommandBuffer(end) == VK_SUCCESS;
}

static bool add_timer(struct device *device, struct queue *queue)
{
    if (!queue->commands && !create_objects(device, queue))
        return false;
    struct batch_timer *timer = malloc(sizeof *timer);
    if (!timer)
        return false;
    *timer = (struct batch_timer){.queue = queue, .index = queue->timer_count++};
    queue->idle = timer;
    return record(device, timer);
}

/* Returns false on failure. The list may stay empty. */
static bool refill_idle_list(struct device *device, struct queue *queue)
{
    if (queue->fenced && device->next.GetFenceStatus(device->handle, queue->fence) == VK_SUCCESS) {
        queue->idle = queue->fenced;
        queue->fenced = NULL;
        return device->next.ResetFences(device->handle, 1, &queue->fence) == VK_SUCCESS;
    }
    return queue->timer_count == MAX_TIMERS || add_timer(device, queue);
}

struct batch_timer *batch_timer_take(struct device *device, struct queue *queue)
{
    if (queue->running_count == MAX_RUNNING)
        return NULL;
    if (!device->failed && !queue->idle && !refill_idle_list(device, queue))
        device->failed = true;
    struct batch_timer *timer = device->failed ? NULL : queue->idle;
    if (timer) {
        queue->idle = timer->next;
        queue->running_count++;
        timer->next = NULL;
        proto_publish(&result_of(timer)->done, 0);
    }
    return timer;
}

bool batch_timer_read(const struct batch_timer *timer, uint64_t ticks[2])
{
    const struct timer_result *timer_result = result_of(timer);
    if (!proto_observe(&timer_result->done))
        return false;
    memcpy(ticks, timer_result->ticks, sizeof timer_result->ticks);
    return true;
}

void batch_timer_recycle(struct batch_timer *timer)
{
    struct queue *queue = timer->queue;
    timer->next = queue->finished;
    queue->finished = timer;
    queue->finished_count++;
    queue->running_count--;
}

bool batch_timer_needs_fence(struct queue *queue)
{
    if (queue->fenced || queue->finished_count < MIN_TIMERS_PER_FENCE)
        return false;
    queue->fenced = queue->finished;
    queue->finished = NULL;
    queue->finished_count = 0;
    return true;
}

static void free_list(struct batch_timer **list)
{
    for (struct batch_timer *timer; (timer = *list); free(timer))
        *list = timer->next;
}

void batch_timer_submit_fence(struct device *device, struct queue *queue)
{
    if (device->next.QueueSubmit(queue->handle, 0, NULL, queue->fence) == VK_SUCCESS)
        return;
    device->failed = true;
    free_list(&queue->fenced); /* so that nothing waits for the fence */
}

void batch_timer_free_all(struct device *device, struct queue *queue)
{
    /* The game has waited for all that came before the fence, so this is brief. */
    if (queue->fenced)
        device->next.WaitForFences(device->handle, 1, &queue->fence, VK_TRUE, NS_PER_S);
    free_list(&queue->idle);
    free_list(&queue->finished);
    free_list(&queue->fenced);
    if (!queue->commands)
        return;
    device->next.DestroyCommandPool(device->handle, queue->commands, NULL);
    device->next.DestroyQueryPool(device->handle, queue->queries, NULL);
    device->next.DestroyFence(device->handle, queue->fence, NULL);
    readback_destroy(&queue->results, &device->readback_device);
}
