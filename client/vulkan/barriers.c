/* The barrier inspector: which barriers change a state, guard a write, or do nothing. */
#include "client/vulkan/pool.h"

#include <inttypes.h>
#include <stdio.h>

/*
 * The accesses that are known to only read. Listing these rather than the writes means that a flag
 * from a newer Vulkan can never make a needed barrier look redundant.
 */
#define READS                                                                                  \
    (VK_ACCESS_2_INDIRECT_COMMAND_READ_BIT | VK_ACCESS_2_INDEX_READ_BIT |                      \
     VK_ACCESS_2_VERTEX_ATTRIBUTE_READ_BIT | VK_ACCESS_2_UNIFORM_READ_BIT |                    \
     VK_ACCESS_2_INPUT_ATTACHMENT_READ_BIT | VK_ACCESS_2_SHADER_READ_BIT |                     \
     VK_ACCESS_2_COLOR_ATTACHMENT_READ_BIT | VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_READ_BIT |   \
     VK_ACCESS_2_TRANSFER_READ_BIT | VK_ACCESS_2_HOST_READ_BIT | VK_ACCESS_2_MEMORY_READ_BIT | \
     VK_ACCESS_2_SHADER_SAMPLED_READ_BIT | VK_ACCESS_2_SHADER_STORAGE_READ_BIT |               \
     VK_ACCESS_2_ACCELERATION_STRUCTURE_READ_BIT_KHR |                                         \
     VK_ACCESS_2_CONDITIONAL_RENDERING_READ_BIT_EXT |                                          \
     VK_ACCESS_2_FRAGMENT_SHADING_RATE_ATTACHMENT_READ_BIT_KHR |                               \
     VK_ACCESS_2_FRAGMENT_DENSITY_MAP_READ_BIT_EXT)

static bool writes(const hiccup_vk_state *state)
{
    return state->access & ~READS;
}

static bool can_be_written_in(VkImageLayout layout)
{
    return layout != VK_IMAGE_LAYOUT_UNDEFINED &&
           layout != VK_IMAGE_LAYOUT_DEPTH_STENCIL_READ_ONLY_OPTIMAL &&
           layout != VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_OPTIMAL &&
           layout != VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL &&
           layout != VK_IMAGE_LAYOUT_READ_ONLY_OPTIMAL &&
           layout != VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
}

static uint32_t classify(const hiccup_vk_state *before, const hiccup_vk_state *after,
                         bool has_reason)
{
    if (before->layout != after->layout || before->queue_family != after->queue_family ||
        before->access != after->access || before->stages != after->stages)
        return HICCUP_VK_VERDICT_CHANGES_STATE;
    if (before->access)
        return writes(before) ? HICCUP_VK_VERDICT_GUARDS_WRITE : HICCUP_VK_VERDICT_REDUNDANT;
    /* Stages without accesses guard a write after a read. Some engines track only layouts. */
    return before->stages || has_reason || can_be_written_in(before->layout)
               ? HICCUP_VK_VERDICT_GUARDS_WRITE
               : HICCUP_VK_VERDICT_REDUNDANT;
}

static hiccup_vk_reason find_reason(const hiccup_vk_state *before, const hiccup_vk_state *after)
{
    bool released = before->queue_family != after->queue_family && !after->access;
    if (after->layout == VK_IMAGE_LAYOUT_PRESENT_SRC_KHR || released)
        return HICCUP_VK_REASON_FINAL;
    if (writes(before))
        return after->access & READS ? HICCUP_VK_REASON_RAW : HICCUP_VK_REASON_WAW;
    /* A change of layout is itself a write. */
    bool execution_only = after->stages && !after->access;
    if (writes(after) || before->layout != after->layout || execution_only)
        return HICCUP_VK_REASON_WAR;
    return HICCUP_VK_REASON_NONE;
}

static bool inspecting(const hiccup_vk_pool *pool)
{
    return pool && pool->recording && pool->recording->result.has_barriers;
}

