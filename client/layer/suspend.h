/*
 * Under Zink or ANGLE, the Vulkan layer and the OpenGL interposer see the same frames. The layer
 * counts them, because it has GPU times: the interposer is suspended while a swapchain exists.
 */
#ifndef CLIENT_LAYER_SUSPEND_H
#define CLIENT_LAYER_SUSPEND_H

#include <stdbool.h>

/* The layer calls it with true when it gains a swapchain, and with false when it loses one. */
__attribute__((weak, visibility("default"))) void hiccup_opengl_suspend_v1(bool suspend);

#endif
