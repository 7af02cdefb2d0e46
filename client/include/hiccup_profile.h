/*
 * hiccup_profile.h: one set of profiling macros for C and C++, and three ways to build them.
 *
 *     #include <hiccup_profile.h>
 *
 *     static void update(void)
 *     {
 *         HICCUP_PROFILE_FUNCTION();
 *         for (size_t i = 0; i < system_count; i++) {
 *             HICCUP_PROFILE_SCOPE_DYNAMIC(systems[i].name);
 *             systems[i].run();
 *         }
 *         HICCUP_PROFILE_PLOT("entities", entity_count);
 *     }
 *
 *     neither flag             The macros vanish, and their arguments are not evaluated.
 *     -DHICCUP_PROFILE_TRACY   They call your copy of Tracy, if TRACY_ENABLE is defined too.
 *     -DHICCUP_PROFILE         They feed hiccup's flight recorder, which keeps the frames around a
 *                              hiccup. `pkg-config --cflags --libs hiccup-profile` sets the flag.
 *
 * All are safe from any thread at any time, but not from a signal handler. A "lasting" name must
 * stay at one address until the process ends, because Tracy knows it by that address. All other
 * text is copied. Only the macros and the constants here are public.
 *
 * hiccup_profile_vulkan.h adds GPU zones, and hiccup_profile_new.hpp hooks `new` and `delete`.
 */
#ifndef HICCUP_PROFILE_H
#define HICCUP_PROFILE_H

#include <stddef.h>
#include <stdint.h>

/* Formats for HICCUP_PROFILE_PLOT_CONFIG. */
#define HICCUP_PLOT_NUMBER 0
#define HICCUP_PLOT_BYTES 1
#define HICCUP_PLOT_PERCENT 2

/* ---- Zones. Each lasts until the end of its block, and a block may have several. ---- */

/* Named after the enclosing function. */
#define HICCUP_PROFILE_FUNCTION() HICCUP_PROFILE_ZONE_(__COUNTER__, __func__)

/* Named by a static string that never changes. In a profiling build, a pointer variable fails. */
#define HICCUP_PROFILE_SCOPE(name) HICCUP_PROFILE_SCOPE_(name)

/* Named by any C string, such as a pass's or an asset's name. */
#define HICCUP_PROFILE_SCOPE_DYNAMIC(name) \
    HICCUP_PROFILE_FUNCTION();             \
    HICCUP_PROFILE_DO_(hiccup_profile_rename(name), (void)(name))

/* Adds two C strings to the innermost open zone, which may be a caller's. */
#define HICCUP_PROFILE_TAG(key, value) \
    HICCUP_PROFILE_DO_(hiccup_profile_tag(key, value), ((void)(key), (void)(value)))

/* ---- Threads and fibers ---- */

#define HICCUP_PROFILE_THREAD(name) HICCUP_PROFILE_DO_(hiccup_profile_thread(name), (void)(name))

/* The thread resumes or yields a fiber. Each fiber has a lasting name of its own. */
#define HICCUP_PROFILE_FIBER_ENTER(name) \
    HICCUP_PROFILE_DO_(hiccup_profile_fiber_enter(name), (void)(name))
#define HICCUP_PROFILE_FIBER_LEAVE() HICCUP_PROFILE_DO_(hiccup_profile_fiber_leave(), (void)"")

/* ---- Moments and values ---- */

/* A mark for the profiler, with a lasting name or NULL. It ends no frame of hiccup.h. */
#define HICCUP_PROFILE_FRAME(name) HICCUP_PROFILE_DO_(hiccup_profile_frame(name), (void)(name))

/* Both take a lasting name. The value is any number, and the format a HICCUP_PLOT_*. */
#define HICCUP_PROFILE_PLOT(name, value)                                             \
    HICCUP_PROFILE_DO_(hiccup_profile_plot(name, HICCUP_PROFILE_AS_(double, value)), \
                       ((void)(name), (void)(value)))
#define HICCUP_PROFILE_PLOT_CONFIG(name, format) \
    HICCUP_PROFILE_DO_(hiccup_profile_plot_config(name, format), ((void)(name), (void)(format)))

/* The colour is 0xRRGGBB, and 0 is the viewer's default. */
#define HICCUP_PROFILE_MESSAGE(text) HICCUP_PROFILE_MESSAGE_COLOR(text, 0)
#define HICCUP_PROFILE_MESSAGE_COLOR(text, color) \
    HICCUP_PROFILE_DO_(hiccup_profile_message(text, color), ((void)(text), (void)(color)))

/* ---- Memory: after allocating, and before freeing. NULL is ignored. ---- */

#define HICCUP_PROFILE_ALLOC(pointer, size) \
    HICCUP_PROFILE_DO_(hiccup_profile_alloc(pointer, size), ((void)(pointer), (void)(size)))
#define HICCUP_PROFILE_FREE(pointer) \
    HICCUP_PROFILE_DO_(hiccup_profile_free(pointer), (void)(pointer))

/* ---- The rest is private. A back end is one header with the functions called here. ---- */

/* What a back end knows of one GPU queue. */
struct hiccup_profile_queue {
    char name[32];
    uint64_t state[12];
};

#if defined(HICCUP_PROFILE_TRACY) && defined(HICCUP_PROFILE)
#error "Define HICCUP_PROFILE_TRACY or HICCUP_PROFILE, not both"
#elif defined(HICCUP_PROFILE_TRACY) && defined(TRACY_ENABLE)
#define HICCUP_PROFILE_ON_
#include "hiccup_profile_tracy.h"
#elif defined(HICCUP_PROFILE) && !defined(HICCUP_DISABLE)
#define HICCUP_PROFILE_ON_
#include "hiccup_profile_recorder.h"
#endif

#ifdef __cplusplus
#define HICCUP_PROFILE_AS_(type, value) static_cast<type>(value)
#else
#define HICCUP_PROFILE_AS_(type, value) (type)(value)
#endif

#ifdef HICCUP_PROFILE_ON_
#define HICCUP_PROFILE_DO_(call, uses) call
#define HICCUP_PROFILE_JOIN_(prefix, number) prefix##number
#define HICCUP_PROFILE_ZONE_(number, name)                                  \
    HICCUP_PROFILE_SITE_(HICCUP_PROFILE_JOIN_(hiccup_site_, number), name); \
    hiccup_profile_zone HICCUP_PROFILE_JOIN_(hiccup_zone_, number)          \
        __attribute__((cleanup(hiccup_profile_end), unused)) =              \
            hiccup_profile_begin(&HICCUP_PROFILE_JOIN_(hiccup_site_, number))
#ifdef __cplusplus
/* Unlike C, C++ would accept a variable as a site's name, and keep its first value forever. */
constexpr bool hiccup_profile_constant_(const char *)
{
    return true;
}
#define HICCUP_PROFILE_SCOPE_(name)                                          \
    static_assert(hiccup_profile_constant_(name), "the name is a constant"); \
    HICCUP_PROFILE_ZONE_(__COUNTER__, name)
#else
#define HICCUP_PROFILE_SCOPE_(name) HICCUP_PROFILE_ZONE_(__COUNTER__, name)
#endif
#else
/* A dead branch, not sizeof: clang warns of a static function that only sizeof mentions. */
#define HICCUP_PROFILE_DO_(call, uses) (0 ? (uses) : (void)0)
#define HICCUP_PROFILE_ZONE_(number, name) (void)sizeof(name)
#define HICCUP_PROFILE_SCOPE_(name) HICCUP_PROFILE_DO_(, (void)(name))
#endif

#endif
