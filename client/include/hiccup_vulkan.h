/*
 * hiccup_vulkan.h: GPU time from inside a Vulkan engine. Link with
 * `pkg-config --cflags --libs hiccup-vulkan`. With volk, include volk.h first.
 *
 *     hiccup_vk_desc desc = {
 *         .get_instance_proc_addr = vkGetInstanceProcAddr,
 *         .instance = instance,
 *         .api_version = VK_API_VERSION_1_3,
 *         .physical_device = physical_device,
 *         .device = device,
 *         .queue_families = {graphics_family},
 *     };
 *     hiccup_vk_pool *pool;
 *     hiccup_vk_create(&desc, sizeof desc, &pool);
 *
 *     while (running()) {
 *         hiccup_vk_next_frame(pool, hiccup_frame_begin());
 *         VkCommandBuffer cmd = begin_commands();
 *         hiccup_vk_reset(pool, 0, cmd);
 *
 *         uint32_t pass = hiccup_vk_begin(pool, 0, cmd, "shadows");
 *         draw_shadows(cmd);
 *         hiccup_vk_end(pool, cmd, pass);
 *
 *         hiccup_vk_resolve(pool, 0, cmd);
 *         submit(cmd);
 *         hiccup_frame_end();
 *         present();
 *     }
 *     vkDeviceWaitIdle(device);
 *     hiccup_vk_destroy(pool);
 *
 * Each frame's GPU time goes to hiccup_frame_gpu, and its passes to the reports. The pool also
 * works without a session, for a debug panel. It never waits for the GPU, submits nothing, starts
 * no thread and allocates only in hiccup_vk_create. It leaves out any value that may be wrong.
 *
 * The calls under "Recording" and "Barriers" may run on many threads at once, and the
 * hiccup_vk_enable calls at any time. The others need exclusive access to the pool. Every call
 * accepts a NULL pool and then does nothing. Compile with -DHICCUP_DISABLE to remove them all.
 */
#ifndef HICCUP_VULKAN_H
#define HICCUP_VULKAN_H

#include <hiccup.h>
#include <stdbool.h>
#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HICCUP_VK_MAX_QUEUES 4
#define HICCUP_VK_HISTORY_FRAMES 120
#define HICCUP_VK_NAME_SIZE 48 /* longer names are cut */

typedef struct hiccup_vk_pool hiccup_vk_pool;

/* Zero picks a member's default. Later versions add members at the end only. */
typedef struct hiccup_vk_desc {
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    VkInstance instance;
    /* The instance's API version. Reporting the driver's version and memory budget needs 1.1. */
    uint32_t api_version;
    VkPhysicalDevice physical_device;
    VkDevice device;
    /* The device's features. Statistics depend on pipelineStatisticsQuery and inheritedQueries. */
    const VkPhysicalDeviceFeatures *enabled_features;

    /* One entry for each VkQueue with passes. Its index is the `queue` of the calls below. */
    uint32_t queue_count; /* default 1 */
    uint32_t queue_families[HICCUP_VK_MAX_QUEUES];

    uint32_t max_passes;       /* in a frame, on each queue: default 64, at most 4096 */
    uint32_t max_barriers;     /* kept per frame: default 256, at most 16384 */
    uint32_t frames_in_flight; /* default 3, at most 16; a result may be 16 frames later still */

    /* Gets each kind of warning once, on the thread that caused it. The default is stderr. */
    void (*warn)(const char *message, void *context);
    void *warn_context;
    const VkAllocationCallbacks *allocator; /* for Vulkan's objects; the rest comes from malloc */
} hiccup_vk_desc;

/* Later versions add members at the end only. */
typedef struct hiccup_vk_statistics {
    uint64_t vertices;
    uint64_t primitives;
    uint64_t vertex_invocations;
    uint64_t clipping_invocations;
    uint64_t clipping_primitives;
    uint64_t fragment_invocations;
    double overdraw; /* fragment invocations for each pixel of the target */
} hiccup_vk_statistics;

