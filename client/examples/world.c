#include "world.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NS_PER_S UINT64_C(1000000000)

void world_create(struct world *world)
{
    for (int i = 0; i < WORLD_PARTICLES; i++) {
        float radius = 0.2F + 0.7F * (float)i / WORLD_PARTICLES, angle = 2.39996F * (float)i;
        float speed = 1 / sqrtf(radius);
        world->particles[i] = (struct particle){radius * cosf(angle), radius * sinf(angle),
                                                -speed * sinf(angle), speed * cosf(angle)};
    }
}

void world_step(struct world *world)
{
    const float dt = 0.001F;
    for (int substep = 0; substep < 8; substep++) {
        for (struct particle *p = world->particles; p < world->particles + WORLD_PARTICLES; p++) {
            float distance = sqrtf(p->x * p->x + p->y * p->y);
            float pull = dt / (distance * distance * distance);
            p->dx -= p->x * pull;
            p->dy -= p->y * pull;
            p->x += p->dx * dt;
            p->y += p->dy * dt;
        }
    }
}

void world_draw(const struct world *world, struct picture *picture)
{
    memset(picture, 0, sizeof *picture);
    for (const struct particle *p = world->particles; p < world->particles + WORLD_PARTICLES; p++) {
        int column = (int)((p->x + 1) * WORLD_PIXELS / 2),
            row = (int)((p->y + 1) * WORLD_PIXELS / 2);
        if (column >= 0 && column < WORLD_PIXELS && row >= 0 && row < WORLD_PIXELS)
            picture->pixels[row][column] += 32;
    }
}

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

void wait_for_display(void)
{
    const uint64_t period_ns = NS_PER_S / 60;
    nanosleep(&(struct timespec){.tv_nsec = (long)(period_ns - now_ns() % period_ns)}, NULL);
}

double seconds_to_play(int argc, char **argv)
{
    if (argc == 1)
        return 5;
    char *end = NULL;
    double seconds = argc == 3 && !strcmp(argv[1], "--seconds") ? strtod(argv[2], &end) : 0;
    if (end && !*end && seconds > 0)
        return seconds;
    fprintf(stderr, "Usage: %s [--seconds N]\n", argv[0]);
    exit(2);
}
