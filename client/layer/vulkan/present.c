/* Swapchains, and presenting to them. */
#include <stdlib.h>

#include "client/layer/suspend.h"
#include "client/layer/vulkan/layer.h"

static void suspend_opengl(bool suspend)
{
    if (hiccup_opengl_suspend_v1)
        hiccup_opengl_suspend_v1(suspend);
}

void swapchain_free(struct swapchain *swapchain)
{
    if (swapchain)
        suspend_opengl(false);
    free(swapchain);
}

VkResult hook_CreateSwapchainKHR(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
                                 const VkAllocationCallbacks *allocator, VkSwapchainKHR *out)
{
    struct device *device = device_of(handle);
    struct call call = call_enter_display_wait();
    VkResult result = device->next.CreateSwapchainKHR(handle, info, allocator, out);
    call_leave(&call);
    struct swapchain *swapchain = result == VK_SUCCESS ? malloc(sizeof *swapchain) : NULL;
    if (swapchain) {
        struct window window = {&device->context, (uint64_t)info->surface, info->imageExtent.width,
                                info->imageExtent.height, (uint32_t)info->presentMode};
        layer_lock();
        *swapchain = (struct swapchain){*out, window, device->swapchains};
        device->swapchains = swapchain;
        layer_unlock();
        suspend_opengl(true);
    }
    return result;
}

/* The list pointer that points to this swapchain, or the list's last, which is NULL. */
static struct swapchain **link_to(struct device *device, VkSwapchainKHR handle)
{
    struct swapchain **link = &device->swapchains;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

void hook_DestroySwapchainKHR(VkDevice handle, VkSwapchainKHR swapchain,
                              const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);
    layer_lock();
    struct swapchain **link = link_to(device, swapchain), *ours = *link;
    if (ours) {
        *link = ours->next;
        frames_forget_window(&ours->window);
    }
    layer_unlock();
    swapchain_free(ours);
    struct call call = call_enter_display_wait();
    device->next.DestroySwapchainKHR(handle, swapchain, allocator);
    call_leave(&call);
}

static void update_present_mode(struct window *window, const VkPresentInfoKHR *info, uint32_t index)
{
#ifdef VK_EXT_swapchain_maintenance1
    const VkSwapchainPresentModeInfoEXT *modes =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_SWAPCHAIN_PRESENT_MODE_INFO_EXT);
    if (modes)
        window->present_mode = (uint32_t)modes->pPresentModes[index];
#else
    (void)window, (void)info, (void)index;
#endif
}

/* One present is one frame, however many windows it updates. The largest stands for them. */
static const struct window *largest(struct device *device, const VkPresentInfoKHR *info)
{
    const struct window *best = NULL;
    for (uint32_t i = 0; i < info->swapchainCount; i++) {
        struct swapchain *swapchain = *link_to(device, info->pSwapchains[i]);
        if (!swapchain)
            continue;
        update_present_mode(&swapchain->window, info, i);
        if (!best || window_area(&swapchain->window) > window_area(best))
            best = &swapchain->window;
    }
    return best;
}

VkResult hook_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info)
{
    struct device *device = device_of(queue);
    layer_lock();
    const struct window *window = largest(device, info);
    layer_unlock();
    struct call call = call_enter_present(window);
    VkResult result = device->next.QueuePresentKHR(queue, info);
    call_leave_wait(&call, &device->context);
    return result;
}
