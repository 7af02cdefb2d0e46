/* Each form of `new` once, for 1 + 2 + … + 128 KiB in all, in the first frame of a session. */
#include <hiccup_profile_new.hpp>

#ifndef HICCUP_PROFILE
#define HICCUP_DISABLE
#endif
#include <hiccup.h>

template <size_t kib, size_t alignment = 8> struct alignas(alignment) block {
    char bytes[kib * 1024];
};

/* The compiler may drop a `new` whose result goes nowhere. */
static void *volatile seen;

template <typename type> static type *check(type *memory)
{
    seen = memory;
    if (!seen || reinterpret_cast<uintptr_t>(seen) % alignof(type))
        abort();
    return memory;
}

static int handler_calls;

static void give_up()
{
    if (++handler_calls == 2)
        std::set_new_handler(nullptr);
}

static bool fails_as_the_standard_says()
{
    volatile size_t too_much = SIZE_MAX / 2;
    std::set_new_handler(give_up);
    try {
        seen = operator new(too_much);
    } catch (const std::bad_alloc &) {
        return handler_calls == 2 && !operator new(too_much, std::nothrow);
    }
    return false;
}

int main()
{
    if (!fails_as_the_standard_says())
        return 1;
    hiccup_init("new-delete", "1");
    delete check(new block<1>);
    delete[] check(new block<1>[2]);
    delete check(new (std::nothrow) block<4>);
    delete[] check(new (std::nothrow) block<4>[2]);
    delete check(new block<16, 256>);
    delete[] check(new block<16, 256>[2]);
    delete check(new (std::nothrow) block<64, 256>);
    delete[] check(new (std::nothrow) block<64, 256>[2]);
    hiccup_frame_submit(1000000, 1000000000);
}
