/* Finding the driver's functions. A process can have several drivers, such as ANGLE over Mesa. */
#include <dlfcn.h>

#include "client/layer/opengl/opengl.h"
#include "proto/text.h"

#define GL_RENDERER 0x1F01
#define GL_VERSION 0x1F02

/* The linker defines these at the start of this library, and at the end of its code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

bool is_own_code(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)__etext;
}

/* Our failures must not reach the game through dlerror(). */
static void *clear_error(void *result)
{
    if (!result)
        dlerror();
    return result;
}

static void *open_loaded(const char *library)
{
    return clear_error(dlopen(library, RTLD_LAZY | RTLD_NOLOAD));
}

static void *open_library_at(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) ? open_loaded(info.dli_fname) : NULL;
}

/* We keep pointers to functions, which would dangle if SDL unloaded libGL and loaded it again. */
void driver_pin(const void *function)
{
    open_library_at(function);
}

static void *find(void *handle, const char *name)
{
    void *function = clear_error(libc_dlsym(handle, name));
    if (!function || is_own_code(function))
        return NULL;
    driver_pin(function);
    return function;
}

/* Searches a library and those that it needs, and closes the handle, which may be NULL. */
static void *find_and_close(void *handle, const char *name)
{
    if (!handle)
        return NULL;
    void *function = find(handle, name);
    dlclose(handle);
    return function;
}

void *driver_find_global(const char *name)
{
    return find(RTLD_NEXT, name);
}

void *driver_find_from(const char *name, const void *address)
{
    return find_and_close(open_library_at(address), name);
}

void *driver_find_loaded(const char *name)
{
    static const char *const libraries[] = {"libGL.so.1", "libGLX.so.0", "libEGL.so.1"};
    void *function = NULL;
    for (size_t i = 0; i < COUNT_OF(libraries) && !function; i++)
        function = find_and_close(open_loaded(libraries[i]), name);
    return function;
}

/* `sibling` may be in an overlay or in a vendor's library, which export few functions or none. */
void *driver_find_sibling(const char *name, const void *sibling)
{
    void *function = driver_find_from(name, sibling);
    if (!function)
        function = driver_find_global(name);
    return function ? function : driver_find_loaded(name);
}

/* The interposer's only calls into a context. Every version has both names, so neither can fail. */
void driver_describe(void *get_string, struct proto_gpu_device *out)
{
    const char *(*glGetString)(unsigned name) = get_string;
    if (!glGetString)
        return;
    const char *renderer = glGetString(GL_RENDERER), *version = glGetString(GL_VERSION);
    proto_text_copy(out->name, sizeof out->name, renderer ? renderer : "");
    proto_text_copy(out->driver, sizeof out->driver, version ? version : "");
}
