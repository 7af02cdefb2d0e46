/* mock_game LAYER SCENE plays a scene on the mock driver, for tests/e2e/layer_mock.c. */
#include "tests/mocks/layer/mock_game.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *library;
VkQueue queues[MOCK_FAMILIES];
VkSwapchainKHR window;

VkSwapchainKHR open_window(uint32_t width)
{
    static uint64_t surface;
    VkSwapchainCreateInfoKHR info = {.imageExtent = {width, 480},
                                     .presentMode = VK_PRESENT_MODE_MAILBOX_KHR};
    surface++;
    memcpy(&info.surface, &surface, sizeof surface);
    VkSwapchainKHR swapchain;
    EXPECT(VK(CreateSwapchainKHR)(mock.device, &info, NULL, &swapchain) == VK_SUCCESS);
    return swapchain;
}

void present_to(VkSwapchainKHR swapchain)
{
    VkPresentInfoKHR info = {.swapchainCount = 1, .pSwapchains = &swapchain};
    EXPECT(VK(QueuePresentKHR)(queues[MOCK_GRAPHICS], &info) == VK_SUCCESS);
}

void present(void)
{
    present_to(window);
}

void start(const void *device_next)
{
    mock_open(library, device_next);
    for (uint32_t i = 0; i < MOCK_FAMILIES; i++) {
        VkDeviceQueueInfo2 info = {.flags = mock.queue_flags, .queueFamilyIndex = i};
        VK(GetDeviceQueue2)(mock.device, &info, &queues[i]);
    }
    window = open_window(640);
    present();
}

void submit_with(int family, uint64_t ticks, const void *next)
{
    VkCommandBuffer work = mock_work(ticks);
    VkSubmitInfo batch = {.pNext = next,
                          .waitSemaphoreCount = mock.semaphore_ticks != 0,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &work};
    unsigned before = mock.game_buffers_run;
    VkResult result = VK(QueueSubmit)(queues[family], 1, &batch, VK_NULL_HANDLE);
    EXPECT(result == (mock.lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS));
    EXPECT(mock.game_buffers_run == before + 1);
}

void submit(int family, uint64_t ticks)
{
    submit_with(family, ticks, NULL);
}

void play(unsigned frames, uint64_t ticks)
{
    for (unsigned i = 0; i < frames; i++) {
        submit(MOCK_GRAPHICS, ticks);
        present();
    }
}

void plain(void)
{
    start(NULL);
    EXPECT(!VK(QueueSubmit2) && !VK(CreateRayTracingPipelinesKHR));
    play(FRAMES, 3 * MS);
}

static const struct scene *find_scene(const struct scene *scene, const char *name)
{
    while (scene->name && strcmp(scene->name, name) != 0)
        scene++;
    return scene->name ? scene : NULL;
}

int main(int argc, char **argv)
{
    const char *name = argc == 3 ? argv[2] : "";
    const struct scene *scene = find_scene(batch_scenes, name);
    if (!scene)
        scene = find_scene(frame_scenes, name);
    if (!scene)
        scene = find_scene(thread_scenes, name);
    if (!scene) {
        fputs("Usage: mock_game LAYER SCENE\n", stderr);
        return 2;
    }
    library = argv[1];
    scene->play();
    mock_close();
    return EXIT_SUCCESS;
}
