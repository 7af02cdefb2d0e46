/* Which call path a thread spent most of a frame in. Pure functions of its samples. */
#ifndef DAEMON_SAMPLER_BLAME_H
#define DAEMON_SAMPLER_BLAME_H

#include <sys/types.h>

#include "common/events/stack.h"

#define MAX_SAMPLES 128

struct sample {
    uint64_t time_ns;
    uint64_t weight_ns; /* the time that it stands for */
    uint64_t kernel_ns; /* running time that track_blame() adds if it was in the kernel */
    pid_t holder;       /* the thread that it waited for, or 0 */
    unsigned file;      /* the file that it waited for, counted from 1; or 0 */
    struct stack stack;
};

struct blame {
    struct stack stack; /* empty if no path has a majority */
    /* What most of that path's samples waited for, or 0. */
    pid_t holder;
    unsigned file;
};

/*
 * Finds the longest call path that holds more than half of `total_ns`, which also counts the time
 * that no sample caught. Paths are compared by function, and each frame gets its function's most
 * sampled address. A stack that was cut short counts for the part of a path that it shows.
 */
void blame_samples(const struct sample *samples, size_t count, uint64_t total_ns,
                   struct blame *out);

#endif