/* Passes and barriers come in arrays, so their structs never grow. */
typedef struct hiccup_vk_pass {
    char name[HICCUP_VK_NAME_SIZE];
    uint32_t handle; /* what hiccup_vk_begin returned */
    uint16_t queue;
    bool timed; /* the two times are valid */
    /* CLOCK_MONOTONIC if the frame is `calibrated`; else the queue's own clock, which may wrap. */
    uint64_t begin_ns;
    uint64_t end_ns;
    const hiccup_vk_statistics *statistics; /* or NULL; it lasts as long as the frame */
} hiccup_vk_pass;

/* One side of a barrier. The older 32-bit stage and access flags have the same values. */
typedef struct hiccup_vk_state {
    uint64_t stages;       /* VkPipelineStageFlags2 */
    uint64_t access;       /* VkAccessFlags2 */
    VkImageLayout layout;  /* 0 for a buffer */
    uint32_t queue_family; /* differs between the sides only in a transfer of ownership */
} hiccup_vk_state;

typedef enum hiccup_vk_reason {
    HICCUP_VK_REASON_NONE, /* as an argument: work it out from the states */
    HICCUP_VK_REASON_RAW,
    HICCUP_VK_REASON_WAR,
    HICCUP_VK_REASON_WAW,
    HICCUP_VK_REASON_FINAL /* the resource leaves the frame, as for presenting */
} hiccup_vk_reason;

/* Bits, so that they combine into a filter. */
#define HICCUP_VK_VERDICT_CHANGES_STATE 1u
#define HICCUP_VK_VERDICT_GUARDS_WRITE 2u /* the same state, but needed for a write */
#define HICCUP_VK_VERDICT_REDUNDANT 4u    /* the same state, and nothing is written */
#define HICCUP_VK_VERDICT_UNCHANGED (HICCUP_VK_VERDICT_GUARDS_WRITE | HICCUP_VK_VERDICT_REDUNDANT)
#define HICCUP_VK_VERDICT_ANY (HICCUP_VK_VERDICT_CHANGES_STATE | HICCUP_VK_VERDICT_UNCHANGED)

typedef struct hiccup_vk_barrier {
    char pass[HICCUP_VK_NAME_SIZE];
    char resource[HICCUP_VK_NAME_SIZE];
    hiccup_vk_state before;
    hiccup_vk_state after;
    hiccup_vk_reason reason;
    uint32_t verdict; /* one of the three bits above */
} hiccup_vk_barrier;

/* A frame that the GPU has finished. Later versions add members at the end only. */
typedef struct hiccup_vk_frame {
    uint64_t id;          /* as given to hiccup_vk_next_frame */
    uint64_t number;      /* counts the calls of hiccup_vk_next_frame, from 1 */
    uint64_t recorded_ns; /* CLOCK_MONOTONIC of that call */

    bool timed;        /* gpu_ns is valid: every pass was timed, on comparable clocks */
    bool calibrated;   /* the passes' times are on the CPU's clock */
    bool has_barriers; /* the barrier inspector was on */
    uint64_t gpu_ns;   /* how long any queue was inside a pass */

    const hiccup_vk_pass *passes; /* by queue, then in the order of their begin calls */
    uint32_t pass_count;
    uint32_t passes_left_out; /* over max_passes */

    const hiccup_vk_barrier *barriers;
    uint32_t barrier_count;
    uint32_t barriers_left_out;  /* over max_barriers */
    uint32_t redundant_barriers; /* including those left out */

    /* Of the device-local heaps, at most a second old. 0 without VK_EXT_memory_budget. */
    uint64_t memory_used_bytes;
    uint64_t memory_budget_bytes;
} hiccup_vk_frame;

#ifndef HICCUP_DISABLE
#pragma GCC visibility push(default)

/* ---- The pool ---- */

