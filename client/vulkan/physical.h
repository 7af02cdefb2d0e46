/* What the timer pool and the layer both ask of a physical device. */
#ifndef CLIENT_VULKAN_PHYSICAL_H
#define CLIENT_VULKAN_PHYSICAL_H

#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan_core.h>

#include "proto/gpu.h"

/* Queue families beyond this many are not timed. */
#define PHYSICAL_MAX_FAMILIES 32U

static inline bool physical_supports(PFN_vkEnumerateDeviceExtensionProperties list,
                                     VkPhysicalDevice physical, const char *extension)
{
    uint32_t count = 0;
    if (list(physical, NULL, &count, NULL) != VK_SUCCESS || !count)
        return false;
    VkExtensionProperties *all = calloc(count, sizeof *all);
    bool found = false;
    if (all && list(physical, NULL, &count, all) >= 0)
        for (uint32_t i = 0; i < count && !found; i++)
            found = strcmp(all[i].extensionName, extension) == 0;
    free(all);
    return found;
}

/* `get_properties2` is NULL on an instance that lacks it. */
static inline void physical_describe(struct proto_gpu_device *out, VkPhysicalDevice physical,
                                     const VkPhysicalDeviceProperties *properties,
                                     PFN_vkEnumerateDeviceExtensionProperties list,
                                     PFN_vkGetPhysicalDeviceProperties2 get_properties2)
{
    VkPhysicalDeviceDriverProperties driver = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 chain = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                         .pNext = &driver};
    if (get_properties2 &&
        (properties->apiVersion >= VK_API_VERSION_1_2 ||
         physical_supports(list, physical, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)))
        get_properties2(physical, &chain);

    snprintf(out->name, sizeof out->name, "%s", properties->deviceName);
    /* Each vendor packs driverVersion in its own way, so it stays a number. */
    if (*driver.driverName)
        snprintf(out->driver, sizeof out->driver, "%.63s %.190s", driver.driverName,
                 driver.driverInfo);
    else
        snprintf(out->driver, sizeof out->driver, "0x%08x", properties->driverVersion);
}

/* A queue for transfers alone can neither reset queries nor copy their results. */
static inline bool physical_can_time(const VkQueueFamilyProperties *family, float period_ns)
{
    return family->timestampValidBits && period_ns > 0 &&
           family->queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT);
}

#endif
