/*
 * The hook on dlsym(), through which SDL, GLFW and most engines find OpenGL's functions.
 *
 * Allocators and sanitizers call dlsym() before any constructor has run, in order to find malloc()
 * or strcmp(). So a lookup of any name but OpenGL's must call none of those.
 */
#include <dlfcn.h>

#include "client/layer/opengl/opengl.h"

/*
 * glibc searches for RTLD_NEXT and RTLD_DEFAULT from the library that holds the return address.
 * Behind a wrapper in C, a later library's RTLD_NEXT would find that library's own function. So
 * dlsym() calls dlsym_route() and jumps to its result, with the arguments and the return address as
 * they were.
 */
#if defined(__x86_64__)
#define LIBC_VERSION "GLIBC_2.2.5"
#define ROUTE_AND_JUMP                                                                 \
    "endbr64; push %rdi; push %rsi; sub $8, %rsp; .cfi_adjust_cfa_offset 24\n"         \
    "call dlsym_route; add $8, %rsp; pop %rsi; pop %rdi; .cfi_adjust_cfa_offset -24\n" \
    "jmp *%rax\n"
#elif defined(__i386__)
#define LIBC_VERSION "GLIBC_2.0"
#define ROUTE_AND_JUMP                                                                   \
    "endbr32; sub $4, %esp; pushl 12(%esp); pushl 12(%esp); .cfi_adjust_cfa_offset 12\n" \
    "call dlsym_route; add $12, %esp; .cfi_adjust_cfa_offset -12\n"                      \
    "jmp *%eax\n"
#elif defined(__aarch64__)
#define LIBC_VERSION "GLIBC_2.17"
#define ROUTE_AND_JUMP                                                       \
    "bti c; stp x0, x1, [sp, -32]!; str x30, [sp, 16]\n"                     \
    ".cfi_adjust_cfa_offset 32; .cfi_rel_offset x30, 16\n"                   \
    "bl dlsym_route; mov x16, x0; ldr x30, [sp, 16]; ldp x0, x1, [sp], 32\n" \
    ".cfi_adjust_cfa_offset -32; .cfi_restore x30\n"                         \
    "br x16\n"
#endif

__asm__(".pushsection .text; .balign 16; .globl dlsym; .type dlsym, %function\n"
        "dlsym: .cfi_startproc\n" ROUTE_AND_JUMP ".cfi_endproc\n"
        ".size dlsym, . - dlsym; .popsection");

typedef void *dlsym_function(void *handle, const char *name);

void *libc_dlsym(void *handle, const char *name)
{
    static dlsym_function *_Atomic original;
    if (!original)
        original = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", LIBC_VERSION);
    /* Volatile prevents a tail call, so that RTLD_NEXT is always relative to this library. */
    void *volatile found = original(handle, name);
    return found;
}

/* The dlsym() that the game would call without us. MangoHud, for one, has its own. */
static dlsym_function *next_dlsym(void)
{
    static dlsym_function *_Atomic next;
    if (!next)
        next = (dlsym_function *)libc_dlsym(RTLD_NEXT, "dlsym");
    return next;
}

static void *find_and_wrap(void *handle, const char *name)
{
    void *found = next_dlsym()(handle, name);
    if (!is_own_code(found))
        return hooks_wrap(name, found);
    /* Games test for GLX or EGL in this way, so our export must not stand in for a missing one. */
    found = driver_find_global(name);
    if (!found)
        found = driver_find_from(name, __builtin_return_address(0));
    /* Repeating the failed lookup sets dlerror(). */
    return found ? hooks_wrap(name, found) : libc_dlsym(RTLD_NEXT, name);
}

static bool is_opengl_name(const char *name)
{
    name += name[0] == 'e';
    return name[0] == 'g' && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z';
}

__attribute__((used)) dlsym_function *dlsym_route(void *handle, const char *name)
{
    bool wanted = handle != RTLD_NEXT && is_opengl_name(name) &&
                  (handle == RTLD_DEFAULT ? hooks_export(name) : hooks_include(name));
    return wanted ? find_and_wrap : next_dlsym();
}
