/* Makes sure that a daemon runs while the game does: finds one, or starts and restarts one. */
#ifndef CLI_LAUNCH_DAEMON_SUPERVISOR_H
#define CLI_LAUNCH_DAEMON_SUPERVISOR_H

#include "cli/launch/daemon_location.h"
#include "common/base/json.h"

/* Descriptors are -1 when closed. */
struct daemon_supervisor {
    const struct daemon_location *location;
    int connection; /* keeps a daemon with --exit-when-idle running */
    bool answered;
    unsigned unanswered; /* connections that ended without an answer */

    /* Only for a daemon that we start. Games queue at the listener until it accepts them. */
    int listener;
    int log;
    pid_t daemon;
    unsigned starts;
};

/* Finds or starts a daemon. If that fails, it prints a note and the game runs unmeasured. */
void daemon_supervisor_start(struct daemon_supervisor *supervisor,
                             const struct daemon_location *location);
/* Call it when `connection` is readable, and after a SIGCHLD. It never waits for the daemon. */
void daemon_supervisor_poll(struct daemon_supervisor *supervisor);

/* Waits until the ended games' events are stored. Returns the daemon's status, or NULL. */
cJSON *daemon_supervisor_sync(struct daemon_supervisor *supervisor);

/* Disconnects. If we started the daemon and `status` shows no other user, waits for its exit. */
void daemon_supervisor_stop(struct daemon_supervisor *supervisor, const cJSON *status);

#endif
