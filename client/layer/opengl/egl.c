/*
 * What the interposer asks of EGL. Every EGL call sets the thread's error code, so these run only
 * after a swap that succeeded, and leave EGL_SUCCESS behind as it did.
 */
#include "client/layer/opengl/opengl.h"

#define EGL_HEIGHT 0x3056
#define EGL_WIDTH 0x3057
#define EGL_DRAW 0x3059

/* Kept from swap to swap, since a search waits for the loader's lock. */
static _Thread_local struct {
    const void *swap_function;
    void *(*get_current_surface)(int32_t which);
    unsigned (*query_surface)(void *display, void *surface, int32_t name, int32_t *out);
    int32_t (*get_error)(void);
} egl;

/* Returns the swapped surface, or NULL if it does not belong to the library that we found. */
static void *current_surface(const struct swap *swap)
{
    if (egl.swap_function != swap->function) {
        egl.swap_function = swap->function;
        egl.get_current_surface = driver_find_sibling("eglGetCurrentSurface", swap->function);
        egl.query_surface = driver_find_sibling("eglQuerySurface", swap->function);
        egl.get_error = driver_find_sibling("eglGetError", swap->function);
    }
    if (!egl.get_current_surface || !egl.query_surface || !egl.get_error)
        return NULL;
    void *surface = egl.get_current_surface(EGL_DRAW);
    return (uintptr_t)surface == swap->surface ? surface : NULL;
}

static void read_size(const struct swap *swap, struct window *window)
{
    void *surface = current_surface(swap);
    if (!surface)
        return;
    int32_t width, height;
    if (egl.query_surface(swap->display, surface, EGL_WIDTH, &width) &&
        egl.query_surface(swap->display, surface, EGL_HEIGHT, &height)) {
        window->width = (uint32_t)width;
        window->height = (uint32_t)height;
    }
    egl.get_error();
}

static void describe_driver(const struct swap *swap, struct proto_gpu_device *out)
{
    void *(*look_up)(const char *) = driver_find_sibling("eglGetProcAddress", swap->function);
    if (look_up && current_surface(swap))
        driver_describe(look_up("glGetString"), out);
}

const struct window_system egl_system = {describe_driver, read_size, NULL};
