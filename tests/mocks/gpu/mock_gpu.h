/*
 * A Vulkan driver with just what the timer pool uses, for what lavapipe cannot show. Command
 * buffers run when and if a test says so. Whatever would hang or break a real GPU fails the test.
 */
#ifndef TESTS_MOCKS_GPU_MOCK_GPU_H
#define TESTS_MOCKS_GPU_MOCK_GPU_H

#include <hiccup_vulkan.h>

#include "common/base/buffer.h"
#include "tests/support/test.h"

enum mock_family {
    MOCK_GRAPHICS,
    MOCK_COMPUTE,
    MOCK_TRANSFER,
    MOCK_FAMILIES,
};

/* Change it before creating a pool. */
extern struct mock_gpu {
    float period_ns;                    /* 1 */
    uint32_t valid_bits[MOCK_FAMILIES]; /* 64 */
    VkPhysicalDeviceFeatures features;
    bool calibrated;
    uint64_t memory_used_bytes;
    uint64_t memory_budget_bytes; /* 0: no such extension */

    /* At any time. */
    bool lost;             /* nothing runs, and calibration fails */
    unsigned failing_call; /* counts down over the calls that can fail; the one to reach 0 does */

    /* For the test to read. */
    int live_objects;
    struct buffer warnings; /* one a line */
} mock_gpu;

/* For one graphics queue, and with a compute queue as the second if queue_count says so. */
hiccup_vk_desc mock_desc(void);
hiccup_vk_pool *mock_pool(hiccup_vk_desc desc);
const char *mock_warnings(void);

/* The GPU's counter keeps pace with CLOCK_MONOTONIC. Setting it returns that clock's time. */
uint64_t mock_ticks(void);
uint64_t mock_set_ticks(uint64_t ticks);

VkCommandBuffer mock_commands(enum mock_family family);
void mock_work(VkCommandBuffer cmd, uint64_t ticks);
void mock_draw(VkCommandBuffer cmd, uint64_t fragments);
/* A named pass that takes that long. */
void mock_pass(hiccup_vk_pool *pool, uint32_t queue, VkCommandBuffer cmd, const char *name,
               uint64_t ticks);
/* A whole frame of one such pass on queue 0, not yet run. */
VkCommandBuffer mock_frame(hiccup_vk_pool *pool, uint64_t id, const char *name, uint64_t ticks);

/* Each frees the command buffer. Running starts at that reading of the counter, or now. */
void mock_run_at(VkCommandBuffer cmd, uint64_t ticks);
void mock_run(VkCommandBuffer cmd);
void mock_skip(VkCommandBuffer cmd);

#endif
