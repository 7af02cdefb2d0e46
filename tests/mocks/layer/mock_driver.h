/*
 * A loader and a driver in one, for what lavapipe cannot show. Its GPU runs on made-up ticks, so
 * times are exact. It ends the program when the layer breaks one of Vulkan's rules.
 */
#ifndef TESTS_MOCKS_LAYER_MOCK_DRIVER_H
#define TESTS_MOCKS_LAYER_MOCK_DRIVER_H

#include <stdbool.h>
#include <vulkan/vulkan_core.h>

enum {
    MOCK_GRAPHICS,
    MOCK_COMPUTE,
    MOCK_TRANSFER,
    MOCK_FAMILIES, /* of one queue each */
};

extern struct mock {
    /* The hardware, to set before mock_open. */
    uint32_t valid_bits;
    float period_ns;
    bool calibrated;       /* it offers VK_EXT_calibrated_timestamps... */
    bool refuses_to_start; /* ...and then makes no device with it */
    VkDeviceQueueCreateFlags queue_flags;

    uint64_t ticks[MOCK_FAMILIES];
    uint64_t semaphore_ticks;  /* how long a batch's semaphore takes */
    bool stalled;              /* batches queue up until a submission finds this false */
    unsigned calls_to_failure; /* the call that brings this to 0 runs out of memory */
    bool lost;
    void (*while_waiting)(void);   /* runs inside each wait, and vkCreateComputePipelines */
    void (*while_recording)(void); /* if set, runs inside vkBeginCommandBuffer */

    unsigned game_buffers_run;
    unsigned layer_buffers_run;
    unsigned fences_run;
    int live_objects;

    VkDevice device;
    PFN_vkGetDeviceProcAddr get; /* the layer's */
} mock;

#define VK(name) ((PFN_vk##name)mock.get(mock.device, "vk" #name))

#define EXPECT(condition) mock_expect(condition, #condition)
void mock_expect(bool condition, const char *text);

/* Makes an instance and a device under the layer in that file. `next` extends the device. */
void mock_open(const char *library, const void *next);
void mock_close(void);

/* A command buffer of the game's that takes so long. Valid until the next call. */
VkCommandBuffer mock_work(uint64_t ticks);

/* For mock_loader.c. */
PFN_vkVoidFunction mock_find(void *handle, const char *name);
VkResult mock_set_loader_data(VkDevice handle, void *object);

#endif
