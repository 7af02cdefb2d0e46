/*
 * A preloaded overlay. Like Steam's, it finds the functions that it wraps with RTLD_NEXT. With
 * OVERLAY_DRIVER it calls that library directly instead, as MangoHud does.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static int swaps;

/* An address that no dlsym() wrapper has seen. */
static void *find_in_driver(const char *path, const char *name)
{
    void *(*libc_dlsym)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    return (libc_dlsym ? libc_dlsym : dlsym)(dlopen(path, RTLD_NOW), name);
}

unsigned eglSwapBuffers(void *display, void *surface)
{
    const char *driver = getenv("OVERLAY_DRIVER");
    unsigned (*next)(void *, void *) =
        driver ? find_in_driver(driver, "eglSwapBuffers") : dlsym(RTLD_NEXT, "eglSwapBuffers");
    swaps++;
    return next(display, surface);
}

int puts(const char *s)
{
    int (*next)(const char *) = dlsym(RTLD_NEXT, "puts");
    printf("%d swaps under the overlay, ", swaps);
    return next(s);
}
