/*
 * A headless Vulkan game, instrumented as a real one should be: frames and pauses (hiccup.h), GPU
 * passes (hiccup_vulkan.h, in renderer.c), zones, plots and messages (hiccup_profile.h) and the
 * differential timer (hiccup_dt.h).
 */
#include <getopt.h>
#include <hiccup_dt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "panel.h"
#include "renderer.h"
#include "streamer.h"

#define NS_PER_S UINT64_C(1000000000)
#define EXPLOSION_NS (NS_PER_S / 8)
#define MAX_LAYERS 100000

static const char usage[] =
    "Usage: vulkan_game [OPTION]...\n"
    "Draws without a window, reports to hiccupd if one runs, and prints each pass's GPU time.\n"
    "\n"
    "  --frames N       stop after N frames\n"
    "  --seconds N      stop after N seconds (with neither: 5)\n"
    "  --layers N       full-screen layers in the pass `layers` (4)\n"
    "  --heavy-every N  an explosion of about 125 ms in every Nth frame; 0 for none (150)\n"
    "  --fps N          the frame cap; 0 for none (60)\n"
    "  --stats          pipeline statistics, with overdraw\n"
    "  --barriers       the barrier inspector\n"
    "  --dt             allow `hiccup dt`; implies --fps 0 --heavy-every 0\n"
    "\n"
    "The exit status is 77 where Vulkan does not work.\n";

struct options {
    uint32_t frames, seconds, layers, heavy_every, fps;
    int stats, barriers, dt;
};

struct game {
    struct options options;
    struct renderer renderer;
    struct streamer streamer;
    struct panel panel;
    uint64_t frames;
};

static const char memory_plot[] = "memory", gpu_memory_plot[] = "GPU memory";
static const char jobs_plot[] = "job queue";

static volatile sig_atomic_t quitting;

