/* shipped_game exit|crash: has the player's consent, and plays 1,000 frames of 40 ms at once. */
#include <hiccup.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    hiccup_start_daemon("shipped-game", NULL);
    hiccup_init("shipped-game", "1");
    /* On a busy machine the daemon may be late, and this game is over at once. */
    for (hiccup_window_stats unused; hiccup_window(&unused, sizeof unused) != 0;)
        usleep(10000);
    hiccup_set_consent(HICCUP_CONSENT_GRANTED);
    for (int i = 0; i < 1000; i++)
        hiccup_frame_submit(4000000, 40000000);
    if (!strcmp(argv[1], "crash"))
        raise(SIGKILL);
    hiccup_shutdown();
    return 0;
}
