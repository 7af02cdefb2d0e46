/* A Vulkan device with no window, for tests and benchmarks. Link with -lvulkan. */
#ifndef TESTS_SUPPORT_HEADLESS_H
#define TESTS_SUPPORT_HEADLESS_H

#include <vulkan/vulkan_core.h>

#include "tests/support/test.h"

#define VK_OK(call) headless_check(call, #call)

struct headless_options {
    bool validate; /* with synchronization validation; any message fails the test */
    const char *const *device_extensions;   /* NULL, or a list that ends with NULL */
    const char *const *instance_extensions; /* likewise; not with `validate` */
    const void *device_next;
    VkPhysicalDeviceFeatures features;
};

struct headless {
    VkInstance instance; /* of Vulkan 1.2 */
    VkDebugUtilsMessengerEXT messenger;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkQueue queue; /* of family 0 */
    VkCommandPool command_pool;
};

/* Opens lavapipe. Skips the test without it, or without a layer or extension that was asked for. */
struct headless headless_open(struct headless_options options);
void headless_close(struct headless *gpu);

/* A new command buffer, begun if it is primary. */
VkCommandBuffer headless_commands(const struct headless *gpu, VkCommandBufferLevel level);

/* Ends it, submits it and waits. */
void headless_run(const struct headless *gpu, VkCommandBuffer cmd);

void headless_check(VkResult result, const char *call);

#endif
