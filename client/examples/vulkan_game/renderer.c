#include "renderer.h"

#include <hiccup_dt.h>

#define GRAPHICS_QUEUE 0

struct pass {
    const char *name;
    uint32_t layers; /* 0 for the compute pass */
    uint32_t steps;  /* of the shader's loop */
};

static const hiccup_vk_state simulated = {.stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                          .access = VK_ACCESS_SHADER_WRITE_BIT};
static const hiccup_vk_state looked_up = {.stages = VK_PIPELINE_STAGE_VERTEX_SHADER_BIT,
                                          .access = VK_ACCESS_SHADER_READ_BIT};
static const hiccup_vk_state blended = {.stages = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
                                        .access = VK_ACCESS_COLOR_ATTACHMENT_READ_BIT |
                                                  VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
                                        .layout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};

void renderer_open(struct renderer *renderer)
{
    HICCUP_PROFILE_FUNCTION();
    *renderer = (struct renderer){0};
    struct gpu *gpu = &renderer->gpu;
    gpu_open(gpu);
    gpu_load_assets(gpu);

    hiccup_vk_desc desc = {
        .get_instance_proc_addr = vkGetInstanceProcAddr,
        .instance = gpu->instance,
        .api_version = VK_API_VERSION_1_3,
        .physical_device = gpu->physical_device,
        .device = gpu->device,
        .enabled_features = &gpu->enabled_features,
        .queue_families = {[GRAPHICS_QUEUE] = gpu->queue_family},
        .max_passes = 16,
        .frames_in_flight = FRAMES_IN_FLIGHT,
    };
    hiccup_vk_create(&desc, sizeof desc, &renderer->pool);
    HICCUP_PROFILE_GPU_CONTEXT(&renderer->profile, renderer->pool, GRAPHICS_QUEUE, "graphics");
}

void renderer_close(struct renderer *renderer)
{
    hiccup_vk_destroy(renderer->pool);
    gpu_free_assets(&renderer->gpu);
    gpu_close(&renderer->gpu);
}

/*
 * This solver is naive: it puts a barrier before every use of a resource. That gives the barrier
 * inspector some of each kind to show.
 */
static void solve_barriers(struct renderer *renderer, VkCommandBuffer cmd, const struct pass *pass)
{
    hiccup_vk_state particles = pass->layers ? looked_up : simulated;
    VkBufferMemoryBarrier2 buffer = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER_2,
        .srcStageMask = renderer->particles.stages,
        .srcAccessMask = renderer->particles.access,
        .dstStageMask = particles.stages,
        .dstAccessMask = particles.access,
        .buffer = renderer->gpu.particles,
        .size = VK_WHOLE_SIZE,
    };
    VkImageMemoryBarrier2 image = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2,
        .srcStageMask = renderer->target.stages,
        .srcAccessMask = renderer->target.access,
        .dstStageMask = blended.stages,
        .dstAccessMask = blended.access,
        .oldLayout = renderer->target.layout,
        .newLayout = blended.layout,
        .image = renderer->gpu.target,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1},
    };
    VkDependencyInfo dependency = {
        .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
        .bufferMemoryBarrierCount = 1,
        .pBufferMemoryBarriers = &buffer,
        .imageMemoryBarrierCount = pass->layers ? 1 : 0,
        .pImageMemoryBarriers = &image,
    };
    vkCmdPipelineBarrier2(cmd, &dependency);
    hiccup_vk_note_dependency(renderer->pool, pass->name, &dependency,
                              (const char *[]){"particles", "target"});

    renderer->particles = particles;
    if (pass->layers)
        renderer->target = blended;
}

static void bind(const struct renderer *renderer, VkCommandBuffer cmd, const struct pass *pass)
{
    const struct gpu *gpu = &renderer->gpu;
    VkPipelineBindPoint point =
        pass->layers ? VK_PIPELINE_BIND_POINT_GRAPHICS : VK_PIPELINE_BIND_POINT_COMPUTE;
    struct constants constants = {pass->steps, (float)(renderer->frames % 600) / 60};
    vkCmdBindPipeline(cmd, point, pass->layers ? gpu->graphics : gpu->compute);
    vkCmdBindDescriptorSets(cmd, point, gpu->layout, 0, 1, &gpu->set, 0, NULL);
    vkCmdPushConstants(cmd, gpu->layout, VK_SHADER_STAGE_ALL, 0, sizeof constants, &constants);
}

