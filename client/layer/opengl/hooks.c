/* The functions that the interposer wraps, and the entry points through which a game calls them. */
#include <dlfcn.h>

#include "client/layer/opengl/opengl.h"

#define GL_COMPILE_STATUS 0x8B81
#define GL_LINK_STATUS 0x8B82

/*
 * X(name, hook, result, parameters, arguments). An entry point calls hook(next, arguments...).
 *
 * We export the first list, for games that link GLX or EGL. The second is wrapped only where a game
 * looks it up: a game's library may have a variable named glFinish, which an export would replace.
 */
/* clang-format off */
#define EXPORTED_HOOKS(X) \
    X(eglDestroySurface, egl_destroy_surface, unsigned, (void *d, void *s), (d, s)) \
    X(eglGetProcAddress, get_proc_address, void *, (const char *name), (name)) \
    X(eglSwapBuffers, egl_swap, unsigned, (void *d, void *s), (d, s)) \
    X(eglTerminate, egl_terminate, unsigned, (void *d), (d)) \
    X(glXGetProcAddress, get_proc_address, void *, (const char *name), (name)) \
    X(glXGetProcAddressARB, get_proc_address, void *, (const char *name), (name)) \
    X(glXSwapBuffers, glx_swap, void, (void *d, unsigned long s), (d, s)) \
    X(glXSwapBuffersMscOML, glx_swap_at, int64_t, \
      (void *d, unsigned long s, int64_t a, int64_t b, int64_t c), (d, s, a, b, c))

#define LOOKED_UP_HOOKS(X) \
    X(eglSwapBuffersWithDamageEXT, egl_swap_damage, unsigned, \
      (void *d, void *s, const int32_t *r, int32_t n), (d, s, r, n)) \
    X(eglSwapBuffersWithDamageKHR, egl_swap_damage, unsigned, \
      (void *d, void *s, const int32_t *r, int32_t n), (d, s, r, n)) \
    X(glClientWaitSync, wait_sync, unsigned, (void *s, unsigned f, uint64_t t), (s, f, t)) \
    X(glCompileShader, compile_shader, void, (unsigned s), (s)) \
    X(glCompileShaderARB, compile_shader, void, (unsigned s), (s)) \
    X(glFinish, finish, void, (void), ()) \
    X(glGetProgramiv, get_status, void, (unsigned p, unsigned n, int *out), (p, n, out)) \
    X(glGetShaderiv, get_status, void, (unsigned s, unsigned n, int *out), (s, n, out)) \
    X(glLinkProgram, link_program, void, (unsigned p), (p)) \
    X(glLinkProgramARB, link_program, void, (unsigned p), (p)) \
    X(glProgramBinary, load_program, void, \
      (unsigned p, unsigned f, const void *b, int n), (p, f, b, n))
/* clang-format on */

#define ALL_HOOKS(X) EXPORTED_HOOKS(X) LOOKED_UP_HOOKS(X)

/* ---- Swaps */

static void glx_swap(void (*next)(void *, unsigned long), void *display, unsigned long drawable)
{
    struct swap swap = {&glx_system, next, display, .surface = drawable};
    swap_enter(&swap);
    next(display, drawable);
    swap_leave(&swap, true);
}

static int64_t glx_swap_at(int64_t (*next)(void *, unsigned long, int64_t, int64_t, int64_t),
                           void *display, unsigned long drawable, int64_t target, int64_t divisor,
                           int64_t remainder)
{
    struct swap swap = {&glx_system, next, display, .surface = drawable};
    swap_enter(&swap);
    int64_t swap_count = next(display, drawable, target, divisor, remainder);
    swap_leave(&swap, swap_count >= 0);
    return swap_count;
}

static unsigned egl_swap(unsigned (*next)(void *, void *), void *display, void *surface)
{
    struct swap swap = {&egl_system, next, display, .surface = (uintptr_t)surface};
    swap_enter(&swap);
    unsigned succeeded = next(display, surface);
    swap_leave(&swap, succeeded);
    return succeeded;
}

static unsigned egl_swap_damage(unsigned (*next)(void *, void *, const int32_t *, int32_t),
                                void *display, void *surface, const int32_t *rects, int32_t count)
{
    struct swap swap = {&egl_system, next, display, .surface = (uintptr_t)surface};
    swap_enter(&swap);
    unsigned succeeded = next(display, surface, rects, count);
    swap_leave(&swap, succeeded);
    return succeeded;
}

static unsigned egl_destroy_surface(unsigned (*next)(void *, void *), void *display, void *surface)
{
    if (surface)
        swaps_forget(display, (uintptr_t)surface);
    return next(display, surface);
}

static unsigned egl_terminate(unsigned (*next)(void *), void *display)
{
    swaps_forget(display, 0);
    return next(display);
}

/* ---- Waits and shaders */

/* A driver that is built on another, as ANGLE is, makes one call pass through two entry points. */
static _Thread_local bool timing;

#define TIME_ONCE(enter, statement, leave) \
    do {                                   \
        if (timing) {                      \
            statement;                     \
            break;                         \
        }                                  \
        timing = true;                     \
        struct call call = enter();        \
        statement;                         \
        leave;                             \
        timing = false;                    \
    } while (0)
#define WAIT(statement) TIME_ONCE(call_enter_wait, statement, call_leave_wait(&call, NULL))
#define COMPILE(programs, statement) \
    TIME_ONCE(call_enter_pipelines, statement, call_leave_pipelines(&call, programs))

static void finish(void (*next)(void))
{
    WAIT(next());
}

