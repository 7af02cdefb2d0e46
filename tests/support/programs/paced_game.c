/*
 * paced_game NAME: submits frames of 10 ms, about 500 a second, until the file NAME appears. It
 * prints "played" after the first 100, and "NAME submitted N frames" at its end.
 */
#include <hiccup.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    hiccup_init(argv[1], "1");
    setlinebuf(stdout);
    unsigned frames = 0;
    while (access(argv[1], F_OK) != 0) {
        hiccup_frame_submit(4000000, 10000000);
        if (++frames == 100)
            puts("played");
        usleep(2000);
    }
    printf("%s submitted %u frames\n", argv[1], frames);
    return 0;
}
