#include "tests/mocks/layer/mock_driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Vulkan fixes the signatures, and a mock has no use for most of what it is given. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, performance-no-int-to-ptr) */

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define OBJECT(handle) ((void *)(uintptr_t)(handle))
#define MAY_FAIL()                                         \
    if (mock.calls_to_failure && !--mock.calls_to_failure) \
    return VK_ERROR_OUT_OF_DEVICE_MEMORY

struct command {
    enum {
        WORK,
        SEMAPHORE,
        RESET,
        TIMESTAMP,
        BARRIER,
        COPY,
        FILL,
        SIGNAL
    } kind;
    uint32_t family;
    uint64_t value;
    struct query *query;
    char *target;
};

struct query {
    enum {
        UNDEFINED,
        WAS_RESET,
        WRITTEN,
        VISIBLE
    } state;
    uint64_t ticks;
};

struct VkCommandBuffer_T {
    const void *key;
    uint32_t family;
    struct command commands[8];
    size_t count;
    uint64_t submitted_at; /* a value of `submissions` */
};

struct fence {
    uint32_t family;
    uint64_t submitted_at;
    bool signalled;
};

struct pool {
    uint32_t family;
    struct VkCommandBuffer_T buffers[4096];
    size_t count;
};

struct mock mock = {.valid_bits = 64, .period_ns = 1};

static const char instance_key, device_key;
static const void *instance = &instance_key, *device = &device_key;
static const void *queues[] = {&device_key, &device_key, &device_key};
static struct VkCommandBuffer_T work;
static struct command pending[16384];
static size_t pending_count;
static uint64_t submissions;
static uint64_t known_complete[MOCK_FAMILIES]; /* what a fence has told the layer */

void mock_expect(bool condition, const char *text)
{
    if (condition)
        return;
    fprintf(stderr, "expected %s\n", text);
    exit(EXIT_FAILURE);
}

/* ---- The GPU ---- */

static void run_gpu(void)
{
    uint64_t mask = mock.valid_bits == 64 ? UINT64_MAX : (UINT64_C(1) << mock.valid_bits) - 1;
    uint64_t held_ticks = 0; /* a semaphore holds back only the later stages */
    struct query *written = NULL;
    for (const struct command *next = pending; next < pending + pending_count; next++) {
        uint64_t *ticks = &mock.ticks[next->family];
        if (next->kind == SEMAPHORE || next->kind == WORK) {
            *ticks += next->value;
            held_ticks = next->kind == SEMAPHORE ? next->value : 0;
        } else if (next->kind == RESET) {
            next->query[0].state = next->query[1].state = WAS_RESET;
        } else if (next->kind == TIMESTAMP) {
            EXPECT(next->query->state == WAS_RESET);
            bool early = next->value != VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
            written = next->query;
            *written = (struct query){WRITTEN, (*ticks - (early ? held_ticks : 0)) & mask};
        } else if (next->kind == BARRIER && written) {
            written->state = VISIBLE;
        } else if (next->kind == COPY) {
            EXPECT(next->query[0].state >= WRITTEN && next->query[1].state == VISIBLE);
            memcpy(next->target, &next->query[0].ticks, 8);
            memcpy(next->target + 8, &next->query[1].ticks, 8);
        } else if (next->kind == FILL) {
            EXPECT(next[-1].kind == BARRIER);
            *(_Atomic uint32_t *)next->target = (uint32_t)next->value;
        } else if (next->kind == SIGNAL) {
            ((struct fence *)next->target)->signalled = true;
        }
    }
    pending_count = 0;
}

static void enqueue(VkQueue queue, VkCommandBuffer buffer, bool ours_only)
{
    uint32_t family = (uint32_t)((const void **)queue - queues);
    EXPECT(buffer->key == &device_key);
    EXPECT(buffer == &work || (!ours_only && buffer->family == family));
    EXPECT(buffer == &work || buffer->submitted_at <= known_complete[family]);
    buffer->submitted_at = ++submissions;
    EXPECT(pending_count + buffer->count < COUNT_OF(pending));
    for (size_t i = 0; i < buffer->count; i++) {
        pending[pending_count] = buffer->commands[i];
        pending[pending_count++].family = family;
    }
    ++*(buffer == &work ? &mock.game_buffers_run : &mock.layer_buffers_run);
}

