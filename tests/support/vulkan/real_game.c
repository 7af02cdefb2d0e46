/*
 * real_game SCENE: plays one scene in X11 windows, through the real loader. For tests/e2e/layer.c.
 */
#define VK_USE_PLATFORM_XCB_KHR
#include <hiccup.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#define FRAMES 12
#define MAX_FRAMES 32
#define OK(call) check(call, #call)
#define INFO(type, ...)                                \
    {                                                  \
        .sType = VK_STRUCTURE_TYPE_##type, __VA_ARGS__ \
    }

/* Nothing of a frame's is used twice, so no scene has to wait for the GPU. */
struct frame {
    VkSemaphore acquired;
    VkSemaphore drawn;
    VkCommandBuffer commands;
    uint32_t image;
};

struct view {
    xcb_window_t window;
    VkInstance instance;
    VkSurfaceKHR surface;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkSwapchainKHR swapchain;
    VkImage images[8];
    struct frame frames[MAX_FRAMES];
    int frame_count;
};

static xcb_connection_t *x;
static VkDeviceQueueCreateFlags queue_flags;

/*
 * The driver and the validation layer are unloaded before the leak check, so no suppression could
 * name them. The mock game looks for the layer's leaks.
 */
int __lsan_is_turned_off(void)
{
    return 1;
}

/* Neither is built with ThreadSanitizer, which therefore misses their atomics. */
const char *__tsan_default_suppressions(void)
{
    return "race:libVkLayer_khronos_validation.so\nrace:libvulkan_lvp.so\n";
}

static void check(VkResult result, const char *call)
{
    if (result >= 0)
        return;
    fprintf(stderr, "%s gave %d\n", call, result);
    exit(EXIT_FAILURE);
}

static VkInstance open_instance(void)
{
    const char *extensions[] = {"VK_KHR_surface", "VK_KHR_xcb_surface"};
    VkApplicationInfo app = INFO(APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3);
    VkInstanceCreateInfo info =
        INFO(INSTANCE_CREATE_INFO, .pApplicationInfo = &app, .enabledExtensionCount = 2,
             .ppEnabledExtensionNames = extensions);
    VkInstance instance;
    OK(vkCreateInstance(&info, NULL, &instance));
    return instance;
}

static void open_device(struct view *view)
{
    OK(vkEnumeratePhysicalDevices(view->instance, &(uint32_t){1}, &view->physical));
    const char *extensions[] = {"VK_KHR_swapchain", "VK_KHR_synchronization2"};
    VkPhysicalDeviceSynchronization2Features sync2 =
        INFO(PHYSICAL_DEVICE_SYNCHRONIZATION_2_FEATURES, .synchronization2 = VK_TRUE);
    VkPhysicalDeviceTimelineSemaphoreFeatures timeline = INFO(
        PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, .pNext = &sync2, .timelineSemaphore = VK_TRUE);
    VkDeviceQueueCreateInfo queue = INFO(DEVICE_QUEUE_CREATE_INFO, .flags = queue_flags,
                                         .queueCount = 1, .pQueuePriorities = &(float){1});
    VkDeviceCreateInfo info =
        INFO(DEVICE_CREATE_INFO, .pNext = &timeline, .queueCreateInfoCount = 1,
             .pQueueCreateInfos = &queue, .enabledExtensionCount = 2,
             .ppEnabledExtensionNames = extensions);
    OK(vkCreateDevice(view->physical, &info, NULL, &view->device));
    VkDeviceQueueInfo2 which = INFO(DEVICE_QUEUE_INFO_2, .flags = queue_flags);
    if (queue_flags)
        vkGetDeviceQueue2(view->device, &which, &view->queue);
    else
        vkGetDeviceQueue(view->device, 0, 0, &view->queue);
    VkCommandPoolCreateInfo pool = INFO(COMMAND_POOL_CREATE_INFO);
    OK(vkCreateCommandPool(view->device, &pool, NULL, &view->pool));
}

