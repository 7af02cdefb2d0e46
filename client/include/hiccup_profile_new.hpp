/*
 * hiccup_profile_new.hpp: passes every `new` and `delete` to HICCUP_PROFILE_ALLOC and _FREE.
 *
 * Include it in exactly one source file of the executable. It replaces the global operators with
 * ones on malloc and free, and is empty in a build without profiling. An engine that replaces them
 * itself calls the two macros there instead.
 */
#ifndef HICCUP_PROFILE_NEW_HPP
#define HICCUP_PROFILE_NEW_HPP

#include <hiccup_profile.h>

#ifdef HICCUP_PROFILE_ON_
#include <new>
#include <stdlib.h>

/* An alignment of 0 is malloc's. Returns NULL once there is no new-handler to free some memory. */
static void *hiccup_profile_new(size_t size, size_t alignment)
{
    for (;;) {
        void *memory = nullptr;
        if (alignment <= sizeof memory)
            memory = malloc(size ? size : 1);
        else if (posix_memalign(&memory, alignment, size ? size : 1) != 0)
            memory = nullptr;
        HICCUP_PROFILE_ALLOC(memory, size);
        std::new_handler handler = memory ? nullptr : std::get_new_handler();
        if (!handler)
            return memory;
        handler();
    }
}

static void *hiccup_profile_new_or_throw(size_t size, size_t alignment)
{
    if (void *memory = hiccup_profile_new(size, alignment))
        return memory;
#ifdef __cpp_exceptions
    throw std::bad_alloc();
#else
    abort();
#endif
}

static void *hiccup_profile_new_or_null(size_t size, size_t alignment) noexcept
{
#ifdef __cpp_exceptions
    try {
        return hiccup_profile_new(size, alignment);
    } catch (...) {
        return nullptr;
    }
#else
    return hiccup_profile_new(size, alignment);
#endif
}

/* Not inlined, or gcc would warn that free() gets a pointer from `new`. */
__attribute__((noinline)) static void hiccup_profile_delete(void *memory) noexcept
{
    HICCUP_PROFILE_FREE(memory);
    free(memory);
}

/* Replace every form: an allocator library may define any left out, bypassing these hooks. */
/* clang-format off */
void *operator new(size_t n) { return hiccup_profile_new_or_throw(n, 0); }
void *operator new[](size_t n) { return hiccup_profile_new_or_throw(n, 0); }
void *operator new(size_t n, const std::nothrow_t &) noexcept { return hiccup_profile_new_or_null(n, 0); }
void *operator new[](size_t n, const std::nothrow_t &) noexcept { return hiccup_profile_new_or_null(n, 0); }
void operator delete(void *p) noexcept { hiccup_profile_delete(p); }
void operator delete[](void *p) noexcept { hiccup_profile_delete(p); }
void operator delete(void *p, const std::nothrow_t &) noexcept { hiccup_profile_delete(p); }
void operator delete[](void *p, const std::nothrow_t &) noexcept { hiccup_profile_delete(p); }
void operator delete(void *p, size_t) noexcept { hiccup_profile_delete(p); }
void operator delete[](void *p, size_t) noexcept { hiccup_profile_delete(p); }
#ifdef __cpp_aligned_new
void *operator new(size_t n, std::align_val_t a) { return hiccup_profile_new_or_throw(n, size_t(a)); }
void *operator new[](size_t n, std::align_val_t a) { return hiccup_profile_new_or_throw(n, size_t(a)); }
void *operator new(size_t n, std::align_val_t a, const std::nothrow_t &) noexcept { return hiccup_profile_new_or_null(n, size_t(a)); }
void *operator new[](size_t n, std::align_val_t a, const std::nothrow_t &) noexcept { return hiccup_profile_new_or_null(n, size_t(a)); }
void operator delete(void *p, std::align_val_t) noexcept { hiccup_profile_delete(p); }
void operator delete[](void *p, std::align_val_t) noexcept { hiccup_profile_delete(p); }
void operator delete(void *p, std::align_val_t, const std::nothrow_t &) noexcept { hiccup_profile_delete(p); }
void operator delete[](void *p, std::align_val_t, const std::nothrow_t &) noexcept { hiccup_profile_delete(p); }
void operator delete(void *p, size_t, std::align_val_t) noexcept { hiccup_profile_delete(p); }
void operator delete[](void *p, size_t, std::align_val_t) noexcept { hiccup_profile_delete(p); }
#endif
/* clang-format on */

#endif
#endif
