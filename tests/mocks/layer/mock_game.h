/* What the mock game's scenes are made of. */
#ifndef TESTS_MOCKS_LAYER_MOCK_GAME_H
#define TESTS_MOCKS_LAYER_MOCK_GAME_H

#include "tests/mocks/layer/mock_driver.h"

#define MS UINT64_C(1000000)
#define FRAMES 10

struct scene {
    const char *name;
    void (*play)(void);
};
/* clang-format off */
#define SCENE(name) {#name, name}
/* clang-format on */

/* Each list ends in zeros. */
extern const struct scene batch_scenes[], frame_scenes[], thread_scenes[];

extern const char *library;
extern VkQueue queues[MOCK_FAMILIES];
extern VkSwapchainKHR window;

/* Opens a device and a window, and presents once, which only starts the clock. */
void start(const void *device_next);

VkSwapchainKHR open_window(uint32_t width);
void present_to(VkSwapchainKHR swapchain);
void present(void);

void submit_with(int family, uint64_t ticks, const void *next);
void submit(int family, uint64_t ticks);

/* Frames of one batch each. */
void play(unsigned frames, uint64_t ticks);

/* Starts, and plays FRAMES frames of 3 ms. */
void plain(void);

/* After stop_clock(), time passes only in advance_clock(), however busy the machine is. */
void stop_clock(void);
void advance_clock(uint64_t ns);

#endif
