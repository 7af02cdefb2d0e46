/* game FOLDER SCENE: plays on the libraries in FOLDER. A scene ends the program on any surprise. */
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EGL_SUCCESS 0x3000
#define EGL_BAD_SURFACE 0x300D
#define GL_LINK_STATUS 0x8B82

#define SWAPS 11
#define STALL_MS 300
#define EXPECT(condition) expect(condition, #condition)
#define SURFACE(width) ((void *)(uintptr_t)(width)) /* NOLINT(performance-no-int-to-ptr) */

typedef unsigned swap_function(void *display, void *surface);

static const char *folder;
static char display[1];

static void expect(bool condition, const char *text)
{
    if (condition)
        return;
    fprintf(stderr, "expected %s\n", text);
    exit(EXIT_FAILURE);
}

static void *load(const char *name, int flags)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.so", folder, name);
    void *library = dlopen(path, RTLD_NOW | flags);
    EXPECT(library);
    return library;
}

static void *find(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    EXPECT(symbol && !dlerror());
    return symbol;
}

static void *look_up(void *driver, const char *name)
{
    void *(*get_proc_address)(const char *) = find(driver, "eglGetProcAddress");
    return get_proc_address(name);
}

static int *counter(void *driver)
{
    return find(driver, "mock_swaps");
}

static void play(swap_function *swap, int width, int count)
{
    for (int i = 0; i < count; i++)
        EXPECT(swap(display, SURFACE(width)) == 1);
}

/* ---- Ways to reach the driver */

static void by_dlsym(void)
{
    void *driver = load("driver", RTLD_LOCAL);
    play(find(driver, "eglSwapBuffers"), 640, SWAPS);
    EXPECT(*counter(driver) == SWAPS);
}

static void by_proc_address(void)
{
    void *driver = load("driver", RTLD_LOCAL);
    EXPECT(!look_up(driver, "glProgramBinary"));
    play(look_up(driver, "eglSwapBuffers"), 640, SWAPS);
}

/* The driver's own references to eglSwapBuffers bind to the interposer's export. */
static void interposable(void)
{
    void *driver = load("interposable_driver", RTLD_LOCAL);
    play(look_up(driver, "eglSwapBuffers"), 640, SWAPS);
    EXPECT(*counter(driver) == SWAPS);
}

static void with_damage(void)
{
    void *driver = load("driver", RTLD_LOCAL);
    for (int i = 0; i < SWAPS; i++) {
        unsigned (*swap)(void *, void *, const int32_t *, int32_t) =
            look_up(driver, i % 2 ? "eglSwapBuffersWithDamageKHR" : "eglSwapBuffersWithDamageEXT");
        EXPECT(swap(display, SURFACE(640), (int32_t[]){1, 2, 3, 4}, 1));
    }
}

static void linked(void)
{
    play(find(load("plugin", RTLD_GLOBAL), "plugin_swap"), 640, SWAPS);
    EXPECT(*counter(RTLD_DEFAULT) == SWAPS);
}

static void linked_by_a_plugin(void)
{
    play(find(load("plugin", RTLD_LOCAL), "plugin_swap"), 640, SWAPS);
}

static void probing_first(void)
{
    EXPECT(!dlsym(RTLD_DEFAULT, "eglSwapBuffers") && dlerror());
    EXPECT(!dlsym(dlopen(NULL, RTLD_NOW), "glXGetProcAddressARB") && dlerror());
    EXPECT(!dlsym(load("driver", RTLD_GLOBAL), "glXSwapBuffers") && dlerror());
    play(find(RTLD_DEFAULT, "eglSwapBuffers"), 640, SWAPS);
}

static void reloading(void)
{
    for (int i = 0; i < SWAPS; i++) {
        void *driver = load("driver", RTLD_LOCAL);
        play(find(driver, "eglSwapBuffers"), 640, 1);
        dlclose(driver);
        /* So that a driver that was unloaded comes back elsewhere. */
        load(i % 2 ? "second_driver" : "overlay", RTLD_LOCAL);
    }
}

static void stacked_drivers(void)
{
    void *upper = load("driver", RTLD_LOCAL), *lower = load("second_driver", RTLD_LOCAL);
    swap_function *swap = find(upper, "eglSwapBuffers");
    *(void **)find(upper, "mock_swap_below") = find(lower, "eglSwapBuffers");
    play(swap, 640, SWAPS);
    EXPECT(*counter(upper) == SWAPS && *counter(lower) == SWAPS);
}

/* ---- Windows */

static void two_windows(void)
{
    swap_function *swap = find(load("driver", RTLD_LOCAL), "eglSwapBuffers");
    for (int i = 0; i < SWAPS; i++) {
        play(swap, 100, 1);
        play(swap, 640, 1);
    }
}

static void many_windows(void)
{
    swap_function *swap = find(load("driver", RTLD_LOCAL), "eglSwapBuffers");
    for (int i = 0; i < SWAPS; i++) {
        play(swap, 640, 1);
        for (int width = 1; width <= 40; width++)
            play(swap, width, 1);
    }
}

