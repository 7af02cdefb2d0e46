/* Plain Vulkan: a device, a target and two pipelines. Nothing here knows of hiccup. */
#ifndef GPU_H
#define GPU_H

#include <stdbool.h>
#include <vulkan/vulkan_core.h>

#define FRAMES_IN_FLIGHT 3
#define TARGET_EXTENT ((VkExtent2D){256, 256})
#define PARTICLE_GROUPS 64

#define EXIT_NO_VULKAN 77

struct gpu {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceFeatures enabled_features;
    VkDevice device;
    uint32_t queue_family;
    VkQueue queue;
    VkCommandPool command_pool;
    VkCommandBuffer commands[FRAMES_IN_FLIGHT];
    VkFence fences[FRAMES_IN_FLIGHT]; /* signalled at first */

    VkBuffer particles;
    VkImage target;
    VkDeviceMemory particle_memory, target_memory;
    VkDeviceSize allocated_bytes;
    VkImageView target_view;
    VkRenderPass render_pass;
    VkFramebuffer framebuffer;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool descriptor_pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline compute, graphics;
};

/* The push constants of both pipelines. */
struct constants {
    uint32_t steps;
    float time;
};

/* device.c. Opening ends the program with EXIT_NO_VULKAN if there is no device to use. */
void gpu_open(struct gpu *gpu);
void gpu_close(struct gpu *gpu);

/* Ends the program if the call fails. */
#define CHECK(call) gpu_check(call, #call)
void gpu_check(VkResult result, const char *call);

/* assets.c */
void gpu_load_assets(struct gpu *gpu);
void gpu_free_assets(struct gpu *gpu);

#endif
