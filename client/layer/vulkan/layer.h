/* The Vulkan layer's state in the game's process. docs/layer.md says what it measures. */
#ifndef CLIENT_LAYER_VULKAN_LAYER_H
#define CLIENT_LAYER_VULKAN_LAYER_H

#include <vulkan/vk_layer.h>

#include "client/layer/interposer.h"
#include "client/vulkan/readback.h"
#include "client/vulkan/ticks.h"

/* For headers that are older than this extension. The layer only passes the structure on. */
#ifndef VK_KHR_present_wait2
typedef struct VkPresentWait2InfoKHR VkPresentWait2InfoKHR;
VkResult vkWaitForPresent2KHR(VkDevice, VkSwapchainKHR, const VkPresentWait2InfoKHR *);
typedef __typeof__(vkWaitForPresent2KHR) *PFN_vkWaitForPresent2KHR;
#endif

#pragma GCC visibility push(hidden)

/* The device functions that we intercept. vkNAME goes to hook_NAME. */
#define DEVICE_HOOKS(X)             \
    X(AcquireNextImage2KHR)         \
    X(AcquireNextImageKHR)          \
    X(BeginCommandBuffer)           \
    X(CreateComputePipelines)       \
    X(CreateGraphicsPipelines)      \
    X(CreateRayTracingPipelinesKHR) \
    X(CreateSwapchainKHR)           \
    X(DestroyDevice)                \
    X(DestroySwapchainKHR)          \
    X(DeviceWaitIdle)               \
    X(GetDeviceQueue)               \
    X(GetDeviceQueue2)              \
    X(GetQueryPoolResults)          \
    X(QueuePresentKHR)              \
    X(QueueSubmit)                  \
    X(QueueSubmit2)                 \
    X(QueueSubmit2KHR)              \
    X(QueueWaitIdle)                \
    X(WaitForFences)                \
    X(WaitForPresent2KHR)           \
    X(WaitForPresentKHR)            \
    X(WaitSemaphores)               \
    X(WaitSemaphoresKHR)

/* The device functions that we call but do not intercept. */
#define DEVICE_CALLS(X)        \
    X(AllocateCommandBuffers)  \
    X(CmdCopyQueryPoolResults) \
    X(CmdFillBuffer)           \
    X(CmdPipelineBarrier)      \
    X(CmdResetQueryPool)       \
    X(CmdWriteTimestamp)       \
    X(CreateCommandPool)       \
    X(CreateFence)             \
    X(CreateQueryPool)         \
    X(DestroyCommandPool)      \
    X(DestroyFence)            \
    X(DestroyQueryPool)        \
    X(EndCommandBuffer)        \
    X(GetFenceStatus)          \
    X(ResetFences)

#define INSTANCE_CALLS(X)                           \
    X(CreateDevice)                                 \
    X(DestroyInstance)                              \
    X(EnumerateDeviceExtensionProperties)           \
    X(GetPhysicalDeviceCalibrateableTimeDomainsEXT) \
    X(GetPhysicalDeviceMemoryProperties)            \
    X(GetPhysicalDeviceProperties)                  \
    X(GetPhysicalDeviceQueueFamilyProperties)

#define DECLARE_POINTER(name) PFN_vk##name name;

#define MAX_FRAME_BATCHES 2048

/* More than the frames whose GPU time can still be reported. */
#define INCOMPLETE_FRAMES (2 * PROTO_GPU_LAG_FRAMES)

struct instance {
    struct entry *entry;
    struct {
        PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
        PFN_vkGetPhysicalDeviceProperties2 GetPhysicalDeviceProperties2; /* NULL if not enabled */
        INSTANCE_CALLS(DECLARE_POINTER)
    } next;
};

/* Two reusable command buffers that write a timestamp before and after one batch. */
struct batch_timer {
    VkCommandBuffer begin;
    VkCommandBuffer end;
    struct queue *queue;
    uint32_t index;
    uint64_t frame;           /* 0 if its time is not wanted */
    struct batch_timer *next; /* in the device's running list, or one of the queue's lists */
};

/* A queue whose batches can be timed. */
struct queue {
    VkQueue handle;
    uint32_t family;
    struct queue *next;

    VkCommandPool commands;
    VkQueryPool queries;
    struct readback results;
    uint32_t timer_count;
    uint32_t running_count;

