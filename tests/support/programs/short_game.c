/*
 * short_game NAME exit|crash|wait|pause|idle: links the client and plays 100 frames of 10 ms at
 * once. With `pause`, there is a loading screen after 40 of them. With `idle`, it plays none.
 */
#include <hiccup.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    hiccup_init(argv[1], "1");
    int frames = strcmp(argv[2], "idle") ? 100 : 0;
    for (int i = 0; i < frames; i++) {
        if (i == 40 && !strcmp(argv[2], "pause")) {
            hiccup_pause(HICCUP_LOADING);
            hiccup_resume(HICCUP_LOADING);
        }
        hiccup_frame_submit(4000000, 10000000);
    }
    puts("played");
    fflush(stdout);
    if (!strcmp(argv[2], "crash"))
        raise(SIGKILL);
    /* Until the file of its name appears. */
    while (!strcmp(argv[2], "wait") && access(argv[1], F_OK) != 0)
        usleep(5000);
    return 0;
}
