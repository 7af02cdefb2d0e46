/* The layer's only export, its instance hooks, and the lookup of hooks by name. */
#include <stdlib.h>

#include "client/layer/vulkan/layer.h"

static VkLayerInstanceCreateInfo *find_link(const VkInstanceCreateInfo *info)
{
    const VkLayerInstanceCreateInfo *link = (const void *)info;
    do
        link = chain_find(link->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    while (link && link->function != VK_LAYER_LINK_INFO);
    return (VkLayerInstanceCreateInfo *)link;
}

/* The name of vkGetPhysicalDeviceProperties2 on this instance, or NULL if it has none. */
static const char *properties2_name(const VkInstanceCreateInfo *info)
{
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        if (!strcmp(info->ppEnabledExtensionNames[i], "VK_KHR_get_physical_device_properties2"))
            return "vkGetPhysicalDeviceProperties2KHR";
    if (info->pApplicationInfo && info->pApplicationInfo->apiVersion >= VK_API_VERSION_1_1)
        return "vkGetPhysicalDeviceProperties2";
    return NULL;
}

static VkResult hook_CreateInstance(const VkInstanceCreateInfo *info,
                                    const VkAllocationCallbacks *allocator, VkInstance *handle)
{
    VkLayerInstanceCreateInfo *link = find_link(info);
    if (!link)
        return VK_ERROR_INITIALIZATION_FAILED;
    struct instance *instance = calloc(1, sizeof *instance);
    if (!instance || !(instance->entry = registry_reserve(instance))) {
        free(instance);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    PFN_vkGetInstanceProcAddr get = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result =
        ((PFN_vkCreateInstance)get(NULL, "vkCreateInstance"))(info, allocator, handle);
    if (result != VK_SUCCESS) {
        registry_release(instance->entry);
        free(instance);
        return result;
    }

    instance->next.GetInstanceProcAddr = get;
#define LOAD(name) instance->next.name = (PFN_vk##name)get(*handle, "vk" #name);
    INSTANCE_CALLS(LOAD)
    const char *name = properties2_name(info);
    if (name)
        instance->next.GetPhysicalDeviceProperties2 =
            (PFN_vkGetPhysicalDeviceProperties2)get(*handle, name);
    registry_bind(instance->entry, *handle);
    return VK_SUCCESS;
}

static void hook_DestroyInstance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    struct instance *instance = instance_of(handle);
    registry_release(instance->entry);
    instance->next.DestroyInstance(handle, allocator);
    free(instance);
}

struct hook {
    const char *name;
    PFN_vkVoidFunction function;
};
#define HOOK(name) {"vk" #name, (PFN_vkVoidFunction)hook_##name},

static PFN_vkVoidFunction find_hook(const struct hook *hooks, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(hooks[i].name, name))
            return hooks[i].function;
    return NULL;
}

static PFN_vkVoidFunction hook_GetDeviceProcAddr(VkDevice handle, const char *name);

/* A function that the driver lacks must stay missing: games test for it. */
static PFN_vkVoidFunction hook_or_next(PFN_vkVoidFunction next, const char *name)
{
    static const struct hook hooks[] = {HOOK(GetDeviceProcAddr) DEVICE_HOOKS(HOOK)};
    PFN_vkVoidFunction ours = next ? find_hook(hooks, COUNT_OF(hooks), name) : NULL;
    return ours ? ours : next;
}

static PFN_vkVoidFunction hook_GetDeviceProcAddr(VkDevice handle, const char *name)
{
    struct device *device = handle ? device_of(handle) : NULL;
    return device ? hook_or_next(device->next.GetDeviceProcAddr(handle, name), name) : NULL;
}

static PFN_vkVoidFunction hook_GetInstanceProcAddr(VkInstance handle, const char *name)
{
    static const struct hook hooks[] = {HOOK(GetInstanceProcAddr) HOOK(CreateInstance)
                                            HOOK(DestroyInstance) HOOK(CreateDevice)};
    PFN_vkVoidFunction ours = find_hook(hooks, COUNT_OF(hooks), name);
    struct instance *instance = handle && !ours ? instance_of(handle) : NULL;
    return instance ? hook_or_next(instance->next.GetInstanceProcAddr(handle, name), name) : ours;
}

__attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    if (pVersionStruct->loaderLayerInterfaceVersion < 2)
        return VK_ERROR_INITIALIZATION_FAILED;
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = hook_GetInstanceProcAddr;
    pVersionStruct->pfnGetDeviceProcAddr = hook_GetDeviceProcAddr;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
