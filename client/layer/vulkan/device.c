/* Devices and their queues. */
#include <stdlib.h>

#include "client/layer/vulkan/layer.h"

static VkLayerDeviceCreateInfo *find_link(const VkDeviceCreateInfo *info, VkLayerFunction function)
{
    const VkLayerDeviceCreateInfo *link = (const void *)info;
    do
        link = chain_find(link->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    while (link && link->function != function);
    return (VkLayerDeviceCreateInfo *)link;
}

static bool create_with(const char *extension, const struct instance *instance,
                        VkPhysicalDevice physical, VkDeviceCreateInfo info,
                        const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    const char **names = calloc(info.enabledExtensionCount + 1, sizeof *names);
    if (!names)
        return false;
    for (uint32_t i = 0; i < info.enabledExtensionCount; i++)
        names[i] = info.ppEnabledExtensionNames[i];
    names[info.enabledExtensionCount++] = extension;
    info.ppEnabledExtensionNames = names;
    VkResult result = instance->next.CreateDevice(physical, &info, allocator, handle);
    free(names);
    return result == VK_SUCCESS;
}

VkResult hook_CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                           const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    const struct instance *instance = instance_of(physical);
    VkLayerDeviceCreateInfo *link = find_link(info, VK_LAYER_LINK_INFO);
    if (!instance || !link)
        return VK_ERROR_INITIALIZATION_FAILED;
    struct device *device = calloc(1, sizeof *device);
    if (!device || !(device->entry = registry_reserve(device))) {
        free(device);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    const char *extension = hardware_query(device, instance, physical, info);

    /* The layers below advance the link, so a second attempt must reset it. */
    const VkLayerDeviceLink *below = link->u.pLayerInfo;
    link->u.pLayerInfo = below->pNext;
    VkResult result = VK_SUCCESS;
    if (extension && create_with(extension, instance, physical, *info, allocator, handle)) {
        device->shared_clock = true;
    } else {
        link->u.pLayerInfo = below->pNext;
        result = instance->next.CreateDevice(physical, info, allocator, handle);
    }
    if (result != VK_SUCCESS) {
        registry_release(device->entry);
        free(device);
        return result;
    }

    PFN_vkGetDeviceProcAddr get = device->next.GetDeviceProcAddr = below->pfnNextGetDeviceProcAddr;
#define LOAD(name) device->next.name = (PFN_vk##name)get(*handle, "vk" #name);
    DEVICE_HOOKS(LOAD)
    DEVICE_CALLS(LOAD)
    const VkLayerDeviceCreateInfo *callback = find_link(info, VK_LOADER_DATA_CALLBACK);
    device->set_loader_data = callback ? callback->u.pfnSetDeviceLoaderData : NULL;
    if (!readback_load(&device->readback_device, *handle, get) || !device->set_loader_data)
        device->failed = true;
    device->context.creator_tid = threads_own_tid();
    device->handle = *handle;
    gpu_time_init(device);
    registry_bind(device->entry, *handle);
    return VK_SUCCESS;
}

void hook_DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    struct device *device = device_of(handle);
    registry_release(device->entry);

    layer_lock();
    frames_forget_context(&device->context);
    layer_unlock();
    /* Our command buffers are idle: they are inside batches that the game has waited for. */
    gpu_time_finish(device);
    for (struct queue *queue; (queue = device->queues); free(queue)) {
        device->queues = queue->next;
        batch_timer_free_all(device, queue);
        free(queue->scratch);
    }
    for (struct swapchain *swapchain; (swapchain = device->swapchains); swapchain_free(swapchain))
        device->swapchains = swapchain->next;
    device->next.DestroyDevice(handle, allocator);
    free(device);
}

struct queue *device_queue(const struct device *device, VkQueue handle)
{
    struct queue *queue = device->queues;
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

/* Queues are learnt from the game's calls, because only the game knows their creation flags. */
static void add_queue(struct device *device, VkQueue handle, uint32_t family)
{
    if (!handle || family >= 32 || !(device->timed_families >> family & 1) ||
        device_queue(device, handle))
        return;
    /* Two threads may both add the same queue. Lookups then find the newer one. */
    struct queue *queue = malloc(sizeof *queue);
    if (!queue) {
        device->failed = true;
        return;
    }
    *queue = (struct queue){.handle = handle, .family = family, .next = device->queues};
    while (!atomic_compare_exchange_weak(&device->queues, &queue->next, queue))
        continue;
}

void hook_GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue)
{
    struct device *device = device_of(handle);
    device->next.GetDeviceQueue(handle, family, index, queue);
    add_queue(device, *queue, family);
}

void hook_GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *queue)
{
    struct device *device = device_of(handle);
    device->next.GetDeviceQueue2(handle, info, queue);
    /* Skip a queue with unknown flags: they may let several threads use it at once. */
    if (!(info->flags & ~(VkFlags)VK_DEVICE_QUEUE_CREATE_PROTECTED_BIT))
        add_queue(device, *queue, info->queueFamilyIndex);
}