static void resize(struct view *view, uint32_t width, VkPresentModeKHR mode)
{
    xcb_configure_window(x, view->window, XCB_CONFIG_WINDOW_WIDTH, &width);
    VkSurfaceCapabilitiesKHR limits;
    OK(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(view->physical, view->surface, &limits));
    VkSwapchainCreateInfoKHR info =
        INFO(SWAPCHAIN_CREATE_INFO_KHR, .surface = view->surface,
             .minImageCount = limits.minImageCount + 2, .imageFormat = VK_FORMAT_B8G8R8A8_UNORM,
             .imageExtent = limits.currentExtent, .imageArrayLayers = 1,
             .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT, .preTransform = limits.currentTransform,
             .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR, .presentMode = mode,
             .oldSwapchain = view->swapchain);
    OK(vkCreateSwapchainKHR(view->device, &info, NULL, &view->swapchain));
    uint32_t count;
    OK(vkGetSwapchainImagesKHR(view->device, view->swapchain, &count, NULL));
    OK(vkGetSwapchainImagesKHR(view->device, view->swapchain, &count, view->images));
}

static void open_view(struct view *view, VkInstance instance)
{
    *view = (struct view){.instance = instance, .window = xcb_generate_id(x)};
    const xcb_screen_t *screen = xcb_setup_roots_iterator(xcb_get_setup(x)).data;
    xcb_create_window(x, 0, view->window, screen->root, 0, 0, 160, 120, 0, 0, 0, 0, NULL);
    xcb_map_window(x, view->window);
    VkXcbSurfaceCreateInfoKHR info =
        INFO(XCB_SURFACE_CREATE_INFO_KHR, .connection = x, .window = view->window);
    OK(vkCreateXcbSurfaceKHR(instance, &info, NULL, &view->surface));
    open_device(view);
    resize(view, 160, VK_PRESENT_MODE_FIFO_KHR);
}

static void close_view(struct view *view)
{
    OK(vkDeviceWaitIdle(view->device));
    vkDestroySwapchainKHR(view->device, view->swapchain, NULL);
    for (int i = 0; i < view->frame_count; i++) {
        vkDestroySemaphore(view->device, view->frames[i].acquired, NULL);
        vkDestroySemaphore(view->device, view->frames[i].drawn, NULL);
    }
    vkDestroyCommandPool(view->device, view->pool, NULL);
    vkDestroyDevice(view->device, NULL);
    vkDestroySurfaceKHR(view->instance, view->surface, NULL);
}

static void change_layout(VkCommandBuffer commands, VkImage image, VkImageLayout from,
                          VkImageLayout to)
{
    VkImageMemoryBarrier barrier =
        INFO(IMAGE_MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
             .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT, .oldLayout = from, .newLayout = to,
             .image = image, .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1});
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                         0, 0, NULL, 0, NULL, 1, &barrier);
}

/* Clears the next image so many times, between two timestamps if there is a pool for them. */
static struct frame *record(struct view *view, int clears, VkQueryPool queries)
{
    struct frame *frame = &view->frames[view->frame_count++];
    VkSemaphoreCreateInfo semaphore = INFO(SEMAPHORE_CREATE_INFO);
    OK(vkCreateSemaphore(view->device, &semaphore, NULL, &frame->acquired));
    OK(vkCreateSemaphore(view->device, &semaphore, NULL, &frame->drawn));
    OK(vkAcquireNextImageKHR(view->device, view->swapchain, 60000000000, frame->acquired,
                             VK_NULL_HANDLE, &frame->image));
    VkCommandBufferAllocateInfo allocation =
        INFO(COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = view->pool, .commandBufferCount = 1);
    OK(vkAllocateCommandBuffers(view->device, &allocation, &frame->commands));

    VkCommandBuffer commands = frame->commands;
    VkImage image = view->images[frame->image];
    const VkImageLayout layout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    OK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo)INFO(COMMAND_BUFFER_BEGIN_INFO)));
    if (queries) {
        vkCmdResetQueryPool(commands, queries, 0, 2);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 0);
    }
    for (int i = 0; i < clears; i++) {
        change_layout(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, layout);
        vkCmdClearColorImage(commands, image, layout, &(VkClearColorValue){{0.2F, 0.4F}}, 1,
                             &(VkImageSubresourceRange){VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1});
    }
    change_layout(commands, image, layout, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    if (queries)
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 1);
    OK(vkEndCommandBuffer(commands));
    return frame;
}

