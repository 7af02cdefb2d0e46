/* What the layer asks of a physical device. */
#include "client/layer/vulkan/layer.h"
#include "client/vulkan/physical.h"

/* Returns how many queues can be timed. */
static uint32_t find_queues(struct device *device, const struct instance *instance,
                            VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                            float period_ns)
{
    VkQueueFamilyProperties families[PHYSICAL_MAX_FAMILIES];
    uint32_t family_count = PHYSICAL_MAX_FAMILIES, queue_count = 0, fewest_bits = 64;
    instance->next.GetPhysicalDeviceQueueFamilyProperties(physical, &family_count, families);
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
        uint32_t family = info->pQueueCreateInfos[i].queueFamilyIndex;
        if (family >= family_count || !physical_can_time(&families[family], period_ns))
            continue;
        device->timed_families |= 1U << family;
        queue_count += info->pQueueCreateInfos[i].queueCount;
        if (families[family].timestampValidBits < fewest_bits)
            fewest_bits = families[family].timestampValidBits;
    }
    device->rate = tick_rate_of(fewest_bits, period_ns);
    return queue_count;
}

const char *hardware_query(struct device *device, const struct instance *instance,
                           VkPhysicalDevice physical, const VkDeviceCreateInfo *info)
{
    VkPhysicalDeviceProperties properties;
    instance->next.GetPhysicalDeviceProperties(physical, &properties);
    PFN_vkEnumerateDeviceExtensionProperties list =
        instance->next.EnumerateDeviceExtensionProperties;
    physical_describe(&device->context.description, physical, &properties, list,
                      instance->next.GetPhysicalDeviceProperties2);
    instance->next.GetPhysicalDeviceMemoryProperties(physical, &device->readback_device.memory);
    uint32_t queue_count =
        find_queues(device, instance, physical, info, properties.limits.timestampPeriod);
    const VkDeviceGroupDeviceCreateInfo *group =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    const char *unwanted = getenv(PROTO_LAYER_ENV_NO_GPU_TIMES);
    device->failed = !queue_count || (group && group->physicalDeviceCount > 1) ||
                     (unwanted && !strcmp(unwanted, "1"));

    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        device->shared_clock |=
            strstr(info->ppEnabledExtensionNames[i], "_calibrated_timestamps") != NULL;
    const char *extension = VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME;
    bool helps =
        !device->shared_clock && !device->failed && queue_count > 1 &&
        instance->next.GetPhysicalDeviceProperties2 &&
        physical_supports(list, physical, extension) &&
        ticks_can_calibrate(instance->next.GetPhysicalDeviceCalibrateableTimeDomainsEXT, physical);
    return helps ? extension : NULL;
}
