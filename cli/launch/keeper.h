/* Keeps a daemon at hand while the game runs, and starts one if there is none. */
#ifndef CLI_LAUNCH_KEEPER_H
#define CLI_LAUNCH_KEEPER_H

#include "cli/launch/place.h"
#include "common/base/json.h"

/* Descriptors are -1 when closed. */
struct keeper {
    const struct place *place;
    int connection; /* while it is open, a daemon that exits when idle stays */
    bool answered;
    unsigned unanswered; /* connections that ended without an answer */

    /* Of a daemon that we start. Games queue at the listener until one accepts them. */
    int listener;
    int log;
    pid_t daemon;
    unsigned starts;
};

/* After this, a game's connection will be served. The daemon's failure is a note on stderr. */
void keeper_start(struct keeper *keeper, const struct place *place);
/* For when `connection` is readable, and for a SIGCHLD. It never waits for the daemon. */
void keeper_tend(struct keeper *keeper);

/* Has the daemon store all that ended games left. Returns its status for the caller, or NULL. */
cJSON *keeper_sync(struct keeper *keeper);

/* Lets go, and sees a daemon of ours out if that status shows no other user. */
void keeper_stop(struct keeper *keeper, const cJSON *status);

#endif
