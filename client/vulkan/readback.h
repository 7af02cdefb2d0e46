/*
 * A mapped buffer for the GPU to copy query results into, for the timer pool and the layer. Reading
 * it never waits, whereas vkGetQueryPoolResults blocks on some drivers even when told not to.
 */
#ifndef CLIENT_VULKAN_READBACK_H
#define CLIENT_VULKAN_READBACK_H

#include <stdbool.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

struct readback {
    VkBuffer buffer;
    VkDeviceMemory memory;
    char *mapped;
};

#define READBACK_FUNCTIONS(X)      \
    X(AllocateMemory)              \
    X(BindBufferMemory)            \
    X(CreateBuffer)                \
    X(DestroyBuffer)               \
    X(FreeMemory)                  \
    X(GetBufferMemoryRequirements) \
    X(MapMemory)

struct readback_device {
    VkDevice handle;
    const VkAllocationCallbacks *allocator;
    VkPhysicalDeviceMemoryProperties memory;
#define READBACK_DECLARE(name) PFN_vk##name name;
    READBACK_FUNCTIONS(READBACK_DECLARE)
};

/*
 * Returns false if a function is missing. All are looked up now rather than on first use: in a
 * layer, `get` walks the loader's list of devices, which another thread may be changing later.
 */
static inline bool readback_load(struct readback_device *device, VkDevice handle,
                                 PFN_vkGetDeviceProcAddr get)
{
    bool complete = true;
    device->handle = handle;
#define READBACK_LOAD(name)                               \
    device->name = (PFN_vk##name)get(handle, "vk" #name); \
    complete = complete && device->name;
    READBACK_FUNCTIONS(READBACK_LOAD)
    return complete;
}

/* Prefers cached memory, which is far quicker to read. Other flags may need a device feature. */
static inline uint32_t readback_memory_type(const VkPhysicalDeviceMemoryProperties *memory,
                                            uint32_t allowed)
{
    const VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags harmless =
        VK_MEMORY_PROPERTY_HOST_CACHED_BIT | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    uint32_t first = UINT32_MAX;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = memory->memoryTypes[i].propertyFlags;
        if (!(allowed >> i & 1) || (flags & ~harmless) != needed)
            continue;
        if (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
            return i;
        if (first == UINT32_MAX)
            first = i;
    }
    return first;
}

/*
 * Fills a zeroed `out` with `size` zeroed bytes; destroy it after a failure too. A call that fails
 * may leave anything in its output, so a handle is kept only on success.
 */
static inline VkResult readback_create(struct readback *out, const struct readback_device *device,
                                       size_t size)
{
    VkBufferCreateInfo buffer_info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                      .size = size,
                                      .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    VkResult result =
        device->CreateBuffer(device->handle, &buffer_info, device->allocator, &buffer);
    if (result != VK_SUCCESS)
        return result;
    out->buffer = buffer;

    VkMemoryRequirements needs;
    device->GetBufferMemoryRequirements(device->handle, buffer, &needs);
    VkMemoryAllocateInfo memory_info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex = readback_memory_type(&device->memory, needs.memoryTypeBits),
    };
    if (memory_info.memoryTypeIndex == UINT32_MAX)
        return VK_ERROR_FEATURE_NOT_PRESENT;
    VkDeviceMemory memory;
    result = device->AllocateMemory(device->handle, &memory_info, device->allocator, &memory);
    if (result != VK_SUCCESS)
        return result;
    out->memory = memory;

    void *mapped;
    result = device->BindBufferMemory(device->handle, buffer, memory, 0);
    if (result == VK_SUCCESS)
        result = device->MapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    if (result == VK_SUCCESS)
        out->mapped = memset(mapped, 0, size);
    return result;
}

static inline void readback_destroy(const struct readback *readback,
                                    const struct readback_device *device)
{
    device->DestroyBuffer(device->handle, readback->buffer, device->allocator);
    device->FreeMemory(device->handle, readback->memory, device->allocator);
}

#endif
