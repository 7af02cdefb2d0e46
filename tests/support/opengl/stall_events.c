/* Preloaded into glmark2, which has no scripts but looks for X events once a frame. */
#include <dlfcn.h>

#include "tests/support/opengl/script.h"

int XPending(void *display)
{
    static int frame;
    int (*next)(void *) = dlsym(RTLD_NEXT, "XPending");
    script_play(frame++);
    return next(display);
}