static VkResult submitted(void)
{
    if (mock.lost)
        pending_count = 0;
    if (!mock.stalled)
        run_gpu();
    return mock.lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches,
                            VkFence fence)
{
    if (fence || (count && batches->commandBufferCount > 1))
        MAY_FAIL();
    if (fence) {
        struct fence *ours = OBJECT(fence);
        EXPECT(!count && !ours->submitted_at);
        *ours = (struct fence){(uint32_t)((const void **)queue - queues), ++submissions, false};
        pending[pending_count++] = (struct command){.kind = SIGNAL, .target = (char *)ours};
        mock.fences_run++;
    }
    for (const VkSubmitInfo *batch = batches; batch < batches + count; batch++) {
        if (batch->waitSemaphoreCount)
            pending[pending_count++] =
                (struct command){.kind = SEMAPHORE, .value = mock.semaphore_ticks};
        for (uint32_t i = 0; i < batch->commandBufferCount; i++)
            enqueue(queue, batch->pCommandBuffers[i], batch->pNext);
    }
    return submitted();
}

static VkResult QueueSubmit2KHR(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches,
                                VkFence fence)
{
    for (const VkSubmitInfo2 *batch = batches; batch < batches + count; batch++)
        for (uint32_t i = 0; i < batch->commandBufferInfoCount; i++)
            enqueue(queue, batch->pCommandBufferInfos[i].commandBuffer, batch->flags);
    return submitted();
}

VkCommandBuffer mock_work(uint64_t ticks)
{
    work = (struct VkCommandBuffer_T){&device_key, 0, {{.kind = WORK, .value = ticks}}, 1, 0};
    return &work;
}

/* ---- Recording ---- */

static void add(VkCommandBuffer buffer, struct command command)
{
    EXPECT(buffer->key == &device_key && buffer->count < COUNT_OF(buffer->commands));
    buffer->commands[buffer->count++] = command;
}

static void CmdResetQueryPool(VkCommandBuffer buffer, VkQueryPool pool, uint32_t first,
                              uint32_t count)
{
    add(buffer, (struct command){.kind = RESET, .query = (struct query *)OBJECT(pool) + first});
}

static void CmdWriteTimestamp(VkCommandBuffer buffer, VkPipelineStageFlagBits stage,
                              VkQueryPool pool, uint32_t query)
{
    EXPECT(mock.valid_bits && buffer->family != MOCK_TRANSFER);
    add(buffer, (struct command){TIMESTAMP, 0, stage, (struct query *)OBJECT(pool) + query, NULL});
}

static void CmdPipelineBarrier(VkCommandBuffer buffer)
{
    add(buffer, (struct command){.kind = BARRIER});
}

static void CmdCopyQueryPoolResults(VkCommandBuffer buffer, VkQueryPool pool, uint32_t first,
                                    uint32_t count, VkBuffer target, VkDeviceSize offset)
{
    add(buffer, (struct command){COPY, 0, 0, (struct query *)OBJECT(pool) + first,
                                 *(char **)OBJECT(target) + offset});
}

static void CmdFillBuffer(VkCommandBuffer buffer, VkBuffer target, VkDeviceSize offset,
                          VkDeviceSize size, uint32_t value)
{
    add(buffer, (struct command){FILL, 0, value, NULL, *(char **)OBJECT(target) + offset});
}

/* ---- Objects: blocks of memory, each starting with a buffer's address or a family ---- */

static VkResult create(VkDevice handle, const void *info, const void *allocator, uint64_t *out)
{
    *out = 0xbad;
    MAY_FAIL();
    mock.live_objects++;
    *out = (uintptr_t)calloc(1, sizeof(struct pool));
    return VK_SUCCESS;
}

static void destroy(VkDevice handle, uint64_t object)
{
    mock.live_objects -= object != 0;
    free(OBJECT(object));
}

