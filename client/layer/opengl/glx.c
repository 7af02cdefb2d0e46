/*
 * What the interposer asks of GLX. glXQueryDrawable() would report a destroyed window to the game's
 * X error handler, which by default exits. So we send its request through XCB, which returns errors
 * to the sender.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "client/layer/opengl/opengl.h"

#define GLX_WIDTH 0x801D
#define GLX_HEIGHT 0x801E

/* The layouts of XCB's cookies, and of two replies of the X protocol. */
struct cookie {
    unsigned sequence;
};

struct extension_reply {
    uint8_t header[8];
    uint8_t present;
};

struct attributes_reply {
    uint32_t header[2];
    uint32_t count;
    uint32_t padding[5];
    struct {
        uint32_t name;
        uint32_t value;
    } attributes[];
};

static struct {
    void *(*get_connection)(void *display);
    const struct extension_reply *(*get_extension)(void *connection, void *id);
    void *glx_id;
    struct cookie (*request)(void *connection, uint32_t drawable);
    struct attributes_reply *(*reply)(void *connection, struct cookie cookie, void **error);
} xcb;

static void load_xcb(void)
{
    void *x11 = dlopen("libX11-xcb.so.1", RTLD_LAZY), *glx = dlopen("libxcb-glx.so.0", RTLD_LAZY);
    if (x11 && glx) {
        xcb.get_connection = libc_dlsym(x11, "XGetXCBConnection");
        xcb.get_extension = libc_dlsym(glx, "xcb_get_extension_data");
        xcb.glx_id = libc_dlsym(glx, "xcb_glx_id");
        xcb.request = libc_dlsym(glx, "xcb_glx_get_drawable_attributes");
        xcb.reply = libc_dlsym(glx, "xcb_glx_get_drawable_attributes_reply");
    }
    dlerror();
}

/* Returns a reply to free, or NULL. `refused` tells an error from the server from any other. */
static struct attributes_reply *get_attributes(void *display, uint64_t drawable, bool *refused)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_xcb);
    *refused = false;
    if (!xcb.get_connection || !xcb.get_extension || !xcb.glx_id || !xcb.request || !xcb.reply)
        return NULL;
    /* Some libraries emulate GLX, and XCB closes a connection that uses a missing extension. */
    void *connection = xcb.get_connection(display), *error = NULL;
    const struct extension_reply *extension = xcb.get_extension(connection, xcb.glx_id);
    if (!extension || !extension->present)
        return NULL;
    struct attributes_reply *reply =
        xcb.reply(connection, xcb.request(connection, (uint32_t)drawable), &error);
    *refused = error;
    free(error);
    return reply;
}

static void read_size(const struct swap *swap, struct window *window)
{
    bool refused;
    struct attributes_reply *reply = get_attributes(swap->display, swap->surface, &refused);
    for (uint32_t i = 0; reply && i < reply->count; i++) {
        if (reply->attributes[i].name == GLX_WIDTH)
            window->width = reply->attributes[i].value;
        if (reply->attributes[i].name == GLX_HEIGHT)
            window->height = reply->attributes[i].value;
    }
    free(reply);
}

/* A game can destroy a window through Xlib or XCB, or by closing its connection. */
static bool is_destroyed(const struct swap *swap, uint64_t surface)
{
    bool refused;
    free(get_attributes(swap->display, surface, &refused));
    return refused;
}

static void describe_driver(const struct swap *swap, struct proto_gpu_device *out)
{
    void *(*get_context)(void) = driver_find_sibling("glXGetCurrentContext", swap->function);
    void *(*look_up)(const char *) = driver_find_sibling("glXGetProcAddressARB", swap->function);
    if (get_context && look_up && get_context())
        driver_describe(look_up("glGetString"), out);
}

const struct window_system glx_system = {describe_driver, read_size, is_destroyed};
