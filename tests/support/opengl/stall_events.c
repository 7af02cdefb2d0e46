/* Preloaded into glmark2, which has no scripts but looks for X events once a frame. */
#include <dlfcn.h>

#include "tests/support/opengl/script.h"

int XPending(void *display)
{
    static int frame;
    /* Not RTLD_NEXT, which behind MangoHud's dlsym() would find this function. */
    int (*next)(void *) = dlsym(dlopen("libX11.so.6", RTLD_LAZY), "XPending");
    script_play(frame++);
    return next(display);
}