static VkResult CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                                  const void *allocator, uint64_t *out)
{
    VkResult result = create(handle, info, allocator, out);
    if (result == VK_SUCCESS)
        ((struct pool *)OBJECT(*out))->family = info->queueFamilyIndex;
    return result;
}

static VkResult CreateSwapchainKHR(VkDevice handle, const void *info, const void *allocator,
                                   uint64_t *out)
{
    static uint64_t count;
    *out = ++count;
    return VK_SUCCESS;
}

static VkResult AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                                       VkCommandBuffer *out)
{
    MAY_FAIL();
    struct pool *pool = OBJECT(info->commandPool);
    EXPECT(pool->count < COUNT_OF(pool->buffers));
    *out = &pool->buffers[pool->count++];
    (*out)->family = pool->family;
    return VK_SUCCESS;
}

VkResult mock_set_loader_data(VkDevice handle, void *object)
{
    MAY_FAIL();
    *(const void **)object = &device_key;
    return VK_SUCCESS;
}

static void GetBufferMemoryRequirements(VkDevice handle, VkBuffer buffer, VkMemoryRequirements *out)
{
    *out = (VkMemoryRequirements){.size = 65536, .memoryTypeBits = 3};
}

static VkResult BindBufferMemory(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory)
{
    MAY_FAIL();
    *(void **)OBJECT(buffer) = OBJECT(memory);
    return VK_SUCCESS;
}

static VkResult MapMemory(VkDevice handle, VkDeviceMemory memory, VkDeviceSize offset,
                          VkDeviceSize size, VkMemoryMapFlags flags, void **out)
{
    MAY_FAIL();
    *out = OBJECT(memory);
    return VK_SUCCESS;
}

static VkResult succeed(void)
{
    return VK_SUCCESS;
}

static VkResult succeed_or_not(void)
{
    MAY_FAIL();
    return VK_SUCCESS;
}

static VkResult begin_recording(VkCommandBuffer buffer, const VkCommandBufferBeginInfo *info)
{
    EXPECT(!info || !(info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
    if (mock.while_recording)
        mock.while_recording();
    return succeed_or_not();
}

static VkResult wait(void)
{
    EXPECT(mock.while_waiting);
    mock.while_waiting();
    return VK_SUCCESS;
}

/* Only the layer has fences. */
static VkResult GetFenceStatus(VkDevice handle, VkFence fence)
{
    const struct fence *ours = OBJECT(fence);
    if (ours->signalled)
        known_complete[ours->family] = ours->submitted_at;
    return ours->signalled ? VK_SUCCESS : VK_NOT_READY;
}

static VkResult ResetFences(VkDevice handle, uint32_t count, const VkFence *fences)
{
    MAY_FAIL();
    *(struct fence *)OBJECT(*fences) = (struct fence){0};
    return VK_SUCCESS;
}

static VkResult WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences)
{
    if (!count)
        return wait();
    EXPECT(((struct fence *)OBJECT(*fences))->submitted_at);
    return VK_SUCCESS;
}

/* ---- The hardware ---- */

static void GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *out)
{
    EXPECT(info->flags == mock.queue_flags);
    *out = (VkQueue)&queues[info->queueFamilyIndex];
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice handle, VkPhysicalDeviceProperties *out)
{
    *out = (VkPhysicalDeviceProperties){
        .driverVersion = 0x1234, .deviceName = "Mock", .limits.timestampPeriod = mock.period_ns};
}

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice handle,
                                              VkPhysicalDeviceMemoryProperties *out)
{
    *out = (VkPhysicalDeviceMemoryProperties){.memoryTypeCount = 2};
    out->memoryTypes[1].propertyFlags =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
}

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice handle, uint32_t *count,
                                                   VkQueueFamilyProperties *out)
{
    *count = MOCK_FAMILIES;
    for (uint32_t i = 0; i < MOCK_FAMILIES; i++)
        out[i] = (VkQueueFamilyProperties){1U << i, 1, mock.valid_bits, {1, 1, 1}};
}

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice handle, const char *layer,
                                                   uint32_t *count, VkExtensionProperties *out)
{
    *count = mock.calibrated;
    if (out && *count)
        *out = (VkExtensionProperties){VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME, 1};
    return VK_SUCCESS;
}

