/* Creates and destroys the pool, and advances it from one frame to the next. */
#include "client/vulkan/pool.h"

#include <stdlib.h>

#define MAX_BARRIERS 16384u
#define MAX_FRAMES_IN_FLIGHT 16u

static const char *const warnings[] = {
    [WARN_TOO_MANY_PASSES] = "a frame has more passes than max_passes: those that fit are timed, "
                             "but the frame has no GPU time",
    [WARN_TOO_MANY_BARRIERS] = "a frame has more barriers than max_barriers: all are counted, but "
                               "only the first are kept",
    [WARN_NOT_RESET] = "a pass is left out: its queue is not in queue_families, or it does not lie "
                       "between hiccup_vk_reset and hiccup_vk_resolve",
    [WARN_NOT_ENDED] = "a pass is not timed: hiccup_vk_end must come before hiccup_vk_resolve",
    [WARN_NOT_RESOLVED] = "a queue's passes are not timed: the frame had no hiccup_vk_resolve for "
                          "it",
    [WARN_NO_TIMESTAMPS] = "a queue has no timestamps, or is for transfers only: frames with a "
                           "pass on it have no GPU time",
    [WARN_NOT_COMPARABLE] = "passes on several queues are timed, but add up to a frame's GPU time "
                            "only with VK_EXT_calibrated_timestamps enabled",
    [WARN_NO_STATISTICS] = "timing only: statistics need pipelineStatisticsQuery in "
                           "enabled_features, and a graphics queue",
    [WARN_NO_INHERITED_QUERIES] = "timing only for passes with secondary command buffers: their "
                                  "statistics need inheritedQueries in enabled_features",
};

void pool_warn(const hiccup_vk_desc *desc, const char *message)
{
    if (desc->warn)
        desc->warn(message, desc->warn_context);
    else
        log_to_stderr("timer pool", message);
}

void pool_warn_once(hiccup_vk_pool *pool, enum warning warning)
{
    uint32_t bit = 1U << warning;
    if (!(atomic_fetch_or(&pool->warned, bit) & bit))
        pool_warn(&pool->desc, warnings[warning]);
}

/* Fills in the defaults. Returns what is wrong, or NULL. */
static const char *complete_desc(hiccup_vk_desc *desc)
{
    desc->queue_count = desc->queue_count ? desc->queue_count : 1;
    desc->max_passes = desc->max_passes ? desc->max_passes : 64;
    desc->max_barriers = desc->max_barriers ? desc->max_barriers : 256;
    desc->frames_in_flight = desc->frames_in_flight ? desc->frames_in_flight : 3;

    if (!desc->get_instance_proc_addr || !desc->instance || !desc->physical_device || !desc->device)
        return "a pool needs get_instance_proc_addr, instance, physical_device and device";
    if (desc->queue_count > HICCUP_VK_MAX_QUEUES)
        return "queue_count is over 4";
    if (desc->max_passes > MAX_PASSES)
        return "max_passes is over 4096";
    if (desc->max_barriers > MAX_BARRIERS)
        return "max_barriers is over 16384";
    if (desc->frames_in_flight > MAX_FRAMES_IN_FLIGHT)
        return "frames_in_flight is over 16";
    return NULL;
}

static void free_pool(hiccup_vk_pool *pool)
{
    if (pool->frames) {
        free(pool->frames[0].passes);
        free(pool->frames[0].counts);
        free(pool->frames[0].barriers);
    }
    for (uint32_t i = 0; i < pool->desc.queue_count; i++)
        free(pool->queues[i].queries);
    free(pool->frames);
    free(pool->spans);
    free(pool);
}