/*
 * Pass sizeof *desc. Returns 0, or sets *pool to NULL, warns and returns -EINVAL, -ENOMEM, or -EIO
 * if Vulkan refused. A game can ignore the result. If the device has VK_EXT_calibrated_timestamps
 * enabled, passes get CPU-clock times and several queues add up to one frame time.
 */
int hiccup_vk_create(const hiccup_vk_desc *desc, size_t size, hiccup_vk_pool **pool);

/* The GPU must be done with the pool's commands, or lost. Reads the last results first. */
void hiccup_vk_destroy(hiccup_vk_pool *pool);

/* Both are off by default. A change takes effect with the next frame. */
void hiccup_vk_enable_statistics(hiccup_vk_pool *pool, bool on);
void hiccup_vk_enable_barriers(hiccup_vk_pool *pool, bool on);

/*
 * Reads what has finished and starts a frame. `id` is what hiccup_frame_begin returned or
 * hiccup_frame_submit will return. With 0, the frame stays out of the reports.
 */
void hiccup_vk_next_frame(hiccup_vk_pool *pool, uint64_t id);

/* ---- Recording. Make these calls outside render passes, and submit each recording once. ---- */

/* Before a queue's first pass, in the first command buffer that the frame submits to it. */
void hiccup_vk_reset(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd);

/* Returns a handle for hiccup_vk_end, or 0 if the pass is left out. Passes may nest. */
uint32_t hiccup_vk_begin(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd,
                         const char *name);

/*
 * The same, with pipeline statistics while they are on; it must end in the same command buffer.
 * `secondaries` says that the pass executes secondary command buffers.
 */
uint32_t hiccup_vk_begin_graphics(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd,
                                  const char *name, VkExtent2D target, bool secondaries);

/* For VkCommandBufferInheritanceInfo.pipelineStatistics. The same for the pool's whole life. */
VkQueryPipelineStatisticFlags hiccup_vk_inherited_statistics(const hiccup_vk_pool *pool);

void hiccup_vk_end(hiccup_vk_pool *pool, VkCommandBuffer cmd, uint32_t pass);

/* After a queue's last pass has ended, in the last command buffer that the frame submits to it. */
void hiccup_vk_resolve(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd);

/* ---- Barriers. These record no command, and do nothing while the inspector is off. ---- */

void hiccup_vk_note_barrier(hiccup_vk_pool *pool, const char *pass, const char *resource,
                            const hiccup_vk_state *before, const hiccup_vk_state *after,
                            hiccup_vk_reason reason);

/*
 * Notes each barrier of a VkDependencyInfo. `resources` names its memory, buffer and image
 * barriers, in that order; where it or an entry is NULL, the handle serves as the name.
 */
struct VkDependencyInfo;
void hiccup_vk_note_dependency(hiccup_vk_pool *pool, const char *pass,
                               const struct VkDependencyInfo *info, const char *const *resources);

/* ---- Results. A frame and all it points to last until the next hiccup_vk_next_frame. ---- */

/* Reads what has finished since hiccup_vk_next_frame did, and returns the newest frame or NULL. */
const hiccup_vk_frame *hiccup_vk_read(hiccup_vk_pool *pool);

/* The frame that finished `age` frames before the newest, or NULL. The last 120 are kept. */
const hiccup_vk_frame *hiccup_vk_history(const hiccup_vk_pool *pool, uint32_t age);

/* Each finished frame once, oldest first, then NULL. Each reader keeps a cursor, 0 at first. */
const hiccup_vk_frame *hiccup_vk_next_result(const hiccup_vk_pool *pool, uint64_t *cursor);

/* The next barrier after `after` (NULL: from the start) with a verdict in `filter`, or NULL. */
const hiccup_vk_barrier *hiccup_vk_next_barrier(const hiccup_vk_frame *frame,
                                                const hiccup_vk_barrier *after, uint32_t filter);

/* For a panel: "RAW", and "GENERAL SHADER_WRITE @COMPUTE_SHADER", cut to fit. Returns `out`. */
const char *hiccup_vk_reason_text(hiccup_vk_reason reason);
const char *hiccup_vk_state_text(const hiccup_vk_state *state, char *out, size_t size);

