/* Where the daemon of a launch listens and keeps its state. */
#ifndef CLI_LAUNCH_PLACE_H
#define CLI_LAUNCH_PLACE_H

#include "proto/address.h"

struct place {
    bool private;
    const char *config_path;      /* NULL for the user's own */
    char *state_dir;              /* NULL for a user without a home */
    struct proto_address address; /* "" if $HICCUP_SOCKET is too long */
};

/* The user's daemon: at $HICCUP_SOCKET, or at the abstract address, which sandboxes see too. */
void place_shared(struct place *place, const char *config_path);

/*
 * A daemon for one game, which it tells from other games by `app` if that is not NULL, else by
 * the config's path, else by the command's name. Points $HICCUP_SOCKET at it.
 */
void place_private(struct place *place, const char *config_path, const char *app,
                   const char *command);

void place_free(struct place *place);

#endif