static VkResult GetPhysicalDeviceCalibrateableTimeDomainsEXT(VkPhysicalDevice handle,
                                                             uint32_t *count, VkTimeDomainEXT *out)
{
    *count = 2;
    out[0] = VK_TIME_DOMAIN_DEVICE_EXT;
    out[1] = VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
    return VK_SUCCESS;
}

static VkResult CreateInstance(const void *info, const void *allocator, VkInstance *out)
{
    *out = (VkInstance)&instance;
    return VK_SUCCESS;
}

static VkResult CreateDevice(VkPhysicalDevice handle, const VkDeviceCreateInfo *info,
                             const void *allocator, VkDevice *out)
{
    EXPECT(mock.calibrated || !info->enabledExtensionCount);
    *out = (VkDevice)&device;
    return info->enabledExtensionCount && mock.refuses_to_start ? VK_ERROR_INITIALIZATION_FAILED
                                                                : VK_SUCCESS;
}

/* Some of these leave off their last parameters, as Linux's calling conventions allow. */
PFN_vkVoidFunction mock_find(void *handle, const char *name)
{
#define AS(name, function)                         \
    {                                              \
        "vk" #name, (PFN_vkVoidFunction)(function) \
    }
#define OWN(name) AS(name, name)
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } functions[] = {
        AS(AcquireNextImage2KHR, wait),
        AS(AcquireNextImageKHR, wait),
        OWN(AllocateCommandBuffers),
        AS(AllocateMemory, create),
        AS(BeginCommandBuffer, begin_recording),
        OWN(BindBufferMemory),
        OWN(CmdCopyQueryPoolResults),
        OWN(CmdFillBuffer),
        OWN(CmdPipelineBarrier),
        OWN(CmdResetQueryPool),
        OWN(CmdWriteTimestamp),
        AS(CreateBuffer, create),
        OWN(CreateCommandPool),
        AS(CreateComputePipelines, wait),
        OWN(CreateDevice),
        AS(CreateFence, create),
        OWN(CreateInstance),
        AS(CreateQueryPool, create),
        OWN(CreateSwapchainKHR),
        AS(DestroyBuffer, destroy),
        AS(DestroyCommandPool, destroy),
        AS(DestroyDevice, succeed),
        AS(DestroyFence, destroy),
        AS(DestroyInstance, succeed),
        AS(DestroyQueryPool, destroy),
        AS(DestroySwapchainKHR, succeed),
        AS(DeviceWaitIdle, wait),
        AS(EndCommandBuffer, succeed_or_not),
        OWN(EnumerateDeviceExtensionProperties),
        AS(FreeMemory, destroy),
        OWN(GetBufferMemoryRequirements),
        OWN(GetDeviceQueue2),
        OWN(GetFenceStatus),
        OWN(GetPhysicalDeviceCalibrateableTimeDomainsEXT),
        OWN(GetPhysicalDeviceMemoryProperties),
        OWN(GetPhysicalDeviceProperties),
        AS(GetPhysicalDeviceProperties2, succeed),
        OWN(GetPhysicalDeviceQueueFamilyProperties),
        AS(GetQueryPoolResults, wait),
        OWN(MapMemory),
        AS(QueuePresentKHR, succeed),
        OWN(QueueSubmit),
        OWN(QueueSubmit2KHR),
        AS(QueueWaitIdle, wait),
        OWN(ResetFences),
        OWN(WaitForFences),
        AS(WaitForPresent2KHR, wait),
        AS(WaitForPresentKHR, wait),
        AS(WaitSemaphores, wait),
        AS(WaitSemaphoresKHR, wait),
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (!strcmp(functions[i].name, name))
            return functions[i].function;
    return NULL;
}

/* NOLINTEND(misc-unused-parameters, performance-no-int-to-ptr) */
