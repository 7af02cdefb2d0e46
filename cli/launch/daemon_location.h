/* Where the daemon of a launch listens and keeps its state. */
#ifndef CLI_LAUNCH_DAEMON_LOCATION_H
#define CLI_LAUNCH_DAEMON_LOCATION_H

#include "proto/address.h"

struct daemon_location {
    bool private;
    const char *config_path;      /* NULL for the user's own */
    char *state_dir;              /* NULL for a user without a home */
    struct proto_address address; /* "" if $HICCUP_SOCKET is too long */
};

/* The user's daemon: at $HICCUP_SOCKET, or at the abstract address, which sandboxes see too. */
void daemon_location_shared(struct daemon_location *location, const char *config_path);

/*
 * A daemon for one game. The game is identified by `app`, or if that is NULL by the config's path,
 * or else by the command's name. Sets $HICCUP_SOCKET to the daemon's address.
 */
void daemon_location_private(struct daemon_location *location, const char *config_path,
                             const char *app, const char *command);

/* Makes the store of a daemon that we started known to the other commands. */
void daemon_location_record(const struct daemon_location *location);

void daemon_location_free(struct daemon_location *location);

#endif