static void quit(int signal_number)
{
    quitting = signal_number;
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static uint32_t parse_count(const char *option, unsigned long least, unsigned long most)
{
    char *end;
    unsigned long count = strtoul(optarg, &end, 10);
    if (*optarg >= '0' && *optarg <= '9' && !*end && count >= least && count <= most)
        return (uint32_t)count;
    fprintf(stderr, "vulkan_game: --%s takes a whole number from %lu to %lu\n", option, least,
            most);
    exit(2);
}

static struct options parse_options(int argc, char **argv)
{
    struct options options = {.layers = 4, .heavy_every = 150, .fps = 60};
    const struct option known[] = {
        {"frames", required_argument, NULL, 'n'},
        {"seconds", required_argument, NULL, 's'},
        {"layers", required_argument, NULL, 'l'},
        {"heavy-every", required_argument, NULL, 'e'},
        {"fps", required_argument, NULL, 'f'},
        {"stats", no_argument, &options.stats, true},
        {"barriers", no_argument, &options.barriers, true},
        {"dt", no_argument, &options.dt, true},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    int letter;
    while ((letter = getopt_long(argc, argv, "h", known, NULL)) != -1 && letter != '?') {
        if (letter == 'n')
            options.frames = parse_count("frames", 1, INT32_MAX);
        else if (letter == 's')
            options.seconds = parse_count("seconds", 1, INT32_MAX);
        else if (letter == 'l')
            options.layers = parse_count("layers", 1, MAX_LAYERS);
        else if (letter == 'e')
            options.heavy_every = parse_count("heavy-every", 0, INT32_MAX);
        else if (letter == 'f')
            options.fps = parse_count("fps", 0, 10000);
        else if (letter == 'h')
            exit(fputs(usage, stdout) < 0);
    }
    if (letter == '?' || optind < argc) {
        fputs(usage, stderr);
        exit(2);
    }
    if (!options.frames && !options.seconds)
        options.seconds = 5;
    if (options.dt)
        options.fps = options.heavy_every = 0;
    return options;
}

/* Drivers finish their shaders on first use, so one frame is drawn behind the loading screen. */
static void load(struct game *game)
{
    HICCUP_PROFILE_FUNCTION();
    hiccup_pause(HICCUP_LOADING);
    renderer_open(&game->renderer);
    streamer_start(&game->streamer);
    streamer_request(&game->streamer, STREAMER_CHUNKS);

    hiccup_vk_pool *pool = game->renderer.pool;
    hiccup_vk_enable_statistics(pool, game->options.stats);
    hiccup_vk_enable_barriers(pool, game->options.barriers);
    renderer_draw(&game->renderer, 0, (struct scene){.layers = 1});
    renderer_finish(&game->renderer);
    hiccup_vk_next_result(pool, &game->panel.cursor);

    hiccup_set_string(HICCUP_KEY_SCENE, "nebula");
    hiccup_set_string(HICCUP_KEY_QUALITY_LEVEL, game->options.layers > 4 ? "high" : "medium");
    hiccup_set_target_fps(game->options.fps);
    hiccup_resume(HICCUP_LOADING);
    HICCUP_PROFILE_MESSAGE("loaded the nebula");
}

/* As many layers as make a hiccup on this GPU, going by what a layer has cost so far. */
static uint32_t explosion_layers(const struct game *game)
{
    uint64_t layer_ns = panel_mean_ns(&game->panel, "layers") / game->options.layers;
    uint64_t layers = layer_ns ? 1 + EXPLOSION_NS / layer_ns : 100;
    return layers < MAX_LAYERS ? (uint32_t)layers : MAX_LAYERS;
}

static struct scene update(struct game *game)
{
    HICCUP_PROFILE_FUNCTION();
    struct scene scene = {.layers = game->options.layers};
    if (++game->frames % 30 == 0)
        streamer_request(&game->streamer, 3);
    if (game->options.heavy_every && game->frames % game->options.heavy_every == 0) {
        scene.explosion_layers = explosion_layers(game);
        HICCUP_PROFILE_MESSAGE_COLOR("explosion", 0xff8000);
    }
    return scene;
}

static void plot(const struct game *game)
{
    const hiccup_vk_frame *newest = hiccup_vk_history(game->renderer.pool, 0);
    bool driver_tells = newest && newest->memory_budget_bytes;
    HICCUP_PROFILE_PLOT(gpu_memory_plot, driver_tells ? newest->memory_used_bytes
                                                      : game->renderer.gpu.allocated_bytes);
    HICCUP_PROFILE_PLOT(memory_plot, game->streamer.loaded_bytes);
    HICCUP_PROFILE_PLOT(jobs_plot, game->streamer.queued_jobs);
}

static void play_frame(struct game *game)
{
    uint64_t id = hiccup_frame_begin();
    struct scene scene = update(game);

    uint64_t waiting_since_ns = now_ns();
    renderer_wait(&game->renderer);
    hiccup_frame_wait(now_ns() - waiting_since_ns);

    renderer_draw(&game->renderer, id, scene);
    panel_update(&game->panel, game->renderer.pool);
    plot(game);
    hiccup_frame_end();

    /* A game with a window presents here. */
    HICCUP_PROFILE_FRAME(NULL);
    hiccup_dt_slice();
}

static void play(struct game *game)
{
    const struct options *options = &game->options;
    uint64_t end_ns = options->seconds ? now_ns() + options->seconds * NS_PER_S : UINT64_MAX;
    uint64_t last_frame = options->frames ? options->frames : UINT64_MAX;
    for (uint64_t start_ns;
         !quitting && game->frames < last_frame && (start_ns = now_ns()) < end_ns;) {
        play_frame(game);
        if (options->fps) {
            uint64_t next_ns = start_ns + NS_PER_S / options->fps;
            struct timespec next = {(time_t)(next_ns / NS_PER_S), (long)(next_ns % NS_PER_S)};
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
        }
    }
}

int main(int argc, char **argv)
{
    static struct game game;
    game.options = parse_options(argc, argv);
    signal(SIGINT, quit);
    signal(SIGTERM, quit);

    hiccup_init("vulkan-game", "1.0");
    hiccup_dt_allow_remote(game.options.dt);
    HICCUP_PROFILE_THREAD("main");
    HICCUP_PROFILE_PLOT_CONFIG(memory_plot, HICCUP_PLOT_BYTES);
    HICCUP_PROFILE_PLOT_CONFIG(gpu_memory_plot, HICCUP_PLOT_BYTES);

    load(&game);
    play(&game);

    renderer_finish(&game.renderer);
    panel_update(&game.panel, game.renderer.pool);
    printf("%" PRIu64 " frames, %" PRIu64 " with a GPU time, on %s\n\n", game.frames,
           game.panel.frames, game.renderer.gpu.properties.deviceName);
    panel_print(&game.panel, game.renderer.pool);

    streamer_stop(&game.streamer);
    renderer_close(&game.renderer);
    hiccup_shutdown();
    return EXIT_SUCCESS;
}
