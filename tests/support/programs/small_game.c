/* A game that is both C99 and C++11, for building in the ways that users do. */
#include <hiccup.h>

int main(void)
{
    hiccup_window_stats hud;
    hiccup_init("small-game", "1");
    hiccup_set_string(HICCUP_KEY_SCENE, "harbour");
    hiccup_set_int(HICCUP_KEY_PLAYER_COUNT, INT64_C(5000000000));
    for (int i = 0; i < 150; i++)
        hiccup_frame_gpu(hiccup_frame_submit(4000000, i == 70 ? 5000000000 : 10000000), 2000000);
    int flushed = hiccup_flush(60000), seen = hiccup_window(&hud, sizeof hud);
    hiccup_shutdown();
    return flushed == 0 && seen == 0 && hud.gpu.frames == 79 ? 0 : 3;
}
