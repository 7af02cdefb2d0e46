/* What the device can do, and the pool's objects on it. */
#include "client/vulkan/pool.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_FAMILIES 32u

#define INSTANCE_FUNCTION(pool, name) \
    ((PFN_##name)(pool)->desc.get_instance_proc_addr((pool)->desc.instance, #name))

/* A function of Vulkan 1.1, or its twin if the instance has that extension enabled, or NULL. */
#define PROMOTED_FUNCTION(pool, name)                                               \
    ((pool)->desc.api_version >= VK_API_VERSION_1_1 ? INSTANCE_FUNCTION(pool, name) \
                                                    : INSTANCE_FUNCTION(pool, name##KHR))

static bool supports_extension(const hiccup_vk_pool *pool, const char *name)
{
    PFN_vkEnumerateDeviceExtensionProperties list =
        INSTANCE_FUNCTION(pool, vkEnumerateDeviceExtensionProperties);
    uint32_t count = 0;
    if (list(pool->desc.physical_device, NULL, &count, NULL) != VK_SUCCESS || !count)
        return false;
    VkExtensionProperties *extensions = calloc(count, sizeof *extensions);
    bool found = false;
    if (extensions && list(pool->desc.physical_device, NULL, &count, extensions) >= 0)
        for (uint32_t i = 0; i < count && !found; i++)
            found = strcmp(extensions[i].extensionName, name) == 0;
    free(extensions);
    return found;
}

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
    if (!get)
        return false;
#define LOAD(name)                                                    \
    pool->vk.name = (PFN_vk##name)get(pool->desc.device, "vk" #name); \
    if (!pool->vk.name)                                               \
        return false;
    DEVICE_FUNCTIONS(LOAD)
#undef LOAD
    load_calibration(pool, get);
    if (supports_extension(pool, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
        pool->vk.query_budget = PROMOTED_FUNCTION(pool, vkGetPhysicalDeviceMemoryProperties2);
    return true;
}

static void identify(hiccup_vk_pool *pool, const VkPhysicalDeviceProperties *properties)
{
    VkPhysicalDeviceDriverProperties driver = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 chain = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                         .pNext = &driver};
    PFN_vkGetPhysicalDeviceProperties2 get =
        PROMOTED_FUNCTION(pool, vkGetPhysicalDeviceProperties2);
    if (get && (properties->apiVersion >= VK_API_VERSION_1_2 ||
                supports_extension(pool, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)))
        get(pool->desc.physical_device, &chain);

    struct proto_gpu_device *identity = &pool->identity;
    snprintf(identity->name, sizeof identity->name, "%s", properties->deviceName);
    /* Each vendor packs driverVersion in its own way, so it stays a number. */
    if (driver.driverName[0])
        snprintf(identity->driver, sizeof identity->driver, "%.127s %.127s", driver.driverName,
                 driver.driverInfo);
    else
        snprintf(identity->driver, sizeof identity->driver, "0x%08x", properties->driverVersion);
}

/* Every buffer can have coherent memory. Cached is many times quicker to read. */
static uint32_t pick_memory_type(const hiccup_vk_pool *pool, uint32_t allowed)
{
    const VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkPhysicalDeviceMemoryProperties memory;
    INSTANCE_FUNCTION(pool, vkGetPhysicalDeviceMemoryProperties)
    (pool->desc.physical_device, &memory);

    uint32_t first = UINT32_MAX;
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = memory.memoryTypes[i].propertyFlags;
        if (!(allowed >> i & 1) || (flags & needed) != needed)
            continue;
        if (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
            return i;
        first = min_u32(first, i);
    }
    return first;
}

static VkResult create_buffer(const hiccup_vk_pool *pool, struct queue *queue)
{
    const struct functions *vk = &pool->vk;
    VkDevice device = pool->desc.device;
    size_t size = marks_offset(pool, pool->slot_count);
    VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = size,
                                 .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer new_buffer;
    VkResult result = vk->CreateBuffer(device, &buffer, pool->desc.allocator, &new_buffer);
    if (result != VK_SUCCESS)
        return result;
    queue->buffer = new_buffer;

    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(device, queue->buffer, &needs);
    VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = needs.size,
                                   .memoryTypeIndex = pick_memory_type(pool, needs.memoryTypeBits)};
    VkDeviceMemory new_memory;
    result = vk->AllocateMemory(device, &memory, pool->desc.allocator, &new_memory);
    if (result != VK_SUCCESS)
        return result;
    queue->memory = new_memory;

    void *mapped;
    result = vk->BindBufferMemory(device, queue->buffer, queue->memory, 0);
    if (result == VK_SUCCESS)
        result = vk->MapMemory(device, queue->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    if (result == VK_SUCCESS)
        queue->mapped = memset(mapped, 0, size);
    return result;
}

/* Here and above, a handle is kept only on success: a call that fails may leave anything in it. */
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
    VkResult result = create_buffer(pool, queue);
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
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t family_count = MAX_FAMILIES, fewest_bits = 64;
    INSTANCE_FUNCTION(pool, vkGetPhysicalDeviceQueueFamilyProperties)
    (desc->physical_device, &family_count, families);

    for (uint32_t i = 0; i < desc->queue_count; i++) {
        if (desc->queue_families[i] >= family_count) {
            pool_say(desc, "queue_families names a family that the device does not have");
            return -EINVAL;
        }
        /* A queue for transfers alone can neither reset queries nor copy their results. */
        const VkQueueFamilyProperties *family = &families[desc->queue_families[i]];
        if (!tick_rate_of(family->timestampValidBits, period_ns).mask ||
            !(family->queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)))
            continue;
        fewest_bits = min_u32(fewest_bits, family->timestampValidBits);

        VkResult result = open_queue(pool, &pool->queues[i], family->queueFlags);
        if (result != VK_SUCCESS) {
            char message[80];
            snprintf(message, sizeof message, "no queries or buffer for the pool: VkResult %d",
                     result);
            pool_say(desc, message);
            return result == VK_ERROR_OUT_OF_HOST_MEMORY ? -ENOMEM : -EIO;
        }
    }
    pool->rate = tick_rate_of(fewest_bits, period_ns);
    return 0;
}

int device_open(hiccup_vk_pool *pool)
{
    if (!load_functions(pool)) {
        pool_say(&pool->desc, "get_instance_proc_addr does not give Vulkan 1.0's functions");
        return -EINVAL;
    }
    VkPhysicalDeviceProperties properties;
    INSTANCE_FUNCTION(pool, vkGetPhysicalDeviceProperties)(pool->desc.physical_device, &properties);
    identify(pool, &properties);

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
        if (!queue->buffer)
            continue;
        pool->vk.DestroyQueryPool(desc->device, queue->statistics, desc->allocator);
        pool->vk.DestroyQueryPool(desc->device, queue->timestamps, desc->allocator);
        pool->vk.DestroyBuffer(desc->device, queue->buffer, desc->allocator);
        pool->vk.FreeMemory(desc->device, queue->memory, desc->allocator);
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
