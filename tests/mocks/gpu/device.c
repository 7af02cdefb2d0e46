/* The mock driver's clock, objects and properties. */
#include "tests/mocks/gpu/driver.h"

/* NOLINTBEGIN(misc-unused-parameters): Vulkan dictates the signatures. */

struct mock_gpu mock_gpu = {.period_ns = 1, .valid_bits = {64, 64, 64}};

static struct {
    uint64_t ticks, ns;
} origin;

static uint64_t ticks_at(uint64_t ns)
{
    return origin.ticks + (uint64_t)((double)(ns - origin.ns) / mock_gpu.period_ns);
}

uint64_t mock_ticks(void)
{
    return ticks_at(monotonic_ns());
}

uint64_t mock_set_ticks(uint64_t ticks)
{
    origin.ticks = ticks;
    return origin.ns = monotonic_ns();
}

/* ---- Objects ---- */

static VkResult may_fail(void)
{
    return mock_gpu.failing_call && !--mock_gpu.failing_call ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                                             : VK_SUCCESS;
}

/* Like a driver, it leaves rubbish in the handle when it fails. */
static VkResult create(void **handle, size_t size)
{
    VkResult result = may_fail();
    *handle = result == VK_SUCCESS ? xcalloc(1, size) : &origin;
    mock_gpu.live_objects += result == VK_SUCCESS;
    return result;
}

static void Destroy(VkDevice device, void *object, const VkAllocationCallbacks *allocator)
{
    mock_gpu.live_objects -= object != NULL;
    free(object);
}

static VkResult CreateQueryPool(VkDevice device, const VkQueryPoolCreateInfo *info,
                                const VkAllocationCallbacks *allocator, struct query_pool **pool)
{
    bool timestamps = info->queryType == VK_QUERY_TYPE_TIMESTAMP;
    if (!timestamps && !mock_gpu.features.pipelineStatisticsQuery)
        test_fail("a statistics pool without the feature");
    VkResult result =
        create((void **)pool, sizeof **pool + info->queryCount * sizeof(struct query));
    if (result == VK_SUCCESS)
        **pool = (struct query_pool){info->queryCount, timestamps ? 1 : STATISTICS};
    return result;
}

static VkResult CreateBuffer(VkDevice device, const VkBufferCreateInfo *info,
                             const VkAllocationCallbacks *allocator, struct block **buffer)
{
    VkResult result = create((void **)buffer, sizeof **buffer);
    if (result == VK_SUCCESS)
        (*buffer)->size = info->size;
    return result;
}

static void GetBufferMemoryRequirements(VkDevice device, const struct block *buffer,
                                        VkMemoryRequirements *needs)
{
    *needs = (VkMemoryRequirements){buffer->size, 16, 0x7};
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, void **memory)
{
    if (info->memoryTypeIndex != 2)
        test_fail("memory that the CPU reads slowly, or not at all");
    VkResult result = create(memory, info->allocationSize);
    /* What an earlier pool left behind: the marks of its first frame. */
    for (size_t i = 0; result == VK_SUCCESS && i < info->allocationSize / 4; i++)
        ((uint32_t *)*memory)[i] = 0x80000001;
    return result;
}

static VkResult BindBufferMemory(VkDevice device, struct block *buffer, char *memory)
{
    buffer->bytes = memory;
    return may_fail();
}

static VkResult MapMemory(VkDevice device, void *memory, VkDeviceSize offset, VkDeviceSize size,
                          VkMemoryMapFlags flags, void **mapped)
{
    *mapped = memory;
    return may_fail();
}

/* ---- Properties ---- */

