/*
 * hiccup_profile_vulkan.h: the GPU macros of hiccup_profile.h, on the pool of hiccup_vulkan.h.
 *
 *     hiccup_profile_gpu graphics;
 *     HICCUP_PROFILE_GPU_CONTEXT(&graphics, pool, 0, "graphics");
 *
 *     while (running()) {
 *         hiccup_vk_next_frame(pool, hiccup_frame_begin());
 *         HICCUP_PROFILE_GPU_COLLECT(&graphics);
 *         hiccup_vk_reset(pool, 0, cmd);
 *         {
 *             HICCUP_PROFILE_GPU_ZONE(&graphics, cmd, "shadows");
 *             draw_shadows(cmd);
 *         }
 *         hiccup_vk_resolve(pool, 0, cmd);
 *         ...
 *     }
 */
#ifndef HICCUP_PROFILE_VULKAN_H
#define HICCUP_PROFILE_VULKAN_H

#include <hiccup_profile.h>
#include <hiccup_vulkan.h>

/* One for each queue. The members are private, and the same in every build. */
typedef struct hiccup_profile_gpu {
    hiccup_vk_pool *pool;
    uint32_t index;
    uint64_t cursor;
    uint64_t busy_until_ns;
    struct hiccup_profile_queue queue;
} hiccup_profile_gpu;

/* Sets up `context` for the pool's queue with that index. There is nothing to destroy. */
#define HICCUP_PROFILE_GPU_CONTEXT(context, pool, queue, name)                 \
    HICCUP_PROFILE_DO_(hiccup_profile_gpu_context(context, pool, queue, name), \
                       ((void)(context), (void)(pool), (void)(queue), (void)(name)))

/*
 * A pass of the pool until the end of the block, named by any C string. It vanishes with the other
 * macros: for a pass that reports need in every build, call hiccup_vk_begin and hiccup_vk_end.
 */
#define HICCUP_PROFILE_GPU_ZONE(context, cmd, name) \
    HICCUP_PROFILE_GPU_ZONE_(__COUNTER__, context, cmd, name)

/*
 * Hands the queue's finished passes to the profiler, however they were begun. Call it once a frame,
 * after hiccup_vk_next_frame and on the same thread.
 */
#define HICCUP_PROFILE_GPU_COLLECT(context) \
    HICCUP_PROFILE_DO_(hiccup_profile_gpu_collect(context), (void)(context))

/* ---- The rest is private. ---- */

#ifndef HICCUP_PROFILE_ON_
#define HICCUP_PROFILE_GPU_ZONE_(number, context, cmd, name) \
    HICCUP_PROFILE_DO_(, ((void)(context), (void)(cmd), (void)(name)))
#else
#define HICCUP_PROFILE_GPU_ZONE_(number, context, cmd, name)                  \
    struct hiccup_profile_gpu_zone HICCUP_PROFILE_JOIN_(hiccup_zone_, number) \
        __attribute__((cleanup(hiccup_profile_gpu_end), unused)) =            \
            hiccup_profile_gpu_begin(context, cmd, name)

struct hiccup_profile_gpu_zone {
    hiccup_vk_pool *pool;
    VkCommandBuffer cmd;
    uint32_t pass;
};

static inline void hiccup_profile_gpu_context(hiccup_profile_gpu *gpu, hiccup_vk_pool *pool,
                                              uint32_t queue, const char *name)
{
    __builtin_memset(gpu, 0, sizeof *gpu);
    gpu->pool = pool;
    gpu->index = queue;
    for (size_t i = 0; name && name[i] && i < sizeof gpu->queue.name - 1; i++)
        gpu->queue.name[i] = name[i];
    hiccup_profile_gpu_open(&gpu->queue);
}

static inline struct hiccup_profile_gpu_zone
hiccup_profile_gpu_begin(const hiccup_profile_gpu *gpu, VkCommandBuffer cmd, const char *name)
{
    struct hiccup_profile_gpu_zone zone = {gpu->pool, cmd,
                                           hiccup_vk_begin(gpu->pool, gpu->index, cmd, name)};
    return zone;
}

static inline void hiccup_profile_gpu_end(const struct hiccup_profile_gpu_zone *zone)
{
    hiccup_vk_end(zone->pool, zone->cmd, zone->pass);
}

static inline bool hiccup_profile_gpu_before(const hiccup_vk_pass *a, const hiccup_vk_pass *b)
{
    return a->begin_ns != b->begin_ns ? a->begin_ns < b->begin_ns : a < b;
}

/*
 * Returns the queue's timed pass that began next after `last`, or the first if `last` is NULL.
 * Parallel recording can leave the array `shuffled`; only then is the whole of it searched.
 */
static inline const hiccup_vk_pass *hiccup_profile_gpu_next(const hiccup_vk_frame *frame,
                                                            uint32_t queue,
                                                            const hiccup_vk_pass *last,
                                                            bool shuffled)
{
    const hiccup_vk_pass *next = NULL, *pass = last && !shuffled ? last + 1 : frame->passes;
    for (; pass < frame->passes + frame->pass_count && (shuffled || !next); pass++) {
        if (pass->queue == queue && pass->timed &&
            (!shuffled || !last || hiccup_profile_gpu_before(last, pass)) &&
            (!next || hiccup_profile_gpu_before(pass, next)))
            next = pass;
    }
    return next;
}

static inline void hiccup_profile_gpu_send(hiccup_profile_gpu *gpu, const hiccup_vk_frame *frame)
{
    bool shuffled = false;
    const hiccup_vk_pass *pass = hiccup_profile_gpu_next(frame, gpu->index, NULL, false), *next;
    if (!pass)
        return;
    for (; (next = hiccup_profile_gpu_next(frame, gpu->index, pass, false)); pass = next)
        shuffled = shuffled || next->begin_ns < pass->begin_ns;
    pass = hiccup_profile_gpu_next(frame, gpu->index, NULL, shuffled);

    /* Without calibration, the frame is placed at the earliest moment at which it can have run. */
    uint64_t first_ns = pass->begin_ns, shift_ns = 0;
    if (!frame->calibrated)
        shift_ns =
            (frame->recorded_ns > gpu->busy_until_ns ? frame->recorded_ns : gpu->busy_until_ns) -
            first_ns;
    for (; pass; pass = hiccup_profile_gpu_next(frame, gpu->index, pass, shuffled)) {
        /* Passes ten seconds apart in one frame mean that the queue's clock has wrapped. */
        if (!frame->calibrated && pass->begin_ns - first_ns > UINT64_C(10000000000))
            break;
        if (pass->end_ns + shift_ns > gpu->busy_until_ns)
            gpu->busy_until_ns = pass->end_ns + shift_ns;
        hiccup_profile_gpu_pass(&gpu->queue, pass->name, frame->id, pass->begin_ns + shift_ns,
                                pass->end_ns + shift_ns, frame->calibrated);
    }
    hiccup_profile_gpu_flush(&gpu->queue);
}

static inline void hiccup_profile_gpu_collect(hiccup_profile_gpu *gpu)
{
    const hiccup_vk_frame *frame;
    while ((frame = hiccup_vk_next_result(gpu->pool, &gpu->cursor)))
        hiccup_profile_gpu_send(gpu, frame);
}
#endif

#endif
