#include <algorithm>

#include "tests/support/sampled/sample.h"

namespace world
{
template <typename T> struct Grid {
    INLINED void rebuild(T)
    {
        SAMPLE("method");
    }
};

namespace
{
NOT_INLINED void hidden(int)
{
    SAMPLE("hidden");
}
} // namespace

NOT_INLINED void step(int count)
{
    Grid<float>().rebuild(1);
    hidden(count);
    int one[] = {count};
    std::for_each(one, one + 1, [](int) { SAMPLE("lambda"); });
}
} // namespace world

int main(int argc, char **)
{
    world::step(argc);
    return 0;
}
