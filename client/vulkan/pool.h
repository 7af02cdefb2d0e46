/*
 * The timer pool's internal state.
 *
 * The GPU copies its results into a readback buffer, between two marks that carry the frame's
 * number. The CPU only reads that memory and each queue has its own, so a frame that is late,
 * skipped or lost needs no handling: its marks do not appear, and its slot is used again.
 */
#ifndef CLIENT_VULKAN_POOL_H
#define CLIENT_VULKAN_POOL_H

#define VK_NO_PROTOTYPES
#include <hiccup_vulkan.h>

#include "client/base.h"
#include "client/vulkan/readback.h"
#include "client/vulkan/ticks.h"
#include "proto/gpu.h"
#include "proto/text.h"

#pragma GCC visibility push(hidden)

#define MAX_PASSES 4096u

/* Vulkan gives the counts in the order of these bits, which is that of hiccup_vk_statistics. */
#define STATISTIC_COUNT 6
#define STATISTIC_BITS                                           \
    (VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_VERTICES_BIT |   \
     VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_PRIMITIVES_BIT | \
     VK_QUERY_PIPELINE_STATISTIC_VERTEX_SHADER_INVOCATIONS_BIT | \
     VK_QUERY_PIPELINE_STATISTIC_CLIPPING_INVOCATIONS_BIT |      \
     VK_QUERY_PIPELINE_STATISTIC_CLIPPING_PRIMITIVES_BIT |       \
     VK_QUERY_PIPELINE_STATISTIC_FRAGMENT_SHADER_INVOCATIONS_BIT)

#define DEVICE_FUNCTIONS(X)    \
    X(CmdBeginQuery)           \
    X(CmdCopyQueryPoolResults) \
    X(CmdEndQuery)             \
    X(CmdFillBuffer)           \
    X(CmdPipelineBarrier)      \
    X(CmdResetQueryPool)       \
    X(CmdWriteTimestamp)       \
    X(CreateQueryPool)         \
    X(DestroyQueryPool)

struct functions {
#define DECLARE(name) PFN_vk##name name;
    DEVICE_FUNCTIONS(DECLARE)
#undef DECLARE
    PFN_vkGetCalibratedTimestampsEXT calibrate;            /* or NULL */
    PFN_vkGetPhysicalDeviceMemoryProperties2 query_budget; /* or NULL */
};

enum warning {
    WARN_TOO_MANY_PASSES,
    WARN_TOO_MANY_BARRIERS,
    WARN_NOT_RESET,
    WARN_NOT_ENDED,
    WARN_NOT_RESOLVED,
    WARN_NO_TIMESTAMPS,
    WARN_NOT_COMPARABLE,
    WARN_NO_STATISTICS,
    WARN_NO_INHERITED_QUERIES,
};

/* Heads what the GPU writes for one queue and frame: `max_passes` gpu_times, then gpu_counts. */
struct gpu_marks {
    _Atomic uint32_t reset;
    _Atomic uint32_t resolved;
};

struct gpu_timestamp {
    uint64_t ticks;
    uint64_t available;
};

struct gpu_times {
    struct gpu_timestamp begin, end;
};

struct gpu_counts {
    uint64_t counts[STATISTIC_COUNT];
    uint64_t available;
};

/* The CPU's state of one pass's pipeline statistics query. */
struct statistics_query {
    _Atomic(VkCommandBuffer) active_in;
    uint64_t target_pixels;
};

struct queue {
    VkQueryPool timestamps; /* null on a queue that cannot be timed */
    VkQueryPool statistics; /* null on a queue without pipeline statistics */
    struct statistics_query *queries;
    struct readback readback;
};

/* One queue's part of a frame. */
struct queue_part {
    _Atomic enum {
        PART_IDLE,
        PART_OPEN,
        PART_RESOLVED
    } state;
    _Atomic uint32_t begun; /* may exceed max_passes */
};

struct frame {
    hiccup_vk_frame result;
    bool pending;            /* the GPU has not finished it */
    bool statistics;         /* `statistics_on` when the frame began */
    uint32_t slot;           /* of the queries and the mapped memory */
    uint32_t session;        /* the serial of the session that `unpublished_id` belongs to */
    uint64_t unpublished_id; /* the id to publish it under; 0 if that is done or not wanted */

