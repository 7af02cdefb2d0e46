#include "tests/support/test.h"

#if __has_include(<vulkan/vulkan_core.h>)
#include "tests/support/headless.h"

#define MAX_DEVICES 16

void headless_check(VkResult result, const char *call)
{
    if (result != VK_SUCCESS)
        test_fail("%s gave %d", call, result);
}

static uint32_t count_names(const char *const *names)
{
    uint32_t count = 0;
    while (names && names[count])
        count++;
    return count;
}

static VkBool32 fail_on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                VkDebugUtilsMessageTypeFlagsEXT types,
                                const VkDebugUtilsMessengerCallbackDataEXT *data, void *user)
{
    (void)severity, (void)types, (void)user;
    test_fail("validation: %s", data->pMessage);
}

static void open_instance(struct headless *gpu, const struct headless_options *options)
{
    static const char *const extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                             VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    VkValidationFeaturesEXT validation = {
        .sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
        .enabledValidationFeatureCount = 1,
        .pEnabledValidationFeatures =
            &(VkValidationFeatureEnableEXT){
                VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT},
    };
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pNext = options->validate ? &validation : NULL,
        .pApplicationInfo = &(VkApplicationInfo){.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                                 .apiVersion = VK_API_VERSION_1_2},
        .enabledLayerCount = options->validate,
        .ppEnabledLayerNames = &(const char *){"VK_LAYER_KHRONOS_validation"},
        .enabledExtensionCount = options->validate ? 2 : 1,
        .ppEnabledExtensionNames = extensions,
    };
    if (options->instance_extensions) {
        info.enabledExtensionCount = count_names(options->instance_extensions);
        info.ppEnabledExtensionNames = options->instance_extensions;
    }
    VkResult result = vkCreateInstance(&info, NULL, &gpu->instance);
    if (result != VK_SUCCESS)
        test_skip(result == VK_ERROR_LAYER_NOT_PRESENT ? "no Vulkan validation layer"
                                                       : "Vulkan does not work here");
    if (!options->validate)
        return;

    VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = fail_on_message,
    };
    PFN_vkVoidFunction create =
        vkGetInstanceProcAddr(gpu->instance, "vkCreateDebugUtilsMessengerEXT");
    VK_OK(((PFN_vkCreateDebugUtilsMessengerEXT)create)(gpu->instance, &messenger, NULL,
                                                       &gpu->messenger));
}

static VkPhysicalDevice find_lavapipe(VkInstance instance)
{
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    if (vkEnumeratePhysicalDevices(instance, &count, devices) < 0)
        count = 0;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        if (strstr(properties.deviceName, "llvmpipe"))
            return devices[i];
    }
    test_skip("no lavapipe");
}

struct headless headless_open(struct headless_options options)
{
    struct headless gpu = {0};
    open_instance(&gpu, &options);
    gpu.physical_device = find_lavapipe(gpu.instance);

    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = options.device_next,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .enabledExtensionCount = count_names(options.device_extensions),
        .ppEnabledExtensionNames = options.device_extensions,
        .pEnabledFeatures = &options.features,
    };
    VkResult result = vkCreateDevice(gpu.physical_device, &device, NULL, &gpu.device);
    if (result == VK_ERROR_EXTENSION_NOT_PRESENT)
        test_skip("lavapipe lacks an extension");
    headless_check(result, "vkCreateDevice");
    vkGetDeviceQueue(gpu.device, 0, 0, &gpu.queue);

    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    VK_OK(vkCreateCommandPool(gpu.device, &pool, NULL, &gpu.command_pool));
    return gpu;
}

void headless_close(struct headless *gpu)
{
    VK_OK(vkDeviceWaitIdle(gpu->device));
    vkDestroyCommandPool(gpu->device, gpu->command_pool, NULL);
    vkDestroyDevice(gpu->device, NULL);
    if (gpu->messenger) {
        PFN_vkVoidFunction destroy =
            vkGetInstanceProcAddr(gpu->instance, "vkDestroyDebugUtilsMessengerEXT");
        ((PFN_vkDestroyDebugUtilsMessengerEXT)destroy)(gpu->instance, gpu->messenger, NULL);
    }
    vkDestroyInstance(gpu->instance, NULL);
}

VkCommandBuffer headless_commands(const struct headless *gpu, VkCommandBufferLevel level)
{
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = gpu->command_pool,
                                        .level = level,
                                        .commandBufferCount = 1};
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkCommandBuffer cmd;
    VK_OK(vkAllocateCommandBuffers(gpu->device, &info, &cmd));
    if (level == VK_COMMAND_BUFFER_LEVEL_PRIMARY)
        VK_OK(vkBeginCommandBuffer(cmd, &begin));
    return cmd;
}

void headless_run(const struct headless *gpu, VkCommandBuffer cmd)
{
    VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &cmd};
    VK_OK(vkEndCommandBuffer(cmd));
    VK_OK(vkQueueSubmit(gpu->queue, 1, &submit, VK_NULL_HANDLE));
    VK_OK(vkQueueWaitIdle(gpu->queue));
}

#endif
