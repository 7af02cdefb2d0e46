/* Puts the layer on top of the mock driver, as the Vulkan loader would. */
#include <dlfcn.h>
#include <vulkan/vk_layer.h>

#include "tests/mocks/layer/mock_driver.h"

static VkInstance instance;
static PFN_vkDestroyInstance destroy_instance;
static PFN_vkGetDeviceProcAddr get_from_layer;
static _Thread_local bool may_look_up;

/* The real loader walks its list of all devices here, which another thread may be changing. */
static PFN_vkVoidFunction get_from_driver(VkDevice device, const char *name)
{
    mock_expect(may_look_up, "the layer looks up its functions as the device is made");
    return mock_find(device, name);
}

static PFN_vkVoidFunction get_for_game(VkDevice device, const char *name)
{
    may_look_up = true;
    PFN_vkVoidFunction function = get_from_layer(device, name);
    may_look_up = false;
    return function;
}

void mock_open(const char *library, const void *next)
{
    void *loaded = dlopen(library, RTLD_NOW);
    mock_expect(loaded, dlerror());
    VkNegotiateLayerInterface layer = {.sType = LAYER_NEGOTIATE_INTERFACE_STRUCT,
                                       .loaderLayerInterfaceVersion = 2};
    PFN_vkNegotiateLoaderLayerInterfaceVersion negotiate =
        dlsym(loaded, "vkNegotiateLoaderLayerInterfaceVersion");
    EXPECT(negotiate(&layer) == VK_SUCCESS);
    PFN_vkGetInstanceProcAddr get = layer.pfnGetInstanceProcAddr;

    VkLayerInstanceLink below = {.pfnNextGetInstanceProcAddr =
                                     (PFN_vkGetInstanceProcAddr)mock_find};
    VkLayerInstanceCreateInfo link = {.sType = VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO,
                                      .u.pLayerInfo = &below};
    VkApplicationInfo app = {.apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo info = {.pNext = &link, .pApplicationInfo = &app};
    EXPECT(((PFN_vkCreateInstance)get(NULL, "vkCreateInstance"))(&info, NULL, &instance) == 0);
    destroy_instance = (PFN_vkDestroyInstance)get(instance, "vkDestroyInstance");

    VkLayerDeviceLink device_below = {NULL, below.pfnNextGetInstanceProcAddr, get_from_driver};
    VkLayerDeviceCreateInfo device_link = {
        VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, next, VK_LAYER_LINK_INFO, {&device_below}};
    VkLayerDeviceCreateInfo callback = {device_link.sType, &device_link, VK_LOADER_DATA_CALLBACK,
                                        .u.pfnSetDeviceLoaderData = mock_set_loader_data};
    VkDeviceQueueCreateInfo wanted[MOCK_FAMILIES];
    for (uint32_t i = 0; i < MOCK_FAMILIES; i++)
        wanted[i] = (VkDeviceQueueCreateInfo){
            .flags = mock.queue_flags, .queueFamilyIndex = i, .queueCount = 1};
    VkDeviceCreateInfo device_info = {
        .pNext = &callback, .queueCreateInfoCount = MOCK_FAMILIES, .pQueueCreateInfos = wanted};
    PFN_vkCreateDevice create_device = (PFN_vkCreateDevice)get(instance, "vkCreateDevice");
    may_look_up = true;
    /* A physical device has the dispatch table of its instance, which is all that a handle is. */
    EXPECT(create_device((VkPhysicalDevice)instance, &device_info, NULL, &mock.device) == 0);
    may_look_up = false;
    get_from_layer = layer.pfnGetDeviceProcAddr;
    mock.get = get_for_game;
    dlclose(loaded);
}

void mock_close(void)
{
    VK(DestroyDevice)(mock.device, NULL);
    destroy_instance(instance, NULL);
    EXPECT(mock.live_objects == 0);
}
