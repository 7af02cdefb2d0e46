/* What the layer asks of a physical device. */
#include <stdio.h>
#include <stdlib.h>

#include "client/layer/layer.h"

#define MAX_FAMILIES 32

static bool supports(const struct instance *instance, VkPhysicalDevice physical, const char *name)
{
    uint32_t count = 0;
    instance->next.EnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
    VkExtensionProperties *all = calloc(count + 1, sizeof *all);
    bool found = false;
    if (all && instance->next.EnumerateDeviceExtensionProperties(physical, NULL, &count, all) >= 0)
        for (uint32_t i = 0; i < count && !found; i++)
            found = !strcmp(all[i].extensionName, name);
    free(all);
    return found;
}

static void describe(struct proto_layer_gpu *out, const struct instance *instance,
                     VkPhysicalDevice physical, const VkPhysicalDeviceProperties *properties)
{
    VkPhysicalDeviceDriverProperties driver = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 more = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver, {0}};
    if (instance->next.GetPhysicalDeviceProperties2 &&
        supports(instance, physical, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME))
        instance->next.GetPhysicalDeviceProperties2(physical, &more);

    memcpy(out->name, properties->deviceName, sizeof out->name);
    if (*driver.driverName)
        snprintf(out->driver, sizeof out->driver, "%.63s %.190s", driver.driverName,
                 driver.driverInfo);
    else
        snprintf(out->driver, sizeof out->driver, "0x%08x", properties->driverVersion);
}

static void find_memory(struct device *device, const struct instance *instance,
                        VkPhysicalDevice physical)
{
    const VkMemoryPropertyFlags coherent =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags harmless =
        VK_MEMORY_PROPERTY_HOST_CACHED_BIT | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    VkPhysicalDeviceMemoryProperties memory;
    instance->next.GetPhysicalDeviceMemoryProperties(physical, &memory);
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = memory.memoryTypes[i].propertyFlags;
        if ((flags & ~harmless) != coherent)
            continue;
        device->coherent_memory |= 1U << i;
        if (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
            device->cached_memory |= 1U << i;
    }
}

/* Returns how many queues can be timed. A transfer queue can neither reset nor copy a query. */
static uint32_t find_queues(struct device *device, const struct instance *instance,
                            VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                            float period_ns)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t family_count = MAX_FAMILIES, queue_count = 0, fewest_bits = 64;
    instance->next.GetPhysicalDeviceQueueFamilyProperties(physical, &family_count, families);
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
        uint32_t family = info->pQueueCreateInfos[i].queueFamilyIndex;
        if (family >= family_count || !families[family].timestampValidBits ||
            !(families[family].queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)))
            continue;
        device->timed_families |= 1U << family;
        queue_count += info->pQueueCreateInfos[i].queueCount;
        if (families[family].timestampValidBits < fewest_bits)
            fewest_bits = families[family].timestampValidBits;
    }
    device->rate = tick_rate_of(fewest_bits, period_ns);
    return queue_count;
}

const char *hardware_examine(struct device *device, const struct instance *instance,
                             VkPhysicalDevice physical, const VkDeviceCreateInfo *info)
{
    VkPhysicalDeviceProperties properties;
    instance->next.GetPhysicalDeviceProperties(physical, &properties);
    describe(&device->description, instance, physical, &properties);
    find_memory(device, instance, physical);
    uint32_t queue_count =
        find_queues(device, instance, physical, info, properties.limits.timestampPeriod);
    const VkDeviceGroupDeviceCreateInfo *group =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    device->failed = !device->rate.mask || (group && group->physicalDeviceCount > 1);

    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        device->one_clock |=
            strstr(info->ppEnabledExtensionNames[i], "_calibrated_timestamps") != NULL;
    const char *extension = VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME;
    bool helps =
        !device->one_clock && !device->failed && queue_count > 1 &&
        instance->next.GetPhysicalDeviceProperties2 && supports(instance, physical, extension) &&
        ticks_can_calibrate(instance->next.GetPhysicalDeviceCalibrateableTimeDomainsEXT, physical);
    return helps ? extension : NULL;
}
