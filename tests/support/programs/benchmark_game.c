/* A linked game with a version of its own. It submits a second of frames, and $STALLS long ones. */
#include <hiccup.h>

#include "tests/support/rig.h"

int main(void)
{
    const char *stalls = getenv("STALLS");
    if (hiccup_init("mygame", "1.0") != 0)
        return 1;
    play_frames(60, MS(16));
    play_frames(stalls ? (unsigned)strtoul(stalls, NULL, 10) : 0, MS(200));
    hiccup_shutdown();
    return 0;
}
