/*
 * The game of `make dashboard`, built in two versions. Both wait for a lock in the caves, and the
 * patch adds a stutter to the market.
 */
#include <hiccup.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "world.h"

#ifndef PATCHED
#define PATCHED 1
#endif

#define FRAMES_A_SCENE 25
#define MAP_CELLS 65536

/* As if each were in a file of its own, as in a real game. */
#define SEPARATE __attribute__((noinline))

static pthread_mutex_t textures_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t loader_has_lock;
static volatile unsigned distances[MAP_CELLS], paths_found, walls_drawn;

static double thread_cpu_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

/* Searches the whole map, for as long on every processor. */
SEPARATE static void find_path(double cpu_ms)
{
    for (double start_ms = thread_cpu_ms(); thread_cpu_ms() - start_ms < cpu_ms;)
        for (unsigned cell = 1; cell < MAP_CELLS; cell++)
            distances[cell] = distances[cell - 1] + cell % 7;
}

SEPARATE static void update_crowd(unsigned frame)
{
    if (PATCHED && frame % 6 == 3)
        find_path(80 + 2 * frame);
    paths_found++;
}

static void *load_textures(void *unused)
{
    pthread_setname_np(pthread_self(), "loader");
    pthread_mutex_lock(&textures_lock);
    sem_post(&loader_has_lock);
    usleep(70000); /* stands in for a slow disk */
    pthread_mutex_unlock(&textures_lock);
    return unused;
}

SEPARATE static void draw_cave_walls(unsigned frame)
{
    pthread_t loader;
    if (frame == 10 && pthread_create(&loader, NULL, load_textures, NULL) == 0) {
        pthread_detach(loader);
        sem_wait(&loader_has_lock);
    }
    pthread_mutex_lock(&textures_lock);
    walls_drawn++;
    pthread_mutex_unlock(&textures_lock);
}

SEPARATE static void play_scene(const char *name, void (*update)(unsigned frame))
{
    hiccup_set_string(HICCUP_KEY_SCENE, name);
    for (unsigned frame = 0; frame < FRAMES_A_SCENE; frame++) {
        hiccup_frame_begin();
        if (update)
            update(frame);
        hiccup_frame_end();
        wait_for_display();
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: %s PLAYER\n", argv[0]);
        return 2;
    }
    sem_init(&loader_has_lock, 0, 0);
    hiccup_init("example-game", PATCHED ? "1.1" : "1.0");
    hiccup_set_anonymous_id(argv[1]);
    hiccup_set_target_fps(60);
    /* For kernels that keep the daemon from taking stacks by itself, such as Debian's. */
    hiccup_allow_stacks(HICCUP_STACKS_TIMER | HICCUP_STACKS_PTRACER);
    play_scene("harbour", NULL);
    play_scene("market", update_crowd);
    play_scene("caves", draw_cave_walls);
    hiccup_shutdown();
    return 0;
}
