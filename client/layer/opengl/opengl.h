/*
 * The OpenGL interposer, a library that is preloaded into a game. docs/opengl.md says what it
 * measures. It links no graphics library and needs none of their headers.
 */
#ifndef CLIENT_LAYER_OPENGL_OPENGL_H
#define CLIENT_LAYER_OPENGL_OPENGL_H

#include "client/layer/interposer.h"

#define EXPORTED __attribute__((visibility("default")))

#pragma GCC visibility push(hidden)

/* ---- dlsym.c */

/* The C library's own, which no preloaded library has wrapped. */
void *libc_dlsym(void *handle, const char *name);

/* ---- driver.c. A library in which these find a function is never unloaded. */

bool is_own_code(const void *address);
void driver_pin(const void *function);
/* These return NULL without such a function. They search the global scope after this library, */
void *driver_find_global(const char *name);
/* the library at `address` and those that it needs, even if it was loaded with RTLD_LOCAL, */
void *driver_find_from(const char *name, const void *address);
/* the system's GLX and EGL libraries, if they are loaded, */
void *driver_find_loaded(const char *name);
/* and the driver that the function `sibling` belongs to. */
void *driver_find_sibling(const char *name, const void *sibling);
/* Fills `out` from the current context. `get_string` is glGetString, or NULL. */
void driver_describe(void *get_string, struct proto_gpu_device *out);

/* ---- hooks.c */

bool hooks_include(const char *name);
bool hooks_export(const char *name);
/* What to give a game that looked up `name` and found `function`, which may be NULL. */
void *hooks_wrap(const char *name, void *function);

/* ---- swaps.c */

struct swap;

/* GLX or EGL. These must change nothing that the game can see, its error codes included. */
struct window_system {
    void (*describe_driver)(const struct swap *swap, struct proto_gpu_device *out);
    /* Leaves `window` as it is on failure. */
    void (*read_size)(const struct swap *swap, struct window *window);
    /* Whether another window has been destroyed. NULL where swaps_forget() is told instead. */
    bool (*is_destroyed)(const struct swap *swap, uint64_t surface);
};

/* One call that swaps buffers. The caller fills in the first four members. */
struct swap {
    const struct window_system *system;
    const void *function; /* the one that we forward to */
    void *display;
    uint64_t surface;

    bool measured;
    struct call call;
};

void swap_enter(struct swap *swap);
void swap_leave(const struct swap *swap, bool succeeded);
/* For a window that is being destroyed. A `surface` of 0 stands for all of the display's. */
void swaps_forget(const void *display, uint64_t surface);

/* ---- glx.c and egl.c */

extern const struct window_system glx_system;
extern const struct window_system egl_system;

#pragma GCC visibility pop
#endif