static void GetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *out)
{
    *out = (VkPhysicalDeviceProperties){.apiVersion = VK_API_VERSION_1_2,
                                        .driverVersion = 0x1234,
                                        .deviceName = "Mock GPU",
                                        .limits.timestampPeriod = mock_gpu.period_ns};
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *out)
{
    *(VkPhysicalDeviceDriverProperties *)out->pNext =
        (VkPhysicalDeviceDriverProperties){.driverName = "mock", .driverInfo = "1.2.3"};
}

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice device, uint32_t *count,
                                                   VkQueueFamilyProperties *out)
{
    const VkQueueFlags flags[] = {VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT,
                                  VK_QUEUE_COMPUTE_BIT, VK_QUEUE_TRANSFER_BIT};
    for (*count = 0; *count < MOCK_FAMILIES; ++*count)
        out[*count] = (VkQueueFamilyProperties){.queueFlags = flags[*count],
                                                .timestampValidBits = mock_gpu.valid_bits[*count]};
}

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                              VkPhysicalDeviceMemoryProperties *out)
{
    const VkMemoryPropertyFlags host =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    *out = (VkPhysicalDeviceMemoryProperties){3,
                                              {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 1},
                                               {host, 0},
                                               {host | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 0}},
                                              2,
                                              {{0, 0}, {0, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
}

static void GetPhysicalDeviceMemoryProperties2(VkPhysicalDevice device,
                                               VkPhysicalDeviceMemoryProperties2 *out)
{
    GetPhysicalDeviceMemoryProperties(device, &out->memoryProperties);
    *(VkPhysicalDeviceMemoryBudgetPropertiesEXT *)out->pNext =
        (VkPhysicalDeviceMemoryBudgetPropertiesEXT){
            .heapBudget = {MIB, mock_gpu.memory_budget_bytes},
            .heapUsage = {MIB, mock_gpu.memory_used_bytes}};
}

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice device, const char *layer,
                                                   uint32_t *count, VkExtensionProperties *out)
{
    *count = mock_gpu.memory_budget_bytes != 0;
    if (*count && out)
        *out = (VkExtensionProperties){VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1};
    return VK_SUCCESS;
}

static VkResult GetPhysicalDeviceCalibrateableTimeDomainsEXT(VkPhysicalDevice device,
                                                             uint32_t *count, VkTimeDomainEXT *out)
{
    *count = 2;
    out[0] = VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
    out[1] = VK_TIME_DOMAIN_DEVICE_EXT;
    return VK_SUCCESS;
}

static VkResult GetCalibratedTimestampsEXT(VkDevice device, uint32_t count,
                                           const VkCalibratedTimestampInfoEXT *domains,
                                           uint64_t *out, uint64_t *deviation_ns)
{
    uint64_t now_ns = monotonic_ns();
    for (uint32_t i = 0; i < count; i++)
        out[i] = domains[i].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT ? ticks_at(now_ns) : now_ns;
    *deviation_ns = 1;
    return mock_gpu.lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

static PFN_vkVoidFunction GetProcAddr(VkInstance instance, const char *name)
{
    static const struct mock_function table[] = {
        ALIAS(GetDeviceProcAddr, GetProcAddr),
        ALIAS(DestroyBuffer, Destroy),
        ALIAS(DestroyQueryPool, Destroy),
        ALIAS(FreeMemory, Destroy),
        ENTRY(AllocateMemory),
        ENTRY(BindBufferMemory),
        ENTRY(CreateBuffer),
        ENTRY(CreateQueryPool),
        ENTRY(EnumerateDeviceExtensionProperties),
        ENTRY(GetBufferMemoryRequirements),
        ENTRY(GetCalibratedTimestampsEXT),
        ENTRY(GetPhysicalDeviceCalibrateableTimeDomainsEXT),
        ENTRY(GetPhysicalDeviceMemoryProperties),
        ENTRY(GetPhysicalDeviceMemoryProperties2),
        ENTRY(GetPhysicalDeviceProperties),
        ENTRY(GetPhysicalDeviceProperties2),
        ENTRY(GetPhysicalDeviceQueueFamilyProperties),
        ENTRY(MapMemory),
        {0},
    };
    if (!mock_gpu.calibrated && strcmp(name, "vkGetCalibratedTimestampsEXT") == 0)
        return NULL;
    const struct mock_function *entry = strncmp(name, "vkCmd", 5) == 0 ? mock_command_table : table;
    while (entry->name && strcmp(name, entry->name) != 0)
        entry++;
    return entry->function;
}

static void keep_warning(const char *message, void *context)
{
    buffer_printf(&mock_gpu.warnings, "%s\n", message);
}

/* NOLINTEND(misc-unused-parameters) */

const char *mock_warnings(void)
{
    return buffer_text(&mock_gpu.warnings);
}

hiccup_vk_desc mock_desc(void)
{
    return (hiccup_vk_desc){
        .get_instance_proc_addr = GetProcAddr,
        .instance = (VkInstance)&mock_gpu,
        .api_version = VK_API_VERSION_1_2,
        .physical_device = (VkPhysicalDevice)&mock_gpu,
        .device = (VkDevice)&mock_gpu,
        .enabled_features = &mock_gpu.features,
        .queue_families = {MOCK_GRAPHICS, MOCK_COMPUTE},
        .warn = keep_warning,
    };
}

hiccup_vk_pool *mock_pool(hiccup_vk_desc desc)
{
    hiccup_vk_pool *pool;
    if (hiccup_vk_create(&desc, sizeof desc, &pool) != 0)
        test_fail("no pool: %s", mock_warnings());
    return pool;
}
