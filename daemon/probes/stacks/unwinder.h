/* What the stacks of all games share: the sampler processes, and the launchers' offers to read. */
#ifndef DAEMON_PROBES_STACKS_UNWINDER_H
#define DAEMON_PROBES_STACKS_UNWINDER_H

#include <uv.h>

#include "common/base/list.h"

struct unwinder {
    uv_loop_t *loop;
    const char *state_dir;
    bool has_perf;
    struct list samplers;
    struct list readers;
    struct list games; /* the stacks probe's states */
};

void unwinder_open(struct unwinder *unwinder, uv_loop_t *loop, const char *state_dir);

/* Call it after the last session has closed. */
void unwinder_close(struct unwinder *unwinder);

/* Keeps a copy of the socket of proto/reader.h, from the launcher with that pid. */
void unwinder_add_reader(struct unwinder *unwinder, pid_t launcher, uid_t uid, int fd);

/* The socket of a launcher that is the game's ancestor, or -1. It stays the unwinder's. */
int unwinder_find_reader(struct unwinder *unwinder, pid_t game);

#endif
