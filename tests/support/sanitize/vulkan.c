/* Linked into programs that load a Vulkan driver, in builds with a sanitizer. */
#include <dlfcn.h>

/* Once a driver or layer is unloaded, all that its globals point to looks like a leak. */
int dlclose(void *handle)
{
    (void)handle;
    return 0;
}

/* They are not instrumented, so ThreadSanitizer misses the atomics that order their threads. */
const char *__tsan_default_suppressions(void)
{
    return "race:libvulkan_lvp.so\n"
           "mutex:libvulkan_lvp.so\n"
           "race:libVkLayer_khronos_validation.so\n";
}

const char *__lsan_default_suppressions(void)
{
    return "leak:libVkLayer_khronos_validation.so\n";
}
