/* An X server and lavapipe, for programs that present. */
#ifndef TESTS_SUPPORT_SCREEN_H
#define TESTS_SUPPORT_SCREEN_H

#include "tests/support/process.h"
#include "tests/support/test.h"

/*
 * Starts an Xvfb that ends with the test, points DISPLAY at it and leaves Vulkan no driver but
 * lavapipe. It skips the test without them.
 */
void screen_open(void);

/* The same for OpenGL, on Mesa's software drivers. */
void screen_open_with_glx(void);

#endif