static void draw_layers(const struct gpu *gpu, VkCommandBuffer cmd, uint32_t layers)
{
    VkRenderPassBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                   .renderPass = gpu->render_pass,
                                   .framebuffer = gpu->framebuffer,
                                   .renderArea.extent = TARGET_EXTENT};
    vkCmdBeginRenderPass(cmd, &begin, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdDraw(cmd, 3, layers, 0, 0);
    vkCmdEndRenderPass(cmd);
}

/* Binding before the pass, and its barriers inside it, suit lavapipe: see docs/vulkan.md. */
static void record_pass(struct renderer *renderer, VkCommandBuffer cmd, struct pass pass)
{
    if (!hiccup_dt_zone(pass.name))
        return;
    HICCUP_PROFILE_SCOPE_DYNAMIC(pass.name);
    HICCUP_PROFILE_TAG("kind", pass.layers ? "graphics" : "compute");
    bind(renderer, cmd, &pass);

    hiccup_vk_pool *pool = renderer->pool;
    uint32_t timed = pass.layers ? hiccup_vk_begin_graphics(pool, GRAPHICS_QUEUE, cmd, pass.name,
                                                            TARGET_EXTENT, false)
                                 : hiccup_vk_begin(pool, GRAPHICS_QUEUE, cmd, pass.name);
    solve_barriers(renderer, cmd, &pass);
    if (pass.layers)
        draw_layers(&renderer->gpu, cmd, pass.layers);
    else
        vkCmdDispatch(cmd, PARTICLE_GROUPS, 1, 1);
    hiccup_vk_end(pool, cmd, timed);
}

static void record_frame(struct renderer *renderer, VkCommandBuffer cmd, struct scene scene)
{
    HICCUP_PROFILE_FUNCTION();
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    CHECK(vkBeginCommandBuffer(cmd, &begin));
    hiccup_vk_reset(renderer->pool, GRAPHICS_QUEUE, cmd);

    record_pass(renderer, cmd, (struct pass){"particles", 0, 8});
    record_pass(renderer, cmd, (struct pass){"sky", 1, 0});
    record_pass(renderer, cmd, (struct pass){"layers", scene.layers, 1});
    if (scene.explosion_layers)
        record_pass(renderer, cmd, (struct pass){"explosion", scene.explosion_layers, 1});
    record_pass(renderer, cmd, (struct pass){"bloom", 1, 5});

    hiccup_vk_resolve(renderer->pool, GRAPHICS_QUEUE, cmd);
    CHECK(vkEndCommandBuffer(cmd));
}

void renderer_wait(struct renderer *renderer)
{
    HICCUP_PROFILE_FUNCTION();
    VkFence fence = renderer->gpu.fences[renderer->frames % FRAMES_IN_FLIGHT];
    CHECK(vkWaitForFences(renderer->gpu.device, 1, &fence, true, UINT64_MAX));
}

void renderer_draw(struct renderer *renderer, uint64_t frame_id, struct scene scene)
{
    HICCUP_PROFILE_FUNCTION();
    hiccup_vk_next_frame(renderer->pool, frame_id);
    HICCUP_PROFILE_GPU_COLLECT(&renderer->profile);

    const struct gpu *gpu = &renderer->gpu;
    size_t slot = renderer->frames++ % FRAMES_IN_FLIGHT;
    record_frame(renderer, gpu->commands[slot], scene);

    HICCUP_PROFILE_SCOPE("submit");
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &gpu->commands[slot]};
    CHECK(vkResetFences(gpu->device, 1, &gpu->fences[slot]));
    CHECK(vkQueueSubmit(gpu->queue, 1, &submit, gpu->fences[slot]));
}

void renderer_finish(struct renderer *renderer)
{
    HICCUP_PROFILE_FUNCTION();
    CHECK(vkDeviceWaitIdle(renderer->gpu.device));
    hiccup_vk_read(renderer->pool);
    HICCUP_PROFILE_GPU_COLLECT(&renderer->profile);
}
