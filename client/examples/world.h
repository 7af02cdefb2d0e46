/* Something for the example games to do: particles that orbit, drawn into memory. */
#ifndef EXAMPLES_WORLD_H
#define EXAMPLES_WORLD_H

#include <stdint.h>

#define WORLD_PARTICLES 40000
#define WORLD_PIXELS 256

struct world {
    struct particle {
        float x, y, dx, dy;
    } particles[WORLD_PARTICLES];
};

struct picture {
    uint8_t pixels[WORLD_PIXELS][WORLD_PIXELS];
};

void world_create(struct world *world);
void world_step(struct world *world);
void world_draw(const struct world *world, struct picture *picture);

uint64_t now_ns(void);

/* Stands in for presenting with vsync: sleeps until the next 60th of a second. */
void wait_for_display(void);

/* The value of `--seconds N`, or 5. Anything else on the command line ends the program. */
double seconds_to_play(int argc, char **argv);

#endif
