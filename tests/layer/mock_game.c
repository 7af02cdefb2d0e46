/* mock_game LAYER SCENE: plays one scene on the mock driver. tests/e2e/layer_mock.c has the
 * results. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/layer/mock_driver.h"

#define MS UINT64_C(1000000)
#define FRAMES 10

static const char *library;
static VkQueue queues[MOCK_FAMILIES];
static VkSwapchainKHR window;

static VkSwapchainKHR open_window(uint32_t width)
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

static void present_to(VkSwapchainKHR swapchain)
{
    VkPresentInfoKHR info = {.swapchainCount = 1, .pSwapchains = &swapchain};
    EXPECT(VK(QueuePresentKHR)(queues[MOCK_GRAPHICS], &info) == VK_SUCCESS);
}

static void present(void)
{
    present_to(window);
}

/* The first present only starts the clock. */
static void start(const void *device_next)
{
    mock_open(library, device_next);
    for (uint32_t i = 0; i < MOCK_FAMILIES; i++) {
        VkDeviceQueueInfo2 info = {.flags = mock.queue_flags, .queueFamilyIndex = i};
        VK(GetDeviceQueue2)(mock.device, &info, &queues[i]);
    }
    window = open_window(640);
    present();
}

static void submit_with(int family, uint64_t ticks, const void *next)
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

static void submit(int family, uint64_t ticks)
{
    submit_with(family, ticks, NULL);
}

static void play(unsigned frames, uint64_t ticks)
{
    for (unsigned i = 0; i < frames; i++) {
        submit(MOCK_GRAPHICS, ticks);
        present();
    }
}

static void plain(void)
{
    start(NULL);
    EXPECT(!VK(QueueSubmit2) && !VK(WaitForPresentKHR));
    play(FRAMES, 3 * MS);
}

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

/* Each of the layer's 15 calls that can fail does so in turn. The last device has no fault. */
static void failures(void)
{
    for (unsigned call = 1; call <= 15; call++) {
        mock.calls_to_failure = call;
        start(NULL);
        play(2, 3 * MS);
        EXPECT(mock.calls_to_failure == 0);
        mock_close();
    }
    plain();
}

static void two_windows(void)
{
    start(NULL);
    VkSwapchainKHR panel = open_window(100), splash = window;
    window = open_window(1920);
    present();
    for (int i = 0; i < FRAMES; i++) {
        present_to(panel);
        present_to(splash);
        play(1, 3 * MS);
    }
}

static void window_closed(void)
{
    start(NULL);
    play(4, 3 * MS);
    VK(DestroySwapchainKHR)(mock.device, window, NULL);
    window = open_window(100);
    play(FRAMES - 4, 3 * MS);
}

static void window_left_idle(void)
{
    start(NULL);
    play(4, 3 * MS);
    window = open_window(100);
    usleep(2100 * 1000);
    present();
    play(FRAMES - 4, 3 * MS);
}

static void forks(void)
{
    start(NULL);
    play(4, 3 * MS);
    pid_t child = fork();
    if (child == 0) {
        submit(MOCK_GRAPHICS, MS);
        mock_close();
        exit(EXIT_SUCCESS);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    play(FRAMES - 4, 3 * MS);
}

static void *play_one(void *unused)
{
    play(1, 3 * MS);
    return unused;
}

/* This thread takes turns with others, so no two frames in a row have one presenter. */
static void changing_threads(void)
{
    start(NULL);
    for (int i = 0; i < FRAMES / 2; i++) {
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, play_one, NULL) == 0);
        pthread_join(thread, NULL);
        play_one(NULL);
    }
}

static void yield(void)
{
    sched_yield();
}

static void *wait_and_compile(void *done)
{
    while (!*(_Atomic bool *)done) {
        VK(WaitForFences)(mock.device, 0, NULL, VK_TRUE, UINT64_MAX);
        VK(CreateComputePipelines)(mock.device, VK_NULL_HANDLE, 1, NULL, NULL, NULL);
    }
    return NULL;
}

static void busy_worker(void)
{
    start(NULL);
    mock.while_waiting = yield;
    _Atomic bool done = false;
    pthread_t worker;
    EXPECT(pthread_create(&worker, NULL, wait_and_compile, &done) == 0);
    for (int i = 0; i < 200; i++) {
        play(1, 3 * MS);
        usleep(100);
    }
    done = true;
    pthread_join(worker, NULL);
}

static void spin_20_ms(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
        continue;
}

static void spinning_driver(void)
{
    start(NULL);
    mock.while_waiting = spin_20_ms;
    for (int i = 0; i < 3; i++) {
        VK(WaitForFences)(mock.device, 0, NULL, VK_TRUE, UINT64_MAX);
        play(1, 3 * MS);
    }
}

static void sleep_300_ms(void)
{
    usleep(300 * 1000);
}

static void pipelines(void)
{
    mock.while_waiting = sleep_300_ms;
    mock_open(library, NULL);
    VK(CreateComputePipelines)(mock.device, VK_NULL_HANDLE, 5, NULL, NULL, NULL);
    mock_close();
    start(NULL);
    play(4, 3 * MS);
    VK(CreateComputePipelines)(mock.device, VK_NULL_HANDLE, 2, NULL, NULL, NULL);
    play(FRAMES - 4, 3 * MS);
}

static void *compile(void *unused)
{
    VK(CreateComputePipelines)(mock.device, VK_NULL_HANDLE, 1, NULL, NULL, NULL);
    return unused;
}

/* A worker compiles through two long frames. The first waits for it, and the second for the GPU. */
static void worker_compiles(void)
{
    plain();
    mock.while_waiting = sleep_300_ms;
    for (int frame = 0; frame < 2; frame++) {
        pthread_t worker;
        EXPECT(pthread_create(&worker, NULL, compile, NULL) == 0);
        if (frame == 1) {
            submit(MOCK_GRAPHICS, 300 * MS);
            VK(WaitForFences)(mock.device, 0, NULL, VK_TRUE, UINT64_MAX);
        }
        pthread_join(worker, NULL);
        present();
    }
}

static void wait_for_good(void)
{
    for (;;)
        pause();
}

static void hang(void)
{
    plain();
    mock.while_waiting = wait_for_good;
    VK(WaitForFences)(mock.device, 0, NULL, VK_TRUE, UINT64_MAX);
}

static void idle(void)
{
    plain();
    wait_for_good();
}

static void unheard(void)
{
    start(NULL);
    play(3000, MS);
    EXPECT(mock.layer_buffers_run == 2 * 1024);
}

int main(int argc, char **argv)
{
#define SCENE(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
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
        SCENE(two_windows),
        SCENE(window_closed),
        SCENE(window_left_idle),
        SCENE(forks),
        SCENE(changing_threads),
        SCENE(spinning_driver),
        SCENE(pipelines),
        SCENE(hang),
        SCENE(idle),
        SCENE(unheard),
        SCENE(worker_compiles),
        SCENE(busy_worker),
    };
    for (size_t i = 0; argc == 3 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[2], scenes[i].name) != 0)
            continue;
        library = argv[1];
        scenes[i].play();
        mock_close();
        return EXIT_SUCCESS;
    }
    fputs("Usage: mock_game LAYER SCENE\n", stderr);
    return 2;
}