/* Takes turns with the three ways to submit. `gate`, if any, must reach the frame's number. */
static void submit(struct view *view, struct frame *frame, VkSemaphore gate)
{
    uint64_t number = (uint64_t)(frame - view->frames) + 1;
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_TRANSFER_BIT;
    uint32_t wait_count = gate ? 2 : 1;
    if (number % 3 == 0) {
        VkTimelineSemaphoreSubmitInfo values =
            INFO(TIMELINE_SEMAPHORE_SUBMIT_INFO, .waitSemaphoreValueCount = wait_count,
                 .pWaitSemaphoreValues = (uint64_t[]){0, number});
        VkSubmitInfo batch =
            INFO(SUBMIT_INFO, &values, wait_count, (VkSemaphore[]){frame->acquired, gate},
                 (VkPipelineStageFlags[]){stage, stage}, 1, &frame->commands, 1, &frame->drawn);
        OK(vkQueueSubmit(view->queue, 1, &batch, VK_NULL_HANDLE));
        return;
    }
    VkSemaphoreSubmitInfo waits[] = {
        INFO(SEMAPHORE_SUBMIT_INFO, .semaphore = frame->acquired, .stageMask = stage),
        INFO(SEMAPHORE_SUBMIT_INFO, .semaphore = gate, .value = number, .stageMask = stage)};
    VkSemaphoreSubmitInfo signal = INFO(SEMAPHORE_SUBMIT_INFO, .semaphore = frame->drawn,
                                        .stageMask = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    VkCommandBufferSubmitInfo work =
        INFO(COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = frame->commands);
    VkSubmitInfo2 batch = INFO(SUBMIT_INFO_2, NULL, 0, wait_count, waits, 1, &work, 1, &signal);
    const char *name = number % 3 == 1 ? "vkQueueSubmit2" : "vkQueueSubmit2KHR";
    PFN_vkQueueSubmit2 submit2 = (PFN_vkQueueSubmit2)vkGetDeviceProcAddr(view->device, name);
    OK(submit2(view->queue, 1, &batch, VK_NULL_HANDLE));
}

static void present(struct view *view, const struct frame *frame)
{
    VkPresentInfoKHR info =
        INFO(PRESENT_INFO_KHR, NULL, 1, &frame->drawn, 1, &view->swapchain, &frame->image, NULL);
    OK(vkQueuePresentKHR(view->queue, &info));
}

static void play(struct view *view, int count)
{
    for (int i = 0; i < count; i++) {
        struct frame *frame = record(view, 1, VK_NULL_HANDLE);
        submit(view, frame, VK_NULL_HANDLE);
        present(view, frame);
    }
}

/* ---- Scenes. The first present only starts the clock. ---- */

static void plain(struct view *view)
{
    play(view, FRAMES + 1);
}

static void two_devices(struct view *view)
{
    struct view other;
    open_view(&other, view->instance);
    for (int i = 0; i < FRAMES + 1; i++) {
        play(view, 1);
        play(&other, 1);
    }
    close_view(&other);
}

static void overlapping_instances(struct view *view)
{
    struct view old = *view;
    play(&old, FRAMES / 2 + 1);
    open_view(view, open_instance());
    close_view(&old);
    vkDestroyInstance(old.instance, NULL);
    play(view, FRAMES / 2 + 1);
}

static void recreated_swapchain(struct view *view)
{
    play(view, FRAMES / 2 + 1);
    VkSwapchainKHR old = view->swapchain;
    resize(view, 100, VK_PRESENT_MODE_IMMEDIATE_KHR);
    play(view, 2);
    OK(vkQueueWaitIdle(view->queue));
    vkDestroySwapchainKHR(view->device, old, NULL);
    play(view, FRAMES / 2 - 2);
}

static void never_presents(struct view *view)
{
    submit(view, record(view, 1, VK_NULL_HANDLE), VK_NULL_HANDLE);
}

/* As frame generation does: the work for three images, and then three presents in a row. */
static void bursts(struct view *view)
{
    play(view, 1);
    for (int burst = 0; burst < FRAMES / 3; burst++) {
        const struct frame *first = &view->frames[view->frame_count];
        for (int i = 0; i < 3; i++)
            submit(view, record(view, 1, VK_NULL_HANDLE), VK_NULL_HANDLE);
        for (int i = 0; i < 3; i++)
            present(view, &first[i]);
    }
}

/* Enough batches for the layer to reuse its command buffers, and none that the game waits for. */
static void many_batches(struct view *view)
{
    VkCommandBuffer empty;
    VkCommandBufferAllocateInfo allocation =
        INFO(COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = view->pool, .commandBufferCount = 1);
    VkCommandBufferBeginInfo begin =
        INFO(COMMAND_BUFFER_BEGIN_INFO, .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    OK(vkAllocateCommandBuffers(view->device, &allocation, &empty));
    OK(vkBeginCommandBuffer(empty, &begin));
    OK(vkEndCommandBuffer(empty));
    VkSubmitInfo batch = INFO(SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &empty);
    for (int i = 0; i < FRAMES + 1; i++) {
        for (int j = 0; j < 16; j++)
            OK(vkQueueSubmit(view->queue, 1, &batch, VK_NULL_HANDLE));
        play(view, 1);
    }
}

static void burn_ms(long ms)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000LL + now.tv_nsec - start.tv_nsec < ms * 1000000);
}