static void replaced_windows(void)
{
    void *driver = load("driver", RTLD_LOCAL);
    swap_function *swap = find(driver, "eglSwapBuffers"),
                  *destroy = find(driver, "eglDestroySurface");
    unsigned (*terminate)(void *) = find(driver, "eglTerminate");
    play(swap, 1920, 4);
    destroy(display, SURFACE(1920));
    play(swap, 800, 4);
    terminate(display);
    play(swap, 640, 5);
}

static void failed_swaps(void)
{
    void *driver = load("driver", RTLD_LOCAL);
    swap_function *swap = find(driver, "eglSwapBuffers");
    int (*get_error)(void) = find(driver, "eglGetError");
    for (int i = 0; i < SWAPS; i++) {
        EXPECT(!swap(display, NULL) && get_error() == EGL_BAD_SURFACE);
        EXPECT(swap(display, SURFACE(640)) && get_error() == EGL_SUCCESS && !dlerror());
    }
}

/* The X server has no GLX extension, as with a library that emulates it. */
static void emulated_glx(void)
{
    void *x11 = dlopen("libX11.so.6", RTLD_NOW);
    void *(*open_display)(const char *) = x11 ? find(x11, "XOpenDisplay") : NULL;
    void *connection = x11 ? open_display(NULL) : display;
    int64_t (*swap)(void *, unsigned long, int64_t, int64_t, int64_t) =
        find(load("driver", RTLD_LOCAL), "glXSwapBuffersMscOML");
    dlerror();
    for (int64_t i = 0; i < SWAPS; i++)
        EXPECT(swap(connection, 7, i << 40, 20, 3) == (i << 40) + 23);
    if (x11)
        ((int (*)(void *))find(x11, "XCloseDisplay"))(connection);
}

/* ---- Stalls */

static void stall_in(const char *name)
{
    void *driver = load("driver", RTLD_LOCAL);
    swap_function *swap = find(driver, "eglSwapBuffers");
    void *function = look_up(driver, name);
    *(int *)find(driver, "mock_stall_ms") = STALL_MS;
    play(swap, 640, SWAPS - 1);
    if (!strcmp(name, "glFinish"))
        ((void (*)(void))function)();
    else if (!strcmp(name, "glClientWaitSync"))
        ((unsigned (*)(void *, unsigned, uint64_t))function)(display, 0, UINT64_C(1) << 32);
    else if (!strcmp(name, "glGetProgramiv"))
        ((void (*)(unsigned, unsigned, int *))function)(1, GL_LINK_STATUS, &(int){0});
    else
        ((void (*)(unsigned))function)(1);
    play(swap, 640, 1);
}

/* ---- With the Vulkan layer, whose part this plays */

static void vulkan_in_between(void)
{
    swap_function *swap = find(load("driver", RTLD_LOCAL), "eglSwapBuffers");
    void (*suspend)(bool) = find(RTLD_DEFAULT, "hiccup_opengl_suspend_v1");
    play(swap, 640, 4);
    suspend(true);
    suspend(true);
    play(swap, 640, 100);
    suspend(false);
    play(swap, 640, 100);
    suspend(false);
    play(swap, 640, SWAPS);
}

/* ---- For the launcher's hints */

static void one_swap(void)
{
    play(find(load("driver", RTLD_LOCAL), "eglSwapBuffers"), 640, 1);
}

/* After SIGUSR1 it loads the libraries in $LOAD, swaps if $SWAP is set, and waits to be killed. */
static void waits(void)
{
    sigset_t start;
    sigemptyset(&start);
    sigaddset(&start, SIGUSR1);
    sigprocmask(SIG_BLOCK, &start, NULL);
    dprintf(STDOUT_FILENO, "started as %d\n", getpid());
    sigwaitinfo(&start, NULL);
    for (char *rest = getenv("LOAD"), *path; (path = strsep(&rest, ":")) && *path;)
        EXPECT(dlopen(path, RTLD_NOW));
    if (getenv("SWAP"))
        by_dlsym();
    dprintf(STDOUT_FILENO, "loaded as %d\n", getpid());
    pause();
}

int main(int argc, char **argv)
{
#define SCENE(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        SCENE(by_dlsym),     SCENE(by_proc_address),    SCENE(with_damage),
        SCENE(linked),       SCENE(linked_by_a_plugin), SCENE(probing_first),
        SCENE(reloading),    SCENE(stacked_drivers),    SCENE(two_windows),
        SCENE(many_windows), SCENE(replaced_windows),   SCENE(failed_swaps),
        SCENE(emulated_glx), SCENE(vulkan_in_between),  SCENE(one_swap),
        SCENE(waits),        SCENE(interposable),
    };
    EXPECT(argc == 3);
    folder = argv[1];
    size_t i = 0, count = sizeof scenes / sizeof *scenes;
    while (i < count && strcmp(scenes[i].name, argv[2]) != 0)
        i++;
    if (i < count)
        scenes[i].play();
    else
        stall_in(argv[2]);
    puts("played");
    return EXIT_SUCCESS;
}
