/* Scenes about the GPU: its queues and clocks, kinds of batches, and failures. */
#include <stddef.h>
#include <stdlib.h>

#include "tests/mocks/layer/mock_game.h"

static void semaphore(void)
{
    mock.semaphore_ticks = 50 * MS;
    plain();
}

static void queue_flags(void)
{
    mock.queue_flags = VK_DEVICE_QUEUE_CREATE_PROTECTED_BIT;
    plain();
}

static void wrap(void)
{
    mock.valid_bits = 36;
    mock.period_ns = 40;
    mock.ticks[MOCK_GRAPHICS] = (UINT64_C(1) << 36) - 100000;
    start(NULL);
    play(FRAMES, 3 * MS / 40);
}

static void no_timestamps(void)
{
    mock.valid_bits = 0;
    plain();
}

static void device_group(void)
{
    start(&(VkDeviceGroupDeviceCreateInfo){VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO,
                                           .physicalDeviceCount = 2});
    play(FRAMES, 3 * MS);
}

/* Graphics is busy from 0 to 3 and from 6 to 7 ms, and compute from 2 to 5. */
static void two_queues(void)
{
    start(NULL);
    for (uint64_t i = 0; i < FRAMES; i++) {
        mock.ticks[MOCK_GRAPHICS] = 100 * MS * i;
        mock.ticks[MOCK_COMPUTE] = 100 * MS * i + 2 * MS;
        submit(MOCK_COMPUTE, 3 * MS);
        submit(MOCK_GRAPHICS, 3 * MS);
        mock.ticks[MOCK_GRAPHICS] += 3 * MS;
        submit(MOCK_GRAPHICS, MS);
        present();
    }
}

static void calibrated_queues(void)
{
    mock.calibrated = true;
    two_queues();
}

static void calibration_refused(void)
{
    mock.refuses_to_start = true;
    calibrated_queues();
}

static void untimed_batches(void)
{
    start(NULL);
    VkProtectedSubmitInfo protection = {VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO, NULL, VK_TRUE};
    VkDeviceGroupSubmitInfo group = {.sType = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO};
    for (int i = 0; i < FRAMES; i++) {
        submit_with(MOCK_GRAPHICS, 50 * MS, &protection);
        submit_with(MOCK_GRAPHICS, 50 * MS, &group);
        submit(MOCK_TRANSFER, 50 * MS);
        EXPECT(VK(QueueSubmit)(queues[MOCK_GRAPHICS], 0, NULL, VK_NULL_HANDLE) == VK_SUCCESS);
        play(1, 3 * MS);
    }
}

static void submit2(void)
{
    start(NULL);
    VkCommandBufferSubmitInfo work = {.commandBuffer = mock_work(MS)}, two[] = {work, work};
    VkSubmitInfo2 batches[] = {
        {.commandBufferInfoCount = 2, .pCommandBufferInfos = two},
        {.commandBufferInfoCount = 0},
        {.flags = VK_SUBMIT_PROTECTED_BIT, .commandBufferInfoCount = 1, .pCommandBufferInfos = two},
        {.commandBufferInfoCount = 1, .pCommandBufferInfos = two},
    };
    for (int i = 0; i < FRAMES; i++) {
        EXPECT(VK(QueueSubmit2KHR)(queues[MOCK_GRAPHICS], 4, batches, VK_NULL_HANDLE) == 0);
        present();
    }
    EXPECT(mock.game_buffers_run == 4 * FRAMES);
}

/* The times of the first 14 frames come more than 16 frames late. */
static void slow_gpu(void)
{
    start(NULL);
    mock.stalled = true;
    play(29, 3 * MS);
    mock.stalled = false;
    play(2, 3 * MS);
}

static void too_many_batches(void)
{
    start(NULL);
    for (int i = 0; i < 600; i++)
        submit(MOCK_GRAPHICS, MS);
    present();
    play(FRAMES - 1, 3 * MS);
}

static void device_lost(void)
{
    start(NULL);
    play(4, 3 * MS);
    mock.lost = true;
    play(FRAMES - 4, 3 * MS);
}

/* Each of the 16 calls that can fail in a first frame does so in turn, and then none does. */
static void failures(void)
{
    for (unsigned call = 1; call <= 16; call++) {
        mock.calls_to_failure = call;
        start(NULL);
        play(2, 3 * MS);
        EXPECT(mock.calls_to_failure == 0);
        mock_close();
    }
    plain();
}

/* The mock checks that no command buffer is submitted while it may be pending. */
static void reused_timers(void)
{
    start(NULL);
    for (int i = 0; i < 100; i++) {
        mock.stalled = i % 4 != 3;
        for (int batch = 0; batch < 30; batch++)
            submit(MOCK_GRAPHICS, MS / 10);
        present();
    }
    EXPECT(mock.fences_run > 0 && mock.fences_run <= 3000 / 32);
}

/* After 32 frames, the layer submits its fence, resets it a frame later, and either fails. */
static void fence_failures(void)
{
    for (unsigned frames = 32; frames <= 33; frames++) {
        start(NULL);
        play(frames, 3 * MS);
        /* A new timer takes 8 calls, and comes before the fence. */
        mock.calls_to_failure = frames == 32 ? 9 : 1;
        play(2, 3 * MS);
        EXPECT(mock.calls_to_failure == 0);
        mock_close();
    }
    plain();
}

static void no_gpu_times(void)
{
    setenv("HICCUP_NO_GPU_TIMES", "1", 1);
    plain();
    EXPECT(!mock.layer_buffers_run && !mock.live_objects);
}

static void unheard(void)
{
    start(NULL);
    play(3000, MS);
    EXPECT(mock.layer_buffers_run == 2 * 1024);
}

const struct scene batch_scenes[] = {
    SCENE(plain),
    SCENE(semaphore),
    SCENE(queue_flags),
    SCENE(wrap),
    SCENE(no_timestamps),
    SCENE(device_group),
    SCENE(two_queues),
    SCENE(calibrated_queues),
    SCENE(calibration_refused),
    SCENE(untimed_batches),
    SCENE(submit2),
    SCENE(slow_gpu),
    SCENE(too_many_batches),
    SCENE(device_lost),
    SCENE(failures),
    SCENE(reused_timers),
    SCENE(fence_failures),
    SCENE(no_gpu_times),
    SCENE(unheard),
    {0},
};
