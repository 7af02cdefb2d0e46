/* What each game of tests/e2e/opengl_engines.c does in its frames. The scripted ones repeat it. */
#ifndef TESTS_SUPPORT_OPENGL_SCRIPT_H
#define TESTS_SUPPORT_OPENGL_SCRIPT_H

#include <time.h>
#include <unistd.h>

#define SCRIPT_FRAMES 130
#define SCRIPT_STALL_MS 400

static inline long script_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Two frames spin, and two sleep. */
static inline void script_play(int frame)
{
    usleep(frame == 60 || frame == 100 ? SCRIPT_STALL_MS * 1000 : 5000);
    if (frame == 40 || frame == 80)
        for (long end_ms = script_now_ms() + SCRIPT_STALL_MS; script_now_ms() < end_ms;)
            continue;
}

#endif
