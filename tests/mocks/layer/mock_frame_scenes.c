/* Scenes about what a frame is: windows, forks, threads, waits and pipelines. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/mocks/layer/mock_game.h"

static void two_windows(void)
{
    stop_clock();
    start(NULL);
    VkSwapchainKHR panel = open_window(100), splash = window;
    submit(MOCK_GRAPHICS, 500 * MS); /* loading, which is in no frame of either window */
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
    stop_clock();
    start(NULL);
    play(4, 3 * MS);
    window = open_window(100);
    submit(MOCK_GRAPHICS, 500 * MS);
    advance_clock(2100 * MS);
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
    /* Older headers lack it. */
    VkResult (*wait_for_present_2)(VkDevice, VkSwapchainKHR, const void *) =
        (void *)mock.get(mock.device, "vkWaitForPresent2KHR");
    for (int i = 0; i < 3; i++) {
        VK(AcquireNextImageKHR)(mock.device, window, UINT64_MAX, 0, 0, NULL);
        VK(AcquireNextImage2KHR)(mock.device, NULL, NULL);
        VK(WaitForFences)(mock.device, 0, NULL, VK_TRUE, UINT64_MAX);
        VK(WaitSemaphores)(mock.device, NULL, UINT64_MAX);
        VK(WaitSemaphoresKHR)(mock.device, NULL, UINT64_MAX);
        VK(WaitForPresentKHR)(mock.device, window, 1, UINT64_MAX);
        wait_for_present_2(mock.device, window, NULL);
        VK(QueueWaitIdle)(queues[MOCK_GRAPHICS]);
        VK(DeviceWaitIdle)(mock.device);
        VK(GetQueryPoolResults)(mock.device, 0, 0, 1, 0, NULL, 0, VK_QUERY_RESULT_WAIT_BIT);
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

static sem_t compiling, may_finish;

static void compile_until_told(void)
{
    sem_post(&compiling);
    sem_wait(&may_finish);
}

static void pass_300_ms(void)
{
    advance_clock(300 * MS);
}

/* A worker compiles through two long frames. The first waits for it, and the second for the GPU. */
static void worker_compiles(void)
{
    stop_clock();
    plain();
    sem_init(&compiling, 0, 0);
    sem_init(&may_finish, 0, 0);
    for (int frame = 0; frame < 2; frame++) {
        pthread_t worker;
        mock.while_waiting = compile_until_told;
        EXPECT(pthread_create(&worker, NULL, compile, NULL) == 0);
        sem_wait(&compiling);
        if (frame == 0) {
            pass_300_ms();
        } else {
            mock.while_waiting = pass_300_ms;
            submit(MOCK_GRAPHICS, 300 * MS);
            VK(WaitForFences)(mock.device, 0, NULL, VK_TRUE, UINT64_MAX);
        }
        sem_post(&may_finish);
        pthread_join(worker, NULL);
        present();
    }
}

/* The game compiles behind its splash screen, and sleeps through its own window's first frame. */
static void compiles_before_takeover(void)
{
    start(NULL);
    mock.while_waiting = sleep_300_ms;
    compile(NULL);
    window = open_window(1920);
    present();
    sleep_300_ms();
    present();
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

const struct scene frame_scenes[] = {
    SCENE(two_windows),
    SCENE(window_closed),
    SCENE(window_left_idle),
    SCENE(forks),
    SCENE(changing_threads),
    SCENE(busy_worker),
    SCENE(spinning_driver),
    SCENE(pipelines),
    SCENE(worker_compiles),
    SCENE(compiles_before_takeover),
    SCENE(hang),
    SCENE(idle),
    {0},
};
