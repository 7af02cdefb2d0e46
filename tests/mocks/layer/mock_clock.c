/* The monotonic clock that the layer reads, for scenes whose outcome depends on times. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "tests/mocks/layer/mock_game.h"

#define SECOND (1000 * MS)

/* Each reading is this much later than the one before, so that no frame is empty. */
#define TICK_NS 100

static _Atomic uint64_t scripted_ns; /* 0 while the real clock is used */

static int read_real_clock(clockid_t clock_id, struct timespec *tp)
{
    static __typeof__(clock_gettime) *_Atomic real;
    if (!real)
        real = (__typeof__(clock_gettime) *)dlsym(RTLD_NEXT, "clock_gettime");
    return real(clock_id, tp);
}

/* Replaces libc's function, in the layer too. */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (clock_id != CLOCK_MONOTONIC || !scripted_ns)
        return read_real_clock(clock_id, tp);
    uint64_t ns = atomic_fetch_add(&scripted_ns, TICK_NS);
    *tp = (struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)};
    return 0;
}

void stop_clock(void)
{
    struct timespec now = {0};
    read_real_clock(CLOCK_MONOTONIC, &now);
    scripted_ns = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* It sleeps as well, so that the game's clock is never ahead of the daemon's. */
void advance_clock(uint64_t ns)
{
    EXPECT(scripted_ns);
    usleep((useconds_t)(ns / 1000));
    scripted_ns += ns;
}
