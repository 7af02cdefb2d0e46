/* Turns buffer swaps into presents of windows. */
#include <stdlib.h>

#include "client/layer/opengl/opengl.h"
#include "client/layer/suspend.h"

/* Beyond this many windows, the one that has been idle for longest is forgotten. */
#define MAX_DRAWABLES 16

/* Reading a window's size can take a round trip to the X server. */
#define SIZE_PERIOD_NS NS_PER_S

/* It has a context of its own, so that its frames go on when the game replaces OpenGL's. */
struct drawable {
    struct window window; /* first, so that a window leads to its drawable */
    struct gpu_context context;
    const struct window_system *system; /* NULL while the entry is free */
    const void *display;
    uint64_t sized_ns;
};

/* Under layer_lock(). */
static struct drawable drawables[MAX_DRAWABLES];

/* An overlay, or a driver that is built on another, makes one swap pass through us twice. */
static _Thread_local unsigned depth;

static _Atomic enum {
    UNDECIDED,
    ON,
    OFF
} state;

/* The same variables as in the Vulkan layer's manifest. */
static bool is_on(void)
{
    if (state == UNDECIDED) {
        const char *enable = getenv("HICCUP");
        bool enabled = enable && !strcmp(enable, "1") && !getenv("HICCUP_NO_LAYER");
        /* If two installations are preloaded, only the first one counts. */
        state = enabled && is_own_code(hiccup_opengl_suspend_v1) ? ON : OFF;
    }
    return state == ON;
}

static struct drawable *find(const struct swap *swap)
{
    for (struct drawable *drawable = drawables; drawable < drawables + MAX_DRAWABLES; drawable++)
        if (drawable->system == swap->system && drawable->window.surface == swap->surface)
            return drawable;
    return NULL;
}

static void forget(struct drawable *drawable)
{
    frames_forget_context(&drawable->context);
    drawable->system = NULL;
    drawable->sized_ns = 0;
}

void swaps_forget(const void *display, uint64_t surface)
{
    layer_lock();
    for (struct drawable *drawable = drawables; drawable < drawables + MAX_DRAWABLES; drawable++)
        if (drawable->display == display && (!surface || drawable->window.surface == surface))
            forget(drawable);
    layer_unlock();
}

/* A window that has replaced the primary one takes over at once, whatever its size. */
static void forget_primary_if_destroyed(const struct swap *swap)
{
    layer_lock();
    const struct drawable *primary = (const struct drawable *)frames_primary_window();
    bool comparable = primary && primary->system == swap->system && swap->system->is_destroyed;
    const void *display = comparable ? primary->display : NULL;
    uint64_t surface = comparable ? primary->window.surface : 0;
    layer_unlock();
    if (surface && surface != swap->surface && swap->system->is_destroyed(swap, surface))
        swaps_forget(display, surface);
}

static struct call enter_present(const struct swap *swap)
{
    layer_lock();
    const struct drawable *drawable = find(swap);
    layer_unlock();
    if (drawable)
        forget_primary_if_destroyed(swap);
    return call_enter_present(drawable ? &drawable->window : NULL);
}

void swap_enter(struct swap *swap)
{
    swap->measured = !depth++ && is_on() && !frames_suspended();
    if (swap->measured)
        swap->call = enter_present(swap);
}

static struct drawable *least_recently_sized(void)
{
    struct drawable *oldest = NULL;
    for (struct drawable *drawable = drawables; drawable < drawables + MAX_DRAWABLES; drawable++)
        if (&drawable->window != frames_primary_window() &&
            (!oldest || drawable->sized_ns < oldest->sized_ns))
            oldest = drawable;
    return oldest;
}

/*
 * A window's first frame begins when its first swap has returned. By then the window is known to be
 * valid, and a driver that runs on Vulkan has made its swapchain.
 */
static void add(const struct swap *swap)
{
    struct drawable added = {
        .window = {.surface = swap->surface, .present_mode = PROTO_LAYER_PRESENT_OPENGL},
        .context.creator_tid = threads_own_tid(),
        .system = swap->system,
        .display = swap->display,
        .sized_ns = swap->call.start_ns,
    };
    swap->system->describe_driver(swap, &added.context.description);
    swap->system->read_size(swap, &added.window);

    layer_lock();
    struct drawable *drawable = least_recently_sized();
    forget(drawable);
    added.window.context = &drawable->context;
    *drawable = added;
    layer_unlock();

    struct call call = enter_present(swap);
    call_leave_wait(&call, NULL);
    /* No session could start, as with DO_NOT_TRACK. */
    if (!call.shm && !frames_suspended())
        state = OFF;
}

static void update_size(const struct swap *swap, struct window window)
{
    swap->system->read_size(swap, &window);
    layer_lock();
    struct drawable *drawable = find(swap);
    if (drawable) {
        drawable->window.width = window.width;
        drawable->window.height = window.height;
        drawable->sized_ns = swap->call.start_ns;
    }
    layer_unlock();
}

static void update(const struct swap *swap)
{
    layer_lock();
    const struct drawable *drawable = find(swap);
    bool stale = drawable && swap->call.start_ns - drawable->sized_ns >= SIZE_PERIOD_NS;
    struct window window = stale ? drawable->window : (struct window){0};
    layer_unlock();
    if (!drawable)
        add(swap);
    else if (stale)
        update_size(swap, window);
}

void swap_leave(const struct swap *swap, bool succeeded)
{
    if (swap->measured) {
        /* After a failure, any other call would overwrite EGL's error code. */
        if (succeeded && !frames_suspended())
            update(swap);
        call_leave_wait(&swap->call, NULL);
    }
    depth--;
}

EXPORTED void hiccup_opengl_suspend_v1(bool suspend)
{
    if (suspend)
        frames_suspend();
    else
        frames_resume();
}