    /* A timer goes from idle to running, to finished, to fenced, and to idle again. */
    struct batch_timer *idle;
    struct batch_timer *finished;
    uint32_t finished_count;
    struct batch_timer *fenced;
    VkFence fence;

    /* Holds our copy of a submission. Vulkan lets only one thread at a time use a queue. */
    void *scratch;
    size_t scratch_size;
};

struct swapchain {
    VkSwapchainKHR handle;
    struct window window;
    struct swapchain *next;
};

struct device {
    struct entry *entry;
    struct gpu_context context;
    VkDevice handle;
    PFN_vkSetDeviceLoaderData set_loader_data;
    struct {
        PFN_vkGetDeviceProcAddr GetDeviceProcAddr;
        DEVICE_HOOKS(DECLARE_POINTER)
        DEVICE_CALLS(DECLARE_POINTER)
    } next;

    struct readback_device readback_device;
    uint32_t timed_families; /* a bit for each queue family that has timestamps */
    struct tick_rate rate;
    bool shared_clock; /* whether timestamps from different queues are comparable */

    struct queue *_Atomic queues; /* only ever added to */
    struct swapchain *swapchains; /* under layer_lock() */
    _Atomic bool failed;          /* permanent: no more GPU times */
    /* Frames with a batch that got no timer, each at its id modulo the size. */
    proto_u64 incomplete_frames[INCOMPLETE_FRAMES];

    /* gpu_time_try_lock() guards the rest, and the timers of each queue. */
    atomic_flag timers_locked;
    struct batch_timer *running;               /* in the order of submission */
    struct batch_timer **running_end;          /* the running list's last `next` */
    struct tick_span spans[MAX_FRAME_BATCHES]; /* too big for the stack of a game's thread */
};

/* ---- registry.c */

/* Takes an entry for an instance or a device that is about to be made. NULL without memory. */
struct entry *registry_reserve(void *owner);
/* `handle` is any dispatchable handle under the instance or device. */
void registry_bind(struct entry *entry, const void *handle);
void registry_release(struct entry *entry);
struct instance *instance_of(const void *handle);
struct device *device_of(const void *handle);

/* The first structure of that type in a pNext chain, or NULL. */
const void *chain_find(const void *chain, VkStructureType type);

/* ---- device.c. NULL for a queue that cannot be timed. */

struct queue *device_queue(const struct device *device, VkQueue handle);

/* ---- present.c. `swapchain` is NULL, or has left its device's list. */

void swapchain_free(struct swapchain *swapchain);

/* ---- hardware.c */

/* Fills in the device's properties. Returns an extension to enable for `shared_clock`, or NULL. */
const char *hardware_query(struct device *device, const struct instance *instance,
                           VkPhysicalDevice physical, const VkDeviceCreateInfo *info);

/* ---- batch_timer.c. The caller holds the timers' lock. */

/* NULL if the queue has too many running, or on failure, which also sets `device->failed`. */
struct batch_timer *batch_timer_take(struct device *device, struct queue *queue);
/* False until the GPU has finished the batch. */
bool batch_timer_read(const struct batch_timer *timer, uint64_t ticks[2]);
void batch_timer_recycle(struct batch_timer *timer);
/* If it returns true, the caller must call batch_timer_submit_fence(), after releasing the lock. */
bool batch_timer_needs_fence(struct queue *queue);
void batch_timer_submit_fence(struct device *device, struct queue *queue);
/* Frees the queue's recycled timers and the Vulkan objects behind them. */
void batch_timer_free_all(struct device *device, struct queue *queue);

/* ---- gpu_time.c */

/* Sets up the list of running timers and the callbacks in `device->context`. */
void gpu_time_init(struct device *device);
/* The timers' lock. It never sleeps: if the lock stays busy, the frame gets no GPU time. */
bool gpu_time_try_lock(struct device *device);
void gpu_time_unlock(struct device *device);
/* Under that lock: a timer for one more batch of that frame, or NULL to leave the batch untimed. */
struct batch_timer *gpu_time_batch(struct device *device, struct queue *queue, uint64_t frame);
/* For a device being destroyed: reports the finished frames, and recycles every timer. */
void gpu_time_finish(struct device *device);

/* ---- The hooks: device.c, present.c, submit.c and waits.c */

#define DECLARE_HOOK(name) __typeof__(vk##name) hook_##name;
DECLARE_HOOK(CreateDevice)
DEVICE_HOOKS(DECLARE_HOOK)

#pragma GCC visibility pop
#endif
