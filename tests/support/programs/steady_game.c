/*
 * Plays until the file that its argument names exists, and prints its number of frames. It waits
 * for the daemon before its ring is full, so that a slow machine loses no frame.
 */
#include <hiccup.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2 || hiccup_init("steady-game", "1") != 0)
        return 2;

    /* A helper that outlives the game and holds its socket, as a crash reporter does. */
    if (getenv("STEADY_GAME_FORKS") && fork() == 0)
        pause();

    unsigned frames = 0;
    while (access(argv[1], F_OK) != 0) {
        for (int i = 0; i < 10; i++, frames++)
            hiccup_frame_submit(4000000, 10000000);
        do
            usleep(20000);
        while (hiccup_flush(1000) != 0);
    }
    hiccup_shutdown();
    printf("%u\n", frames);
    return 0;
}