void hiccup_vk_note_barrier(hiccup_vk_pool *pool, const char *pass, const char *resource,
                            const hiccup_vk_state *before, const hiccup_vk_state *after,
                            hiccup_vk_reason reason)
{
    if (!inspecting(pool) || !before || !after)
        return;
    struct frame *frame = pool->recording;
    bool given = reason > HICCUP_VK_REASON_NONE && reason <= HICCUP_VK_REASON_FINAL;
    uint32_t verdict = classify(before, after, given);
    if (verdict == HICCUP_VK_VERDICT_REDUNDANT)
        frame->redundant_barriers++;
    uint32_t index = frame->barriers_noted++;
    if (index >= pool->desc.max_barriers) {
        pool_warn_once(pool, WARN_TOO_MANY_BARRIERS);
        return;
    }

    hiccup_vk_barrier *barrier = &frame->barriers[index];
    name_copy(barrier->pass, pass);
    name_copy(barrier->resource, resource);
    barrier->before = *before;
    barrier->after = *after;
    barrier->reason = given ? reason : find_reason(before, after);
    barrier->verdict = verdict;
}

/* A resource without a name is shown as its kind and its handle. */
static void note_resource(hiccup_vk_pool *pool, const char *pass, const char *name,
                          const char *kind, uint64_t handle, const hiccup_vk_state sides[2])
{
    char text[HICCUP_VK_NAME_SIZE];
    if (!name && handle) {
        snprintf(text, sizeof text, "%s 0x%" PRIx64, kind, handle);
        name = text;
    }
    hiccup_vk_note_barrier(pool, pass, name ? name : kind, &sides[0], &sides[1],
                           HICCUP_VK_REASON_NONE);
}

void hiccup_vk_note_dependency(hiccup_vk_pool *pool, const char *pass,
                               const struct VkDependencyInfo *info, const char *const *resources)
{
    if (!inspecting(pool) || !info)
        return;
    for (uint32_t i = 0; i < info->memoryBarrierCount; i++) {
        const VkMemoryBarrier2 *all = &info->pMemoryBarriers[i];
        const hiccup_vk_state sides[] = {{all->srcStageMask, all->srcAccessMask, 0, 0},
                                         {all->dstStageMask, all->dstAccessMask, 0, 0}};
        note_resource(pool, pass, resources ? *resources++ : NULL, "memory", 0, sides);
    }
    for (uint32_t i = 0; i < info->bufferMemoryBarrierCount; i++) {
        const VkBufferMemoryBarrier2 *it = &info->pBufferMemoryBarriers[i];
        const hiccup_vk_state sides[] = {
            {it->srcStageMask, it->srcAccessMask, 0, it->srcQueueFamilyIndex},
            {it->dstStageMask, it->dstAccessMask, 0, it->dstQueueFamilyIndex}};
        note_resource(pool, pass, resources ? *resources++ : NULL, "buffer", (uint64_t)it->buffer,
                      sides);
    }
    for (uint32_t i = 0; i < info->imageMemoryBarrierCount; i++) {
        const VkImageMemoryBarrier2 *it = &info->pImageMemoryBarriers[i];
        const hiccup_vk_state sides[] = {
            {it->srcStageMask, it->srcAccessMask, it->oldLayout, it->srcQueueFamilyIndex},
            {it->dstStageMask, it->dstAccessMask, it->newLayout, it->dstQueueFamilyIndex}};
        note_resource(pool, pass, resources ? *resources++ : NULL, "image", (uint64_t)it->image,
                      sides);
    }
}

const hiccup_vk_barrier *hiccup_vk_next_barrier(const hiccup_vk_frame *frame,
                                                const hiccup_vk_barrier *after, uint32_t filter)
{
    if (!frame)
        return NULL;
    const hiccup_vk_barrier *end = frame->barriers + frame->barrier_count;
    for (const hiccup_vk_barrier *next = after ? after + 1 : frame->barriers; next < end; next++)
        if (next->verdict & filter)
            return next;
    return NULL;
}
