/* Makes sure that a daemon runs while the game does: finds one, or starts and restarts one. */
#ifndef CLI_LAUNCH_DAEMON_SUPERVISOR_H
#define CLI_LAUNCH_DAEMON_SUPERVISOR_H

#include "cli/launch/daemon_location.h"
#include "cli/launch/daemon_process.h"
#include "common/base/json.h"

/* Descriptors are -1 when closed. */
struct daemon_supervisor {
    const struct daemon_location *location;
    const char *launch_id;
    bool playing; /* the game has not ended, so we can start a daemon's successor */

    int connection; /* keeps a daemon with --exit-when-idle running */
    struct proto_address address;
    bool answered;
    unsigned unanswered; /* connections in a row that ended without an answer */
    cJSON *last_answer;  /* to "launch", or NULL */
    bool taking_over;    /* the daemon is sending us its listeners */
    uint64_t wait_until_ns;
    bool gave_up;
    int stack_reader; /* see stack_reader.h */

    /* Only for a daemon that we start. Games queue at the listeners until it accepts them. */
    struct daemon_listeners listeners;
    struct daemon_process daemon;
    unsigned starts; /* since the last answer */
    uint64_t started_ns;
};

/* Finds or starts a daemon. If that fails, it prints a note and the game runs unmeasured. */
void daemon_supervisor_start(struct daemon_supervisor *supervisor,
                             const struct daemon_location *location, const char *launch_id);

/*
 * Call it when `connection` or `stack_reader` is readable, after a SIGCHLD, and after the time in
 * ms that it last returned, which is -1 for never. It does not wait for the daemon.
 */
int daemon_supervisor_poll(struct daemon_supervisor *supervisor);

/* Waits until the ended games' events are stored. Returns the daemon's status, or NULL. */
cJSON *daemon_supervisor_sync(struct daemon_supervisor *supervisor);

/* Disconnects. If we started the daemon and `status` shows no other user, waits for its exit. */
void daemon_supervisor_stop(struct daemon_supervisor *supervisor, const cJSON *status);

#endif
