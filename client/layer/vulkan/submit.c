/*
 * Inserts a timer into each of the game's batches. Inside a batch, it starts after the batch's
 * semaphore waits, which a separate submission would not.
 */
#include <stdlib.h>

#include "client/layer/vulkan/layer.h"

/* The state for submitting a timed copy. If `copy` is NULL, the original is submitted. */
struct timing {
    struct device *device;
    struct queue *queue;
    uint64_t frame;
    void *copy;
};

/* If the result has a `copy`, the caller holds the timers' lock. */
static struct timing prepare(struct device *device, VkQueue handle, size_t size)
{
    struct queue *queue = device_queue(device, handle);
    struct timing timing = {.device = device, .queue = queue};
    if (!queue || device->failed || !frames_id_to_time(&device->context))
        return timing;
    if (size > queue->scratch_size) {
        free(queue->scratch);
        queue->scratch = malloc(2 * size);
        queue->scratch_size = queue->scratch ? 2 * size : 0;
        if (!queue->scratch)
            device->failed = true;
    }
    if (!queue->scratch || !gpu_time_try_lock(device))
        return timing;
    /* Ask again under the lock, so that no batch joins a frame whose time has been reported. */
    timing.frame = frames_id_to_time(&device->context);
    if (timing.frame)
        timing.copy = queue->scratch;
    else
        gpu_time_unlock(device);
    return timing;
}

/* Vulkan lets us use the queue only within the game's own call on it. */
static void unlock_and_fence(const struct timing *timing)
{
    bool needs_fence = !timing->device->failed && batch_timer_needs_fence(timing->queue);
    gpu_time_unlock(timing->device);
    if (needs_fence)
        batch_timer_submit_fence(timing->device, timing->queue);
}

/*
 * Whether to resubmit without timers: they may have caused an out-of-memory error, which has no
 * side effects. Any error ends GPU timing, because the timers taken may never finish.
 */
static bool should_resubmit(const struct timing *timing, VkResult result)
{
    if (result == VK_SUCCESS)
        return false;
    timing->device->failed = true;
    return result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

/* Protected batches allow no queries, and a device group's need a mask per command buffer. */
static bool can_time(const VkSubmitInfo *batch)
{
    const VkProtectedSubmitInfo *protection =
        chain_find(batch->pNext, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
    return batch->commandBufferCount && !(protection && protection->protectedSubmit) &&
           !chain_find(batch->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO);
}

static void copy_timed(const struct timing *timing, uint32_t count, const VkSubmitInfo *batches)
{
    VkSubmitInfo *copies = timing->copy;
    VkCommandBuffer *buffers = (VkCommandBuffer *)&copies[count];
    for (uint32_t i = 0; i < count; i++) {
        copies[i] = batches[i];
        const struct batch_timer *timer =
            can_time(&batches[i]) ? gpu_time_batch(timing->device, timing->queue, timing->frame)
                                  : NULL;
        if (!timer)
            continue;
        copies[i].pCommandBuffers = buffers;
        copies[i].commandBufferCount += 2;
        *buffers++ = timer->begin;
        for (uint32_t j = 0; j < batches[i].commandBufferCount; j++)
            *buffers++ = batches[i].pCommandBuffers[j];
        *buffers++ = timer->end;
    }
}

VkResult hook_QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
    struct device *device = device_of(queue);
    struct call call = call_enter();
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++)
        size += sizeof *batches + (batches[i].commandBufferCount + 2) * sizeof(VkCommandBuffer);
    struct timing timing = prepare(device, queue, size);
    if (timing.copy) {
        copy_timed(&timing, count, batches);
        unlock_and_fence(&timing);
    }

    PFN_vkQueueSubmit submit = device->next.QueueSubmit;
    VkResult result = submit(queue, count, timing.copy ? timing.copy : batches, fence);
    if (timing.copy && should_resubmit(&timing, result))
        result = submit(queue, count, batches, fence);
    call_leave(&call);
    return result;
}

static VkCommandBufferSubmitInfo info_for(VkCommandBuffer buffer)
{
    return (VkCommandBufferSubmitInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                       .commandBuffer = buffer};
}

static void copy_timed2(const struct timing *timing, uint32_t count, const VkSubmitInfo2 *batches)
{
    VkSubmitInfo2 *copies = timing->copy;
    VkCommandBufferSubmitInfo *infos = (VkCommandBufferSubmitInfo *)&copies[count];
    for (uint32_t i = 0; i < count; i++) {
        copies[i] = batches[i];
        if (!batches[i].commandBufferInfoCount || batches[i].flags & VK_SUBMIT_PROTECTED_BIT)
            continue;
        const struct batch_timer *timer =
            gpu_time_batch(timing->device, timing->queue, timing->frame);
        if (!timer)
            continue;
        copies[i].pCommandBufferInfos = infos;
        copies[i].commandBufferInfoCount += 2;
        *infos++ = info_for(timer->begin);
        for (uint32_t j = 0; j < batches[i].commandBufferInfoCount; j++)
            *infos++ = batches[i].pCommandBufferInfos[j];
        *infos++ = info_for(timer->end);
    }
}

static VkResult submit2(struct device *device, PFN_vkQueueSubmit2 submit, VkQueue queue,
                        uint32_t count, const VkSubmitInfo2 *batches, VkFence fence)
{
    struct call call = call_enter();
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++)
        size += sizeof *batches +
                (batches[i].commandBufferInfoCount + 2) * sizeof(VkCommandBufferSubmitInfo);
    struct timing timing = prepare(device, queue, size);
    if (timing.copy) {
        copy_timed2(&timing, count, batches);
        unlock_and_fence(&timing);
    }

    VkResult result = submit(queue, count, timing.copy ? timing.copy : batches, fence);
    if (timing.copy && should_resubmit(&timing, result))
        result = submit(queue, count, batches, fence);
    call_leave(&call);
    return result;
}

VkResult hook_QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches,
                           VkFence fence)
{
    struct device *device = device_of(queue);
    return submit2(device, device->next.QueueSubmit2, queue, count, batches, fence);
}

VkResult hook_QueueSubmit2KHR(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches,
                              VkFence fence)
{
    struct device *device = device_of(queue);
    return submit2(device, device->next.QueueSubmit2KHR, queue, count, batches, fence);
}
