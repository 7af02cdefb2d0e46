/* A library that a test unloads while its zones are still in the ring. */
#include <hiccup_profile.h>
#include <unistd.h>

void plugin_stall(unsigned microseconds);

void plugin_stall(unsigned microseconds)
{
    HICCUP_PROFILE_SCOPE("in the plug-in");
    usleep(microseconds);
}
