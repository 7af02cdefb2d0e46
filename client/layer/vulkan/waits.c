/* The calls that are only timed: waits for the GPU or the display, and compiling pipelines. */
#include "client/layer/vulkan/layer.h"

/* The whole body of a hook. `handle` is its first argument. */
#define WAIT_AFTER(enter, name, handle, ...)                    \
    struct device *device = device_of(handle);                  \
    struct call call = enter();                                 \
    VkResult result = device->next.name(handle, ##__VA_ARGS__); \
    call_leave_wait(&call, &device->context);                   \
    return result
#define WAIT(...) WAIT_AFTER(call_enter_wait, __VA_ARGS__)
#define WAIT_FOR_DISPLAY(...) WAIT_AFTER(call_enter_display_wait, __VA_ARGS__)

#define COMPILE(name, count, handle, ...)                            \
    struct device *device = device_of(handle);                       \
    struct call call = call_enter_pipelines();                       \
    VkResult result = device->next.name(handle, __VA_ARGS__);        \
    call_leave_pipelines(&call, result == VK_SUCCESS ? (count) : 0); \
    return result

VkResult hook_AcquireNextImageKHR(VkDevice handle, VkSwapchainKHR swapchain, uint64_t timeout_ns,
                                  VkSemaphore semaphore, VkFence fence, uint32_t *index)
{
    WAIT_FOR_DISPLAY(AcquireNextImageKHR, handle, swapchain, timeout_ns, semaphore, fence, index);
}

VkResult hook_AcquireNextImage2KHR(VkDevice handle, const VkAcquireNextImageInfoKHR *info,
                                   uint32_t *index)
{
    WAIT_FOR_DISPLAY(AcquireNextImage2KHR, handle, info, index);
}

VkResult hook_WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 all,
                            uint64_t timeout_ns)
{
    WAIT(WaitForFences, handle, count, fences, all, timeout_ns);
}

VkResult hook_WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout_ns)
{
    WAIT(WaitSemaphores, handle, info, timeout_ns);
}

VkResult hook_WaitSemaphoresKHR(VkDevice handle, const VkSemaphoreWaitInfo *info,
                                uint64_t timeout_ns)
{
    WAIT(WaitSemaphoresKHR, handle, info, timeout_ns);
}

VkResult hook_WaitForPresentKHR(VkDevice handle, VkSwapchainKHR swapchain, uint64_t id,
                                uint64_t timeout_ns)
{
    WAIT_FOR_DISPLAY(WaitForPresentKHR, handle, swapchain, id, timeout_ns);
}

VkResult hook_WaitForPresent2KHR(VkDevice handle, VkSwapchainKHR swapchain,
                                 const VkPresentWait2InfoKHR *info)
{
    WAIT_FOR_DISPLAY(WaitForPresent2KHR, handle, swapchain, info);
}

VkResult hook_QueueWaitIdle(VkQueue queue)
{
    WAIT(QueueWaitIdle, queue);
}

VkResult hook_DeviceWaitIdle(VkDevice handle)
{
    WAIT(DeviceWaitIdle, handle);
}

VkResult hook_GetQueryPoolResults(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count,
                                  size_t size, void *data, VkDeviceSize stride,
                                  VkQueryResultFlags flags)
{
    /* Games poll hundreds of queries a frame, and timing each would cost more than the call. */
    if (!(flags & VK_QUERY_RESULT_WAIT_BIT))
        return device_of(handle)->next.GetQueryPoolResults(handle, pool, first, count, size, data,
                                                           stride, flags);
    WAIT(GetQueryPoolResults, handle, pool, first, count, size, data, stride, flags);
}

VkResult hook_BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info)
{
    pipelines_note_recording();
    return device_of(commands)->next.BeginCommandBuffer(commands, info);
}

VkResult hook_CreateGraphicsPipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                      const VkGraphicsPipelineCreateInfo *infos,
                                      const VkAllocationCallbacks *allocator, VkPipeline *out)
{
    COMPILE(CreateGraphicsPipelines, count, handle, cache, count, infos, allocator, out);
}

VkResult hook_CreateComputePipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                     const VkComputePipelineCreateInfo *infos,
                                     const VkAllocationCallbacks *allocator, VkPipeline *out)
{
    COMPILE(CreateComputePipelines, count, handle, cache, count, infos, allocator, out);
}

VkResult hook_CreateRayTracingPipelinesKHR(VkDevice handle, VkDeferredOperationKHR deferred,
                                           VkPipelineCache cache, uint32_t count,
                                           const VkRayTracingPipelineCreateInfoKHR *infos,
                                           const VkAllocationCallbacks *allocator, VkPipeline *out)
{
    COMPILE(CreateRayTracingPipelinesKHR, count, handle, deferred, cache, count, infos, allocator,
            out);
}
