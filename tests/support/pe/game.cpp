// A Windows program for the tests of symbols. It imports nothing, like shapes.c.
#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

// Stops for the tracer, which takes the line from ecx. The last statement prevents a tail call.
#define SAMPLE()                                  \
    do {                                          \
        __asm__ volatile("int3" ::"c"(__LINE__)); \
        __asm__ volatile("nop");                  \
    } while (0)
#define KEEP_FRAME() __asm__ volatile("nop")

namespace world
{
namespace
{
APART void hidden()
{
    SAMPLE();
}
} // namespace

template <typename T> struct Grid {
    APART void rebuild(T)
    {
        SAMPLE();
    }
};

INLINED void decode_block()
{
    SAMPLE();
}

INLINED void decode_texture()
{
    KEEP_FRAME();
    decode_block();
    KEEP_FRAME();
}

APART void load_level()
{
    KEEP_FRAME();
    decode_texture();
    KEEP_FRAME();
}

APART void never_called()
{
    __asm__ volatile(".fill 9000, 1, 0x90");
}

APART void step()
{
    load_level();
    Grid<float>().rebuild(1);
    hidden();
    KEEP_FRAME();
}
} // namespace world

extern "C" {
int _fltused; // MSVC's linker wants it
}

extern "C" __declspec(dllexport) void start()
{
    world::step();
    KEEP_FRAME();
}