/* Most of this memory is never touched, so it costs only address space. */
static bool allocate_frames(hiccup_vk_pool *pool)
{
    const hiccup_vk_desc *desc = &pool->desc;
    size_t passes = (size_t)desc->queue_count * desc->max_passes;
    pool->slot_count = desc->frames_in_flight + PROTO_GPU_LAG_FRAMES;
    pool->frame_count = HICCUP_VK_HISTORY_FRAMES + pool->slot_count;
    pool->spans = calloc(passes, sizeof *pool->spans);
    struct frame *frames = pool->frames = calloc(pool->frame_count, sizeof *frames);
    if (!pool->spans || !frames)
        return false;

    frames[0].passes = calloc(pool->frame_count * passes, sizeof(hiccup_vk_pass));
    frames[0].counts = calloc(pool->frame_count * passes, sizeof(hiccup_vk_statistics));
    frames[0].barriers =
        calloc((size_t)pool->frame_count * desc->max_barriers, sizeof(hiccup_vk_barrier));
    if (!frames[0].passes || !frames[0].counts || !frames[0].barriers)
        return false;
    for (uint32_t i = 1; i < pool->frame_count; i++) {
        frames[i].passes = frames[i - 1].passes + passes;
        frames[i].counts = frames[i - 1].counts + passes;
        frames[i].barriers = frames[i - 1].barriers + desc->max_barriers;
    }
    for (uint32_t i = 0; i < desc->queue_count; i++) {
        pool->queues[i].queries =
            calloc((size_t)pool->slot_count * desc->max_passes, sizeof(struct statistics_query));
        if (!pool->queues[i].queries)
            return false;
    }
    return true;
}

static hiccup_vk_pool *new_pool(const hiccup_vk_desc *desc)
{
    hiccup_vk_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pool->desc = *desc;
    if (desc->allocator) {
        pool->allocator = *desc->allocator;
        pool->desc.allocator = &pool->allocator;
    }
    if (allocate_frames(pool))
        return pool;
    free_pool(pool);
    return NULL;
}

int hiccup_vk_create(const hiccup_vk_desc *desc, size_t size, hiccup_vk_pool **pool)
{
    hiccup_vk_desc full = {0};
    if (desc)
        memcpy(&full, desc, size < sizeof full ? size : sizeof full);
    if (pool)
        *pool = NULL;
    const char *fault = pool ? complete_desc(&full) : "hiccup_vk_create has nowhere to put a pool";
    if (fault) {
        pool_warn(&full, fault);
        return -EINVAL;
    }

    hiccup_vk_pool *created = new_pool(&full);
    if (!created) {
        pool_warn(&full, "no memory for the pool");
        return -ENOMEM;
    }
    int error = device_open(created);
    if (error) {
        device_close(created);
        free_pool(created);
        return error;
    }
    publish_join(created);
    *pool = created;
    return 0;
}

void hiccup_vk_destroy(hiccup_vk_pool *pool)
{
    if (!pool)
        return;
    pool->recording = NULL;
    results_collect(pool);
    publish_leave(pool);
    device_close(pool);
    free_pool(pool);
}

void hiccup_vk_enable_statistics(hiccup_vk_pool *pool, bool on)
{
    if (pool)
        pool->statistics_on = on;
}

void hiccup_vk_enable_barriers(hiccup_vk_pool *pool, bool on)
{
    if (pool)
        pool->barriers_on = on;
}

/* A pause discards the current frame and reuses its id, so that frame must not be published. */
static void cancel_reused_id(hiccup_vk_pool *pool, uint64_t id)
{
    for (uint64_t number = pool->retired_number + 1; number <= pool->newest_number; number++) {
        struct frame *frame = frame_numbered(pool, number);
        if (frame->unpublished_id == id)
            frame->unpublished_id = 0;
    }
}

void hiccup_vk_next_frame(hiccup_vk_pool *pool, uint64_t id)
{
    if (!pool)
        return;
    pool->recording = NULL;
    cancel_reused_id(pool, id);
    results_collect(pool);

    /* If the slot's previous frame is still unfinished, it is abandoned. */
    uint64_t number = ++pool->newest_number;
    if (number > pool->retired_number + pool->slot_count)
        pool->retired_number = number - pool->slot_count;

    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns >= pool->next_budget_ns) {
        pool->next_budget_ns = now_ns + NS_PER_S;
        device_query_budget(pool);
    }

    uint32_t session = publish_join(pool);
    struct frame *frame = pool->recording = frame_numbered(pool, number);
    *frame = (struct frame){
        .result = {.id = id,
                   .number = number,
                   .recorded_ns = now_ns,
                   .has_barriers = pool->barriers_on,
                   .memory_used_bytes = pool->memory_used_bytes,
                   .memory_budget_bytes = pool->memory_budget_bytes},
        .pending = true,
        .statistics = pool->statistics_on,
        .slot = (uint32_t)(number % pool->slot_count),
        .session = session,
        .unpublished_id = session ? id : 0,
        .passes = frame->passes,
        .counts = frame->counts,
        .barriers = frame->barriers,
    };
}
