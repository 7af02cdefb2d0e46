/* The `hiccup run` launchers that are connected, and the games that belong to each. */
#ifndef DAEMON_IPC_LAUNCH_H
#define DAEMON_IPC_LAUNCH_H

#include "daemon/ipc/connection.h"

/* Marks a tool's connection as the launcher of that launch. */
void launches_register(struct connection *launcher, const char *launch_id, bool playing);

/*
 * Gives a session without a launch id that of the nearest launcher among the game's ancestors. A
 * 0.1.0 client sends no id, nor does a game whose environment was cleared.
 */
void launches_claim_session(struct connection *game);

/*
 * For the daemon that the launch `own_id` started. Once that launch is over, returns a launcher
 * that can start the next daemon. Otherwise, or if there is none, returns NULL.
 */
struct connection *launches_find_successor(struct connections *connections, const char *own_id);

#endif
