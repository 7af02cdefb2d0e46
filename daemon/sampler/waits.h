/* What a sleeping thread waits for: a file, a mutex's holder, or some other thread. */
#ifndef DAEMON_SAMPLER_WAITS_H
#define DAEMON_SAMPLER_WAITS_H

#include <limits.h>

#include "daemon/sampler/game.h"

struct wait {
    enum {
        WAIT_TIME, /* a sleep or a page fault, which no other thread can end */
        WAIT_FILE,
        WAIT_MUTEX,
        WAIT_OTHER,
    } kind;
    uint32_t owner;      /* of the mutex, as the game knows that thread */
    char path[PATH_MAX]; /* of the file, as the game sees it; "" if it is unknown */
};

/* Call it while the thread still sleeps in `call`. */
void wait_identify(const struct game *game, const struct system_call *call, struct wait *out);

/*
 * The one thread besides `waiter` that is running or waiting for the disk, or 0 if there is none or
 * more than one. A `previous` answer stands for as long as that thread stays busy.
 */
pid_t wait_find_busy_thread(pid_t pid, pid_t waiter, pid_t previous);

#endif