#pragma GCC visibility pop
#else

struct VkDependencyInfo;
/* clang-format off */
HICCUP_OFF_ int hiccup_vk_create(const hiccup_vk_desc *d, size_t s, hiccup_vk_pool **pool) { (void)d, (void)s; if (pool) *pool = NULL; return 0; }
HICCUP_OFF_ void hiccup_vk_destroy(hiccup_vk_pool *p) { (void)p; }
HICCUP_OFF_ void hiccup_vk_enable_statistics(hiccup_vk_pool *p, bool on) { (void)p, (void)on; }
HICCUP_OFF_ void hiccup_vk_enable_barriers(hiccup_vk_pool *p, bool on) { (void)p, (void)on; }
HICCUP_OFF_ void hiccup_vk_next_frame(hiccup_vk_pool *p, uint64_t id) { (void)p, (void)id; }
HICCUP_OFF_ void hiccup_vk_reset(hiccup_vk_pool *p, uint32_t q, VkCommandBuffer c) { (void)p, (void)q, (void)c; }
HICCUP_OFF_ uint32_t hiccup_vk_begin(hiccup_vk_pool *p, uint32_t q, VkCommandBuffer c, const char *n) { (void)p, (void)q, (void)c, (void)n; return 0; }
HICCUP_OFF_ uint32_t hiccup_vk_begin_graphics(hiccup_vk_pool *p, uint32_t q, VkCommandBuffer c, const char *n, VkExtent2D t, bool s) { (void)p, (void)q, (void)c, (void)n, (void)t, (void)s; return 0; }
HICCUP_OFF_ VkQueryPipelineStatisticFlags hiccup_vk_inherited_statistics(const hiccup_vk_pool *p) { (void)p; return 0; }
HICCUP_OFF_ void hiccup_vk_end(hiccup_vk_pool *p, VkCommandBuffer c, uint32_t pass) { (void)p, (void)c, (void)pass; }
HICCUP_OFF_ void hiccup_vk_resolve(hiccup_vk_pool *p, uint32_t q, VkCommandBuffer c) { (void)p, (void)q, (void)c; }
HICCUP_OFF_ void hiccup_vk_note_barrier(hiccup_vk_pool *p, const char *n, const char *r, const hiccup_vk_state *b, const hiccup_vk_state *a, hiccup_vk_reason why) { (void)p, (void)n, (void)r, (void)b, (void)a, (void)why; }
HICCUP_OFF_ void hiccup_vk_note_dependency(hiccup_vk_pool *p, const char *n, const struct VkDependencyInfo *i, const char *const *r) { (void)p, (void)n, (void)i, (void)r; }
HICCUP_OFF_ const hiccup_vk_frame *hiccup_vk_read(hiccup_vk_pool *p) { (void)p; return NULL; }
HICCUP_OFF_ const hiccup_vk_frame *hiccup_vk_history(const hiccup_vk_pool *p, uint32_t age) { (void)p, (void)age; return NULL; }
HICCUP_OFF_ const hiccup_vk_frame *hiccup_vk_next_result(const hiccup_vk_pool *p, uint64_t *cursor) { (void)p, (void)cursor; return NULL; }
HICCUP_OFF_ const hiccup_vk_barrier *hiccup_vk_next_barrier(const hiccup_vk_frame *f, const hiccup_vk_barrier *a, uint32_t filter) { (void)f, (void)a, (void)filter; return NULL; }
HICCUP_OFF_ const char *hiccup_vk_reason_text(hiccup_vk_reason reason) { (void)reason; return ""; }
HICCUP_OFF_ const char *hiccup_vk_state_text(const hiccup_vk_state *s, char *out, size_t size) { (void)s; if (size) *out = 0; return out; }
/* clang-format on */

#endif

#ifdef __cplusplus
}
#endif
#endif
