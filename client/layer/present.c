/* Swapchains, and presenting to them. */
#include <stdlib.h>

#include "client/layer/layer.h"

VkResult hook_CreateSwapchainKHR(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
                                 const VkAllocationCallbacks *allocator, VkSwapchainKHR *out)
{
    struct device *device = device_of(handle);
    struct call call = call_enter();
    VkResult result = device->next.CreateSwapchainKHR(handle, info, allocator, out);
    call_leave(&call);
    struct swapchain *swapchain = result == VK_SUCCESS ? malloc(sizeof *swapchain) : NULL;
    if (swapchain) {
        layer_lock();
        *swapchain = (struct swapchain){*out, info->surface, info->imageExtent, info->presentMode,
                                        device->swapchains};
        device->swapchains = swapchain;
        layer_unlock();
    }
    return result;
}

/* The link that holds it, or the list's end. */
static struct swapchain **link_to(struct device *device, VkSwapchainKHR handle)
{
    struct swapchain **link = &device->swapchains;
    while (*link && (*link)->handle != handle)
        link = &(*link)->older;
    return link;
}

void hook_DestroySwapchainKHR(VkDevice handle, VkSwapchainKHR swapchain,
                              const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);
    layer_lock();
    struct swapchain **link = link_to(device, swapchain), *ours = *link;
    if (ours) {
        *link = ours->older;
        frames_forget_swapchain(ours);
    }
    layer_unlock();
    free(ours);
    struct call call = call_enter();
    device->next.DestroySwapchainKHR(handle, swapchain, allocator);
    call_leave(&call);
}

static void note_new_mode(struct swapchain *swapchain, const VkPresentInfoKHR *info, uint32_t index)
{
#ifdef VK_EXT_swapchain_maintenance1
    const VkSwapchainPresentModeInfoEXT *modes =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_SWAPCHAIN_PRESENT_MODE_INFO_EXT);
    if (modes)
        swapchain->mode = modes->pPresentModes[index];
#else
    (void)swapchain, (void)info, (void)index;
#endif
}

/* One call is one frame, however many windows it serves. */
static const struct swapchain *largest(struct device *device, const VkPresentInfoKHR *info)
{
    const struct swapchain *best = NULL;
    for (uint32_t i = 0; i < info->swapchainCount; i++) {
        struct swapchain *swapchain = *link_to(device, info->pSwapchains[i]);
        if (!swapchain)
            continue;
        note_new_mode(swapchain, info, i);
        if (!best || swapchain_area(swapchain) > swapchain_area(best))
            best = swapchain;
    }
    return best;
}

VkResult hook_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info)
{
    struct device *device = device_of(queue);
    layer_lock();
    const struct swapchain *swapchain = largest(device, info);
    layer_unlock();
    struct call call = call_enter_present(device, swapchain);
    VkResult result = device->next.QueuePresentKHR(queue, info);
    call_leave_wait(&call, device);
    return result;
}
