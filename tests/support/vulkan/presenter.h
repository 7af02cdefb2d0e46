/*
 * A window, and a helper thread that presents to it as DXVK's does. Link with presenter.o and xcb.
 */
#ifndef TESTS_SUPPORT_VULKAN_PRESENTER_H
#define TESTS_SUPPORT_VULKAN_PRESENTER_H

#include "tests/support/headless.h"

/* Opens a device on the screen of screen_open(), and starts the thread. There is one at a time. */
struct headless presenter_open(void);
/* Leaves the device open. */
void presenter_close(void);

/* Waits until the previous frame has been presented, and hands over the next. */
void presenter_hand_over(void);

/* Waits until the helper is idle, after which the caller may use the queue. */
void presenter_wait(void);

#endif