static unsigned wait_sync(unsigned (*next)(void *, unsigned, uint64_t), void *sync, unsigned flags,
                          uint64_t timeout_ns)
{
    /* Games poll many fences a frame, and timing each would cost more than the call. */
    if (!timeout_ns)
        return next(sync, flags, timeout_ns);
    unsigned status;
    WAIT(status = next(sync, flags, timeout_ns));
    return status;
}

static void compile_shader(void (*next)(unsigned), unsigned shader)
{
    COMPILE(0, next(shader));
}

static void link_program(void (*next)(unsigned), unsigned program)
{
    COMPILE(1, next(program));
}

static void load_program(void (*next)(unsigned, unsigned, const void *, int), unsigned program,
                         unsigned format, const void *binary, int size)
{
    COMPILE(1, next(program, format, binary, size));
}

/* A driver that compiles on its own threads makes the game wait when it asks for the outcome. */
static void get_status(void (*next)(unsigned, unsigned, int *), unsigned object, unsigned name,
                       int *out)
{
    if (name == GL_COMPILE_STATUS || name == GL_LINK_STATUS)
        COMPILE(0, next(object, name, out));
    else
        next(object, name, out);
}

/* ---- Entry points */

static bool is_our_export(const char *name, const void *function)
{
    return is_own_code(function) && hooks_export(name) &&
           function == libc_dlsym(RTLD_DEFAULT, name);
}

static void *get_proc_address(void *(*next)(const char *), const char *name)
{
    void *function = next(name);
    if (!name)
        return function;
    /*
     * A driver that was linked without -Bsymbolic returns our export in place of its own function.
     * If that driver is not in the global scope, the export could not find it from the caller.
     */
    if (is_our_export(name, function) && !driver_find_global(name)) {
        void *drivers_own = driver_find_from(name, next);
        if (drivers_own)
            function = drivers_own;
    }
    return hooks_wrap(name, function);
}

/*
 * One name can lead to several functions in a process: an overlay's, libGL's, libGLX's and those of
 * ANGLE. Each gets an entry point of its own. A function beyond this many is left unwrapped.
 */
#define TARGETS 4

#define UNPACK(...) __VA_ARGS__
#define CALL(hook, next, ...) hook(next __VA_OPT__(, ) __VA_ARGS__)
#define FORWARD(hook, next, arguments) CALL(hook, next, UNPACK arguments)

#define DEFINE_ENTRY(index, name, hook, result, parameters, arguments) \
    static result name##_##index parameters                            \
    {                                                                  \
        return FORWARD(hook, name##_targets[index], arguments);        \
    }
#define DEFINE_ENTRIES(name, ...)                 \
    static void *_Atomic name##_targets[TARGETS]; \
    DEFINE_ENTRY(0, name, __VA_ARGS__)            \
    DEFINE_ENTRY(1, name, __VA_ARGS__)            \
    DEFINE_ENTRY(2, name, __VA_ARGS__)            \
    DEFINE_ENTRY(3, name, __VA_ARGS__)
ALL_HOOKS(DEFINE_ENTRIES)

static const struct hook {
    const char *name;
    void *_Atomic *targets;
    void *entries[TARGETS];
    bool exported;
} hooks[] = {
#define HOOK(name, exported) \
    {#name, name##_targets, {name##_0, name##_1, name##_2, name##_3}, exported},
#define EXPORTED_HOOK(name, ...) HOOK(name, true)
#define LOOKED_UP_HOOK(name, ...) HOOK(name, false)
    EXPORTED_HOOKS(EXPORTED_HOOK) LOOKED_UP_HOOKS(LOOKED_UP_HOOK)};

static const struct hook *find_hook(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (!strcmp(hooks[i].name, name))
            return &hooks[i];
    return NULL;
}

bool hooks_include(const char *name)
{
    return find_hook(name);
}

bool hooks_export(const char *name)
{
    const struct hook *hook = find_hook(name);
    return hook && hook->exported;
}

void *hooks_wrap(const char *name, void *function)
{
    const struct hook *hook = function && !is_own_code(function) ? find_hook(name) : NULL;
    for (size_t i = 0; hook && i < TARGETS; i++) {
        void *taken = NULL;
        if (atomic_compare_exchange_strong(&hook->targets[i], &taken, function))
            driver_pin(function);
        if (!taken || taken == function)
            return hook->entries[i];
    }
    return function;
}

/* ---- Exports */

/* Where a thread's last call of an export went, if only a plugin links the driver. */
struct plugin_binding {
    const void *caller;
    void *function;
};

/* Both results are kept, since a search waits for the loader's lock. */
static void *bind_export(const char *name, void *_Atomic *global, struct plugin_binding *last,
                         const void *caller)
{
    void *function = *global;
    if (function)
        return function;
    if (last->function && last->caller == caller)
        return last->function;
    *global = function = driver_find_global(name);
    if (function)
        return function;
    function = driver_find_from(name, caller);
    /* After a tail call, `caller` is not in the library that links the driver. */
    *last = (struct plugin_binding){caller, function ? function : driver_find_loaded(name)};
    return last->function;
}

/* Only a weak reference can reach an export that has no driver behind it. The call then fails. */
#define DEFINE_EXPORT(name, hook, result, parameters, arguments)                      \
    EXPORTED result name parameters                                                   \
    {                                                                                 \
        static void *_Atomic global;                                                  \
        static _Thread_local struct plugin_binding last;                              \
        void *next = bind_export(#name, &global, &last, __builtin_return_address(0)); \
        return next ? FORWARD(hook, next, arguments) : (result)0;                     \
    }
EXPORTED_HOOKS(DEFINE_EXPORT)
