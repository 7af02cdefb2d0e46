/* The only part of a game that links the driver. */
#include <dlfcn.h>

unsigned eglSwapBuffers(void *display, void *surface);

int plugin_swap(void *display, void *surface)
{
    return eglSwapBuffers(display, surface) && dlsym(RTLD_DEFAULT, "eglSwapBuffers") &&
           dlsym(RTLD_DEFAULT, "mock_swaps");
}
