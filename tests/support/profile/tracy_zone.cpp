/* Tracy's own zone in its fastest form, so that the benchmark does not charge it for our macros. */
#include <tracy/Tracy.hpp>

extern "C" void zone(void)
{
    ZoneScopedN("zone");
}
