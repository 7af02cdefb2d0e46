/* Watches which graphics libraries the game loads, in order to explain a run without frames. */
#ifndef CLI_LAUNCH_OBSERVER_H
#define CLI_LAUNCH_OBSERVER_H

#include <sys/types.h>

#include "common/base/buffer.h"

/* What a process has had in its memory. */
enum {
    MAPS_VULKAN = 1 << 0,
    MAPS_OPENGL = 1 << 1,
    MAPS_LAYER = 1 << 2,
    MAPS_INTERPOSER = 1 << 3,
    MAPS_SESSION = 1 << 4,
    MAPS_64_BIT = 1 << 5,
};

struct observed_process {
    pid_t pid; /* 0 for none */
    unsigned maps;
    char name[16];
    char arguments[4096]; /* each with its NUL, and then an empty one */
};

/* All zero at the start. */
struct observer {
    struct observed_process game; /* the one with a session, or else the newest that draws */
    pid_t running_pid;            /* at the last look: `game`, or any process before it is found */
    pid_t newest_pid;             /* a newer process that draws, and may become `game` */
    uint64_t newest_since_ns;
    uint64_t first_look_ns;
    uint64_t next_look_ns;
};

/* Looks at our descendants, other than `daemon`. */
void observer_look(struct observer *observer, pid_t daemon);

/*
 * Looks if it is time to, less and less often, until a session has started. Returns the time in ms
 * until the next look, or -1 for never.
 */
int observer_poll(struct observer *observer, pid_t daemon);

#endif
