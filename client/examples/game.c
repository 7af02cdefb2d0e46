/* A game with one thread: it loads, plays, stalls now and then, and shows a debug HUD. */
#include <hiccup.h>
#include <stdio.h>

#include "world.h"

static struct world world;
static struct picture picture;

static void load_level(const char *name)
{
    hiccup_pause(HICCUP_LOADING);
    world_create(&world);
    for (int i = 0; i < 20; i++) {
        world_step(&world);
        wait_for_display();
    }
    hiccup_set_string(HICCUP_KEY_SCENE, name);
    hiccup_resume(HICCUP_LOADING);
}

/* The kind of thing that makes real games stutter: too much work in one frame. */
static void fast_forward(void)
{
    for (uint64_t start_ns = now_ns(); now_ns() - start_ns < 90000000;)
        world_step(&world);
}

static void show_hud(void)
{
    hiccup_window_stats window;
    if (hiccup_window(&window, sizeof window) != 0)
        puts("hud: no daemon");
    else
        printf("hud: %u frames so far, CPU %.1f ms on average, %u hiccups over %.0f ms\n",
               window.present.frames, window.cpu.mean_ms, window.present.hiccups,
               window.threshold_ms);
}

int main(int argc, char **argv)
{
    double seconds = seconds_to_play(argc, argv);
    hiccup_init("example-game", "1.0");
    hiccup_allow_stacks(HICCUP_STACKS_TIMER); /* for kernels that refuse perf, such as Debian's */
    hiccup_set_string(HICCUP_KEY_QUALITY_LEVEL, "high");
    hiccup_set_int(HICCUP_KEY_PLAYER_COUNT, 1);
    hiccup_set_target_fps(60);
    load_level("orbit");

    uint64_t start_ns = now_ns();
    for (unsigned frame = 1; (double)(now_ns() - start_ns) / 1e9 < seconds; frame++) {
        hiccup_frame_begin();
        world_step(&world);
        if (frame % 100 == 0)
            fast_forward();
        world_draw(&world, &picture);
        if (frame % 60 == 40)
            show_hud();
        hiccup_frame_end();
        wait_for_display();
    }
    hiccup_shutdown();
    return 0;
}
