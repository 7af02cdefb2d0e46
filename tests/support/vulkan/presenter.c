#define VK_USE_PLATFORM_XCB_KHR
#include "tests/support/vulkan/presenter.h"

#include <pthread.h>
#include <semaphore.h>
#include <vulkan/vulkan.h>

#define SIZE 64
#define MAX_IMAGES 8

static struct {
    struct headless vk;
    xcb_connection_t *x;
    VkSurfaceKHR surface;
    VkSwapchainKHR swapchain;
    VkFence fence;
    VkCommandBuffer commands[MAX_IMAGES];

    pthread_t thread;
    sem_t handed_over;
    sem_t idle;
    bool closing;
} presenter;

static void open_window(void)
{
    xcb_connection_t *x = presenter.x = xcb_connect(NULL, NULL);
    if (xcb_connection_has_error(x))
        test_fail("cannot reach the X server");
    xcb_window_t window = xcb_generate_id(x);
    const xcb_screen_t *screen = xcb_setup_roots_iterator(xcb_get_setup(x)).data;
    xcb_create_window(x, 0, window, screen->root, 0, 0, SIZE, SIZE, 0, 0, 0, 0, NULL);
    xcb_map_window(x, window);
    VkXcbSurfaceCreateInfoKHR surface = {
        .sType = VK_STRUCTURE_TYPE_XCB_SURFACE_CREATE_INFO_KHR, .connection = x, .window = window};
    VK_OK(vkCreateXcbSurfaceKHR(presenter.vk.instance, &surface, NULL, &presenter.surface));
    VkSwapchainCreateInfoKHR swapchain = {
        .sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
        .surface = presenter.surface,
        .minImageCount = 3,
        .imageFormat = VK_FORMAT_B8G8R8A8_UNORM,
        .imageExtent = {SIZE, SIZE},
        .imageArrayLayers = 1,
        .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
        .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
        .presentMode = VK_PRESENT_MODE_IMMEDIATE_KHR,
    };
    VK_OK(vkCreateSwapchainKHR(presenter.vk.device, &swapchain, NULL, &presenter.swapchain));
}

/* A frame's only command makes its image ready to present. */
static void record_frames(void)
{
    VkImage images[MAX_IMAGES];
    uint32_t count = MAX_IMAGES;
    VK_OK(vkGetSwapchainImagesKHR(presenter.vk.device, presenter.swapchain, &count, images));
    for (uint32_t i = 0; i < count; i++) {
        VkCommandBuffer commands = presenter.commands[i] =
            headless_commands(&presenter.vk, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
        VkImageMemoryBarrier barrier = {
            .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
            .newLayout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR,
            .image = images[i],
            .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1},
        };
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                             VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
        VK_OK(vkEndCommandBuffer(commands));
    }
}

static void await_fence(void)
{
    VK_OK(vkWaitForFences(presenter.vk.device, 1, &presenter.fence, VK_TRUE, UINT64_MAX));
    VK_OK(vkResetFences(presenter.vk.device, 1, &presenter.fence));
}

static void present(void)
{
    uint32_t image;
    VK_OK(vkAcquireNextImageKHR(presenter.vk.device, presenter.swapchain, UINT64_MAX,
                                VK_NULL_HANDLE, presenter.fence, &image));
    await_fence();
    VkSubmitInfo batch = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &presenter.commands[image]};
    VK_OK(vkQueueSubmit(presenter.vk.queue, 1, &batch, presenter.fence));
    await_fence();
    VkPresentInfoKHR info = {.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                             .swapchainCount = 1,
                             .pSwapchains = &presenter.swapchain,
                             .pImageIndices = &image};
    VK_OK(vkQueuePresentKHR(presenter.vk.queue, &info));
}

static void *serve(void *unused)
{
    while (sem_wait(&presenter.handed_over) == 0 && !presenter.closing) {
        present();
        sem_post(&presenter.idle);
    }
    return unused;
}

struct headless presenter_open(void)
{
    presenter.vk = headless_open((struct headless_options){
        .instance_extensions = (const char *[]){"VK_KHR_surface", "VK_KHR_xcb_surface", NULL},
        .device_extensions = (const char *[]){"VK_KHR_swapchain", NULL},
    });
    open_window();
    record_frames();
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VK_OK(vkCreateFence(presenter.vk.device, &fence, NULL, &presenter.fence));
    sem_init(&presenter.handed_over, 0, 0);
    sem_init(&presenter.idle, 0, 1);
    if (pthread_create(&presenter.thread, NULL, serve, NULL) != 0)
        test_fail("cannot start a thread");
    return presenter.vk;
}

void presenter_hand_over(void)
{
    sem_wait(&presenter.idle);
    sem_post(&presenter.handed_over);
}

void presenter_wait(void)
{
    sem_wait(&presenter.idle);
    sem_post(&presenter.idle);
}

void presenter_close(void)
{
    presenter_wait();
    presenter.closing = true;
    sem_post(&presenter.handed_over);
    pthread_join(presenter.thread, NULL);
    vkDestroyFence(presenter.vk.device, presenter.fence, NULL);
    vkDestroySwapchainKHR(presenter.vk.device, presenter.swapchain, NULL);
    vkDestroySurfaceKHR(presenter.vk.instance, presenter.surface, NULL);
    xcb_disconnect(presenter.x);
}
