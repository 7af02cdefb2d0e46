/* What the device can do, and the pool's objects on it. */
#include "client/vulkan/pool.h"

#include "client/vulkan/physical.h"

#define INSTANCE_FUNCTION(pool, name) \
    ((PFN_##name)(pool)->desc.get_instance_proc_addr((pool)->desc.instance, #name))

/* A Vulkan 1.1 function or, on a 1.0 instance, its KHR alias. NULL if that is not enabled. */
#define PROMOTED_FUNCTION(pool, name)                                               \
    ((pool)->desc.api_version >= VK_API_VERSION_1_1 ? INSTANCE_FUNCTION(pool, name) \
                                                    : INSTANCE_FUNCTION(pool, name##KHR))

/* A device has an extension's functions only if the engine enabled it. */
static void load_calibration(hiccup_vk_pool *pool, PFN_vkGetDeviceProcAddr get)
{
    static const char *const names[][2] = {
        {"vkGetCalibratedTimestampsKHR", "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR"},
        {"vkGetCalibratedTimestampsEXT", "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT"},
    };
    const hiccup_vk_desc *desc = &pool->desc;
    for (size_t i = 0; i < COUNT_OF(names) && !pool->vk.calibrate; i++) {
        PFN_vkVoidFunction calibrate = get(desc->device, names[i][0]);
        PFN_vkVoidFunction list = desc->get_instance_proc_addr(desc->instance, names[i][1]);
        if (calibrate &&
            ticks_can_calibrate((PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)list,
                                desc->physical_device))
            pool->vk.calibrate = (PFN_vkGetCalibratedTimestampsEXT)calibrate;
    }
}

static bool load_functions(hiccup_vk_pool *pool)
{
    PFN_vkGetDeviceProcAddr get = INSTANCE_FUNCTION(pool, vkGetDeviceProcAddr);
    if (!get || !readback_load(&pool->readback_device, pool->desc.device, get))
        return false;
#define LOAD(name)                                                    \
    pool->vk.name = (PFN_vk##name)get(pool->desc.device, "vk" #name); \
    if (!pool->vk.name)                                               \
        return false;
    DEVICE_FUNCTIONS(LOAD)
#undef LOAD
    load_calibration(pool, get);
    if (physical_supports(INSTANCE_FUNCTION(pool, vkEnumerateDeviceExtensionProperties),
                          pool->desc.physical_device, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
        pool->vk.query_budget = PROMOTED_FUNCTION(pool, vkGetPhysicalDeviceMemoryProperties2);
    return true;
}

/* A call that fails may leave anything in its output, so the handle is kept only on success. */
static VkResult create_queries(const hiccup_vk_pool *pool, VkQueryType type, VkQueryPool *out)
{
    bool timestamps = type == VK_QUERY_TYPE_TIMESTAMP;
    VkQueryPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = type,
        .queryCount = pool->slot_count * pool->desc.max_passes * (timestamps ? 2 : 1),
        .pipelineStatistics = timestamps ? 0 : STATISTIC_BITS,
    };
    VkQueryPool queries;
    VkResult result =
        pool->vk.CreateQueryPool(pool->desc.device, &info, pool->desc.allocator, &queries);
    if (result == VK_SUCCESS)
        *out = queries;
    return result;
}

static VkResult open_queue(const hiccup_vk_pool *pool, struct queue *queue, VkQueueFlags flags)
{
    const VkPhysicalDeviceFeatures *features = pool->desc.enabled_features;
    VkResult result = readback_create(&queue->readback, &pool->readback_device,
                                      marks_offset(pool, pool->slot_count));
    if (result == VK_SUCCESS)
        result = create_queries(pool, VK_QUERY_TYPE_TIMESTAMP, &queue->timestamps);
    if (result == VK_SUCCESS && flags & VK_QUEUE_GRAPHICS_BIT && features &&
        features->pipelineStatisticsQuery)
        result = create_queries(pool, VK_QUERY_TYPE_PIPELINE_STATISTICS, &queue->statistics);
    return result;
}

static int open_queues(hiccup_vk_pool *pool, float period_ns)
{
    const hiccup_vk_desc *desc = &pool->desc;
    VkQueueFamilyProperties families[PHYSICAL_MAX_FAMILIES];
    uint32_t family_count = PHYSICAL_MAX_FAMILIES, fewest_bits = 64;
    INSTANCE_FUNCTION(pool, vkGetPhysicalDeviceQueueFamilyProperties)
    (desc->physical_device, &family_count, families);

    for (uint32_t i = 0; i < desc->queue_count; i++) {
        if (desc->queue_families[i] >= family_count) {
            pool_warn(desc, "queue_families names a family that the device does not have");
            return -EINVAL;
        }
        const VkQueueFamilyProperties *family = &families[desc->queue_families[i]];
        if (!physical_can_time(family, period_ns))
            continue;
        fewest_bits = min_u32(fewest_bits, family->timestampValidBits);

        VkResult result = open_queue(pool, &pool->queues[i], family->queueFlags);
        if (result != VK_SUCCESS) {
            char message[80];
            snprintf(message, sizeof message, "no queries or buffer for the pool: VkResult %d",
                     result);
            pool_warn(desc, message);
            return result == VK_ERROR_OUT_OF_HOST_MEMORY ? -ENOMEM : -EIO;
        }
    }
    pool->rate = tick_rate_of(fewest_bits, period_ns);
    return 0;
}

int device_open(hiccup_vk_pool *pool)
{
    if (!load_functions(pool)) {
        pool_warn(&pool->desc, "get_instance_proc_addr does not give Vulkan 1.0's functions");
        return -EINVAL;
    }
    VkPhysicalDevice physical = pool->desc.physical_device;
    VkPhysicalDeviceProperties properties;
    INSTANCE_FUNCTION(pool, vkGetPhysicalDeviceProperties)(physical, &properties);
    physical_describe(&pool->identity, physical, &properties,
                      INSTANCE_FUNCTION(pool, vkEnumerateDeviceExtensionProperties),
                      PROMOTED_FUNCTION(pool, vkGetPhysicalDeviceProperties2));

    struct readback_device *device = &pool->readback_device;
    device->allocator = pool->desc.allocator;
    INSTANCE_FUNCTION(pool, vkGetPhysicalDeviceMemoryProperties)(physical, &device->memory);

    const VkPhysicalDeviceFeatures *features = pool->desc.enabled_features;
    pool->inherits_queries =
        features && features->pipelineStatisticsQuery && features->inheritedQueries;
    return open_queues(pool, properties.limits.timestampPeriod);
}

void device_close(hiccup_vk_pool *pool)
{
    const hiccup_vk_desc *desc = &pool->desc;
    for (uint32_t i = 0; i < desc->queue_count; i++) {
        const struct queue *queue = &pool->queues[i];
        if (!queue->readback.buffer)
            continue;
        pool->vk.DestroyQueryPool(desc->device, queue->statistics, desc->allocator);
        pool->vk.DestroyQueryPool(desc->device, queue->timestamps, desc->allocator);
        readback_destroy(&queue->readback, &pool->readback_device);
    }
}

void device_query_budget(hiccup_vk_pool *pool)
{
    if (!pool->vk.query_budget)
        return;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 chain = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
    pool->vk.query_budget(pool->desc.physical_device, &chain);

    pool->memory_used_bytes = pool->memory_budget_bytes = 0;
    for (uint32_t i = 0; i < chain.memoryProperties.memoryHeapCount; i++) {
        if (chain.memoryProperties.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) {
            pool->memory_used_bytes += budget.heapUsage[i];
            pool->memory_budget_bytes += budget.heapBudget[i];
        }
    }
}