/*
 * One after another: 10 ms on the CPU, 30 ms behind a semaphore, work on the GPU, and 40 ms in a
 * limiter. Prints the least that the work took by our own timestamps, in ms.
 */
static void known_work(struct view *view)
{
    VkSemaphoreTypeCreateInfo type =
        INFO(SEMAPHORE_TYPE_CREATE_INFO, .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE);
    VkSemaphore gate;
    OK(vkCreateSemaphore(
        view->device, &(VkSemaphoreCreateInfo)INFO(SEMAPHORE_CREATE_INFO, &type, 0), NULL, &gate));
    VkQueryPoolCreateInfo info =
        INFO(QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = 2);
    VkQueryPool queries;
    OK(vkCreateQueryPool(view->device, &info, NULL, &queries));

    play(view, 1);
    uint64_t least_ns = UINT64_MAX, ticks[2];
    for (int i = 0; i < 6; i++) {
        burn_ms(10);
        struct frame *frame = record(view, 300, queries);
        submit(view, frame, gate);
        usleep(30 * 1000);
        VkSemaphoreSignalInfo signal =
            INFO(SEMAPHORE_SIGNAL_INFO, .semaphore = gate, .value = (uint64_t)view->frame_count);
        OK(vkSignalSemaphore(view->device, &signal));
        OK(vkQueueWaitIdle(view->queue));
        OK(vkGetQueryPoolResults(view->device, queries, 0, 2, sizeof ticks, ticks, sizeof *ticks,
                                 VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
        if (ticks[1] - ticks[0] < least_ns)
            least_ns = ticks[1] - ticks[0];
        usleep(40 * 1000);
        present(view, frame);
    }
    printf("%f\n", (double)least_ns / 1e6);
    OK(vkDeviceWaitIdle(view->device));
    vkDestroyQueryPool(view->device, queries, NULL);
    vkDestroySemaphore(view->device, gate, NULL);
}

static void play_linked(struct view *view)
{
    hiccup_init("linked", "1");
    hiccup_flush(60000);
    for (int i = 0; i < FRAMES; i++) {
        hiccup_frame_begin();
        hiccup_frame_end();
        play(view, 1);
    }
}

static void linked_late(struct view *view)
{
    play(view, 3);
    play_linked(view);
}

static void mistake(struct view *view)
{
    VkSemaphore leaked;
    OK(vkCreateSemaphore(view->device, &(VkSemaphoreCreateInfo)INFO(SEMAPHORE_CREATE_INFO), NULL,
                         &leaked));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(struct view *view);
        VkDeviceQueueCreateFlags queue_flags;
    } scenes[] = {
        {"plain", plain, 0},
        {"queue_flags", plain, VK_DEVICE_QUEUE_CREATE_PROTECTED_BIT},
        {"two_devices", two_devices, 0},
        {"overlapping_instances", overlapping_instances, 0},
        {"recreated_swapchain", recreated_swapchain, 0},
        {"never_presents", never_presents, 0},
        {"bursts", bursts, 0},
        {"many_batches", many_batches, 0},
        {"known_work", known_work, 0},
        {"linked", play_linked, 0},
        {"linked_late", linked_late, 0},
        {"mistake", mistake, 0},
    };
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        x = xcb_connect(NULL, NULL);
        check(-xcb_connection_has_error(x), "xcb_connect");
        queue_flags = scenes[i].queue_flags;
        struct view view;
        open_view(&view, open_instance());
        scenes[i].play(&view);
        close_view(&view);
        vkDestroyInstance(view.instance, NULL);
        xcb_disconnect(x);
        return EXIT_SUCCESS;
    }
    fputs("Usage: real_game SCENE\n", stderr);
    return 2;
}