    struct queue_part parts[HICCUP_VK_MAX_QUEUES];
    _Atomic uint32_t stray_passes; /* begun outside hiccup_vk_reset and hiccup_vk_resolve */
    _Atomic uint32_t barriers_noted;
    _Atomic uint32_t redundant_barriers;

    /*
     * `max_passes` for each queue, compacted when the frame finishes. Until then, a pass's `timed`
     * and `statistics` say which of its queries were recorded.
     */
    hiccup_vk_pass *passes;
    hiccup_vk_statistics *counts; /* one for each pass, and not compacted */
    hiccup_vk_barrier *barriers;
};

struct hiccup_vk_pool {
    hiccup_vk_desc desc; /* with the defaults filled in */
    VkAllocationCallbacks allocator;
    struct functions vk;
    bool inherits_queries;
    struct tick_rate rate;
    struct queue queues[HICCUP_VK_MAX_QUEUES];
    uint32_t slot_count;

    /* Frame n is frames[n % frame_count] from its recording until it leaves the history. */
    struct frame *frames;
    uint32_t frame_count;
    struct frame *recording; /* or NULL */
    uint64_t newest_number;
    uint64_t retired_number; /* frames up to this one are finished and published, or abandoned */
    uint64_t finished_numbers[HICCUP_VK_HISTORY_FRAMES];
    uint64_t finished_count;
    struct tick_span *spans; /* scratch space */

    struct tick_anchor calibration; /* zero until one succeeds */
    uint64_t next_budget_ns;
    uint64_t memory_used_bytes;
    uint64_t memory_budget_bytes;

    _Atomic bool statistics_on;
    _Atomic bool barriers_on;
    _Atomic uint32_t warned;

    struct proto_gpu_device identity;
    struct readback_device readback_device;
};

static inline uint32_t min_u32(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static inline struct frame *frame_numbered(const hiccup_vk_pool *pool, uint64_t number)
{
    return &pool->frames[number % pool->frame_count];
}

/* The value of this frame's marks. It is never 0, which is the memory's initial value. */
static inline uint32_t frame_mark(const struct frame *frame)
{
    return (uint32_t)frame->result.number | 0x80000000u;
}

static inline uint32_t part_pass_count(const hiccup_vk_pool *pool, const struct queue_part *part)
{
    return min_u32(part->begun, pool->desc.max_passes);
}

/* Where the parts of a slot lie in a queue's buffer. */
static inline size_t marks_offset(const hiccup_vk_pool *pool, uint32_t slot)
{
    size_t pass_bytes = sizeof(struct gpu_times) + sizeof(struct gpu_counts);
    return slot * (sizeof(struct gpu_marks) + pool->desc.max_passes * pass_bytes);
}

static inline size_t times_offset(const hiccup_vk_pool *pool, uint32_t slot)
{
    return marks_offset(pool, slot) + sizeof(struct gpu_marks);
}

static inline size_t counts_offset(const hiccup_vk_pool *pool, uint32_t slot)
{
    return times_offset(pool, slot) + pool->desc.max_passes * sizeof(struct gpu_times);
}

static inline void name_copy(char out[HICCUP_VK_NAME_SIZE], const char *name)
{
    proto_text_copy(out, HICCUP_VK_NAME_SIZE, name ? name : "");
}

/* pool.c */
void pool_warn(const hiccup_vk_desc *desc, const char *message);
__attribute__((cold)) void pool_warn_once(hiccup_vk_pool *pool, enum warning warning);

/* device.c. device_open() returns 0, or warns and returns -errno. Close the device either way. */
int device_open(hiccup_vk_pool *pool);
void device_close(hiccup_vk_pool *pool);
void device_query_budget(hiccup_vk_pool *pool);

/* results.c: reads the frames that the GPU has finished, and publishes them. */
void results_collect(hiccup_vk_pool *pool);

/* publish.c. Only one pool in a process publishes: the first to call publish_join(). */
/* Returns the session's serial, or 0 if there is no session or another pool publishes. */
uint32_t publish_join(hiccup_vk_pool *pool);
void publish_leave(hiccup_vk_pool *pool);
/* Returns false if the game has not ended that frame yet. Call it again later. */
bool publish_frame(const struct frame *frame);

#pragma GCC visibility pop
#endif
