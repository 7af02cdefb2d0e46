#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LISTED 16

void gpu_check(VkResult result, const char *call)
{
    if (result == VK_SUCCESS)
        return;
    fprintf(stderr, "vulkan_game: %s failed with VkResult %d\n", call, result);
    exit(EXIT_FAILURE);
}

static _Noreturn void give_up(const char *reason)
{
    fprintf(stderr, "vulkan_game: Vulkan does not work here: %s\n", reason);
    exit(EXIT_NO_VULKAN);
}

static bool pick_queue_family(struct gpu *gpu)
{
    const VkQueueFlags needed = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
    VkQueueFamilyProperties families[MAX_LISTED];
    uint32_t count = MAX_LISTED;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical_device, &count, families);
    for (gpu->queue_family = 0; gpu->queue_family < count; gpu->queue_family++)
        if ((families[gpu->queue_family].queueFlags & needed) == needed)
            return true;
    return false;
}

static bool pick_device(struct gpu *gpu)
{
    VkPhysicalDevice devices[MAX_LISTED];
    uint32_t count = MAX_LISTED;
    if (vkEnumeratePhysicalDevices(gpu->instance, &count, devices) < 0)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        gpu->physical_device = devices[i];
        vkGetPhysicalDeviceProperties(devices[i], &gpu->properties);
        if (gpu->properties.apiVersion >= VK_API_VERSION_1_3 && pick_queue_family(gpu))
            return true;
    }
    return false;
}

/* Enables calibrated timestamps and statistics if available. hiccup needs neither. */
static VkResult create_device(struct gpu *gpu)
{
    VkPhysicalDeviceFeatures supported;
    vkGetPhysicalDeviceFeatures(gpu->physical_device, &supported);
    gpu->enabled_features.pipelineStatisticsQuery = supported.pipelineStatisticsQuery;

    VkPhysicalDeviceVulkan13Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .synchronization2 = true};
    VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = gpu->queue_family,
        .queueCount = 1,
        .pQueuePriorities = &(float){1},
    };
    VkDeviceCreateInfo device = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &features,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .enabledExtensionCount = 1,
        .ppEnabledExtensionNames = &(const char *){VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME},
        .pEnabledFeatures = &gpu->enabled_features,
    };
    VkResult result = vkCreateDevice(gpu->physical_device, &device, NULL, &gpu->device);
    if (result != VK_ERROR_EXTENSION_NOT_PRESENT)
        return result;
    device.enabledExtensionCount = 0;
    return vkCreateDevice(gpu->physical_device, &device, NULL, &gpu->device);
}

static void create_commands(struct gpu *gpu)
{
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = gpu->queue_family};
    CHECK(vkCreateCommandPool(gpu->device, &pool, NULL, &gpu->command_pool));
    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = gpu->command_pool,
                                            .commandBufferCount = FRAMES_IN_FLIGHT};
    CHECK(vkAllocateCommandBuffers(gpu->device, &commands, gpu->commands));
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO,
                               .flags = VK_FENCE_CREATE_SIGNALED_BIT};
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        CHECK(vkCreateFence(gpu->device, &fence, NULL, &gpu->fences[i]));
}

void gpu_open(struct gpu *gpu)
{
    memset(gpu, 0, sizeof *gpu);
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pApplicationName = "vulkan-game",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
    if (vkCreateInstance(&instance, NULL, &gpu->instance) != VK_SUCCESS)
        give_up("no driver is installed (mesa-vulkan-drivers has one that needs no GPU)");
    if (!pick_device(gpu))
        give_up("no device has Vulkan 1.3");
    if (create_device(gpu) != VK_SUCCESS)
        give_up("the device does not open");
    vkGetDeviceQueue(gpu->device, gpu->queue_family, 0, &gpu->queue);
    create_commands(gpu);
}

void gpu_close(struct gpu *gpu)
{
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        vkDestroyFence(gpu->device, gpu->fences[i], NULL);
    vkDestroyCommandPool(gpu->device, gpu->command_pool, NULL);
    vkDestroyDevice(gpu->device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}
